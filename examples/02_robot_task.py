"""Ask a running node, and act on each outcome: python 02_robot_task.py "SENTENCE" [TARGET_FRAME]."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

from splatscout_ros.errors import Code, SplatScoutError
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.perception.part import Part
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.client import Client

TRIES = 3
PAUSE = 2.0
"""Seconds before asking again."""
MORE_STEPS, MORE_SECONDS = 40, 600.0


class TaskError(Exception):
    """The task needs a person."""


def locate(client: Client, sentence: str, frame: str, move_camera: Callable[[str], None]) -> Part:
    """The one thing that the sentence names. `move_camera` is told where to look, and returns once it has looked."""
    goal = Goal(sentence)
    for _ in range(TRIES):
        outcome = client.ground(goal, frame)
        match outcome.code:
            case Code.NONE if len(outcome.parts) > 1:
                raise TaskError(f"the sentence names {len(outcome.parts)} things, and this task takes one")
            case Code.NONE if outcome.parts[0].grasps:
                return outcome.parts[0]
            case Code.NONE:
                raise TaskError("it has no clear grasp; look closer, or hand its cloud to a grasp network")
            case Code.NOT_FOUND | Code.MAP_NOT_READY:
                move_camera("elsewhere")
            case Code.STALE:
                move_camera("again")
            case Code.POOR_GEOMETRY | Code.UNSURE:
                move_camera("closer")
            case Code.TIMEOUT | Code.BUDGET_EXHAUSTED:
                goal = replace(goal, max_steps=MORE_STEPS, timeout=MORE_SECONDS)
            case Code.MAP_CHANGED | Code.VLM_UNAVAILABLE | Code.VLM_BAD_OUTPUT:
                time.sleep(PAUSE)
            case Code.AMBIGUOUS:
                raise TaskError(f"say which one is meant: {outcome.message}")
            case _:  # Someone stopped the goal, or the request or the set-up is wrong. Asking again mends neither.
                break
    raise TaskError(f"{outcome.code.name}: {outcome.message}")


def main(sentence: str, frame: str = "") -> None:
    try:
        with Client() as client:
            part = locate(client, sentence, frame, lambda where: print(f"A robot would now look {where}."))
    except (TaskError, SplatScoutError) as error:
        sys.exit(str(error))
    grasp = grasp_pose(part)
    print(f"Grasp the {part.label} at {grasp[:3, 3].round(3)}, moving along {grasp[:3, 2].round(2)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
