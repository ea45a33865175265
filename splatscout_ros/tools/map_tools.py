"""Viewing a map, and segmenting things in it."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.lifter import Lifter
from splatscout_ros.perception.lifting.propagation import MaskPropagator, PropagationConfig
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.scene import Scene
from splatscout_ros.tools.region import NoMaskError, Region

ZOOM_CONTEXT = 1.25  # a zoom's side over its region's
SAME_BOX = 0.5  # IoU above which a look-alike is the thing itself
EXTRA_VIEWS = 2  # that `extend` adds to an instance which has all its views


class Backends(Protocol):
    lifter: Lifter
    propagation: PropagationConfig

    @property
    def segmenter(self) -> Segmenter: ...


class Overview(NamedTuple):
    keyframes: list[Keyframe]
    coverage: float
    """The share of the mapped surface in these keyframes and the earlier ones."""


@dataclass(frozen=True)
class MapTools:
    scene: Scene
    backends: Backends
    views: int
    """How many views make a finished instance."""
    check: Callable[[], None] = lambda: None
    """Raises if the work should stop."""

    def overview(self, count: int, seen: Collection[Keyframe] = ()) -> Overview:
        """The keyframes that add most to those `seen`."""
        return Overview(*self._navigator.overview(count, seen))

    def neighbours(self, keyframe: Keyframe, count: int) -> list[Keyframe]:
        """Keyframes that show some of what this one does, and something more."""
        return self._navigator.neighbours(keyframe, count)

    def views_of(self, points: Floats, count: int, used: Sequence[Keyframe] = ()) -> list[Region]:
        """Good views of (N, 3) points, from directions unlike each other's and those of the `used` keyframes."""
        views = self._navigator.views(points, count, used) if len(points) and self.scene.keyframes else []
        return [Region(view.keyframe, view.box) for view in views]

    def zoom(self, region: Region, others: int) -> list[Crop]:
        """The region magnified, then its surface in other keyframes."""
        keyframe, box = region
        points = Crop(keyframe, box.padded(-0.1 * min(box.width, box.height)).whole_pixels()).foreground()
        views = self.views_of(points, others, [keyframe])
        return [Crop.around(keyframe, box, ZOOM_CONTEXT), *(Crop.around(*view) for view in views)]

    def segment(self, region: Region, label: str, parent: Instance | None = None) -> Instance:
        """The thing in a region, lifted from that one view. Raises `NoMaskError`."""
        self.scene.include_view(region.keyframe)
        if (mask := self._propagator.segment(*region, parent)) is None:
            raise NoMaskError(region)
        return self.lift(label, [mask])

    def lift(self, label: str, masks: Sequence[Mask]) -> Instance:
        for mask in masks:
            self.scene.include_view(mask.crop.keyframe)
        return self._propagator.lift(label, masks)

    def propagate(self, instance: Instance, parent: Instance | None = None, enough: float = 1.0) -> Instance:
        """The instance from `views` views, or fewer if they agree with an IoU above `enough`."""
        return self._propagator.propagate(instance, self.views, parent, enough)

    def extend(self, instance: Instance, missing: Region | None = None) -> Instance:
        """The instance with what is in the `missing` region or, failing that, from more views."""
        if missing:
            with suppress(NoMaskError):
                # On its own first: the earlier masks, which left it out, would outvote it.
                piece = self.propagate(self.segment(missing, instance.label))
                return instance if piece.is_empty else self.merge([piece, instance])
        return self._propagator.propagate(instance, max(self.views, len(instance.masks) + EXTRA_VIEWS))

    def merge(self, pieces: Sequence[Instance]) -> Instance:
        return self._propagator.merge(pieces)

    def look_alikes(self, instance: Instance) -> list[Mask]:
        """Others of its kind in the whole of its first keyframe. None, unless the segmenter takes nouns."""
        mask = instance.masks[0]
        whole = Crop.whole(mask.crop.keyframe)
        box = whole.from_keyframe(mask.crop.to_keyframe(mask.box))
        return [
            each for each in self.backends.segmenter.find(whole, instance.label, box) if each.box.iou(box) < SAME_BOX
        ]

    @cached_property
    def _navigator(self) -> Navigator:
        return Navigator(self.scene.keyframes)

    @cached_property
    def _propagator(self) -> MaskPropagator:
        """Made on first use, so that a goal which fails before it needs SAM does not wait for it to load."""
        backends = self.backends
        return MaskPropagator(
            self.scene, self._navigator, backends.segmenter, backends.lifter, self.check, backends.propagation
        )
