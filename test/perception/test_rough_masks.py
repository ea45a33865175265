"""The Lifter on what real cameras and real masks give, with a scripted Segmenter."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import room
from support.scripted import ColorSegmenter, painted, scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.mask import iou
from splatscout_ros.settings import Settings

FRAMES = room.frames()


def boxed(scout, frame, color=room.RED):
    return scout.ground(Goal("it", hints=(Hint(frame.name, Box.around_mask(painted(frame.color, color))),)))


@given(st.integers(0, 3), st.integers(0, 200), st.integers(0, 200))
def test_a_crop_is_upright_and_its_pixels_keep_their_place(turns, x, y):
    frame, box = FRAMES[3].turned(turns), Box(x, y, x + 30, y + 20)
    crop = Crop.around(Keyframe.encode("", 0, frame.camera, frame.color, frame.depth), box)
    assert crop.camera.world_from_camera[2, 1] < -0.9
    np.testing.assert_allclose(crop.to_keyframe(crop.from_keyframe(box)), box, atol=1e-9)
    point = frame.camera.unproject(np.array([box.centre]), np.ones(1))
    np.testing.assert_allclose(crop.camera.project(point)[0][0], crop.from_keyframe(box).centre, atol=1e-6)
    color, depth = room.shoot(crop.camera, room.furniture())
    assert np.median(np.abs(crop.depth - depth)) < 0.003
    assert np.abs(crop.color().astype(int) - color).mean() < 6


@pytest.mark.parametrize("turns", [1, 2])
def test_a_rolled_camera_gives_the_same_part(turns):
    frames = [frame.turned(turns) for frame in FRAMES]
    [upright], [part] = (boxed(scripted_scout(frames=each), each[3]).parts for each in (FRAMES, frames))
    np.testing.assert_allclose(part.pose, upright.pose, atol=0.002)
    assert np.abs(part.viewpoints - frames[3].camera.world_from_camera).max(axis=(1, 2)).min() < 0.005


def test_two_handles_in_one_box_are_not_one_part():
    blocks = [*room.furniture(), room.block(room.HANDLE_CENTRE - (0, 0, 0.08), (0.16, 0.016, 0.016), room.RED)]
    frames = room.frames(blocks=blocks)
    assert boxed(scripted_scout(frames=frames), frames[3]).code == Code.AMBIGUOUS


def test_a_handle_behind_a_post_is_still_one():
    frames = room.frames(blocks=[*room.furniture(), room.block((0, 0.6, 0.5), (0.03, 0.03, 1), (90, 90, 90))])
    [part] = boxed(scripted_scout(frames=frames), frames[3]).parts
    assert part.size[0] == pytest.approx(0.16, abs=0.01)


def test_a_strip_of_drawer_in_the_mask_is_left_out():
    class Spilling(ColorSegmenter):
        def segment(self, crop, prompts):
            below = np.ones((round(8 * crop.zoom), 1), np.uint8)
            mask = super().segment(crop, prompts)[0][0]
            spilt = cv2.dilate(mask.pixels.view(np.uint8), below, anchor=(0, len(below) - 1)) > 0
            return [[replace(mask, pixels=spilt)] for _ in prompts]

    scout = scripted_scout(Settings().updated({"segmenter.views": 1}), FRAMES)
    scout.tools.segmenter = Spilling()
    [part] = boxed(scout, FRAMES[4]).parts
    np.testing.assert_allclose(part.pose[:3, 3], room.HANDLE_BOX_CENTRE, atol=0.004)
    assert part.size[1] < 0.022


def test_views_whose_colour_is_off_are_aligned_and_the_error_says_so():
    slides = [(3, 0), (-2, 1), (2, 0), (0, 0), (-3, 1), (2, 1), (-2, 0), (3, 1)]
    frames = [replace(f, color=np.roll(f.color, slide, (0, 1))) for f, slide in zip(FRAMES, slides, strict=True)]
    [clean], [part] = (boxed(scripted_scout(frames=each), each[3]).parts for each in (FRAMES, frames))
    assert np.linalg.norm(part.pose[:3, 3] - room.HANDLE_BOX_CENTRE) < min(0.004, 2 * part.position_error)
    assert part.mask_agreement > 0.75
    assert part.position_error > clean.position_error


def test_a_side_that_gives_no_depth_is_completed():
    def dark_above(frame):
        heights = frame.camera.unproject(frame.camera.intrinsics.pixel_centres(), frame.depth)[..., 2]
        return replace(frame, depth=frame.depth * ~(painted(frame.color, room.GREEN) & (heights > 0.735)))

    frames = list(map(dark_above, FRAMES))
    [part] = boxed(scripted_scout(frames=frames), frames[3], room.GREEN).parts
    drawn = np.zeros(frames[3].depth.shape, np.uint8)
    drawn[frames[3].camera.locate(part.cloud.points)[0]] = 1
    assert iou(cv2.morphologyEx(drawn, cv2.MORPH_CLOSE, None) > 0, painted(frames[3].color, room.GREEN)) > 0.8
    assert np.abs(part.cloud.points - room.CUBE_CENTRE).max() < 0.06
