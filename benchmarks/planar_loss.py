"""What is lost when a splat's Gaussians are made planar: python benchmarks/planar_loss.py SPLAT...

The reference draws each thick Gaussian as 3DGS does: by its outline from the camera, which is a planar Gaussian
that faces the camera. Both images use the constant colour, so view-dependent colour is not part of the loss.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.io.files import read_splat
from splatscout_ros.splats.io.formats import Ellipsoids, read_ellipsoids
from splatscout_ros.splats.renderer import SOLID, render

INTRINSICS = Intrinsics(640, 640, 800.0, 800.0, 320.0, 320.0)
VIEWS = 8
UP = (0, -1, 0)
"""In a PLY's usual axes."""


def outlines(ellipsoids: Ellipsoids, eye: Floats) -> Gaussians:
    """Each Gaussian projected along its line of sight from `eye`."""
    sight = pose.unit(ellipsoids.means - eye)
    across = pose.unit(np.cross(sight, UP))
    plane = np.stack([across, np.cross(sight, across)], axis=2)
    spread = plane.transpose(0, 2, 1) @ (
        Rotation.from_quat(ellipsoids.rotations).as_matrix() * ellipsoids.scales[:, None]
    )
    variances, directions = np.linalg.eigh(spread @ spread.transpose(0, 2, 1))
    first, second = (plane @ directions).transpose(2, 0, 1)
    rotations = Rotation.from_matrix(np.stack([first, second, np.cross(first, second)], axis=2)).as_quat()
    scales, colors = np.sqrt(variances.clip(1e-16)), ellipsoids.colors.clip(0, 1)
    return Gaussians(ellipsoids.means, rotations, scales, ellipsoids.opacities, colors, np.arange(len(scales)))


def measure(path: Path) -> None:
    splat, ellipsoids = read_splat(path), read_ellipsoids(path)
    low, high = np.percentile(splat.gaussians.means, (1, 99), axis=0)
    centre, distance = (low + high) / 2, 1.3 * np.linalg.norm(high - low)
    psnr, iou = [], []
    for angle in np.arange(VIEWS) * 2 * np.pi / VIEWS:
        eye = centre + distance * pose.unit(np.array([np.cos(angle), -0.5, np.sin(angle)]))
        camera = Camera(INTRINSICS, pose.look_at(eye, centre, UP))
        thick, planar = (render(CpuRaster, each, camera) for each in (outlines(ellipsoids, eye), splat.gaussians))
        either, both = (thick.alpha > SOLID) | (planar.alpha > SOLID), (thick.alpha > SOLID) & (planar.alpha > SOLID)
        psnr.append(-10 * np.log10(np.mean((thick.color - planar.color)[either] ** 2)))
        iou.append(both.sum() / either.sum())
    print(
        f"{path.name}: PSNR {np.mean(psnr):.1f} dB on the object, outline IoU {np.mean(iou):.3f}",
        *splat.notes,
        sep="; ",
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))
