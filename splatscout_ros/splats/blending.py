"""The inner loop of the CPU renderer, laid out so that LLVM turns it into vector instructions.

A tile is held as upright strips, `LANES` pixels wide, so that the rows of a strip which a Gaussian touches are one
run of memory. Every plane of a tile lives in one buffer, which lets LLVM prove that they do not overlap.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.renderer import FILTER_PRECISION, MAX_ALPHA, MIN_TRANSMITTANCE
from splatscout_ros.splats.vectors import inline, kernel

TILE = 32  # pixels
LANES = 8
INDEX_BITS = 0xFFFFFFFF

_PLANE = TILE * TILE
_X, _Y, _LIGHT, _PICTURE = (np.uint64(plane * _PLANE) for plane in range(4))
f32 = np.float32


@inline
def _place(x: int, y: int) -> np.uint64:
    return np.uint64(x // LANES * LANES * TILE + y * LANES + x % LANES)


@inline
def _alpha(shape: tuple, dx: f32, dy: f32) -> f32:
    ux, uy, vx, vy, wx, wy, w0, opacity, limit = shape
    u, v, w = ux * dx + uy * dy, vx * dx + vy * dy, wx * dx + wy * dy + w0
    distance = min((u * u + v * v) / (w * w + f32(1e-30)), f32(FILTER_PRECISION) * (dx * dx + dy * dy))
    # exp(-distance / 2), as the eighth power of a Taylor series, since a call to exp would not be vectorised.
    x = min(distance, limit) * f32(-1 / 16)
    value = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * f32(1 / 120)))))
    value *= value
    value *= value
    return min(opacity * value * value, f32(MAX_ALPHA)) if distance <= limit else f32(0)


@cache
def blender(channels: int, adjoint: bool) -> Callable:
    """The kernel that blends (M, channels) values into a picture or, as the adjoint, sums one for each member."""

    @kernel
    def blend(tiles: tuple, values: Floats, picture: Floats, share: tuple[int, int]) -> None:
        splats, starts, members = tiles
        columns = (picture.shape[1] + TILE - 1) // TILE
        planes = np.empty((3 + channels) * _PLANE, f32)
        for y in range(TILE):
            for x in range(TILE):
                planes[_X + _place(x, y)], planes[_Y + _place(x, y)] = x + 0.5, y + 0.5
        for tile in range(share[0], len(starts) - 1, share[1]):
            left, top = tile % columns * TILE, tile // columns * TILE
            window = picture[top : top + TILE, left : left + TILE]
            planes[_LIGHT:_PICTURE], planes[_PICTURE:] = 1, 0
            if adjoint:
                for y, x in np.ndindex(window.shape[:2]):
                    planes[_PICTURE + _place(x, y)] = window[y, x, 0]
            for member in range(starts[tile], starts[tile + 1]):
                index = members[member] & INDEX_BITS
                s, value, total = splats[index], to_fixed_tuple(values[0 if adjoint else index], channels), f32(0)
                shape = s.ux, s.uy, s.vx, s.vy, s.wx, s.wy, s.w0, s.opacity, s.limit
                centre_x, centre_y = s.x - f32(left), s.y - f32(top)
                y0, y1 = max(s.y0 - top, 0), min(s.y1 - top, TILE)
                for strip in range(max(s.x0 - left, 0) // LANES, (min(s.x1 - left, TILE) - 1) // LANES + 1):
                    first = np.uint64((strip * TILE + y0) * LANES)
                    for step in range(np.uint64((y1 - y0) * LANES)):
                        at = first + step
                        before = planes[_LIGHT + at]
                        after = before - before * _alpha(shape, planes[_X + at] - centre_x, planes[_Y + at] - centre_y)
                        weight = before - after if after > f32(MIN_TRANSMITTANCE) else f32(0)
                        planes[_LIGHT + at] = after if after > f32(MIN_TRANSMITTANCE) else f32(0)
                        if adjoint:
                            total += weight * planes[_PICTURE + at]
                        else:
                            for channel in range(channels):
                                planes[_PICTURE + np.uint64(channel * _PLANE) + at] += weight * value[channel]
                if adjoint:
                    values[member, 0] = total
            if not adjoint:
                for y, x in np.ndindex(window.shape[:2]):
                    for channel in range(channels):
                        window[y, x, channel] = planes[_PICTURE + np.uint64(channel * _PLANE) + _place(x, y)]

    return blend
