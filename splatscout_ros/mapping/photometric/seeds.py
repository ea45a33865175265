"""Makes Gaussians for a capture that has points in place of depth."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.photometric.training import TrainingBudget, train
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.training.recipes import FROM_POINTS

LEAST_POINTS = 16
NEIGHBOURS = 8  # whose plane a seed lies in
OPACITY = 0.3
WIDEST = 10.0  # median spacings: a stray point must not start as a curtain


def colmap_points(model: Path) -> tuple[Floats, Bytes]:
    """(N, 3) positions and (N, 3) RGB of the sparse model in a folder, whose cameras have been read already."""
    if (model / "cameras.bin").is_file():
        import pycolmap

        rows = [[*point.xyz, *point.color] for point in pycolmap.Reconstruction(model).points3D.values()]
        table = np.array(rows).reshape(-1, 6)
    else:
        path = model / "points3D.txt"
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of a file with no points, which `seeds` refuses
                table = np.loadtxt(path, usecols=range(1, 7), ndmin=2, encoding="utf-8-sig")
        except ValueError as error:
            raise BadInputError(f"{path}: expected ID X Y Z R G B on each line ({error})") from None
    return table[:, :3], table[:, 3:].astype(np.uint8)


def seeds(points: Floats, colors: Bytes, most: int) -> Gaussians:
    """A faint disc at up to `most` of the (N, 3) `points`, as wide as the gaps between them and in their plane."""
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    rows = rows[np.unique(points[rows], axis=0, return_index=True)[1]]
    if len(rows) < LEAST_POINTS:
        raise BadInputError(f"the capture has {len(rows)} points to train from; run COLMAP's point_triangulator")
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    points, count = points[rows], len(rows)
    distances, neighbours = KDTree(points).query(points, NEIGHBOURS, workers=-1)
    spacing = distances[:, 1:4].mean(axis=1)
    axes = principal_axes(points[neighbours]).axes.mT
    axes[:, :, 2] = np.cross(axes[:, :, 0], axes[:, :, 1])
    scales = np.minimum(spacing, WIDEST * np.median(spacing))[:, None].repeat(2, axis=1)
    rotations = Rotation.from_matrix(axes).as_quat()
    return Gaussians(points, rotations, scales, np.full(count, OPACITY), colors[rows] / 255, np.arange(count))


def train_from_points(points: Floats, colors: Bytes, frames: Iterable[Frame], budget: TrainingBudget) -> Gaussians:
    """Gaussians that fit the frames, with ids from 0."""
    start, unknown = seeds(points, colors, budget.most), np.zeros((1, 1), np.float32)
    keyframes = [
        Keyframe.encode(f.name, f.stamp, f.camera, f.color, unknown if f.depth is None else f.depth) for f in frames
    ]
    gaussians = train(start, keyframes, FROM_POINTS, budget).gaussians
    return replace(gaussians, ids=np.arange(len(gaussians)))
