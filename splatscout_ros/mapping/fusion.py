"""The kernels that fuse one depth image: existing surfels are updated, then new ones fill the gaps."""

import math

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.mapping.depth import FAR, STEEPEST_SLOPE, Measurement
from splatscout_ros.mapping.records import RECORD, Record
from splatscout_ros.splats.vectors import (
    Vector,
    added,
    cross,
    dot,
    inline,
    kernel,
    moved,
    normalized,
    quaternion_axes,
    scaled,
    turned,
)

SCALE_PER_SPACING = 0.62  # a Gaussian's standard deviation over the distance to its neighbours
COVER = 1.25  # standard deviations within which a Gaussian stands for the surface
OPACITY = 0.99
MAX_STRETCH = 2.5  # how much longer than wide a Gaussian seen at a slant may be
RIM_STRETCH = 1.8  # the same at an edge, where it would stick out
EDGE_ON = 0.25  # cosine of the slant past which a view has no say on a Gaussian
TOO_COARSE = 1.7  # a Gaussian this much larger than the view would make it is replaced
MEMORY = 30  # frames that a position averages over
DRAW_IN = 0.5  # share of the way to a silhouette that a Gaussian just outside it moves
SETTLED = 12  # frames after which it no longer does, or noise would wear every edge away
YOUNG = 4  # frames during which the normal is averaged too
OUTRANKS = 8.0  # a Gaussian this much more precise than a measurement was seen from much nearer...
BIAS = 2.0  # ...so up to this many tolerances of disagreement are the far view's fault, and add no second surface
OUTRANKED = 0.5  # and one this much less precise was seen only from afar
ESTABLISHED = 3  # frames that must have agreed with a Gaussian for it to outlast one that sees through it
MISSES_TO_REMOVE = 2
RESOLVING = 3.0  # a view whose pixels are this much larger than a Gaussian may miss it, so it cannot remove it...
CLEAR_GAP = 0.1  # ...unless it sees this many metres beyond


@kernel
def update_surfels(records: np.ndarray, seen: Measurement, covered: Bools, vanished: Floats) -> int:
    """Update, in place, the records that `seen` shows, move the survivors to the front and return their number.

    Pixels whose surface the survivors stand for are set in (2, h, w) `covered`: in its second plane if they are
    seen edge-on. Where an established Gaussian has gone, (3, h, w) `vanished` gets its depth, the seconds since it
    was last seen, and how much the colour there has changed.
    """
    kept = 0
    for index in range(len(records)):
        if _survives(records[index], seen, covered, vanished):
            if kept != index:
                records[kept] = records[index]
            kept += 1
    return kept


