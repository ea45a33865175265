"""Robust plane fitting."""

from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.principal import principal_axes

TRIALS = 100
MOST_POINTS = 1500
LEAST_POINTS = 20


class Plane(NamedTuple):
    point: Floats
    normal: Floats
    """(3,) of unit length."""
    support: float
    """The share of the points that lie on it."""

    def heights(self, points: Floats) -> Floats:
        """(N,) signed distances of (N, 3) points."""
        return (points - self.point) @ self.normal


def fit_plane(points: Floats, tolerance: float, eye: Floats) -> Plane | None:
    """The plane that most of (N, 3) points lie on, facing (3,) `eye`. None if they are too few, or on a line."""
    if len(points) < LEAST_POINTS:
        return None
    points = points[:: len(points) // MOST_POINTS + 1].astype(float)
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, TRIALS))]
    normals = pose.unit(np.cross(b - a, c - a))
    is_plane = np.linalg.norm(normals, axis=1) > 0.99  # three points in a line have no normal
    distances = np.abs(normals @ points.T - (normals * a).sum(axis=1, keepdims=True))
    on = distances[np.where(is_plane, distances.clip(0, tolerance).sum(axis=1), np.inf).argmin()] < tolerance
    for _ in range(2):
        if on.sum() < LEAST_POINTS / 2:
            return None
        centre, axes, variances = principal_axes(points[on])
        on = np.abs((points - centre) @ axes[2]) < tolerance
    normal = axes[2] * (np.sign(axes[2] @ (eye - centre)) or 1)
    return Plane(centre, normal, float(on.mean())) if variances[1] > 4 * variances[2] else None
