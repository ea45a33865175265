"""What a policy is given for one goal: its budget and trace, and the tools."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.grounding.goal import Goal, Progress, State
from splatscout_ros.grounding.scope import Scope
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.scene import Scene
from splatscout_ros.tools.map_tools import Backends, MapTools


class Budget:
    """A goal's clock, counts and trace. It exists before anything that could fail."""

    def __init__(
        self, goal: Goal, on_progress: Callable[[Progress], None] | None, cancel: threading.Event | None
    ) -> None:
        self.goal = goal
        """With its defaults filled in."""
        self.steps = self.tokens = self.encodings = 0
        self.has_asked_for_robot = False
        """Whether the answer may depend on the robot's pose."""
        self.is_local = False
        """A policy sets this if nothing outside the goal's scope can bear on its answer."""
        self.trace: list[Progress] = []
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


@dataclass(frozen=True)
class Context:
    budget: Budget
    tools: MapTools
    scope: Scope | None = None
    """Only things there count. Any others that a policy returns are dropped."""

    @classmethod
    def of(cls, budget: Budget, scene: Scene, backends: Backends, views: int, scope: Scope | None = None) -> "Context":
        return cls(budget, MapTools(scene, backends, views, budget.check), scope)

    @property
    def query(self) -> str:
        return self.budget.goal.query

    @property
    def scene(self) -> Scene:
        return self.tools.scene

    @property
    def robot(self) -> Floats:
        """(4, 4) with x forward."""
        self.budget.has_asked_for_robot = True
        return robot_of(self.budget.goal, self.scene.keyframes)


def robot_of(goal: Goal, keyframes: Sequence[Keyframe]) -> Floats:
    """The goal's, or else that of the newest keyframe."""
    return max(keyframes, key=lambda keyframe: keyframe.stamp).camera.body if goal.robot is None else goal.robot
