"""Pairing, TF, clocks, loop closure, masks and several cameras."""

import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sensor_scene import (
    PERIOD,
    SECOND,
    START,
    Sensor,
    assert_true_to_scene,
    body_transform,
    feed,
    only,
    play,
    traffic,
    with_odometry,
    without,
    world_from_optical,
)

from splatscout_ros.captures import Correction
from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.sensors.tf import TfBuffer, stamp_of
from splatscout_ros.settings.sensor import SensorSettings

TINY = Sensor(Intrinsics(32, 24, 33.0, 33.0, 16.0, 12.0))
ROLES = ("tf_static", "tf", "color", "color_info", "depth", "depth_info")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@cache
def tiny(count=3, lag=0):
    return tuple(traffic(count, TINY, TINY, lag))


def moved(x=0.0, y=0.0, yaw=0.0):
    return pose.from_quaternion((0, 0, np.sin(yaw / 2), np.cos(yaw / 2)), (x, y, 0))


def assert_posed_in_order(found, count):
    assert [frame.stamp for frame in found] == [START + index * PERIOD for index in range(count)]
    for frame in found:
        np.testing.assert_allclose(frame.camera.world_from_camera, world_from_optical(frame.stamp), atol=1e-9)


@given(st.permutations([role for role, _ in tiny()]), st.sampled_from([0, 10**6, -(10**7), 3 * 10**7]))
def test_no_frame_is_lost_however_the_topics_interleave(order, lag):
    topics = {role: iter(only(tiny(3, lag), role)) for role in ROLES}
    assert_posed_in_order(play([next(topics[role]) for role in order])[0], 3)


@pytest.mark.parametrize("lag", [-(10**7), 10**7])
def test_the_first_and_last_frames_survive_tf_that_spans_only_the_colour(lag):
    sent = tiny(3, lag)
    assert_posed_in_order(play([sent[0], *sent[2:-1]])[0], 3)


def test_a_live_stream_gives_up_its_last_frame_with_no_end_signal():
    clock = Clock()
    stream = SensorStream(SensorSettings(), clock)
    found = feed(stream, tiny(3, 10**7)[:-1])
    clock.now = 1
    assert_posed_in_order([*found, *stream.poll()], 3)


