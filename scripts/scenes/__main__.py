"""The commands: `python -m scripts.scenes --help`."""

import argparse
from pathlib import Path

from .benchmark import write_benchmark
from .demo import write_demo_bag, write_demo_folder
from .doors import write_door_room
from .rooms import DOOR_ROOMS, ROOMS


def _new_path(text: str) -> Path:
    path = Path(text).absolute()
    if path.exists() or path.is_symlink():
        raise argparse.ArgumentTypeError(f"{path} exists already; choose another name or remove it")
    return path


def main() -> None:
    """Run one command."""
    parser = argparse.ArgumentParser(prog="python -m scripts.scenes", description="Render the synthetic rooms.")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="the demo kitchen as a rosbag2")
    demo.add_argument("--folder", action="store_true", help="write a transforms.json folder and truth.json instead")
    rooms = commands.add_parser("rooms", help="the benchmark in OUTPUT, OUTPUT-256 (small depth) and OUTPUT-rough")
    rooms.add_argument("--only", nargs="+", choices=list(ROOMS), default=list(ROOMS), help="the rooms to write")
    doors = commands.add_parser("doors", help="the rooms with varied doors, in the rough profile")
    doors.add_argument(
        "--only", nargs="+", choices=list(DOOR_ROOMS), default=list(DOOR_ROOMS), help="the rooms to write"
    )
    for command in (demo, rooms, doors):
        command.add_argument("-o", "--output", type=_new_path, required=True, help="a folder that does not exist yet")
    arguments = parser.parse_args()
    if arguments.command == "demo":
        (write_demo_folder if arguments.folder else write_demo_bag)(arguments.output)
        print(f"wrote {arguments.output}")
        return
    if arguments.command == "doors":
        for scene_id in dict.fromkeys(arguments.only):
            write_door_room(arguments.output, scene_id)
            print(f"wrote {scene_id}", flush=True)
        return
    try:
        small, rough = (_new_path(f"{arguments.output}-{profile}") for profile in ("256", "rough"))
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))
    for scene_id in write_benchmark(arguments.output, small, rough, [name for name in ROOMS if name in arguments.only]):
        print(f"wrote {scene_id}", flush=True)


if __name__ == "__main__":
    main()
