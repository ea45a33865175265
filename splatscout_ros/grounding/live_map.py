"""What a scout's threads share: the map as frames arrive, and the objects known in it."""

import threading
import time

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.store import ObjectStore
from splatscout_ros.sensors.gate import check_frame, check_pose
from splatscout_ros.settings import Settings


class LiveMap:
    """`mapper` is used only under `lock`."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.lock = settings, threading.RLock()
        self.start_from(MapSnapshot(settings.sensor.map_frame))

    def start_from(self, snapshot: MapSnapshot) -> None:
        with self.lock:
            self.mapper, self.objects = Mapper(self._settings.map, snapshot), ObjectStore()
            self._added = snapshot.newest_stamp, time.monotonic_ns()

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
            return is_kept

    def checked(self, frame: Frame) -> Frame:
        check_frame(frame, self._settings.sensor.max_pixels)
        return frame

    def now(self) -> int:
        """The newest frame's stamp, and the time that has passed since it was added."""
        stamp, when = self._added
        return stamp + time.monotonic_ns() - when
