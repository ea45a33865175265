"""The robot's description, a SLAM system's path and corrections, over DDS."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from nav_msgs.msg import Path
from ros.driver import PARAMETERS, REMAPPINGS, CameraDriver
from ros.harness import PATIENCE, running_node
from std_msgs.msg import String
from support import room
from support.robots import link, path, urdf
from support.sensor_scene import PERIOD, START, body_transform, traffic, with_odometry
from tf2_msgs.msg import TFMessage

from splatscout_msgs.srv import SaveMap
from splatscout_ros.captures.bags import messages
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.mapping.keyframe import Label
from splatscout_ros.mapping.store import load_map
from splatscout_ros.ros import topics
from splatscout_ros.ros.server.feed import Feed
from splatscout_ros.ros.session import Session
from splatscout_ros.settings.sensor import SensorSettings

SHIFT = pose.from_rotation(np.eye(3), (0.3, 0, 0))


def serialized(message):
    return bytes(messages.TYPES.serialize_cdr(message, message.__msgtype__))


def test_the_node_filters_by_a_latched_description_and_follows_a_new_one(tmp_path):
    cube = link("hand", 'box size="0.08 0.08 0.08"')
    with running_node(tmp_path, PARAMETERS, REMAPPINGS) as peer:
        descriptions = peer.node.create_publisher(String, "/robot_description", topics.LATCHED)
        descriptions.publish(String(data=urdf(cube, link("lid", 'mesh filename="package://none/lid.stl"'))))
        statics = peer.node.create_publisher(TFMessage, topics.TF_STATIC, topics.STATIC_TRANSFORMS)
        statics.publish(
            serialized(messages.transform(0, "map", "hand", pose.from_rotation(np.eye(3), room.CUBE_CENTRE)))
        )
        peer.expect(lambda: "lacks the shape of lid" in peer.status.message)
        descriptions.publish(String(data=urdf(cube)))
        peer.expect(lambda: "lid" not in peer.status.message)

        driver = CameraDriver(peer.node, topics.RELIABLE)
        peer.expect(driver.is_heard)
        for frame in room.frames():
            driver.publish(frame)
        peer.expect(lambda: peer.value("posed") == "8" and peer.value("backlog") == "0")
        peer.call(SaveMap, "save_map", name="a.map")
    saved = load_map(tmp_path / "maps/a.map")
    assert np.abs(saved.gaussians.means - room.CUBE_CENTRE).max(axis=1).min() > 0.05
    assert np.linalg.norm(saved.gaussians.means - room.HANDLE_CENTRE, axis=1).min() < 0.01
    assert all(Label.ROBOT in keyframe.labels() for keyframe in saved.keyframes)


class SlowMap:
    """Stands for a Scout. Each frame takes until it is let through."""

    def __init__(self):
        self.items, self.entered, self.permits = [], threading.Event(), threading.Semaphore(0)

    def add(self, item):
        if isinstance(item, Frame):
            self.entered.set()
            assert self.permits.acquire(timeout=PATIENCE)
        self.items.append(item)
        return False


@pytest.fixture
def fed():
    """A session, a feed with three frames waiting, and its map."""
    with Session("feed_test") as session:
        scout = SlowMap()
        feed = Feed(session.node, scout, SensorSettings())
        for role, message in with_odometry(traffic(), [np.eye(4)] * 3):
            if role.startswith("tf"):
                feed.stream.add_tf(message, role == "tf_static")
            else:
                feed.stream.add(role, message)
        yield session, feed, scout


def correct(feed):
    feed.stream.add_tf(messages.transform(START + 3 * PERIOD, "map", "odom", SHIFT), False)


def test_a_correction_overtakes_the_backlog(fed):
    _, feed, scout = fed
    assert feed.synchronize()
    with ThreadPoolExecutor() as pool:
        pool.submit(feed.fuse)
        assert scout.entered.wait(PATIENCE)
        correct(feed)
        goal = pool.submit(feed.synchronize)
        with pytest.raises(TimeoutError):
            goal.result(0.5)
        scout.permits.release()
        assert goal.result(PATIENCE)
        assert [type(item) for item in scout.items] == [Frame, Correction]
        assert feed.synchronize()
        scout.permits.release(2)
    np.testing.assert_allclose([item.map_from_odom for item in scout.items], [np.eye(4), SHIFT, SHIFT, SHIFT])


def test_a_paused_feed_passes_corrections_on(fed):
    _, feed, scout = fed
    feed.paused = True
    feed.fuse()
    assert [type(item) for item in scout.items] == [Correction]


@pytest.mark.parametrize("topic", ["/mapPath", "/rtabmap/mapPath"])
def test_rtabmap_s_path_is_heard_with_no_setting(fed, topic):
    session, feed, scout = fed
    scout.permits.release(3)
    publisher = session.node.create_publisher(Path, topic, topics.RELIABLE)
    assert session.spin_until(lambda: feed.subscribe() or publisher.get_subscription_count(), PATIENCE)
    correct(feed)
    stamps = [START, START + 2 * PERIOD]
    feed.stream.add_tf(body_transform(START + 4 * PERIOD, "odom"), False)
    poses = [SHIFT @ feed.stream.tf.lookup("odom", "body", stamp)[0] for stamp in stamps]
    publisher.publish(serialized(path(stamps[-1], poses, stamps)))
    assert session.spin_until(lambda: feed.fuse() or any(getattr(item, "path", ()) for item in scout.items), PATIENCE)
    feed.unsubscribe()
