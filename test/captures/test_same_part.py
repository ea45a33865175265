"""One cabinet, sent in each way that drivers send images, gives the same handle. Its masks are scripted."""

from functools import cache, partial

import cv2
import numpy as np
import pytest
from support import room
from support.drivers import DRIVERS, UNKNOWN_DEPTHS, Driver, holed
from support.sensor_scene import PERIOD, START, with_odometry, world_from_optical

from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.models.mask import Mask
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

FRAMES, TOLERANCE = 3, 0.005
YELLOW = 250, 240, 40
"""The handle's colour here, which is brighter than all about it even in grey."""
BLOCKS = [(low, high, YELLOW if color == room.RED else color) for low, high, color in room.furniture(cube=False)]
MAP_FROM_ROOM = world_from_optical(START + PERIOD) @ pose.invert(pose.look_at((0.1, 0.1, 0.85), (-0.2, 0.8, 0.66)))
"""It puts the handle towards a corner of the images, where lenses distort."""
DRIFT = pose.from_quaternion((0, 0, 0.03, 1), (0.08, -0.05, 0))
CASES = {
    **DRIVERS,
    **{f"depth with {value}": Driver({"pack_depth": partial(holed, value)}) for value in UNKNOWN_DEPTHS},
    "a bag that loops": Driver(edit=lambda sent: sent * 2),
    "a loop closure": Driver(edit=partial(with_odometry, corrections=[DRIFT, DRIFT, np.eye(4)])),
}


def cabinet(eye, rays):
    room_from_map = pose.invert(MAP_FROM_ROOM)
    return room.cast(pose.apply(room_from_map, eye), pose.rotate(room_from_map, rays), BLOCKS)


class BrightSegmenter:
    def segment(self, crop, prompts):
        return [[Mask(crop, cv2.cvtColor(crop.color(), cv2.COLOR_RGB2GRAY) > 160)] for _ in prompts]


def handle(driver):
    scout = Scout(Settings().updated({"map.keyframe_distance": 0.04}), segmenter=BrightSegmenter())
    for item in driver.play(FRAMES, scene=cabinet)[0]:
        scout.add(item)
    keyframe = scout.snapshot().keyframes[-2]
    corners = pose.apply(MAP_FROM_ROOM, room.HANDLE_CENTRE + np.array([(-0.08, 0, -0.01), (0.08, 0, 0.02)]))
    hint = Hint(keyframe.name, Box.around_points(keyframe.camera.project(corners)[0]))
    outcome = scout.ground(Goal("the handle", hints=(hint,)))
    assert outcome.code == Code.NONE, outcome.message
    return outcome.parts[0].transformed(pose.invert(MAP_FROM_ROOM))


@cache
def plain_handle():
    return handle(Driver())


@pytest.mark.parametrize("name", CASES)
def test_each_driver_gives_the_same_part(name):
    part, plain = handle(CASES[name]), plain_handle()
    for centre in (plain.pose[:3, 3], room.HANDLE_BOX_CENTRE):
        assert np.linalg.norm(part.pose[:3, 3] - centre) < TOLERANCE
    assert (part.approach_valid, part.long_axis_valid) == (True, True)
    assert pose.separation(part.pose, plain.pose)[1] < np.radians(3)


def test_the_check_fails_when_distortion_is_ignored():
    part = handle(Driver(DRIVERS["plumb_bob"].options, settings={"rectified": "both"}))
    assert np.linalg.norm(part.pose[:3, 3] - plain_handle().pose[:3, 3]) > TOLERANCE
