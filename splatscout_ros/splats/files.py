"""Reading and writing splat and cloud files."""

from pathlib import Path

import numpy as np
from scipy.special import logit

from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.ply import write_vertices

SH_DC = 0.28209479177387814
"""The constant spherical harmonic: colour is 0.5 + SH_DC * f_dc."""
THICKNESS_RATIO = 0.001
"""The third scale that a planar Gaussian is given, as a share of its smaller one."""
OPACITY_MARGIN = 1e-6
"""Keeps the logits of 0 and 1 finite."""


def write_splat(gaussians: Gaussians, path: Path) -> None:
    """Write the standard 3DGS PLY, with a very thin third scale."""
    scales = np.column_stack([gaussians.scales, gaussians.scales.min(axis=1) * THICKNESS_RATIO])
    columns = {
        "x y z": gaussians.means,
        "nx ny nz": gaussians.normals,
        "f_dc_0 f_dc_1 f_dc_2": (gaussians.colors - 0.5) / SH_DC,
        "opacity": logit(gaussians.opacities.clip(OPACITY_MARGIN, 1 - OPACITY_MARGIN))[:, None],
        "scale_0 scale_1 scale_2": np.log(np.maximum(scales, np.finfo(np.float32).tiny)),
        "rot_0 rot_1 rot_2 rot_3": np.roll(gaussians.rotations, 1, axis=1),
    }
    write_vertices(columns, path)


def write_cloud(cloud: Cloud, path: Path) -> None:
    """Write a PLY of points with normals and colours."""
    write_vertices({"x y z": cloud.points, "nx ny nz": cloud.normals, "red green blue": cloud.colors}, path)
