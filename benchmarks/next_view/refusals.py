"""The ways in which a goal comes to be refused. Each is tried on a room's targets, and only the refusals go on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.sites import Site, Target, Visit
from scripts.scenes.cameras import hand_held
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.scout import Scout

from .camera import LATER_STAMP, RoughCamera

DISTANT_FRAMES = 16
MAX_AGE = 30.0
"""Seconds. The scan ended 100 s before."""


@dataclass(frozen=True, eq=False)
class Question:
    """A goal on a saved map."""

    map: Path
    target: Target
    """As it truly is by now."""
    goal: Goal
    moved: str = ""
    """The panel that has moved since the scan."""
    boxes_anew: bool = False
    """Whether the operator draws the box again on the new view, if it shows the thing larger."""

    def after(self, visit: Visit, scout: Scout) -> Goal:
        hints = [*self.goal.hints, *(visit.hints(scout.snapshot().keyframes) if self.boxes_anew else ())]
        return replace(self.goal, hints=(max(hints, key=lambda hint: hint.box.area),)) if hints else self.goal


@dataclass(frozen=True)
class Scenarios:
    site: Site
    whole: Path
    """The map of the room's scan."""
    folder: Path
    """For the other maps."""
    scout: Scout
    camera: RoughCamera

    def sentence(self, every: int) -> Iterator[Question]:
        """The default policy on the whole scan."""
        return (Question(self.whole, target, Goal(target.text)) for target in self._targets[::every])

    def distant_sentence(self, every: int) -> Iterator[Question]:
        """The same on a map from across the room."""
        path = self._distant()
        return (Question(path, target, Goal(target.text)) for target in self._targets[::every])

    def distant_box(self, every: int) -> list[Question]:
        """The box oracle on that map, for the knobs: it holds enough of anything larger."""
        path, knobs = self._distant(), [each for each in self._targets if each.path.endswith("knob")]
        return self._boxed(path, knobs[::every], lambda knob, seen: Visit(knob, path.with_suffix("")).hints(seen))

    def aged(self, every: int) -> Iterator[Question]:
        """The box oracle on the whole scan, long after it."""
        for question in self._boxed(self.whole, self._targets[::every], self.site.hints):
            yield replace(question, goal=replace(question.goal, max_age=MAX_AGE, now=LATER_STAMP), boxes_anew=False)

    def moved(self, every: int) -> Iterator[Question]:
        """A known pull is refreshed as long after. Its panel has moved, and no frame has shown that yet."""
        for before, visit in islice(self.site.follow_ups(), None, None, every):
            (question,) = self._boxed(self.whole, [before], self.site.hints)
            if parts := self.scout.ground(question.goal).parts:
                self.scout.save(path := self.folder / f"{self.site.scene}-{visit.folder.name}.map", force=True)
                goal = Goal(object_id=parts[0].id, max_age=MAX_AGE, now=LATER_STAMP)
                yield Question(path, visit.target, goal, before.panel)

    @property
    def _targets(self) -> list[Target]:
        return [each for each in self.site.targets if each.kind != "surface"]

    def _boxed(self, path: Path, targets: Sequence[Target], oracle: Callable[..., list[Hint]]) -> list[Question]:
        self.scout.load(path)
        keyframes = self.scout.snapshot().keyframes
        boxed = [(target, tuple(oracle(target, keyframes))) for target in targets]
        return [Question(path, target, Goal(target.text, hints=hints), "", True) for target, hints in boxed if hints]

    def _distant(self) -> Path:
        """Each wall's furniture from beside the other's, and the table from the far end."""
        folder = self.folder / f"{self.site.scene}-distant"
        if not folder.is_dir():
            width, length, _ = self.site.contents.vertices.max(axis=0)
            path = [
                ((width - 1.2, 0.9, 1.5), (0.6, length - 0.5, 1.0)),
                ((1.2, 0.9, 1.45), (width / 2, length - 0.5, 0.95)),
                ((0.6, 1.0, 1.5), (width - 0.5, length - 0.5, 0.95)),
                ((0.5, length / 2, 1.5), (width - 0.4, length / 2, 0.8)),
                ((0.6, length - 1.0, 1.5), (width - 0.5, 0.5, 0.9)),
                ((1.2, length - 0.9, 1.45), (width / 2, 0.5, 0.9)),
                ((width - 1.2, length - 0.9, 1.5), (0.6, 0.5, 0.9)),
            ]
            self.camera.film(self.site.scene, {folder: hand_held(path, DISTANT_FRAMES, np.random.default_rng(0))}, 0)
        if not (saved := folder.with_suffix(".map")).is_file():
            self.scout.reset()
            for frame in Visit(self.site.targets[0], folder).frames():
                self.scout.add(frame)
            self.scout.index()
            self.scout.save(saved)
        return saved


NAMES = ("sentence", "distant_sentence", "distant_box", "aged", "moved")
