"""A goal from start to end: the checks before and after the policy, and its outcome."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from splatscout_ros.errors import Code, GoalError, SplatScoutError, code_of, one_line
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.context import Budget
from splatscout_ros.grounding.goal import Goal, Outcome, check_text
from splatscout_ros.grounding.located import CURABLE, LocatedError, place_of
from splatscout_ros.grounding.policy import NoAnswerError
from splatscout_ros.manipulation.next_view import DEFAULT_VIEWS, WIDE_VIEWS, next_views
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.placement import frame_from_world_at
from splatscout_ros.perception.describe import describe, geometry_fault
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.things import separate_things
from splatscout_ros.perception.part import Part
from splatscout_ros.settings.grounding import GoalSettings
from splatscout_ros.settings.mapping import MapSettings

MAX_CANDIDATES = 5
LIMITS = ("timeout", "max_steps", "max_age", "context_radius")

_log = logging.getLogger(__name__)


def with_defaults(goal: Goal, settings: GoalSettings) -> Goal:
    defaults = {name: getattr(goal, name) or getattr(settings, name) for name in LIMITS}
    query = " ".join(goal.query.replace("\ufeff", " ").split())
    return replace(goal, query=query or ("part" if goal.image_box else ""), **defaults)


def check_goal(goal: Goal, settings: GoalSettings, snapshot: MapSnapshot) -> None:
    """Refuse, before any model is loaded, a goal that cannot be served."""
    if not any(character.isalnum() for character in goal.query):
        raise GoalError(Code.INVALID_GOAL, 'the query is empty; name a thing, as in "the handle of the top drawer"')
    check_text(goal.query)
    if len(goal.query) > settings.max_query_length:
        raise GoalError(Code.INVALID_GOAL, f"the query is longer than {settings.max_query_length} characters")
    try:
        GoalSettings(**{name: getattr(goal, name) for name in LIMITS})
    except ValueError as error:
        first = error.errors()[0]  # type: ignore[attr-defined]
        raise GoalError(Code.INVALID_GOAL, f"{first['loc'][0]}: {first['msg']}") from None
    if not snapshot.size or not snapshot.keyframe_count:
        raise GoalError(Code.MAP_NOT_READY, "the map is empty: no frame with depth and a pose has reached it")


def to_parts(instances: Sequence[Instance], goal: Goal, snapshot: MapSnapshot) -> tuple[Part, ...]:
    """The parts of an answer, if every one is fit to act on."""
    if not instances:
        raise GoalError(Code.NOT_FOUND, "nothing in the map fits the query")
    for instance in instances:
        if instance.pieces == 1 and (count := len(separate_things(instance.masks[0]))) > 1:
            raise GoalError(Code.AMBIGUOUS, f"'{instance.label}' is {count} separate things; name or box one of them")
        fault = geometry_fault(instance)
        if (fault or len(instance.masks) == 1) and instance.displacement < 0:  # one view may show half of it
            message = f"something new stands in front of '{instance.label}'; look again"
            raise LocatedError(Code.STALE, message, [place_of(instance)])
        if fault:
            if instance.displacement > 0:
                raise GoalError(Code.NOT_FOUND, f"'{instance.label}' is in older images, but has gone since")
            message = f"'{instance.label}' is in the images, but {fault}; look closer"
            raise LocatedError(Code.POOR_GEOMETRY, message, [place_of(instance)])
    parts = tuple(describe(instance, goal.context_radius) for instance in instances)
    check_age(parts, goal, snapshot)
    return parts


def check_age(parts: Sequence[Part], goal: Goal, snapshot: MapSnapshot) -> None:
    now = snapshot.newest_stamp if goal.now is None else goal.now
    if old := {part: message for part in parts if (message := _staleness(part, now, goal))}:
        raise LocatedError(Code.STALE, next(iter(old.values())), [part.cloud.points for part in old])


def _staleness(part: Part, now: int, goal: Goal) -> str:
    """Why its last sighting will not do, or nothing."""
    age = (now - part.last_seen) / 1e9
    if goal.max_age and age < -max(goal.max_age, goal.timeout):
        return f"'{part.label}' was last seen before the clock started again; look at it"
    if goal.max_age and age > goal.max_age:
        return f"'{part.label}' was last seen {age:.1f} s ago; look at it again"
    return ""


def conclude(
    work: Callable[[], tuple[Part, ...]],
    budget: Budget,
    snapshot: MapSnapshot,
    robot: Localization,
    limits: MapSettings,
) -> Outcome:
    """Do a goal's `work`, and turn whatever comes of it into an outcome. Its views are in the map's frame."""
    try:
        outcome = Outcome(Code.NONE, parts=work())
    except Exception as error:
        code, message = _code_of(error)
        views = _views(error, snapshot, robot, limits)
        outcome = Outcome(code, message, candidates=_candidates(error, budget.goal), suggested_views=views)
    return replace(
        outcome,
        map_id=snapshot.map_id,
        map_revision=snapshot.revision,
        seconds=budget.elapsed,
        steps=budget.steps,
        tokens=budget.tokens,
        encodings=budget.encodings,
        trace=tuple(budget.trace),
    )


def _code_of(error: Exception) -> tuple[Code, str]:
    code = code_of(error, bad_input=Code.VLM_CONFIG)  # the settings name a model or a device that cannot be had
    if isinstance(error, SplatScoutError):
        return code, str(error)
    if code == Code.OUT_OF_MEMORY:
        return code, "out of memory; lower map.max_gaussians or the models' cache_megabytes"
    _log.error("a goal failed unexpectedly", exc_info=error)
    return code, one_line(f"{type(error).__name__}: {error}")


def _candidates(error: Exception, goal: Goal) -> tuple[Part, ...]:
    if isinstance(error, NoAnswerError) and error.code != Code.CANCELED:
        with suppress(Exception):  # what ended the goal may strike again, and the first failure is the one to report
            lifted = [instance for instance in error.candidates if not instance.is_empty]
            return tuple(describe(instance, goal.context_radius) for instance in lifted[:MAX_CANDIDATES])
    return ()


def _views(error: Exception, snapshot: MapSnapshot, robot: Localization, limits: MapSettings) -> tuple[Floats, ...]:
    """Of the places that a failure names or, if it names none, of its candidates."""
    if not isinstance(error, LocatedError) or error.code not in CURABLE:
        return ()
    try:
        candidates = error.candidates[:MAX_CANDIDATES] if isinstance(error, NoAnswerError) else ()
        if not (places := [each for each in error.places or map(place_of, candidates) if len(each)]):
            return ()
        frame_from_world = frame_from_world_at(places[0], snapshot, robot)
        config = WIDE_VIEWS if error.code == Code.STALE else DEFAULT_VIEWS
        return tuple(frame_from_world @ view for view in next_views(places, snapshot.keyframes, limits, config))
    except Exception:  # the first failure is the one to report
        _log.exception("no view could be suggested")
        return ()
