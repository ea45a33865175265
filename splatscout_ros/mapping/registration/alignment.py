"""Lays one keyframe's samples on a new frame: point-to-plane ICP for the depth, and brightness for the colour.

Colour and depth may have been taken at different instants, so each has its own transform, and a prior ties the two.
Twists are in the new frame's axes, and lengths are in the depth's own metres.
"""

import math
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.pyramid import Pyramid, Samples
from splatscout_ros.splats.vectors import cross, dot, inline, kernel, moved, turned

ROUNDS = np.array([(2, 3), (2, 3), (2, 3), (1, 2), (1, 2), (1, 2), (0, 2), (0, 2), (0, 1), (0, 1)])
"""The level of the pyramid in each round, and the step between the samples that it uses."""
WIDEST = 0.025  # of the range: the distance that the first round takes for the same surface
NARROWING = 0.6  # of that, in each round
LEAST_SPREAD = 0.001, 0.15  # of residuals: in depth over the range, and in normalised brightness
SAME_SURFACE = 0.06  # of the range, beyond which a sample is hidden or has gone
INDEPENDENT = (0.001, 0.0016), (100.0, 10.0)
"""How many independent measurements a whole image is worth, by the spread of its depth's residuals. The pyramid has
averaged the noise away, so a wide spread is the sensor's own distortion, in which neighbours err together."""
SAMPLES = 1000.0  # in a whole image
FAR = 2.0  # times the range of the nearest fifth, beyond which samples count little: the bias of depth outgrows range
GRAZING = 0.004  # mean squared cosine with the normals, at which a motion is taken to slide along the surface
LEAST_SAMPLES = 40
LEAST_CORRELATION = 0.6  # of the brightness
MOST_SPREAD = 0.012  # of the range: surfaces that still differ by more were not aligned


class Constraint(NamedTuple):
    """What one kind of image says of a transform. The cost is |root @ twist(new @ inverse(transform)) + offset|^2."""

    transform: Floats
    """(4, 4) from the keyframe's camera to the new frame's."""
    root: Floats
    """(6, 6), and zero if the images do not align."""
    offset: Floats
    """(6,)."""


def align(samples: Samples, pyramid: Pyramid, starts: Floats, priors: Floats) -> tuple[Constraint, Constraint]:
    """The constraints of depth and of colour, from their (2, 4, 4) expected transforms.

    (2, 6) `priors` are the deviations of the first, and of the second against the first.
    """
    transforms, equations, (count, spread, seen, correlation) = _align(samples, pyramid, starts, priors)
    holds = count > LEAST_SAMPLES and spread < MOST_SPREAD, seen > LEAST_SAMPLES and correlation > LEAST_CORRELATION
    values, vectors = np.linalg.eigh(equations[:, :, :6])
    roots = np.sqrt(values.clip(0))
    offsets = np.einsum("kij,ki->kj", vectors, equations[:, :, 6]) / np.maximum(roots, 1e-3)
    depth, color = (
        Constraint(transforms[kind], holds[kind] * (vectors[kind] * roots[kind]).T, holds[kind] * offsets[kind])
        for kind in range(2)
    )
    return depth, color


def residuals(samples: Samples, pyramid: Pyramid, transform: Floats) -> Floats:
    """(N,) distances of the samples that the frame shows from its surface, over their range."""
    return np.abs(_depth_rows(samples.surface, pyramid.inverse_depth, pyramid.lens, transform, 1)[:, 6])


@kernel
def _align(samples: Samples, pyramid: Pyramid, starts: Floats, priors: Floats) -> tuple:
    """Gauss-Newton steps. Returns the transforms, their (2, 6, 7) normal equations, and how well they fit."""
    transforms, twists, prior = starts.copy(), np.zeros(12), np.zeros((12, 12))
    for axis in range(6):
        tie = priors[1, axis] ** -2
        prior[axis, axis], prior[axis + 6, axis + 6] = priors[0, axis] ** -2 + tie, tie
        prior[axis, axis + 6] = prior[axis + 6, axis] = -tie
    equations, widest = np.zeros((2, 6, 7)), WIDEST
    far = FAR * np.percentile(samples.surface[:, 2], 20) if len(samples.surface) else 1.0
    root = _motion_root(samples.surface, starts[0])
    for index in range(len(ROUNDS)):
        level, step = ROUNDS[index]
        surface = _depth_rows(samples.surface, pyramid.inverse_depth, pyramid.lens, transforms[0], step)
        texture = _color_rows(samples.texture, pyramid, level, transforms[1], step)
        spread = _spread(surface, LEAST_SPREAD[0])
        worth = step / SAMPLES * np.interp(spread, *INDEPENDENT)
        equations[0] = _observable(_normal_equations(surface, max(spread, widest), worth, far), root)
        equations[1] = _normal_equations(texture, _spread(texture, LEAST_SPREAD[1]), worth, far)
        if index == len(ROUNDS) - 1:
            break
        information, gradient = prior.copy(), prior @ twists
        for kind in range(2):
            information[6 * kind : 6 * kind + 6, 6 * kind : 6 * kind + 6] += equations[kind, :, :6]
            gradient[6 * kind : 6 * kind + 6] += equations[kind, :, 6]
        twists -= np.linalg.solve(information, gradient)
        for kind in range(2):
            transforms[kind] = _transform(twists[6 * kind : 6 * kind + 6]) @ starts[kind]
        widest *= NARROWING
    wanted, found = texture[:, 8], texture[:, 6] + texture[:, 8]
    correlation = (wanted * found).sum() / math.sqrt((wanted**2).sum() * (found**2).sum() + 1e-9)
    return transforms, equations, (len(surface), spread, len(texture), correlation)


