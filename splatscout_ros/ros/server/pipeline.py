"""Everything that exists between configuring the node and cleaning it up."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rclpy.node import Node

from splatscout_msgs import msg
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.perception.part import Part
from splatscout_ros.ros.conversions import header_message, part_message
from splatscout_ros.ros.limits import thinned
from splatscout_ros.ros.server.display import Display
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.feed import Feed
from splatscout_ros.ros.server.map_folder import MapFolder
from splatscout_ros.ros.server.threads import Repeater
from splatscout_ros.scout import Scout
from splatscout_ros.sensors.tf import frame_name
from splatscout_ros.settings import Settings

POLL_PAUSE = 0.02
"""Seconds between looks at the sensor queues, when they were empty."""
FACTS_PERIOD = 0.25
"""Seconds."""
STOP_PATIENCE = 2.0
"""Seconds for which a thread is awaited when the node stops."""


class MapFacts(NamedTuple):
    map_id: str
    revision: int
    gaussians: int
    keyframes: int
    newest_stamp: int


class Pipeline:
    def __init__(self, node: Node, display: Display, scout: Scout, settings: Settings) -> None:
        """Slow: loads the saved map and the models."""
        self.scout, self.display = scout, display
        self._node, self._settings = node, settings.node
        self.map_frame = settings.sensor.map_frame
        self.feed = Feed(node, scout, settings.sensor)
        scout.synchronize = self.feed.synchronize
        self.maps = MapFolder(scout, settings.node)
        try:
            scout.prepare()
        except Exception as error:
            # A server that is down now may be up by the first goal.
            if not (isinstance(error, GoalError) and error.code == Code.VLM_UNAVAILABLE):
                self.maps.close()
                raise
            explain(node, error)
        self.autosave_fault: str | None = None
        repeat = partial(Repeater, report=partial(explain, node))
        self._gather_facts()
        self._threads = [
            repeat(self.feed.fuse, POLL_PAUSE),
            repeat(self._gather_facts, FACTS_PERIOD),
            repeat(self._show_map, settings.node.display_period),
        ]
        if settings.node.autosave_period:
            self._threads.append(repeat(self._autosave, settings.node.autosave_period))

    def close(self) -> None:
        self.feed.unsubscribe()
        for thread in self._threads:
            thread.stop(STOP_PATIENCE)
        self._autosave()
        self.maps.close()

    def locate(self, target_frame: str) -> tuple[Floats, int]:
        """The latest (4, 4) `target_from_map` and its stamp. Raises TF_ERROR if there is none, or it is old."""
        map_frame = self.map_frame
        target_from_map, stamp = self.feed.stream.locate(target_frame or map_frame)
        now, heard = self.feed.now(), self.feed.stream.tf.last_news(target_frame or map_frame, map_frame)
        # Stamps are compared only with stamps, since a bag may be played on the wall clock.
        age = 0 if heard is None else max(self.feed.newest_stamp - stamp, now - heard) / NANOSECONDS
        if age > self._settings.max_tf_age:
            cause = f"the transform from '{map_frame}' to '{target_frame}' is {age:.1f} s old"
            raise GoalError(Code.TF_ERROR, f"{cause}, which is more than node.max_tf_age")
        return target_from_map, stamp or now

    def robot(self) -> Floats | None:
        """Its (4, 4) pose in the map, if TF has a current one."""
        try:
            return pose.invert(self.locate(self._settings.robot_frame)[0])
        except GoalError:
            return None

    def messages(self, parts: Sequence[Part], target_frame: str) -> list[msg.Part]:
        """Parts of the map as messages in `target_frame`, as it lies now, thinned to fit one result."""
        if not parts:
            return []
        target_frame = target_frame or self.map_frame
        target_from_map, stamp = self.locate(target_frame)
        motions = [target_from_map] * len(parts)
        if frame_name(target_frame) != frame_name(self.map_frame) and (robot := self.scout.localization()).is_lost:
            raise GoalError(Code.TF_ERROR, f"the part is known only in '{self.map_frame}': {robot.fault}")
        by_odometry = [part.odom_from_frame for part in parts if part.odom_from_frame is not None]
        if len(by_odometry) == len(parts) and (found := self.feed.stream.from_odom(target_frame)):
            motions, stamp = [found[0] @ each for each in by_odometry], found[1] or stamp
        header, limit = header_message(target_frame, stamp), self._settings.max_result_points // len(parts)
        return [
            part_message(thinned(part, limit).transformed(each), header)
            for part, each in zip(parts, motions, strict=True)
        ]

    def _gather_facts(self) -> None:
        """For the executor, which must not take a snapshot: that waits for the frame being fused."""
        now = self.scout.snapshot()
        self.facts = MapFacts(now.map_id, now.revision, now.size, now.keyframe_count, now.newest_stamp)
        self.registration, self.localization_fault = self.scout.registration(), self.scout.localization().fault

    def _show_map(self) -> None:
        self.display.show_map(self.scout.snapshot(), self._settings.max_display_points)

    def _autosave(self) -> None:
        if not self._settings.autosave_period:
            return
        try:
            self.feed.check_reading()  # The saved map is the better one then.
            if aside := self.maps.autosave():
                self._node.get_logger().info(f"the map that was saved before is now {aside}")
            self.autosave_fault = None
        except Exception as error:
            self.autosave_fault = f"autosave failed: {explain(self._node, error)}"
