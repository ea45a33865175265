"""A best-effort driver of the test room, with raw RGB-D at 30 Hz and /clock at 1 kHz, until Ctrl-C. For tests only."""

import itertools
import time
from contextlib import suppress
from dataclasses import replace

from rclpy.qos import qos_profile_sensor_data
from ros.driver import CameraDriver
from rosgraph_msgs.msg import Clock
from support import room

from splatscout_ros.ros.conversions import time_message
from splatscout_ros.ros.session import Session

TICKS_PER_FRAME = 33


def drive(node):
    driver, clock = CameraDriver(node, qos_profile_sensor_data), node.create_publisher(Clock, "/clock", 1)
    frames, started = itertools.cycle(room.frames()), time.monotonic()
    for tick in itertools.count():
        time.sleep(max(started + tick / 1000 - time.monotonic(), 0))
        stamp = 10**9 + tick * 10**6
        clock.publish(Clock(clock=time_message(stamp)))
        if tick % TICKS_PER_FRAME == 0:
            driver.publish(replace(next(frames), stamp=stamp))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), Session("camera") as session:
        drive(session.node)
