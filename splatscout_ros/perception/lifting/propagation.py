"""Segments a box, and propagates its mask through the map into further views."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import CONTEXT, Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.mask import Mask, inner_points, iou
from splatscout_ros.models.segmenter import Prompt, Segmenter
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.alignment import MaskAligner
from splatscout_ros.perception.lifting.carving import Block, CarvingConfig
from splatscout_ros.perception.lifting.lifter import MAJORITY, Lifter
from splatscout_ros.perception.lifting.things import separate_things
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CARVED_ID, Selection
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.renderer import render


@dataclass(frozen=True)
class PropagationConfig:
    least_fit: float = 0.4
    """The least fit of a new view's mask with what is known of the thing, which is like an IoU."""
    unknown_cost: float = 0.1
    """The cost of covering surface that no earlier view has judged, against 1 for surface judged outside."""
    thin_unknown_cost: float = 0.4
    """The same for a thin thing, which has little to hide."""
    least_quality: float = 0.4
    """The least `Mask.quality` in a further view."""
    least_detail: float = 0.35
    """The least resolution of a further view, over the first's."""
    first_area_power: float = 0.3
    """The power of its area that counts for a first mask, since a box is drawn about the whole of a thing."""
    least_pixels: int = 60
    """The pixels of a crop that the thing must fill, to count as showing in it."""
    inside_parent: float = 0.8
    """The share of a part that must lie within its parent."""
    parent_margin: float = 0.05
    """Metres: a parent's own mask may leave out the parts that stick out of it."""
    spare_views: int = 2
    """Views that are tried beyond the number wanted, if some give no mask."""
    wide_context: float = 2.2
    """A crop's side over the thing's, if that may go on beyond the images so far."""
    wide_area_power: float = 0.3
    """The power of a mask's area that then counts for it."""
    carving_views: int = 8
    """The fewest views that are sought for a thing without depth."""
    good_fit: float = 0.7
    """A view whose mask fits better is not prompted a second time."""
    least_agreement: float = 0.4
    """The least IoU of the lifted thing with its first mask, and with the median one."""
    point_sides: tuple[float, ...] = 0.4, 1.5
    """The crops that are tried in turn about a point, in radians."""
    growth: int = 2
    """New views in a round, for each mask so far."""
    aligns: bool = True
    """Slide each mask onto the lifted thing's outline, within its view's misfit."""
    carves: bool = True
    """Shape a thing that has no depth from its outlines."""
    aligner: MaskAligner = field(default_factory=MaskAligner)
    carving: CarvingConfig = field(default_factory=CarvingConfig)


