"""What a scripted node does about the topics that it finds."""

from dataclasses import replace

from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from ros.driver import PARAMETERS, REMAPPINGS, CameraDriver
from ros.harness import running_node
from sensor_msgs.msg import CompressedImage, Image
from support import room

from splatscout_ros.errors import Code
from splatscout_ros.ros import topics


def test_each_camera_follows_its_publishers_and_silent_topics_are_named(tmp_path):
    with running_node(tmp_path, {"sensor.cameras": "[wrist, head]"}) as peer:

        def reliabilities(topic):
            return [each.qos_profile.reliability for each in peer.node.get_subscriptions_info_by_topic(topic)]

        peer.node.create_publisher(Image, "/elsewhere/rgb", topics.RELIABLE)
        peer.expect(
            lambda: all(name in peer.log for name in ("/wrist/color/image", "/head/depth/image", "/elsewhere/rgb"))
        )
        peer.expect(lambda: "/wrist/color/image" in peer.status.message)

        peer.node.create_publisher(Image, "/wrist/color/image", qos_profile_sensor_data)
        peer.node.create_publisher(CompressedImage, "/head/color/image", topics.RELIABLE)
        for transport in ("compressed", "compressedDepth"):
            peer.node.create_publisher(CompressedImage, f"/head/depth/image/{transport}", topics.RELIABLE)
        peer.expect(lambda: reliabilities("/wrist/color/image") == [ReliabilityPolicy.BEST_EFFORT])
        peer.expect(lambda: reliabilities("/head/depth/image/compressedDepth") == [ReliabilityPolicy.RELIABLE])
        peer.expect(lambda: not reliabilities("/head/depth/image") + reliabilities("/head/depth/image/compressed"))
        peer.expect(
            lambda: (
                [each.topic_type for each in peer.node.get_subscriptions_info_by_topic("/head/color/image")]
                == ["sensor_msgs/msg/CompressedImage"]
            )
        )


def test_a_goal_waits_for_the_images_that_came_before_it(tmp_path):
    """The mapper is far behind when the goal arrives, and only the last images show that the cube has gone."""
    sweeps = room.frames() * 20 + room.frames(blocks=room.furniture(cube=False))
    with running_node(tmp_path, PARAMETERS | {"sensor.queue_size": len(sweeps)}, REMAPPINGS) as peer:
        driver = CameraDriver(peer.node, len(sweeps))
        peer.expect(driver.is_heard)
        for number, frame in enumerate(sweeps):
            driver.publish(replace(frame, stamp=number * room.FRAME_NS))
        peer.expect(lambda: driver.has_delivered() and peer.value("paired") == str(len(sweeps)))
        assert peer.ask("the cube").error_code == Code.NOT_FOUND
