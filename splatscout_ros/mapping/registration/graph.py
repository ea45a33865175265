"""The pose graph: moves keyframes until their alignments hold, and their surfaces as little as it can."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.mapping.registration import odometry
from splatscout_ros.mapping.registration.calibration import (
    FIRST_ERRORS,
    LAG,
    LEAST_ERRORS,
    PRIORS,
    Calibration,
    fit_faults,
)
from splatscout_ros.mapping.registration.drift import Drift
from splatscout_ros.mapping.registration.least_squares import Problem
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH, Edge, Node, world_axes

OUTLIER = 6.0  # the cost of a constraint at which it counts half
VIEW_RADIUS = 0.35  # of what a frame shows, over its range
MOST_ERRORS = np.array([[np.radians(1.5), 0.025], [np.radians(1), 0.015]])  # so that the given poses always hold
MOST_CORRELATION = 0.9
LOOSE = 0.07  # share of their weight that the given poses keep while the faults are fitted


def edge_rows(nodes: Sequence[Node], edges: Sequence[Edge], depth_gain: float) -> tuple[Floats, Floats]:
    """(E, 6) robust residuals of the edges of (E,) `nodes`, and their (E, 6, 12) slopes.

    Those are for a twist of the node, and a twist of the earlier node.
    """
    ends = np.array([(n.poses[e.kind], e.earlier.poses[e.kind]) for n, e in zip(nodes, edges, strict=True)])
    transforms, roots, offsets = map(np.array, zip(*(edge.constraint for edge in edges), strict=True))
    relative = np.linalg.inv(ends[:, 0]) @ ends[:, 1]
    slopes = roots @ np.concatenate([np.broadcast_to(-np.eye(6), roots.shape), pose.adjoint(relative)], axis=2)
    relative[:, :3, 3] *= depth_gain
    residuals = np.einsum("eij,ej->ei", roots, pose.twist(relative @ np.linalg.inv(transforms))) + offsets
    costs = (residuals**2).sum(axis=1, keepdims=True)
    weights = (1 + costs / max(OUTLIER, 2 * float(np.median(costs)))) ** -0.5
    return weights * residuals, weights[..., None] * slopes


def optimize(nodes: Sequence[Node], calibration: Calibration, has_odometry: bool) -> Calibration:
    """Move `nodes`, which are in the order of their frames. Others that their edges lead to stay where they are.

    The faults are fitted to the shape that the alignments give almost alone. Where those say nothing, as along a
    bare wall, that shape follows the given poses, and so speaks for no fault.
    """
    aligned, starts = [node for node in nodes if node.edges], [node.poses for node in nodes]
    _step(nodes, calibration, calibration.departures(nodes), LOOSE)
    calibration = fit_faults(calibration, aligned, has_odometry)
    for node, start in zip(nodes, starts, strict=True):
        node.poses = start
    calibration, doubts = _step(nodes, calibration, calibration.applied.surprises(nodes)[:, DEPTH], 1.0)
    return _with_errors(calibration, aligned, doubts[[bool(node.edges) for node in nodes]]) if aligned else calibration


def optimize_drift(nodes: Sequence[Node], calibration: Calibration, drift: Drift) -> Calibration:
    """As `optimize`, where the given poses move too: odometry joins them, and the localiser's fixes hold them.

    Drift would pass for the faults, so only the colour's lag is fitted.
    """

    frame_error = odometry.frame_error(nodes, drift)

    def on_odometry(old: Calibration) -> Calibration:
        errors = np.array([frame_error, old.errors[COLOR]])
        lags = {sensor: faults * np.eye(len(PRIORS))[LAG] for sensor, faults in old.sensors.items()}
        return replace(old, sensors=lags, depth_gain=1.0, errors=errors, correlation=0.0)

    calibration = on_odometry(calibration)
    calibration, doubts = _step(nodes, calibration, calibration.applied.surprises(nodes)[:, DEPTH], 1.0, drift)
    drift.fix_error = odometry.fix_error(nodes, drift)
    if (aligned := np.array([bool(node.edges) for node in nodes])).any():
        return on_odometry(_with_errors(calibration, [*compress(nodes, aligned)], doubts[aligned]))
    return calibration


def _step(
    nodes: Sequence[Node], calibration: Calibration, twists: Floats, hold: float, drift: Drift | None = None
) -> tuple[Calibration, Floats]:
    """One Gauss-Newton step, in which the nodes' (N, 6) `twists` from the given poses are weighed by `hold`.

    Gives the calibration with the colour's lag renewed, and the (N, 2, 6) variances of the surprises.
    """
    applied, sensors, count = calibration.applied, list(dict.fromkeys(node.sensor for node in nodes)), 12 * len(nodes)
    of_lags, of_given = count + np.array([sensors.index(node.sensor) for node in nodes]), count + len(sensors)
    problem = Problem(of_given + (6 * len(nodes) if drift else 0))
    if drift:
        odometry.add_rows(problem, nodes, drift, of_given)
    _add_edges(problem, nodes, applied.depth_gain)
    _add_given_poses(problem, nodes, twists, applied.errors[DEPTH] / hold, of_given if drift else None)
    _add_colors(problem, nodes, applied, of_lags)
    lags = np.array([[applied.faults(sensor)[LAG]] for sensor in sensors])
    problem.add(lags / PRIORS[LAG], np.full((len(lags), 1, 1), 1 / PRIORS[LAG]), np.unique(of_lags)[:, None])
    step, draws = problem.solve()
    for node, change in zip(nodes, pose.from_twist(step[:count].reshape(-1, 2, 6)), strict=True):
        node.poses = node.poses @ change
    more = dict(zip(sensors, step[count:of_given], strict=True))
    learnt = {each: calibration.faults(each) + more[each] * np.eye(8)[LAG] for each in sensors}
    doubts = np.diff(draws[:, :count].reshape(len(draws), -1, 2, 6), axis=2, prepend=0)
    if drift:
        for node, change in zip(nodes, pose.from_twist(step[of_given:].reshape(-1, 6)), strict=True):
            node.given = node.given @ change
        drift.uncertainty = float(np.sqrt(np.median((doubts[:, :, DEPTH] ** 2).mean(axis=0).sum(axis=1))))
    return replace(calibration, sensors=calibration.sensors | learnt), (doubts**2).mean(axis=0)


def _add_edges(problem: Problem, nodes: Sequence[Node], depth_gain: float) -> None:
    if not (pairs := [(node, edge) for node in nodes for edge in node.edges]):
        return
    rows = {node: row for row, node in enumerate(nodes)}
    residuals, slopes = edge_rows([node for node, _ in pairs], [edge for _, edge in pairs], depth_gain)
    slopes[[edge.earlier not in rows for _, edge in pairs], :, 6:12] = 0
    firsts = np.array([[12 * rows.get(end, 0) + 6 * edge.kind for end in (node, edge.earlier)] for node, edge in pairs])
    columns = (firsts[..., None] + np.arange(6)).reshape(-1, 12)
    problem.add(residuals, slopes, columns)


def _add_given_poses(
    problem: Problem, nodes: Sequence[Node], twists: Floats, errors: Floats, of_given: int | None
) -> None:
    """A pose costs as much as it moves the surface that it shows, so that the map has no net motion."""
    ranges, (turn, shift) = np.array([[node.range] for node in nodes]), errors
    roots = pose.adjoint(pose.from_twist(ranges * (0, 0, 0, 0, 0, -1))) / np.hypot(turn * ranges, shift)[..., None]
    roots[:, :3] *= VIEW_RADIUS * ranges[..., None]
    residuals, columns = np.einsum("nij,nj->ni", roots, twists), 12 * np.arange(len(nodes))[:, None] + np.arange(6)
    if of_given is not None:
        roots = np.concatenate([roots, -roots], axis=2)
        columns = np.hstack([columns, of_given + np.arange(6 * len(nodes)).reshape(-1, 6)])
    problem.add(residuals, roots, columns)


def _add_colors(problem: Problem, nodes: Sequence[Node], calibration: Calibration, of_lags: Ints) -> None:
    """The colour is taken from where the depth was, but for its lag."""
    ones, velocities = np.tile(np.eye(6), (len(nodes), 1, 1)), np.array([node.velocity for node in nodes])[..., None]
    slopes, weights = np.concatenate([-ones, ones, -velocities], axis=2), 1 / calibration.deviations[COLOR]
    columns = np.column_stack([np.arange(12 * len(nodes)).reshape(-1, 12), of_lags])
    problem.add(weights * calibration.surprises(nodes)[:, COLOR], weights[:, None] * slopes, columns)


def _with_errors(calibration: Calibration, nodes: Sequence[Node], doubts: Floats) -> Calibration:
    """With the sizes of the errors that are left in aligned nodes, whose surprises have (N, 2, 6) variances."""
    surprises = calibration.applied.surprises(nodes)
    # Where the edges say little, a surprise is small and its doubt great. Such a one says little of the errors too.
    found, unknown = (each.reshape(-1, 2, 2, 3).sum(axis=(0, 3)) for each in (surprises**2, doubts))
    known = np.maximum(3 * len(nodes) - unknown / calibration.errors**2, 0.1 * len(nodes))
    known[DEPTH] = 3 * len(nodes)  # their prior is on the surface, so this reckoning does not hold for them
    first = 6 / len(nodes)
    errors = np.sqrt((found + first * FIRST_ERRORS**2) / (known + first) + LEAST_ERRORS**2).clip(max=MOST_ERRORS)
    wander = np.einsum("nij,nj->ni", world_axes(nodes), surprises[:, DEPTH]) / np.repeat(errors[DEPTH], 3)
    correlation = float(np.clip((wander[1:] * wander[:-1]).sum() / ((wander**2).sum() + 1e-9), 0, MOST_CORRELATION))
    return replace(calibration, errors=errors, correlation=correlation)
