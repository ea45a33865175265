"""Masks that cover only the window of an image which can hold anything."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.culling import FILTER_MARGIN, frustum_planes
from splatscout_ros.splats.renderer import NEAR_PLANE

NOWHERE = Box(0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class Patch:
    box: Box
    """Whole pixels of the image."""
    pixels: Bools
    """(h, w) at the size of `box`. The mask is false outside it."""

    @classmethod
    def empty(cls) -> "Patch":
        return cls(NOWHERE, np.zeros((0, 0), bool))

    @classmethod
    def tight(cls, pixels: Bools, window: Box = NOWHERE) -> "Patch":
        """The smallest patch of (H, W) `pixels` whose first lies at the corner of `window`."""
        if not pixels.any():
            return cls.empty()
        box = Box.around_mask(pixels)
        return cls(_shifted(box, window.x0, window.y0), pixels[box.slices].copy())

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def within(self, window: Box) -> Bools:
        """(h, w) the mask over another window of whole pixels."""
        pixels, shared = np.zeros((int(window.height), int(window.width)), bool), self.box.intersection(window)
        if shared.area:
            source = _shifted(shared, -self.box.x0, -self.box.y0)
            pixels[_shifted(shared, -window.x0, -window.y0).slices] = self.pixels[source.slices]
        return pixels

    def keeping(self, keep: Bools) -> "Patch":
        """What is left where the whole image's (H, W) `keep` is true."""
        return Patch.tight(self.pixels & keep[self.box.slices], self.box)

    def iou(self, other: "Patch") -> float:
        """Two empty masks agree fully."""
        shared = int(np.count_nonzero(self.pixels & other.within(self.box)))
        union = self.area + other.area - shared
        return shared / union if union else 1.0


def bounds_of(points: Floats, margin: Floats | float = 0.0) -> Floats:
    """(2, 3) low and high corners around (N, 3) points, N > 0, each with its (N, 1) margin."""
    return np.array([(points - margin).min(axis=0), (points + margin).max(axis=0)], float)


def window_on(bounds: Floats, camera: Camera) -> Box | None:
    """Whole pixels that hold all that a camera shows of the box with (2, 3) corners `bounds`; None if nothing."""
    corners, planes = np.array(list(product(*bounds.T))), frustum_planes(camera, FILTER_MARGIN)
    if (corners @ planes[:, :3].T + planes[:, 3] < 0).all(axis=0).any():
        return None
    pixels, depth = camera.project(corners)
    if depth.min() < NEAR_PLANE:
        return camera.intrinsics.box
    window = Box.around_points(pixels).padded(FILTER_MARGIN).whole_pixels().intersection(camera.intrinsics.box)
    return window if window.area else None


def _shifted(box: Box, x: float, y: float) -> Box:
    return Box(box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y)
