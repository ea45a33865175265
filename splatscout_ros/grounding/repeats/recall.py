"""Puts an answer into the memory, and takes it out again if it still holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.errors import DamagedMapError, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget, Context, robot_of
from splatscout_ros.grounding.live_map import Moment
from splatscout_ros.grounding.repeats.memory import Answer, Grounds
from splatscout_ros.grounding.repeats.recheck import rechecked
from splatscout_ros.mapping.pages import Page
from splatscout_ros.objects.family import as_parent
from splatscout_ros.objects.placement import TiedPart
from splatscout_ros.settings import Settings


@dataclass(frozen=True)
class RecallConfig:
    same_pose: tuple[float, float] = 0.02, 0.02
    """Metres and radians within which the robot has not moved."""


CONFIG = RecallConfig()


def remember(question: str, parts: Sequence[tuple[TiedPart, Page]], context: Context, then: Moment) -> None:
    """A goal that points, and names no landmark, rests only on the place that it points at."""
    goal, scope, first = context.budget.goal, context.scope, parts[0][0]
    robot = pose.invert(first.part.pose) @ context.robot if context.budget.has_asked_for_robot else None
    centre, reach = first.part.pose[:3, 3], None
    if goal.hints or goal.image_box or (scope and not goal.query) or context.budget.is_local:
        balls = [(tied.part.pose[:3, 3], float(np.linalg.norm(tied.part.size)) / 2) for tied, _ in parts]
        balls += [(scope.box.pose[:3, 3], scope.radius)] if scope else []
        reach = goal.context_radius + float(max(np.linalg.norm(each - centre) + radius for each, radius in balls))
    grounds = Grounds(then.snapshot.revision, then.snapshot.next_id, first.ties, centre, reach, robot)
    then.answers.put(question, Answer.of(grounds, [page for _, page in parts]))


def recalled(question: str, budget: Budget, then: Moment, settings: Settings) -> list[TiedPart]:
    """The parts of the earlier answer, as they lie in the snapshot. There are none if the map must be searched."""
    goal, snapshot, answer = budget.goal, then.snapshot, then.answers.get(question)
    if goal.afresh or not settings.goal.reuse_answers or not answer:
        return []
    try:
        grounds, earlier, parts = answer.grounds, answer.parts(), []
    except DamagedMapError:
        return []
    for tied in earlier:
        part = tied.in_(snapshot)
        entry = then.objects.present(part.id)
        if not entry or entry.record.has_moved:
            return []
        if entry.record.joint.source != part.joint.source:
            return []
        whole = then.objects.present(entry.record.parent_id)
        if part.parent_id != (whole.id if whole else ""):
            if part.parent or not whole:
                return []
            part = replace(part, parent=as_parent(whole.part(snapshot), part))
        if snapshot.revision != grounds.revision:
            if not (checked := rechecked(part, grounds.next_id, snapshot, settings.gripper)):
                return []
            part = checked
        parts.append(part)
    if grounds.robot is not None:
        moved = pose.separation(parts[0].pose @ grounds.robot, robot_of(goal, snapshot.keyframes))
        if np.greater(moved, CONFIG.same_pose).any():
            return []
    try:
        run.check_age(parts, goal, snapshot)
    except GoalError:  # a search may yet find newer views of it
        return []
    for part in parts:
        entry = then.objects.get(part.id)
        if (entry.record.last_seen, entry.record.max_age) != (part.last_seen, goal.max_age):
            then.objects.update(entry, last_seen=part.last_seen, max_age=goal.max_age)
    return [TiedPart.of(part, snapshot) for part in parts]
