"""What every renderer back end must do."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.reference_renderer import blending_weights

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.backends import choose_renderer, cuda_fault
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import render, render_mask

INTRINSICS = Intrinsics(70, 45, 60.0, 62.0, 33.0, 24.0)
AHEAD = Camera(INTRINSICS, np.eye(4))
# A weight at the cut-off may fall on either side of it in float32.
TOLERANCE = 1.5 / 255


@pytest.fixture(params=["cpu", "cuda"])
def renderer(request):
    if request.param == "cuda" and cuda_fault():
        pytest.skip(cuda_fault())
    return choose_renderer(request.param)


def random_scene(seed, count=150, largest=0.15):
    rng = np.random.default_rng(seed)
    gaussians = Gaussians(
        rng.uniform(-1, 1, (count, 3)),
        Rotation.random(count, rng).as_quat(),
        rng.uniform(0.001, largest, (count, 2)),
        rng.uniform(0.05, 1, count),
        rng.uniform(0, 1, (count, 3)),
        np.arange(count),
    )
    return gaussians, Camera(INTRINSICS, pose.look_at(pose.unit(rng.normal(size=3)) * 2.4, rng.uniform(-0.5, 0.5, 3)))


def discs(means, scale, rotation=(0, 0, 0, 1)):
    count = len(means)
    colors = np.eye(3)[:count]
    return Gaussians(means, [rotation] * count, np.full((count, 2), scale), np.ones(count), colors, np.arange(count))


@pytest.mark.parametrize("seed", range(4))
def test_both_operations_match_the_reference(renderer, seed):
    gaussians, camera = random_scene(seed)
    weights, raster = blending_weights(gaussians, camera), renderer(gaussians, camera)
    expected = np.einsum("nhw,nc->hwc", weights, gaussians.colors)
    assert expected.max() > 0.5
    np.testing.assert_allclose(raster.composite(gaussians.colors[raster.rows]), expected, atol=TOLERANCE)

    image = np.random.default_rng(seed).uniform(0, 1, (45, 70, 2))
    sums = np.zeros((len(gaussians), 2))
    assert (np.diff(raster.rows) > 0).all()
    sums[raster.rows] = raster.accumulate(image)
    np.testing.assert_allclose(sums, np.einsum("nhw,hwc->nc", weights, image), rtol=2e-3, atol=0.02)


@pytest.mark.parametrize("count", [200, 20_000])
def test_accumulate_is_the_adjoint_of_composite(renderer, count):
    gaussians, camera = random_scene(7, count, largest=0.03)
    raster, rng = renderer(gaussians, camera), np.random.default_rng(0)
    values, image = rng.uniform(0, 1, (len(raster.rows), 2)), rng.uniform(0, 1, (45, 70, 2))
    forward = (raster.composite(values) * image).sum()
    assert forward > 10
    assert forward == pytest.approx((raster.accumulate(image) * values).sum(), rel=1e-4)


def test_values_that_are_mostly_zero_match_the_reference(renderer):
    gaussians, camera = random_scene(2)
    weights, raster = blending_weights(gaussians, camera), renderer(gaussians, camera)
    values = np.zeros((len(gaussians), 2))
    values[::20, 0], values[::30, 1] = 1, -1
    expected = np.einsum("nhw,nc->hwc", weights, values)
    np.testing.assert_allclose(raster.composite(values[raster.rows]), expected, atol=TOLERANCE)
    image = np.zeros((45, 70, 1))
    image[10:20, 25:40] = -1
    sums = np.einsum("nhw,hwc->nc", weights, image)[raster.rows]
    assert sums.min() < -1
    np.testing.assert_allclose(raster.accumulate(image), sums, rtol=2e-3, atol=0.02)


def test_a_deep_pile_matches_the_reference_on_the_cpu():
    """No light is left in its tiles long before their last Gaussian."""
    gaussians, camera = random_scene(3, 500, largest=0.6)
    camera = replace(camera, intrinsics=replace(INTRINSICS, fx=150.0, fy=150.0))
    weights, raster = blending_weights(gaussians, camera), choose_renderer("cpu")(gaussians, camera)
    assert np.mean(weights.sum(axis=0) > 0.999) > 0.9
    expected = np.einsum("nhw,nc->hwc", weights, gaussians.colors)
    np.testing.assert_allclose(raster.composite(gaussians.colors[raster.rows]), expected, atol=TOLERANCE)
    sums = raster.accumulate(np.ones((45, 70, 1)))[:, 0]
    np.testing.assert_allclose(sums, weights.sum(axis=(1, 2))[raster.rows], rtol=2e-3, atol=0.02)


def test_depth_is_the_rays_hit_on_a_tilted_plane(renderer):
    tilt = Rotation.from_euler("xy", [25, 50], degrees=True)
    depth = render(renderer, discs([[0, 0, 2]], 0.4, tilt.as_quat()), AHEAD).depth
    normal = tilt.apply([0, 0, 1])
    expected = 2 * normal[2] / (INTRINSICS.rays(INTRINSICS.pixel_centres()) @ normal)
    assert np.ptp(depth[depth > 0]) > 0.5
    np.testing.assert_allclose(depth[depth > 0], expected[depth > 0], atol=1e-3)


def test_a_near_gaussian_hides_a_far_one(renderer):
    scene = Gaussians.concatenate([discs([[0, 0, 3]], 1.0), discs([[0, 0, 1]], 0.1)])
    far = render_mask(renderer, scene, np.array([True, False]), AHEAD)
    assert not far[24, 33]
    assert far[24, 48]


def test_a_crop_is_that_part_of_the_whole_image(renderer):
    gaussians, camera = random_scene(1)
    box = Box(11, 7, 52, 30)
    whole, crop = render(renderer, gaussians, camera), render(renderer, gaussians, camera.cropped(box))
    np.testing.assert_allclose(crop.color, whole.color[box.slices], atol=TOLERANCE)


def test_gaussians_behind_or_beside_the_camera_draw_nothing(renderer):
    for scene in (discs([[0, 0, -1], [2, 0, 0.02]], 0.1), Gaussians.empty()):
        assert len(renderer(scene, AHEAD).rows) == 0
        assert not render(renderer, scene, AHEAD).alpha.any()


def test_a_gaussian_that_is_culled_in_but_touches_no_pixel_draws_nothing(renderer):
    raster = renderer(replace(discs([[0, 0, 1]], 0.1), opacities=np.array([0.001])), AHEAD)
    assert len(raster.rows) == 1
    assert not raster.composite(np.ones((1, 1))).any()
    assert not raster.accumulate(np.ones((45, 70, 1))).any()


def test_a_camera_among_the_gaussians_matches_the_reference(renderer):
    gaussians, _ = random_scene(5)
    raster = renderer(gaussians, AHEAD)
    expected = np.einsum("nhw,nc->hwc", blending_weights(gaussians, AHEAD), gaussians.colors)
    np.testing.assert_allclose(raster.composite(gaussians.colors[raster.rows]), expected, atol=TOLERANCE)
