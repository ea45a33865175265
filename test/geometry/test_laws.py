import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.gaussians import Gaussians

INTRINSICS = Intrinsics(64, 48, 50.0, 55.0, 30.0, 25.0)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def random_pose(rng):
    return pose.from_quaternion(rng.normal(size=4), rng.uniform(-5, 5, 3))


@given(generators)
def test_poses_compose_invert_and_survive_quaternions(rng):
    a, b, points = random_pose(rng), random_pose(rng), rng.normal(size=(5, 3))
    np.testing.assert_allclose(pose.apply(a @ b, points), pose.apply(a, pose.apply(b, points)), atol=1e-9)
    np.testing.assert_allclose(pose.invert(a) @ a, np.eye(4), atol=1e-9)
    np.testing.assert_allclose(pose.from_quaternion(pose.quaternion(a), a[:3, 3]), a, atol=1e-9)


@given(generators)
def test_projection_undoes_unprojection_and_follows_a_crop(rng):
    camera, pixels, depth = Camera(INTRINSICS, random_pose(rng)), rng.uniform(0, 48, (5, 2)), rng.uniform(0.1, 9, 5)
    points = camera.unproject(pixels, depth)
    np.testing.assert_allclose(np.column_stack(camera.project(points)), np.column_stack([pixels, depth]), atol=1e-6)
    cropped = camera.cropped(Box(10, 5, 30, 45), zoom=2.5)
    np.testing.assert_allclose(cropped.project(points)[0], (pixels - (10, 5)) * 2.5, atol=1e-6)


def test_points_behind_or_beside_the_camera_are_out_of_view():
    points = np.array([[0, 0, 1], [0, 0, -1], [5, 0, 1], [0, 0, 0.0]])
    assert Camera(INTRINSICS, np.eye(4)).locate(points)[2].tolist() == [True, False, False, False]


@given(generators)
def test_boxes_map_there_and_back_and_squares_stay_in_the_image(rng):
    box, source, target = (Box.around_points(rng.uniform(-20, 80, (3, 2))) for _ in range(3))
    np.testing.assert_allclose(box.mapped(source, target).mapped(target, source), box, atol=1e-6)
    square = box.square(rng.uniform(2, 100), INTRINSICS.box)
    assert square.area > 0
    assert square.intersection(INTRINSICS.box) == square


@given(generators)
def test_gaussians_turn_with_their_frame(rng):
    turns = Rotation.random(4, rng).as_quat()
    gaussians = Gaussians(rng.normal(size=(4, 3)), turns, np.ones((4, 2)), np.ones(4), np.ones((4, 3)), np.arange(4))
    motion = random_pose(rng)
    np.testing.assert_allclose(gaussians.normals, gaussians.axes[:, :, 2], atol=1e-5)
    np.testing.assert_allclose(gaussians.transformed(motion).normals, pose.rotate(motion, gaussians.normals), atol=1e-5)
