"""What is fixed to the camera is learnt, and what only keeps its depth is not."""

from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.fingers import HELD, fingers, shot, sweep

from splatscout_ros.captures import open_capture
from splatscout_ros.geometry import pose
from splatscout_ros.sensors.self_filter.learning import FixtureFilter
from splatscout_ros.settings.sensor import SensorSettings

FLOOR, WALL = room.furniture()[:2]
RAIL = room.block((0, 1.24, 0.5), (4, 0.03, 0.03), room.RED)
CLUTTER = [room.block((x, 0.1 * np.sin(9 * x), 0.04), (0.05, 0.05, 0.08), room.RED) for x in np.arange(-0.4, 1, 0.17)]
POST = room.block((0, 0, 0.15), (0.03, 0.03, 0.3), room.RED)
FENCE = [room.block((x, 0.9, 0.5), (0.04, 0.04, 1), room.RED) for x in np.arange(-1, 2, 0.12)]
MOTIONS = {
    "a low base drives over a floor": lambda s: ((0, s - 1, 0.2), (0, s, -0.2), [FLOOR, WALL]),
    "a base turns on the spot": lambda s: ((0, 0, 0.3), (np.sin(2 * s), np.cos(2 * s), -0.4), [FLOOR, WALL]),
    "a wrist slides over a table": lambda s: ((s, -0.01, 0.36), (s, 0, 0), [FLOOR, *CLUTTER]),
    "a wrist orbits a post": lambda s: ((0.3 * np.sin(3 * s), 0.3 * np.cos(3 * s), 0.4), (0, 0, 0.1), [FLOOR, POST]),
    "a base follows a wall with a rail": lambda s: ((s, 0.9, 0.55), (s + 0.2, 1.3, 0.5), [FLOOR, WALL, RAIL]),
    "a base passes a fence": lambda s: ((2 * s, 0.5, 0.5), (2 * s, 1.3, 0.5), [FLOOR, WALL, *FENCE]),
}


def masks(shots, without_fixtures=None):
    without_fixtures = without_fixtures or FixtureFilter()
    return [(frame.depth > 0) & (without_fixtures(frame, frame.depth)[1] == 0) for frame, _ in shots]


def moving(motion, carried=()):
    return [shot(number, *motion(0.03 * number)[:2], carried, motion(0)[2]) for number in range(20)]


def with_pose_errors(shots, metres, radians):
    errors = np.random.default_rng(0).normal(0, np.repeat([radians, metres], 3), (len(shots), 6))
    return [
        (replace(frame, camera=replace(frame.camera, world_from_camera=frame.camera.world_from_camera @ error)), own)
        for (frame, own), error in zip(shots, pose.from_twist(errors), strict=True)
    ]


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_surface_that_keeps_its_depth_stays_even_with_poor_poses(motion):
    shots = moving(MOTIONS[motion])
    assert not np.any(masks(shots))
    assert not np.any(masks(with_pose_errors(shots, 0.004, 0.008)))


@pytest.mark.parametrize("motion", MOTIONS)
def test_fingers_are_told_from_it(motion):
    shots = moving(MOTIONS[motion], fingers())
    found = masks(shots)
    assert found[-1][shots[-1][1]].mean() > 0.99
    assert max(mask[~own].mean() for mask, (_, own) in zip(found, shots, strict=True)) < 0.002


def test_a_table_that_the_fingers_slide_on_stays():
    shots = moving(lambda s: ((s, -0.001, 0.248), (s, 0, 0), [FLOOR]), fingers())
    assert max(mask[~own].mean() for mask, (_, own) in zip(masks(shots), shots, strict=True)) < 0.005


def test_a_still_camera_learns_nothing_however_its_pose_jumps():
    shots = [shot(number, (0, -0.3, 0.3), (0, 0, 0.1), (), [FLOOR, POST, *CLUTTER]) for number in range(12)]
    assert not np.any(masks(with_pose_errors(shots, 0.05, 0.05)))


def test_a_still_camera_learns_nothing_while_a_person_passes_and_localisation_jumps():
    person = (room.block((0.1 * number - 0.5, 0.3, 0.3), (0.3, 0.2, 0.6), room.BLUE) for number in range(12))
    shots = [shot(n, (0, -0.3, 0.3), (0, 0, 0.2), (), [FLOOR, WALL, POST, each]) for n, each in enumerate(person)]
    jumps = pose.from_twist(np.random.default_rng(0).normal(0, 0.05, (12, 6)))
    localised = [replace(frame, map_from_odom=np.eye(4)) for frame, _ in shots]
    assert not np.any(masks([(frame.moved(jump), None) for frame, jump in zip(localised, jumps, strict=True)]))


def test_fingers_are_followed_as_they_close_on_a_thing_and_let_it_go():
    without_fixtures = FixtureFilter()
    for stage, carried in enumerate([fingers(0.14), [*fingers(0.08), HELD], fingers(0.14), []]):
        shots = sweep(5, 0.05, carried, first=5 * stage)
        found = masks(shots, without_fixtures)
        assert not any(mask[~own].any() for mask, (_, own) in zip(found, shots, strict=True))
        np.testing.assert_array_equal(found[-1], shots[-1][1])
    assert not masks([shot(30, (0, 1.1, 1.5), (0, 1.3, 1.5))], without_fixtures)[0].any()  # a wall where they were


def test_each_camera_has_its_own_fixtures_and_keeps_an_earlier_mask():
    without_fixtures, corner = FixtureFilter(), np.zeros((240, 320), bool)
    corner[:5, :5] = True
    for frame, own in sweep(3, 0.05, fingers(), sensor="wrist"):
        head = replace(sweep(1, 0, fingers(), sensor="head")[0][0], stamp=frame.stamp)
        assert without_fixtures(head, head.depth)[0] is head
        found, expected = without_fixtures(replace(frame, robot=corner), frame.depth)[0], own | corner
    np.testing.assert_array_equal(found.robot, expected)


@pytest.mark.parametrize("name", ["lounge", "office", "tray", "lab"])
def test_a_real_capture_without_a_fixture_loses_nothing(test_data, name):
    assert not any(mask.any() for mask in masks((f, None) for f in open_capture(test_data / name, SensorSettings())))


def test_real_fingers_are_learnt_from_two_views(test_data):
    shots = [
        (frame, (frame.depth > 0) & (frame.depth < 0.16))
        for frame in open_capture(test_data / "shelf", SensorSettings())
    ]
    found = masks(shots)
    for mask, (_, own) in zip(found[1:], shots[1:], strict=True):
        assert mask[own].mean() > 0.95  # One finger gives only specks of depth, which take longer.
        assert not mask[~own].any()
    assert found[-1][shots[-1][1]].mean() > 0.99
