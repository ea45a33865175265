"""A SLAM system's optimised path, as the correction of odometry that it implies for each of its poses.

RTAB-Map stamps every pose of `mapPath` with the time of the latest update. An update may add a pose at the end, or
none, and may drop or bring back others. So a pose is dated when it first appears, and recognised from then on.
"""

from collections import deque
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.anchor import TYPICAL_RANGE
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.odometry_log import OdometryLog
from splatscout_ros.sensors.path_matching import MatchingConfig, match_poses, pose_distance
from splatscout_ros.sensors.synchronizer import StampedMessage
from splatscout_ros.sensors.tf import TfBuffer, frame_name, stamp_of
from splatscout_ros.settings.sensor import SensorSettings

Path = tuple[tuple[int, Floats], ...]
"""As `Correction.path`."""


@dataclass(frozen=True)
class PathConfig:
    agreement: float = 0.02
    """Metres within which a path's newest pose must lie of a frame in TF, to be that frame's."""
    delays: tuple[float, ...] = (0.0, 0.25, 0.5, 1.0, 2.0, 1e6)
    """Seconds after a pose's stamp at which TF may have the correction that goes with it."""
    patience: float = 1.0
    """Seconds for which a path waits for that correction."""
    doubts: int = 5
    """New poses in a row that are no frame's, after which that is a problem."""
    queue_size: int = 15
    """Paths that may wait. The oldest is dropped."""
    matching: MatchingConfig = field(default_factory=MatchingConfig)


@dataclass(eq=False)
class _Node:
    pose: Floats
    """(4, 4) in the map, as last optimised."""
    stamp: int | None = None
    odom_from_base: Floats | None = None
    told: Floats | None = None
    """(4, 4) the base's pose that the map last heard of."""


