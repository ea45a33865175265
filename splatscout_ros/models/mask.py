"""A mask drawn in a crop."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop

HOLE = 0.25  # share of a mask that has depth, over the same for its surroundings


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
    def leaves_the_image(self) -> bool:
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
