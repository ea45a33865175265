"""The CUDA back end's own kernels, in Triton: culling, projection and the adjoint of compositing.

gsplat has no adjoint but its whole backward pass. Its projection bounds a Gaussian by scaling the rim at one
deviation, which clips near and tiny ones, so that a crop would differ from the same part of the whole image.
Sizes are not specialised on, so nothing is compiled after the first image.
"""

# Triton reads annotations as types of its own, so kernels have none.
# ruff: noqa: ANN001, ANN201, ANN202
# mypy: allow-untyped-defs

import triton
import triton.language as tl

from splatscout_ros.splats import renderer

TILE = tl.constexpr(16)  # pixels
BLOCK = tl.constexpr(256)  # Gaussians that one program culls or projects
BATCH = tl.constexpr(16)  # Gaussians that a tile blends at once

NEAR_PLANE = tl.constexpr(renderer.NEAR_PLANE)
REACH = tl.constexpr(renderer.REACH)
MIN_ALPHA = tl.constexpr(renderer.MIN_ALPHA)
MAX_ALPHA = tl.constexpr(renderer.MAX_ALPHA)
MIN_TRANSMITTANCE = tl.constexpr(renderer.MIN_TRANSMITTANCE)
FILTER_PRECISION = tl.constexpr(renderer.FILTER_PRECISION)


@triton.jit
def _triple(array, row):
    return tl.load(array + 3 * row), tl.load(array + 3 * row + 1), tl.load(array + 3 * row + 2)


@triton.jit
def _turned(plane, x, y, z):
    return tl.load(plane) * x + tl.load(plane + 1) * y + tl.load(plane + 2) * z


@triton.jit
def _moved(plane, x, y, z):
    return _turned(plane, x, y, z) + tl.load(plane + 3)


@triton.jit(do_not_specialize=["count"])
def cull(means, sizes, planes, inside, count):
    """Set (N,) `inside` for Gaussians of (N, 3) `means` and (N,) larger scales that reach within (5, 4) `planes`."""
    row = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), count - 1)
    x, y, z = _triple(means, row)
    least = -tl.load(sizes + row) * REACH
    within = _moved(planes + 16, x, y, z) > NEAR_PLANE
    for side in tl.static_range(4):
        within &= _moved(planes + 4 * side, x, y, z) > least
    tl.store(inside + row, within)


@triton.jit(do_not_specialize=["count", "width", "height"])
def project(
    means, rotations, scales, opacities, rows, projection,
    transforms, centres, depths, peaks, middles, radii,
    count, width, height,
):  # fmt: skip
    """Fill the second line of arguments, the arrays of a `Projection`, for (M,) `rows` under a (3, 4) `projection`."""
    index = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), count - 1)
    row = tl.load(rows + index)
    x, y, z = tl.load(rotations + 4 * row), tl.load(rotations + 4 * row + 1), tl.load(rotations + 4 * row + 2)
    w, first, second = tl.load(rotations + 4 * row + 3), tl.load(scales + 2 * row), tl.load(scales + 2 * row + 1)
    ax, ay, az = first * (1 - 2 * (y * y + z * z)), first * 2 * (x * y + w * z), first * 2 * (x * z - w * y)
    bx, by, bz = second * 2 * (x * y - w * z), second * (1 - 2 * (x * x + z * z)), second * 2 * (y * z + w * x)
    mx, my, mz = _triple(means, row)
    a_depth, b_depth = _turned(projection + 8, ax, ay, az), _turned(projection + 8, bx, by, bz)
    depth, opacity = _moved(projection + 8, mx, my, mz), tl.load(opacities + row)
    limit = 2 * tl.log(tl.maximum(opacity / MIN_ALPHA, 1.0))
    tl.store(depths + index, depth)
    tl.store(peaks + index, opacity)
    for axis in tl.static_range(3):
        a, b = _turned(projection + 4 * axis, ax, ay, az), _turned(projection + 4 * axis, bx, by, bz)
        mean = _moved(projection + 4 * axis, mx, my, mz)
        tl.store(transforms + 9 * index + 3 * axis, a)
        tl.store(transforms + 9 * index + 3 * axis + 1, b)
        tl.store(transforms + 9 * index + 3 * axis + 2, mean)
        if axis < 2:
            centre, size = mean / depth, width if axis == 0 else height
            low, high = _span(centre, a - centre * a_depth, b - centre * b_depth, a_depth, b_depth, depth, limit)
            low, high = tl.maximum(low, 0.0), tl.minimum(high, size.to(tl.float32))
            tl.store(centres + 2 * index + axis, centre)
            tl.store(middles + 2 * index + axis, (low + high) / 2)
            tl.store(radii + 2 * index + axis, tl.ceil(tl.maximum(high - low, 0.0) / 2).to(tl.int32))


