"""Runs the node as a process, until a signal ends it."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from rclpy.executors import SingleThreadedExecutor

from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.node import SplatScoutNode
from splatscout_ros.ros.session import new_context
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

SWITCH_INTERVAL = 0.001
"""Seconds for which a busy thread may keep the interpreter from the executor. Python's default is five times that."""
SPIN_TIMEOUT = 0.2
FAREWELL = 0.3
"""Seconds of spinning after a signal, in which the running goal's result reaches its client."""


def run_node(settings: Settings, ros_args: Sequence[str], make_scout: Callable[[Settings], Scout] = Scout) -> NoReturn:
    """Raises what stops the node from starting. Otherwise the process ends here, with status 0."""
    signals: list[int] = []
    hangup = () if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else (signal.SIGHUP,)  # nohup ignores it
    for number in (signal.SIGINT, signal.SIGTERM, *hangup):  # rclpy's handlers would end the context under the goal.
        signal.signal(number, lambda received, _: signals.append(received))
    sys.setswitchinterval(SWITCH_INTERVAL)
    context = new_context(ros_args, logging=True)
    node = SplatScoutNode(context, settings, make_scout)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        _spin(node, executor, signals)
        node.stand_down("the node was stopped")
        deadline = time.monotonic() + FAREWELL
        while (left := deadline - time.monotonic()) > 0:
            executor.spin_once(left)
        node.release()
    finally:
        node.destroy_node()
        context.shutdown()
    # A thread may be deep in a model call, where the interpreter's own exit would abort.
    with suppress(OSError):  # The terminal may have gone.
        sys.stdout.flush()
    os._exit(0)


def _spin(node: SplatScoutNode, executor: SingleThreadedExecutor, signals: list[int]) -> None:
    starting = executor.create_task(node.autostart)
    while not signals:
        try:
            executor.spin_once(SPIN_TIMEOUT)
        except Exception as error:
            if error is starting.exception():
                raise
            explain(node, error)  # For one, rclpy raises when asked for a transition that the state does not allow.
