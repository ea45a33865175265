"""Exceptions as codes and words, at the node's boundary."""

import traceback

from rclpy.node import Node

from splatscout_ros.errors import GoalError, SplatScoutError, code_of, one_line


def explain(node: Node, error: Exception) -> GoalError:
    """Log a failure: as one line if it is an expected kind, or else with its traceback."""
    if isinstance(error, SplatScoutError | OSError):
        node.get_logger().warning(one_line(str(error)))
        return GoalError(code_of(error), str(error))
    node.get_logger().error("".join(traceback.format_exception(error)))
    return GoalError(code_of(error), repr(error))
