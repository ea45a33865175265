"""Rigid transforms as (4, 4) float64 matrices, named `a_from_b`. Quaternions are x, y, z, w."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry.arrays import Floats

FAR = 1000.0
"""Metres from an origin, beyond which the steps of float32 pass a tenth of a millimetre."""


def from_rotation(rotation: ArrayLike, position: ArrayLike) -> Floats:
    """The transform with a (3, 3) rotation and a (3,) position."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def from_quaternion(xyzw: ArrayLike, position: ArrayLike) -> Floats:
    """The transform with a (4,) quaternion, of any length but zero, and a (3,) position.

    It is written out, since SciPy takes many times as long and a robot has dozens of joints.
    """
    x, y, z, w = np.asarray(xyzw, float).tolist()
    if not 0 < (squared := x * x + y * y + z * z + w * w) < np.inf:
        raise ValueError("a quaternion must be finite and not zero")
    s = 2 / squared
    rotation = [
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    ]
    return from_rotation(rotation, position)


def quaternion(pose: Floats) -> Floats:
    """The (4,) orientation of a transform, with w >= 0."""
    return Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)


def summary(pose: Floats) -> dict[str, object]:
    """A pose as JSON files hold it."""
    return {"position": pose[:3, 3].tolist(), "orientation_xyzw": quaternion(pose).tolist()}


def rigid(transform: Floats) -> Floats:
    """Without the rounding that a long run of products piles up."""
    return from_quaternion(quaternion(transform), transform[:3, 3])


def invert(a_from_b: Floats) -> Floats:
    rotation = a_from_b[:3, :3].T
    return from_rotation(rotation, -rotation @ a_from_b[:3, 3])


def rotate(a_from_b: Floats, directions: Floats) -> Floats:
    """Turn (..., 3) directions from frame b to frame a, keeping their precision."""
    return directions @ a_from_b[:3, :3].T.astype(directions.dtype)


def apply(a_from_b: Floats, points: Floats) -> Floats:
    """Move (..., 3) points from frame b to frame a, keeping their precision."""
    return rotate(a_from_b, points) + a_from_b[:3, 3].astype(points.dtype)


def apply_far(a_from_b: Floats, points: Floats) -> Floats:
    """As `apply`, for frames that may be far apart, as UTM is from a robot. The result is `compact`."""
    is_far = np.abs(a_from_b[:3, 3]).max() > FAR
    return compact(apply(a_from_b, points.astype(float) if is_far else points))


def compact(points: ArrayLike) -> Floats:
    """(..., 3) points as float32, unless they are float64 and too far out for that."""
    points = np.asarray(points)
    is_far = points.dtype == np.float64 and points.size and np.abs(points).max() > FAR
    return np.ascontiguousarray(points, np.float64 if is_far else np.float32)


def rotate_quaternions(a_from_b: Floats, quaternions: Floats) -> Floats:
    """Turn (N, 4) orientations from frame b to frame a."""
    # A product of quaternions is linear in each, and one matrix does it far quicker than N `Rotation`s.
    turn = (Rotation.from_matrix(a_from_b[:3, :3]) * Rotation.from_quat(np.eye(4))).as_quat()
    return quaternions @ turn.astype(quaternions.dtype)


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


def from_twist_at(twists: Floats, points: Floats) -> Floats:
    """(..., 4, 4) motions that turn about (..., 3) points and shift them, by (..., 6) twists in the world's axes."""
    motions = from_twist(twists)
    motions[..., :3, 3] += points - np.einsum("...ij,...j->...i", motions[..., :3, :3], points)
    return motions


def twist_at(motions: Floats, points: Floats) -> Floats:
    """The inverse of `from_twist_at`."""
    turns = Rotation.from_matrix(motions[..., :3, :3].reshape(-1, 3, 3)).as_rotvec().reshape(*motions.shape[:-2], 3)
    shifts = np.einsum("...ij,...j->...i", motions[..., :3, :3], points) + motions[..., :3, 3] - points
    return np.concatenate([turns, shifts], axis=-1)
