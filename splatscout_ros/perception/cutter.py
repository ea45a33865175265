"""Turns one box or mask into an instance, by carrying it through the map into further views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.crop import Crop, Mask, inner_points, iou
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifter import Lifter
from splatscout_ros.perception.navigator import Navigator
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.segmenter import Prompt, Segmenter
from splatscout_ros.perception.selection import Selection
from splatscout_ros.splats.renderer import render

LEAST_FIT = 0.4  # of a new view's mask with what is known of the thing
UNKNOWN_COST = 0.25  # of covering surface that no earlier view has judged, against 1 for surface judged outside
LEAST_PIXELS = 60  # of a crop, for the thing to count as showing in it
INSIDE_PARENT = 0.8  # share of a part that lies within its parent
PARENT_MARGIN = 0.05  # metres: a parent's own mask may leave out the parts that stick out of it
SPARE_VIEWS = 2


@dataclass(frozen=True)
class Cutter:
    scene: Scene
    navigator: Navigator
    segmenter: Segmenter
    lifter: Lifter
    check: Callable[[], None]
    """Raises if the goal should stop."""

    def seed(self, keyframe: Keyframe, box: Box, parent: Instance | None = None) -> Mask | None:
        """The mask that best fills `box`, in the keyframe's pixels, and lies inside `parent`."""
        self.check()
        crop = Crop.around(keyframe, box)
        wanted = crop.from_keyframe(box)
        masks = self._within(parent, crop, self.segmenter.segment(crop, [Prompt(wanted)])[0])
        return max(masks, key=lambda mask: mask.score * mask.box.iou(wanted), default=None)

    def lift(self, label: str, masks: Sequence[Mask], refused: int = 0) -> Instance:
        self.check()
        return Instance(self.scene, label, tuple(masks), self.lifter(self.scene, masks), refused)

    def follow(self, instance: Instance, views: int, parent: Instance | None = None) -> Instance:
        """Add masks from other keyframes until there are `views`, lifting again after each."""
        tried = [mask.crop.keyframe for mask in instance.masks]
        options: dict[Crop, list[Mask]] = {}
        for _ in range(views - len(instance.masks) + SPARE_VIEWS):
            if instance.is_empty or instance.masks[0].is_depth_hole or len(instance.masks) >= views:
                break
            self.check()
            for view in self.navigator.views(instance.points, 1, tried):
                tried.append(view.keyframe)
                crop = Crop.around(view.keyframe, view.box)
                expected = self.scene.sight(crop).outline(instance.selection.rows)
                if np.count_nonzero(expected) >= LEAST_PIXELS:
                    options[crop] = self._within(parent, crop, self._candidates(crop, expected))
                    instance = self._extended(instance, crop, expected, options[crop])
        return self._reconsidered(instance, options)

    def merge(self, instances: Sequence[Instance]) -> Instance:
        """Several pieces as one thing. Each mask grows by what the other pieces show in its crop."""
        masks = [
            replace(mask, pixels=mask.pixels | self.scene.sight(mask.crop).outline(rows))
            for piece in instances
            for rows in [np.concatenate([other.selection.rows for other in instances if other is not piece])]
            for mask in piece.masks
        ]
        union = Selection.of_union(self.scene.gaussians, [piece.selection.gaussians for piece in instances])
        return Instance(self.scene, instances[0].label, tuple(masks), union)

    def _candidates(self, crop: Crop, expected: Bools) -> list[Mask]:
        box, points = Box.around_mask(expected), inner_points(expected, 3)
        box = box.padded(0.03 * max(box.width, box.height)).intersection(crop.camera.intrinsics.box)
        prompts = [Prompt(box), Prompt(box, points), Prompt(None, points)]
        return [mask for masks in self.segmenter.segment(crop, prompts) for mask in masks]

    def _extended(self, instance: Instance, crop: Crop, expected: Bools, candidates: list[Mask]) -> Instance:
        """The instance with the candidate that fits it best, if any fits."""
        sights = [self.scene.sight(mask.crop) for mask in instance.masks]
        judged = np.concatenate([sight.raster.rows[sight.visibility > 0.5] for sight in sights])
        cost = UNKNOWN_COST + (1 - UNKNOWN_COST) * self.scene.sight(crop).share(judged)
        best = max(candidates, key=lambda mask: _fit(mask, expected, cost) * mask.score**0.5, default=None)
        if best is None or _fit(best, expected, cost) < LEAST_FIT:
            return replace(instance, refused=instance.refused + 1)
        return self.lift(instance.label, [*instance.masks, best], instance.refused)

    def _reconsidered(self, instance: Instance, options: dict[Crop, list[Mask]]) -> Instance:
        """Choose again in each added view, now that all views have spoken."""
        if len(instance.masks) < 3:
            return instance
        masks = []
        for mask in instance.masks:
            expected = self.scene.sight(mask.crop).outline(instance.selection.rows)
            choices = options.get(mask.crop, [mask])
            masks.append(max(choices, key=lambda choice: iou(choice.pixels, expected) * choice.score**0.5))
        return instance if tuple(masks) == instance.masks else self.lift(instance.label, masks, instance.refused)

    def _within(self, parent: Instance | None, crop: Crop, masks: list[Mask]) -> list[Mask]:
        """The masks that are not empty and lie mostly inside `parent`, trimmed to it."""
        masks = [mask for mask in masks if mask.area]
        if parent is None:
            return masks
        region = self.region(parent, crop)
        inside = [replace(mask, pixels=mask.pixels & region) for mask in masks]
        return [cut for cut, mask in zip(inside, masks, strict=True) if cut.area >= INSIDE_PARENT * mask.area]

    def region(self, parent: Instance, crop: Crop) -> Bools:
        """(H, W) where a part of `parent` may show in a crop."""
        shown = render(self.scene.renderer, parent.selection.gaussians, crop.camera).alpha > 0.3
        if not shown.any():
            return shown
        hull = cv2.fillConvexPoly(
            np.ones(shown.shape, np.uint8), cv2.convexHull(cv2.findNonZero(shown.view(np.uint8))), 0
        )
        margin = PARENT_MARGIN * crop.camera.intrinsics.fx / np.linalg.norm(crop.camera.position - parent.centre)
        return cv2.distanceTransform(hull, cv2.DIST_L2, 3) <= margin


def _fit(mask: Mask, expected: Bools, cost: Floats) -> float:
    """Like IoU, but each pixel of the mask beyond the `expected` ones counts only its (H, W) `cost`."""
    return float(
        np.count_nonzero(mask.pixels & expected) / (np.count_nonzero(expected) + cost[mask.pixels & ~expected].sum())
    )
