"""Which Gaussians lie in a camera's view, or in a box.

A map's rows come in cubes of space, so the box around each block of rows rules most of them out at once.
"""

from weakref import WeakKeyDictionary

import numba
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import NEAR_PLANE, REACH
from splatscout_ros.splats.threads import on_each_core, portion
from splatscout_ros.splats.vectors import inline, kernel

FILTER_MARGIN = 2.5  # pixels that the smallest Gaussian reaches
BLOCK = 128  # rows
THREADED_FROM = 500  # blocks
ROUNDING = 1e-5  # of a plane's offset, and in metres: how far float32 may misplace a point against it

_FAR = np.float32(1e30)
_kept_bounds: WeakKeyDictionary[Gaussians, Floats] = WeakKeyDictionary()


def frustum_planes(camera: Camera, margin: float = 0.0) -> Floats:
    """(5, 4) world planes, with unit normals that point inwards: four sides `margin` pixels out, then z = 0."""
    k = camera.intrinsics
    left, top = -margin - k.cx, -margin - k.cy
    right, bottom = k.width + margin - k.cx, k.height + margin - k.cy
    local = np.array([[k.fx, 0, -left], [-k.fx, 0, right], [0, k.fy, -top], [0, -k.fy, bottom], [0, 0, 1]])
    normals = pose.rotate(camera.world_from_camera, pose.unit(local))
    return np.column_stack([normals, -normals @ camera.position])


def rows_in_view(gaussians: Gaussians, camera: Camera) -> Ints:
    """(M,) ascending rows of the Gaussians that reach into the image from beyond the near plane."""
    planes = frustum_planes(camera, FILTER_MARGIN).astype(np.float32)
    blocks = _blocks_in_view(_bounds_of(gaussians), planes)
    shares = on_each_core(
        lambda *share: _cull(gaussians.means, gaussians.scales, planes, blocks, share), len(blocks) > THREADED_FROM
    )
    return np.concatenate(shares)


def rows_within(gaussians: Gaussians, low: Floats, high: Floats) -> Ints:
    """(M,) ascending rows of the Gaussians whose centres lie in the box with (3,) corners `low` and `high`."""
    bounds, low, high = _bounds_of(gaussians), low.astype(np.float32), high.astype(np.float32)
    blocks = np.flatnonzero(((bounds[:3] <= high[:, None]) & (bounds[3:6] >= low[:, None])).all(axis=0))
    return _within(gaussians.means, low, high, blocks)


def _bounds_of(gaussians: Gaussians) -> Floats:
    """(7, B) for each block: the low and high corners about its centres, and its largest scale."""
    if gaussians not in _kept_bounds:
        _kept_bounds[gaussians] = _bounds(gaussians.means, gaussians.scales)
    return _kept_bounds[gaussians]


@inline
def _rows_of(block: int, means: Floats) -> range:
    return range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(means))))


@numba.njit(cache=True, nogil=True)  # not `kernel`, in whose fast arithmetic one NaN could hide a whole block
def _bounds(means: Floats, scales: Floats) -> Floats:
    bounds = np.empty((7, -(-len(means) // BLOCK)), np.float32)
    for block in range(bounds.shape[1]):
        low, high, size = (_FAR, _FAR, _FAR), (-_FAR, -_FAR, -_FAR), np.float32(0)
        for row in _rows_of(block, means):
            x, y, z = means[row, 0], means[row, 1], means[row, 2]
            low = _least(x, low[0]), _least(y, low[1]), _least(z, low[2])
            high = _most(x, high[0]), _most(y, high[1]), _most(z, high[2])
            size = _most(scales[row, 0], _most(scales[row, 1], size))
        for field, value in enumerate((*low, *high, size)):
            bounds[field, block] = value
    return bounds


@inline
def _least(value: float, so_far: float) -> float:
    return value if value < so_far else so_far


@inline
def _most(value: float, so_far: float) -> float:
    return value if value > so_far else so_far


@kernel
def _blocks_in_view(bounds: Floats, planes: Floats) -> Ints:
    inside = np.ones(bounds.shape[1], np.bool_)
    for a, b, c, offset in planes:
        x, y, z = bounds[3 * (a > 0)], bounds[1 + 3 * (b > 0)], bounds[2 + 3 * (c > 0)]  # the corner farthest in
        least = -offset - ROUNDING * (1 + abs(offset))
        for block in range(len(inside)):
            inside[block] &= a * x[block] + b * y[block] + c * z[block] + REACH * bounds[6, block] > least
    return np.flatnonzero(inside)


@kernel
def _cull(means: Floats, scales: Floats, planes: Floats, blocks: Ints, share: tuple[int, int]) -> Ints:
    rows, found = np.empty((len(blocks) // share[1] + 1) * BLOCK, np.int64), 0
    for index in portion(len(blocks), share):
        for row in _rows_of(blocks[index], means):
            x, y, z = means[row, 0], means[row, 1], means[row, 2]
            least = -np.float32(REACH) * max(scales[row, 0], scales[row, 1])
            inside = planes[4, 0] * x + planes[4, 1] * y + planes[4, 2] * z + planes[4, 3] > NEAR_PLANE
            for side in range(4):
                inside &= planes[side, 0] * x + planes[side, 1] * y + planes[side, 2] * z + planes[side, 3] > least
            rows[found] = row
            found += inside
    return rows[:found]


@kernel
def _within(means: Floats, low: Floats, high: Floats, blocks: Ints) -> Ints:
    rows, found = np.empty(len(blocks) * BLOCK, np.int64), 0
    for block in blocks:
        for row in _rows_of(block, means):
            inside = True
            for axis in range(3):
                inside &= (low[axis] <= means[row, axis]) & (means[row, axis] <= high[axis])
            rows[found] = row
            found += inside
    return rows[:found]
