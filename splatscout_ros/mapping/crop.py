"""Magnified windows on keyframes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe, Label

CONTEXT = 1.5  # a crop's side over the longer side of what it is cut around
LEAST_SIDE = 0.18  # radians: SAM needs some surroundings, and gains nothing from blur
WORKING_SIDE = 320  # pixels
MAX_ZOOM = 3.0
UNIT = Box(0, 0, 1, 1)

_color = lru_cache(16)(Keyframe.color)
_depth = lru_cache(16)(Keyframe.depth)
_labels = lru_cache(16)(Keyframe.labels)


@dataclass(frozen=True)
class Crop:
    """Prompts and masks are in the pixels of `camera`, which magnifies the window `zoom` times and turns it upright."""

    keyframe: Keyframe
    box: Box
    """The window, in whole pixels of the keyframe."""

    @classmethod
    def whole(cls, keyframe: Keyframe) -> "Crop":
        return cls(keyframe, keyframe.camera.intrinsics.box)

    @classmethod
    def around(cls, keyframe: Keyframe, box: Box, context: float = CONTEXT) -> "Crop":
        """A window on `box` and its surroundings. It snaps to a grid, so that near misses share kept features."""
        k = keyframe.camera.intrinsics
        side = 2 ** (np.ceil(3 * np.log2(max(context * max(box.width, box.height), LEAST_SIDE * k.fx))) / 3)
        x, y = (np.round(np.subtract(box.centre, k.box.centre) / (side / 8)) * (side / 8) + k.box.centre).tolist()
        return cls(keyframe, Box(x, y, x, y).square(side, k.box))

    @property
    def content(self) -> tuple[object, ...]:
        """A key for what models compute from its pixels, which outlasts a change of the keyframe's pose."""
        return self.keyframe.jpeg, self.keyframe.changed.tobytes(), self.box, self.turns

    @property
    def accuracy(self) -> Accuracy:
        return self.keyframe.accuracy

    @cached_property
    def turns(self) -> int:
        return self.keyframe.camera.turns_to_upright

    @property
    def sides(self) -> tuple[float, float]:
        """The upright window's width and height, in the keyframe's pixels."""
        return (self.box.height, self.box.width) if self.turns % 2 else (self.box.width, self.box.height)

    @property
    def zoom(self) -> float:
        return min(WORKING_SIDE / max(self.box.width, self.box.height), MAX_ZOOM)

    @cached_property
    def camera(self) -> Camera:
        return self.keyframe.camera.cropped(self.box, self.zoom).turned(self.turns)

    @cached_property
    def projection(self) -> Floats:
        """(3, 4) from the world to homogeneous pixel positions."""
        return self.camera.intrinsics.matrix @ self.camera.camera_from_world[:3]

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.camera.intrinsics.width, self.camera.intrinsics.height

    def decoded(self) -> "Crop":
        """Itself, with its photograph and depth ready, so that threads can share that work."""
        _color(self.keyframe), _depth(self.keyframe)
        return self

    def color(self, size: tuple[int, int] | None = None) -> Bytes:
        """(H, W, 3) RGB, resampled from the photograph to `size` if it is given."""
        window, size = np.rot90(_color(self.keyframe)[self.box.slices], self.turns), size or self.size
        return cv2.resize(window, size, interpolation=cv2.INTER_CUBIC if size[0] > self.sides[0] else cv2.INTER_AREA)

    @cached_property
    def depth(self) -> Floats:
        """(H, W) measured metres, 0 where unknown."""
        return self._window(_depth(self.keyframe))

    @cached_property
    def no_return(self) -> Bools:
        """(H, W) where the camera looked and measured nothing. The robot, and what has changed, are not that."""
        return (self.depth == 0) & (self._window(_labels(self.keyframe)) <= Label.NO_RETURN)

    def _window(self, image: np.ndarray) -> np.ndarray:
        """The nearest pixels of an image that covers the keyframe's field, at any size."""
        box = self.box.mapped(self.keyframe.camera.intrinsics.box, Box(0, 0, *image.shape[::-1]))
        width, height = self.size[:: -1 if self.turns % 2 else 1]
        columns = box.x0 + (np.arange(width) + 0.5) * box.width / width
        rows = box.y0 + (np.arange(height) + 0.5) * box.height / height
        window = image.take(rows.astype(np.intp), axis=0).take(columns.astype(np.intp), axis=1)
        return np.ascontiguousarray(np.rot90(window, self.turns))

    def foreground(self, pixels: Bools | None = None, most: int = 200) -> Floats:
        """(N, 3) about `most` points of what shows in (H, W) `pixels`, or anywhere, less the background around it."""
        points = self.camera.surface(self.depth, pixels)
        points = points[:: len(points) // most + 1]
        if not len(points):
            return points
        where, depth = self.camera.project(points)
        reach = np.ptp(where, axis=0).max() / self.camera.intrinsics.fx
        return points[depth <= np.percentile(depth, 30) * (1 + reach)]

    def from_keyframe(self, box: Box) -> Box:
        return box.mapped(self.box, UNIT).turned(self.turns).mapped(UNIT, self.camera.intrinsics.box)

    def to_keyframe(self, box: Box) -> Box:
        return box.mapped(self.camera.intrinsics.box, UNIT).turned(-self.turns).mapped(UNIT, self.box)