def test_colour_at_twice_the_rate_pairs_with_the_nearest_depth():
    sent = [(r, m) for r, m in tiny(6, 4 * 10**7) if r != "depth" or (stamp_of(m) - START) // PERIOD % 2]
    found, stream = play(sent, pair_tolerance=0.2)
    assert [frame.stamp for frame in found] == [START + index * PERIOD for index in (1, 3, 5)]
    assert stream.counts()["dropped: no depth at that time"] == 3


def test_stamps_beyond_the_tolerance_are_not_paired():
    found, stream = play(tiny(3, 5 * 10**7))
    assert not found
    assert "sensor.pair_tolerance" in stream.problems()[0]


def test_each_image_gets_its_own_calibration_even_if_it_overtakes_it():
    zoomed = Sensor(replace(TINY.intrinsics, fx=40.0))
    second = traffic(2, zoomed, zoomed)[7:]
    found, _ = play([*tiny(1), *without(second, "color_info"), *only(second, "color_info")])
    assert [frame.camera.intrinsics.fx for frame in found] == [33, 40]


def test_one_latched_calibration_serves_every_image():
    assert_posed_in_order(
        play([*only(tiny(1), "color_info", "depth_info"), *without(tiny(), "color_info", "depth_info")])[0], 3
    )


def test_late_tf_is_awaited_in_a_bounded_queue_and_never_replaced_by_the_latest():
    clock = Clock()
    stream = SensorStream(SensorSettings(queue_size=4), clock)
    assert not feed(stream, [*tiny(10)[:2], *without(tiny(10), "tf")])
    assert stream.waiting() == 4
    clock.now = 60
    assert not list(stream.poll())
    assert not stream.waiting()
    assert stream.counts()["dropped: TF is late"] == 6
    found = feed(stream, only(tiny(10), "tf"))
    assert [frame.stamp for frame in found] == [START + index * PERIOD for index in range(6, 10)]


@pytest.mark.parametrize("offset", [1_700_000_000 * SECOND, -START // 2])
def test_tf_on_another_clock(offset):
    transforms = [("tf", messages.transform(START + offset, "map", "body", np.eye(4)))]
    found, stream = play([*transforms, *without(tiny(), "tf")])
    assert not found
    assert ("use_sim_time" if offset > 0 else "the newest is at 50.000 s") in stream.problems()[0]


def test_a_missing_static_transform_names_both_frames_while_frames_still_wait():
    clock = Clock()
    stream = SensorStream(SensorSettings(), clock)
    feed(stream, without(tiny(), "tf_static"))
    clock.now = 4
    assert any("'map' and 'optical'" in problem for problem in stream.problems())


def test_a_moving_camera_is_not_interpolated_across_a_gap_in_tf():
    ends = [("tf", body_transform(START - SECOND)), ("tf", body_transform(START + SECOND))]
    found, stream = play([*ends, *without(tiny(), "tf")])
    assert not found
    assert stream.counts()["dropped: gap in TF"] == 3
    still = [("tf", messages.transform(START + step * SECOND, "map", "body", np.eye(4))) for step in (-1, 1)]
    assert len(play([*still, *without(tiny(), "tf")])[0]) == 3


def test_the_silent_topic_is_named_within_five_seconds():
    clock = Clock()
    stream = SensorStream(SensorSettings(), clock)
    clock.now = 60  # The models took this long to load.
    stream.start_listening()
    assert stream.problems() == []
    clock.now += 4.9
    feed(stream, without(tiny(), "depth"))
    assert [problem.split(";")[0] for problem in stream.problems()] == ["nothing has arrived on depth/image"]


@pytest.mark.parametrize("tf_first", [True, False])
def test_after_a_reset_old_transforms_pose_nothing_and_static_ones_remain(tf_first):
    stream = SensorStream(SensorSettings(), Clock())
    first_run = feed(stream, tiny(15))
    images = without(tiny(), "tf", "tf_static")
    transforms = [("tf", messages.transform(START + index * PERIOD, "map", "body", moved(7))) for index in range(3)]
    second_run = feed(stream, transforms + images if tf_first else images + transforms)
    assert [frame.camera.position[0] for frame in second_run] == [7, 7, 7]
    assert len({frame.name for frame in first_run + second_run}) == 18


def test_a_short_bag_that_loops_loses_nothing():
    found, _ = play([*tiny(), *tiny(), *tiny()])
    assert len(found) == 9


def localised(corrections):
    return with_odometry(tiny(len(corrections)), corrections)


def corrections_of(found):
    """Each frame is posed by its odometry, which is exact, and the correction that it carries."""
    for frame in (each for each in found if isinstance(each, Frame)):
        expected = frame.map_from_odom @ world_from_optical(frame.stamp)
        np.testing.assert_allclose(frame.camera.world_from_camera, expected, atol=1e-9)
    return [each.map_from_odom for each in found]


def test_each_frame_carries_the_correction_of_its_time():
    sent = [moved(1), moved(1), moved(1.2, 0.1, 0.05), moved(1.2, 0.1, 0.05)]
    np.testing.assert_allclose(corrections_of(play(localised(sent))[0]), sent, atol=1e-9)


def test_small_corrections_add_up():
    sent = [moved(0.0012 * index) for index in range(20)]
    carried = corrections_of(play(localised(sent))[0])
    assert len(np.unique(carried, axis=0)) == 4
    np.testing.assert_allclose(carried, sent, atol=0.005)


def test_a_loop_closure_reaches_the_map_while_the_camera_is_idle():
    clock = Clock()
    stream = SensorStream(SensorSettings(), clock)
    found = feed(stream, localised([moved(), moved()]))
    clock.now = 5
    found += feed(stream, [("tf", messages.transform(START + 5 * SECOND, "map", "odom", moved(0.3)))])
    assert [type(item) for item in found] == [Frame, Frame, Correction]
    np.testing.assert_allclose(corrections_of(found)[-1], moved(0.3), atol=1e-9)
    np.testing.assert_allclose(found[-1].odom_from_camera, stream.tf.lookup("odom", "optical", None)[0])


def test_a_frame_on_the_robot_is_reached_by_odometry_whatever_the_localiser_says():
    stream = SensorStream(SensorSettings(), Clock())
    *_, last = feed(stream, localised([moved(), moved()]))
    stream.add_tf(messages.transform(START + 2 * PERIOD, "map", "odom", moved(0.3, yaw=0.1)), static=False)
    optical_from_odom, stamp = stream.from_odom("optical")
    assert stamp > last.stamp
    np.testing.assert_allclose(optical_from_odom, pose.invert(world_from_optical(stamp)), atol=1e-9)
    np.testing.assert_allclose(stream.from_odom("odom")[0], np.eye(4))
    assert stream.from_odom("map") is None


def test_a_body_frame_in_the_header_is_noticed_and_can_be_overridden():
    body = Sensor(frame="body")
    sent = [only(tiny(), "tf_static")[0], *without(traffic(10, body, body), "tf_static")]
    assert "sensor.body_axes" in play(sent)[1].problems()[0]
    for settings in ({"body_axes": True}, {"color_frame": "optical", "depth_frame": "optical"}):
        found, stream = play(sent, **settings)
        assert_true_to_scene(found[-1])
        assert stream.problems() == []


def fed_tf(*transforms):
    """A buffer after a second of 50 Hz. Each of `transforms` gives a parent, a child and a pose for a tick, or None."""
    buffer = TfBuffer(0.5)
    for tick in range(50):
        for delay, each in enumerate(transforms):
            if link := each(tick):
                buffer.add(messages.transform(START + tick * 20_000_000 + delay * 5_000_000, *link), static=False)
    return buffer


def driving(tick):
    return "odom", "base", moved(0.02 * tick, yaw=0.02 * tick)


@pytest.mark.parametrize(
    ("transforms", "words"),
    [
        ([driving, lambda tick: tick % 3 == 0 and ("odom", "base", moved(0.06) @ driving(tick)[2])], "two publishers"),
        ([driving, lambda tick: ("odom", "base", driving(tick)[2] @ moved(yaw=0.3))], "jumps back and forth"),
        ([driving, lambda _: ("map", "base", moved())], "two parents, 'map' and 'odom'"),
        ([lambda _: ("odom", "base", moved(np.nan))], "'odom' to 'base' are invalid"),
        ([lambda _: ("base", "base", moved())], "its own parent"),
        ([lambda _: ("wrist", "base", moved()), lambda _: ("base", "wrist", moved())], "wrong way round"),
    ],
)
def test_a_broken_tf_tree_is_named(transforms, words):
    with pytest.raises(TfError, match=words):
        fed_tf(*transforms).lookup("odom", "base", None)


@pytest.mark.parametrize(
    "motion",
    [
        lambda tick: moved(0.1 * np.sin(0.3 * tick)),
        lambda tick: moved(0.3 * (tick // 10)),
        lambda tick: moved(np.random.default_rng(tick).normal(0, 0.003)),
        lambda tick: moved(0.5 * (tick == 40)),
    ],
    ids=["shaking", "corrections", "noise", "one glitch"],
)
def test_one_rough_publisher_is_not_taken_for_two(motion):
    found = fed_tf(lambda tick: ("odom", "base", motion(tick))).lookup("odom", "base", None)[0]
    np.testing.assert_allclose(found, motion(49), atol=1e-9)


def test_the_mask_removes_the_arm_and_no_frame_passes_without_one():
    arm = np.zeros((24, 32), np.uint8)
    arm[12:, :8] = 1
    masks = [("mask", messages.image(messages.header(START + i * PERIOD, "optical"), arm, "mono8")) for i in (0, 2)]
    found, stream = play([*tiny(), *masks], mask_topic="arm")
    assert [frame.stamp for frame in found] == [START, START + 2 * PERIOD]
    assert stream.counts()["dropped: no mask"] == 1
    np.testing.assert_array_equal(found[0].depth == 0, arm == 1)


def test_two_cameras_feed_one_stream():
    wrist = Sensor(frame="wrist_optical", offset=(0.1, 0, 0.05))
    stream = SensorStream(SensorSettings(cameras="head, arm/wrist"), Clock())
    found = feed(stream, traffic(2), "head") + feed(stream, traffic(2, wrist, wrist), "arm/wrist")
    assert [frame.name for frame in found[::2]] == ["head_100_000000000", "arm_wrist_100_000000000"]
    assert len(found) == 4
    for frame in found:
        assert_true_to_scene(frame)


def test_one_thread_adds_while_another_polls():
    stream, found = SensorStream(SensorSettings()), []

    def add():
        for role, message in tiny(15):
            stream.add_tf(message, role == "tf_static") if role.startswith("tf") else stream.add(role, message)

    adder = threading.Thread(target=add)
    adder.start()
    while adder.is_alive():
        found += stream.poll()
    assert_posed_in_order([*found, *stream.finish()], 15)


POSES = st.builds(moved, *[st.floats(-3, 3)] * 3)


@given(POSES, POSES, POSES)
def test_lookup_goes_up_one_branch_and_down_another(a, b, c):
    tf = TfBuffer(1)
    tf.add(messages.transform(0, "/root", "a", a), static=True)
    tf.add(messages.transform(5, "a", "b", b), static=False)
    tf.add(messages.transform(0, "root", "c", c), static=True)
    found, stamp = tf.lookup("c", "/b", None)
    np.testing.assert_allclose(found, pose.invert(c) @ a @ b, atol=1e-9)
    np.testing.assert_allclose(tf.lookup("b", "c", 5)[0] @ found, np.eye(4), atol=1e-9)
    assert stamp == 5


def test_bad_transforms_and_cycles_give_tf_error():
    tf, bad = TfBuffer(1), messages.transform(0, "map", "a", np.eye(4))
    bad.transforms[0].transform.translation.x = np.nan
    for message in (bad, messages.transform(0, "a", "b", np.eye(4)), messages.transform(0, "b", "a", np.eye(4))):
        tf.add(message, static=True)
    with pytest.raises(GoalError, match="'map' and 'a'") as caught:
        tf.lookup("map", "a", None)
    assert caught.value.code == Code.TF_ERROR
