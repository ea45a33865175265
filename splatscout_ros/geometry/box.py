"""Rectangles in an image."""

import math
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats


class Box(NamedTuple):
    """Edges in pixels. The first pixel spans 0 to 1, so a whole image is (0, 0, width, height)."""

    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around_points(cls, pixels: Floats) -> "Box":
        """The tight box of (N, 2) positions, N > 0."""
        return cls(*map(float, pixels.min(axis=0)), *map(float, pixels.max(axis=0)))

    @classmethod
    def around_mask(cls, mask: Bools) -> "Box":
        """The tight box of an (H, W) mask that is not empty."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        return cls(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def diagonal(self) -> float:
        return math.hypot(self.width, self.height)

    @property
    def area(self) -> float:
        return max(self.width, 0) * max(self.height, 0)

    @property
    def is_point(self) -> bool:
        return self.x0 == self.x1 and self.y0 == self.y1

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, for a box of whole pixels."""
        return slice(int(self.y0), int(self.y1)), slice(int(self.x0), int(self.x1))

    def padded(self, margin: float) -> "Box":
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def lies_in(self, other: "Box") -> bool:
        return self.intersection(other) == self

    def intersection(self, other: "Box") -> "Box":
        """The shared part, whose area is zero if there is none."""
        return Box(max(self.x0, other.x0), max(self.y0, other.y0), min(self.x1, other.x1), min(self.y1, other.y1))

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / max(self.area + other.area - shared, 1e-12)

    def whole_pixels(self) -> "Box":
        """The smallest box of whole pixels that holds this one."""
        return Box(math.floor(self.x0), math.floor(self.y0), math.ceil(self.x1), math.ceil(self.y1))

    def square(self, side: float, within: "Box") -> "Box":
        """A square of whole pixels about the same centre, slid and then trimmed to lie `within` an image."""
        width, height = round(min(side, within.width)), round(min(side, within.height))
        x = round(min(max(self.centre[0] - width / 2, within.x0), within.x1 - width))
        y = round(min(max(self.centre[1] - height / 2, within.y0), within.y1 - height))
        return Box(x, y, x + width, y + height)

    def turned(self, turns: int) -> "Box":
        """This box of the unit square, after that has made so many anticlockwise quarter turns."""
        box = self
        for _ in range(turns % 4):
            box = Box(box.y0, 1 - box.x1, box.y1, 1 - box.x0)
        return box

    def mapped(self, source: "Box", target: "Box") -> "Box":
        """This box after the stretch that takes `source` onto `target`."""
        x_gain, y_gain = target.width / source.width, target.height / source.height
        x_shift, y_shift = target.x0 - source.x0 * x_gain, target.y0 - source.y0 * y_gain
        return Box(
            self.x0 * x_gain + x_shift,
            self.y0 * y_gain + y_shift,
            self.x1 * x_gain + x_shift,
            self.y1 * y_gain + y_shift,
        )
