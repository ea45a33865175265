"""The error that lifting has by itself: the same goals in each room mapped alone, with true poses."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.patrol.route import FIRST_FRAMES, LATER_FRAMES, Route
from benchmarks.patrol.scans import LENS, Scan, Sighting
from benchmarks.patrol.scenario import stamp_at
from benchmarks.patrol.trial import Result
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal, ImageBox
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

ORDER = FIRST_FRAMES + LATER_FRAMES

type Error = float | str
"""Metres, or the code of a refusal."""


def errors_alone(route: Route, results: Sequence[Result], settings: Settings) -> list[Error]:
    """Each goal is asked after those frames of its room that the patrol had taken by then."""
    goals, tools = [_goal(route, result) for result in results], Scout(settings).tools
    errors: dict[tuple[Scan, str], Error] = {}
    for scan in dict.fromkeys(route.scans):
        path = scan.folder / "alone.json"
        known, scout, added = _read(path), Scout(settings), 0
        scout.tools = tools
        for _, key, seen, boxed, sighting in sorted((goal for goal in goals if goal[0] is scan), key=lambda g: g[2]):
            if key not in known:
                for number, index in enumerate(ORDER[added:seen], added):
                    camera = Camera(LENS, scan.true_poses[index])
                    scout.add(Frame(str(index), stamp_at(number), camera, *scan.images(index)))
                added = seen
                outcome = scout.ground(Goal(sighting.part, image_box=ImageBox(sighting.box, stamp=stamp_at(boxed))))
                offsets = (float(np.linalg.norm(part.pose[:3, 3] - sighting.centre)) for part in outcome.parts)
                known[key] = next(offsets, outcome.code.name)
                path.write_text(json.dumps(known))
            errors[scan, key] = known[key]
    return [errors[goal[:2]] for goal in goals]


def _goal(route: Route, result: Result) -> tuple[Scan, str, int, int, Sighting]:
    """Its scan, its key in the cache, how many frames of `ORDER` came before it, and which of them is boxed."""
    question, (tick, sighting) = result.question, result.view
    seen = sum(each <= question.tick for visit in route.visits if visit.room == question.room for each in visit.ticks)
    boxed = ORDER.index(route.shots[tick].index)
    return route.scans[question.room], f"{sighting.part} in frame {boxed} of {seen}", seen, boxed, sighting


def _read(path: Path) -> dict[str, Error]:
    return json.loads(path.read_text()) if path.exists() else {}
