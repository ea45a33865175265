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

LEAST_SAMPLES = 40  # for a median of residuals to mean something


class IcpConfig(NamedTuple):
    """A tuple, so that kernels can take it."""

    levels: tuple[int, ...] = 2, 2, 2, 1, 1, 1, 0, 0, 0, 0
    """The level of the pyramid in each round."""
    steps: tuple[int, ...] = 3, 3, 3, 2, 2, 2, 2, 2, 1, 1
    """The step between the samples that each round uses."""
    widest: float = 0.025
    """The distance that the first round takes for the same surface, over the range."""
    narrowing: float = 0.6
    """The share of that which each round leaves to the next."""
    least_spread: tuple[float, float] = 0.001, 0.15
    """Of residuals: in depth over the range, and in normalised brightness."""
    same_surface: float = 0.06
    """The share of the range beyond which a sample is hidden or has gone."""
    independent: tuple[tuple[float, float], tuple[float, float]] = (0.001, 0.0016), (100.0, 10.0)
    """How many independent measurements a whole image is worth, by the spread of its depth's residuals. The pyramid has
    averaged the noise away, so a wide spread is the sensor's own distortion, in which neighbours err together."""
    image_samples: float = 1000.0
    """The samples in a whole image."""
    far: float = 2.0
    """Times the range of the nearest fifth, beyond which samples count little: the bias of depth outgrows range."""
    grazing: float = 0.004
    """The mean squared cosine with the normals at which a motion is taken to slide along the surface."""
    least_samples: int = LEAST_SAMPLES
    """Images that share no more samples give no constraint."""
    least_correlation: float = 0.6
    """Of the brightness, in images that align."""
    most_spread: float = 0.012
    """The share of the range by which aligned surfaces may still differ."""


DEFAULTS = IcpConfig()


class Constraint(NamedTuple):
    """What one kind of image says of a transform. The cost is |root @ twist(new @ inverse(transform)) + offset|^2."""

    transform: Floats
    """(4, 4) from the keyframe's camera to the new frame's."""
    root: Floats
    """(6, 6), and zero if the images do not align."""
    offset: Floats
    """(6,)."""


def align(
    samples: Samples, pyramid: Pyramid, starts: Floats, priors: Floats, config: IcpConfig = DEFAULTS
) -> tuple[Constraint, Constraint]:
    """The constraints of depth and of colour, from their (2, 4, 4) expected transforms.

    (2, 6) `priors` are the deviations of the first, and of the second against the first.
    """
    transforms, equations, (count, spread, seen, likeness) = _align(samples, pyramid, starts, priors, config)
    holds = (
        count > config.least_samples and spread < config.most_spread,
        seen > config.least_samples and likeness > config.least_correlation,
    )
    values, vectors = np.linalg.eigh(equations[:, :, :6])
    roots = np.sqrt(values.clip(0))
    offsets = np.einsum("kij,ki->kj", vectors, equations[:, :, 6]) / np.maximum(roots, 1e-3)
    depth, color = (
        Constraint(transforms[kind], holds[kind] * (vectors[kind] * roots[kind]).T, holds[kind] * offsets[kind])
        for kind in range(2)
    )
    return depth, color


def correlation(samples: Samples, pyramid: Pyramid, transform: Floats, config: IcpConfig = DEFAULTS) -> float:
    """Of the samples' brightness with the frame's. NaN if they share too little texture."""
    texture = _color_rows(samples.texture, pyramid, 0, transform, 1, config.same_surface)
    return _correlation(texture) if len(texture) > 2 * config.least_samples else math.nan


def residuals(samples: Samples, pyramid: Pyramid, transform: Floats, config: IcpConfig = DEFAULTS) -> Floats:
    """(N,) distances of the samples that the frame shows from its surface, over their range."""
    return np.abs(_depth_rows(samples.surface, pyramid, transform, 1, config.same_surface)[:, 6])


