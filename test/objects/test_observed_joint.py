from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.handle import found_handle
from support.scripted import scripted_scout

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.joints.observed import observed_joint
from splatscout_ros.splats.cloud import Cloud

X, Y, Z = np.eye(3)
JOINTS = {
    "left": Joint("revolute", -Z, np.array([-0.25, 0.8, 0.5])),
    "right": Joint("revolute", Z, np.array([0.25, 0.8, 0.5])),
    "bottom": Joint("revolute", X, np.array([0, 0.8, 0.38])),
    "pushed": Joint("revolute", Z, np.array([-0.25, 0.8, 0.5])),
    "drawer": Joint("prismatic", -Y),
    "sliding": Joint("prismatic", X),
}


def moved(part, motion):
    """With its panel moved and the rest left, and no joint from shape."""
    cloud = part.scene_cloud
    is_panel = (np.abs(cloud.points - (0, 0.78, 0.5)) < (0.252, 0.025, 0.122)).all(axis=1)
    pieces = [part.cloud.transformed(motion), cloud[is_panel].transformed(motion), cloud[~is_panel]]
    return replace(part.transformed(motion), scene_cloud=Cloud.concatenate(pieces), joint=Joint())


def assert_is(joint, true, position):
    assert (joint.type, joint.source) == (true.type, "observed")
    assert joint.axis @ true.axis > np.cos(np.radians(2))
    assert joint.position == pytest.approx(position, abs=0.02 if true.type == "revolute" else 0.005)
    assert joint.limits[0] <= joint.position <= joint.limits[1]
    assert true.type == "prismatic" or np.linalg.norm(np.cross(true.axis, joint.origin - true.origin)) < 0.01


@pytest.mark.parametrize("has_panel", [True, False])
@pytest.mark.parametrize("name", JOINTS)
def test_a_joint_is_fitted_in_any_upright_frame_whatever_was_guessed(name, has_panel):
    rng, true = np.random.default_rng([has_panel, *name.encode()]), JOINTS[name]
    position = rng.uniform(0.35, 1.0) if true.type == "revolute" else rng.uniform(0.1, 0.2)
    frame = pose.from_twist(np.array([0, 0, *rng.uniform(-3, 3, 4)]))
    before = found_handle() if has_panel else replace(found_handle(), parent=None, joint=Joint())
    after = moved(before, true.motion(position))
    assert_is(observed_joint(before.transformed(frame), after.transformed(frame)), true.transformed(frame), position)


@pytest.mark.parametrize(("name", "position"), [("left", 0.6), ("drawer", 0.15)])
def test_shutting_is_not_taken_for_opening(name, position):
    shut = replace(found_handle(), joint=Joint())
    assert_is(observed_joint(moved(shut, JOINTS[name].motion(position)), shut), JOINTS[name], 0)


@pytest.mark.parametrize(
    "motion",
    [
        np.eye(4),
        JOINTS["left"].motion(0.1),
        JOINTS["drawer"].motion(0.02),
        Joint("prismatic", pose.unit(X - Y)).motion(0.2),
    ],
)
def test_a_small_or_a_crooked_move_gives_no_joint(motion):
    assert observed_joint(found_handle(), moved(found_handle(), motion)).type == "unknown"


def test_furniture_that_is_moved_as_a_whole_gives_no_joint():
    part = found_handle()
    assert observed_joint(part, part.transformed(JOINTS["drawer"].motion(0.15))).source == "shape"


@pytest.mark.parametrize("degrees", [20, 40, 60])
def test_a_refresh_follows_a_door_and_fits_its_hinge(degrees):
    scout = scripted_scout(frames=room.door_frames(0))
    (before,) = scout.ground("handle").parts
    for frame in room.door_frames(degrees, first=8):
        scout.add(frame)
    (after,) = scout.refresh(before.id).parts
    assert_is(after.joint, JOINTS["left"], np.radians(degrees))


def test_a_refresh_follows_a_drawer_out_and_back():
    scout = scripted_scout(frames=room.frames())
    (part,) = scout.ground("handle").parts
    for first, pulled in ((8, 0.15), (16, 0.0)):
        for frame in room.frames(blocks=room.furniture(pulled), first=first):
            scout.add(frame)
        assert_is(scout.refresh(part.id).parts[0].joint, JOINTS["drawer"], pulled)
