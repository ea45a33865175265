"""The latest frames: a box on one that was not kept is carried to a keyframe, and an answer is checked against them."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import thumbnail_of
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH, Node

REMEMBERED = 2000  # frames, of 10 kB each
RECENT = 8  # frames that are kept whole


class LoggedFrame(NamedTuple):
    sensor: str
    stamp: int
    camera: Camera | None
    """None if it was held back."""
    thumbnail: Floats
    """(h, w) metres, 0 where unknown."""


class RecentFrame(NamedTuple):
    frame: Frame
    """At the pose and the scale that its depth was fused with."""
    odom_from_camera: Floats | None
    """(4, 4) its odometry, less the faults that all frames share. None if it was held back."""


class FrameLog:
    """Each frame is posed against a keyframe's node, and so follows it."""

    def __init__(self) -> None:
        self._entries: deque[tuple[str, int, Intrinsics, Node | None, Floats, Floats]] = deque(maxlen=REMEMBERED)
        self._recent: deque[tuple[RecentFrame, Node | None, Floats, int]] = deque(maxlen=RECENT)

    def add(self, frame: Frame, depth: Floats, node: Node) -> None:
        node_from_camera = pose.invert(node.poses[COLOR]) @ frame.camera.world_from_camera
        thumbnail = thumbnail_of(depth).astype(np.float16)
        self._entries.append((frame.sensor, frame.stamp, frame.camera.intrinsics, node, node_from_camera, thumbnail))

    def note(self, frame: Frame, node: Node, odom_from_camera: Floats, epoch: int) -> None:
        self._recent.append((RecentFrame(frame, odom_from_camera), node, pose.invert(node.poses[DEPTH]), epoch))

    def hold(self, frame: Frame, epoch: int) -> None:
        """Note a frame that was not fused. It may show a change all the same."""
        self._recent.append((RecentFrame(frame, None), None, np.eye(4), epoch))
        self._entries.append((frame.sensor, frame.stamp, frame.camera.intrinsics, None, np.eye(4), np.zeros((0, 0))))

    def recent(self, epoch: int) -> Sequence[RecentFrame]:
        """Those that were noted in that epoch, oldest first."""
        return [
            each._replace(frame=each.frame.moved(node.poses[DEPTH] @ node_from_world)) if node else each
            for each, node, node_from_world, own in self._recent
            if own == epoch
        ]

    def find(self, sensor: str, stamp: int) -> LoggedFrame | None:
        """The last frame of that camera with that stamp. An empty name is any camera's, and a stamp of 0 any stamp."""
        for own_sensor, own_stamp, intrinsics, node, node_from_camera, thumbnail in reversed(self._entries):
            if sensor in ("", own_sensor) and stamp in (0, own_stamp):
                camera = Camera(intrinsics, node.poses[COLOR] @ node_from_camera) if node else None
                return LoggedFrame(own_sensor, own_stamp, camera, thumbnail.astype(np.float32))
        return None
