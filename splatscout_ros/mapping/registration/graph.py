"""The pose graph: alignments between keyframes, against the given poses and the faults that those share.

Each node has two poses, of its depth and of its colour. The given pose is taken to be the depth's, less a mounting
error, less a delay times the camera's velocity, less an error that wanders. The colour lags the depth by another delay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.mapping.registration.alignment import Constraint

DEPTH, COLOR = 0, 1
SENSOR_PRIOR = np.array([*[np.radians(1)] * 3, *[0.01] * 3, 0.03, 0.03])
"""Deviations of a camera's faults: its mounting's turn in radians and shift in metres, and the delays in seconds."""
SCALE_PRIOR = 0.015
SCALE_BASELINE = 0.3  # metres of spread among the cameras, below which the faults of a lens would pass for depth scale
FIRST_ERRORS = np.array([[np.radians(0.5), 0.008], [np.radians(0.3), 0.002]])
"""Radians and metres, before anything is measured: of a given pose, and of the colour's pose against the depth's."""
LEAST_ERRORS = np.array([[np.radians(0.02), 0.0004], [np.radians(0.01), 0.0002]])
MOST_CORRELATION = 0.9
OUTLIER = 6.0  # the cost of a constraint at which it counts half
VIEW_RADIUS = 0.35  # of what a frame shows, over its range
DRAWS = 12  # from the posterior, which say how well each unknown is known
MOUNTING_CORRECTED = 0.003, 0.006, 0.01
"""Metres at 1 m. A smaller mounting error is noise; one of the second size is corrected whole; and the correction never
shifts the view by more than the third, since the given poses are the reference."""


@dataclass(eq=False)
class Node:
    sensor: str
    given: Floats
    """(4, 4) `world_from_camera` as it came."""
    velocity: Floats
    """(6,) twist for each second, in the camera's frame."""
    poses: Floats
    """(2, 4, 4) registered, of the depth and of the colour."""
    range: float = 1.0
    """Metres to the middle of what it shows."""
    edges: list["Edge"] = field(default_factory=list)
    """To earlier nodes."""


class Edge(NamedTuple):
    earlier: Node
    kind: int
    """`DEPTH` or `COLOR`."""
    constraint: Constraint


@dataclass(frozen=True)
class Calibration:
    """What the graph has learnt of the poses that it is given."""

    sensors: dict[str, Floats] = field(default_factory=dict)
    """(8,) faults of each camera, in the order of `SENSOR_PRIOR`."""
    depth_gain: float = 1.0
    """Measured depth over true depth."""
    errors: Floats = field(default_factory=FIRST_ERRORS.copy)
    """(2, 2) as `FIRST_ERRORS`."""
    correlation: float = 0.5
    """Of one keyframe's error with the next one's."""
    uncertainty: float = 0.0
    """Metres at 1 m by which a registered pose may be off, since the errors that it averages do not quite cancel."""

    @cached_property
    def applied(self) -> "Calibration":
        """With only so much of each mounting error as is corrected. The rest counts among the poses' errors."""
        sensors, withheld = {}, np.zeros(6)
        for sensor, faults in self.sensors.items():
            (pitch, yaw, _, x, y, _), (noise, whole, most) = faults[:6], MOUNTING_CORRECTED
            share = np.interp(np.linalg.norm(faults[:6]), (noise, whole), (0, 1))
            share *= most / max(np.hypot(x + yaw, y - pitch), most)
            sensors[sensor] = np.concatenate([share * faults[:6], faults[6:]])
            withheld = np.maximum(withheld, (1 - share) * np.abs(faults[:6]))
        more = np.array([np.linalg.norm(withheld.reshape(2, 3), axis=1) / 3**0.5, (0, 0)])
        uncertainty = float(np.hypot(self.uncertainty, np.linalg.norm(withheld)))
        return replace(self, sensors=sensors, errors=np.hypot(self.errors, more), uncertainty=uncertainty)

    @property
    def deviations(self) -> Floats:
        """(2, 6) `errors`, for twists."""
        return np.repeat(self.errors, 3, axis=1)

    def expected(self, nodes: Sequence[Node]) -> Floats:
        """(N, 2, 6) twists from the given pose to the depth's, and from that to the colour's."""
        return _expected(nodes, np.array([self.sensors.get(node.sensor, np.zeros(8)) for node in nodes]))

    def surprises(self, nodes: Sequence[Node]) -> Floats:
        """(N, 2, 6) by how much the nodes' poses differ from `expected`."""
        chain = np.array([[node.given, *node.poses] for node in nodes])
        return pose.twist(np.linalg.inv(chain[:, :2]) @ chain[:, 1:]) - self.expected(nodes)


def _expected(nodes: Sequence[Node], faults: Floats) -> Floats:
    """(..., N, 2, 6) for (..., N, 8) faults."""
    velocities = np.array([node.velocity for node in nodes])
    return np.stack([faults[..., :6] + faults[..., 6:7] * velocities, faults[..., 7:] * velocities], axis=-2)


