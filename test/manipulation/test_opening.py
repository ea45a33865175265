from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.manipulation.opening import opening_path

DRAWER = Joint("prismatic", np.array([0.0, -1, 0]), np.zeros(3), 0.05, (0, 0.3))
DOOR = Joint("revolute", np.array([0.0, 0, -1]), np.array([1.0, 0, 0]), 0.0, (0, np.pi / 2))
GRASP = pose.look_at((1.5, 0, 0.8), (1.5, 1, 0.8))


def test_a_drawer_is_pulled_from_where_it_is_and_pushed_shut():
    assert opening_path(GRASP, DRAWER, 0.2)[-1, :3, 3] == pytest.approx((1.5, -0.15, 0.8))
    assert opening_path(GRASP, DRAWER, 0)[-1, :3, 3] == pytest.approx((1.5, 0.05, 0.8))
    assert opening_path(GRASP, DRAWER, 0.05) == pytest.approx(GRASP[None])


def test_the_gripper_turns_with_a_door():
    end = opening_path(GRASP, DOOR, np.pi / 2)[-1]
    assert end[:3, 3] == pytest.approx((1, -0.5, 0.8))
    assert end[:3, 2] == pytest.approx((1, 0, 0))


@pytest.mark.parametrize("seed", range(6))
def test_a_path_has_short_steps_and_is_the_same_in_any_frame(seed):
    rng = np.random.default_rng(seed)
    joint, frame = (DRAWER, DOOR)[seed % 2], pose.from_rotation(Rotation.random(rng=rng).as_matrix(), rng.random(3))
    position, step = rng.uniform(0.1, joint.limits[1]), rng.uniform(0.002, 0.05)
    path = opening_path(GRASP, joint, position, step)
    assert path[0] == pytest.approx(GRASP)
    assert np.linalg.norm(np.diff(path[:, :3, 3], axis=0), axis=1).max() <= step
    assert opening_path(frame @ GRASP, joint.transformed(frame), position, step) == pytest.approx(frame @ path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((GRASP, Joint(), 0.1), "'unknown'"),
        ((GRASP, Joint("none"), 0.1), "nothing that opens"),
        ((GRASP, DOOR, 60), "limits.*radians"),
        ((GRASP, DRAWER, -0.01), "limits"),
        ((GRASP, DRAWER, np.nan), "limits"),
        ((GRASP, replace(DRAWER, axis=np.zeros(3)), 0.1), "unit length"),
        ((GRASP, DRAWER, 0.1, 0), "step"),
        ((GRASP * np.nan, DRAWER, 0.1), "the grasp"),
        ((np.eye(3), DRAWER, 0.1), "the grasp"),
    ],
)
def test_what_cannot_be_opened_is_refused(arguments, words):
    with pytest.raises(BadInputError, match=words):
        opening_path(*arguments)
