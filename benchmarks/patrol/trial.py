"""Plays a scenario to a driver, and measures the answers against the truth."""

import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from benchmarks.patrol.questions import BASE, Question, View
from benchmarks.patrol.route import RATE
from benchmarks.patrol.scenario import SENSOR, Scenario, stamp_at, tick_at
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.goal import ImageBox
from splatscout_ros.scout import Scout

RECENT_FRAMES = 2000  # that an `image_box` may name, beside the keyframes


class Answer(NamedTuple):
    code: Code
    message: str = ""
    position: Floats | None = None
    """(3,) in the target frame, if the code is NONE."""
    stamp: int = 0


class Result(NamedTuple):
    question: Question
    view: View
    answer: Answer
    error: float | None
    """Metres, if the code is NONE."""


class Driver(Protocol):
    saved: Path

    def start(self) -> None:
        """On the saved map, if there is one."""

    def stop(self) -> None:
        """Map what is left, and save."""

    def feed(self, tick: int) -> None: ...

    def catch_up(self) -> None:
        """Wait until all that was fed is in the map."""

    def send(self, label: str, image_box: ImageBox, target_frame: str) -> None: ...

    def answer(self, wait: float | None) -> Answer | None:
        """The goal's, if it comes within so many seconds. None waits for as long as it takes."""


class Trial:
    """Time runs as fast as the driver takes it, but no faster than real time during a goal."""

    def __init__(self, scenario: Scenario, driver: Driver) -> None:
        self._scenario, self._driver = scenario, driver
        self._recent = deque[int](maxlen=RECENT_FRAMES)
        self._saved_keyframes = set[int]()
        self._running: tuple[Question, View] | None = None

    def run(self, questions: Sequence[Question]) -> Iterator[Result]:
        route, driver, began = self._scenario.route, self._driver, time.monotonic()
        arrivals = {visit.arrival: visit for visit in route.visits}
        driver.start()
        for tick in range(len(route.bases)):
            if visit := arrivals.get(tick):
                upset = f", after a {visit.upset}" if visit.upset else ""
                print(f"{time.monotonic() - began:4.0f} s: room {visit.room}{upset}", file=sys.stderr)
                if visit.upset == "restart":
                    self._restart()
            if due := [question for question in questions if question.tick == tick]:
                yield from self._collect(None)
                driver.catch_up()  # or a node could date this tick's TF by a clock that is seconds behind
            driver.feed(tick)
            self._recent += [tick] if tick in route.shots else []
            for question in due:
                yield from self._collect(None)
                self._send(question)
            yield from self._collect(1 / RATE if self._running and tick < self._running[0].until else None)
        driver.stop()

    def _restart(self) -> None:
        self._driver.stop()
        self._saved_keyframes = {tick_at(each.stamp) for each in Scout.open(self._driver.saved).snapshot().keyframes}
        self._recent.clear()
        self._driver.start()

    def _send(self, question: Question) -> None:
        known = self._saved_keyframes.union(self._recent)
        view = next((view for view in question.views if view.tick in known), question.views[0])
        self._driver.catch_up()
        image_box = ImageBox(view.sighting.box, SENSOR, stamp_at(view.tick))
        self._driver.send(view.sighting.part, image_box, question.target_frame)
        self._running = question, view

    def _collect(self, wait: float | None) -> Iterator[Result]:
        if self._running and (answer := self._driver.answer(wait)):
            (question, view), self._running = self._running, None
            yield Result(question, view, answer, self._error(question, view, answer))

    def _error(self, question: Question, view: View, answer: Answer) -> float | None:
        if answer.position is None:
            return None
        route = self._scenario.route
        truth = pose.apply(route.placements[question.room], view.sighting.centre)
        if question.target_frame == BASE:
            truth = pose.apply(pose.invert(route.bases[tick_at(answer.stamp)]), truth)
        return float(np.linalg.norm(answer.position - truth))
