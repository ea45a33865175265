"""Swing a door open: python 05_open_door.py "the handle of the left door".

A hinge that was judged from shape may be centimetres off. So the door is first opened a little, and the rest of the way
about the hinge that this motion shows.
"""

import math

from arm import FRAME, Arm, find_one, run

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.manipulation.opening import opening_path
from splatscout_ros.perception.part import Part
from splatscout_ros.ros.client import Client

AJAR, OPEN = math.radians(20), math.radians(60)


def open_door(client: Client, arm: Arm, sentence: str) -> None:
    handle = find_one(client, sentence)
    if handle.joint.source == "shape":
        swing(arm, handle, handle.joint.position + AJAR)
        seen = client.refresh(handle.id, FRAME)  # The camera must have the door in view.
        if not seen.parts:
            raise SplatScoutError(seen.message)
        handle = seen.parts[0]
    swing(arm, handle, max(OPEN, handle.joint.position))


def swing(arm: Arm, handle: Part, angle: float) -> None:
    if handle.joint.type != "revolute":
        raise SplatScoutError(f"the joint of the {handle.label} is {handle.joint.type}, and not a hinge")
    path = opening_path(arm.take(handle), handle.joint, min(angle, handle.joint.limits[1]))
    arm.follow(path)
    arm.let_go(handle, path[-1])


if __name__ == "__main__":
    run(open_door)
