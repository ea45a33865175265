"""A SLAM system's path, as RTAB-Map and others publish it, becomes a correction for each of its poses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import names, on_topics, read, record
from support.robots import path
from support.sensor_scene import SECOND, START, Sensor, as_16uc1, as_rgb8, feed

from splatscout_ros.captures.bags import messages
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import Correction
from splatscout_ros.sensors.lens import BODY_FROM_OPTICAL
from splatscout_ros.sensors.path_matching import MatchingConfig, match_poses
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.settings.sensor import SensorSettings

TINY = Sensor(Intrinsics(32, 24, 33.0, 33.0, 16.0, 12.0))
LAST = 45
"""The update that closes the loop. They come each second, so TF has forgotten the first ones."""


def planar(x=0.0, y=0.0, yaw=0.0, z=0.0):
    return pose.from_twist(np.array([0, 0, yaw, x, y, z]))


MOUNTS = {"footprint": np.eye(4), "base": planar(z=0.01), "lidar": planar(0.2, 0, 3.0, 0.3)}


def stamp(update):
    return START + round(update * SECOND) + 13_000_000


def odometry(time):
    yaw = (time - START) / SECOND * 0.13
    return planar(2 * np.sin(yaw), 2 - 2 * np.cos(yaw), yaw)


def optimised(update):
    """The true `map_from_odom` at an update."""
    return planar(0.3 * update / LAST, -0.2 * update / LAST, 0.08 * update / LAST)


def drive(paths, tf_lag=0.3):
    """Messages of a base that drives a circle. `paths` gives the Path of an update, or None."""
    sent = [("tf_static", messages.transform(0, "footprint", name, MOUNTS[name])) for name in ("base", "lidar")]
    sent.append(("tf_static", messages.transform(0, "base", "optical", BODY_FROM_OPTICAL)))
    for tick in range(-1, 10 * LAST + 20):
        time, (update, tenths) = START + tick * SECOND // 10, divmod(tick, 10)
        correction = optimised(LAST) if tick > 10 * (LAST + tf_lag) else np.eye(4)
        sent.append(("tf", messages.transform(time, "map", "odom", correction)))
        sent.append(("tf", messages.transform(time, "odom", "footprint", odometry(time))))
        if tenths == 0:
            header, info = messages.header(time, "optical"), TINY.info(time)
            sent += [("color_info", info), ("color", as_rgb8(header, np.zeros((24, 32, 3), np.uint8)))]
            sent += [("depth_info", info), ("depth", as_16uc1(header, np.zeros((24, 32))))]
        if tenths == 1 and update <= LAST and (message := paths(update)):
            sent.append(("path", message))
    return sent


def slam(update, updates=None, frame="base", own_stamps=False, before=()):
    """The Path after an update, with a pose for each of `updates`."""
    updates = [each for each in (updates or range(LAST + 1)) if each <= update]
    poses = [(optimised(i) if update == LAST else np.eye(4)) @ odometry(stamp(i)) @ MOUNTS[frame] for i in updates]
    return path(stamp(update), [*before, *poses], [stamp(each) for each in updates] if own_stamps else None)


def corrections(sent, **settings):
    time = [0.0]
    stream, found = SensorStream(SensorSettings(**settings), lambda: time[0]), []
    for role, message in sent:
        time[0] += 0.05 * (role == "tf")
        found += feed(stream, [(role, message)])
    return [each for each in found if isinstance(each, Correction) and each.path], stream


def assert_closes_the_loop(found, updates):
    (correction,) = found
    np.testing.assert_allclose(correction.map_from_odom, optimised(LAST), atol=1e-9)
    assert [time for time, _ in correction.path] == [stamp(each) for each in updates]
    for (_, map_from_odom), update in zip(correction.path, updates, strict=True):
        np.testing.assert_allclose(map_from_odom, optimised(update), atol=1e-4)


@pytest.mark.parametrize("frame", MOUNTS)
@pytest.mark.parametrize("own_stamps", [False, True])
def test_a_loop_closure_gives_each_pose_its_correction(frame, own_stamps):
    found, stream = corrections(drive(lambda update: slam(update, frame=frame, own_stamps=own_stamps)))
    assert_closes_the_loop(found, range(LAST + 1))
    assert stream.warnings() == []


def test_a_path_with_its_own_stamps_may_come_only_at_the_closure():
    found, _ = corrections(drive(lambda update: slam(update, own_stamps=True) if update == LAST else None))
    assert_closes_the_loop(found, range(LAST + 1))


def test_updates_may_add_nothing_drop_poses_be_missed_or_bring_landmarks():
    def paths(update):
        dropped = {5, 6, 7} | ({0, 1, 20} if update > 30 else set())
        landmarks = [planar(1 + 0.001 * update, 1, 0.002 * update, 1)] * (update > 10)
        kept = [each for each in range(LAST + 1) if each not in dropped]
        return None if update in (14, 15) else slam(update, kept, before=landmarks)

    dated = [each for each in range(LAST + 1) if each not in (0, 1, 5, 6, 7, 14, 15, 20)]
    assert_closes_the_loop(corrections(drive(paths))[0], dated)


def test_an_earlier_session_s_poses_are_passed_over():
    earlier = [planar(-0.3 * each, 1) for each in range(8)]
    assert_closes_the_loop(corrections(drive(lambda update: slam(update, before=earlier)))[0], range(LAST + 1))


def test_a_move_within_the_tolerance_is_no_news():
    assert corrections(drive(slam), shift_tolerance=1.0)[0] == []


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (lambda i: path(stamp(i), [odometry(stamp(i)), planar(9 + i, 9)]), "does not end where TF has"),
        (lambda i: path(stamp(i), [odometry(stamp(i))], frame="odom"), "'odom' is not fixed to 'map'"),
        (lambda i: path(stamp(i), [planar(np.nan)]), "not finite"),
    ],
)
def test_a_plan_or_a_bad_path_is_named_and_corrects_nothing(paths, words):
    found, stream = corrections(drive(paths))
    assert found == []
    assert words in " ".join(stream.problems())


def test_a_bag_s_path_is_found_by_its_name(tmp_path):
    def found(bag, **settings):
        return [each for each in read(bag, **settings) if isinstance(each, Correction) and each.path]

    sent = drive(slam)
    rtabmap = record(tmp_path / "a", on_topics(sent, names("/camera") | {"path": "/rtabmap/mapPath"}))
    assert_closes_the_loop(found(rtabmap), range(LAST + 1))
    other = record(tmp_path / "b", on_topics(sent, names("/camera") | {"path": "/plan"}))
    assert found(other) == []
    assert_closes_the_loop(found(other, path_topic="/plan"), range(LAST + 1))


@given(st.integers(0, 10_000), st.booleans())
def test_poses_are_recognised_after_optimisation(seed, is_straight):
    random = np.random.default_rng(seed)
    old, new = [planar()], [planar()]
    for _ in range(80):
        step = planar(0.25) if is_straight else planar(random.uniform(0.1, 0.5), 0, random.normal(0, 0.2))
        old.append(old[-1] @ step)
        new.append(new[-1] @ step @ planar(0.008, 0.004, 0.004))
    kept = np.flatnonzero(np.append(True, random.random(80) > 0.1))
    rows = match_poses(np.array(new)[kept], np.array(old[:-1]), MatchingConfig())
    assert rows.tolist() == [-1 if each == 80 else each for each in kept]


def test_poses_are_recognised_when_the_whole_path_has_moved():
    old = np.array([odometry(stamp(each)) for each in range(30)])
    assert match_poses(planar(5, 3, 1) @ old, old[:-1], MatchingConfig()).tolist() == [*range(29), -1]
