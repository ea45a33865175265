"""The patrol's tables, and whether it met its targets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.patrol.alone import Error
from benchmarks.patrol.route import RATE, Route
from benchmarks.patrol.scenario import Scenario, tick_at
from benchmarks.patrol.trial import Result
from benchmarks.timing import heading, row
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.mapping.keyframe import Keyframe

TOLERANCES = {"in view": 0.005, "last seen": 0.015}  # metres
LEAST_SHARE = 0.95  # of all the goals of a kind, so a refusal is a miss
WRONG = 0.03  # metres


def describe(route: Route) -> None:
    metres = np.linalg.norm(np.diff(route.bases[:, :2, 3], axis=0), axis=1)
    in_rooms = sum(shot is not None for shot in route.shots.values())
    print(
        f"{len(route.bases) / RATE / 60:.1f} minutes, {metres[metres < 1].sum():.0f} m,",
        f"{len(route.shots)} frames ({in_rooms} in rooms). Rooms:",
        ", ".join(f"{visit.upset} and {visit.room}" if visit.upset else str(visit.room) for visit in route.visits),
        flush=True,
    )


def keyframe_table(scenario: Scenario, keyframes: Iterable[Keyframe]) -> None:
    """How far each keyframe's pose, as registered and as TF gave it, puts the handles that it shows from the truth."""
    route, errors = scenario.route, defaultdict[tuple[int, bool], list[Sequence[float]]](list)
    for keyframe in keyframes:
        if shot := route.shots[tick := tick_at(keyframe.stamp)]:
            scan, poses = route.scans[shot.room], (keyframe.camera.world_from_camera, scenario.map_from_camera(tick))
            for sighting in scan.sightings[shot.index]:
                truth = pose.apply(route.placements[shot.room], sighting.centre)
                seen = pose.apply(pose.invert(route.cameras[tick]), truth)
                offsets = [np.linalg.norm(pose.apply(each, seen) - truth) for each in poses]
                errors[shot.room, scenario.is_lost(tick)].append(offsets)
    heading("Keyframes of room", "Sightings", "Median error", "95%", "Worst", "Median by TF")
    for room in range(len(route.scans)):
        errors.setdefault((room, False), [])
    for (room, is_lost), offsets in sorted(errors.items()):
        registered, given = np.transpose(offsets or [(np.nan, np.nan)])
        figures = *np.percentile(registered, (50, 95, 100)), np.median(given)
        row(f"{room} {route.scans[room].name}{', while lost' * is_lost}", len(offsets), *map(_shown, figures))


def goal_tables(results: Sequence[Result], alone: Sequence[Error]) -> bool:
    heading("Minute", "Goal", "Frame", "Room", "Part", "Error", "Alone", "Message")
    for result, own in zip(results, alone, strict=True):
        question, answer = result.question, result.answer
        kind = question.kind + ", moving" * (question.until > question.tick)
        asked = f"{question.tick / RATE / 60:.1f}", kind, question.target_frame, question.room
        row(*asked, result.view.sighting.part, _shown(_error(result)), _shown(own), answer.message)
    heading("Measure", "Patrol", "Alone", "Target")
    is_met = True
    for kind, tolerance in TOLERANCES.items():
        pairs = [(_error(each), own) for each, own in zip(results, alone, strict=True) if each.question.kind == kind]
        hits = [sum(_is_within(error, tolerance) for error in column) for column in zip(*pairs, strict=True)]
        row(f"{kind}, within {_shown(tolerance)}", *(f"{n} of {len(pairs)}" for n in hits), f"{LEAST_SHARE:.0%}")
        is_met &= hits[0] >= LEAST_SHARE * len(pairs)
    wrong = [sum(map(_is_wrong, column)) for column in (map(_error, results), alone)]
    changed = sum(each.answer.code == Code.MAP_CHANGED for each in results)
    row(f"wrong successes, over {_shown(WRONG)}", *wrong, 0)
    row("MAP_CHANGED", changed, "", 0)
    others = (each for each in results if each.answer.code not in (Code.NONE, Code.MAP_CHANGED))
    for (kind, code), count in sorted(Counter((each.question.kind, each.answer.code.name) for each in others).items()):
        row(f"{kind}, {code}", count, "", "any" if kind == "lost" else "")
    return is_met and not wrong[0] and not changed


def _error(result: Result) -> Error:
    return result.answer.code.name if result.error is None else result.error


def _is_within(error: Error, tolerance: float) -> bool:
    return not isinstance(error, str) and error <= tolerance


def _is_wrong(error: Error) -> bool:
    return not isinstance(error, str) and error > WRONG


def _shown(error: Error) -> str:
    return error if isinstance(error, str) else f"{1000 * error:,.1f} mm"
