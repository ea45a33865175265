"""Finds an earlier part again, with no VLM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.navigator import Navigator
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.tracking import find_motion

SAME_SURFACE = 0.015  # metres
LEAST_SHARED = 0.6  # of the new cut's surface that lies on the old part, once that is moved


@dataclass(frozen=True)
class RefreshPolicy:
    part: Part

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, session: Session) -> Sequence[Instance]:
        session.budget.step()
        motion = find_motion(self.part, session.scene)
        if motion is None:
            raise GoalError(Code.NOT_FOUND, f"'{self.part.label}' is neither where it was nor close by")
        points = pose.apply(motion, self.part.cloud.points)
        keyframes = session.scene.keyframes
        if not np.allclose(motion, np.eye(4)):
            keyframes = tuple(keyframe for keyframe in keyframes if keyframe.stamp > self.part.last_seen)
        for view in Navigator(keyframes).views(points, 3) if keyframes else ():
            mask = session.cutter.seed(view.keyframe, view.box)
            if mask is None:
                continue
            instance = session.cutter.follow(session.cutter.lift(self.part.label, [mask]), session.views)
            if (
                not instance.is_empty
                and np.mean(KDTree(points).query(instance.points)[0] < SAME_SURFACE) > LEAST_SHARED
            ):
                session.budget.report(State.CHECKING, "Found again", pictures.evidence(instance, self.part.id))
                return [instance]
        raise GoalError(Code.STALE, f"no keyframe shows '{self.part.label}' clearly where it now is; look again")
