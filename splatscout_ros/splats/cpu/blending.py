"""The inner loop of the CPU renderer, laid out so that LLVM vectorises it.

A tile is held as planes: the light that still reaches each pixel, then one for each channel. A plane is stored as
upright strips, so that the rows of a strip that a Gaussian covers are one run of whole vectors. The loops over a run
have no branches and unsigned indices, which Numba need not wrap around. They are `while` loops, since Numba runs the
first pass of a `for` loop apart.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.splats.renderer import FILTER_PRECISION, MAX_ALPHA, MIN_TRANSMITTANCE
from splatscout_ros.splats.vectors import inline, kernel

TILE = 32  # pixels
STRIP = 8  # pixels: the float32 values in a vector register
INDEX_BITS = 0xFFFFFFFF
BATCH = 32  # members that are fetched together, between checks for a tile that no more light can enter

_AREA = TILE * TILE
_PLANE = _AREA + 2 * STRIP  # planes a whole page apart would compete for the same cache lines
# Where the planes start, in one array so that LLVM sees that they do not overlap. The first three describe one run.
_COLUMN, _ROW, _WEIGHT, _LIGHT, _CHANNELS = (np.uint64(plane * _PLANE) for plane in range(5))
# exp takes one value at a time. The eighth power of this cubic in d is within 1e-4 of exp(-d / 2), out to `REACH`.
_NODES = np.array([0, 1.5, 5, 9.5])
_C3, _C2, _C1, _C0 = np.polyfit(_NODES, np.exp(-_NODES / 16), 3).astype(np.float32)
_ZERO, _ONE = np.float32(0), np.uint64(1)

_inlined_by_llvm = numba.njit(forceinline=True, fastmath=True, error_model="numpy")


@cache
def blender(channels: int, adjoint: bool) -> Callable:
    """The kernel that blends (M, channels) values into an image or, as the adjoint, sums one for each member."""

    @kernel
    def blend(tiles: tuple, values: Floats, image: Floats, share: tuple[int, int]) -> None:
        splats, starts, members = tiles
        columns = (image.shape[1] + TILE - 1) // TILE
        planes = np.empty(int(_CHANNELS) + channels * _PLANE, np.float32)
        for at in range(TILE * STRIP):
            planes[int(_COLUMN) + at], planes[int(_ROW) + at] = at % STRIP, at // STRIP
        for tile in range(share[0], len(starts) - 1, share[1]):
            left, top = tile % columns * TILE, tile // columns * TILE
            height, width = min(image.shape[0] - top, TILE), min(image.shape[1] - left, TILE)
            planes[_LIGHT:] = 0
            for y in range(height):
                for x in range(width):
                    planes[_LIGHT + _place(x, y)] = 1
                    if adjoint:
                        planes[_CHANNELS + _place(x, y)] = held = image[top + y, left + x, 0]
                        planes[_LIGHT + _place(x, y)] = held != 0  # a pixel that holds nothing needs no light
            stop = starts[tile + 1]
            while not adjoint and stop > starts[tile] and _is_zero(values, members[stop - 1] & INDEX_BITS):
                stop -= 1  # nothing behind it counts, as in most tiles when one part is drawn
            for member in range(starts[tile], stop):
                if (member - starts[tile]) % BATCH == 0:
                    if _is_dark(planes):
                        break
                    planes[_WEIGHT] = _fetch(splats, values, members[member : min(member + BATCH, stop)], adjoint)
                index = np.uint64(members[member] & INDEX_BITS)
                if adjoint:
                    values[member, 0] = _lay(splats[index], left, top, planes, (_ZERO,), True)
                else:
                    _lay(splats[index], left, top, planes, to_fixed_tuple(values[index], channels), False)
            if not adjoint:
                for y in range(height):
                    row = image[top + y, left:]
                    for x in range(width):
                        for channel in range(channels):
                            row[x, channel] = planes[_channel(channel) + _place(x, y)]

    return blend


@_inlined_by_llvm
def _lay(splat: Any, left: int, top: int, planes: Floats, value: tuple, adjoint: bool) -> np.float32:
    """Blend one Gaussian's `value` into a tile or, as the adjoint, return the tile's sum by its weights."""
    shape = splat.ux, splat.uy, splat.vx, splat.vy, splat.wx, splat.wy, splat.w0, splat.opacity, splat.limit
    x, x1 = max(splat.x0 - left, 0) & -STRIP, min(splat.x1 - left, TILE)
    y0, y1 = max(splat.y0 - top, 0), min(splat.y1 - top, TILE)
    length, total = np.uint64((y1 - y0) * STRIP), _ZERO
    while x < x1:
        dx, dy = np.float32(left + x + 0.5) - splat.x, np.float32(top + y0 + 0.5) - splat.y
        start, at = _place(x, y0), np.uint64(0)
        while at < length:
            before = planes[_LIGHT + start + at]
            weight = before * _alpha(shape, dx + planes[_COLUMN + at], dy + planes[_ROW + at])
            is_lit = before - weight > np.float32(MIN_TRANSMITTANCE)
            planes[_LIGHT + start + at] = before - weight if is_lit else _ZERO
            weight = weight if is_lit else _ZERO
            if adjoint:
                total += weight * planes[_CHANNELS + start + at]
            elif len(value) == 1:
                planes[_CHANNELS + start + at] += weight * value[0]
            else:
                planes[_WEIGHT + at] = weight
            at += _ONE
        if len(value) > 1:  # a pass of their own, or the loop above would run out of registers
            at = np.uint64(0)
            while at < length:
                _add(planes, _CHANNELS + start + at, planes[_WEIGHT + at], value)
                at += _ONE
        x += STRIP
    return total


@_inlined_by_llvm
def _add(planes: Floats, at: np.uint64, weight: np.float32, value: tuple) -> None:
    for amount in value:
        planes[at] += weight * amount
        at += np.uint64(_PLANE)


@_inlined_by_llvm
def _alpha(shape: tuple, dx: np.float32, dy: np.float32) -> np.float32:
    ux, uy, vx, vy, wx, wy, w0, opacity, limit = shape
    u, v, w = uy * dy + ux * dx, vy * dy + vx * dx, wy * dy + (wx * dx + w0)
    distance = min((u * u + v * v) / (w * w + np.float32(1e-30)), np.float32(FILTER_PRECISION) * (dy * dy + dx * dx))
    value = _C0 + _C1 * distance + distance * distance * (_C2 + _C3 * distance)
    value = value * value
    value = value * value
    return min(opacity * value * value, np.float32(MAX_ALPHA)) if distance < limit else _ZERO


@_inlined_by_llvm
def _place(x: int, y: int) -> np.uint64:
    """Of a tile's pixel, within a plane."""
    return np.uint64((x & -STRIP) * TILE + y * STRIP + (x & (STRIP - 1)))


@_inlined_by_llvm
def _channel(channel: int) -> np.uint64:
    return _CHANNELS + np.uint64(channel * _PLANE)


@_inlined_by_llvm
def _fetch(splats: np.ndarray, values: Floats, members: Ints, adjoint: bool) -> np.float32:
    """Bring members into the cache: they lie all over memory, and reads in a burst wait for it only once.

    The result means nothing, but must be stored for the reads to be compiled.
    """
    total = _ZERO
    for member in members:
        index = np.uint64(member & INDEX_BITS)
        total += splats[index].x + np.float32(splats[index].y1)  # a record may lie across two cache lines
        if not adjoint:
            total += values[index, 0]
    return total


@inline
def _is_zero(values: Floats, index: int) -> bool:
    size = np.float32(0)
    for channel in range(values.shape[1]):
        size += abs(values[index, channel])
    return size == 0


@_inlined_by_llvm
def _is_dark(planes: Floats) -> bool:
    light = _ZERO
    for at in range(_AREA):
        light += planes[_LIGHT + np.uint64(at)]
    return light == 0
