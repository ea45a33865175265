"""The goals of a patrol: which handle or knob is boxed, in which frame, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.patrol.localisation import POST_DATING
from benchmarks.patrol.route import RATE, Route, Visit
from benchmarks.patrol.scans import Sighting

type Kind = Literal["in view", "last seen", "lost"]

MAP, BASE = "map", "base_link"
REACH = 1.5  # metres, within which a part must have been seen to be asked for
LEAST_VIEWS = 3
MOST_DELAY = 4  # visits, before a room is asked about
LONGEST_DRIVE = 15 * RATE  # ticks for which the robot goes on during a goal


class View(NamedTuple):
    tick: int
    sighting: Sighting


@dataclass(frozen=True, eq=False)
class Question:
    kind: Kind
    target_frame: str
    room: int
    views: list[View]
    """Of one part, best first. The first whose frame can still be named is boxed."""
    tick: int
    """After which it is sent."""
    until: int
    """The tick at which the clock stops until it is answered."""


def questions(route: Route, rng: np.random.Generator) -> list[Question]:
    """Two for each visit, every second one while the robot drives on; and three each time that it is lost."""
    asked = []
    for number, visit in enumerate(route.visits):
        asked += _in_view(route, visit, number % 2 == 1, rng), _last_seen(route, number, number % 2 == 0, rng)
        if visit.upset:
            asked += _lost(route, number, rng)
    return sorted(asked, key=lambda question: question.tick)


def _in_view(route: Route, visit: Visit, is_moving: bool, rng: np.random.Generator) -> Question:
    """The robot drives on only for as long as the part stays in view."""
    ticks, choices = _localised(visit), []
    for views in _views(route, ticks).values():
        showing = {view.tick for view in views}
        for view in views[0 if visit.is_revisit else LEAST_VIEWS - 1 :]:
            *_, last = takewhile(showing.__contains__, ticks[ticks.index(view.tick) :])
            if view.sighting.distance <= REACH and (last > view.tick or not is_moving):
                choices.append(
                    Question("in view", BASE, visit.room, [view], view.tick, last if is_moving else view.tick)
                )
    return choices[rng.integers(len(choices))]


def _last_seen(route: Route, number: int, is_moving: bool, rng: np.random.Generator) -> Question:
    """From a later visit to another room or, for want of one, from the last corridor."""
    room = route.visits[number].room
    later = [visit for visit in route.visits[number + rng.integers(1, MOST_DELAY + 1) :] if visit.room != room]
    ticks = _localised(later[0]) if later else [tick for tick in route.shots if tick > route.visits[-1].ticks[-1]]
    tick = int(rng.choice(ticks[:-1]))
    until = min(tick + LONGEST_DRIVE, ticks[-1]) if is_moving else tick
    return Question("last seen", MAP, room, _remembered(route, room, tick, rng), tick, until)


def _lost(route: Route, number: int, rng: np.random.Generator) -> Iterator[Question]:
    """What the camera shows, in either frame; and where a part of the room before lies from the base."""
    visit, before = route.visits[number], route.visits[number - 1].room
    tick = visit.found - 1
    nearest = min(_views(route, [tick]).values(), key=lambda views: views[0].sighting.distance)
    yield from (Question("lost", frame, visit.room, nearest, tick, tick) for frame in (BASE, MAP))
    yield Question("lost", BASE, before, _remembered(route, before, visit.arrival, rng), tick, tick)


def _remembered(route: Route, room: int, now: int, rng: np.random.Generator) -> list[View]:
    ticks = [tick for visit in route.visits if visit.room == room for tick in _localised(visit) if tick < now]
    parts = [sorted(views, key=lambda view: view.sighting.distance) for views in _views(route, ticks).values()]
    parts = [views for views in parts if len(views) >= LEAST_VIEWS and views[0].sighting.distance <= REACH]
    return parts[rng.integers(len(parts))]


def _localised(visit: Visit) -> list[int]:
    return [tick for tick in visit.ticks if tick >= visit.found + POST_DATING]


def _views(route: Route, ticks: Iterable[int]) -> dict[str, list[View]]:
    """Of each part, in the frames of one room at these ticks."""
    views: dict[str, list[View]] = {}
    for tick in ticks:
        room, index = route.shots[tick]
        for sighting in route.scans[room].sightings[index]:
            views.setdefault(sighting.part, []).append(View(tick, sighting))
    return views
