"""The node has one executor thread, whose callbacks are tiny. Anything slow runs beside it."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.node import Node
from rclpy.task import Future
from rclpy.timer import Timer


def start_thread(work: Callable[[], Any], name: str) -> threading.Thread:
    """A daemon, so that a model call that hangs cannot keep the process alive."""
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread


def in_thread(node: Node, work: Callable[[], Any]) -> Future:
    """What `work` returns or raises, for a callback to await."""
    executor = node.executor
    assert executor, "only a node that is being spun has callbacks"
    future = Future(executor=executor)

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        executor.wake()

    start_thread(run, "callback")
    return future


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that runs on while a bag or a simulator is paused."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Repeater:
    """Calls `work` on its own thread, with `pause` seconds between calls, and reports what it raises."""

    def __init__(self, work: Callable[[], None], pause: float, report: Callable[[Exception], object]) -> None:
        self._work, self._pause, self._report = work, pause, report
        self._stopped = threading.Event()
        self._thread = start_thread(self._run, work.__name__)

    def stop(self, patience: float | None = None) -> None:
        """Wait up to `patience` seconds for the call in progress."""
        self._stopped.set()
        self._thread.join(patience)

    def _run(self) -> None:
        while not self._stopped.wait(self._pause):
            try:
                self._work()
            except Exception as error:
                self._report(error)
