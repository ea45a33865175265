"""python -m benchmarks.gpu --lounge FOLDER"""

import argparse
import os
from pathlib import Path

import torch

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.splats.backends import choose_renderer

TABLES = "lift", "query", "refine"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the GPU path, each baseline in the same process.")
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--lounge", type=Path, help="a transforms.json capture with labels/, for `refine`")
    parser.add_argument("--masks", type=Path, default=Path("out/lounge-masks.npz"), help="made by SAM 2.1 if missing")
    arguments = parser.parse_args()
    if "refine" in arguments.only and not arguments.lounge:
        parser.error("give --lounge, or --only lift query")
    try:
        renderer = choose_renderer("cuda")
    except SplatScoutError as error:
        parser.error(str(error))
    from benchmarks.gpu import lift, query, refine

    print(f"{torch.cuda.get_device_name()}, {os.cpu_count()} cores, PyTorch {torch.__version__}")
    if "lift" in arguments.only:
        lift.table(renderer)
    if "query" in arguments.only:
        query.table(renderer)
    if "refine" in arguments.only:
        refine.table(arguments.lounge, arguments.masks)


if __name__ == "__main__":
    main()
