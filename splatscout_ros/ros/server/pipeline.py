"""Everything that exists between configuring the node and cleaning it up."""

from functools import partial
from typing import NamedTuple

from rclpy.node import Node

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.ros.server.display import Display
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.feed import Feed
from splatscout_ros.ros.server.frames import Frames
from splatscout_ros.ros.server.map_folder import MapFolder
from splatscout_ros.ros.server.object_frames import ObjectFrames
from splatscout_ros.ros.server.threads import Repeater
from splatscout_ros.scout import Scout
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
        self.feed = Feed(node, scout, settings.sensor)
        self.frames = Frames(scout, self.feed, settings)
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
        self._object_frames = ObjectFrames(node, scout) if settings.node.object_frames else None
        if self._object_frames:
            self._threads.append(repeat(self._object_frames.publish, FACTS_PERIOD))
        if settings.node.autosave_period:
            self._threads.append(repeat(self._autosave, settings.node.autosave_period))

    def close(self) -> None:
        self.feed.unsubscribe()
        for thread in self._threads:
            thread.stop(STOP_PATIENCE)
        if self._object_frames:
            self._object_frames.close()
        self._autosave()
        self.maps.close()

    def _gather_facts(self) -> None:
        """For the executor, which must not take a snapshot: that waits for the frame being fused."""
        now = self.scout.snapshot()
        self.facts = MapFacts(now.map_id, now.revision, now.size, now.keyframe_count, now.newest_stamp)
        self.registration, self.localization_fault = self.scout.registration(), self.scout.localization().fault

    def _show_map(self) -> None:
        snapshot = self.scout.snapshot()
        self.display.show_map(snapshot, self._settings.max_display_points)
        self.display.show_objects(self.scout.objects(), snapshot)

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
