"""Depth as another camera would have measured it."""

from dataclasses import astuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.camera import Camera, Intrinsics

SAME_PLACE = 2e-4
"""Metres and radians."""
SAME_PROJECTION = 0.1
"""Pixels."""
MAX_SLIP = 1.5
"""Pixels by which a depth sample may land beside the pixel that takes it."""


def register(depth: Floats, source: Camera, target: Camera) -> Floats:
    """The (h, w) depth of `source` over the field of `target`, at no finer a resolution than it was measured.

    Samples are first thrown forward into a z-buffer. Each pixel then uses that rough depth to fetch its own sample,
    which leaves no cracks for the background to show through. What only `target` can see stays unknown.
    """
    own, full = source.intrinsics, target.intrinsics
    if max(pose.separation(source.world_from_camera, target.world_from_camera)) < SAME_PLACE and np.allclose(
        astuple(full.resized(own.width, own.height)), astuple(own), rtol=0, atol=SAME_PROJECTION
    ):
        return depth
    zoom = min(own.fx / full.fx, own.fy / full.fy, 1.0)
    grid = full.resized(max(round(full.width * zoom), 1), max(round(full.height * zoom), 1))
    target_from_source = target.camera_from_world @ source.world_from_camera

    x, y, z = _reproject(depth, own, grid, target_from_source)
    nearest = np.full(grid.height * grid.width + 1, np.inf, np.float32)
    np.minimum.at(nearest, _pixel_index(x, y, z, grid).ravel(), z.ravel())
    rough = cv2.erode(nearest[:-1].reshape(grid.height, grid.width), np.ones((3, 3), np.uint8))
    rough[rough >= np.finfo(np.float32).max] = 0

    fetch = _pixel_index(*_reproject(rough, grid, own, pose.invert(target_from_source)), own)
    x, y, z = (np.append(each, np.float32(0))[fetch] for each in (x, y, z))
    columns, rows = _centres(grid)
    return z * ((np.abs(x - columns) <= MAX_SLIP) & (np.abs(y - rows) <= MAX_SLIP))


def _centres(intrinsics: Intrinsics) -> tuple[Floats, Floats]:
    """The (W,) columns and (H, 1) rows of the pixels' centres."""
    columns, rows = (np.arange(0.5, count, dtype=np.float32) for count in (intrinsics.width, intrinsics.height))
    return columns, rows[:, None]


def _reproject(
    depth: Floats, own: Intrinsics, other: Intrinsics, other_from_own: Floats
) -> tuple[Floats, Floats, Floats]:
    """The (h, w) column, row and depth of each pixel in another camera. Depth is 0 if unknown or behind it."""
    turn = (other.matrix @ other_from_own[:3, :3] @ np.linalg.inv(own.matrix)).astype(np.float32)
    shift = (other.matrix @ other_from_own[:3, 3]).astype(np.float32)
    columns, rows = _centres(own)
    x, y, z = (depth * (a * columns + (b * rows + c)) + d for (a, b, c), d in zip(turn, shift, strict=True))
    divisor = np.maximum(z, np.float32(1e-3))
    return x / divisor, y / divisor, z * ((depth > 0) & (z >= divisor))


def _pixel_index(x: Floats, y: Floats, z: Floats, intrinsics: Intrinsics) -> Ints:
    """The flat index of each position, or one past the last pixel for those that miss the picture."""
    width, height = intrinsics.width, intrinsics.height
    inside = (z > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.where(inside, y.astype(np.intp) * width + x.astype(np.intp), width * height)
