"""The gripper benchmark's judge: it must pass a true pose and fail a wrong one."""

from dataclasses import replace

import pytest

pytest.importorskip("mujoco")
pytest.importorskip("trimesh")

from benchmarks.gripper import world
from benchmarks.gripper.attempt import attempt
from benchmarks.gripper.trials import choose
from scripts.scenes import materials
from scripts.scenes.prop import named
from scripts.scenes.props import pulls, tableware
from scripts.scenes.props.cabinets import Cabinet
from splatscout_ros.geometry import pose

DRAWERS = Cabinet(materials.WHITE, 0.4, 0.6, 0.5).with_drawers([pulls.bar_handle(materials.CHROME)] * 3)
ROOMS = {"room": named(chest=DRAWERS, mug=tableware.mug(materials.BLUE).at(1, 0, 0.7, yaw=30))}
STRAIGHT, QUARTER_TURN = (0, 0, 0, 1), (0, 0, 1, 1)


@pytest.fixture(scope="module", params=[0, 1], ids=["drawer", "mug"])
def trial(request):
    return choose(ROOMS, 2)[request.param]


def test_each_object_gives_a_handle_before_any_gives_two():
    assert [(each.handle.split("/")[0], bool(each.joint)) for each in choose(ROOMS, 2)] == [
        ("chest", True),
        ("mug", False),
    ]


def test_only_a_pose_on_the_handle_succeeds(trial):
    model, box = world.build(trial), trial.true_box

    def verdict(turn, shift):
        return attempt(model, replace(box, pose=box.pose @ pose.from_quaternion(turn, shift)), trial.joint is None)

    assert verdict(STRAIGHT, (0, 0, 0)) == "ok"
    assert verdict(STRAIGHT, (0, 0, -0.05)) == "missed"
    assert verdict(STRAIGHT, (0, 0, 0.04)) != "ok"
    assert verdict(STRAIGHT, (0, 0.06, 0)) != "ok"
    assert verdict(QUARTER_TURN, (0, 0, 0)) != "ok"
    assert attempt(model, replace(box, approach_valid=False), False) == "no approach"
