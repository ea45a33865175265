"""The paper's Lifter, quick and thorough, as a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask, iou
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.tools.map_tools import MapTools
from splatscout_ros.tools.region import Region

ROUNDS = 5
VIEWS_A_ROUND = 6
BOX_PADDING = 0.1  # of the box's longer side
LEAST_IOU = 0.3  # of a new mask with the instance's projection
SETTLED = 0.05  # share of the members that a last round changes

_balances: WeakKeyDictionary[Mask, tuple[Ints, Floats]] = WeakKeyDictionary()


def paper_lift(scene: Scene, masks: Sequence[Mask]) -> Selection:
    """A `Lifter`: a member has more blending weight inside the masks than outside, and its centre in two of them."""
    balance = np.zeros(len(scene.gaussians))
    for mask in masks:
        np.add.at(balance, *_balance(scene, mask))
    rows = np.flatnonzero(balance > 0)
    if len(masks) > 1:
        holding = [mask.crop.camera.sample(mask.pixels, scene.gaussians.means[rows])[0] for mask in masks]
        rows = rows[np.sum(holding, axis=0) >= 2]
    return Selection.of_rows(scene.gaussians, rows)


def relifted(instance: Instance) -> Instance:
    """What the paper's rule makes of the very masks that an instance was lifted from."""
    return Instance(instance.scene, instance.label, instance.masks, paper_lift(instance.scene, instance.masks))


def thorough(tools: MapTools, instance: Instance) -> Instance:
    """The paper's rounds: project into further views, segment there, and lift again until little changes."""
    tried = [mask.crop.keyframe for mask in instance.masks]
    for _ in range(ROUNDS):
        if instance.is_empty:
            break
        views = tools.views_of(instance.points, VIEWS_A_ROUND, tried)
        tried += [view.keyframe for view in views]
        masks = (*instance.masks, *filter(None, (_segmented(tools, instance, view) for view in views)))
        before = instance.selection.rows
        instance = Instance(tools.scene, instance.label, masks, paper_lift(tools.scene, masks))
        if len(np.setxor1d(before, instance.selection.rows)) <= SETTLED * len(before):
            break
    return instance


@dataclass(frozen=True)
class Thorough:
    """A `Policy` that takes each of another's answers through the paper's rounds."""

    policy: Policy
    from_one_view: bool
    """The rounds gather all further views, and the product's Segmenter none."""

    def prepare(self) -> None:
        self.policy.prepare()

    def __call__(self, context: Context) -> Sequence[Instance]:
        if self.from_one_view:
            context = replace(context, tools=replace(context.tools, views=1))
        return [thorough(context.tools, instance) for instance in self.policy(context)]


def _segmented(tools: MapTools, instance: Instance, view: Region) -> Mask | None:
    tools.check()
    crop = Crop.around(*view)
    projection = tools.scene.sight(crop).outline(instance.selection.rows)
    if not projection.any():
        return None
    box = Box.around_mask(projection)
    box = box.padded(BOX_PADDING * max(box.width, box.height)).intersection(crop.camera.intrinsics.box)
    masks = tools.backends.segmenter.segment(crop, [Prompt(box)])[0]
    best = max(masks, key=lambda mask: iou(mask.pixels, projection), default=None)
    return best if best and iou(best.pixels, projection) >= LEAST_IOU else None


def _balance(scene: Scene, mask: Mask) -> tuple[Ints, Floats]:
    """Rows, which may repeat, and their weight inside less that outside, in the keyframe's pixels.

    The paper's masks cover whole frames. Beyond a crop is therefore outside, unless the mask runs into its border.
    """
    if mask not in _balances:
        crop, whole = mask.crop, Crop.whole(mask.crop.keyframe)
        signs = [(crop, np.where(mask.pixels, 1, -1))]
        if not mask.is_cut_off:
            beyond = np.full(whole.size[::-1], -1)
            beyond[whole.from_keyframe(crop.box).whole_pixels().slices] = 0
            signs.append((whole, beyond))
        rows, weights = [], []
        for window, sign in signs:
            raster = scene.sight(window).raster
            rows.append(raster.rows)
            weights.append(raster.accumulate(sign[..., None].astype(np.float32))[:, 0] / window.zoom**2)
        _balances[mask] = np.concatenate(rows), np.concatenate(weights)
    return _balances[mask]
