"""A link's shape as a grid of distances, so that the cost of a frame does not depend on its triangles."""

import math
from typing import NamedTuple

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.splats.vectors import Vector, inline, kernel

FINEST = 0.003  # metres along a voxel
VOXELS = 150_000  # in a link, about
BORDER = 4  # voxels around the shape
STEP = 0.7  # voxels between the samples of a triangle, which leaves no gap in a closed surface
MOST_SAMPLES = 200_000_000


class DistanceField(NamedTuple):
    distances: Floats
    """(X, Y, Z) float32 voxels from the solid, 0 inside it."""
    corner: Floats
    """(3,) where the grid starts, in the link's frame."""
    voxel: float
    """Metres."""


def distance_field(triangles: Floats) -> DistanceField:
    """Of (N, 3, 3) triangles in metres. They need not be a closed surface; what they do enclose is solid."""
    from scipy import ndimage

    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    voxel = FINEST
    while np.prod(shape := np.floor((high - low) / voxel) + 1 + 2 * BORDER) > VOXELS:
        voxel *= 1.05
    corner = (low + high - shape * voxel) / 2
    in_voxels = (triangles - corner) / voxel
    opposite = np.linalg.norm(in_voxels[:, (1, 2, 0)] - in_voxels[:, (2, 0, 1)], axis=2)
    # The sharpest corner comes first, so that a sliver takes few samples.
    in_voxels = np.take_along_axis(in_voxels, opposite.argsort(axis=1)[..., None], axis=1)
    steps = (np.column_stack([opposite.max(axis=1), opposite.min(axis=1)]) / STEP).astype(np.int64) + 1
    if (steps + 1).prod(axis=1).sum() > MOST_SAMPLES:
        raise BadInputError("it has too many large triangles")
    surface = np.zeros(shape.astype(int), bool)
    _mark(in_voxels, steps, surface)
    spaces = ndimage.label(~surface)[0]
    return DistanceField(ndimage.distance_transform_edt(spaces == spaces[0, 0, 0]).astype(np.float32), corner, voxel)


@inline
def distance(distances: Floats, point: Vector) -> float:
    """Voxels from the solid to a point that is given in voxels from the grid's corner. Beyond the grid, at least."""
    x = min(max(point[0], 0.0), distances.shape[0] - 0.5)
    y = min(max(point[1], 0.0), distances.shape[1] - 0.5)
    z = min(max(point[2], 0.0), distances.shape[2] - 0.5)
    inside = distances[np.uint32(x), np.uint32(y), np.uint32(z)]
    return math.sqrt(inside * inside + (point[0] - x) ** 2 + (point[1] - y) ** 2 + (point[2] - z) ** 2)


@kernel
def _mark(triangles: Floats, steps: np.ndarray, surface: Bools) -> None:
    """Sample each triangle in (N, 2) `steps`: away from its first corner, and across."""
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for i in range(steps[index, 0] + 1):
            along = i / steps[index, 0]
            count = int(along * steps[index, 1]) + 1
            for j in range(count + 1):
                across = along * j / count
                x = a[0] + along * (b[0] - a[0]) + across * (c[0] - b[0])
                y = a[1] + along * (b[1] - a[1]) + across * (c[1] - b[1])
                z = a[2] + along * (b[2] - a[2]) + across * (c[2] - b[2])
                surface[int(x), int(y), int(z)] = True
