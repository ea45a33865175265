"""The pose graph's rows for a moving base: odometry between the given poses, and the localiser's fixes of them."""

from collections.abc import Sequence

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.drift import Drift
from splatscout_ros.mapping.registration.least_squares import Problem
from splatscout_ros.mapping.registration.nodes import DEPTH, Node, world_axes

LEAST_STEP = 1e-4  # radians and metres: the deviation of odometry that has not moved
UNHELD = 0.3  # radians and metres by which a node that nothing holds may move
OUTLIER = 30.0  # the cost of a fix at which it counts half
MOST_CORRELATION = 0.85  # of one fix's error with the next one's
MEDIAN_STEP = 2.18  # deviations: the median length of the difference of two normal errors in space
FIRST_FIXES = 3  # that the error which is assumed at first is worth


def add_rows(problem: Problem, nodes: Sequence[Node], drift: Drift, first: int) -> None:
    """The unknowns from `first` on are a twist of each node's given pose."""
    columns = {node: first + 6 * row + np.arange(6) for row, node in enumerate(nodes)}
    problem.add(
        np.zeros((len(nodes), 6)), np.tile(np.eye(6) / UNHELD, (len(nodes), 1, 1)), np.array([*columns.values()])
    )
    if pairs := [(node.previous, node) for node in nodes if node.previous]:
        given, odometry = (
            np.array([[getattr(end, name) for end in pair] for pair in pairs]) for name in ("given", "odometry")
        )
        relative = np.linalg.inv(given[:, 1]) @ given[:, 0]
        deviations = np.sqrt(np.array([node.step for _, node in pairs]) + LEAST_STEP**2)
        roots = world_axes([node for _, node in pairs]) / deviations[..., None]
        errors = pose.twist(relative @ np.linalg.inv(odometry[:, 0]) @ odometry[:, 1])
        of_previous = roots @ pose.adjoint(relative) * np.array([each in columns for each, _ in pairs])[:, None, None]
        ends = np.array([[*columns.get(previous, columns[node]), *columns[node]] for previous, node in pairs])
        problem.add(np.einsum("nij,nj->ni", roots, errors), np.concatenate([of_previous, -roots], axis=2), ends)
    if fixed := [node for node in nodes for _ in node.fixes]:
        deviations = np.sqrt(np.array([fix.doubt for node in nodes for fix in node.fixes]) + drift.fix_error**2)
        residuals = _offsets(nodes) / deviations
        costs = (residuals**2).sum(axis=1, keepdims=True)
        weights = (1 + costs / max(OUTLIER, 3 * float(np.median(costs)))) ** -0.5
        weights /= np.sqrt(_repetition(weights * residuals))
        slopes = -world_axes(fixed) * (weights / deviations)[..., None]
        problem.add(weights * residuals, slopes, np.array([columns[node] for node in fixed]))


def fix_error(nodes: Sequence[Node], drift: Drift) -> Floats:
    """(6,) the deviation of the localiser's poses from the optimised ones."""
    if not len(offsets := _offsets(nodes)):
        return drift.fix_error
    measured = np.hypot(1.48 * np.median(np.abs(offsets), axis=0), drift.config.least_fix_error)
    measured[3:5] = np.sqrt(np.mean(measured[3:5] ** 2))
    return np.asarray((len(offsets) * measured + FIRST_FIXES * drift.fix_error) / (len(offsets) + FIRST_FIXES))


def frame_error(nodes: Sequence[Node], drift: Drift) -> Floats:
    """(2,) radians and metres by which a frame's registered pose differs from the one before it and odometry."""
    ends = [(node.previous, node) for node in nodes if node.previous and node.edges]
    given = np.reshape([[end.odometry for end in pair] for pair in ends], (-1, 2, 4, 4))
    found = np.reshape([[end.poses[DEPTH] for end in pair] for pair in ends], (-1, 2, 4, 4))
    errors = pose.twist(np.linalg.inv(found[:, 1]) @ found[:, 0] @ np.linalg.inv(given[:, 0]) @ given[:, 1])
    sizes = np.linalg.norm(errors.reshape(-1, 2, 3), axis=2)
    return np.maximum(np.median(sizes, axis=0) / MEDIAN_STEP if ends else 0.0, drift.config.least_frame_error)


def _repetition(scaled: Floats) -> float:
    """How many of (F, 6) offsets in a row, each over its deviation, are worth one: a localiser's error lingers."""
    correlation = (scaled[1:] * scaled[:-1]).sum() / ((scaled**2).sum() + FIRST_FIXES * 6)
    return float((1 + (held := np.clip(correlation, 0, MOST_CORRELATION))) / (1 - held))


def _offsets(nodes: Sequence[Node]) -> Floats:
    """(F, 6) twists from the given poses to their fixes."""
    pairs = np.reshape([(node.given, fix.world_from_camera) for node in nodes for fix in node.fixes], (-1, 2, 4, 4))
    return pose.twist_at(pairs[:, 1] @ np.linalg.inv(pairs[:, 0]), pairs[:, 0, :3, 3])
