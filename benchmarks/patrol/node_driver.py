"""The patrol through the node, in a process of its own: topics, TF, a simulated clock, the action and autosave."""

import multiprocessing
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from benchmarks.patrol.localisation import POST_DATING
from benchmarks.patrol.questions import BASE, MAP
from benchmarks.patrol.route import RATE
from benchmarks.patrol.scenario import SENSOR, Scenario, stamp_at
from benchmarks.patrol.trial import Answer
from splatscout_msgs.action import GroundPart
from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import Code
from splatscout_ros.grounding.goal import ImageBox
from splatscout_ros.grounding.policy import OperatorPolicy
from splatscout_ros.ros import conversions, topics
from splatscout_ros.ros.demo import isolate
from splatscout_ros.ros.server.process import run_node
from splatscout_ros.ros.session import Session
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

ODOM = "odom"
TOPICS = {
    "/clock": Clock,
    "/tf": TFMessage,
    "/color/camera_info": CameraInfo,
    "/depth/camera_info": CameraInfo,
    "/color/image": Image,
    "/depth/image": Image,
}
ROS_ARGUMENTS = "--ros-args", "--log-level", "error", "-p", "use_sim_time:=true"
AUTOSAVE_PERIOD = 60.0  # seconds
AHEAD = 6 * RATE  # ticks by which the clock may lead the oldest frame that the node has not taken
PATIENCE = 600.0  # seconds


class NodeDriver:
    """Without `indexes`, the node has no policy for sentences, and so spends no time on indexing keyframes."""

    def __init__(self, scenario: Scenario, settings: Settings, saved: Path, indexes: bool) -> None:
        isolate()
        self._scenario, self.saved = scenario, saved
        self._settings = settings.updated(
            {"node.map_folder": str(saved.parent), "node.map_name": saved.name, "node.autosave_period": AUTOSAVE_PERIOD}
        )
        self._make_scout = Scout if indexes else partial(Scout, policy=OperatorPolicy(()))

    def start(self) -> None:
        self._session, self._sent = Session("patrol", peer="/splatscout"), list[int]()
        node, arguments = self._session.node, (self._settings, ROS_ARGUMENTS, self._make_scout)
        self._publishers = {
            topic: node.create_publisher(kind, topic, topics.REQUESTS) for topic, kind in TOPICS.items()
        }
        self._action = ActionClient(node, GroundPart, topics.ACTION)
        self._process = multiprocessing.get_context("spawn").Process(target=run_node, args=arguments, daemon=True)
        self._process.start()
        self._expect(lambda: self._session.node_is_active and self._action.server_is_ready())
        self._expect(lambda: all(each.get_subscription_count() for each in self._publishers.values()))

    def stop(self) -> None:
        self.catch_up()
        print(f"The node took {self._counts()} of {len(self._sent)} frames.")
        self._process.terminate()
        self._process.join(PATIENCE)
        self._action.destroy()
        self._session.close()
        if self._process.exitcode != 0:
            raise RuntimeError(f"the node did not stop cleanly: its exit code is {self._process.exitcode}")

    def feed(self, tick: int) -> None:
        scenario, stamp = self._scenario, stamp_at(tick)
        self._expect(lambda: all(tick - each <= AHEAD for each in self._sent[sum(self._counts().values()) :]))
        self._publishers["/clock"].publish(Clock(clock=conversions.time_message(stamp)))
        tree = messages.transform(stamp_at(tick + POST_DATING), MAP, ODOM, scenario.published[tick])
        tree.transforms += messages.transform(stamp, ODOM, BASE, scenario.odom_from_base[tick]).transforms
        tree.transforms += messages.transform(stamp, BASE, SENSOR, scenario.base_from_camera[tick]).transforms
        self._publish("/tf", tree)
        if tick in scenario.route.shots:
            frame, header = scenario.frame(tick), messages.header(stamp, SENSOR)
            millimetres = np.rint(frame.depth * 1000).astype("<u2")
            for name, pixels, encoding in ("color", frame.color, "rgb8"), ("depth", millimetres, "16UC1"):
                lens = frame.camera.intrinsics.resized(*pixels.shape[1::-1])
                self._publish(f"/{name}/camera_info", messages.camera_info(header, lens))
                self._publish(f"/{name}/image", messages.image(header, pixels, encoding))
            self._sent.append(tick)

    def catch_up(self) -> None:
        before = self._session.status
        self._expect(lambda: self._session.status is not before and sum(self._counts().values()) >= len(self._sent))

    def send(self, label: str, image_box: ImageBox, target_frame: str) -> None:
        box = conversions.image_box_message(image_box)
        sent = self._action.send_goal_async(GroundPart.Goal(query=label, target_frame=target_frame, image_box=box))
        self._expect(sent.done)
        self._goal = sent.result().get_result_async()

    def answer(self, wait: float | None) -> Answer | None:
        if wait is None:
            self._expect(self._goal.done)
        elif not self._session.spin_until(self._goal.done, wait):
            return None
        result = self._goal.result().result
        if not result.parts:
            return Answer(Code(result.error_code), result.error_msg)
        part = result.parts[0]
        return Answer(
            Code.NONE, "", conversions.pose_from(part.pose)[:3, 3], conversions.nanoseconds(part.header.stamp)
        )

    def _publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(bytes(messages.TYPES.serialize_cdr(message, message.__msgtype__)))

    def _counts(self) -> dict[str, int]:
        values = self._session.status.values if self._session.status else {}
        return {name: int(count) for name, count in values.items() if name.startswith(("posed", "dropped"))}

    def _expect(self, condition: Callable[[], object]) -> None:
        self._session.spin_until(lambda: condition() or not self._process.is_alive(), PATIENCE)
        if not condition():
            raise RuntimeError(f"the node has died or hangs; its last status was {self._session.status}")
