"""Camera and TF messages in, frames out."""

import math
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import NANOSECONDS, Correction, Frame
from splatscout_ros.sensors.agreement import Disagreement, Pair, Pairing, disagreement
from splatscout_ros.sensors.anchor import Anchor
from splatscout_ros.sensors.assembly import assemble
from splatscout_ros.sensors.lens import BODY_FROM_OPTICAL, Lens
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.self_filter.robot import PosedLinks, Robot
from splatscout_ros.sensors.slam_path import SlamPath
from splatscout_ros.sensors.synchronizer import INFO_ROLES, PATIENCE, Bundle, StampedMessage, Synchronizer
from splatscout_ros.sensors.tf import TfBuffer, frame_name, stamp_of
from splatscout_ros.settings.sensor import Role, SensorSettings

SILENCE = 3.0
"""Seconds after which a silent topic, or a frame that cannot be posed, is a problem."""
RECENT_PAIRS = 10
"""Of frames, which are judged for their agreement."""

Poses = tuple[Floats, Floats, PosedLinks]
"""Of colour and depth in the map, and of the robot's links in the depth's optical frame."""


class SensorStream:
    """`add` and `add_tf` only queue, on any thread. One worker thread calls `poll`.

    `clock` gives seconds that never run backwards. A bag's reader passes the time of recording.
    """

    def __init__(self, settings: SensorSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self.tf = TfBuffer(settings.max_tf_gap)
        self._settings, self._clock = settings, clock
        self._synchronizers = {
            camera: Synchronizer(settings.topics(camera), settings, partial(self._drop, camera))
            for camera in settings.cameras
        }
        self._anchor, self._pairing = Anchor(self.tf, settings), Pairing()
        self._robot = Robot(self.tf, [Path(each).expanduser() for each in settings.mesh_folders if each])
        self._path = SlamPath(self.tf, settings)
        self._pairs: deque[Pair] = deque(maxlen=RECENT_PAIRS)
        self._paired, self._last_frame = 0, ""
        self.disagreement: Disagreement | None = None
        """What is wrong with the recent frames, which were delivered all the same."""
        self._lock = threading.RLock()
        self._received = self._posed = self._lap = 0
        self._drops: Counter[str] = Counter()
        self._details: dict[str, str] = {}
        self._faults: dict[str, str] = {}
        self._lenses: dict[str, Lens] = {}
        self._newest_made: dict[str, int] = {}
        self._started = self._tf_heard = clock()

    def start_listening(self) -> None:
        """Count a topic's silence from now."""
        self._started = self._clock()

    def name_topic(self, role: Role, topic: str, camera: str = "") -> None:
        """Tell a topic's real name after remapping, which goes into messages and decides `rectified: by_name`."""
        self._synchronizers[camera].topics[role] = topic

    def add(self, role: Role, message: Any, camera: str = "") -> None:
        stamped = StampedMessage(message, stamp_of(message), self._clock())
        with self._lock:
            self._received += role == "color"
            if (old_stamp := self._synchronizers[camera].add(role, stamped)) is not None:
                self.tf.restart(old_stamp, stamped.stamp)
                self._anchor.restart()
                self._path.restart()

    def add_tf(self, message: Any, static: bool, arrival: int = 0) -> None:
        self.tf.add(message, static, arrival)
        self._tf_heard = self._clock()

    def add_description(self, message: Any) -> None:
        """Take a String that holds the robot's URDF, in place of any earlier one."""
        self._robot.describe(message.data)

    def expect_description(self) -> None:
        """Let the first frames wait a moment for a description that is known to be published."""
        self._robot.expect(self._clock())

    def add_path(self, message: Any) -> None:
        """Take a SLAM system's optimised Path."""
        stamped = StampedMessage(message, stamp_of(message), self._clock())
        with self._lock:
            self._path.add(stamped)

    def newest_correction(self) -> Floats | None:
        """The newest (4, 4) `map_from_odom` in TF, on any thread. The caller must pass it on, since `poll` will not.

        Frames that still wait will carry it, and this very object stands for it until there is a newer one.
        """
        with self._lock:
            self._anchor.latest()
            return self._anchor.current

    def poll(self) -> Iterator[Frame | Correction]:
        """Each frame that is ready, oldest first, and each correction that none of them carries."""
        return self._ready(self._clock)

    def finish(self) -> Iterator[Frame | Correction]:
        """The last frames, when nothing more will come. All that still waits is dropped and counted."""
        yield from self._ready(lambda: math.inf)
        with self._lock:
            for synchronizer in self._synchronizers.values():
                synchronizer.close()

    def locate(self, target_frame: str) -> tuple[Floats, int]:
        """The latest (4, 4) `target_from_map`, and its stamp."""
        return self.tf.lookup(target_frame, self._settings.map_frame, None)

    def from_odom(self, target_frame: str, stamp: int | None = None) -> tuple[Floats, int] | None:
        """The (4, 4) `target_from_odom` and its stamp, as `TfBuffer.lookup`, if that frame goes with the robot."""
        odom = self._anchor.odom
        if odom and odom in (frame_name(target_frame), *self.tf.between(self._settings.map_frame, target_frame)):
            return self.tf.lookup(target_frame, odom, stamp)
        return None

    def undistorted(self, sensor: str, box: Box) -> Box:
        """A box on a camera's published images, in the pixels of its frames. No name means the last camera heard."""
        lens = self._lenses.get(sensor)
        return lens.undistort_box(box) if lens else box

    def counts(self) -> dict[str, int]:
        """Colour images received, paired with depth, posed as frames, and dropped for each reason."""
        with self._lock:
            paired = sum(synchronizer.paired for synchronizer in self._synchronizers.values())
            dropped = {f"dropped: {reason}": count for reason, count in self._drops.items()}
            return {"received": self._received, "paired": paired, "posed": self._posed, **dropped}

    def waiting(self) -> int:
        """The pairs that wait for their TF or calibration, and not yet for so long that it is a problem."""
        with self._lock:
            arrivals = [
                pair["color"].arrival for synchronizer in self._synchronizers.values() for pair in synchronizer.pairs
            ]
        now = self._clock()
        return sum(now - arrival <= SILENCE for arrival in arrivals)

    def drops(self) -> list[tuple[str, str, int]]:
        """Each reason for which frames were dropped, with its last case in words and its count."""
        with self._lock:
            return [(reason, self._details[reason], count) for reason, count in self._drops.items()]

    def problems(self) -> list[str]:
        """The present faults in words."""
        now = self._clock()
        problems: list[str] = []
        with self._lock:
            for camera, synchronizer in self._synchronizers.items():
                problems += self._silences(synchronizer, now)
                if camera in self._faults:
                    problems.append(self._faults[camera])
                if (
                    synchronizer.obstacle
                    and synchronizer.pairs
                    and now - synchronizer.pairs[0]["color"].arrival > SILENCE
                ):
                    problems.append(str(synchronizer.obstacle))
        if fault := self.disagreement:
            problems.append(fault.message)
        return list(dict.fromkeys([*problems, *self._robot.problems(), *filter(None, [self._path.problem])]))

    def warnings(self) -> list[str]:
        """What has been wrong with the self-filter or the path, though it dropped no frame."""
        return [*self._robot.problems(ever=True), *filter(None, [self._path.problem])]

    def _silences(self, synchronizer: Synchronizer, now: float) -> Iterator[str]:
        for role, topic in synchronizer.topics.items() if now - self._started > SILENCE else ():
            if role not in synchronizer.last:
                yield f"nothing has arrived on {topic}; check its name (sensor.{role}_topic) and that it is published"
            elif role not in INFO_ROLES and now - synchronizer.last[role].arrival > SILENCE:
                yield f"{topic} has fallen silent"

    def _ready(self, clock: Callable[[], float]) -> Iterator[Frame | Correction]:
        while True:
            self._robot.load()
            if correction := self._optimized(clock()):
                yield correction
            if not (taken := self._take(clock())):
                break
            camera, bundle, map_from_odom, poses = taken
            try:
                name = self._name(camera, bundle["color"].stamp)
                frame, lens = assemble(name, bundle, *poses, self._synchronizers[camera].topics, self._settings)
            except UnusableFrameError as error:
                self._drop(camera, error)
                continue
            with self._lock:
                self._posed += 1
                self._lenses[frame.sensor] = self._lenses[""] = lens
                self._faults.pop(camera, None)
            self._compare(frame := replace(frame, map_from_odom=map_from_odom))
            yield frame
        # With the camera idle, the map must still hear of a loop closure.
        with self._lock:
            correction = self._anchor.latest() if self._is_idle(clock()) else None
        if correction:
            yield replace(correction, odom_from_camera=self._odometry())

    def _odometry(self) -> Floats | None:
        """The latest (4, 4) `odom_from_camera` of the last frame's camera, if TF has it."""
        with suppress(TfError):
            found = self.tf.lookup(self._anchor.odom or "", self._last_frame, None)[0]
            return found @ BODY_FROM_OPTICAL if self._settings.body_axes else found
        return None

    def _optimized(self, now: float) -> Correction | None:
        with self._lock:
            if (path := self._path.poll(now)) and (map_from_odom := self.newest_correction()) is not None:
                return Correction(map_from_odom, path)
            return None

    def _compare(self, frame: Frame) -> None:
        if pair := self._pairing.add(frame):
            self._pairs.append(pair)
            self._paired += 1
            if self.disagreement or self._paired < RECENT_PAIRS or self._paired % RECENT_PAIRS == 0:
                self.disagreement = disagreement(self._pairs)

    def _is_idle(self, now: float) -> bool:
        with self._lock:
            lasts = [
                synchronizer.last["color"]
                for synchronizer in self._synchronizers.values()
                if "color" in synchronizer.last
            ]
            return all(now - stamped.arrival > PATIENCE for stamped in lasts)

    def _take(self, now: float) -> tuple[str, Bundle, Floats | None, Poses] | None:
        """Remove the oldest bundle that can be posed. With it come its camera, and what `_locate` gives."""
        with self._lock:
            for synchronizer in self._synchronizers.values():
                synchronizer.pair(now)
            waiting = [camera for camera, synchronizer in self._synchronizers.items() if synchronizer.pairs]
            for camera in sorted(waiting, key=lambda name: self._synchronizers[name].pairs[0]["color"].stamp):
                synchronizer = self._synchronizers[camera]
                while synchronizer.pairs:
                    try:
                        if not synchronizer.complete(synchronizer.pairs[0], now):
                            break
                        map_from_odom, poses = self._locate(camera, synchronizer.pairs[0], now)
                    except (TfError, UnusableFrameError) as error:
                        synchronizer.obstacle = UnusableFrameError(error.reason, str(error))
                        if isinstance(error, TfError) and error.may_arrive:
                            break
                        synchronizer.pairs.popleft()
                        self._drop(camera, synchronizer.obstacle)
                    else:
                        synchronizer.obstacle = None
                        return camera, synchronizer.pairs.popleft(), map_from_odom, poses
            return None

    def _locate(self, camera: str, bundle: Bundle, now: float) -> tuple[Floats | None, Poses]:
        """The correction and the poses. Colour and depth each have their own stamp, so the motion between is undone."""
        settings, color, depth = self._settings, bundle["color"], bundle["depth"]
        color_frame = settings.color_frame.replace("{camera}", camera.strip("/")) or color.message.header.frame_id
        depth_frame = settings.depth_frame.replace("{camera}", camera.strip("/")) or depth.message.header.frame_id
        base = self._anchor.base_of(color_frame)
        base_from_color = self._lookup(base, color_frame, color.stamp, depth.stamp, now)
        base_from_depth = self._lookup(base, depth_frame, depth.stamp, color.stamp, now)
        links = self._robot.posed(depth_frame, depth.stamp, depth.arrival, now)
        if settings.body_axes:
            links = [(field, BODY_FROM_OPTICAL.T @ body_from_link) for field, body_from_link in links]
        if (map_from_odom := self._anchor.map_from_odom(base, base_from_color, color.stamp)) is None:
            return None, (base_from_color, base_from_depth, links)
        self._last_frame = color_frame
        if settings.path_topic:
            self._path.follow(base, color_frame)
        return map_from_odom, (map_from_odom @ base_from_color, map_from_odom @ base_from_depth, links)

    def _lookup(self, base: str, frame: str, stamp: int, partner_stamp: int, now: float) -> Floats:
        """Where TF starts or ends between the two stamps of a pair, the one that it covers serves for both."""
        try:
            base_from_frame = self.tf.lookup(base, frame, stamp)[0]
        except TfError as error:
            if error.may_arrive and now - self._tf_heard <= PATIENCE:
                raise
            base_from_frame = self.tf.lookup(base, frame, partner_stamp)[0]
        return base_from_frame @ BODY_FROM_OPTICAL if self._settings.body_axes else base_from_frame

    def _name(self, camera: str, stamp: int) -> str:
        """A name that is safe in a path and is never given twice, even when stamps repeat."""
        if stamp <= self._newest_made.get(camera, -1):
            self._lap += 1
            self._newest_made.clear()
        self._newest_made[camera] = stamp
        seconds, nanoseconds = divmod(stamp, NANOSECONDS)
        words = [*re.findall(r"\w+", camera), str(seconds), f"{nanoseconds:09d}"]
        return "_".join([*words, f"lap{self._lap}"] if self._lap else words)

    def _drop(self, camera: str, error: UnusableFrameError) -> None:
        with self._lock:
            self._drops[error.reason] += 1
            self._details[error.reason] = self._faults[camera] = str(error)
