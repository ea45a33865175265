"""Send a sentence to a running node, and get parts as NumPy arrays or a typed error.

with Client() as client:
    (handle,) = client.find("the handle of the kettle", target_frame="base_link")
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.exceptions import InvalidTopicNameException
from rclpy.task import Future
from rclpy.validate_full_topic_name import validate_full_topic_name
from sensor_msgs.msg import Image, PointCloud2

from splatscout_msgs.action import GroundPart
from splatscout_ros.errors import BadInputError, Code, GoalError, SplatScoutError
from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.grounding.goal import Goal, Outcome, Progress, State, check_text
from splatscout_ros.perception.part import Part
from splatscout_ros.ros import conversions, topics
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
        """The whole result, failed or not, with its steps. Ctrl-C cancels the goal."""
        request = _request(Goal(goal) if isinstance(goal, str) else goal, target_frame)
        self._images, self._steps = {}, []
        handle = self._send(request, on_progress)
        try:
            result = self._await(handle.get_result_async()).result
        except KeyboardInterrupt:
            self.spin_until(handle.cancel_goal_async().done, BRIEFLY)
            raise
        self.spin_until(lambda: all(stamp in self._images for _, stamp in self._steps if stamp), BRIEFLY)
        trace = tuple(replace(step, image=self._images.get(stamp)) for step, stamp in self._steps)
        return _outcome(result, trace)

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


def _gist(step: Progress, stamp: int) -> tuple[object, ...]:
    return step.state, step.step, step.note, stamp


def _request(goal: Goal, target_frame: str) -> GroundPart.Goal:
    if goal.hints:
        raise GoalError(Code.INVALID_GOAL, "the action takes no hints; give it an image_box")
    check_text(goal.query, target_frame, goal.image_box.frame_id if goal.image_box else "")
    try:
        goal.query.encode()
        return GroundPart.Goal(
            query=goal.query,
            target_frame=target_frame,
            timeout=conversions.duration_message(goal.timeout),
            max_steps=goal.max_steps,
            max_age=conversions.duration_message(goal.max_age),
            context_radius=float(goal.context_radius),
            image_box=conversions.image_box_message(goal.image_box),
            check_fields=True,
        )
    except (AssertionError, OverflowError, ValueError) as error:
        raise GoalError(Code.INVALID_GOAL, f"the goal does not fit its message: {error}") from None


def _outcome(result: GroundPart.Result, trace: tuple[Progress, ...]) -> Outcome:
    return Outcome(
        Code(result.error_code),
        result.error_msg,
        parts=tuple(map(conversions.part_from, result.parts)),
        candidates=tuple(map(conversions.part_from, result.candidates)),
        map_id=result.map_id,
        map_revision=result.map_revision,
        seconds=conversions.seconds(result.elapsed),
        steps=result.steps,
        tokens=result.tokens,
        trace_id=result.trace_id,
        trace=trace,
    )
