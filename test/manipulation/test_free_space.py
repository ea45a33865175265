from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import table

from splatscout_ros.manipulation.free_space import FreeSpace, is_free
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe

CRATE = table.standing(0, 0, (0.2, 0.2, 0.2))
IN_CRATE, ABOVE = np.array([[0, 0, 0.8]]), np.array([[0, 0, 1.0]])


def keyframes(blocks, first=0, **options):
    return [
        replace(Keyframe.encode(f.name, f.stamp, f.camera, f.color, f.depth), number=number)
        for number, f in enumerate(table.frames(blocks, first=first, **options), first)
    ]


EMPTY, FULL = keyframes([]), keyframes([CRATE], first=10)


@given(st.integers(0, 10**6))
def test_nothing_solid_is_free(seed):
    points = np.random.default_rng(seed).uniform((-0.4, -0.3, 0.6), (0.4, 0.3, 1.0), (2000, 3))
    free = is_free(points, FULL)
    assert free.mean() > 0.4
    assert not (free & (table.inside(points, CRATE) | table.inside(points, table.TOP))).any()


def test_what_no_camera_has_seen_is_not_free():
    behind = np.array([[-0.13, 0, 0.75]])
    assert not is_free(behind, FULL[:1])[0]
    assert is_free(behind, FULL)[0]
    assert not is_free(np.array([[0, 0, 5.0], [np.nan, 0, 0]]), FULL).any()
    assert not is_free(ABOVE, [])[0]
    assert is_free(np.zeros((0, 3)), FULL).shape == (0,)


def test_newer_frames_overrule_older_ones_either_way():
    assert is_free(IN_CRATE, EMPTY)[0]
    assert not is_free(IN_CRATE, [*EMPTY, FULL[0]])[0]
    assert is_free(ABOVE, [*EMPTY, FULL[0]])[0]
    assert is_free(IN_CRATE, [*FULL, *keyframes([], first=20, azimuths=[0])])[0]


def test_a_thing_that_has_gone_overrules_nothing_and_frees_nothing_behind_it():
    gone = replace(FULL[0], changed=np.ones_like(FULL[0].changed))
    assert is_free(IN_CRATE, [*EMPTY, gone])[0]
    assert not is_free(IN_CRATE, [gone])[0]


def test_pixels_on_the_robot_or_without_depth_free_nothing():
    (frame,) = table.frames([], azimuths=[0])
    blind = Keyframe.encode("", 0, frame.camera, frame.color, 0 * frame.depth, frame.depth > 0)
    assert not is_free(ABOVE, [blind])[0]
    assert not FreeSpace([], [blind]).holds(ABOVE[None])[0]


def test_a_poor_capture_frees_less_near_its_surfaces():
    near = np.array([[0, 0, table.HEIGHT + 0.05]])
    assert is_free(near, EMPTY)[0]
    assert not is_free(near, [replace(each, accuracy=Accuracy(misfit=0.04)) for each in EMPTY])[0]


def test_a_close_look_reaches_the_surface_and_no_further():
    space = FreeSpace.about(np.array([0, 0, table.HEIGHT]), 0.3, EMPTY)
    heights = table.HEIGHT + np.array([0.005, -0.005])
    assert space.holds(np.outer(heights, (0, 0, 1))[:, None]).tolist() == [True, False]
    assert space.doubts(np.outer([table.HEIGHT, 0.8], (0, 0, 1))).tolist() == [False, True]
