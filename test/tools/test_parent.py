import numpy as np
import pytest
from support import fronts, room
from support.scripted import scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.tools.parent import parent_and_joint


def found(name):
    return parent_and_joint(*fronts.seen(fronts.pull(name)))


@pytest.mark.parametrize("name", ["drawer", "pulled drawer", "left door", "right door", "oven", "tall front"])
def test_a_pull_has_its_own_panel_among_flush_neighbours(name):
    (left, right, bottom, top), face, _ = fronts.FRONTS[name]
    parent = found(name)[0]
    assert parent.size[:2] == pytest.approx((right - left, top - bottom), abs=0.025)
    assert parent.pose[:3, 3] == pytest.approx(((left + right) / 2, face + 0.009, (bottom + top) / 2), abs=0.012)
    assert parent.pose[:3, 2] == pytest.approx((0, 1, 0), abs=0.02)
    assert np.abs(parent.cloud.points[:, 1] - face).max() < 0.02


@pytest.mark.parametrize(
    ("name", "axis", "position"),
    [
        ("drawer", (0, -1, 0), 0),
        ("drawer with two knobs", (0, -1, 0), 0),
        ("pulled drawer", (0, -1, 0), 0.08),
        ("front leaf", (1, 0, 0), 0),
        ("rear leaf", (-1, 0, 0), 0),
    ],
)
def test_what_slides(name, axis, position):
    joint = found(name)[1]
    assert (joint.type, joint.source) == ("prismatic", "shape")
    assert joint.axis == pytest.approx(axis, abs=0.02)
    assert joint.position == pytest.approx(position, abs=0.01)
    assert 0.2 < joint.limits[1] < 0.4


@pytest.mark.parametrize(
    ("name", "axis", "origin"),
    [
        ("left door", (0, 0, -1), (0.5, 0, 0.45)),
        ("right door", (0, 0, 1), (1.3, 0, 0.45)),
        ("oven", (1, 0, 0), (1.6, 0, 0.1)),
    ],
)
def test_what_turns(name, axis, origin):
    joint = found(name)[1]
    assert (joint.type, joint.position) == ("revolute", 0)
    assert joint.axis == pytest.approx(axis, abs=0.02)
    assert joint.origin == pytest.approx(origin, abs=0.015)


@pytest.mark.parametrize("block", [fronts.pull("tall front"), fronts.pull("controls"), fronts.RAIL])
def test_no_joint_is_guessed_where_the_shape_does_not_tell(block):
    assert not parent_and_joint(*fronts.seen(block))[1].moves


def test_a_label_on_a_door_is_no_pull():
    parent, joint = parent_and_joint(*fronts.seen(room.block((0.56, 0, 0.4), (0.04, 0.004, 0.1), None)))
    assert (parent, joint.type) == (None, "unknown")


def test_a_door_that_is_itself_asked_for_has_its_joint():
    parent, joint = parent_and_joint(*fronts.seen(fronts.between((0.505, 0.895), (0, 0.002), (0.105, 0.795), None)))
    assert parent is None
    assert joint.origin == pytest.approx((0.5, 0, 0.45), abs=0.015)


def test_a_loose_thing_is_the_parent_of_its_handle_and_has_none_itself():
    parent, joint = parent_and_joint(*fronts.seen(fronts.JUG_HANDLE))
    assert joint.type == "none"
    assert parent.pose[:3, 3] == pytest.approx((0.8, 0.2, 0.9), abs=0.012)
    assert parent.size == pytest.approx((0.12, 0.12, 0.16), abs=0.02)
    parent, joint = parent_and_joint(*fronts.seen(fronts.JUG))
    assert (parent, joint.type) == (None, "none")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_points_have_no_joint(count):
    points, scene, view = fronts.seen(fronts.RAIL)
    assert not parent_and_joint(points[:count], scene, view)[1].moves


def test_a_goal_outlives_a_fault_in_finding_the_parent(monkeypatch, caplog):
    monkeypatch.setattr("splatscout_ros.tools.parent.find_panel", lambda *_: np.linalg.inv(np.zeros((3, 3))))
    outcome = scripted_scout(frames=room.frames(4)).ground("handle")
    assert (outcome.code, outcome.parts[0].parent, outcome.parts[0].joint.type) == (Code.NONE, None, "unknown")
    assert "could not be found" in caplog.text
