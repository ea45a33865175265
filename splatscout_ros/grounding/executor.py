"""Serves one goal on the live map."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.finish import finished
from splatscout_ros.grounding.goal import Hint, Outcome, State
from splatscout_ros.grounding.live_map import LiveMap, Moment
from splatscout_ros.grounding.pointing import hint_of
from splatscout_ros.grounding.policy import NoAnswerError, OperatorPolicy, Policy, hinted_keyframe, offering
from splatscout_ros.grounding.refresh import RefreshPolicy
from splatscout_ros.grounding.region import RegionPolicy
from splatscout_ros.grounding.repeats.memory import question_of
from splatscout_ros.grounding.repeats.recall import recalled, remember
from splatscout_ros.grounding.scope import Scope, check_pointing
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.grounding.traces import keep_trace
from splatscout_ros.objects.association import Association
from splatscout_ros.objects.ids import UNNAMED
from splatscout_ros.objects.placement import TiedPart, as_answer
from splatscout_ros.objects.presence import witnesses
from splatscout_ros.objects.tracking import is_contradicted
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings import Settings

_log = logging.getLogger(__name__)


class GoalExecutor:
    """Works on the map as it is when this is made. Only one may run at a time."""

    def __init__(
        self, budget: Budget, live: LiveMap, tools: Toolkit, settings: Settings, synchronize: Callable[[], object]
    ) -> None:
        self._budget, self._live, self._tools, self._settings = budget, live, tools, settings
        self._synchronize = synchronize
        goal, box = budget.goal, budget.goal.image_box
        with live.lock:
            self._then = then = live.moment()
            self._boxed = live.mapper.log.find(box.frame_id, box.stamp) if box else None
        if goal.robot is not None:
            budget.goal = replace(goal, robot=pose.invert(then.snapshot.frame_from_world) @ goal.robot)
        elif then.robot.recent:
            budget.goal = replace(goal, robot=then.robot.recent[-1].frame.camera.body)

    def run(self) -> Outcome:
        outcome = run.conclude(self._answer, self._budget, self._then.snapshot, self._then.robot, self._settings.map)
        outcome = replace(outcome, candidates=self._offered(outcome.candidates))
        trace_id = keep_trace(self._budget.goal.query, outcome, self._settings.goal.trace_megabytes)
        return replace(outcome, trace_id=trace_id)

    def _answer(self) -> tuple[Part, ...]:
        goal, then = self._budget.goal, self._then
        check_pointing(goal)
        is_pointed = not goal.query and bool(goal.object_id or goal.region)
        run.check_goal(replace(goal, query=UNNAMED) if is_pointed else goal, self._settings.goal, then.snapshot)
        hints = self._hints()
        then.review(lambda: self._tools.renderer, wait=True)
        then.answers.catch_up(then.snapshot)
        if is_pointed and goal.object_id:
            refresh = RefreshPolicy.of(then.objects.get(goal.object_id), then.snapshot, self._association.witnesses)
            return self._search(refresh, None, object_id=goal.object_id)
        scope, question = self._scope(), question_of(goal, hints, self._settings, self._tools)
        if parts := recalled(question, self._budget, then, self._settings):
            self._budget.report(State.CHECKING, "Answered before, and nothing new bears on it")
            with suppress(GoalError):
                return self._as_answers(parts, self._confirmed(parts))
        then.answers.discard(question)
        if scope and is_pointed:
            known = self._association.filling(scope.box.pose, scope.box.size)
            return self._search(RegionPolicy(scope, known), scope, question)
        return self._search(OperatorPolicy(hints) if hints else self._tools.policy, scope, question)

    def _hints(self) -> list[Hint]:
        goal, snapshot = self._budget.goal, self._then.snapshot
        hints = [*goal.hints, *([hint_of(goal.image_box, self._boxed, snapshot.keyframes)] if goal.image_box else [])]
        for hint in hints:
            hinted_keyframe(hint, snapshot.keyframes)
        return hints

    def _scope(self) -> Scope | None:
        goal, then = self._budget.goal, self._then
        if goal.object_id:
            return Scope.of_object(goal.object_id, then.objects.part(goal.object_id, then.snapshot))
        return Scope.of_region(goal.region, then.snapshot) if goal.region else None

    def _search(self, policy: Policy, scope: Scope | None, question: str = "", object_id: str = "") -> tuple[Part, ...]:
        """Only what passes every check becomes an object."""
        budget, then, association = self._budget, self._then, self._association
        context = Context.of(budget, association.scene, self._tools, self._settings.segmenter.views, scope)
        instances = found = policy(context)
        if scope and found and not (instances := [x for x in found if x.is_empty or scope.holds(x.points)]):
            raise NoAnswerError(Code.NOT_FOUND, f"what fits the query is not {scope.name}", found)
        with offering(lambda: instances):
            parts = finished(instances, context, self._settings)
            now = self._confirmed([TiedPart.of(each, then.snapshot) for each in parts])
        if object_id:
            then.objects.get(object_id)  # it may have been forgotten meanwhile
        admitted = [association.admit(each, object_id, budget.goal.max_age) for each in parts]
        if question:
            remember(question, admitted, context, then)
        return self._as_answers([tied for tied, _ in admitted], now)

    def _confirmed(self, tied: Sequence[TiedPart]) -> Moment:
        """The map as it is now, unless what has happened meanwhile makes the parts wrong."""
        self._budget.check()
        self._synchronize()
        now = self._live.moment()
        if now.objects is not self._then.objects:
            raise GoalError(Code.MAP_CHANGED, "the map was reset or replaced during the goal; send it again")
        new = now.snapshot.keyframes_since(self._then.snapshot.revision)
        for part in (each.in_(now.snapshot) for each in tied):
            showing = [keyframe.frame() for keyframe in new if keyframe.sees(part.pose[None, :3, 3])[0]]
            frames = [*showing, *(each.frame for each in now.robot.recent)]
            if frames and is_contradicted(part, frames, now.snapshot.accuracy_about(part.cloud.points)):
                message = f"newer depth shows that '{part.label}' has moved; send the goal again"
                raise GoalError(Code.STALE, message)
        return now

    def _as_answers(self, tied: Sequence[TiedPart], now: Moment) -> tuple[Part, ...]:
        return tuple(as_answer(each.in_(now.snapshot), now.snapshot, now.robot) for each in tied)

    def _offered(self, candidates: Sequence[Part]) -> tuple[Part, ...]:
        """One for each thing, with an id that a following goal can name."""
        offered: dict[str, Part] = {}
        for candidate in candidates:
            try:
                candidate = self._association.offer(candidate)
            except Exception:  # the goal's own failure is the one to report
                _log.exception("a candidate could not be kept")
            offered.setdefault(candidate.id, as_answer(candidate, self._then.snapshot, self._then.robot))
        return tuple(offered.values())

    @cached_property
    def _association(self) -> Association:
        then = self._then
        scene = Scene(then.snapshot, self._tools.renderer, partial=True)
        return Association(then.objects, scene, witnesses(then.snapshot, then.robot, since=0))
