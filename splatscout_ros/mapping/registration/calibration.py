"""The faults that all frames share, fitted by comparing the registered poses with the given ones.

The given pose is taken to be the depth's, less a hand-eye error, less a delay times the camera's velocity, less an
error that wanders and jitters. The colour lags the depth by another delay, and the depth has one error of scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy.linalg import solve_triangular

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.nodes import DEPTH, Node, world_axes

HAND_EYE, DELAY, LAG = slice(6), 6, 7
PRIORS = np.array([*[np.radians(1)] * 3, *[0.01] * 3, 0.03, 0.03])
"""Deviations of a camera's faults, in radians, metres and seconds."""
SCALE_PRIOR = 0.015
DRIFT_PRIORS = np.array([0.01, 0.03, 0.03, 0.02, 0.01])
"""For each metre: radians that odometry veers by, and metres that it slips along x and y, overshoots and crabs."""
SCALE_DOUBT = 0.3  # share of a correction of scale that may be wrong, since real depth errs unevenly with the range
SCALE_BASELINE = 0.3  # metres of spread among the cameras, below which the faults of a lens would pass for depth scale
FIRST_ERRORS = np.array([[np.radians(0.5), 0.008], [np.radians(0.05), 0.0005]])
"""Radians and metres, before anything is measured: of a given pose, and of the colour's pose against the depth's."""
LEAST_ERRORS = np.array([[np.radians(0.02), 0.0004], [np.radians(0.01), 0.0002]])
MOST_CORRECTED = 0.01  # radians by which a hand-eye correction may shift the view: the given poses are the reference
PROVEN = 20.0, 35.0  # chi-squared of the faults, at which they begin to count and at which they count whole
WANDERS = 2, 4, 8, 16, 32  # keyframes over which the poses' error may hold
JITTERS = 0.03, 0.1, 0.4, 1.0  # shares of its variance that may be new in each frame
LEAST_JITTER = np.radians(0.1), 0.002  # radians and metres: real depth is distorted by so much
LEAST_NODES = 6


@dataclass(frozen=True)
class Calibration:
    sensors: dict[str, Floats] = field(default_factory=dict)
    """(8,) faults of each camera, in the order of `PRIORS`."""
    depth_gain: float = 1.0
    """Measured depth over true depth."""
    errors: Floats = field(default_factory=FIRST_ERRORS.copy)
    """(2, 2) as `FIRST_ERRORS`: what is left once the faults are corrected."""
    correlation: float = 0.5
    """Of one keyframe's error with the next one's."""
    uncertainty: float = 0.0
    """Metres at 1 m by which the registered poses may be off together."""

    @cached_property
    def applied(self) -> "Calibration":
        """With only so much of each hand-eye error as is corrected. The rest adds to the uncertainty."""
        sensors, withheld = {}, 0.0
        for sensor, faults in self.sensors.items():
            (pitch, yaw, _, x, y, _), size = faults[HAND_EYE], float(np.linalg.norm(faults[HAND_EYE]))
            share = MOST_CORRECTED / max(np.hypot(x + yaw, y - pitch), MOST_CORRECTED)
            sensors[sensor] = np.concatenate([share * faults[HAND_EYE], faults[DELAY:]])
            withheld = max(withheld, (1 - share) * size)
        return replace(
            self,
            sensors=sensors,
            uncertainty=(math.hypot(self.uncertainty, withheld, SCALE_DOUBT * (self.depth_gain - 1))),
        )

    @property
    def deviations(self) -> Floats:
        """(2, 6) `errors`, for twists."""
        return np.repeat(self.errors, 3, axis=1)

    def faults(self, sensor: str) -> Floats:
        return self.sensors.get(sensor, np.zeros(len(PRIORS)))

    def expected(self, nodes: Sequence[Node]) -> Floats:
        """(N, 2, 6) twists from the given pose to the depth's, and from that to the colour's."""
        faults = np.array([self.faults(node.sensor) for node in nodes])
        twists = faults[:, DELAY:, None] * np.array([node.velocity for node in nodes])[:, None]
        twists[:, DEPTH] += faults[:, HAND_EYE]
        return twists

    def surprises(self, nodes: Sequence[Node]) -> Floats:
        """(N, 2, 6) by how much the nodes' poses differ from `expected`."""
        chain = np.array([[node.given, *node.poses] for node in nodes])
        return pose.twist(np.linalg.inv(chain[:, :2]) @ chain[:, 1:]) - self.expected(nodes)

    def departures(self, nodes: Sequence[Node]) -> Floats:
        """(N, 6) twists from the given poses to where the depth, as measured, puts the nodes, faults and all."""
        twists, eyes = Calibration().surprises(nodes)[:, DEPTH], np.array([node.given[:3, 3] for node in nodes])
        growth = (self.depth_gain - 1) * (eyes - eyes.mean(axis=0))
        twists[:, 3:] += np.einsum("nij,ni->nj", world_axes(nodes)[:, :3, :3], growth)
        return twists


