"""Finds an earlier part again, with no VLM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.located import LocatedError
from splatscout_ros.mapping import records
from splatscout_ros.objects.identity import lies_on
from splatscout_ros.objects.tracking import find_motion, ghost_rows, is_later
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CARVED_ID
from splatscout_ros.tools.region import NoMaskError

TRIES = 3  # keyframes in which it is sought


@dataclass(frozen=True)
class RefreshPolicy:
    part: Part

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        context.budget.step()
        is_carved = (self.part.gaussians.ids == CARVED_ID).all()  # the map holds nothing to follow it by
        motion = np.eye(4) if is_carved else find_motion(self.part, context.scene)
        if motion is None:
            raise GoalError(Code.NOT_FOUND, f"'{self.part.label}' is neither where it was nor close by")
        points, tools = pose.apply(motion, self.part.cloud.points), context.tools
        if not np.allclose(motion, np.eye(4)):
            tools = replace(tools, scene=self._since_the_move(context.scene, motion))
        for region in tools.views_of(points, TRIES):
            try:
                instance = tools.propagate(tools.segment(region, self.part.label))
            except NoMaskError:
                continue
            if lies_on(instance, points):
                context.budget.report(State.CHECKING, "Found again", overlays.evidence(instance, self.part.id))
                return [instance]
        message = f"no keyframe shows '{self.part.label}' clearly where it now is; look again"
        raise LocatedError(Code.STALE, message, [points])

    def _since_the_move(self, scene: Scene, motion: Floats) -> Scene:
        """The scene without the part's old self, whether in the map or in a keyframe."""
        snapshot = scene.snapshot
        later = is_later(np.array([each.stamp for each in snapshot.keyframes]), self.part, snapshot.newest_stamp)
        kept = records.take(
            scene.records, np.delete(np.arange(len(scene.records)), ghost_rows(self.part, motion, scene))
        )
        return Scene(snapshot.holding(kept, [*compress(snapshot.keyframes, later)]), scene.renderer)