def edge_rows(nodes: Sequence[Node], edges: Sequence[Edge], depth_gain: float) -> tuple[Floats, Floats]:
    """(E, 6) robust residuals of the edges of (E,) `nodes`, and their (E, 6, 13) slopes.

    Those are for a twist of the node, a twist of the earlier node, and the depth's gain.
    """
    ends = np.array([(n.poses[e.kind], e.earlier.poses[e.kind]) for n, e in zip(nodes, edges, strict=True)])
    transforms, roots, offsets = map(np.array, zip(*(edge.constraint for edge in edges), strict=True))
    relative = np.linalg.inv(ends[:, 0]) @ ends[:, 1]
    stretch = np.concatenate([np.zeros((len(edges), 3, 1)), relative[:, :3, 3:]], axis=1)
    slopes = roots @ np.concatenate([np.broadcast_to(-np.eye(6), roots.shape), pose.adjoint(relative), stretch], axis=2)
    relative[:, :3, 3] *= depth_gain
    residuals = np.einsum("eij,ej->ei", roots, pose.twist(relative @ np.linalg.inv(transforms))) + offsets
    costs = (residuals**2).sum(axis=1, keepdims=True)
    weights = (1 + costs / max(OUTLIER, 2 * float(np.median(costs)))) ** -0.5
    return weights * residuals, weights[..., None] * slopes


def optimize(nodes: Sequence[Node], calibration: Calibration) -> Calibration:
    """Move `nodes`, which are in the order of their frames. Others that their edges lead to stay where they are.

    The first step fits the faults too. The second holds them, and moves the surfaces as little as it can from where
    the given poses put them, so that there is no net motion.
    """
    calibration, doubts, spreads = _step(nodes, calibration, 1.0, np.diag(1 / calibration.deviations[DEPTH]))
    calibration = _with_errors(calibration, nodes, doubts, spreads)
    ranges = np.array([node.range for node in nodes])[:, None]
    about_surface = pose.adjoint(pose.from_twist(ranges * (0, 0, 0, 0, 0, -1)))
    about_surface[:, :3] *= VIEW_RADIUS * ranges[..., None]
    turn, shift = calibration.applied.errors[DEPTH]
    about_surface /= np.hypot(turn * ranges, shift)[..., None]
    _step(nodes, replace(calibration.applied, correlation=0.0), 1e-6, about_surface)
    return calibration


def _step(
    nodes: Sequence[Node], calibration: Calibration, freedom: float, roots: Floats
) -> tuple[Calibration, Floats, Floats]:
    """One Gauss-Newton step, in which the faults move by the share `freedom` of their priors.

    (6, 6) or (N, 6, 6) `roots` weigh a node's twist from its expected pose.
    Also gives the (N, 2, 6) variances of the nodes' surprises, and the (N,) ones of their depth poses.
    """
    sensors, count = list(dict.fromkeys(node.sensor for node in nodes)), 12 * len(nodes)
    faults = np.array([calibration.sensors.get(sensor, np.zeros(8)) for sensor in sensors])
    problem, of_faults = _Problem(count + faults.size + 1), count + np.arange(faults.size).reshape(-1, 8)
    of_nodes = of_faults[[sensors.index(node.sensor) for node in nodes]]
    _add_edges(problem, nodes, calibration.depth_gain)
    _add_given_poses(problem, nodes, calibration, of_nodes, roots)
    spread = np.var([node.given[:3, 3] for node in nodes], axis=0).sum() / SCALE_BASELINE**2
    shared = np.append(faults, (calibration.depth_gain - 1) * min(spread, 1))
    priors = np.append([SENSOR_PRIOR] * len(sensors), SCALE_PRIOR * np.clip(spread, 1e-3, 1))
    problem.add(
        (freedom * shared / priors)[None], np.diag(1 / (freedom * priors))[None], np.arange(count, problem.size)[None]
    )
    step, draws = problem.solve()
    for node, change in zip(nodes, pose.from_twist(step[:count].reshape(-1, 2, 6)), strict=True):
        node.poses = node.poses @ change
    learnt = calibration.sensors | dict(zip(sensors, faults + step[of_faults], strict=True))
    twists = draws[:, :count].reshape(DRAWS, -1, 2, 6)
    doubts = np.diff(twists, axis=2, prepend=0) - _expected(nodes, draws[:, of_nodes])
    calibration = replace(calibration, sensors=learnt, depth_gain=calibration.depth_gain + float(step[-1]))
    return calibration, (doubts**2).mean(axis=0), (twists[:, :, DEPTH] ** 2).mean(axis=0).sum(axis=1)