@kernel
def _depth_rows(surface: Floats, inverse_depth: Floats, lens: tuple, transform: Floats, step: int) -> Floats:
    """(N, 8) for each sample that meets the depth: the residual's six slopes, the residual, and its range."""
    rows, count = np.zeros((len(surface), 8)), 0
    for index in range(0, len(surface), step):
        point = moved(transform, (surface[index, 0], surface[index, 1], surface[index, 2]))
        normal = turned(transform, (surface[index, 3], surface[index, 4], surface[index, 5]))
        x, y = point[0] / point[2] * lens[0] + lens[2], point[1] / point[2] * lens[1] + lens[3]
        if not (point[2] > 0.05 and _is_inside(inverse_depth, x, y)):
            continue
        inverse, _, _, least = _interpolate(inverse_depth, x, y)
        facing = dot(normal, point) / point[2]
        if least < 0.9 * inverse or abs(inverse * point[2] - 1) > 2 * SAME_SURFACE or facing > -0.15:
            continue
        residual = facing * (1 - 1 / (inverse * point[2]))
        if abs(residual) < SAME_SURFACE:
            slopes = cross(point, normal) + normal
            for axis in range(6):
                rows[count, axis] = slopes[axis] / point[2]
            rows[count, 6], rows[count, 7] = residual, max(point[2], surface[index, 2])
            count += 1
    return rows[:count]


@kernel
def _color_rows(texture: Floats, pyramid: Pyramid, level: int, transform: Floats, step: int) -> Floats:
    """As `_depth_rows`, with each sample's own brightness last."""
    rows, count = np.zeros((len(texture), 9)), 0
    (fx, fy, cx, cy), image, gain = pyramid.lens, pyramid.brightness[level], 0.5**level
    for index in range(0, len(texture), step):
        point = moved(transform, (texture[index, 0], texture[index, 1], texture[index, 2]))
        u, v = point[0] / point[2], point[1] / point[2]
        x, y = u * fx + cx, v * fy + cy
        if not (point[2] > 0.05 and _is_inside(image, x * gain, y * gain)):
            continue
        if pyramid.inverse_depth[int(y), int(x)] * point[2] > 1 + 2 * SAME_SURFACE:
            continue
        value, across, down, _ = _interpolate(image, x * gain, y * gain)
        across, down = across * fx * gain / point[2], down * fy * gain / point[2]
        direction = across, down, -across * u - down * v
        slopes = cross(point, direction) + direction
        for axis in range(6):
            rows[count, axis] = slopes[axis]
        rows[count, 6], rows[count, 7] = value - texture[index, 3 + level], max(point[2], texture[index, 2])
        rows[count, 8] = texture[index, 3 + level]
        count += 1
    return rows[:count]


@kernel
def _spread(rows: Floats, least: float) -> float:
    return max(1.48 * np.median(np.abs(rows[:, 6])), least) if len(rows) else least


@kernel
def _normal_equations(rows: Floats, spread: float, worth: float, far: float) -> Floats:
    """(6, 7) information and gradient, with Geman-McClure weights."""
    equations = np.zeros((6, 7))
    for row in rows:
        weight = worth / (1 + (row[7] / far) ** 4) / spread**2 / (1 + (row[6] / (3 * spread)) ** 2) ** 2
        for i in range(6):
            for j in range(7):
                equations[i, j] += weight * row[i] * row[j]
    return equations


@kernel
def _motion_root(surface: Floats, transform: Floats) -> Floats:
    """(6, 6) Cholesky factor of how far a twist moves the samples, over their range. A unit shift gives 1."""
    squares = 1e-6 * np.eye(6)
    for index in range(0, len(surface), 8):
        point = moved(transform, (surface[index, 0], surface[index, 1], surface[index, 2]))
        weight = 1 / (dot(point, point) + 0.01)
        for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
            slopes = cross(point, axis) + axis
            for i in range(6):
                for j in range(6):
                    squares[i, j] += weight * slopes[i] * slopes[j]
    return np.linalg.cholesky(squares / squares[5, 5])


@kernel
def _observable(equations: Floats, root: Floats) -> Floats:
    """(6, 7) equations, less what they say of sliding along the surface: that comes of the normals' own errors."""
    inverse = np.linalg.inv(root)
    values, vectors = np.linalg.eigh(inverse @ np.ascontiguousarray(equations[:, :6]) @ inverse.T)
    shares = np.maximum(values, 0) / (equations[3, 3] + equations[4, 4] + equations[5, 5] + 1e-12)
    return root @ (vectors * (shares**4 / (shares**4 + GRAZING**4))) @ vectors.T @ inverse @ equations


@inline
def _is_inside(image: Floats, x: float, y: float) -> bool:
    return 1 <= x < image.shape[1] - 1 and 1 <= y < image.shape[0] - 1


@inline
def _interpolate(image: Floats, x: float, y: float) -> tuple[float, float, float, float]:
    """The bilinear value, its two slopes, and the least of the four pixels."""
    column, row = int(x - 0.5), int(y - 0.5)
    across, down = x - 0.5 - column, y - 0.5 - row
    a, b, c, d = image[row, column], image[row, column + 1], image[row + 1, column], image[row + 1, column + 1]
    top, bottom = a + across * (b - a), c + across * (d - c)
    return top + down * (bottom - top), b - a + down * (d - c - b + a), bottom - top, min(a, b, c, d)


@kernel
def _transform(twist: Floats) -> Floats:
    """`pose.from_twist`, for kernels."""
    x, y, z = twist[0], twist[1], twist[2]
    angle = math.sqrt(x * x + y * y + z * z) + 1e-12
    skew, transform = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / angle, np.eye(4)
    transform[:3, :3] += math.sin(angle) * skew + (1 - math.cos(angle)) * skew @ skew
    transform[:3, 3] = twist[3:]
    return transform
