"""Which axis of a capture's world is up. "Top", "on" and upright boxes all take it to be +Z."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.sensors.agreement import View

TURNS = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}
"""The least rotation that brings each axis to +Z. Its last row is that axis."""
LEAST_VIEWS = 4
"""To show that a camera stays level as it turns."""
LEVEL, SQUARE = 0.25, 0.12
"""Sines of a camera's roll: the root mean square of one that stays level, and the mean of one that is held upright."""
FACING = np.cos(np.radians(20))
LEAST_FLOOR, FLOOR_TO_CEILING = 0.05, 2.0
"""Surfaces that face up make at least this share of all, and so many times those that face down."""
STEP = 3
"""Pixels across which a normal is measured."""


def upright_from_source(up_axis: str) -> Floats:
    """(4, 4)."""
    return pose.from_rotation(TURNS[up_axis or "z"], (0, 0, 0))


class _Axis(NamedTuple):
    """What a capture shows of one axis that may be up."""

    name: str
    floor: float
    ceiling: float
    """The shares of surfaces that face along it, and against it."""
    heights: Floats
    """(V, 3) its components of each camera's right, down and forward."""

    @property
    def level_side(self) -> int:
        """Which of the image's two axes stays nearer to level."""
        return int(np.abs(self.heights[:, :2]).mean(axis=0).argmin())

    @property
    def roll(self) -> float:
        return float(np.sqrt(np.mean(self.heights[:, self.level_side] ** 2)))


def other_up_axis(views: Sequence[View]) -> str | None:
    """The axis that is plainly up, if that is not +Z: floors and tables face it, and the cameras bear that out.

    A camera that is mounted on its side, upside down or over a table is level about +Z too, and is left alone.
    """
    normals = np.concatenate([np.empty((0, 3)), *map(_normals, views)])
    if not len(normals):
        return None
    rotations = np.array([view.camera.world_from_camera[:3, :3] for view in views])
    axes = {name: _axis(name, normals, rotations) for name in TURNS}
    floored = [axis for axis in axes.values() if axis.floor > max(LEAST_FLOOR, FLOOR_TO_CEILING * axis.ceiling)]
    found = [axis for axis in floored if _is_up_by_images(axis, axes["z"])]
    found = found or [axis for axis in floored if _is_up_by_turning(axis, axes["z"], rotations)]
    return min((axis.roll, axis.name) for axis in found)[1] if found else None


def _is_up_by_images(axis: _Axis, z: _Axis) -> bool:
    """The images are on average upright about it, and +Z cannot be up.

    Nothing faces +Z, and the camera would be askew or see only ceilings.
    """
    (right, down, _), (_, z_down, z_forward) = axis.heights.mean(axis=0), z.heights.mean(axis=0)
    is_upright = abs(right) < SQUARE and down < -0.5 < z_down
    is_under_ceiling = z.ceiling > max(LEAST_FLOOR, FLOOR_TO_CEILING * z.floor) and z_forward < LEVEL
    z_is_wrong = z.floor < LEAST_FLOOR and (_roll_if_up(z) > SQUARE or (is_under_ceiling and axis.name != "-z"))
    return bool(is_upright and z_is_wrong)


def _is_up_by_turning(axis: _Axis, z: _Axis, rotations: Floats) -> bool:
    """The camera, with its (V, 3, 3) `rotations`, stays level as it turns about that axis, however it is mounted."""
    swing = float(np.linalg.norm(rotations[:, :, axis.level_side].std(axis=0)))
    is_steep = np.abs(axis.heights[:, :2]).mean(axis=0).max() > 0.5
    stays_level = len(rotations) >= LEAST_VIEWS and axis.roll < min(LEVEL, (swing - 0.1) / 3) and is_steep
    beats_z = axis.heights[:, 1].mean() < -0.5 if axis.name == "-z" else _roll_if_up(z) > 2 * axis.roll + 0.05
    return bool(stays_level and beats_z)


def _roll_if_up(axis: _Axis) -> float:
    """The least roll that the camera would have. It is infinite if it would often look at the zenith."""
    often_at_zenith = np.mean(axis.heights[:, 2] > 0.7) > 0.1
    return np.inf if often_at_zenith else float(np.sqrt(np.mean(axis.heights[:, :2] ** 2, axis=0)).min())


def _axis(name: str, normals: Floats, rotations: Floats) -> _Axis:
    up = np.array(TURNS[name][2])
    rises = normals @ up
    return _Axis(name, float(np.mean(rises > FACING)), float(np.mean(rises < -FACING)), up @ rotations)


def _normals(view: View) -> Floats:
    """(N, 3) unit normals in the world, towards the camera."""
    smooth = cv2.medianBlur(view.depth.astype(np.float32), 5)
    depth = np.where(smooth > 0, smooth, np.nan)
    points = view.camera.unproject(view.camera.intrinsics.pixel_centres(), depth)[::STEP, ::STEP]
    normals = np.cross(points[1:, :-1] - points[:-1, :-1], points[:-1, 1:] - points[:-1, :-1]).reshape(-1, 3)
    return pose.unit(normals[np.isfinite(normals).all(axis=1)])
