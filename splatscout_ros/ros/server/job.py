"""One accepted goal, worked on by a thread of its own."""

import threading
import time
from dataclasses import replace

from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from splatscout_msgs.action import GroundPart
from splatscout_ros.errors import GoalError
from splatscout_ros.grounding.goal import Goal, Outcome, Progress
from splatscout_ros.grounding.run import with_defaults
from splatscout_ros.ros.conversions import duration_message, image_box_from, seconds
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.pipeline import Pipeline
from splatscout_ros.settings.grounding import GoalSettings

HEARTBEAT = 0.4
"""Seconds after which feedback is repeated."""
TURN_POLL = 0.05
"""Seconds between checks that a goal which waits for its turn is still wanted."""


class Job:
    """The executor decides how a job ends, and never waits for its thread, which may hang in a model call."""

    def __init__(self, node: Node, handle: ServerGoalHandle, pipeline: Pipeline, defaults: GoalSettings) -> None:
        self.handle, self._node, self._pipeline = handle, node, pipeline
        request = handle.request
        asked = Goal(
            request.query,
            timeout=seconds(request.timeout),
            max_steps=request.max_steps,
            max_age=seconds(request.max_age),
            context_radius=request.context_radius,
            now=node.get_clock().now().nanoseconds,
            image_box=image_box_from(request.image_box),
            object_id=request.object_id,
            afresh=request.afresh,
        )
        self.goal = with_defaults(asked, defaults)
        self.ended = Future(executor=node.executor)
        """Gets the result that the client receives."""
        self.answer: GroundPart.Result | None = None
        """What the thread came to, once it has."""
        self._started, self._last_sent = time.monotonic(), 0.0
        self._feedback = GroundPart.Feedback(max_steps=self.goal.max_steps)
        self._unwanted, self._lock = threading.Event(), threading.RLock()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def run(self, turn: threading.Lock) -> None:
        """Ground the goal, once whoever holds `turn` has let go of the models."""
        while not turn.acquire(timeout=TURN_POLL):
            if self._unwanted.is_set():
                return
        try:
            self.answer = self._ground()
        except Exception as error:
            self.answer = self.failure(explain(self._node, error))
        finally:
            turn.release()

    def beat(self) -> None:
        with self._lock:
            if time.monotonic() - self._last_sent >= HEARTBEAT:
                self._send(self._feedback)

    def failure(self, error: GoalError) -> GroundPart.Result:
        facts = self._pipeline.facts
        outcome = Outcome(error.code, str(error), map_id=facts.map_id, map_revision=facts.revision)
        return _result(replace(outcome, steps=self._feedback.step, tokens=self._feedback.tokens))

    def end(self, result: GroundPart.Result) -> None:
        with self._lock:
            self._unwanted.set()
        result.elapsed = duration_message(self.elapsed)
        self.ended.set_result(result)

    def _ground(self) -> GroundPart.Result:
        pipeline, target_frame = self._pipeline, self.handle.request.target_frame
        pipeline.frames.locate(target_frame)  # A wrong frame fails now, and not after the search.
        pipeline.display.show_outcome(None, pipeline.scout.snapshot())
        pipeline.feed.catch_up()
        goal = replace(
            self.goal, robot=pipeline.frames.robot(), region=pipeline.frames.volume(self.handle.request.region)
        )
        if boxed := goal.image_box:
            goal = replace(
                goal, image_box=replace(boxed, box=pipeline.feed.stream.undistorted(boxed.frame_id, boxed.box))
            )
        outcome = pipeline.scout.ground(goal, self._report, self._unwanted)
        result = _result(outcome)
        messages = pipeline.frames.parts([*outcome.parts, *outcome.candidates], target_frame)
        result.parts, result.candidates = messages[: len(outcome.parts)], messages[len(outcome.parts) :]
        result.suggested_views = pipeline.frames.views(outcome.suggested_views, target_frame)
        if not self._unwanted.is_set():
            pipeline.display.show_outcome(outcome, pipeline.scout.snapshot())
        return result

    def _report(self, progress: Progress) -> None:
        feedback = GroundPart.Feedback(
            state=int(progress.state),
            step=progress.step,
            max_steps=progress.max_steps,
            tokens=progress.tokens,
            note=progress.note,
        )
        if progress.image is not None and not self._unwanted.is_set():
            frame_id = self._pipeline.frames.map_frame
            feedback.observation_stamp = self._pipeline.display.show_observation(progress.image, frame_id)
        self._send(feedback)

    def _send(self, feedback: GroundPart.Feedback) -> None:
        with self._lock:
            if not self._unwanted.is_set():
                feedback.elapsed = duration_message(self.elapsed)
                self._feedback, self._last_sent = feedback, time.monotonic()
                self.handle.publish_feedback(feedback)


def _result(outcome: Outcome) -> GroundPart.Result:
    return GroundPart.Result(
        error_code=int(outcome.code),
        error_msg=outcome.message,
        map_id=outcome.map_id,
        map_revision=outcome.map_revision,
        steps=outcome.steps,
        tokens=outcome.tokens,
        trace_id=outcome.trace_id,
    )
