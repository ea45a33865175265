"""The surface under a click."""

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import Renderer, render

LENS = Intrinsics(5, 5, 600.0, 600.0, 2.5, 2.5)


def surface_along(origin: Floats, direction: Floats, gaussians: Gaussians, renderer: Renderer) -> Floats | None:
    """The (3,) point at which a ray first meets the Gaussians, if it does."""
    direction = pose.unit(direction)
    camera = Camera(LENS, pose.look_at(origin, origin + direction, np.eye(3)[np.abs(direction).argmin()]))
    depth = render(renderer, gaussians, camera).depth
    return origin + direction * np.percentile(depth[depth > 0], 50, method="lower") if depth.any() else None