@triton.jit
def _span(centre, a, b, a_depth, b_depth, depth, limit):
    """What the rim at `limit` squared deviations encloses on one axis: everything if it crosses the camera's plane."""
    scale = tl.maximum(depth * depth - limit * (a_depth * a_depth + b_depth * b_depth), 0.0)
    shift = -limit * (a * a_depth + b * b_depth) / tl.maximum(scale, 1e-12)
    half = tl.sqrt(shift * shift + limit * (a * a + b * b) / tl.maximum(scale, 1e-12))
    least = tl.sqrt(limit / FILTER_PRECISION)
    low, high = centre + tl.minimum(shift - half, -least), centre + tl.maximum(shift + half, least)
    return tl.where(scale > 0, low, -1e9), tl.where(scale > 0, high, 1e9)


@triton.jit
def _alpha(transforms, centres, peaks, index, x, y):
    """(B, P) opacity of the Gaussians at (B, 1) `index` at (1, P) pixel positions, by gsplat's own arithmetic."""
    u0, u1, u2 = _triple(transforms, 3 * index)
    v0, v1, v2 = _triple(transforms, 3 * index + 1)
    w0, w1, w2 = _triple(transforms, 3 * index + 2)
    a0, a1, a2, b0, b1, b2 = x * w0 - u0, x * w1 - u1, x * w2 - u2, y * w0 - v0, y * w1 - v1, y * w2 - v2
    facing = a0 * b1 - a1 * b0
    inverse = 1 / tl.where(facing == 0, 1.0, facing)
    u, v = (a1 * b2 - a2 * b1) * inverse, (a2 * b0 - a0 * b2) * inverse
    dx, dy = x - tl.load(centres + 2 * index), y - tl.load(centres + 2 * index + 1)
    distance = tl.minimum(u * u + v * v, (dx * dx + dy * dy) * FILTER_PRECISION)
    alpha = tl.minimum(tl.load(peaks + index) * tl.exp(-0.5 * distance), MAX_ALPHA)
    return tl.where((alpha >= MIN_ALPHA) & (facing != 0), alpha, 0.0)


@triton.jit(do_not_specialize=["total", "width", "height", "channels"])
def accumulate(transforms, centres, peaks, starts, members, image, sums, total, width, height, channels):
    """Add an (H, W, C) `image` to (M, C) `sums`. Each tile's `members`, front to back, begin at its `starts`."""
    tile, columns = tl.program_id(0), tl.cdiv(width, TILE)
    pixel = tl.arange(0, TILE * TILE)[None, :]
    column, row = tile % columns * TILE + pixel % TILE, tile // columns * TILE + pixel // TILE
    inside = (column < width) & (row < height)
    start, stop = tl.load(starts + tile), tl.load(starts + tile + 1, tile + 1 < tl.num_programs(0), total)
    light = inside.to(tl.float32)
    while (start < stop) & (tl.max(light) > MIN_TRANSMITTANCE):
        member = start + tl.arange(0, BATCH)
        index = tl.load(members + tl.minimum(member, stop - 1))
        alpha = _alpha(transforms, centres, peaks, index[:, None], column + 0.5, row + 0.5)
        alpha = tl.where(member[:, None] < stop, alpha, 0.0)
        left = light * tl.cumprod(1 - alpha, 0)
        weight = tl.where(left > MIN_TRANSMITTANCE, left * alpha / (1 - alpha), 0.0)
        channel = 0
        while channel < channels:
            part = tl.sum(weight * tl.load(image + (row * width + column) * channels + channel, inside, 0.0), 1)
            tl.atomic_add(sums + index * channels + channel, part, part != 0, sem="relaxed")
            channel += 1
        light = tl.min(left, 0, keep_dims=True)
        start += BATCH
