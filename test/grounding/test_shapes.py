"""What the embedded policy reads from the map's shape alone: rows of like parts, whole bodies and proportions."""

from dataclasses import replace

import numpy as np
from support import room
from support.scripted import scripted_scout

from splatscout_ros.grounding.embedded.bodies import body_of
from splatscout_ros.grounding.embedded.rows import places_like
from splatscout_ros.grounding.embedded.shapes import is_in_proportion
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.splats.cpu import CpuRaster


def what_lies_in(box, blocks):
    scene = Scene(scripted_scout(frames=room.frames(blocks=blocks)).snapshot(), CpuRaster)
    return Instance(scene, "", (), Selection.of_rows(scene.gaussians, scene.near(np.array(box[:2]), 0.003)))


def test_a_second_handle_is_found_by_its_shape_and_a_plain_face_has_none():
    bar, twin = (room.block(room.HANDLE_CENTRE - (0, 0, drop), (0.16, 0.016, 0.016), room.RED) for drop in (0, 0.09))
    [place] = places_like(what_lies_in(bar, [*room.furniture(), twin]))
    np.testing.assert_allclose(place.mean(axis=0), np.mean(twin[:2], axis=0), atol=0.012)
    assert places_like(what_lies_in(bar, room.furniture())) == []


def test_the_top_of_a_post_belongs_to_the_post_and_not_to_the_floor():
    floor, wall, *_ = room.furniture()
    post, top = room.block((0, 0.9, 0.3), (0.1, 0.1, 0.6), room.GREEN), [(-0.05, 0.85, 0.5), (0.05, 0.95, 0.6)]
    fragment = what_lies_in(top, [floor, wall, post])
    body = fragment.scene.gaussians.means[body_of(fragment)]
    assert body[:, 2].min() < 0.2
    assert np.abs(body[:, :2] - (0, 0.9)).max() < 0.06


def test_the_lower_half_is_no_lid_and_the_upper_half_no_cap():
    post = room.block((0, 0.9, 0.55), (0.1, 0.1, 0.3), room.GREEN)
    whole = what_lies_in(post, [*room.furniture()[:2], post])
    rows, heights = whole.selection.rows, whole.selection.gaussians.means[:, 2]
    lower, upper, tip = (
        replace(whole, selection=Selection.of_rows(whole.scene.gaussians, rows[chosen]))
        for chosen in (heights < 0.55, heights > 0.55, (heights > 0.67) & (heights < 0.69))
    )
    assert [is_in_proportion("lid", each, whole) for each in (lower, upper)] == [False, True]
    assert [is_in_proportion("base", each, whole) for each in (lower, upper)] == [True, False]
    assert [is_in_proportion("cap", each, whole) for each in (upper, tip)] == [False, True]
