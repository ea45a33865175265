"""A frame in the two forms that alignment needs: small dense images while it is new, and a few samples for later."""

from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.splats.vectors import kernel, normalized, scaled

SIDE = 160  # pixels along the longer side of the finest level
LEVELS = 3
CELL = 4  # pixels of the finest level that give one sample of each kind
ONE_SURFACE = 0.02  # relative spread of the depths under one pixel, and bend across three, beyond which it is an edge
CREASE = 4.0  # times the usual bend, which is noise
CONTRAST_REACH = 2.0  # pixels over which brightness is normalised, so that exposure does not matter
LEAST_CONTRAST = 4.0  # grey levels, below which a patch holds only noise
MIDDLE = 0.5  # of normalised brightness
CLEARANCE = 3  # pixels
LEAST_GRADIENT = 1.5  # grey levels for each pixel


class Pyramid(NamedTuple):
    lens: tuple[float, float, float, float]
    """fx, fy, cx, cy of the finest level."""
    inverse_depth: Floats
    """(h, w) 1 / metres, with 0 where unknown or on an edge."""
    brightness: tuple[Floats, ...]
    """Finest first, each half the size of the last."""
    gradient: Floats
    """(h, w) grey levels for each pixel."""


class Samples(NamedTuple):
    surface: Floats
    """(N, 6) points and normals in the depth camera's frame."""
    texture: Floats
    """(M, 3 + LEVELS) points in the colour camera's frame, and their brightness at each level."""


def build_pyramid(intrinsics: Intrinsics, color: Bytes, depth: Floats) -> Pyramid:
    gain, multiple = SIDE / max(intrinsics.width, intrinsics.height), 2 ** (LEVELS - 1)
    width, height = (multiple * max(round(gain * side / multiple), 1) for side in (intrinsics.width, intrinsics.height))
    k = intrinsics.resized(width, height)
    grey = cv2.resize(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), (width, height), interpolation=cv2.INTER_AREA)
    levels = [grey.astype(np.float32)]
    while len(levels) < LEVELS:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    known = (depth > 0).astype(np.float32)
    inverse = known / np.maximum(depth, np.float32(1e-3))
    share, mean, square = (
        cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA) for image in (known, inverse, inverse**2)
    )
    is_smooth = (share > 0.6) & (square * share < mean**2 * (1 + ONE_SURFACE**2))
    inverse = np.divide(mean, share, out=np.zeros_like(mean), where=is_smooth)
    gradient = cv2.magnitude(*(cv2.Sobel(grey, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))
    lens = float(k.fx), float(k.fy), float(k.cx), float(k.cy)
    return Pyramid(lens, inverse, tuple(map(_normalised, levels)), gradient)


def take_samples(pyramid: Pyramid, color_from_depth: Floats) -> Samples:
    fx, fy, cx, cy = pyramid.lens
    inverse, finest = pyramid.inverse_depth, pyramid.brightness[0]
    bends, normals = planes(inverse, pyramid.lens)
    usual = float(np.median(bends[bends < ONE_SURFACE])) if bends.min() < ONE_SURFACE else 0.0
    is_flat = bends < np.clip(CREASE * usual, ONE_SURFACE / 10, ONE_SURFACE)
    rows, columns = np.indices(inverse.shape, np.float32) + 0.5
    rays = np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones_like(rows)])
    points = (rays / np.maximum(inverse, 1e-3)[..., None]).astype(np.float32)
    chosen = _best_of_each_cell(is_flat.astype(np.float32), 0)
    surface = np.hstack([points[chosen], normals[chosen]])

    points = pose.apply(color_from_depth, points)
    x, y = (points[..., axis] / points[..., 2] * f + c for axis, f, c in ((0, fx, cx), (1, fy, cy)))
    # Only the middle of an edge stays in place as blur and scale change, and only away from another surface's edge.
    gradient = cv2.remap(pyramid.gradient * (np.abs(finest) < MIDDLE), x - 0.5, y - 0.5, cv2.INTER_NEAREST)
    is_clear = cv2.erode((bends < ONE_SURFACE).view(np.uint8), np.ones((CLEARANCE,) * 2, np.uint8))
    chosen = _best_of_each_cell(gradient * is_clear, LEAST_GRADIENT)
    values = [
        cv2.remap(image, x / 2**level - 0.5, y / 2**level - 0.5, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for level, image in enumerate(pyramid.brightness)
    ]
    return Samples(surface, np.column_stack([points[chosen], *(image[chosen] for image in values)]))


def _normalised(grey: Floats) -> Floats:
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), CONTRAST_REACH)
    return detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), CONTRAST_REACH) + np.float32(LEAST_CONTRAST**2))


def _best_of_each_cell(worth: Floats, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the pixel that is worth most in each cell, if it is worth more than `least`."""
    height, width = worth.shape[0] // CELL, worth.shape[1] // CELL
    cells = worth.reshape(height, CELL, width, CELL).swapaxes(1, 2).reshape(height, width, -1)
    rows, columns = np.nonzero(cells.max(axis=2) > least)
    down, across = np.divmod(cells[rows, columns].argmax(axis=1), CELL)
    return rows * CELL + down, columns * CELL + across


@kernel
def planes(inverse: Floats, lens: tuple) -> tuple[Floats, Floats]:
    """(h, w) the bend about each pixel, or 1 if it is unknown, and the (h, w, 3) normals, which face the camera."""
    fx, fy, cx, cy = lens
    bends, normals = np.ones(inverse.shape, np.float32), np.zeros((*inverse.shape, 3), np.float32)
    for y in range(2, inverse.shape[0] - 2):
        for x in range(2, inverse.shape[1] - 2):
            own, left, right = inverse[y, x], inverse[y, x - 2], inverse[y, x + 2]
            up, down = inverse[y - 2, x], inverse[y + 2, x]
            bend = max(abs(left + right - 2 * own), abs(up + down - 2 * own))
            if min(own, left, right, up, down) > 0:
                a, b = (right - left) / 4, (down - up) / 4
                normal = normalized((a * fx, b * fy, own - a * (x + 0.5 - cx) - b * (y + 0.5 - cy)))
                bends[y, x] = bend / own
                normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = scaled(normal, -1.0)
    return bends, normals