@kernel
def _align(samples: Samples, pyramid: Pyramid, starts: Floats, priors: Floats, config: IcpConfig) -> tuple:
    """Gauss-Newton steps. Returns the transforms, their (2, 6, 7) normal equations, and how well they fit."""
    transforms, twists, prior = starts.copy(), np.zeros(12), np.zeros((12, 12))
    for axis in range(6):
        tie = priors[1, axis] ** -2
        prior[axis, axis], prior[axis + 6, axis + 6] = priors[0, axis] ** -2 + tie, tie
        prior[axis, axis + 6] = prior[axis + 6, axis] = -tie
    equations, widest = np.zeros((2, 6, 7)), config.widest
    far = config.far * np.percentile(samples.surface[:, 2], 20) if len(samples.surface) else 1.0
    root = _motion_root(samples.surface, starts[0])
    for index in range(len(config.levels)):
        level, step = config.levels[index], config.steps[index]
        surface = _depth_rows(samples.surface, pyramid, transforms[0], step, config.same_surface)
        texture = _color_rows(samples.texture, pyramid, level, transforms[1], step, config.same_surface)
        spread = _spread(surface, config.least_spread[0])
        worth = step / config.image_samples * np.interp(spread, *config.independent)
        equations[0] = _observable(_normal_equations(surface, max(spread, widest), worth, far), root, config.grazing)
        equations[1] = _normal_equations(texture, _spread(texture, config.least_spread[1]), worth, far)
        if index == len(config.levels) - 1:
            break
        information, gradient = prior.copy(), prior @ twists
        for kind in range(2):
            information[6 * kind : 6 * kind + 6, 6 * kind : 6 * kind + 6] += equations[kind, :, :6]
            gradient[6 * kind : 6 * kind + 6] += equations[kind, :, 6]
        twists -= np.linalg.solve(information, gradient)
        for kind in range(2):
            transforms[kind] = _transform(twists[6 * kind : 6 * kind + 6]) @ starts[kind]
        widest *= config.narrowing
    return transforms, equations, (len(surface), spread, len(texture), _correlation(texture))


@kernel
def _correlation(texture: Floats) -> float:
    wanted, found = texture[:, 8], texture[:, 6] + texture[:, 8]
    return float((wanted * found).sum() / math.sqrt((wanted**2).sum() * (found**2).sum() + 1e-9))


@kernel
def _depth_rows(surface: Floats, pyramid: Pyramid, transform: Floats, step: int, same_surface: float) -> Floats:
    """(N, 8) for each sample that meets the depth: the residual's six slopes, the residual, and its range."""
    rows, count = np.zeros((len(surface), 8)), 0
    inverse_depth, lens = pyramid.inverse_depth, pyramid.lens
    for index in range(0, len(surface), step):
        point = moved(transform, (surface[index, 0], surface[index, 1], surface[index, 2]))
        normal = turned(transform, (surface[index, 3], surface[index, 4], surface[index, 5]))
        x, y = point[0] / point[2] * lens[0] + lens[2], point[1] / point[2] * lens[1] + lens[3]
        if not (point[2] > 0.05 and _is_inside(inverse_depth, x, y)):
            continue
        inverse, _, _, least = _interpolate(inverse_depth, x, y)
        facing = dot(normal, point) / point[2]
        if least < 0.9 * inverse or abs(inverse * point[2] - 1) > 2 * same_surface or facing > -0.15:
            continue
        residual = facing * (1 - 1 / (inverse * point[2]))
        if abs(residual) < same_surface:
            slopes = cross(point, normal) + normal
            for axis in range(6):
                rows[count, axis] = slopes[axis] / point[2]
            rows[count, 6], rows[count, 7] = residual, max(point[2], surface[index, 2])
            count += 1
    return rows[:count]


@kernel
def _color_rows(
    texture: Floats, pyramid: Pyramid, level: int, transform: Floats, step: int, same_surface: float
) -> Floats:
    """As `_depth_rows`, with each sample's own brightness last."""
    rows, count = np.zeros((len(texture), 9)), 0
    (fx, fy, cx, cy), image, gain = pyramid.lens, pyramid.brightness[level], 0.5**level
    for index in range(0, len(texture), step):
        point = moved(transform, (texture[index, 0], texture[index, 1], texture[index, 2]))
        u, v = point[0] / point[2], point[1] / point[2]
        x, y = u * fx + cx, v * fy + cy
        if not (point[2] > 0.05 and _is_inside(image, x * gain, y * gain)):
            continue
        if pyramid.inverse_depth[int(y), int(x)] * point[2] > 1 + 2 * same_surface:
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
def _observable(equations: Floats, root: Floats, grazing: float) -> Floats:
    """(6, 7) equations, less what they say of sliding along the surface: that comes of the normals' own errors."""
    inverse = np.linalg.inv(root)
    values, vectors = np.linalg.eigh(inverse @ np.ascontiguousarray(equations[:, :6]) @ inverse.T)
    shares = np.maximum(values, 0) / (equations[3, 3] + equations[4, 4] + equations[5, 5] + 1e-12)
    return root @ (vectors * (shares**4 / (shares**4 + grazing**4))) @ vectors.T @ inverse @ equations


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
