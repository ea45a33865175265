"""The doctor beside a camera of the test's own, with and without a node."""

import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import qos_profile_sensor_data
from ros.harness import running_node
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from splatscout_ros.doctor.graph import check_graph
from splatscout_ros.errors import BadInputError
from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import header_message, image_message
from splatscout_ros.ros.session import Session
from splatscout_ros.settings import Settings

SIDE = 32


@contextmanager
def camera(images=topics.RELIABLE, static=topics.STATIC_TRANSFORMS):
    stop = threading.Event()
    with Session("camera") as session:
        advertise = session.node.create_publisher
        color, depth = (advertise(Image, f"{role}/image", images) for role in ("color", "depth"))
        infos = [advertise(CameraInfo, f"{role}/camera_info", topics.RELIABLE) for role in ("color", "depth")]
        mount = TransformStamped(header=header_message("map", 0), child_frame_id="lens")
        advertise(TFMessage, topics.TF_STATIC, static).publish(TFMessage(transforms=[mount]))

        def film():
            while not stop.wait(0.2):
                header, size = header_message("lens", time.time_ns()), {"width": SIDE, "height": SIDE}
                for info in infos:
                    info.publish(CameraInfo(header=header, k=[30.0, 0.0, 16.0, 0.0, 30.0, 16.0, 0.0, 0.0, 1.0], **size))
                color.publish(image_message(np.zeros((SIDE, SIDE, 3), np.uint8), header))
                metre = np.full(SIDE * SIDE, 1000, "<u2").tobytes()
                depth.publish(Image(header=header, encoding="16UC1", step=2 * SIDE, data=metre, **size))

        (thread := threading.Thread(target=film)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def examine(values=None, ros_args=()):
    findings = check_graph(Settings().updated(values or {}), "/splatscout", 6, ros_args)
    return {(finding.area, finding.level): finding.detail for finding in findings}


def test_a_remapped_camera_that_works_has_no_fault():
    with camera():
        found = examine({"sensor.color_topic": "rgb"}, ["--ros-args", "-r", "rgb:=/color/image"])
    assert set(found) == {("ros", "ok"), ("topics", "ok"), ("tf", "ok"), ("qos", "ok"), ("poses", "ok")}, found


def test_a_volatile_static_transform_and_best_effort_images_are_named():
    with camera(qos_profile_sensor_data, static=topics.RELIABLE):
        found = examine()
    assert "best effort" in found["qos", "warning"]
    assert "/tf_static" in found["qos", "fault"]
    assert "does not connect 'map' and 'lens'" in found["tf", "fault"]


def test_a_running_node_is_asked_since_its_topics_may_differ(tmp_path):
    with camera(), running_node(tmp_path, {"sensor.depth_topic": "misspelt"}) as peer:
        peer.expect(lambda: "camera topics that are published" in peer.status.message)
        found = examine()
        assert peer.transition("deactivate")
        assert "inactive" in examine()["ros", "fault"]
    assert "/misspelt" in found["topics", "fault"]
    assert "/depth/image" in found["topics", "fault"]
    assert ("tf", "warning") in found


def test_without_ros_the_way_to_get_it_is_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    for name in ("splatscout_ros.ros", "splatscout_ros.ros.survey"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    (finding,) = check_graph(Settings(), "/splatscout", 6, ())
    assert (finding.level, "pip install" in finding.fix) == ("warning", True)


def test_a_bad_node_name_is_refused():
    with pytest.raises(BadInputError, match="--node"):
        list(check_graph(Settings(), "my robot", 6, ()))