def fit_faults(calibration: Calibration, nodes: Sequence[Node], has_odometry: bool) -> Calibration:
    """With the hand-eye errors, delays and depth gain that best explain where the aligned `nodes` lie.

    Alignment fixes only their shape, so a motion of them all is fitted too. This is generalised least squares, with
    the likeliest of several covariances: an error that wanders slowly would otherwise pass for any of the faults.
    So would the drift of odometry, which is fitted as well if the poses have any.
    """
    if len(nodes) < LEAST_NODES:
        return calibration
    sensors, to_world = list(dict.fromkeys(node.sensor for node in nodes)), world_axes(nodes)
    eyes = np.array([node.given[:3, 3] for node in nodes])
    # Not the given places: their errors are in what is measured too, and would pass for depth that reads too near.
    arms = np.array([node.poses[DEPTH, :3, 3] for node in nodes])
    arms -= arms.mean(axis=0)
    own = np.concatenate([to_world, to_world @ np.array([node.velocity for node in nodes])[..., None]], axis=2)
    by_sensor = [own * np.array([node.sensor == sensor for node in nodes])[:, None, None] for sensor in sensors]
    slopes = np.concatenate([*by_sensor, has_odometry * _drift_slopes(eyes), _motion_slopes(arms)], axis=2)
    measured = np.einsum("nij,nj->ni", to_world, calibration.departures(nodes))

    scale_prior = SCALE_PRIOR * np.clip(np.var(arms, axis=0).sum() / SCALE_BASELINE**2, 1e-3, 1)
    prior = np.diag(np.concatenate([*[PRIORS[:LAG]] * len(sensors), DRIFT_PRIORS, np.ones(6), [scale_prior]]) ** -2)
    roots = np.array([np.eye(len(nodes)) * error for error in calibration.errors[DEPTH]])
    candidates, columns = _correlation_roots(nodes), np.concatenate([slopes, measured[..., None]], axis=2)
    for _ in range(3):
        halves = columns.reshape(len(nodes), 2, -1)
        whitened = [solve_triangular(roots[half], halves[:, half], lower=True) for half in range(2)]
        rows = np.reshape(whitened, (-1, columns.shape[2]))
        covariance = np.linalg.inv(rows[:, :-1].T @ rows[:, :-1] + prior)
        fitted = covariance @ rows[:, :-1].T @ rows[:, -1]
        rest = (measured - slopes @ fitted).reshape(-1, 2, 3)
        roots = np.array([_likeliest(candidates, rest[:, half], LEAST_JITTER[half]) for half in range(2)])

    shared = np.r_[: LAG * len(sensors), len(fitted) - 1]
    proof = fitted[shared] @ np.linalg.solve(covariance[np.ix_(shared, shared)], fitted[shared])
    share = np.interp(proof, PROVEN, (0, 1))
    fitted *= share
    if not share:  # faults that are taken to be absent bring no uncertainty of their own
        covariance = np.linalg.inv(np.linalg.inv(covariance) + 1e6 * prior * np.isin(np.arange(len(prior)), shared))

    ranges = np.array([node.range for node in nodes])
    at_surface = _motion_slopes(arms + ranges[:, None] * to_world[:, :3, 2])[:, 3:]
    variances = np.einsum("nij,jk,nik->n", at_surface, covariance[-7:, -7:], at_surface) / np.maximum(ranges, 1) ** 2
    own_faults = zip(sensors, fitted[shared[:-1]].reshape(-1, LAG), strict=True)
    learnt = calibration.sensors | {s: np.append(faults, calibration.faults(s)[LAG]) for s, faults in own_faults}
    uncertainty = float(np.sqrt(np.median(variances)))
    return replace(calibration, sensors=learnt, depth_gain=1 + float(fitted[-1]), uncertainty=uncertainty)


def _motion_slopes(arms: Floats) -> Floats:
    """(N, 6, 7) how frames at (N, 3) places turn and shift when all of them turn, shift and grow."""
    rigid = pose.adjoint(pose.from_twist(np.hstack([0 * arms, -arms])))
    return np.concatenate([rigid, np.hstack([0 * arms, arms])[..., None]], axis=2)


def _drift_slopes(eyes: Floats) -> Floats:
    """(N, 6, 5) how frames at (N, 3) places in a row turn and shift with each of `DRIFT_PRIORS`."""
    steps = np.diff(eyes, axis=0, prepend=eyes[:1])
    lengths, slopes = np.linalg.norm(steps, axis=1), np.zeros((len(eyes), 6, 5))
    slopes[:, 2, 0] = slopes[:, 3, 1] = slopes[:, 4, 2] = travel = np.cumsum(lengths) - lengths.sum() / 2
    slopes[:, 3:, 0] = np.cross((0, 0, 1), np.cumsum(travel[:, None] * steps, axis=0))
    slopes[:, 3:5, 3] = (eyes - eyes.mean(axis=0))[:, :2]
    slopes[:, 3:, 4] = np.cross((0, 0, 1), eyes - eyes.mean(axis=0))
    return slopes


def _correlation_roots(nodes: Sequence[Node]) -> list[Floats]:
    """(N, N) Cholesky factors of the correlations that the nodes' errors may have."""
    numbers = np.array([node.number for node in nodes], float)
    apart = np.subtract.outer(numbers, numbers) / np.median(np.diff(numbers))
    return [
        np.linalg.cholesky((1 - jitter) * np.exp(-np.minimum((apart / wander) ** 2, 50)) + jitter * np.eye(len(nodes)))
        for wander, jitter in product(WANDERS, JITTERS)
    ]


def _likeliest(roots: Sequence[Floats], errors: Floats, least: float) -> Floats:
    """The Cholesky factor, among multiples of `roots`, of the covariance that suits (N, 3) errors best."""
    sizes = [
        max(np.sqrt(np.mean(solve_triangular(root, errors, lower=True) ** 2)), least / root[-1, -1]) for root in roots
    ]
    best = int(np.argmin([np.log(size * np.diag(root)).sum() for size, root in zip(sizes, roots, strict=True)]))
    return sizes[best] * roots[best]
