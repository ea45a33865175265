"""Where the latest frames were taken from, so that a box on one that was not kept can be carried to a keyframe."""

from collections import deque
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import thumbnail_of
from splatscout_ros.mapping.registration.nodes import COLOR, Node

REMEMBERED = 2000  # frames, of 10 kB each


class LoggedFrame(NamedTuple):
    sensor: str
    stamp: int
    camera: Camera
    thumbnail: Floats
    """(h, w) metres, 0 where unknown."""


class FrameLog:
    """Each frame is posed against a keyframe's node, and so follows it."""

    def __init__(self) -> None:
        self._entries: deque[tuple[str, int, Intrinsics, Node, Floats, Floats]] = deque(maxlen=REMEMBERED)

    def add(self, frame: Frame, depth: Floats, node: Node) -> None:
        node_from_camera = pose.invert(node.poses[COLOR]) @ frame.camera.world_from_camera
        thumbnail = thumbnail_of(depth).astype(np.float16)
        self._entries.append((frame.sensor, frame.stamp, frame.camera.intrinsics, node, node_from_camera, thumbnail))

    def find(self, sensor: str, stamp: int) -> LoggedFrame | None:
        """The last frame of that camera with that stamp. An empty name is any camera's, and a stamp of 0 any stamp."""
        for own_sensor, own_stamp, intrinsics, node, node_from_camera, thumbnail in reversed(self._entries):
            if sensor in ("", own_sensor) and stamp in (0, own_stamp):
                camera = Camera(intrinsics, node.poses[COLOR] @ node_from_camera)
                return LoggedFrame(own_sensor, own_stamp, camera, thumbnail.astype(np.float32))
        return None
