"""A slow, obvious renderer that judges the real back ends."""

import numpy as np

from splatscout_ros.splats.renderer import FILTER_PRECISION, MAX_ALPHA, MIN_ALPHA, MIN_TRANSMITTANCE, NEAR_PLANE


def blending_weights(gaussians, camera):
    """(N, H, W): how much each Gaussian adds to each pixel."""
    pixels = camera.intrinsics.pixel_centres()
    rays = camera.intrinsics.rays(pixels) @ camera.world_from_camera[:3, :3].T
    centres, depths = camera.project(gaussians.means.astype(float))
    weights = np.zeros((len(gaussians), *pixels.shape[:2]))
    light = np.ones(pixels.shape[:2])
    for row in np.argsort(depths):
        if depths[row] <= NEAR_PLANE:
            continue
        axes, offset = gaussians.axes[row].astype(float), gaussians.means[row] - camera.position
        hits = rays * ((offset @ axes[:, 2]) / (rays @ axes[:, 2]))[..., None]
        in_plane = (((hits - offset) @ axes[:, :2] / gaussians.scales[row]) ** 2).sum(axis=-1)
        on_screen = FILTER_PRECISION * ((pixels - centres[row]) ** 2).sum(axis=-1)
        alpha = np.minimum(gaussians.opacities[row] * np.exp(-np.minimum(in_plane, on_screen) / 2), MAX_ALPHA)
        alpha[alpha < MIN_ALPHA] = 0
        left = light * (1 - alpha)
        left[left <= MIN_TRANSMITTANCE] = 0
        weights[row] = np.where(left > 0, light * alpha, 0)
        light = left
    return weights
