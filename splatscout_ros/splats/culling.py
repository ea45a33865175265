"""Which Gaussians lie in a camera's view, or in a box."""

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import NEAR_PLANE, REACH
from splatscout_ros.splats.threads import on_each_core
from splatscout_ros.splats.vectors import kernel

FILTER_MARGIN = 2.5  # pixels that the smallest Gaussian reaches
THREADED_FROM = 100_000  # Gaussians


def frustum_planes(camera: Camera, margin: float = 0.0) -> Floats:
    """(5, 4) world planes, with unit normals that point inwards: four sides `margin` pixels out, then z = 0."""
    k = camera.intrinsics
    left, top = -margin - k.cx, -margin - k.cy
    right, bottom = k.width + margin - k.cx, k.height + margin - k.cy
    local = np.array([[k.fx, 0, -left], [-k.fx, 0, right], [0, k.fy, -top], [0, -k.fy, bottom], [0, 0, 1]])
    normals = pose.rotate(camera.world_from_camera, pose.unit(local))
    return np.column_stack([normals, -normals @ camera.position])


def rows_in_view(gaussians: Gaussians, camera: Camera) -> Ints:
    """(M,) ascending rows of the Gaussians that reach into the picture from beyond the near plane."""
    planes, count = frustum_planes(camera, FILTER_MARGIN).astype(np.float32), len(gaussians)

    def cull(share: int, shares: int) -> Ints:
        start, stop = count * share // shares, count * (share + 1) // shares
        return _cull(gaussians.means, gaussians.scales, planes, start, stop)

    return np.concatenate(on_each_core(cull, count > THREADED_FROM))


@kernel
def _cull(means: Floats, scales: Floats, planes: Floats, start: int, stop: int) -> Ints:
    rows, found = np.empty(stop - start, np.int64), 0
    for row in range(start, stop):
        x, y, z = means[row, 0], means[row, 1], means[row, 2]
        least = -np.float32(REACH) * max(scales[row, 0], scales[row, 1])
        inside = planes[4, 0] * x + planes[4, 1] * y + planes[4, 2] * z + planes[4, 3] > NEAR_PLANE
        for side in range(4):
            inside &= planes[side, 0] * x + planes[side, 1] * y + planes[side, 2] * z + planes[side, 3] > least
        if inside:
            rows[found] = row
            found += 1
    return rows[:found]


def rows_within(gaussians: Gaussians, low: Floats, high: Floats) -> Ints:
    """(M,) ascending rows of the Gaussians whose centres lie in the box with (3,) corners `low` and `high`."""
    return np.flatnonzero(_within(gaussians.means, low.astype(np.float32), high.astype(np.float32)))


@kernel
def _within(means: Floats, low: Floats, high: Floats) -> Bools:
    inside = np.ones(len(means), np.bool_)
    for row in range(len(means)):
        for axis in range(3):
            inside[row] &= (low[axis] <= means[row, axis]) & (means[row, axis] <= high[axis])
    return inside