@dataclass(frozen=True)
class MaskPropagator:
    scene: Scene
    navigator: Navigator
    segmenter: Segmenter
    lifter: Lifter
    check: Callable[[], None]
    """Raises if the goal should stop."""
    config: PropagationConfig = field(default_factory=PropagationConfig)

    def segment(self, keyframe: Keyframe, box: Box, parent: Instance | None = None) -> Mask | None:
        """The mask that best fills `box`, in the keyframe's pixels, and lies inside `parent`. A box may be a point."""
        self.check()
        if box.is_point:
            return self._segment_at(keyframe, box, parent)
        crop = Crop.around(keyframe, box)
        wanted = crop.from_keyframe(box)
        masks = self._within(parent, crop, self.segmenter.segment(crop, [Prompt(wanted)])[0])
        return max(
            masks,
            key=lambda mask: mask.quality * mask.box.iou(wanted) * mask.area**self.config.first_area_power,
            default=None,
        )

    def _segment_at(self, keyframe: Keyframe, point: Box, parent: Instance | None) -> Mask | None:
        """The surest mask about a point, in the closest crop that holds one whole."""
        for side in self.config.point_sides:
            crop = Crop.around(keyframe, point.padded(side * keyframe.camera.intrinsics.fx / 2), 1)
            prompt = Prompt(None, np.array([crop.from_keyframe(point).centre]))
            masks = self._within(parent, crop, self.segmenter.segment(crop, [prompt])[0])
            x, y = np.minimum(prompt.points[0].astype(int), np.subtract(crop.size, 1))
            best = max((mask for mask in masks if mask.pixels[y, x]), key=lambda mask: mask.quality, default=None)
            if best and not best.is_cut_off:
                break
        return best

    def lift(self, label: str, masks: Sequence[Mask], refused: int = 0) -> Instance:
        self.check()
        selection = self.lifter(self.scene, masks)
        return Instance(self.scene, label, tuple(masks), selection, refused, aligner=self.config.aligner)

    def propagate(
        self, instance: Instance, views: int, parent: Instance | None = None, enough: float = 1.0
    ) -> Instance:
        """Add masks from other keyframes until there are `views`, in rounds that each begin from a new lift.

        It ends sooner if that lift predicts a round's masks with an IoU above `enough`.
        """
        is_hole = self.config.carves and instance.masks[0].is_depth_hole and not instance.is_measured
        if is_hole and (carved := self._carved(instance, max(views, self.config.carving_views))).is_carved:
            return carved
        tried = [mask.crop.keyframe for mask in instance.masks]
        navigator = (
            self.navigator
            if instance.is_empty
            else self.navigator.within(instance.centre, instance.range / self.config.least_detail)
        )
        while not instance.is_empty:
            count = min(
                views - len(instance.masks),
                self.config.growth * len(instance.masks),
                views + self.config.spare_views - len(tried),
            )
            beside = tried[0] if instance.refused >= len(instance.masks) else None  # those look most like the first
            if count <= 0 or not (chosen := navigator.views(instance.points, count, tried, beside)):
                break
            tried += [view.keyframe for view in chosen]
            context = self.config.wide_context if instance.may_go_on else CONTEXT
            crops = [Crop.around(view.keyframe, view.box, context) for view in chosen]
            instance, predicted = self._extended(instance, crops, parent)
            if predicted > enough and _may_rest(instance):
                break
        return self._reconciled(instance)

    def merge(self, instances: Sequence[Instance]) -> Instance:
        """Several pieces as one thing. Each mask grows by what the other pieces show in its crop."""
        masks = [
            replace(mask, pixels=mask.pixels | self.scene.sight(mask.crop).outline(rows))
            for piece in instances
            for rows in [np.concatenate([other.selection.rows for other in instances if other is not piece])]
            for mask in piece.masks
        ]
        union = Selection.of_union(self.scene.gaussians, [piece.selection.gaussians for piece in instances])
        pieces = sum(each.pieces for each in instances)
        return Instance(self.scene, instances[0].label, tuple(masks), union, pieces=pieces, aligner=self.config.aligner)

    def _carved(self, instance: Instance, views: int) -> Instance:
        """A thing without depth, from its outlines. It stays as it is unless most views show it, and as a hole."""
        seed = instance.masks[0]
        seed = self._aligned(seed, seed.crop.no_return, np.zeros(2))
        for _ in range(2):  # a block holds only what its seed shows, so another view may have to take that place
            if not (block := Block.before(seed, self.scene, self.config.carving)):
                break
            masks = [seed, *self._holes(block, seed, views - 1)]
            if len(masks) >= views / 2 and not seed.leaves_the_image and (skin := block.carved(masks)):
                selection = Selection(skin, np.zeros(0, int))
                return Instance(self.scene, instance.label, tuple(masks), selection, aligner=self.config.aligner)
            if not (whole := [mask for mask in masks[1:] if not (mask.is_cut_off or mask.leaves_the_image)]):
                break
            seed = max(whole, key=lambda mask: mask.area / mask.crop.zoom**2)
        return instance

    def _holes(self, block: Block, seed: Mask, count: int) -> Iterator[Mask]:
        """The masks, in up to `count` further views, that fit the hole in the depth where the block is."""
        for view in self.navigator.views(block.points, count, [seed.crop.keyframe]):
            self.check()
            crop = Crop.around(view.keyframe, view.box, self.config.wide_context if seed.leaves_the_image else CONTEXT)
            if (hole := block.hole_in(crop)).any():
                aligned = (self._aligned(mask, hole, np.zeros(2)) for mask in self._candidates(crop, hole))
                best = max(aligned, key=lambda mask: iou(mask.pixels, hole))
                if iou(best.pixels, hole) > self.config.least_fit and best.is_depth_hole:
                    yield best

    def _candidates(self, crop: Crop, expected: Bools) -> list[Mask]:
        box, points = Box.around_mask(expected), inner_points(expected, 3)
        box = box.padded(0.03 * max(box.width, box.height)).intersection(crop.camera.intrinsics.box)
        prompts = [Prompt(box), Prompt(box, points), Prompt(None, points)]
        return [mask for masks in self.segmenter.segment(crop, prompts) for mask in masks]

    def _extended(self, instance: Instance, crops: list[Crop], parent: Instance | None) -> tuple[Instance, float]:
        """The instance with, from each crop, the candidate that fits it best once aligned, if any does.

        Also the mean IoU of those masks with what was expected in them.
        """
        sights = [self.scene.sight(mask.crop) for mask in instance.masks]
        judged = np.concatenate([sight.raster.rows[sight.visibility > 0.5] for sight in sights])
        unknown = self.config.thin_unknown_cost if instance.is_thin else self.config.unknown_cost

        def look(crop: Crop) -> tuple[Bools, Floats]:
            known = self.scene.sight(crop.decoded()).shares(judged)[0]
            return self.scene.draw(instance.selection, crop.camera), unknown + (1 - unknown) * known

        masks, refused, power = list(instance.masks), instance.refused, self.config.wide_area_power * instance.may_go_on
        ious = []
        for crop, (expected, cost) in zip(crops, each_at_once(look, crops), strict=True):
            self.check()
            if np.count_nonzero(expected) < self.config.least_pixels:
                continue
            leeway, doubt, fits = _leeway(instance, crop), self.config.aligner.doubt(crop), dict[Mask, float]()
            for x, y in ((0, 0), np.rint(leeway / 2).astype(int).tolist()):
                if fits and (max(fits.values()) > self.config.good_fit or np.hypot(x, y) < doubt):
                    break
                for mask in self._within(parent, crop, self._candidates(crop, Mask(crop, expected).slid(x, y).pixels)):
                    mask = _without_others(self._aligned(mask, expected, leeway), expected)
                    fits[mask] = _fit(mask, expected, cost)
            best = max(fits, key=lambda mask: fits[mask] * mask.quality**0.5 * mask.area**power, default=None)
            if best and fits[best] >= self.config.least_fit and best.quality >= self.config.least_quality:
                masks.append(best)
                ious.append(iou(best.pixels, expected))
            else:
                refused += _is_from_elsewhere(crop, instance)
        if not ious:
            return replace(instance, refused=refused), 0.0
        return self.lift(instance.label, masks, refused), float(np.mean(ious))

    def _reconciled(self, instance: Instance) -> Instance:
        """With the views aligned once more, now that all have spoken. The first stands alone if they do not agree."""
        if len(instance.masks) == 1:
            return instance
        if (
            instance.is_empty
            or min(instance.agreements[0], np.median(instance.agreements)) < self.config.least_agreement
        ):
            alone = self.lift(instance.label, instance.masks[:1])
            if not alone.is_empty and (instance.is_empty or alone.agreements[0] > instance.agreements[0] + 0.2):
                others = sum(_is_from_elsewhere(mask.crop, alone) for mask in instance.masks)
                return replace(alone, refused=instance.refused + others)
        if instance.is_empty:
            return instance
        masks = [
            self._aligned(mask, outline, _leeway(instance, mask.crop))
            for mask, outline in zip(instance.masks, instance.outlines, strict=True)
        ]
        if (
            tuple(masks) != instance.masks
            and not (again := self.lift(instance.label, masks, instance.refused)).is_empty
        ):
            instance = again
        is_whole = instance.agreements[0] >= self.config.least_agreement
        if instance.is_thin and instance.triangulation.is_significant and is_whole and instance.is_measured:
            return _brought_forward(instance)
        return instance

    def _aligned(self, mask: Mask, outline: Bools, leeway: Floats) -> Mask:
        return self.config.aligner.onto_outline(mask, outline, leeway) if self.config.aligns else mask

    def _within(self, parent: Instance | None, crop: Crop, masks: list[Mask]) -> list[Mask]:
        """The masks that are not empty and lie mostly inside `parent`, trimmed to it."""
        masks = [mask for mask in masks if mask.area]
        if parent is None:
            return masks
        region = self._region(parent, crop)
        inside = [replace(mask, pixels=mask.pixels & region) for mask in masks]
        return [
            cut for cut, mask in zip(inside, masks, strict=True) if cut.area >= self.config.inside_parent * mask.area
        ]

    def _region(self, parent: Instance, crop: Crop) -> Bools:
        """(H, W) where a part of `parent` may show in a crop."""
        shown = render(self.scene.renderer, parent.selection.gaussians, crop.camera).alpha > 0.3
        if not shown.any():
            return shown
        outlines = cv2.findContours(shown.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        hull = cv2.fillConvexPoly(np.ones(shown.shape, np.uint8), cv2.convexHull(np.vstack(outlines)), 0)
        margin = (
            self.config.parent_margin * crop.camera.intrinsics.fx / np.linalg.norm(crop.camera.position - parent.centre)
        )
        return cv2.distanceTransform(hull, cv2.DIST_L2, 3) <= margin


def _may_rest(instance: Instance) -> bool:
    """Not while one mask could not be outvoted, no image shows it whole, or only triangulation can place it."""
    if len(instance.masks) < MAJORITY or instance.is_empty:
        return False
    return not (instance.may_go_on or (instance.is_thin and instance.is_flush))


def _without_others(mask: Mask, expected: Bools) -> Mask:
    """Less the separate things that it shows beside the (H, W) `expected` one."""
    others = [thing for thing in separate_things(mask) if not (thing & expected).any()]
    pixels = mask.pixels & ~np.any(others, axis=0)
    return replace(mask, pixels=pixels) if others and pixels.any() else mask


def _is_from_elsewhere(crop: Crop, instance: Instance) -> bool:
    """Whether a view could tell the thing from the surface behind it, where its first view cannot."""
    return bool(np.linalg.norm(instance.aligner.parallax(instance.masks[0], crop, instance.centre)) > crop.zoom)


def _leeway(instance: Instance, crop: Crop) -> Floats:
    """(2,) pixels beyond its lifted place that a thing may show at, if it is thin enough for the depth to miss it."""
    return instance.aligner.parallax(instance.masks[0], crop, instance.centre) * instance.is_thin


def _brought_forward(instance: Instance) -> Instance:
    """The instance where its views triangulate it. What the map holds there stays, as the surface behind it."""
    seed, gaussians, standoff = instance.masks[0], instance.selection.gaussians, instance.triangulation.standoff
    means = gaussians.means + standoff * pose.unit(seed.crop.camera.position - gaussians.means)
    skin = replace(gaussians, means=means, ids=np.full(len(gaussians), CARVED_ID, np.uint64))
    slides = [
        instance.aligner.parallax(seed, mask.crop, instance.centre) * standoff / instance.aligner.most_standoff
        for mask in instance.masks
    ]
    masks = tuple(
        mask.slid(*np.rint(slide).astype(int).tolist()) for mask, slide in zip(instance.masks, slides, strict=True)
    )
    return replace(instance, masks=masks, standoff=standoff, selection=Selection(skin, np.zeros(0, int)))


def _fit(mask: Mask, expected: Bools, cost: Floats) -> float:
    """Like IoU, but each pixel of the mask beyond the `expected` ones counts only its (H, W) `cost`."""
    return float(
        np.count_nonzero(mask.pixels & expected) / (np.count_nonzero(expected) + cost[mask.pixels & ~expected].sum())
    )
