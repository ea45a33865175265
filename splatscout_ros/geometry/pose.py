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


def from_twist(twists: Floats) -> Floats:
    """(..., 4, 4) transforms of (..., 6) small motions: a rotation vector, then a translation."""
    poses = np.zeros((*twists.shape[:-1], 4, 4))
    poses[..., :3, :3] = (
        Rotation.from_rotvec(twists[..., :3].reshape(-1, 3)).as_matrix().reshape(poses[..., :3, :3].shape)
    )
    poses[..., :3, 3], poses[..., 3, 3] = twists[..., 3:], 1
    return poses


def twist(poses: Floats) -> Floats:
    """The inverse of `from_twist`, for turns of less than 180 degrees."""
    skew = poses[..., (2, 0, 1), (1, 2, 0)] - poses[..., (1, 2, 0), (2, 0, 1)]
    sine, cosine = np.linalg.norm(skew, axis=-1) / 2, (np.trace(poses[..., :3, :3], axis1=-2, axis2=-1) - 1) / 2
    gain = np.arctan2(sine, cosine) / np.maximum(2 * sine, 1e-30)
    return np.concatenate([skew * gain[..., None], poses[..., :3, 3]], axis=-1)


def adjoint(a_from_b: Floats) -> Floats:
    """(..., 6, 6) matrices that take twists in frame b to frame a."""
    rotation, matrix = a_from_b[..., :3, :3], np.zeros((*a_from_b.shape[:-2], 6, 6))
    matrix[..., :3, :3] = matrix[..., 3:, 3:] = rotation
    matrix[..., 3:, :3] = np.cross(a_from_b[..., :3, 3:], rotation, axis=-2)
    return matrix