class _Problem:
    """Sparse linear least squares, built from blocks of rows."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._blocks: list[sparse.csr_array] = []
        self._residuals: list[Floats] = []

    def add(self, residuals: Floats, slopes: Floats, columns: Ints) -> None:
        """(B, R) residuals, with (B, R, C) slopes for the unknowns in (B, C) `columns`."""
        columns = np.broadcast_to(columns[:, None], slopes.shape)
        starts = np.arange(residuals.size + 1) * slopes.shape[2]
        self._blocks.append(sparse.csr_array((slopes.ravel(), columns.ravel(), starts), (residuals.size, self.size)))
        self._residuals.append(residuals.ravel())

    def solve(self) -> tuple[Floats, Floats]:
        """The (U,) step, and (DRAWS, U) errors that it might have."""
        slopes = sparse.vstack(self._blocks, format="csr")
        factors = splu((slopes.T @ slopes).tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        noise = np.random.default_rng(0).standard_normal((slopes.shape[0], DRAWS))
        step, *draws = factors.solve(slopes.T @ np.column_stack([-np.concatenate(self._residuals), noise])).T
        return step, np.array(draws)


def _add_edges(problem: _Problem, nodes: Sequence[Node], depth_gain: float) -> None:
    if not (pairs := [(node, edge) for node in nodes for edge in node.edges]):
        return
    rows = {node: row for row, node in enumerate(nodes)}
    residuals, slopes = edge_rows(*zip(*pairs, strict=True), depth_gain)
    slopes[[edge.earlier not in rows for _, edge in pairs], :, 6:12] = 0
    firsts = np.array([[12 * rows.get(end, 0) + 6 * edge.kind for end in (node, edge.earlier)] for node, edge in pairs])
    columns = (firsts[..., None] + np.arange(6)).reshape(-1, 12)
    problem.add(residuals, slopes, np.column_stack([columns, np.full(len(pairs), problem.size - 1)]))


def _add_given_poses(
    problem: _Problem, nodes: Sequence[Node], calibration: Calibration, of_faults: Ints, roots: Floats
) -> None:
    surprises, of_color = calibration.surprises(nodes), 1 / calibration.deviations[COLOR]
    own = np.arange(12 * len(nodes)).reshape(-1, 12)
    ones, velocities = np.tile(np.eye(6), (len(nodes), 1, 1)), np.array([node.velocity for node in nodes])[..., None]
    slopes = np.concatenate([-ones, ones, -velocities], axis=2)
    problem.add(of_color * surprises[:, COLOR], of_color[:, None] * slopes, np.hstack([own, of_faults[:, 7:]]))

    # In the world's axes, each pose's error is the last one's times the correlation, and something new.
    to_world, kept = world_axes(nodes), np.full((len(nodes), 1, 1), calibration.correlation)
    kept[0] = 0
    rows = to_world @ roots @ np.concatenate([surprises[:, DEPTH, :, None], ones, -ones, -velocities], axis=2)
    rows, before = (each / np.sqrt(1 - kept**2) for each in (rows, -kept * np.roll(rows, 1, axis=0)))
    columns = np.hstack([own[:, :6], of_faults[:, :7]])
    slopes = np.concatenate([rows[..., 1:], before[..., 1:]], axis=2)
    problem.add(rows[..., 0] + before[..., 0], slopes, np.hstack([columns, np.roll(columns, 1, axis=0)]))


def world_axes(nodes: Sequence[Node]) -> Floats:
    """(N, 6, 6) matrices that turn twists about each camera from its own axes to the world's."""
    matrices = np.zeros((len(nodes), 6, 6))
    matrices[:, :3, :3] = matrices[:, 3:, 3:] = [node.given[:3, :3] for node in nodes]
    return matrices


def _with_errors(calibration: Calibration, nodes: Sequence[Node], doubts: Floats, spreads: Floats) -> Calibration:
    """With the sizes of the errors that are left, among the nodes that have been aligned."""
    rows = [row for row, node in enumerate(nodes) if node.edges]
    nodes, surprises = [nodes[row] for row in rows], calibration.surprises(nodes)[rows]
    if not nodes:
        return calibration
    # Where the edges say little, a surprise is small and its doubt great. Such a one says little of the errors too.
    found, unknown = (each.reshape(-1, 2, 2, 3).sum(axis=(0, 3)) for each in (surprises**2, doubts[rows]))
    known = np.maximum(3 * len(nodes) - unknown / calibration.errors**2, 0.1 * len(nodes))
    first = 6 / len(nodes)
    errors = np.sqrt((found + first * FIRST_ERRORS**2) / (known + first) + LEAST_ERRORS**2)
    wander = np.einsum("nij,nj->ni", world_axes(nodes), surprises[:, DEPTH]) / np.repeat(errors[DEPTH], 3)
    correlation = float(np.clip((wander[1:] * wander[:-1]).sum() / ((wander**2).sum() + 1e-9), 0, MOST_CORRELATION))
    return replace(calibration, errors=errors, correlation=correlation, uncertainty=float(np.median(spreads) ** 0.5))
