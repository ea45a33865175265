"""The inner loop of the CPU renderer, which takes `LANES` pixels of a row at once.

A tile is held as planes: the light that still reaches each pixel, then one for each channel. Their rows have room at
the end, so that a run of pixels may start wherever a Gaussian does.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.cpu.lanes import LANES, Lanes, counting, if_less, load, prefetch, spread, store, total
from splatscout_ros.splats.renderer import FILTER_PRECISION, MAX_ALPHA, MIN_TRANSMITTANCE
from splatscout_ros.splats.vectors import inline, kernel

TILE = 32  # pixels
INDEX_BITS = 0xFFFFFFFF
AHEAD = 6  # members: in order of depth they lie all over memory, so each is asked for this early
DARK_EVERY = 16  # members between checks for a tile that no more light can enter

_ROW = TILE + LANES
_PLANE = TILE * _ROW
# exp takes one value at a time. The eighth power of this cubic in d is within 1e-4 of exp(-d / 2), out to `REACH`.
_NODES = np.array([0, 1.5, 5, 9.5])
_C3, _C2, _C1, _C0 = np.polyfit(_NODES, np.exp(-_NODES / 16), 3)


@cache
def blender(channels: int, adjoint: bool) -> Callable:
    """The kernel that blends (M, channels) values into an image or, as the adjoint, sums one for each member."""

    @kernel
    def blend(tiles: tuple, values: Floats, image: Floats, share: tuple[int, int]) -> None:
        splats, starts, members = tiles
        columns = (image.shape[1] + TILE - 1) // TILE
        planes = np.empty((1 + channels, TILE, _ROW), np.float32)
        for tile in range(share[0], len(starts) - 1, share[1]):
            left, top = tile % columns * TILE, tile // columns * TILE
            height, width = min(image.shape[0] - top, TILE), min(image.shape[1] - left, TILE)
            planes[:] = 0
            for y in range(height):
                for x in range(width):
                    planes[0, y, x] = 1
                    if adjoint:
                        planes[1, y, x] = image[top + y, left + x, 0]
                        planes[0, y, x] = planes[1, y, x] != 0  # a pixel that holds nothing needs no light
            stop = starts[tile + 1]
            while not adjoint and stop > starts[tile] and _is_zero(values, members[stop - 1] & INDEX_BITS):
                stop -= 1  # nothing behind it counts, as in most tiles when one part is drawn
            for member in range(starts[tile], stop):
                if member % DARK_EVERY == 0 and _is_dark(planes):
                    break
                index, soon = members[member] & INDEX_BITS, members[min(member + AHEAD, len(members) - 1)] & INDEX_BITS
                prefetch(splats, soon)
                prefetch(splats, soon + 1)  # a record may lie across two cache lines
                if adjoint:
                    values[member, 0] = _lay(splats[index], left, top, planes, (0.0,), True)
                else:
                    prefetch(values, soon * channels)
                    _lay(splats[index], left, top, planes, to_fixed_tuple(values[index], channels), False)
            if not adjoint:
                for y in range(height):
                    row = image[top + y, left:]
                    for x in range(width):
                        for channel in range(channels):
                            row[x, channel] = planes[1 + channel, y, x]

    return blend


@inline
def _lay(splat: Any, left: int, top: int, planes: Floats, value: tuple, adjoint: bool) -> float:
    """Blend one Gaussian's `value` into a tile or, as the adjoint, return the tile's sum by its weights."""
    shape = splat.ux, splat.uy, splat.vx, splat.vy, splat.wx, splat.wy, splat.w0, splat.opacity, splat.limit
    x, x1 = max(splat.x0 - left, 0), min(splat.x1 - left, TILE)
    y0, y1 = max(splat.y0 - top, 0), min(splat.y1 - top, TILE)
    sums = spread(0)
    while x < x1:  # Numba would copy the body of a `for` loop, to run its first pass apart
        dx, dy, at = counting(left + x) + 0.5 - splat.x, spread(top + y0) + 0.5 - splat.y, y0 * _ROW + x
        while at < y1 * _ROW:
            before = load(planes, at)
            weight = before * _alpha(shape, dx, dy)
            after = before - weight
            weight = if_less(MIN_TRANSMITTANCE, after, weight, 0)
            store(planes, at, if_less(MIN_TRANSMITTANCE, after, after, 0))
            for channel in range(len(value)):
                place = (1 + channel) * _PLANE + at
                if adjoint:
                    sums = sums + weight * load(planes, place)
                else:
                    store(planes, place, load(planes, place) + weight * value[channel])
            at, dy = at + _ROW, dy + 1
        x += LANES
    return total(sums)


@inline
def _alpha(shape: tuple, dx: Lanes, dy: Lanes) -> Lanes:
    ux, uy, vx, vy, wx, wy, w0, opacity, limit = shape
    u, v, w = uy * dy + ux * dx, vy * dy + vx * dx, wy * dy + (wx * dx + w0)
    distance = min((u * u + v * v) / (w * w + 1e-30), FILTER_PRECISION * (dy * dy + dx * dx))
    value = _C0 + _C1 * distance + distance * distance * (_C2 + _C3 * distance)
    value = value * value
    value = value * value
    return if_less(distance, limit, min(opacity * value * value, MAX_ALPHA), 0)


@inline
def _is_zero(values: Floats, index: int) -> bool:
    size = np.float32(0)
    for channel in range(values.shape[1]):
        size += abs(values[index, channel])
    return size == 0


@inline
def _is_dark(planes: Floats) -> bool:
    for at in range(0, _PLANE, LANES):  # noqa: SIM110 (Numba compiles no generator in `all`)
        if total(load(planes, at)) > 0:
            return False
    return True
