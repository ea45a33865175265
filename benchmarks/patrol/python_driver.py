"""The patrol through `Scout`, in this process."""

from concurrent import futures
from pathlib import Path

from benchmarks.patrol.questions import MAP
from benchmarks.patrol.scenario import Scenario, stamp_at
from benchmarks.patrol.trial import Answer
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import Goal, ImageBox
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings


class PythonDriver:
    def __init__(self, scenario: Scenario, settings: Settings, saved: Path) -> None:
        self._scenario, self._settings, self.saved = scenario, settings, saved
        self._scout, self._tick = Scout(settings), 0
        self._worker = futures.ThreadPoolExecutor(1)

    def start(self) -> None:
        if self.saved.exists():
            tools, self._scout = self._scout.tools, Scout.open(self.saved, self._settings)
            self._scout.tools = tools

    def stop(self) -> None:
        self._scout.save(self.saved)

    def feed(self, tick: int) -> None:
        self._tick = tick
        if tick in self._scenario.route.shots:
            self._scout.add(self._scenario.frame(tick))

    def catch_up(self) -> None:
        """`feed` leaves nothing waiting."""

    def send(self, label: str, image_box: ImageBox, target_frame: str) -> None:
        self._goal = self._worker.submit(self._scout.ground, Goal(label, image_box=image_box))
        self._target_frame = target_frame

    def answer(self, wait: float | None) -> Answer | None:
        if not futures.wait([self._goal], wait).done:
            return None
        outcome, scenario, tick = self._goal.result(), self._scenario, self._tick
        if not outcome.parts:
            return Answer(outcome.code, outcome.message)
        part = outcome.parts[0]
        if self._target_frame == MAP:
            return Answer(Code.NONE, position=part.pose[:3, 3])
        if part.odom_from_frame is None:
            return Answer(Code.TF_ERROR, "the part has no pose in odometry's frame")
        base_from_part = pose.invert(scenario.odom_from_base[tick]) @ part.odom_from_frame @ part.pose
        return Answer(Code.NONE, position=base_from_part[:3, 3], stamp=stamp_at(tick))
