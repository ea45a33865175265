"""The URDF's filter in the sensor path. The scene's ball stands for a link."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import room
from support.bags import names, on_topics, read, record
from support.drivers import BESIDE, DRIVERS
from support.lab import Lab
from support.robots import description, link, urdf
from support.sensor_scene import BALL, PERIOD, RADIUS, START, feed, play, traffic

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.sensors.self_filter.masking import MaskConfig, robot_mask
from splatscout_ros.sensors.self_filter.urdf import read_urdf
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.settings.sensor import SensorSettings

HAND = link("hand", f'sphere radius="{RADIUS}"')
DESCRIBED = "description", description(urdf(HAND))
TOPICS = names("/camera") | {"description": "/arm/robot_description"}
BLOCK = read_urdf(urdf(link("a", 'box size="0.1 0.2 0.06"'))).links["a"]
CONFIG = MaskConfig(padding=0.02)


def at(position):
    return pose.from_rotation(np.eye(3), position)


def placed(position=BALL, stamp=0, child="hand"):
    return "tf" if stamp else "tf_static", messages.transform(stamp, "map", child, at(position))


def distances_to_ball(frame):
    return np.linalg.norm(frame.camera.resized(*frame.depth.shape[::-1]).surface(frame.depth) - BALL, axis=1) - RADIUS


def assert_only_the_ball_is_gone(found, whole=None):
    whole = whole or play(traffic())[0]
    assert len(found) == len(whole)
    for frame, plain in zip(found, whole, strict=True):
        distances, is_robot = distances_to_ball(plain), frame.robot[plain.depth > 0]
        assert is_robot[distances < 0.01].all()
        assert is_robot[distances > 0.05].mean() < 0.015
        np.testing.assert_array_equal(frame.depth, plain.depth * ~frame.robot)


def clocked(**settings):
    time = [0.0]
    return SensorStream(SensorSettings(**settings), lambda: time[0]), time


@pytest.mark.parametrize("driver", ["colour rgb8", "unregistered and distorted", "depth later", "body frame"])
def test_a_link_is_filtered_whatever_the_camera(driver):
    driver = DRIVERS[driver]
    found, stream = replace(driver, edit=lambda sent: [DESCRIBED, placed(), *driver.edit(sent)]).play(3)
    assert_only_the_ball_is_gone(found, driver.play(3)[0])
    assert stream.warnings() == []


@given(st.integers(0, 1000))
def test_a_link_at_any_pose_hides_what_it_covers_and_what_is_in_front_stays(seed):
    random = np.random.default_rng(seed)
    place = (*random.uniform(-0.2, 0.2, 2), random.uniform(0.4, 0.9))
    camera_from_link = pose.from_rotation(Rotation.random(rng=random).as_matrix(), place)
    camera = Camera(room.INTRINSICS, pose.invert(camera_from_link))
    depth = room.shoot(camera, [room.block((0, 0, 0), (0.1, 0.2, 0.06), room.RED)])[1]
    is_link = depth > 0
    depth[~is_link], depth[::7], depth[:, 150:170] = 2.0, 0, 0.2
    mask = robot_mask(depth, room.INTRINSICS, [(BLOCK, camera_from_link)], CONFIG)
    assert mask[is_link & (depth > 0.2)].all()
    assert (~mask[is_link & (depth == 0)]).sum() <= 10
    assert not mask[:, 150:170].any()
    assert mask[~is_link].sum() < 0.03 * mask.size


@pytest.mark.parametrize("ahead", [0.0, 0.04, 0.07])
@pytest.mark.parametrize("unknown", [0, 200])
def test_a_link_around_the_camera_or_a_window_before_it_hides_nothing(ahead, unknown):
    depth = np.ones((240, 320), np.float32)
    depth[: unknown if ahead < 0.05 else 0] = 0
    assert not robot_mask(depth, room.INTRINSICS, [(BLOCK, at((0, 0, ahead)))], CONFIG).any()


def test_a_link_too_near_to_measure_is_the_robot():
    assert robot_mask(np.zeros((240, 320), np.float32), room.INTRINSICS, [(BLOCK, at((0, 0, 0.07)))], CONFIG).all()


def test_the_camera_s_own_link_is_filtered_where_it_is_seen():
    finger = link("a", 'box size="0.02 0.02 0.2"', origin='xyz="0.03 0 0.1"').removesuffix("</link>")
    gripper = finger + link("", 'sphere radius="0.03"').removeprefix('<link name="">')
    seen = room.block((0.03, 0, 0.11), (0.02, 0.02, 0.18), room.RED)
    depth = room.shoot(Camera(room.INTRINSICS, np.eye(4)), [seen])[1]
    links = [(read_urdf(urdf(gripper)).links["a"], np.eye(4))]
    np.testing.assert_array_equal(robot_mask(np.where(depth > 0, depth, 1), room.INTRINSICS, links, CONFIG), depth > 0)


def test_a_frame_waits_for_a_link_and_has_it_at_the_depth_s_stamp():
    stream, time = clocked()
    sent, taken = traffic(1, depth=BESIDE, lag=30_000_000), START + 30_000_000
    assert feed(stream, [DESCRIBED, placed(BALL - 1, taken - PERIOD), *sent]) == []
    time[0] = 0.5
    assert list(stream.poll()) == []
    assert_only_the_ball_is_gone(feed(stream, [placed(BALL + 1, taken + PERIOD)]), play(sent)[0])


@pytest.mark.parametrize("queue_size", [2, 60])
def test_a_link_without_tf_or_mesh_is_named_and_mapping_goes_on(queue_size):
    stream, time = clocked(queue_size=queue_size)
    text = urdf(HAND, link("wheel", 'sphere radius="0.1"'), link("lid", 'mesh filename="package://none/lid.stl"'))
    found = feed(stream, [("description", description(text)), placed()])
    for index, each in enumerate(traffic(6)):
        time[0] = index / 15
        found += feed(stream, [each])
    assert found[-1].stamp == START + 5 * PERIOD
    assert len(found) == 6 or queue_size == 2
    assert distances_to_ball(found[-1]).min() > 0.01
    assert [problem.split(" (")[0] for problem in stream.problems()] == [
        "the self-filter lacks the shape of lid",
        "the self-filter lacks the pose of wheel",
    ]
    feed(stream, [placed(child="wheel"), *traffic(7)[-6:]])
    assert (len(stream.problems()), len(stream.warnings())) == (1, 2)


def test_a_link_that_has_fallen_silent_stays_where_it_was():
    found, stream = play([DESCRIBED, placed(stamp=START - PERIOD), *traffic()])
    assert_only_the_ball_is_gone(found)
    assert "hand" in stream.warnings()[0]


def test_a_link_that_is_heard_again_is_awaited_again():
    stream, time = clocked()
    sent = traffic(2)
    feed(stream, [DESCRIBED, *sent[:7]])
    time[0] = 2
    assert len(list(stream.poll())) == 1
    assert feed(stream, [placed(stamp=START), *sent[7:]]) == []
    assert len(feed(stream, [placed(stamp=START + PERIOD)])) == 1
    assert stream.problems() == []


def test_a_new_description_replaces_the_old_unless_it_is_unusable():
    stream, _ = clocked()
    sent = traffic()
    (first,) = feed(stream, [placed(), *sent[:7]])
    (second,) = feed(stream, [DESCRIBED, ("description", description("<")), *sent[7:12]])
    assert "cannot use the robot description" in stream.problems()[0]
    (third,) = feed(stream, [("description", description(urdf())), *sent[12:]])
    assert [frame.robot is None for frame in (first, second, third)] == [True, False, True]
    assert stream.problems() == []


def test_the_first_frames_wait_for_a_description_that_is_on_its_way():
    for arrives in (True, False):
        stream, time = clocked()
        stream.expect_description()
        assert feed(stream, [placed(), *traffic()]) == []
        time[0] = 0 if arrives else 2
        found = feed(stream, [DESCRIBED if arrives else placed()])
        assert [frame.robot is not None for frame in found] == [arrives] * 3


def test_tf_frames_may_have_a_prefix():
    joint = "tf_static", messages.transform(0, "optical", "left/eye", np.eye(4))
    sent = [("description", description(urdf(HAND, link("eye", 'sphere radius="0.01"')))), joint, *traffic()]
    assert_only_the_ball_is_gone(play([placed(child="left/hand"), *sent], depth_frame="left/eye")[0])


def test_a_bag_s_description_may_come_last_with_its_meshes_beside_it(tmp_path):
    text = urdf(link("hand", 'mesh filename="package://arm_description/meshes/hand.stl"'))
    bag = record(tmp_path / "bag", on_topics([placed(), *traffic(), ("description", description(text))], TOPICS))
    capture = open_capture(bag, SensorSettings())
    assert len(list(capture)) == 3
    assert "package://arm_description/meshes/hand.stl was not found" in capture.notes[0]
    (tmp_path / "arm_description/meshes").mkdir(parents=True)
    trimesh.creation.icosphere(radius=RADIUS).export(tmp_path / "arm_description/meshes/hand.stl")
    assert_only_the_ball_is_gone(read(bag))
    assert read(bag, description_topic="")[0].robot is None
    with pytest.raises(BadInputError, match="/arm/robot_description"):
        read(bag, description_topic="urdf")


def test_a_real_arm_is_filtered_and_the_room_stays(test_data, tmp_path):
    lab = Lab(test_data / "lab")
    frames = read(lab.bag(tmp_path / "bag"), mesh_folders=str(lab.urdf_file.parent))
    assert len(frames) == 10
    for index, frame in enumerate(frames):
        assert frame.robot[lab.arm(index)].mean() > 0.99
        assert frame.robot[lab.clear_of_arm(index)].mean() < 0.01
