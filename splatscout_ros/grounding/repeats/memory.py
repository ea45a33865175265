"""The latest answers, each for as long as no keyframe shows anything that could change it."""

import hashlib
import math
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from splatscout_ros.errors import DamagedMapError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.grounding.repeats.news import Baseline
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.encoding import decode, encode
from splatscout_ros.objects.placement import TiedPart, Ties
from splatscout_ros.settings import Settings


@dataclass(frozen=True)
class MemoryConfig:
    answers: int = 32
    keyframes: int = 300
    """New ones, after which every answer is dropped, so that the keyframes which they replace can be let go."""


CONFIG = MemoryConfig()


@dataclass(frozen=True, eq=False)
class Grounds:
    """What an answer rests on, beside the keyframes."""

    revision: int
    next_id: int
    """Both the map's."""
    ties: Ties
    centre: Floats
    """(3,) of the first part, in the world of those."""
    reach: float | None
    """Metres from there, beyond which nothing bears on it. None if anything may."""
    robot: Floats | None
    """(4, 4) in the first part's frame, if the policy asked for it."""


@dataclass(frozen=True, eq=False)
class Answer:
    pages: tuple[Page, ...]
    """Its grounds, then each part."""

    @classmethod
    def of(cls, grounds: Grounds, parts: Sequence[Page]) -> "Answer":
        return cls((encode(grounds), *parts))

    @cached_property
    def grounds(self) -> Grounds:
        return decode(self.pages[0], Grounds, "an earlier answer")

    def parts(self) -> list[TiedPart]:
        return [decode(each, TiedPart, "an earlier answer") for each in self.pages[1:]]


def question_of(goal: Goal, hints: Sequence[Hint], settings: Settings, tools: Toolkit) -> str:
    """A digest of all that an answer depends on, but for the map, the robot's pose and the time."""
    region = goal.region and (goal.region.pose.tolist(), goal.region.size.tolist())
    asked = goal.query, hints, goal.object_id, region, goal.context_radius, goal.max_steps
    return hashlib.sha256(
        repr((asked, settings.segmenter.views, settings.gripper, tools.edition, _version())).encode()
    ).hexdigest()[:32]


class AnswerMemory:
    """Goals use it one at a time, while other threads add frames and save."""

    def __init__(self, start: MapSnapshot) -> None:
        self._answers = {question: Answer(pages) for question, pages in start.objects.answers.items()}
        """The oldest first."""
        self._baseline = Baseline(start) if self._answers else None
        self._examined, self._keyframes = start.revision, 0
        """The revision up to which no keyframe has news for any answer, and the keyframes since the baseline."""
        self._lock = threading.Lock()

    def note_keyframe(self) -> None:
        with self._lock:
            self._keyframes += 1
            if self._keyframes > CONFIG.keyframes:
                self._answers, self._baseline = {}, None

    def catch_up(self, snapshot: MapSnapshot) -> None:
        """Drop each answer that the keyframes up to a snapshot could change."""
        with self._lock:
            answers, baseline = dict(self._answers), self._baseline
        is_outdated = False
        if baseline and answers and (new := snapshot.keyframes_since(self._examined)):
            balls = {key: ball for key, each in answers.items() if (ball := _ball(each, snapshot))}
            cameras = baseline.cameras(snapshot)
            for keyframe in reversed(new):
                if not any(_may_show(keyframe, *ball) for ball in balls.values()):
                    is_outdated = True
                elif len(points := baseline.news(keyframe, cameras)):
                    is_outdated = True
                    balls = {key: ball for key, ball in balls.items() if not _reach_into(points, *ball)}
            answers = {key: answers[key] for key in balls}
        with self._lock:
            self._answers = {key: each for key, each in self._answers.items() if key in answers}
            self._examined = snapshot.revision
            if is_outdated or not self._answers:
                self._baseline, self._keyframes = Baseline(snapshot), 0

    def get(self, question: str) -> Answer | None:
        return self._answers.get(question)

    def discard(self, question: str) -> None:
        with self._lock:
            self._answers.pop(question, None)

    def put(self, question: str, answer: Answer) -> None:
        """It must be from the snapshot that was last caught up with."""
        with self._lock:
            if self._baseline:
                self._answers = dict([*self._answers.items(), (question, answer)][-CONFIG.answers :])

    def pages(self, snapshot: MapSnapshot) -> dict[str, tuple[Page, ...]]:
        """To save with a snapshot. There are none if it has keyframes that they have not been checked against."""
        with self._lock:
            is_checked = self._answers and not snapshot.keyframes_since(self._examined)
            return {key: each.pages for key, each in self._answers.items()} if is_checked else {}


def _ball(answer: Answer, snapshot: MapSnapshot) -> tuple[Floats, float] | None:
    """The (3,) centre and the radius of what bears on it. None if it is damaged, which costs only a search."""
    try:
        grounds = answer.grounds
    except DamagedMapError:
        return None
    correction = grounds.ties.correction(snapshot)
    centre = grounds.centre if correction is None else pose.apply(correction, grounds.centre)
    return centre, math.inf if grounds.reach is None else grounds.reach


def _may_show(keyframe: Keyframe, centre: Floats, radius: float) -> bool:
    """Whether any of its rays, measured or not, passes through a ball."""
    if math.isinf(radius):
        return True
    camera = keyframe.depth_camera
    rays = pose.unit(camera.surface(np.ones(keyframe.changed.shape)) - camera.position)
    along = (rays @ (centre - camera.position)).clip(0, keyframe.thumbnail.max() + radius)
    return _reach_into(camera.position + along[:, None] * rays, centre, radius)


def _reach_into(points: Floats, centre: Floats, radius: float) -> bool:
    return bool(np.linalg.norm(points - centre, axis=1).min() < radius)


@cache
def _version() -> str:
    """Another release may answer otherwise."""
    with suppress(PackageNotFoundError):
        return version("splatscout_ros")
    return uuid.uuid4().hex
