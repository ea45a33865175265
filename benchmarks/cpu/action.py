"""Goals through Python in this process, and through the action of a node in another, by turns."""

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, ms, row, timed_once
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import Goal, Hint, Outcome
from splatscout_ros.grounding.policy import OperatorPolicy
from splatscout_ros.perception.instance import Instance
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.server.process import run_node
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

STARTUP = 120.0  # seconds
SAME_POSE = 0.001  # metres, and in each element of the rotation
QUIET = "--ros-args", "--log-level", "error"


@dataclass(frozen=True)
class LabelledBoxes:
    """An oracle in place of the VLM, since the action takes no boxes."""

    hints: Mapping[str, Sequence[Hint]]
    """For each query."""

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        return OperatorPolicy(self.hints[context.query])(context)


def table(map_file: Path, goals: Sequence[Goal]) -> bool:
    settings = Settings().updated({"node.map_folder": str(map_file.parent), "node.map_name": map_file.name})
    settings = settings.updated({"goal.reuse_answers": False})
    make_scout = partial(Scout, policy=LabelledBoxes({goal.query: goal.hints for goal in goals}))
    node = multiprocessing.get_context("spawn").Process(target=run_node, args=(settings, QUIET, make_scout))
    node.start()
    try:
        scout = make_scout(settings)
        scout.load(map_file)
        scout.prepare()
        with Client(wait=STARTUP) as client:
            client.await_startup(lambda: client.node_is_active, STARTUP)
            heading("Goal", "Through Python", "Through the action", "Slower by")
            rounds = "New", "Repeated, with SAM's embeddings kept"
            agreed = [_compare(name, (scout.ground, client.ground), goals) for name in rounds]
    finally:
        node.terminate()
        node.join()
    return all(agreed)


def _compare(name: str, ways: Sequence[Callable[[str], Outcome]], goals: Sequence[Goal]) -> bool:
    seconds, outcomes = zip(*(timed_once(partial(way, goal.query)) for goal in goals for way in ways), strict=True)
    python, action = np.mean(seconds[::2]), np.mean(seconds[1::2])
    row(name, ms(python), ms(action), f"{action / python - 1:.1%}")
    return any(outcome.parts for outcome in outcomes) and all(map(_is_same, outcomes[::2], outcomes[1::2]))


def _is_same(first: Outcome, second: Outcome) -> bool:
    poses = [[part.pose for part in outcome.parts] for outcome in (first, second)]
    return first.code == second.code and len(poses[0]) == len(poses[1]) and np.allclose(*poses, atol=SAME_POSE)
