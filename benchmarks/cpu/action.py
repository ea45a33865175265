"""One goal through Python in this process, and through the action of a node in another, by turns."""

import multiprocessing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, ms, row, timed_once
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.grounding.policy import OperatorPolicy
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.process import run_node
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

CASES = ("Computed", {"segmenter.cache_megabytes": 0}, 3), ("Kept", {}, 5)
"""SAM's embeddings, the settings that make it so, and the runs."""
STARTUP = 120.0  # seconds
SAME_POSE = 0.001


def table(map_file: Path, goal: Goal) -> bool:
    """The action takes no boxes, so both sides get the goal's boxes as their policy."""
    policy, plain, agreed = OperatorPolicy(goal.hints), replace(goal, hints=()), []
    base = Settings().updated({"node.map_folder": str(map_file.parent), "node.map_name": map_file.name})
    heading("SAM's embeddings", "Through Python", "Through the action", "Slower by")
    for name, values, runs in CASES:
        settings, make_scout = base.updated(values), partial(Scout, policy=policy)
        node = multiprocessing.get_context("spawn").Process(target=run_node, args=(settings, [], make_scout))
        node.start()
        try:
            scout = make_scout(settings)
            scout.load(map_file)
            with Client(wait=STARTUP) as client:
                ways = partial(scout.ground, plain), partial(client.ground, plain)
                poses = [[part.pose for part in way().parts] for way in ways]
                python, action = np.median([[timed_once(way)[0] for way in ways] for _ in range(runs)], axis=0)
        finally:
            node.terminate()
            node.join()
        row(name, ms(python), ms(action), f"{action / python - 1:.1%}")
        agreed.append(len(poses[0]) == len(poses[1]) > 0 and np.allclose(*poses, atol=SAME_POSE))
    return all(agreed)
