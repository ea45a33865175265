"""Ruling out whole blocks must give the rows that a look at each Gaussian gives."""

from dataclasses import replace

import numpy as np
import pytest

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.culling import FILTER_MARGIN, frustum_planes, rows_in_view, rows_within
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import NEAR_PLANE, REACH

COUNT = 200_003


@pytest.fixture(scope="module")
def clustered():
    """In cubes of space, as a map is, with a few large Gaussians among the small."""
    rng = np.random.default_rng(0)
    means, scales = rng.uniform(-2, 2, (COUNT, 3)), rng.uniform(0.001, 0.01, (COUNT, 2))
    scales[::1009, 1] = 0.3
    means = means[np.lexsort(np.floor(means * 2).T)]
    return Gaussians(means, np.tile([0, 0, 0, 1], (COUNT, 1)), scales, np.ones(COUNT), means * 0, np.arange(COUNT))


@pytest.mark.parametrize("focal", [10.0, 60.0, 600.0])
@pytest.mark.parametrize("seed", range(3))
def test_rows_in_view(clustered, focal, seed):
    eye = np.random.default_rng(seed).uniform(-2, 2, 3)
    camera = Camera(Intrinsics(70, 45, focal, focal, 33, 24), pose.look_at(eye, (0, 0, 0)))
    planes = frustum_planes(camera, FILTER_MARGIN)
    distances = clustered.means @ planes[:, :3].T + planes[:, 3]
    margin = np.minimum(
        distances[:, :4].min(axis=1) + REACH * clustered.scales.max(axis=1), distances[:, 4] - NEAR_PLANE
    )
    rows = rows_in_view(clustered, camera)
    assert len(rows) > 100
    assert (np.diff(rows) > 0).all()
    assert (margin[rows] > -1e-5).all()
    assert (np.delete(margin, rows) < 1e-5).all()


def test_rows_within(clustered):
    low, high = np.float32([-0.3, 0.2, -2]), np.float32([0.9, 0.4, 2])
    expected = np.flatnonzero(((clustered.means >= low) & (clustered.means <= high)).all(axis=1))
    np.testing.assert_array_equal(rows_within(clustered, low, high), expected)


def test_a_gaussian_with_no_place_hides_no_other(clustered):
    means = clustered.means.copy()
    means[1::2] = means[::128] = np.nan
    rows = rows_within(replace(clustered, means=means), np.full(3, -3), np.full(3, 3))
    assert np.isin(np.flatnonzero(np.isfinite(means[:, 0])), rows).all()
