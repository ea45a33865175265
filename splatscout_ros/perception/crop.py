"""Magnified windows on keyframes, and masks drawn in them."""

from dataclasses import dataclass, replace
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
HOLE = 0.25  # share of a mask that has depth, over the same for its surroundings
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


@dataclass(frozen=True, eq=False)
class Mask:
    crop: Crop
    pixels: Bools
    """(H, W), at the crop's size. An empty mask says that the thing does not show here."""
    score: float = 1.0
    """The Segmenter's own estimate of its IoU."""
    stability: float = 1.0
    """Its IoU with itself as the Segmenter's threshold changes. A speckled mask has little."""
    offset: tuple[int, int] = (0, 0)
    """The pixels by which it has been slid from where the colour shows the thing, to where the map has it."""

    @property
    def quality(self) -> float:
        return self.score * self.stability

    def slid(self, x: int, y: int) -> "Mask":
        if not (x or y):
            return self
        slide = np.array([[1.0, 0, x], [0, 1, y]])
        pixels = cv2.warpAffine(
            self.pixels.view(np.uint8), slide, self.crop.size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
        )
        return (
            replace(self, pixels=pixels > 0, offset=(self.offset[0] + x, self.offset[1] + y)) if pixels.any() else self
        )

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def box(self) -> Box:
        """In the crop's pixels. The mask must not be empty."""
        return Box.around_mask(self.pixels)

    @cached_property
    def distance(self) -> Floats:
        """(H, W) distance to the outline in the keyframe's pixels: positive inside, negative outside."""
        inside = self.pixels.view(np.uint8)
        signed = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
        return (signed.clip(-1e4, 1e4) + np.float32(0.5) - inside) / np.float32(self.crop.zoom)

    def span_at(self, point: Floats) -> float:
        """The diagonal of its box in metres, at the distance of a (3,) point. An empty mask gives 0."""
        camera, pixels = self.crop.camera, self.box.diagonal if self.area else 0
        return float(pixels * np.linalg.norm(camera.position - point) / camera.intrinsics.fx)

    def seen_in(self, other: Crop) -> Bools:
        """The same pixels in another crop of the same keyframe."""
        x0, y0, x1, y1 = other.from_keyframe(self.crop.box)
        x, y = (x1 - x0) / self.crop.size[0], (y1 - y0) / self.crop.size[1]
        stretch = np.array([[x, 0, x0 + (x - 1) / 2], [0, y, y0 + (y - 1) / 2]])
        return cv2.warpAffine(self.pixels.view(np.uint8) * np.uint8(255), stretch, other.size) > 127

    @property
    def is_depth_hole(self) -> bool:
        """Whether the camera measured the surroundings but not the thing, as with a black or polished handle."""
        if not self.area:
            return False
        known, core = self.crop.depth > 0, self.distance > min(1.0, float(self.distance.max()) / 2)
        ring = (self.distance < -2) & (self.distance > -6)
        return bool(ring.any() and known[core].mean() < HOLE * known[ring].mean())

    @property
    def is_cut_off(self) -> bool:
        """Whether it runs into the crop's border, so that the thing may go on beyond."""
        return bool(self.pixels[[0, -1]].any() or self.pixels[:, [0, -1]].any())

    @property
    def leaves_the_picture(self) -> bool:
        """Whether it runs into the border of the photograph itself."""
        box = self.crop.to_keyframe(self.box).padded(2) if self.area else self.crop.box.padded(-2)
        return not box.lies_in(self.crop.keyframe.camera.intrinsics.box)


def iou(first: Bools, second: Bools) -> float:
    """Intersection over union of two masks. Two empty ones give 0."""
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def inner_points(pixels: Bools, count: int) -> Floats:
    """(count, 2) positions spread over the thick parts of a mask that is not empty, the deepest first."""
    depth = cv2.distanceTransform(np.pad(pixels, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.nonzero(depth >= 0.6 * depth.max())
    positions = np.column_stack([columns, rows]) + 0.5
    chosen = [positions[depth[rows, columns].argmax()]]
    while len(chosen) < count:
        chosen.append(positions[np.linalg.norm(positions[:, None] - chosen, axis=2).min(axis=1).argmax()])
    return np.array(chosen)
