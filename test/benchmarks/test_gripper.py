"""The gripper benchmark's judge: it must pass a true result and fail a wrong one. The results here are oracles."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("mujoco")
pytest.importorskip("trimesh")

from support.handle import found_handle

from benchmarks.gripper.attempt import attempt
from benchmarks.gripper.trials import Result, Trial, choose
from benchmarks.sites import Target
from scripts.scenes import materials
from scripts.scenes.prop import named
from scripts.scenes.props import pulls, tableware
from scripts.scenes.props.cabinets import Cabinet
from scripts.scenes.shapes import box
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.perception.part import Grasp
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.splats.cloud import Cloud

CABINET, BAR = Cabinet(materials.WHITE, 0.4, 0.6, 0.5), pulls.bar_handle(materials.CHROME)
ROOM = named(
    chest=CABINET.with_drawers([BAR]),
    cupboard=CABINET.with_doors([BAR], 0.3).at(1),
    table=box(materials.PINE, (2, 0, 0.66), (3, 1, 0.7)),
    packet=box(materials.RED, (2.1, 0.48, 0.7), (2.4, 0.52, 0.8)),
    pan=tableware.vessel(materials.GREY, 0.06, 0.06, 0.08).at(2.2, 0.85, 0.7),
    crate=box(materials.GREY, (2.6, 0.1, 0.7), (2.8, 0.3, 0.75)),
)
DRAWER, DOOR, PACKET, TABLE = TARGETS = [
    Target(ROOM, path, "") for path in ("chest/drawer1/handle", "cupboard/door1/handle", "packet", "table")
]


def verdict(target, axes, tips, width, shift=(0, 0, 0), place=None, **changes):
    points = target.prop.vertices
    grasp = pose.from_rotation(np.transpose(axes), tips) @ pose.from_rotation(np.eye(3), shift)
    true = {"pose": np.eye(4), "size": np.ptp(points, axis=0), "parent": None, "joint": target.joint}
    true |= {"scene_cloud": Cloud(points, points, 0 * points), "target_indices": np.arange(len(points))}
    part = replace(
        found_handle(), **true | {"grasps": (Grasp(grasp, width, 1.0, GripperSettings().opening(width)),)} | changes
    )
    if place is None:
        return attempt(Trial(target), Result(part), GripperSettings())
    return attempt(Trial(target, TABLE), Result(part, pose.from_rotation(np.eye(3), place)), GripperSettings())


def test_a_room_gives_its_drawers_doors_and_things():
    assert [(each.target, each.surface) for each in choose(TARGETS)] == [(DRAWER, None), (DOOR, None), (PACKET, TABLE)]


def test_a_drawer_opens_only_by_a_hold_on_its_handle():
    held = DRAWER, [(1, 0, 0), (0, 0, -1), (0, 1, 0)], (0, -0.515, 0.3), 0.012
    assert verdict(*held) == "ok"
    assert verdict(*held, shift=(0, 0, -0.04)) == "missed"
    assert verdict(*held, shift=(0, 0, 0.02)) == "done after a touch"
    assert verdict(*held, shift=(0, 0.04, 0)) == "collided on the approach"
    assert verdict(*held, grasps=()) == "no grasp"
    assert verdict(*held, joint=Joint()) == "joint unknown"
    assert verdict(*held, joint=replace(DRAWER.joint, limits=(0, 0.1))) == "opened too little"


def test_a_door_opens_only_about_its_hinge():
    held = DOOR, [(0, 0, 1), (1, 0, 0), (0, 1, 0)], (DOOR.prop.vertices[:, 0].mean(), -0.515, 0.3), 0.012
    assert verdict(*held) == "ok"
    assert verdict(*held, joint=DRAWER.joint) == "wrong joint"
    assert verdict(*held, joint=replace(DOOR.joint, origin=DOOR.joint.origin + np.array([0.15, 0, 0]))) != "ok"


def test_a_finger_goes_into_an_open_vessel():
    held = Target(ROOM, "pan", ""), [(1, 0, 0), (0, -1, 0), (0, 0, -1)], (2.2, 0.792, 0.75), 0.004
    assert verdict(*held, place=(2.7, 0.7, 0.7)) == "ok"


def test_a_thing_must_stay_level_and_come_to_rest_on_the_surface():
    held = PACKET, [(1, 0, 0), (0, -1, 0), (0, 0, -1)], (2.25, 0.5, 0.775), 0.04
    assert verdict(*held, place=(2.7, 0.7, 0.7)) == "ok"
    assert verdict(*held, place=(2.7, 0.2, 0.7)) == "put on something"
    assert verdict(*held, place=(2.7, 0.7, 0.66)) == "pressed down"
    assert verdict(*held, place=(3.1, 0.7, 0.7)) == "fell"
    assert verdict(*held, place=(2.7, 0.7, 0.7), shift=(0.145, 0, -0.023)) in ("tipped", "slipped")
