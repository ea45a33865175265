"""Which axis of a capture's world is up. "Top", "on" and upright boxes all take it to be +Z."""

from collections.abc import Sequence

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


def other_up_axis(views: Sequence[View]) -> str | None:
    """The axis that is plainly up, if that is not +Z: floors and tables face it, and the cameras bear that out.

    Either the camera stays level as it turns about that axis, however it is mounted. Or its images are on average
    upright about it, and +Z cannot be up: nothing faces it, and the camera would be askew or see only ceilings.
    A camera that is mounted on its side, upside down or over a table is level about +Z too, and is left alone.
    """
    normals = np.concatenate([np.empty((0, 3)), *map(_normals, views)])
    if not len(normals):
        return None
    axes = np.array([view.camera.world_from_camera[:3, :3] for view in views])
    often_at_zenith = np.mean(axes[:, 2, 2] > 0.7) > 0.1
    roll_about_z = np.inf if often_at_zenith else np.sqrt(np.mean(axes[:, 2, :2] ** 2, axis=0)).min()
    _, z_down, z_forward = axes[:, 2].mean(axis=0)
    z_floor, z_ceiling = _floor_and_ceiling(normals[:, 2])
    is_under_ceiling = z_ceiling > max(LEAST_FLOOR, FLOOR_TO_CEILING * z_floor) and z_forward < LEVEL
    found = []
    for name, turn in TURNS.items():
        up = np.array(turn[2])
        floor, ceiling = _floor_and_ceiling(normals @ up)
        heights = up @ axes  # of each camera's right, down and forward
        right, down, _ = heights.mean(axis=0)
        steepness = np.abs(heights[:, :2]).mean(axis=0)
        roll = np.sqrt(np.mean(heights[:, steepness.argmin()] ** 2))
        swing = np.linalg.norm(axes[:, :, steepness.argmin()].std(axis=0))
        stays_level = len(views) >= LEAST_VIEWS and roll < min(LEVEL, (swing - 0.1) / 3) and steepness.max() > 0.5
        by_turning = stays_level and (down < -0.5 if name == "-z" else roll_about_z > 2 * roll + 0.05)
        is_upright = abs(right) < SQUARE and down < -0.5 < z_down
        z_is_wrong = z_floor < LEAST_FLOOR and (roll_about_z > SQUARE or (is_under_ceiling and name != "-z"))
        by_images = is_upright and z_is_wrong
        if (by_turning or by_images) and floor > max(LEAST_FLOOR, FLOOR_TO_CEILING * ceiling):
            found.append((not by_images, roll, name))
    return min(found)[-1] if found else None


def _floor_and_ceiling(rises: Floats) -> tuple[float, float]:
    """The shares of surfaces that face up and down, from the (N,) upward components of their normals."""
    return float(np.mean(rises > FACING)), float(np.mean(rises < -FACING))


def _normals(view: View) -> Floats:
    """(N, 3) unit normals in the world, towards the camera."""
    smooth = cv2.medianBlur(view.depth.astype(np.float32), 5)
    depth = np.where(smooth > 0, smooth, np.nan)
    points = view.camera.unproject(view.camera.intrinsics.pixel_centres(), depth)[::STEP, ::STEP]
    normals = np.cross(points[1:, :-1] - points[:-1, :-1], points[:-1, 1:] - points[:-1, :-1]).reshape(-1, 3)
    return pose.unit(normals[np.isfinite(normals).all(axis=1)])
