from dataclasses import replace

import numpy as np
import pytest
from support import room, table
from support.handle import found_handle
from support.scripted import scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.manipulation.grasps import GraspConfig, with_grasps
from splatscout_ros.manipulation.hand import hand_boxes, lattice
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings.gripper import GripperSettings

GRIPPER = GripperSettings()


def planner(*blocks, **options):
    """Plans for the green thing, as a loose one."""
    scout = table.scout_with(*blocks, **options)
    (part,) = scout.ground("the cube").parts
    part, scene = replace(part, parent=None, joint=Joint("none")), Scene(scout.snapshot(), scout.tools.renderer)
    return lambda gripper=GRIPPER, **changes: with_grasps(replace(part, **changes), scene, gripper).grasps


@pytest.fixture(scope="module")
def plan():
    return planner(table.THING, table.CLUTTER)


def assert_sound(grasps, thing, blocks, gripper=GRIPPER):
    """Against the true blocks: each grasp's way is clear, and the thing is between its fingers."""
    assert grasps
    assert [each.score for each in grasps] == sorted((each.score for each in grasps), reverse=True)
    for grasp in grasps:
        assert 0 < grasp.score <= 1
        assert 0 < grasp.width < grasp.opening <= gripper.stroke
        assert np.linalg.det(grasp.pose) == pytest.approx(1)
        boxes = hand_boxes(gripper, grasp.opening, gripper.approach)
        swept = pose.apply(grasp.pose, np.vstack([lattice(box, 0.003) for box in boxes]))
        assert not any(table.inside(swept, block).any() for block in blocks)
        between = lattice(np.array([(-0.01, -grasp.width / 2, -0.05), (0.01, grasp.width / 2, 0)]), 0.003)
        assert table.inside(pose.apply(grasp.pose, between), thing).any()


def test_a_bar_is_held_in_its_middle():
    blocks, grasps = room.furniture(), found_handle().grasps
    assert_sound(grasps, blocks[4], blocks)
    assert grasps[0].width == pytest.approx(0.016, abs=0.005)
    assert abs(grasps[0].pose[0, 3]) < 0.01


def test_the_fingers_open_wide_if_a_handle_has_no_good_grasp_otherwise():
    blocks, scout, tight = room.furniture(), scripted_scout(frames=room.frames()), GripperSettings(finger_gap=0.001)
    (part,), scene = scout.ground("the handle").parts, Scene(scout.snapshot(), scout.tools.renderer)
    assert part.grasps[0].opening < GRIPPER.stroke
    once = with_grasps(part, scene, tight, GraspConfig(good_score=0)).grasps
    assert all(each.score < GraspConfig.good_score for each in once)
    grasps = with_grasps(part, scene, tight).grasps
    assert_sound(grasps, blocks[4], blocks)
    assert grasps[0].opening == tight.stroke
    assert grasps[0].score > 0.5


def test_a_box_is_held_across_its_narrow_side_and_over_its_middle(plan):
    grasps = plan()
    assert_sound(grasps, table.THING, [table.THING, table.CLUTTER, table.TOP])
    assert grasps[0].width == pytest.approx(0.04, abs=0.008)
    assert grasps[0].pose[:2, 3] == pytest.approx((-0.2, 0), abs=0.015)


def test_the_settings_decide_what_fits(plan):
    assert all(each.width < 0.03 for each in plan(GripperSettings(stroke=0.03)))
    large = GripperSettings(stroke=0.14, finger_length=0.08, finger_thickness=0.02, palm_width=0.2)
    assert_sound(plan(large), table.THING, [table.THING, table.CLUTTER, table.TOP], large)
    assert not plan(GripperSettings(load=50))


def test_a_part_whose_place_is_unsure_has_no_grasps(plan):
    assert not plan(position_error=0.05)


def test_a_long_thing_is_not_held_by_its_end():
    beam = table.standing(0, 0, (0.4, 0.03, 0.05), room.GREEN)
    grasps = planner(beam)(GripperSettings(load=2))
    assert_sound(grasps, beam, [beam, table.TOP])
    assert max(abs(each.pose[0, 3]) for each in grasps) < 0.08


def test_no_finger_goes_behind_a_thing_that_was_seen_from_one_side():
    slab = table.standing(0, 0, (0.03, 0.16, 0.12), room.GREEN)
    assert planner(slab)()
    hidden = room.block((-0.05, 0, 0.74), (0.07, 0.14, 0.07), None)
    for grasp in planner(slab, azimuths=(-10, -3, 3, 10))():
        fingers = np.vstack([lattice(box, 0.003) for box in hand_boxes(GRIPPER, grasp.opening)])
        assert not table.inside(pose.apply(grasp.pose, fingers), hidden).any()


def test_a_thing_that_is_too_wide_is_found_with_no_grasps():
    outcome = table.scout_with(table.standing(0, 0, (0.15, 0.15, 0.12), room.GREEN)).ground("the cube")
    assert outcome.code == Code.NONE
    assert not outcome.parts[0].grasps