@inline
def _survives(record: Record, seen: Measurement, covered: Bools, vanished: Floats) -> bool:
    fx, fy, cx, cy = seen.lens
    point = moved(seen.camera_from_world, (record.mean[0], record.mean[1], record.mean[2]))
    z = point[2]
    x, y = point[0] / z * fx + cx, point[1] / z * fy + cy
    if not (z > 0 and 0 <= x < covered.shape[2] and 0 <= y < covered.shape[1]):
        return True
    column, row = int(x), int(y)
    measured, nearest = seen.depth[row, column], seen.nearest[row, column]
    if nearest == FAR:
        return True

    variance = (seen.noise * z * z) ** 2
    pixel = z / fx
    tolerance = 3 * math.sqrt(variance + 1 / record.precision) + seen.slack * z
    size = min(record.scale[0], record.scale[1]) / SCALE_PER_SPACING
    if nearest - z > tolerance:
        # A coarser view may miss a thin part, or place it a few pixels off, so it must see well clear of it.
        gap = seen.least[row, column] - z if pixel > size or record.streak != 1 else nearest - z
        if measured == 0 or gap < tolerance or (pixel > RESOLVING * size and gap < CLEAR_GAP):
            return True
        if not 0 < record.streak < ESTABLISHED and record.streak > 1 - MISSES_TO_REMOVE:
            record.streak = min(record.streak, 0) - 1
            return True
        if record.streak < 0:
            vanished[0, row, column], vanished[1, row, column] = z, (seen.stamp - record.seen) / 1e9
            vanished[2, row, column] = np.abs(seen.color[row, column].astype(np.float32) - record.color).max()
        return False
    if record.precision * variance > OUTRANKS and abs(measured - z) < BIAS * tolerance:
        tolerance *= BIAS
    if (measured if measured > 0 else nearest) < z - tolerance - STEEPEST_SLOPE * pixel / 2:
        return True  # hidden, which is not gone

    q = record.rotation
    tangent, bitangent, world_normal = quaternion_axes(q[0], q[1], q[2], q[3])
    normal = turned(seen.camera_from_world, world_normal)
    facing = -dot(normal, normalized(point))
    if measured - z > tolerance and pixel < RESOLVING * size and record.streak < SETTLED:
        _draw_in(record, seen, (column, row), z, tolerance, DRAW_IN * min(size / pixel, 1.0))
    wanted = TOO_COARSE * pixel * seen.stride[row, column]
    longest = max(record.scale[0], record.scale[1]) / SCALE_PER_SPACING
    if facing > 2 * EDGE_ON and (size > wanted or longest * facing > 1.4 * wanted):
        return False
    if longest > 1.4 * wanted and record.precision * variance < OUTRANKED:
        return False  # at any slant, since distant noise hangs curtains between a handle and its door
    if facing < -EDGE_ON:
        return True  # the far side of something thin

    a = scaled(turned(seen.camera_from_world, tangent), COVER * record.scale[0])
    b = scaled(turned(seen.camera_from_world, bitangent), COVER * record.scale[1])
    _cover(covered[int(facing < EDGE_ON)], seen, (x, y), point, (a, b), tolerance)
    if facing < EDGE_ON:
        return True  # another side of the same thing, which this view cannot judge

    ray = ((column + 0.5 - cx) / fx, (row + 0.5 - cy) / fy, 1.0)
    hit = dot(normal, point) / min(dot(normal, ray), -1e-3)
    error = measured - min(max(hit, z - 2 * pixel), z + 2 * pixel)
    if measured > 0 and abs(error) < tolerance:
        gain = 1 / (1 + record.precision * variance)
        _absorb(record, seen, (column, row), scaled(point, gain * error / z), gain)
        if record.streak <= YOUNG and gain > 0.1:
            _tilt(record, world_normal, turned(seen.world_from_camera, _fit_plane(seen, column, row)[0]), gain)
        record.precision = max(record.precision, min(record.precision + 1 / variance, MEMORY / variance))
    return True


@inline
def _draw_in(
    record: Record, seen: Measurement, pixel: tuple[int, int], z: float, tolerance: float, gain: float
) -> None:
    """Move a Gaussian that lies just outside a silhouette towards it."""
    count = across = down = 0
    for y in range(max(pixel[1] - 1, 0), min(pixel[1] + 2, seen.depth.shape[0])):
        for x in range(max(pixel[0] - 1, 0), min(pixel[0] + 2, seen.depth.shape[1])):
            if seen.depth[y, x] - z < tolerance:
                count, across, down = count + 1, across + x - pixel[0], down + y - pixel[1]
    step = gain * z / seen.lens[0] / max(count, 1)
    shift = turned(seen.world_from_camera, (across * step, down * step, 0.0))
    for axis in range(3):
        record.mean[axis] += shift[axis]


