"""A best-effort driver of the test room, with raw RGB-D at 30 Hz and /clock at 1 kHz, until Ctrl-C. For tests only."""

import itertools
import time
from contextlib import suppress

from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from support import room
from tf2_msgs.msg import TFMessage

from splatscout_ros.captures import messages
from splatscout_ros.ros.conversions import time_message
from splatscout_ros.ros.session import Session

TICKS_PER_FRAME = 33
TOPICS = {
    "/tf": TFMessage,
    "/cam/rgb": Image,
    "/cam/depth": Image,
    "/cam/info": CameraInfo,
}


def drive(node):
    publishers = [node.create_publisher(kind, topic, qos_profile_sensor_data) for topic, kind in TOPICS.items()]
    clock = node.create_publisher(Clock, "/clock", 1)
    frames, started = itertools.cycle(room.frames()), time.monotonic()
    for tick in itertools.count():
        time.sleep(max(started + tick / 1000 - time.monotonic(), 0))
        stamp = 10**9 + tick * 10**6
        clock.publish(Clock(clock=time_message(stamp)))
        if tick % TICKS_PER_FRAME == 0:
            frame, header = next(frames), messages.header(stamp, "camera")
            contents = [
                messages.transform(stamp, "map", "camera", frame.camera.world_from_camera),
                messages.image(header, frame.color, "rgb8"),
                messages.image(header, frame.depth, "32FC1"),
                messages.camera_info(header, frame.camera.intrinsics),
            ]
            for publisher, content in zip(publishers, contents, strict=True):
                publisher.publish(bytes(messages.TYPES.serialize_cdr(content, content.__msgtype__)))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), Session("camera") as session:
        drive(session.node)
