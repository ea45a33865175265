from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import room
from support.handle import found_handle

from splatscout_ros import planners
from splatscout_ros.errors import GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.perception.part import Parent

CABINET_FACE = 0.8


def test_the_fingertips_pass_the_bar_and_stop_short_of_the_cabinet():
    grasp = planners.grasp_pose(found_handle())
    assert room.HANDLE_CENTRE[1] + 0.008 < grasp[1, 3] < CABINET_FACE - 0.003
    assert grasp[:3, 2] == pytest.approx((0, 1, 0), abs=0.05)
    assert abs(grasp[2, 1]) > 0.99  # The fingers close from above and below.


def test_a_part_with_no_grasp_gives_a_pose_only_if_an_unchecked_one_is_asked_for():
    part = replace(found_handle(), grasps=())
    with pytest.raises(GoalError, match="no grasp"):
        planners.grasp_pose(part)
    assert room.HANDLE_CENTRE[1] + 0.008 < planners.box_grasp_pose(part)[1, 3] < CABINET_FACE - 0.003


def test_curobo_gets_the_parent_too():
    part = replace(found_handle(), parent=Parent("drawer_1", np.eye(4), np.ones(3)))
    assert [each["name"] for each in planners.curobo_cuboids(part)] == [part.id, "drawer_1"]
    assert len(planners.curobo_cuboids(replace(part, parent=None))) == 1


@given(st.integers(0, 10**6))
def test_a_cuboid_has_full_sides_and_w_first(seed):
    rng = np.random.default_rng(seed)
    part = replace(found_handle(), pose=pose.from_quaternion(rng.normal(size=4), rng.normal(size=3)))
    cuboid = planners.curobo_cuboid(part)
    turn = Rotation.from_quat(cuboid["pose"][3:], scalar_first=True).as_matrix()
    assert np.allclose(pose.from_rotation(turn, cuboid["pose"][:3]), part.pose)
    assert cuboid["dims"][0] == pytest.approx(0.16, abs=0.01)


def test_a_camera_cloud_leads_back_to_the_part():
    part = found_handle()
    cloud = planners.camera_cloud(part, view=1)
    assert np.allclose(pose.apply(cloud.frame_from_camera, cloud.target), part.cloud.points, atol=1e-5)
    assert (cloud.points.dtype, cloud.colors.dtype) == (np.float32, np.float32)
    assert np.median(cloud.colors[cloud.target_indices], axis=0) == pytest.approx(np.divide(room.RED, 255), abs=0.05)
    low, high = np.reshape(cloud.limits, (3, 2)).T
    assert ((low <= cloud.target) & (cloud.target <= high)).all()
    assert 0.5 < low[2] < high[2] < 1.1


def test_points_behind_the_camera_go_and_the_target_keeps_its_rows():
    part = found_handle()
    rows = np.arange(len(part.scene_cloud))[::-1]
    beside = pose.look_at((-0.15, 0.75, 0.5), room.HANDLE_CENTRE)
    part = replace(
        part, scene_cloud=part.scene_cloud[rows], target_indices=rows[part.target_indices], viewpoints=beside[None]
    )
    cloud = planners.camera_cloud(part)
    assert len(cloud.points) < len(part.scene_cloud)
    assert (cloud.points[:, 2] > 0).all()
    assert np.allclose(pose.apply(beside, cloud.target), part.cloud.points, atol=1e-5)


def test_gpd_is_given_for_each_point_a_camera_that_its_normal_faces():
    part = found_handle()
    cloud = planners.gpd_cloud(part)
    assert np.array_equal(cloud.rows[cloud.indices], np.hstack([part.cloud.points, part.cloud.normals]))
    facing = np.sum(cloud.rows[:, 3:] * (cloud.view_points[cloud.camera_source] - cloud.rows[:, :3]), axis=1)
    assert (facing > 0).mean() > 0.95
