"""Which axis of a capture's world is up. "Top", "on" and upright boxes all take it to be +Z."""

from collections.abc import Sequence

import numpy as np

from splatscout_ros.captures.agreement import View
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

TURNS = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}
"""The least rotation that brings each axis to +Z. Its last row is that axis."""
LEAST_VIEWS = 3
LEVEL = 0.25
"""The root mean square sine of a camera's roll, up to which it was held level."""
FACING = np.cos(np.radians(20))
LEAST_FLOOR, FLOOR_TO_CEILING = 0.05, 3.0
"""Surfaces that face up make at least this share of all, and so many times those that face down."""
STEP = 3
"""Pixels across which a normal is measured."""


def upright_from_source(up_axis: str) -> Floats:
    """(4, 4)."""
    return pose.from_rotation(TURNS[up_axis or "z"], (0, 0, 0))


def other_up_axis(views: Sequence[View]) -> str | None:
    """The axis that is plainly up, if that is not +Z: the camera stays level about it, and floors and tables face it.

    A camera that is mounted on its side, upside down or over a table is level about +Z too, and is left alone.
    """
    if len(views) < LEAST_VIEWS:
        return None
    axes = np.array([view.camera.world_from_camera[:3, :3] for view in views])
    normals = np.concatenate([_normals(view) for view in views])
    if not len(normals):
        return None
    often_at_zenith = np.mean(axes[:, 2, 2] > 0.7) > 0.1
    roll_about_z = np.inf if often_at_zenith else np.sqrt(np.mean(axes[:, 2, :2] ** 2, axis=0)).min()
    found = []
    for name, turn in TURNS.items():
        up = np.array(turn[2])
        heights = up @ axes  # of each camera's right, down and forward
        steadiest = np.abs(heights[:, :2].mean(axis=0)).argmax()
        roll = np.sqrt(np.mean(heights[:, 1 - steadiest] ** 2))
        floor, ceiling = np.mean(normals @ up > FACING), np.mean(normals @ up < -FACING)
        is_level = roll < LEVEL and abs(heights[:, steadiest].mean()) > 0.5
        beats_z = heights[:, 1].mean() < -0.5 if name == "-z" else roll_about_z > 2 * roll + 0.05
        if is_level and beats_z and floor > max(LEAST_FLOOR, FLOOR_TO_CEILING * ceiling):
            found.append((roll, name))
    return min(found)[1] if found else None


def _normals(view: View) -> Floats:
    """(N, 3) unit normals in the world, towards the camera."""
    depth = np.where(view.depth > 0, view.depth, np.nan)
    points = view.camera.unproject(view.camera.intrinsics.pixel_centres(), depth)[::STEP, ::STEP]
    normals = np.cross(points[1:, :-1] - points[:-1, :-1], points[:-1, 1:] - points[:-1, :-1]).reshape(-1, 3)
    return pose.unit(normals[np.isfinite(normals).all(axis=1)])
