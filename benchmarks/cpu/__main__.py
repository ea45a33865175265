"""python -m benchmarks.cpu --lounge FOLDER"""

import argparse
import os
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from benchmarks.cpu import lift, sizes
from benchmarks.cpu.commands import Commands
from benchmarks.timing import Clock
from splatscout_ros.cli import share_the_cores
from splatscout_ros.splats.threads import WORKERS

TABLES = "fusion", "render", "lift", "sizes", "commands", "action"
GENERATED = {"lift", "sizes"}


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the CPU path against its baselines.")
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--lounge", type=Path, help="a transforms.json capture with test_filenames and labels/")
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="for a busy machine, with NUMBA_NUM_THREADS=1; `commands` and `action` stay on the wall clock",
    )
    arguments = parser.parse_args()
    if set(arguments.only) - GENERATED and not arguments.lounge:
        parser.error("give --lounge, or --only lift sizes")
    share_the_cores()
    clock = time.process_time if arguments.processor_time else time.perf_counter
    print(f"Threads: {WORKERS}. Clock: {'processor time' if arguments.processor_time else 'wall'}.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"XDG_STATE_HOME": scratch, "ROS_LOG_DIR": scratch, "CUDA_VISIBLE_DEVICES": ""}
        os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(30 + os.getpid() % 70)}
        tables = _tables(arguments.only, arguments.lounge, Path(scratch), clock)
        if differing := [name for name, agreed in tables if not agreed]:
            raise SystemExit(f"\nThe answers differ in: {', '.join(differing)}")


def _tables(wanted: Collection[str], folder: Path, scratch: Path, clock: Clock) -> Iterator[tuple[str, bool]]:
    """Print each table, and say whether its answers agreed. Open3D and ROS 2 are needed only for their own."""
    if "fusion" in wanted or "render" in wanted:
        from benchmarks.cpu.lounge import Lounge

        lounge = Lounge(folder, clock)
        if "fusion" in wanted:
            yield "fusion", lounge.fusion_table()
        if "render" in wanted:
            yield "render", lounge.render_table()
        del lounge
    if "lift" in wanted:
        yield "lift", lift.table(clock)
    if "sizes" in wanted:
        yield "sizes", sizes.tables(scratch, clock)
    if "commands" in wanted or "action" in wanted:
        commands = Commands(folder, scratch)
        if "commands" in wanted:
            commands.table()
        if "action" in wanted:
            from benchmarks.cpu import action

            yield "action", action.table(commands.map, commands.goals)


if __name__ == "__main__":
    main()
