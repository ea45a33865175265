from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import room
from support.scripted import painted, scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, ImageBox
from splatscout_ros.sensors.lens import Lens

FRAMES = [replace(frame, sensor="wrist") for frame in room.frames(20)]


@pytest.fixture(scope="module")
def scout():
    return scripted_scout(frames=FRAMES)


def about_the_cube(frame):
    return ImageBox(Box.around_mask(painted(frame.color, room.GREEN)), "wrist", frame.stamp)


def test_a_box_on_any_frame_gives_the_thing(scout):
    assert len(scout.snapshot().keyframes) < 0.7 * len(FRAMES)
    for frame in FRAMES[4:9]:
        [part] = scout.ground(Goal("", image_box=about_the_cube(frame))).parts
        np.testing.assert_allclose(part.pose[:3, 3], room.CUBE_CENTRE, atol=0.008)
        assert part.label == "part"


def test_a_point_on_the_newest_frame_gives_the_thing(scout):
    x, y = about_the_cube(FRAMES[-1]).box.centre
    [part] = scout.ground(Goal("this", image_box=ImageBox(Box(x, y, x, y)))).parts
    np.testing.assert_allclose(part.pose[:3, 3], room.CUBE_CENTRE, atol=0.008)


@pytest.mark.parametrize(
    "change",
    [{"stamp": 5}, {"frame_id": "head"}, *({"box": Box(*e)} for e in [(400, 0, 500, 9), (9, 9, 1, 1), (np.nan,) * 4])],
)
@pytest.mark.parametrize("number", [0, 1])
def test_a_box_that_names_no_place_is_refused(scout, change, number):
    image_box = replace(about_the_cube(FRAMES[number]), **change)
    assert scout.ground(Goal("it", image_box=image_box)).code == Code.INVALID_GOAL


def test_a_box_on_a_thing_that_has_since_gone_gives_nothing_else():
    scout = scripted_scout(frames=FRAMES + room.frames(20, room.furniture(cube=False), first=20))
    for frame in FRAMES[4:7]:
        assert scout.ground(Goal("it", image_box=about_the_cube(frame))).code in (Code.STALE, Code.NOT_FOUND)


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_box_is_undistorted_as_its_image_is(fisheye):
    lens, box = Lens(room.INTRINSICS, (-0.2, 0.05, 0, 0), fisheye), Box(230, 40, 260, 60)
    image = np.zeros((240, 320, 3), np.uint8)
    cv2.ellipse(image, ((244.5, 49.5), (29, 19), 0), (255,) * 3, -1)
    expected = Box.around_mask(lens.undistort_color(image)[..., 0] > 127)
    np.testing.assert_allclose(lens.undistort_box(box), expected, atol=1.5)
