"""Pick a thing up by a part, with a running move_group: python 03_moveit_pick.py "SENTENCE"."""

from arm import Arm, find_one, run

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.ros.client import Client


def pick(client: Client, arm: Arm, sentence: str) -> None:
    part = find_one(client, sentence)
    if part.joint.moves:
        raise SplatScoutError(f"the {part.label} is on a drawer or a door")
    arm.lift(part, arm.take(part))


if __name__ == "__main__":
    run(pick)
