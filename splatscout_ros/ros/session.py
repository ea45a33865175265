"""A short-lived node with a ROS context of its own, so that it disturbs nothing else in the process."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Self

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from splatscout_ros.errors import BadInputError
from splatscout_ros.ros import topics

SPIN_TIMEOUT = 0.05
"""Seconds."""
STATUS_LIFETIME = 20.0
"""Seconds after which a node that has sent no status is taken to be gone. Loading a model can hold it up for a few."""


@dataclass(frozen=True)
class Status:
    """A splatscout node's report on /diagnostics."""

    message: str
    values: dict[str, str]
    arrival: float
    """On `time.monotonic`."""


def new_context(ros_args: Sequence[str], logging: bool) -> Context:
    """A context that handles no signals. `logging` sets up the process's ROS log."""
    context = Context()
    try:
        context.init(["splatscout", *ros_args], initialize_logging=logging)
    except RuntimeError as error:
        raise BadInputError(f"ROS 2 could not start: {' '.join(str(error).split())}") from None
    return context


class Session:
    """Use it in a `with` block, on one thread. It follows the splatscout node with the full name `peer`, or any."""

    def __init__(self, role: str, peer: str = "", ros_args: Sequence[str] = ()) -> None:
        self._peer = peer
        self._context = new_context(ros_args, logging=False)
        self.node = Node(
            f"splatscout_{role}_{os.getpid()}",
            namespace=peer.rpartition("/")[0],
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._status: Status | None = None
        self.node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._hear, topics.RELIABLE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    @property
    def status(self) -> Status | None:
        """The node's last report, unless it is old."""
        return self._status if self._status and time.monotonic() - self._status.arrival < STATUS_LIFETIME else None

    @property
    def node_is_active(self) -> bool:
        return bool(self.status and self.status.values["state"] == "active")

    def spin_until(self, condition: Callable[[], object], timeout: float = math.inf) -> bool:
        """Run callbacks until `condition` holds, or for `timeout` seconds. Returns whether it holds."""
        deadline = time.monotonic() + timeout
        while not condition():
            left = deadline - time.monotonic()
            self._executor.spin_once(min(max(left, 0.0), SPIN_TIMEOUT))
            if left <= 0:
                return bool(condition())
        return True

    def await_startup(self, condition: Callable[[], object], timeout: float) -> bool:
        """Like `spin_until`, but the time does not run out while the node is loading its models."""
        deadline = time.monotonic() + timeout
        while not self.spin_until(condition, SPIN_TIMEOUT):
            if self.status and self.status.values["state"] == "configuring":
                deadline = time.monotonic() + timeout
            elif time.monotonic() > deadline:
                return False
        return True

    def _hear(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == topics.HARDWARE_ID and self._peer in ("", status.name):
                self._status = Status(
                    status.message, {pair.key: pair.value for pair in status.values}, time.monotonic()
                )
