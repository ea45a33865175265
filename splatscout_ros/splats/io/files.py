"""Reading and writing splat and cloud files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import logit

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.io.formats import SH_DC, Ellipsoids, read_ellipsoids
from splatscout_ros.splats.io.ply import write_vertices

THICKNESS_RATIO = 0.001
"""The third scale that a planar Gaussian is given, as a share of its smaller one."""
OPACITY_MARGIN = 1e-6
"""Keeps the logits of 0 and 1 finite."""
THICK = 0.5
"""A Gaussian whose smallest scale is more than this share of its middle one has no clear plane."""


@dataclass(frozen=True, eq=False)
class Splat:
    gaussians: Gaussians
    """Each id is the Gaussian's row in the file, so ids skip those that were dropped."""
    notes: list[str]
    """What was dropped or changed, one line each."""


def read_splat(path: Path) -> Splat:
    """Read a 2DGS, 3DGS or compressed PLY, a .splat or an SPZ file, in the axes of PLY."""
    ellipsoids = read_ellipsoids(path)
    rows = np.flatnonzero(ellipsoids.valid)
    if not len(rows):
        raise BadInputError(f"{path}: it holds no Gaussian with finite values")
    notes = []
    if dropped := len(ellipsoids.means) - len(rows):
        notes.append(f"dropped {dropped} Gaussians with NaN or infinite values, no area or no rotation")
    least, middle, _ = np.sort(ellipsoids.scales[rows], axis=1).T
    if thick := np.count_nonzero(least > THICK * middle):
        notes.append(f"{thick} of {len(rows)} Gaussians were thick, and were flattened along their shortest axis")
    return Splat(_planar(ellipsoids, rows), notes)


def _planar(ellipsoids: Ellipsoids, rows: Ints) -> Gaussians:
    """The shortest axis becomes the normal. The axes are renamed in a cycle, which keeps them right-handed."""
    scales = ellipsoids.scales[rows]
    shortest = 2 - scales[:, ::-1].argmin(axis=1)
    cycles = np.array([np.roll(range(3), -1 - axis) for axis in range(3)])
    rotations = pose.unit(ellipsoids.rotations[rows].astype(float))
    for axis, cycle in enumerate(cycles):
        renaming = (Rotation.from_quat(np.eye(4)) * Rotation.from_matrix(np.eye(3)[cycle].T)).as_quat()
        rotations[shortest == axis] @= renaming  # the product of quaternions, as one matrix
    return Gaussians(
        ellipsoids.means[rows],
        rotations,
        np.take_along_axis(scales, cycles[shortest, :2], axis=1),
        ellipsoids.opacities[rows],
        ellipsoids.colors[rows].clip(0, 1),
        rows,
    )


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
