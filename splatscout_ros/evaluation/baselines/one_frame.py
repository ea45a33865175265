"""The baseline that a robot engineer would try first: one frame, one box, SAM, its depth, and principal axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.grounding.policy import hinted_keyframe
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.shape.axes import OrientedBox
from splatscout_ros.splats.culling import rows_in_view

SAM_SIDE = 1024  # pixels: SAM's own size, which a whole frame needs


class WholeFrame(Crop):
    """A crop at the photograph's own resolution."""

    @property
    def zoom(self) -> float:
        return 1.0


@dataclass(frozen=True)
class OneFrame:
    """A `Policy` that takes, for each box, the mask that SAM scores highest on the whole frame."""

    hints: Sequence[Hint]

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        instances = []
        for hint in self.hints:
            context.budget.step()
            frame = WholeFrame.whole(hinted_keyframe(hint, context.scene.keyframes))
            box = frame.from_keyframe(hint.box)
            masks = [mask for mask in context.tools.backends.segmenter.segment(frame, [Prompt(box)])[0] if mask.area]
            if masks:
                best = max(masks, key=lambda mask: (mask.score, mask.box.iou(box)))
                instances.append(context.tools.lift(context.query, [best]))
        return instances


def back_project(scene: Scene, masks: Sequence[Mask]) -> Selection:
    """A `Lifter` that uses one mask: the map's Gaussians that lie where its pixels' measured depth is."""
    mask = masks[0]
    rows = rows_in_view(scene.gaussians, mask.crop.camera)
    measured, depth, _ = mask.crop.camera.sample(mask.crop.depth * mask.pixels, scene.gaussians.means[rows])
    return Selection.of_rows(
        scene.gaussians, rows[(measured > 0) & (abs(measured - depth) < mask.crop.accuracy.tolerance(depth))]
    )


def measured_points(instance: Instance) -> Floats:
    """(N, 3) the pixels of an instance's first mask, at their measured depth."""
    mask = instance.masks[0]
    return mask.crop.camera.surface(mask.crop.depth, mask.pixels)


def principal_box(points: Floats, eye: Floats) -> OrientedBox:
    """The tight box of (N, 3) points along their principal axes.

    Of the two shorter axes, the approach is the one nearer the line of sight from (3,) `eye`.
    """
    centre, axes, _ = principal_axes(points)
    *shorter, long_axis = axes[::-1]
    approach = max(shorter, key=lambda axis: abs(axis @ (centre - eye)))
    approach = approach * (np.sign(approach @ (centre - eye)) or 1)
    rotation = np.column_stack([long_axis, np.cross(approach, long_axis), approach])
    along = points @ rotation
    middle = (along.min(axis=0) + along.max(axis=0)) / 2
    return OrientedBox(pose.from_rotation(rotation, rotation @ middle), np.ptp(along, axis=0), True, True)
