"""The `ground_part` action: acceptance, cancelling, pre-emption and the deadline, all on the executor's thread."""

import threading
from collections.abc import Callable
from functools import partial

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node

from splatscout_msgs.action import GroundPart
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.ros import topics
from splatscout_ros.ros.server.job import Job
from splatscout_ros.ros.server.pipeline import Pipeline
from splatscout_ros.ros.server.threads import in_thread, steady_timer
from splatscout_ros.settings.grounding import GoalSettings

TICK = 0.05
"""Seconds between looks at the running goal."""
RESULT_LIFETIME = 60
"""Seconds after a goal's end for which its result, which takes megabytes, is kept. Newer rclpy's default is 10."""


class GoalServer:
    def __init__(self, node: Node, defaults: Callable[[], GoalSettings]) -> None:
        self._node, self._defaults = node, defaults
        self.pipeline: Pipeline | None = None
        """Goals are rejected while this is None."""
        self._job: Job | None = None
        self._turn = threading.Lock()
        self._timer = steady_timer(node, TICK, self._supervise)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            GroundPart,
            node.resolve_topic_name(topics.ACTION),
            execute_callback=lambda _: GroundPart.Result(),  # Required, but each goal brings its own.
            goal_callback=lambda _: GoalResponse.ACCEPT if self.pipeline else GoalResponse.REJECT,
            handle_accepted_callback=self._start,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            goal_service_qos_profile=topics.REQUESTS,
            result_service_qos_profile=topics.REQUESTS,
            cancel_service_qos_profile=topics.REQUESTS,
            result_timeout=RESULT_LIFETIME,
        )

    def interrupt(self, code: Code, reason: str) -> None:
        """End the running goal, if there is one."""
        if self._job:
            self._end(self._job, self._job.failure(GoalError(code, reason)))

    def _start(self, handle: ServerGoalHandle) -> None:
        assert self.pipeline, "the goal was accepted in this same callback"
        self.interrupt(Code.PREEMPTED, "a newer goal took this one's place")
        job = self._job = Job(self._node, handle, self.pipeline, self._defaults())

        async def result(_: ServerGoalHandle) -> GroundPart.Result:
            return _settled(handle, await job.ended)

        handle.execute(result)
        in_thread(self._node, partial(job.run, self._turn)).add_done_callback(lambda _: self._supervise())
        self._timer.reset()

    def _supervise(self) -> None:
        if not (job := self._job):
            return
        if job.handle.is_cancel_requested:
            self.interrupt(Code.CANCELED, "the client canceled the goal")
        elif job.answer is not None:
            self._end(job, job.answer)
        elif 0 < job.goal.timeout < job.elapsed:
            self.interrupt(Code.TIMEOUT, f"there was no answer within {job.goal.timeout:g} s")
        else:
            job.beat()

    def _end(self, job: Job, result: GroundPart.Result) -> None:
        self._job = None
        self._timer.cancel()
        job.end(result)
        found = ", ".join(part.id for part in result.parts)
        self._node.get_logger().info(
            f"{job.goal.query!r:.200}: {Code(result.error_code).name} {result.error_msg}{found}"
        )


def _settled(handle: ServerGoalHandle, result: GroundPart.Result) -> GroundPart.Result:
    """Give the goal the status that goes with its code."""
    if result.error_code == Code.NONE:
        handle.succeed()
    elif result.error_code == Code.CANCELED and handle.is_cancel_requested:
        handle.canceled()
    else:
        handle.abort()
    return result
