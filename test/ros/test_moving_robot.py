"""The node on a mobile base, which starts on a saved map before its localiser has been given a pose."""

import shutil

import numpy as np
from ros.harness import running_node
from sensor_msgs.msg import CameraInfo, Image
from support import room
from support.hall import planar
from tf2_msgs.msg import TFMessage

from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.mapping.store import load_map
from splatscout_ros.ros import conversions, topics

ODOM_FROM_MAP = planar(5, -2, 80)
TOPICS = {"/tf": TFMessage} | {
    f"/{camera}/{name}": kind
    for camera in ("color", "depth")
    for name, kind in [("camera_info", CameraInfo), ("image", Image)]
}


class Robot:
    def __init__(self, peer):
        self._peer, self._sent = peer, 0
        self._publishers = {
            topic: peer.node.create_publisher(kind, topic, topics.REQUESTS) for topic, kind in TOPICS.items()
        }
        peer.expect(lambda: all(each.get_subscription_count() for each in self._publishers.values()))

    def show(self, frames, error):
        """With this error of the localiser's."""
        for frame in frames:
            tree = messages.transform(frame.stamp, "map", "odom", error @ pose.invert(ODOM_FROM_MAP))
            odom_from_camera = ODOM_FROM_MAP @ frame.camera.world_from_camera
            tree.transforms += messages.transform(frame.stamp, "odom", "camera", odom_from_camera).transforms
            self._publish("/tf", tree)
            header = messages.header(frame.stamp, "camera")
            for name, pixels, encoding in ("color", frame.color, "rgb8"), ("depth", frame.depth, "32FC1"):
                self._publish(f"/{name}/camera_info", messages.camera_info(header, frame.camera.intrinsics))
                self._publish(f"/{name}/image", messages.image(header, pixels, encoding))
            self._sent += 1
            self._peer.expect(lambda: self._peer.value("posed") == str(self._sent))

    def _publish(self, topic, message):
        self._publishers[topic].publish(bytes(messages.TYPES.serialize_cdr(message, message.__msgtype__)))


def error_of(result, map_from_frame):
    assert result.error_code == Code.NONE, result.error_msg
    return np.linalg.norm(
        (map_from_frame @ conversions.pose_from(result.parts[0].pose))[:3, 3] - room.HANDLE_BOX_CENTRE
    )


def test_a_restart_spoils_no_map_and_the_arm_reaches_what_the_camera_sees(tmp_path, room_map):
    (tmp_path / "maps").mkdir()
    saved, frames = shutil.copy(room_map, tmp_path / "maps/room.map"), room.frames(first=100)
    parameters = {"node.map_name": "room.map", "node.autosave_period": 0.2, "node.max_tf_age": 600.0}
    with running_node(tmp_path, parameters) as peer:
        robot = Robot(peer)
        robot.show(frames[:2], planar(1.95, 0.3, 10))
        peer.expect(lambda: "nothing is fused" in peer.status.message)
        assert error_of(peer.ask("handle"), np.eye(4)) < 0.005
        assert peer.ask("handle", target_frame="camera").error_code == Code.TF_ERROR
        assert saved.read_bytes() == room_map.read_bytes()

        for frame, off in zip(frames[2:], [0.03, -0.03] * 3, strict=True):
            robot.show([frame], error := planar(off, off))
        assert error_of(peer.ask("handle", target_frame="camera"), frame.camera.world_from_camera) < 0.005
        assert error_of(peer.ask("handle"), pose.invert(error)) < 0.005
    after = load_map(saved)
    assert after.newest_stamp == frame.stamp
    np.testing.assert_array_equal(after.submaps[0].world_from_submap, np.eye(4))
