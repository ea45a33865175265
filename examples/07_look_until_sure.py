"""Move a wrist camera until the answer is sure: python 07_look_until_sure.py "SENTENCE"."""

from collections.abc import Sequence
from contextlib import suppress

from arm import FRAME, Arm, run

from splatscout_ros.errors import GoalError, SplatScoutError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.ros.client import Client

CAMERA = "camera_color_optical_frame"
LOOKS = 3


def look_until_sure(client: Client, arm: Arm, sentence: str) -> None:
    outcome = client.ground(sentence, FRAME)
    for _ in range(LOOKS):
        if not look(arm, outcome.suggested_views):  # There are none after a success, or a failure that no look cures.
            break
        outcome = client.ground(sentence, FRAME)
    if not outcome.parts:
        raise GoalError(outcome.code, outcome.message)
    for part in outcome.parts:
        print(part.id, "at", part.pose[:3, 3].round(3))


def look(arm: Arm, views: Sequence[Floats]) -> bool:
    """Take the camera to the best view that the arm can reach, and say whether there was one."""
    for view in views:
        with suppress(SplatScoutError):
            arm.move_link(CAMERA, view)
            return True
    return False


if __name__ == "__main__":
    run(look_until_sure)
