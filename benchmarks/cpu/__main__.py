"""python -m benchmarks.cpu --lounge FOLDER"""

import argparse
import time
from pathlib import Path

from splatscout_ros.splats.threads import WORKERS

TABLES = ("fusion",)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the CPU path, each baseline in the same process.")
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--lounge", type=Path, required=True, help="a transforms.json capture with test_filenames")
    parser.add_argument(
        "--processor-time", action="store_true", help="for a busy machine; best with NUMBA_NUM_THREADS=1"
    )
    arguments = parser.parse_args()
    from benchmarks.cpu.lounge import Lounge

    print(f"{WORKERS} threads")
    Lounge(arguments.lounge, time.process_time if arguments.processor_time else time.perf_counter).fusion_table()


if __name__ == "__main__":
    main()
