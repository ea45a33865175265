"""A camera's driver that publishes given frames raw, under names of its own. For tests only."""

from rclpy.duration import Duration
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from splatscout_ros.captures.bags import messages

TOPICS = {"/tf": TFMessage, "/cam/rgb": Image, "/cam/depth": Image, "/cam/info": CameraInfo}
REMAPPINGS = ["color/image:=/cam/rgb", "color/camera_info:=/cam/info", "depth/camera_info:=/cam/info"]
PARAMETERS = {"sensor.depth_topic": "/cam/depth"}
"""With these two, a node hears it."""


class CameraDriver:
    def __init__(self, node, qos):
        self._publishers = [node.create_publisher(kind, topic, qos) for topic, kind in TOPICS.items()]

    def is_heard(self):
        return all(publisher.get_subscription_count() for publisher in self._publishers)

    def has_delivered(self):
        return all(publisher.wait_for_all_acked(Duration(seconds=1)) for publisher in self._publishers)

    def publish(self, frame):
        header = messages.header(frame.stamp, "camera")
        contents = [
            messages.transform(frame.stamp, "map", "camera", frame.camera.world_from_camera),
            messages.image(header, frame.color, "rgb8"),
            messages.image(header, frame.depth, "32FC1"),
            messages.camera_info(header, frame.camera.intrinsics),
        ]
        for publisher, content in zip(self._publishers, contents, strict=True):
            publisher.publish(bytes(messages.TYPES.serialize_cdr(content, content.__msgtype__)))