class SlamPath:
    """`add` only queues, on any thread. The other methods need one lock."""

    def __init__(self, tf: TfBuffer, settings: SensorSettings, config: PathConfig | None = None) -> None:
        self._tf, self._settings, self._config = tf, settings, config or PathConfig()
        self._queue: deque[StampedMessage] = deque(maxlen=self._config.queue_size)
        self._log: OdometryLog | None = None
        self._nodes: list[_Node] = []
        self._tracked_from_base: Floats | None = None
        self._doubts = 0
        self.problem: str | None = None

    def add(self, stamped: StampedMessage) -> None:
        self._queue.append(stamped)

    def restart(self) -> None:
        """The clock has jumped back."""
        self._queue.clear()
        self._log, self._nodes = None, []

    def follow(self, odom: str, camera_frame: str) -> None:
        """Start to log the odometry of the base that carries a camera."""
        if self._log is None and (base := self._tf.first_moving(odom, camera_frame)):
            self._log = OdometryLog(self._tf, self._settings.map_frame, odom, base)

    def poll(self, now: float) -> Path:
        """The newest path if an earlier pose has moved since the last one that was returned, and else nothing."""
        if self._log is None:
            return ()
        self._log.update()
        has_news = False
        while self._queue and self._take(self._queue[0], self._log, now):
            self._queue.popleft()
            has_news = True
        return self._corrections() if has_news else ()

    def _take(self, stamped: StampedMessage, log: OdometryLog, now: float) -> bool:
        """Update the nodes from a message. False if it should wait for TF."""
        if (poses := self._poses(stamped.message)) is None or not len(poses):
            return True
        stamps = [stamp_of(each) for each in stamped.message.poses]
        has_own_stamps = len(set(stamps)) > 1
        if has_own_stamps:
            known = {node.stamp: node for node in self._nodes}
            nodes = [known.get(stamp) or _Node(each, stamp) for stamp, each in zip(stamps, poses, strict=True)]
            newest, stamp = int(np.argmax(stamps)), max(stamps)
        else:
            rows = match_poses(poses, np.array([node.pose for node in self._nodes]), self._config.matching)
            nodes = [self._nodes[row] if row >= 0 else _Node(each) for row, each in zip(rows, poses, strict=True)]
            newest, stamp = -1, stamps[-1] or stamped.stamp
        is_new, matching = nodes[newest] not in self._nodes, self._config.matching
        # A last pose that has moved may be a new one, in the place of one nearby.
        if is_new or pose_distance(nodes[newest].pose, poses[newest], matching.lever) > matching.unmoved:
            if self._is_robot_at(poses[newest], stamp, log):
                nodes[newest], self._doubts, self.problem = _Node(poses[newest], stamp), 0, None
            elif now - stamped.arrival <= self._config.patience:
                return False
            elif is_new:
                self._doubt()
        for node, each in zip(nodes, poses, strict=True):
            node.pose = each
            if node.odom_from_base is None and node.stamp is not None and (then := log.at(node.stamp)):
                node.odom_from_base = then[0]
                node.told = None if node is nodes[newest] else then[1] @ then[0]
        self._nodes = nodes
        return True

    def _poses(self, message: Any) -> Floats | None:
        """(N, 4, 4) in the map's frame. None, with `problem` set, if they cannot be used."""
        map_frame, frame = frame_name(self._settings.map_frame), frame_name(message.header.frame_id)
        if (map_from_frame := self._tf.rigid_with(map_frame).get(frame)) is None:
            self.problem = (
                f"the path of sensor.path_topic is ignored: its frame '{frame}' is not fixed to '{map_frame}'"
            )
            return None
        pairs = ((each.pose.position, each.pose.orientation) for each in message.poses)
        rows = np.array([(t.x, t.y, t.z, q.x, q.y, q.z, q.w) for t, q in pairs]).reshape(-1, 7)
        if not (np.isfinite(rows).all() and (np.abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) < 0.1).all()):
            self.problem = "the path of sensor.path_topic is ignored: a pose is not finite, or has no unit quaternion"
            return None
        poses = np.tile(np.eye(4), (len(rows), 1, 1))
        if len(rows):
            poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(rows[:, 3:]).as_matrix(), rows[:, :3]
        return map_from_frame @ poses

    def _is_robot_at(self, map_from_tracked: Floats, stamp: int, log: OdometryLog) -> bool:
        """Whether TF has the tracked frame there then. That is the first frame fixed to the base to be found so."""
        if (then := log.at(stamp)) is None:
            return False
        try:
            times = (stamp + round(delay * NANOSECONDS) for delay in self._config.delays)
            corrections = np.array([self._tf.held(self._settings.map_frame, log.odom, time) for time in times])
        except TfError:
            return False
        if self._tracked_from_base is None:
            offsets = np.array(list(self._tf.rigid_with(log.base).values()))
        else:
            offsets = pose.invert(self._tracked_from_base)[None]
        candidates = corrections[:, None] @ then[0] @ offsets
        misfits = pose_distance(candidates, map_from_tracked, self._config.matching.lever).min(axis=0)
        if is_there := bool(misfits.min() < self._config.agreement):
            self._tracked_from_base = pose.invert(offsets[misfits.argmin()])
        return is_there

    def _doubt(self) -> None:
        self._doubts += 1
        if self._doubts >= self._config.doubts and self._tracked_from_base is None:
            self.problem = "the path of sensor.path_topic is ignored: it does not end where TF has the robot's base"

    def _corrections(self) -> Path:
        dated = {each.stamp: each for each in self._nodes if each.stamp is not None and each.odom_from_base is not None}
        if self._tracked_from_base is None or not dated:
            return ()
        nodes = list(dated.values())
        bases = np.array([node.pose for node in nodes]) @ self._tracked_from_base
        told = np.array([base if node.told is None else node.told for node, base in zip(nodes, bases, strict=True)])
        has_moved = pose_distance(bases, told, TYPICAL_RANGE).max() > max(self._settings.shift_tolerance, 1e-6)
        for node, base in zip(nodes, bases if has_moved else told, strict=True):
            node.told = base
        if not has_moved:
            return ()
        corrections = bases @ np.linalg.inv(np.array([node.odom_from_base for node in nodes]))
        return tuple(sorted(zip(dated, corrections, strict=True), key=itemgetter(0)))
