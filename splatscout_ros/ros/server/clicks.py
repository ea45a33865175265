"""RViz's Publish Point: the thing that is clicked is found, shown and remembered."""

import threading
from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import PointStamped, Pose
from rclpy.node import Node
from std_msgs.msg import Header

from splatscout_msgs.msg import Region
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.ros import topics
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.pipeline import Pipeline
from splatscout_ros.ros.server.threads import start_thread


class Clicks:
    """A click waits for a running goal and never pre-empts it. Clicks meanwhile are dropped."""

    def __init__(self, node: Node, active: Callable[[], Pipeline | None]) -> None:
        self._node, self._active, self._busy = node, active, threading.Lock()
        node.create_subscription(PointStamped, topics.CLICKED_POINT, self._receive, topics.RELIABLE)

    def _receive(self, click: PointStamped) -> None:
        if not (pipeline := self._active()):
            return
        if self._busy.acquire(blocking=False):
            start_thread(partial(self._ground, pipeline, click), "click")
        else:
            self._node.get_logger().warning("a click was dropped, since the one before it is still being served")

    def _ground(self, pipeline: Pipeline, click: PointStamped) -> None:
        # Without its stamp: RViz draws the map with the latest TF, and may not be on the bag's clock.
        region = Region(header=Header(frame_id=click.header.frame_id), pose=Pose(position=click.point))
        try:
            pipeline.feed.catch_up()
            outcome = pipeline.scout.ground(Goal(region=pipeline.frames.volume(region), now=pipeline.feed.now()))
            pipeline.display.show_outcome(outcome, pipeline.scout.snapshot())
            found = ", ".join(part.id for part in outcome.parts)
            self._node.get_logger().info(f"a click: {outcome.code.name} {outcome.message}{found}")
        except Exception as error:
            explain(self._node, error)
        finally:
            self._busy.release()
