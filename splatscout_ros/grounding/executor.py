"""Serves one goal on the live map."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.finish import finished
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.grounding.live_map import LiveMap
from splatscout_ros.grounding.pointing import hint_of
from splatscout_ros.grounding.policy import OperatorPolicy, hinted_keyframe, offering
from splatscout_ros.grounding.refresh import RefreshPolicy
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.grounding.traces import keep_trace
from splatscout_ros.objects.placement import TiedPart, as_answer
from splatscout_ros.objects.tracking import is_contradicted
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings import Settings


class GoalExecutor:
    """Works on the map as it is when this is made. Only one may run at a time."""

    def __init__(self, budget: Budget, live: LiveMap, tools: Toolkit, settings: Settings) -> None:
        self._budget, self._live, self._tools, self._settings = budget, live, tools, settings
        goal, box = budget.goal, budget.goal.image_box
        with live.lock:
            self._mapper, self._objects, self._snapshot = live.mapper, live.objects, live.snapshot()
            self._robot = live.mapper.localization()
            self._boxed = live.mapper.log.find(box.frame_id, box.stamp) if box else None
        if goal.robot is not None:
            budget.goal = replace(goal, robot=pose.invert(self._snapshot.frame_from_world) @ goal.robot)
        elif self._robot.recent:
            budget.goal = replace(goal, robot=self._robot.recent[-1].frame.camera.body)

    def run(self, synchronize: Callable[[], object]) -> Outcome:
        outcome = run.conclude(
            lambda: self._answer(synchronize), self._budget, self._snapshot, self._robot, self._settings.map
        )
        candidates = tuple(as_answer(each, self._snapshot, self._robot) for each in outcome.candidates)
        outcome = replace(outcome, candidates=candidates)
        trace_id = keep_trace(self._budget.goal.query, outcome, self._settings.goal.trace_megabytes)
        return replace(outcome, trace_id=trace_id)

    def _answer(self, synchronize: Callable[[], object]) -> tuple[Part, ...]:
        goal, snapshot, tools = self._budget.goal, self._snapshot, self._tools
        earlier = self._objects.get(goal.object_id)[0] if goal.object_id else None
        run.check_goal(replace(goal, query=earlier.part.label) if earlier else goal, self._settings.goal, snapshot)
        hints = [*goal.hints, *([hint_of(goal.image_box, self._boxed, snapshot.keyframes)] if goal.image_box else [])]
        for hint in hints:
            hinted_keyframe(hint, snapshot.keyframes)
        scene = Scene(snapshot, tools.renderer, partial=True)
        context = Context.of(self._budget, scene, tools, self._settings.segmenter.views)
        given = RefreshPolicy(earlier.in_(snapshot)) if earlier else OperatorPolicy(hints) if hints else None
        instances = (given or tools.policy)(context)
        with offering(lambda: instances):
            tied = [
                TiedPart.of(replace(part, id=goal.object_id or part.id), snapshot, instance.keyframe_names)
                for part, instance in zip(finished(instances, context, self._settings), instances, strict=True)
            ]
            self._budget.check()
            synchronize()
            return self._confirmed(tied, scene)

    def _confirmed(self, tied: Sequence[TiedPart], then: Scene) -> tuple[Part, ...]:
        """The parts as they lie now, remembered as objects, unless what happened meanwhile makes them wrong."""
        with self._live.lock:
            if self._mapper is not self._live.mapper:
                raise GoalError(Code.MAP_CHANGED, "the map was reset or replaced during the goal; send it again")
            now, robot = self._live.snapshot(), self._mapper.localization()
        parts = [each.in_(now) for each in tied]
        new = [keyframe for keyframe in now.keyframes if keyframe.number > then.snapshot.revision]
        for part in parts:
            showing = [keyframe.frame() for keyframe in new if keyframe.sees(part.pose[None, :3, 3])[0]]
            if is_contradicted(part, [*showing, *(each.frame for each in robot.recent)], then.accuracy):
                raise GoalError(Code.STALE, f"newer depth shows that '{part.label}' has moved; send the goal again")
        for each in tied:
            self._objects.put(each, self._budget.goal.max_age)
        return tuple(as_answer(each, now, robot) for each in parts)
