"""Depth as another camera would have measured it."""

import cv2
import numpy as np
from numba import njit

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics

SAME_PLACE = 2e-4
"""Metres and radians."""
SAME_PROJECTION = 0.1
"""Pixels."""
MAX_SLIP = 1.5
"""Pixels by which a depth sample may land beside the pixel that takes it."""
NOTHING = 2.0**30
"""Farther than any depth or pixel position, and exact as a float32."""

Warp = tuple[tuple[float, ...], ...]
"""(3, 4). Numba keeps a tuple in registers, where it would count references to an array at each pixel."""


def register(depth: Floats, source: Camera, target: Camera) -> Floats:
    """The (h, w) depth of `source` over the field of `target`, at no finer a resolution than it was measured.

    Samples are first thrown forward into a z-buffer. Each pixel then uses that rough depth to fetch its own sample,
    which leaves no cracks for the background to show through. What only `target` can see stays unknown.
    """
    own, full = source.intrinsics, target.intrinsics
    if max(pose.separation(source.world_from_camera, target.world_from_camera)) < SAME_PLACE and np.allclose(
        full.resized(own.width, own.height).matrix, own.matrix, rtol=0, atol=SAME_PROJECTION
    ):
        return depth
    zoom = min(own.fx / full.fx, own.fy / full.fy, 1.0)
    grid = full.resized(max(round(full.width * zoom), 1), max(round(full.height * zoom), 1))
    target_from_source = target.camera_from_world @ source.world_from_camera
    forward, backward = _warp(grid, target_from_source, own), _warp(own, pose.invert(target_from_source), grid)
    depth = np.ascontiguousarray(depth, np.float32)
    rough = cv2.erode(_throw(depth, forward, grid.height, grid.width), np.ones((3, 3), np.uint8))
    return _fetch(depth, rough, forward, backward)


def _warp(other: Intrinsics, other_from_own: Floats, own: Intrinsics) -> Warp:
    """The matrix that takes (x z, y z, z, 1) in one camera's pixels to (x z, y z, z) in the other's."""
    turn = other.matrix @ other_from_own[:3, :3] @ np.linalg.inv(own.matrix)
    return tuple(map(tuple, np.column_stack([turn, other.matrix @ other_from_own[:3, 3]]).tolist()))


@njit(inline="always")
def _carry(warp: Warp, row: int, column: int, depth: float) -> tuple[float, float, float]:
    """A pixel's position and depth in the other camera. The position is outside any image if it has none."""
    x, y = (column + 0.5) * depth, (row + 0.5) * depth
    z = warp[2][0] * x + warp[2][1] * y + warp[2][2] * depth + warp[2][3]
    if not (0 < depth < NOTHING and z > 0):
        return NOTHING, NOTHING, 0.0
    return (
        (warp[0][0] * x + warp[0][1] * y + warp[0][2] * depth + warp[0][3]) / z,
        (warp[1][0] * x + warp[1][1] * y + warp[1][2] * depth + warp[1][3]) / z,
        z,
    )


@njit(cache=True, nogil=True)
def _throw(depth: Floats, forward: Warp, height: int, width: int) -> Floats:
    nearest = np.full((height, width), NOTHING, np.float32)
    for row, column in np.ndindex(*depth.shape):
        x, y, z = _carry(forward, row, column, depth[row, column])
        if 0 <= x < width and 0 <= y < height:
            nearest[int(y), int(x)] = min(nearest[int(y), int(x)], z)
    return nearest


@njit(cache=True, nogil=True)
def _fetch(depth: Floats, rough: Floats, forward: Warp, backward: Warp) -> Floats:
    fetched = np.zeros_like(rough)
    for row, column in np.ndindex(*rough.shape):
        x, y, _ = _carry(backward, row, column, rough[row, column])
        if 0 <= x < depth.shape[1] and 0 <= y < depth.shape[0]:
            x, y, z = _carry(forward, int(y), int(x), depth[int(y), int(x)])
            if abs(x - column - 0.5) <= MAX_SLIP and abs(y - row - 0.5) <= MAX_SLIP:
                fetched[row, column] = z
    return fetched
