"""Send a sentence to a running node, and get parts as NumPy arrays or a typed error.

with Client() as client:
    (handle,) = client.find("the handle of the kettle", target_frame="base_link")
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from numpy.typing import ArrayLike
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.exceptions import InvalidTopicNameException
from rclpy.task import Future
from rclpy.validate_full_topic_name import validate_full_topic_name
from sensor_msgs.msg import Image, PointCloud2

from splatscout_msgs.action import GroundPart
from splatscout_msgs.srv import FindPlacement, ForgetObject, ListObjects, RefreshPart
from splatscout_ros.errors import BadInputError, Code, GoalError, SplatScoutError
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.grounding.goal import Goal, Outcome, Progress, State, check_text
from splatscout_ros.objects.store import KnownObject
from splatscout_ros.perception.part import Part
from splatscout_ros.ros import conversions, topics
from splatscout_ros.ros.map_frame import map_frame_of
from splatscout_ros.ros.requests import goal_outcome, goal_request, refresh_outcome
from splatscout_ros.ros.session import Session
from splatscout_ros.settings import NODE_NAME
from splatscout_ros.splats.cloud import Cloud

SILENCE = 30.0
"""Seconds without feedback after which the node is taken to have died."""
BRIEFLY = 2.0
"""Seconds allowed for what is welcome but not needed: a cancel's reply, the last images, the map's cloud."""


class NodeUnavailableError(SplatScoutError):
    """No active node answers."""


class Client(Session):
    """`node` is the node's full name. It is awaited for `wait` seconds, and for as long as it is loading its models."""

    def __init__(self, node: str = f"/{NODE_NAME}", wait: float = 15.0) -> None:
        name = "/" + node.lstrip("/")
        try:
            validate_full_topic_name(name)
        except InvalidTopicNameException:
            raise BadInputError(f"'{node}' is not a valid node name") from None
        super().__init__("client", peer=name)
        self._wait = wait
        self._action = ActionClient(self.node, GroundPart, topics.ACTION, feedback_sub_qos_profile=topics.RELIABLE)
        self._images: dict[int, Bytes] = {}
        self._steps: list[tuple[Progress, int]] = []
        self._last_heard = 0.0
        self.node.create_subscription(Image, self._topic(topics.OBSERVATION), self._see, topics.RELIABLE)

    def close(self) -> None:
        self._action.destroy()
        super().close()

    def find(self, goal: Goal | str, target_frame: str = "") -> tuple[Part, ...]:
        """Every thing that the sentence names. Raises GoalError, whose `code` says why there is none."""
        outcome = self.ground(goal, target_frame)
        if outcome.code != Code.NONE:
            raise GoalError(outcome.code, outcome.message)
        return outcome.parts

    def ground(
        self, goal: Goal | str, target_frame: str = "", on_progress: Callable[[Progress], None] | None = None
    ) -> Outcome:
        """The whole result, failed or not, with its steps. A `region` is in `target_frame`. Ctrl-C cancels the goal."""
        goal = Goal(goal) if isinstance(goal, str) else goal
        region_frame = (target_frame or map_frame_of(self, self._peer, self._wait)) if goal.region else ""
        request = goal_request(goal, target_frame, region_frame)
        self._images, self._steps = {}, []
        handle = self._send(request, on_progress)
        try:
            result = self._await(handle.get_result_async()).result
        except KeyboardInterrupt:
            self.spin_until(handle.cancel_goal_async().done, BRIEFLY)
            raise
        self.spin_until(lambda: all(stamp in self._images for _, stamp in self._steps if stamp), BRIEFLY)
        trace = tuple(replace(step, image=self._images.get(stamp)) for step, stamp in self._steps)
        return goal_outcome(result, trace)

    def refresh(self, object_id: str, target_frame: str = "") -> Outcome:
        """Check a known object against the newest frames, and follow it if it has moved."""
        return refresh_outcome(self._call(RefreshPart, "refresh_part", part_id=object_id, target_frame=target_frame))

    def objects(self, target_frame: str = "") -> tuple[KnownObject, ...]:
        """The things that the node remembers. This and the next two raise GoalError."""
        response = _checked(self._call(ListObjects, "list_objects", target_frame=target_frame))
        return tuple(map(conversions.object_from, response.objects))

    def forget(self, object_id: str) -> None:
        _checked(self._call(ForgetObject, "forget_object", object_id=object_id))

    def find_placement(
        self, surface: str, object_id: str = "", size: ArrayLike | None = None, target_frame: str = ""
    ) -> tuple[Floats, ...]:
        """As `Scout.find_placement`."""
        sides = Vector3() if size is None else Vector3(**conversions.xyz(np.asarray(size)))
        fields = {"surface": surface, "object_id": object_id, "size": sides, "target_frame": target_frame}
        return tuple(map(conversions.pose_from, _checked(self._call(FindPlacement, "find_placement", **fields)).poses))

    def map_cloud(self) -> Cloud | None:
        """The cloud that the node shows of its map, in the map's frame."""
        clouds: list[PointCloud2] = []
        topic = self._topic(topics.MAP_CLOUD)
        subscription = self.node.create_subscription(
            PointCloud2, topic, lambda cloud: clouds.append(cloud), topics.LATCHED
        )
        self.spin_until(lambda: clouds, BRIEFLY)
        self.node.destroy_subscription(subscription)
        return conversions.cloud_from(clouds[-1]) if clouds else None

    def _send(self, request: GroundPart.Goal, on_progress: Callable[[Progress], None] | None) -> ClientGoalHandle:
        def ready() -> bool:
            return self.node_is_active and self._action.server_is_ready()

        if not self.await_startup(ready, self._wait) and not self._action.server_is_ready():
            action = self.node.resolve_topic_name(topics.ACTION)
            raise NodeUnavailableError(f"no node serves {action}; is `splatscout node` running, on this ROS_DOMAIN_ID?")
        handle = self._await(self._action.send_goal_async(request, lambda news: self._note(news.feedback, on_progress)))
        if not handle.accepted:
            raise NodeUnavailableError(f"{self._peer} rejected the goal, since it is not active")
        return handle

    def _call(self, kind: Any, name: str, **fields: object) -> Any:
        check_text(*(each for each in fields.values() if isinstance(each, str)))
        service = self.node.create_client(kind, f"{self._peer}/{name}")
        try:
            self.await_startup(lambda: self.node_is_active and service.service_is_ready(), self._wait)
            response = service.call_async(kind.Request(**fields))
            while service.service_is_ready():
                if self.spin_until(response.done, BRIEFLY):
                    return response.result()
            raise NodeUnavailableError(f"no node serves {service.srv_name}; is `splatscout node` running?")
        finally:
            self.node.destroy_client(service)

    def _await(self, future: Future) -> Any:
        self._last_heard = time.monotonic()
        while not self.spin_until(future.done, BRIEFLY):
            if not self._action.server_is_ready() or time.monotonic() - self._last_heard > SILENCE:
                raise NodeUnavailableError(f"{self._peer} stopped answering")
        return future.result()

    def _note(self, feedback: GroundPart.Feedback, on_progress: Callable[[Progress], None] | None) -> None:
        self._last_heard = time.monotonic()
        stamp = conversions.nanoseconds(feedback.observation_stamp)
        elapsed = conversions.seconds(feedback.elapsed)
        step = Progress(
            State(feedback.state), feedback.step, feedback.max_steps, feedback.tokens, elapsed, feedback.note
        )
        repeated = self._steps and _gist(*self._steps[-1]) == _gist(step, stamp)
        if step.note and not repeated:
            self._steps.append((step, stamp))
            if on_progress:
                on_progress(step)

    def _see(self, message: Image) -> None:
        self._images[conversions.nanoseconds(message.header.stamp)] = conversions.image_from(message)

    def _topic(self, private_name: str) -> str:
        return private_name.replace("~", self._peer)


def _checked(response: Any) -> Any:
    if response.error_code != Code.NONE:
        raise GoalError(Code(response.error_code), response.error_msg)
    return response


def _gist(step: Progress, stamp: int) -> tuple[object, ...]:
    return step.state, step.step, step.note, stamp