@inline
def _cover(covered: Bools, seen: Measurement, centre: tuple, point: Vector, radii: tuple, tolerance: float) -> None:
    """Mark the pixels that lie inside a Gaussian's ellipse and at its depth."""
    (a, b), z, (fx, fy, _, _) = radii, point[2], seen.lens
    ax, ay = (a[0] - point[0] / z * a[2]) * fx / z, (a[1] - point[1] / z * a[2]) * fy / z
    bx, by = (b[0] - point[0] / z * b[2]) * fx / z, (b[1] - point[1] / z * b[2]) * fy / z
    xx, xy, yy = max(ax * ax + bx * bx, 0.5), ax * ay + bx * by, max(ay * ay + by * by, 0.5)
    limit, reach = xx * yy - xy * xy, tolerance + abs(a[2]) + abs(b[2])
    (x, y), half_x, half_y = centre, math.sqrt(xx), math.sqrt(yy)
    for row in range(max(int(y - half_y + 0.5), 0), min(int(y + half_y + 0.5), covered.shape[0])):
        for column in range(max(int(x - half_x + 0.5), 0), min(int(x + half_x + 0.5), covered.shape[1])):
            dx, dy = column + 0.5 - x, row + 0.5 - y
            if yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy <= limit and abs(seen.depth[row, column] - z) < reach:
                covered[row, column] = True


@inline
def _absorb(record: Record, seen: Measurement, pixel: tuple[int, int], shift: Vector, gain: float) -> None:
    shift = turned(seen.world_from_camera, shift)
    for axis in range(3):
        record.mean[axis] += shift[axis]
        record.color[axis] += round(gain * (float(seen.color[pixel[1], pixel[0], axis]) - record.color[axis]))
    record.seen = seen.stamp
    record.streak = min(record.streak + 1, 100) if record.streak > 0 else ESTABLISHED


@inline
def _tilt(record: Record, normal: Vector, measured: Vector, gain: float) -> None:
    """Turn a Gaussian, by the shortest way, a share `gain` of the way from its normal to a measured one."""
    target = normalized(added(scaled(normal, 1 - gain), scaled(measured, gain)))
    q = record.rotation
    set_rotation(record, (cross(normal, target), 1 + dot(normal, target)), ((q[0], q[1], q[2]), q[3]))


@inline
def set_rotation(record: Record, second: tuple, first: tuple) -> None:
    """Store the normalised product of two quaternions, each given as (vector, scalar)."""
    vector = added(added(scaled(first[0], second[1]), scaled(second[0], first[1])), cross(second[0], first[0]))
    scalar = second[1] * first[1] - dot(second[0], first[0])
    gain = 1 / math.sqrt(dot(vector, vector) + scalar * scalar)
    record.rotation[0], record.rotation[1], record.rotation[2] = scaled(vector, gain)
    record.rotation[3] = scalar * gain


