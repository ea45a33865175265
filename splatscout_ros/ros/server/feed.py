"""Camera and TF topics, through the sensor path, into the map."""

import threading
from functools import partial
from typing import Any

import numpy as np
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_full_topic_name import validate_full_topic_name
from tf2_msgs.msg import TFMessage

from splatscout_ros.captures import Correction
from splatscout_ros.errors import BadInputError, Code, GoalError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.ros import topics
from splatscout_ros.ros.inputs import KINDS, Input
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.scout import Scout
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.sensors.tf import stamp_of
from splatscout_ros.settings.sensor import Role, SensorSettings

TF_DEPTH, PATH_DEPTH = 1000, 10
CATCH_UP = 10.0
"""Seconds without a fused frame, after which a goal stops waiting for the images that came before it."""
SYNCHRONIZE = 5.0
"""Seconds for which a goal may wait for the frame being fused, so that a correction can follow it."""


class Feed:
    """Subscribes and unsubscribes on the executor's thread, while a worker thread calls `fuse`."""

    def __init__(self, node: Node, scout: Scout, settings: SensorSettings) -> None:
        self._node, self._scout, self._settings = node, scout, settings
        if settings.up_axis not in ("", "z"):
            raise BadInputError("sensor.up_axis is for captures; give the node a sensor.map_frame whose z is up")
        self._topics = {
            (camera, role): _checked(node, topic)
            for camera in settings.cameras
            for role, topic in settings.topics(camera).items()
        }
        for topic in filter(None, (settings.description_topic, settings.path_topic)):
            _checked(node, topic)
        self.stream = SensorStream(settings)
        self.paused = False
        self.newest_stamp = 0
        """Of the colour image that came last, in nanoseconds."""
        self._inputs: dict[tuple[str, Role], Input] = {}
        self._tf: Input | None = None
        self._optional: list[Input] = []
        self._given: Floats | None = None
        """The last `map_from_odom` that went to the map."""
        self._asked = self._answered = 0
        """Calls of `synchronize` that found news."""
        self._received = self._polled = self._fused = self._fused_stamp = 0
        self._settled = 0
        """The images polled, less those whose pose may still come."""
        self._progress = threading.Condition()
        self._counts = {"kept": 0}
        self._fault: str | None = None

    def subscribe(self) -> None:
        """Subscribe if need be, and follow the topics' present publishers."""
        if not self._tf:
            self._open()
        else:
            self._tf.follow_publishers()
        for (camera, role), each in self._inputs.items():
            each.follow_publishers()
            self.stream.name_topic(role, each.source.topic, camera)
        for each in self._optional:
            each.follow_publishers()
            if each.source.latched:
                self.stream.expect_description()

    def unsubscribe(self) -> None:
        if self._tf:
            for each in (*self._inputs.values(), *self._optional, self._tf):
                each.close()
            self._node.destroy_subscription(self._tf_static)
            self._inputs, self._optional, self._tf = {}, [], None

    def fuse(self) -> None:
        """Put every frame that is ready into the map."""
        received = self._received
        self._answer()
        for item in self.stream.poll():
            self._add(item)
            self._answer()
            if isinstance(item, Frame):
                with self._progress:
                    self._fused, self._fused_stamp = self._fused + 1, item.stamp
                    self._progress.notify_all()
        with self._progress:
            self._polled, self._settled = received, received - self.stream.waiting()
            self._progress.notify_all()

    def catch_up(self) -> None:
        """Wait, off the executor's thread, until the map has what the cameras have shown. Then `check_reading`."""
        received, stamp = self._received, self.newest_stamp
        all_queued = self._fused + 2 * self._settings.queue_size * len(self._settings.cameras)  # if stamps run back

        def has_caught_up() -> bool:
            return self._settled >= received or self._fused_stamp >= stamp or self._fused > all_queued

        with self._progress:
            fused = None
            while fused != self._fused and not has_caught_up():
                fused = self._fused
                self._progress.wait_for(has_caught_up, CATCH_UP)
        self.check_reading()

    def synchronize(self) -> bool:
        """Wait, off the executor's thread, until the map has TF's newest correction. False if that took too long.

        It goes in after the frame being fused, and before those that wait.
        """
        if self.stream.newest_correction() is self._given:
            return True
        with self._progress:
            asked = self._asked = self._asked + 1
            return self._progress.wait_for(lambda: self._answered >= asked, SYNCHRONIZE)

    def check_reading(self) -> None:
        """Raise MAP_NOT_READY if the frames prove that they are being misread, so that the map is wrong."""
        if (fault := self.stream.disagreement) and fault.has_cause:
            raise GoalError(Code.MAP_NOT_READY, fault.message)

    def now(self) -> int:
        """ROS time, in nanoseconds."""
        return int(self._node.get_clock().now().nanoseconds)

    def counts(self) -> dict[str, int]:
        """The stream's counts, the keyframes kept, and the images that may still wait for the mapper."""
        size = self._settings.queue_size
        backlog = min(self._received - self._polled, size)
        return self.stream.counts() | self._counts | {"backlog": backlog, "queue_size": size}

    def problems(self) -> list[str]:
        problems = self.stream.problems()
        if problems and (others := sorted({topic for each in self._inputs.values() for topic in each.alternatives()})):
            problems.append(f"camera topics that are published: {', '.join(others)}")
        return [*problems, self._fault] if self._fault else problems

    def _answer(self) -> None:
        if (asked := self._asked) > self._answered:
            self._correct(self.stream.newest_correction())
            with self._progress:
                self._answered = asked
                self._progress.notify_all()

    def _correct(self, map_from_odom: Floats | None, odom_from_camera: Floats | None = None) -> None:
        if map_from_odom is not None and map_from_odom is not self._given:
            self._add(Correction(map_from_odom, odom_from_camera=odom_from_camera))

    def _add(self, item: Frame | Correction) -> None:
        if self.paused and isinstance(item, Frame):
            self._count("dropped: paused")
            self._correct(item.map_from_odom, item.corrected(np.eye(4)).camera.world_from_camera)
            return
        try:
            self._counts["kept"] += self._scout.add(item)
            self._fault = None
            self._given = self._given if item.map_from_odom is None else item.map_from_odom
        except Exception as error:
            self._count("dropped: mapping failed")
            self._fault = self._fault or f"mapping failed: {explain(self._node, error)}"

    def _open(self) -> None:
        self.stream.start_listening()
        node, settings, add_tf = self._node, self._settings, self.stream.add_tf
        self._tf_static = node.create_subscription(
            TFMessage, topics.TF_STATIC, lambda message: add_tf(message, True), topics.STATIC_TRANSFORMS
        )
        self._tf = Input(node, topics.TF, KINDS["tf"], TF_DEPTH, lambda message: add_tf(message, False, self.now()))
        for (camera, role), topic in self._topics.items():
            deliver = partial(self._receive, camera, role)
            self._inputs[camera, role] = Input(node, topic, KINDS[role], settings.queue_size, deliver)
        optional = (
            (settings.description_topic, KINDS["description"], 1, self.stream.add_description),
            (settings.path_topic, KINDS["path"], PATH_DEPTH, self.stream.add_path),
        )
        self._optional = [Input(node, *each, topics.FALLBACKS.get(each[0], "")) for each in optional if each[0]]

    def _receive(self, camera: str, role: Role, message: Any) -> None:
        self.stream.add(role, message, camera)
        if role == "color":
            self._received += 1
            self.newest_stamp = stamp_of(message)

    def _count(self, name: str) -> None:
        self._counts[name] = self._counts.get(name, 0) + 1


def _checked(node: Node, topic: str) -> str:
    try:
        validate_full_topic_name(expand_topic_name(topic, node.get_name(), node.get_namespace()))
    except (InvalidTopicNameException, ValueError):
        raise BadInputError(f"'{topic}' is not a valid topic name; check sensor.cameras and the topics") from None
    return topic
