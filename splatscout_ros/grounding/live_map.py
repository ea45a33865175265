"""What a scout's threads share: the map as frames arrive, and the objects known in it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.grounding.repeats.memory import AnswerMemory
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.snapshot import MapSnapshot, ObjectPages
from splatscout_ros.objects.review import Reviewer
from splatscout_ros.objects.store import ObjectStore
from splatscout_ros.sensors.gate import check_frame, check_pose
from splatscout_ros.settings import Settings
from splatscout_ros.splats.renderer import Renderer


@dataclass(frozen=True)
class Moment:
    """The map and the robot at one instant, with the objects and the answers of that map."""

    snapshot: MapSnapshot
    robot: Localization
    objects: ObjectStore
    answers: AnswerMemory
    reviewer: Reviewer

    def review(self, renderer: Callable[[], Renderer], wait: bool = False) -> None:
        """Bring the objects up to this instant. Unless `wait`, that is left to a thread which is already at it."""
        self.reviewer.review(self.snapshot, self.robot, renderer, wait)

    def to_save(self) -> MapSnapshot:
        answers = self.answers.pages(self.snapshot)
        return replace(self.snapshot, objects=replace(self.objects.pages(), answers=answers))


class LiveMap:
    """`mapper` is used only under `lock`."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.lock = settings, threading.RLock()
        self.objects = ObjectStore(empty := MapSnapshot(settings.sensor.map_frame))
        self.start_from(empty)

    def start_from(self, snapshot: MapSnapshot) -> None:
        """Numbers go on rising, so that an id from the last map names nothing new in this one."""
        with self.lock:
            self.mapper = Mapper(self._settings.map, replace(snapshot, objects=ObjectPages()))
            self.objects, self._answers = ObjectStore(snapshot, self.objects.next_number), AnswerMemory(snapshot)
            self._reviewer = Reviewer(self.objects, snapshot.revision)
            self._added = snapshot.newest_stamp, time.monotonic_ns()

    def moment(self) -> Moment:
        with self.lock:
            return Moment(self.snapshot(), self.mapper.localization(), self.objects, self._answers, self._reviewer)

    def snapshot(self) -> MapSnapshot:
        with self.lock:
            return self.mapper.snapshot()

    def add(self, item: Frame | Correction) -> bool:
        with self.lock:
            if isinstance(item, Correction):
                for matrix in (item.map_from_odom, *(each for _, each in item.path)):
                    check_pose(matrix, "the correction")
                self.mapper.correct(item)
                return False
            if item.depth is None:
                raise BadInputError(f"the frame {item.name} has no depth; give Gaussians trained on it with --splat")
            is_kept = self.mapper.add(self.checked(item), item.depth)
            self._added = item.stamp, time.monotonic_ns()
            if is_kept:
                self._answers.note_keyframe()
            return is_kept

    def checked(self, frame: Frame) -> Frame:
        check_frame(frame, self._settings.sensor.max_pixels)
        return frame

    def now(self) -> int:
        """The newest frame's stamp, and the time that has passed since it was added."""
        stamp, when = self._added
        return stamp + time.monotonic_ns() - when
