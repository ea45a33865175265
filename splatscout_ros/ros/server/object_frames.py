"""The known objects as TF frames."""

from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import header_message, pose_message, xyz
from splatscout_ros.scout import Scout

PREFIX = "splatscout/"


class ObjectFrames:
    """On /tf and not /tf_static, from which a thing that has gone could never be withdrawn."""

    def __init__(self, node: Node, scout: Scout) -> None:
        self._node, self._scout = node, scout
        self._publisher = node.create_publisher(TFMessage, topics.TF, topics.RELIABLE)

    def publish(self) -> None:
        header = header_message(self._scout.settings.sensor.map_frame, self._node.get_clock().now().nanoseconds)
        transforms = [
            TransformStamped(
                header=header,
                child_frame_id=PREFIX + each.id,
                transform=Transform(
                    translation=Vector3(**xyz(each.pose[:3, 3])), rotation=pose_message(each.pose).orientation
                ),
            )
            for each in self._scout.objects()
        ]
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
