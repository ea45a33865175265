"""The node's status on /diagnostics, and its faults in the log."""

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import header_message
from splatscout_ros.ros.server.pipeline import Pipeline

PERIOD = 0.5
"""Seconds."""
WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, topics.RELIABLE)
        self._logged: set[str] = set()

    def publish(self, state: str, pipeline: Pipeline | None) -> None:
        """`state` is the node's place in its lifecycle."""
        now = self._node.get_clock().now().nanoseconds
        values: dict[str, object] = {"state": state}
        problems = []
        if pipeline:
            values |= pipeline.feed.counts() | _map_values(pipeline, now)
            problems = pipeline.feed.problems() if state == "active" else []
            problems += filter(None, [pipeline.autosave_fault, pipeline.localization_fault])
        self._log_new(problems)
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems or state != "active" else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            hardware_id=topics.HARDWARE_ID,
            message="; ".join(problems) or state,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        self._publisher.publish(DiagnosticArray(header=header_message("", now), status=[status]))

    def _log_new(self, problems: list[str]) -> None:
        """A fault is logged when it appears, and not again as the figures in it change."""
        kinds = {problem.translate(WITHOUT_DIGITS): problem for problem in problems}
        for kind, problem in kinds.items():
            if kind not in self._logged:
                self._node.get_logger().warning(problem)
        self._logged = set(kinds)


def _map_values(pipeline: Pipeline, now: int) -> dict[str, object]:
    facts = pipeline.facts
    return {
        "paused": pipeline.feed.paused,
        "map_id": facts.map_id,
        "map_revision": facts.revision,
        "gaussians": facts.gaussians,
        "keyframes": facts.keyframes,
        "map_age": f"{(now - facts.newest_stamp) / NANOSECONDS:.1f}" if facts.keyframes else "",
        "misfit": pipeline.registration.summary,
        "calibration": "; ".join(pipeline.registration.faults),
    }
