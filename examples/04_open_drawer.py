"""Pull a drawer open: python 04_open_drawer.py "the handle of the top drawer"."""

from arm import Arm, find_one, run

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.manipulation.opening import opening_path
from splatscout_ros.ros.client import Client

PULL = 0.15
"""Metres."""


def open_drawer(client: Client, arm: Arm, sentence: str) -> None:
    handle = find_one(client, sentence)
    if handle.joint.type != "prismatic":
        raise SplatScoutError(f"the joint of the {handle.label} is {handle.joint.type}, and not a slide")
    wanted = min(handle.joint.position + PULL, handle.joint.limits[1])
    path = opening_path(arm.take(handle), handle.joint, wanted)
    arm.follow(path)
    arm.let_go(handle, path[-1])


if __name__ == "__main__":
    run(open_drawer)
