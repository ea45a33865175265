"""Tells which poses of a new path are which of the old ones, when they have neither ids nor stamps.

Optimisation may move a pose far, but it hardly changes the step from one pose to the next.
"""

from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints


@dataclass(frozen=True)
class MatchingConfig:
    lever: float = 0.5
    """Metres that a radian counts as."""
    unmoved: float = 1e-4
    """Metres."""
    slack: float = 0.03
    """Metres by which optimisation may change a step..."""
    stretch: float = 0.3
    """...and this share of its length more..."""
    longest_step: float = 2.0
    """...up to so many metres of it."""
    skip_cost: float = 0.02
    """Metres by which a later pose must fit better than the next one, to be taken for it."""


def pose_distance(first: Floats, second: Floats, lever: float) -> Floats:
    """(...) metres between (..., 4, 4) poses, with a radian counted as `lever` metres."""
    difference = first - second
    chord = np.sqrt((difference[..., :3, :3] ** 2).sum(axis=(-2, -1)) / 2)
    return np.asarray(np.sqrt((difference[..., :3, 3] ** 2).sum(axis=-1)) + lever * chord)


def match_poses(new: Floats, old: Floats, config: MatchingConfig) -> Ints:
    """(N,) ascending rows of (M, 4, 4) `old` for (N, 4, 4) `new`, or -1. Either may have poses that the other lacks."""
    if not (len(new) and len(old)):
        return np.full(len(new), -1)
    rows = _follow(new, old, np.eye(4), config)
    if 2 * (count := int((rows >= 0).sum())) < min(len(new), len(old)):  # The start of the path may have moved too.
        moved = _follow(new, old, old[0] @ pose.invert(new[0]), config)
        return moved if int((moved >= 0).sum()) > max(count, len(old) // 2, 1) else rows
    return rows


def _follow(new: Floats, old: Floats, old_from_new: Floats, config: MatchingConfig) -> Ints:
    rows, shared = np.full(len(new), -1), min(len(new), len(old))
    unmoved = pose_distance(new[:shared], old[:shared], config.lever) < config.unmoved
    start = after = shared if unmoved.all() else int(unmoved.argmin())
    rows[:start] = np.arange(start)
    steps = pose_distance(old, np.concatenate([old[:1], old[:-1]]), config.lever)
    slack = config.slack + config.stretch * np.minimum(steps, config.longest_step)
    for index in range(start, len(new)):
        if after == len(old):
            break
        if pose_distance(new[index], old[after], config.lever) < config.unmoved:
            old_from_new = np.eye(4)  # A landmark before it may have moved alone.
        expected = old_from_new @ new[index : index + 2]
        row, misfit = after, float(pose_distance(expected[0], old[after], config.lever))
        if misfit > config.skip_cost:
            misfits = pose_distance(expected[0], old[after:], config.lever)
            costs = np.where(misfits < slack[after:], misfits, np.inf)
            costs[1:] += config.skip_cost
            row, misfit = after + int(costs.argmin()), float(misfits[costs.argmin()])
        if misfit < slack[row] and misfit <= pose_distance(expected[-1], old[row], config.lever):
            rows[index], after, old_from_new = row, row + 1, old[row] @ pose.invert(new[index])
    return rows
