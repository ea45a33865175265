"""Rigid transforms as (4, 4) float64 matrices, named `a_from_b`. Quaternions are x, y, z, w."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry.arrays import Floats


def from_rotation(rotation: ArrayLike, position: ArrayLike) -> Floats:
    """The transform with a (3, 3) rotation and a (3,) position."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def from_quaternion(xyzw: ArrayLike, position: ArrayLike) -> Floats:
    """The transform with a (4,) quaternion, of any length but zero, and a (3,) position."""
    return from_rotation(Rotation.from_quat(xyzw).as_matrix(), position)


def quaternion(pose: Floats) -> Floats:
    """The (4,) orientation of a transform, with w >= 0."""
    return Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)


def invert(a_from_b: Floats) -> Floats:
    rotation = a_from_b[:3, :3].T
    return from_rotation(rotation, -rotation @ a_from_b[:3, 3])


def rotate(a_from_b: Floats, directions: Floats) -> Floats:
    """Turn (..., 3) directions from frame b to frame a, keeping their precision."""
    return directions @ a_from_b[:3, :3].T.astype(directions.dtype)


def apply(a_from_b: Floats, points: Floats) -> Floats:
    """Move (..., 3) points from frame b to frame a, keeping their precision."""
    return rotate(a_from_b, points) + a_from_b[:3, 3].astype(points.dtype)


def separation(first: Floats, second: Floats) -> tuple[float, float]:
    """The distance in metres and the angle in radians between two poses."""
    cosine = (np.trace(first[:3, :3].T @ second[:3, :3]) - 1) / 2
    return float(np.linalg.norm(first[:3, 3] - second[:3, 3])), float(np.arccos(np.clip(cosine, -1, 1)))


def unit(vectors: Floats) -> Floats:
    """Scale (..., 3) vectors to length one. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Floats:
    """`world_from_camera` of an upright optical frame at `eye` that faces `target`."""
    forward = unit(np.subtract(target, eye, dtype=float))
    right = unit(np.cross(forward, np.asarray(up, dtype=float)))
    return from_rotation(np.column_stack([right, np.cross(forward, right), forward]), eye)