@kernel
def _fit_plane(seen: Measurement, column: int, row: int) -> tuple[Vector, float]:
    """The plane through a pixel's neighbours on the same surface, in the camera's frame: normal . point = offset.

    On a plane, inverse depth is linear in the pixel position, so this is a linear least-squares fit.
    """
    (fx, fy, cx, cy), z, step = seen.lens, seen.depth[row, column], min(int(seen.stride[row, column]), 3)
    noise, slope = 3 * seen.noise * z * z, STEEPEST_SLOPE / 2 * z / fx * step
    n = sx = sy = sxx = sxy = syy = sw = sxw = syw = 0.0
    for j in range(max(-2, -(row // step)), min(2, (seen.depth.shape[0] - 1 - row) // step) + 1):
        for i in range(max(-2, -(column // step)), min(2, (seen.depth.shape[1] - 1 - column) // step) + 1):
            other = seen.depth[row + j * step, column + i * step]
            if other > 0 and abs(other - z) < noise + slope * max(abs(i), abs(j)):
                w = 1 / other
                n, sx, sy, sw = n + 1, sx + i, sy + j, sw + w
                sxx, sxy, syy, sxw, syw = sxx + i * i, sxy + i * j, syy + j * j, sxw + i * w, syw + j * w
    ridge = 0.3  # turns the plane towards the camera where the neighbours lie on a line
    xx, xy, yy = sxx - sx * sx / n + ridge, sxy - sx * sy / n, syy - sy * sy / n + ridge
    xw, yw, determinant = sxw - sx * sw / n, syw - sy * sw / n, xx * yy - xy * xy
    a, b = (yy * xw - xy * yw) / determinant, (xx * yw - xy * xw) / determinant
    at_centre = (sw - a * sx - b * sy) / n
    a, b = a / step, b / step
    plane = (a * fx, b * fy, at_centre - a * (column + 0.5 - cx) - b * (row + 0.5 - cy))
    offset = -1 / math.sqrt(dot(plane, plane))
    return scaled(plane, offset), offset


@kernel
def insert_surfels(seen: Measurement, covers: Bools, first_id: int) -> np.ndarray:
    """New records for the pixels that have a depth and are bare in (2, h, w) `covers`, which this uses up."""
    covered, grazed = covers[0], covers[1]
    height, width = covered.shape
    records, count = np.empty(np.count_nonzero((seen.depth > 0) & ~covered), RECORD), 0
    for row in range(height):
        for column in range(width):
            if covered[row, column] or seen.depth[row, column] == 0:
                continue
            ray = normalized(((column - seen.lens[2]) / seen.lens[0], (row - seen.lens[3]) / seen.lens[1], 1.0))
            if grazed[row, column] and -dot(_fit_plane(seen, column, row)[0], ray) < 2 * EDGE_ON:
                continue  # the same grazing surface, which would otherwise gain a layer from every frame
            stride = int(seen.stride[row, column])
            _create(records[count], seen, column, row, stride)
            records[count].id = first_id + count
            count += 1
            reach = STEEPEST_SLOPE * stride * seen.depth[row, column] / seen.lens[0]
            for y in range(row, min(row + stride, height)):
                for x in range(column, min(column + stride, width)):
                    covered[y, x] |= abs(seen.depth[y, x] - seen.depth[row, column]) < reach
    return records[:count]


@inline
def _create(record: Record, seen: Measurement, column: int, row: int, stride: int) -> None:
    """Fill in the Gaussian for the square of `stride` pixels whose first is at `column`, `row`."""
    (fx, fy, cx, cy), measured = seen.lens, seen.depth[row, column]
    normal, offset = _fit_plane(seen, column, row)
    ray = ((column + stride / 2 - cx) / fx, (row + stride / 2 - cy) / fy, 1.0)
    slack = 2 * seen.noise * measured**2 + STEEPEST_SLOPE * (stride - 1) * measured / fx
    z = min(max(offset / min(dot(normal, ray), -1e-3), measured - slack), measured + slack)
    record.mean[0], record.mean[1], record.mean[2] = moved(seen.world_from_camera, scaled(ray, z))

    # Local x runs down the slope, where the samples lie farther apart.
    normal, sight = turned(seen.world_from_camera, normal), turned(seen.world_from_camera, normalized(ray))
    scale = SCALE_PER_SPACING * stride * z / fx
    stretch = min(1 / max(-dot(normal, sight), 1e-3), MAX_STRETCH if stride > 1 else RIM_STRETCH)
    record.scale[0], record.scale[1] = scale * stretch, scale
    swing = ((-normal[1], normal[0], 0.0), 1 + normal[2]) if normal[2] > -0.999999 else ((1.0, 0.0, 0.0), 0.0)
    set_rotation(record, swing, ((0.0, 0.0, 0.0), 1.0))
    q = record.rotation
    tangent, bitangent, _ = quaternion_axes(q[0], q[1], q[2], q[3])
    half_turn = math.atan2(dot(sight, bitangent), dot(sight, tangent)) / 2
    set_rotation(record, swing, ((0.0, 0.0, math.sin(half_turn)), math.cos(half_turn)))

    for channel in range(3):
        record.color[channel] = seen.color[row, column, channel]
    record.opacity, record.seen, record.streak = OPACITY, seen.stamp, 1
    record.precision = 1 / (seen.noise * z * z) ** 2
