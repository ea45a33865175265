import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scripts.scenes import sensor
from scripts.scenes.cameras import looking


@pytest.mark.parametrize(("metres", "sigma"), [(0.0, 0.0), (0.5, 0.0005), (1.0, 0.002), (3.0, 0.018)])
def test_depth_noise_is_unbiased_and_grows_with_the_square_of_range(metres, sigma):
    error = sensor.noisy_depth(np.full((200, 200), metres), np.random.default_rng(0)) - metres
    assert error.std() == pytest.approx(sigma, rel=0.02)
    assert abs(error.mean()) <= 0.02 * sigma


@pytest.mark.parametrize("orient", [np.asarray, np.transpose])
def test_an_edge_loses_one_pixel_on_average_and_a_slope_none(orient):
    depth = np.tile(np.linspace(1.0, 1.1, 20), (2000, 1))
    depth[:, 10:] += 0.03
    lost = orient(sensor.edge_dropouts(orient(depth), np.random.default_rng(0)))
    assert np.flatnonzero(lost.any(axis=0)).tolist() == [9, 10]
    assert lost.sum(axis=1).mean() == pytest.approx(1.0, abs=0.05)


def test_pose_noise_has_its_stated_size_on_each_axis_wherever_the_camera_is():
    rng, pose = np.random.default_rng(0), looking((30.0, 20.0, 1.0), (1.0, 2.0, -1.0))
    noisy = np.array([sensor.noisy_pose(pose, rng) for _ in range(2000)])
    turns = Rotation.from_matrix(pose[:3, :3].T @ noisy[:, :3, :3]).as_rotvec(degrees=True)
    np.testing.assert_allclose((noisy - pose)[:, :3, 3].std(axis=0), 0.002, rtol=0.06)
    np.testing.assert_allclose(turns.std(axis=0), 0.1, rtol=0.06)
