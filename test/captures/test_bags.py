import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader, StoragePlugin
from support.bags import names, on_topics, read, record
from support.sensor_scene import PERIOD, START, Sensor, assert_true_to_scene, body_transform, frames, traffic

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags import messages
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import BadInputError
from splatscout_ros.sensors.tf import stamp_of
from splatscout_ros.settings import Settings


@pytest.mark.parametrize("raw", [False, True])
def test_our_bags_read_back(tmp_path, raw):
    assert write_bag(frames(), tmp_path / "bag", raw) == 3
    found = read(tmp_path / "bag")
    assert [frame.stamp for frame in found] == [START, START + PERIOD, START + 2 * PERIOD]
    for frame, written in zip(found, frames(), strict=True):
        assert frame.camera.intrinsics == written.camera.intrinsics
        assert_true_to_scene(frame, coverage=1)


def test_frames_that_share_a_stamp_keep_their_own_poses(tmp_path):
    write_bag((replace(frame, stamp=START) for frame in frames()), tmp_path / "bag")
    found = read(tmp_path / "bag")
    assert len({frame.stamp for frame in found}) == 3
    for frame in found:
        assert_true_to_scene(frame)


def test_stills_taken_back_and_forth_are_not_two_publishers(tmp_path):
    write_bag((replace(frame, stamp=START) for frame in [*frames(6)][::5] * 6), tmp_path / "bag")
    assert len(read(tmp_path / "bag")) == 12


def test_our_bags_follow_the_conventions(tmp_path):
    write_bag(frames(1), tmp_path / "bag")
    with Reader(tmp_path / "bag") as reader:
        sent = {c.topic: messages.TYPES.deserialize_cdr(data, c.msgtype) for c, _, data in reader.messages()}
        qos = reader.topics["/tf_static"].connections[0].ext.offered_qos_profiles[0]
    assert qos.durability == QosDurability.TRANSIENT_LOCAL
    assert {"/color/image/compressed", "/depth/image/compressedDepth"} < sent.keys()
    q = sent["/tf_static"].transforms[0].transform.rotation
    np.testing.assert_allclose((q.x, q.y, q.z, q.w), (-0.5, 0.5, -0.5, 0.5))
    assert sent["/color/camera_info"].k[2] == 161.5


def test_a_failed_write_leaves_nothing_and_nothing_is_replaced(tmp_path):
    def failing():
        yield from frames(1)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_bag(failing(), tmp_path / "bag")
    assert not list(tmp_path.iterdir())
    (tmp_path / "bag").mkdir()
    with pytest.raises(BadInputError, match="exists already"):
        write_bag(frames(1), tmp_path / "bag")


@pytest.mark.parametrize("storage", list(StoragePlugin))
@pytest.mark.parametrize("backwards", [False, True])
def test_topics_are_found_by_type_and_may_come_in_any_order(tmp_path, storage, backwards):
    sent = on_topics(traffic(lag=10**7), names("/oak"))
    grey = messages.image(messages.header(START, "infra"), np.zeros((4, 4), np.uint8), "mono8")
    sent = sorted([*sent, ("/oak/infra/image", grey)], key=lambda each: each[0], reverse=backwards)
    found = read(record(tmp_path / "bag", sent, storage))
    assert len(found) == 3
    assert_true_to_scene(found[0])
    assert len(read(next(file for file in (tmp_path / "bag").iterdir() if file.suffix != ".yaml"))) == 3


def test_several_candidates_give_a_question_that_the_settings_answer(tmp_path):
    bag = record(tmp_path / "bag", on_topics(traffic(2), names("/left")) + on_topics(traffic(2), names("/right")))
    with pytest.raises(BadInputError, match=r"/left/rgb/image_raw or /right/rgb/image_raw\?.*sensor.color_topic"):
        read(bag)
    assert len(read(bag, color_topic="left/rgb/image_raw", depth_topic="/left/stereo/depth")) == 2
    assert len(read(bag, cameras=["left", "right"])) == 4
    with pytest.raises(BadInputError, match="'/front/image', which is not in the bag"):
        read(bag, color_topic="/front/image")


def test_a_d405s_colour_is_undistorted_though_its_name_says_rect(tmp_path):
    topics = names("/camera") | {"color": "/camera/rgb/image_rect_raw"}
    barrel = Sensor(coefficients=(-0.3, 0.1, 0.01, -0.005, 0.0))
    (frame,) = read(record(tmp_path / "bag", on_topics(traffic(1, color=barrel), topics)))
    assert_true_to_scene(frame)


def test_depth_borrows_the_calibration_of_its_own_frame(tmp_path):
    topics = names("/camera")
    del topics["depth_info"]
    assert len(read(record(tmp_path / "bag", on_topics(traffic(), topics)))) == 3


def test_a_bag_that_gives_no_frame_says_why(tmp_path):
    write_bag(frames(), tmp_path / "bag", map_frame="world")
    with pytest.raises(BadInputError, match=r"skipped 3: .*'map' is not in TF.*starts at 'world'"):
        read(tmp_path / "bag")
    write_bag((replace(frame, depth=None) for frame in frames()), tmp_path / "colour")
    with pytest.raises(BadInputError, match="no depth image topic"):
        read(tmp_path / "colour")


def test_a_bag_with_two_publishers_of_odometry_is_refused(tmp_path):
    sent = []
    for role, message in traffic(12):
        sent.append((role, message))
        if role == "tf":
            stamp = stamp_of(sent.pop()[1].transforms[0]) + 10**6
            for tick in range(5):
                other = body_transform(stamp + tick * 2 * 10**7)
                other.transforms[0].transform.translation.x += 0.06 * (tick % 2)
                sent.append(("tf", other))
    with pytest.raises(BadInputError, match="two publishers"):
        read(record(tmp_path / "bag", on_topics(sent, names(""))))


def test_the_command(tmp_path):
    write_bag(frames(), tmp_path / "first")
    command = [sys.executable, "-m", "splatscout_ros", "bag", tmp_path / "first", "-o", tmp_path / "second", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["frames"] == 3
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 2
    assert "exists already" in json.loads(again.stdout)["message"]


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("config/cameras/*.yaml")), ids=lambda p: p.stem)
def test_each_camera_file_reads_a_bag_with_its_topics(tmp_path, path):
    settings = Settings.from_file(path).sensor
    topics = {role: "/" + topic.lstrip("/") for role, topic in settings.topics(settings.cameras[0]).items()}
    mount = ("/tf_static", messages.transform(0, "body", "camera_link", np.eye(4)))
    bag = record(tmp_path / "bag", [mount, *on_topics(traffic(1), names("") | topics)])
    (frame,) = open_capture(bag, settings)
    assert_true_to_scene(frame)
