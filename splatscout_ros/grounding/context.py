"""One goal's tools, budget and trace, which both policies work through."""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.grounding.goal import Goal, Progress, State
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.lifter import Lifter
from splatscout_ros.perception.lifting.propagation import MaskPropagator
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.scene import Scene


class Budget:
    """A goal's clock, counts and trace. It exists before anything that could fail."""

    def __init__(
        self, goal: Goal, on_progress: Callable[[Progress], None] | None, cancel: threading.Event | None
    ) -> None:
        self.goal = goal
        """With its defaults filled in."""
        self.steps = self.tokens = self.encodings = 0
        self.trace: list[Progress] = []
        self.candidates: list[Instance] = []
        """What a policy is considering. They are returned, not to be acted on, if the goal fails."""
        self._on_progress = on_progress
        self._cancel = cancel or threading.Event()
        self._started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def check(self) -> None:
        """Raise if the goal is cancelled or out of time."""
        if self._cancel.is_set():
            raise GoalError(Code.CANCELED, "the goal was cancelled")
        if self.elapsed > self.goal.timeout:
            raise GoalError(Code.TIMEOUT, f"no answer within {self.goal.timeout:g} s")

    def step(self) -> None:
        """Begin another step of the loop."""
        self.check()
        if self.steps >= self.goal.max_steps:
            raise GoalError(Code.BUDGET_EXHAUSTED, f"no answer within {self.goal.max_steps} steps")
        self.steps += 1

    def report(self, state: State, note: str, image: Bytes | None = None) -> None:
        progress = Progress(state, self.steps, self.goal.max_steps, self.tokens, self.elapsed, note, image)
        self.trace.append(progress)
        if self._on_progress:
            self._on_progress(progress)


class Tools(Protocol):
    lifter: Lifter

    @property
    def segmenter(self) -> Segmenter: ...


class Context:
    def __init__(self, budget: Budget, scene: Scene, tools: Tools, views: int) -> None:
        self.budget = budget
        self.query = budget.goal.query
        self.scene = scene
        self.navigator = Navigator(scene.keyframes)
        self.views = views
        """How many views make a finished instance."""
        self._tools = tools

    @property
    def robot(self) -> Floats:
        """(4, 4) with x forward."""
        newest = max(self.scene.keyframes, key=lambda keyframe: keyframe.stamp)
        return newest.camera.body if self.budget.goal.robot is None else self.budget.goal.robot

    @cached_property
    def propagator(self) -> MaskPropagator:
        """Made on first use, so that a goal which fails before it needs SAM does not wait for it to load."""
        return MaskPropagator(self.scene, self.navigator, self._tools.segmenter, self._tools.lifter, self.budget.check)
