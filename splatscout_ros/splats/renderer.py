"""The renderer interface: two operations that a back end provides, and the images built on them.

A pixel's ray meets each Gaussian's plane, and the Gaussians blend front to back in the order of their centres, as in
2D Gaussian splatting. The constants below are gsplat's, so that every back end draws the same image.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.threads import on_each_core, portion
from splatscout_ros.splats.vectors import dot, kernel, moved, quaternion_axes, scaled, turned

NEAR_PLANE = 0.01  # metres
MIN_ALPHA = 1 / 255
MAX_ALPHA = 0.999
MIN_TRANSMITTANCE = 1e-4
FILTER_PRECISION = 2.0  # 1 / pixels squared: no Gaussian is drawn narrower than this
REACH = 3.33  # standard deviations at which an opaque Gaussian falls to MIN_ALPHA
SOLID = 0.5  # a pixel with more alpha than this shows a surface
THREADED_FROM = 10_000  # Gaussians in view


class Raster(Protocol):
    """Gaussians as one camera sees them: a linear map between values on Gaussians and values on pixels."""

    rows: Ints
    """(M,) the Gaussians that may touch the image, ascending. Both operations speak of these alone."""

    def composite(self, values: Floats) -> Floats:
        """Blend (M, C) values into an (H, W, C) image."""

    def accumulate(self, image: Floats) -> Floats:
        """The adjoint: sum an (H, W, C) image onto the Gaussians by blending weight, giving (M, C)."""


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
    k, threaded = camera.intrinsics, len(raster.rows) > THREADED_FROM
    values, depth = np.empty((len(raster.rows), 8), np.float32), np.empty((k.height, k.width), np.float32)
    shapes, lens = (gaussians.means, gaussians.rotations, gaussians.colors), np.array([k.fx, k.fy, k.cx, k.cy], float)
    on_each_core(lambda *share: _plane_values(shapes, raster.rows, camera.camera_from_world, values, share), threaded)
    image = raster.composite(values)
    on_each_core(lambda *share: _hits(image, lens, depth, share), threaded)
    return Rendering(image[..., :3], depth, image[..., 7])


def render_mask(renderer: Renderer, gaussians: Gaussians, membership: Floats | Bools, camera: Camera) -> Bools:
    """(H, W) pixels where a surface shows and Gaussians with (N,) `membership` make up more than half of it."""
    raster = renderer(gaussians, camera)
    image = raster.composite(np.column_stack([membership[raster.rows], np.ones(len(raster.rows))]))
    return (image[..., 1] > SOLID) & (image[..., 0] > image[..., 1] / 2)


@kernel
def _plane_values(shapes: tuple, rows: Ints, camera_from_world: Floats, values: Floats, share: tuple[int, int]) -> None:
    """Fill (M, 8) `values` with colour, the normal that points away from the camera, the plane's offset, and 1."""
    means, rotations, colors = shapes
    for index in portion(len(rows), share):
        row = rows[index]
        normal = quaternion_axes(rotations[row, 0], rotations[row, 1], rotations[row, 2], rotations[row, 3])[2]
        normal = turned(camera_from_world, normal)
        offset = dot(normal, moved(camera_from_world, (means[row, 0], means[row, 1], means[row, 2])))
        values[index, 0], values[index, 1], values[index, 2] = colors[row, 0], colors[row, 1], colors[row, 2]
        values[index, 3], values[index, 4], values[index, 5] = scaled(normal, np.sign(offset))
        values[index, 6], values[index, 7] = abs(offset), 1


@kernel
def _hits(image: Floats, lens: Floats, depth: Floats, share: tuple[int, int]) -> None:
    """Fill (H, W) `depth` from the blended `_plane_values`."""
    fx, fy, cx, cy = lens
    for y in portion(len(depth), share):
        for x in range(depth.shape[1]):
            ray = (x + 0.5 - cx) / fx, (y + 0.5 - cy) / fy, 1.0
            facing = dot((image[y, x, 3], image[y, x, 4], image[y, x, 5]), ray)
            depth[y, x] = image[y, x, 6] / facing if image[y, x, 7] > SOLID and facing > 1e-3 else 0
