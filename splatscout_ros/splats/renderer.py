"""The renderer interface: two operations that a back end provides, and the pictures built on them.

A pixel's ray meets each Gaussian's plane, and the Gaussians blend front to back in the order of their centres, as in
2D Gaussian splatting. The constants below are gsplat's, so that every back end draws the same picture.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.gaussians import Gaussians

NEAR_PLANE = 0.01  # metres
MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999
MIN_TRANSMITTANCE = 1e-4
FILTER_PRECISION = 2.0  # 1 / pixels squared: no Gaussian is drawn narrower than this
REACH = 3.33  # standard deviations at which an opaque Gaussian falls to MIN_ALPHA
SOLID = 0.5  # a pixel with more alpha than this shows a surface


class Raster(Protocol):
    """Gaussians as one camera sees them: a linear map between values on Gaussians and values on pixels."""

    rows: Ints
    """(M,) the Gaussians that may touch the picture. Both operations speak of these alone, in this order."""

    def composite(self, values: Floats) -> Floats:
        """Blend (M, C) values into an (H, W, C) picture."""

    def accumulate(self, picture: Floats) -> Floats:
        """The adjoint: sum an (H, W, C) picture onto the Gaussians by blending weight, giving (M, C)."""


class Renderer(Protocol):
    def __call__(self, gaussians: Gaussians, camera: Camera) -> Raster: ...


@dataclass(frozen=True, eq=False)
class Rendering:
    color: Floats
    """(H, W, 3) RGB from 0 to 1, over black."""
    depth: Floats
    """(H, W) metres along z to where the ray meets the surface; 0 where there is none."""
    alpha: Floats
    """(H, W) from 0 to 1."""


def render(renderer: Renderer, gaussians: Gaussians, camera: Camera) -> Rendering:
    """Colour and depth. Each plane's normal and offset are blended, so depth is the ray's hit on any back end."""
    raster = renderer(gaussians, camera)
    seen = gaussians[raster.rows]
    normals = pose.rotate(camera.camera_from_world, seen.normals)
    offsets = np.einsum("ij,ij->i", normals, pose.apply(camera.camera_from_world, seen.means))
    values = np.empty((len(seen), 8), np.float32)
    values[:, :3], values[:, 3:6], values[:, 6], values[:, 7] = seen.colors, normals, offsets, 1
    values[:, 3:7] *= np.sign(offsets)[:, None]
    picture, k = raster.composite(values), camera.intrinsics
    x = (np.arange(k.width, dtype=np.float32) + 0.5 - k.cx) / k.fx
    y = (np.arange(k.height, dtype=np.float32)[:, None] + 0.5 - k.cy) / k.fy
    facing, alpha = picture[..., 3] * x + picture[..., 4] * y + picture[..., 5], picture[..., 7]
    depth = np.divide(picture[..., 6], facing, out=np.zeros_like(alpha), where=(alpha > SOLID) & (facing > 1e-3))
    return Rendering(picture[..., :3], depth, alpha)


def render_mask(renderer: Renderer, gaussians: Gaussians, membership: Floats | Bools, camera: Camera) -> Bools:
    """(H, W) pixels where a surface shows and Gaussians with (N,) `membership` make up more than half of it."""
    raster = renderer(gaussians, camera)
    picture = raster.composite(np.column_stack([membership[raster.rows], np.ones(len(raster.rows))]))
    return (picture[..., 1] > SOLID) & (picture[..., 0] > picture[..., 1] / 2)
