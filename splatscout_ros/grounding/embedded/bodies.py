"""The free-standing body that a fragment belongs to: what hangs together once floors, counters and walls are gone."""

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.perception import surfaces
from splatscout_ros.perception.instance import Instance
from splatscout_ros.splats.cloud import cell_keys

CELL = 0.012  # metres
REACH = 0.8  # metres beyond the fragment
ROOM_AREA = 0.45, 1.2  # square metres from which a level plane is a floor or counter, and an upright one a wall
THICKNESS = 0.016  # metres on each side of a plane
HEADINGS = np.radians(np.arange(0, 180, 2))
WALLS = 3


def body_of(fragment: Instance) -> Ints | None:
    """The map's rows of the body. None if it adds little, or goes on too far to be one thing."""
    scene = fragment.scene
    rows = scene.near(fragment.points, REACH)
    _, first, cell = np.unique(cell_keys(scene.gaussians.means[rows], CELL), return_index=True, return_inverse=True)
    sample = scene.gaussians[rows[first]]
    own = np.bincount(cell, np.isin(rows, fragment.selection.rows), len(first)) > 0
    free = ~_on_the_room(sample.means, sample.normals)
    if not own.any() or free[own].mean() < 0.5:
        return None
    labels = np.full(len(first), -1)
    labels[free] = surfaces.pieces(sample.means[free], 1.8 * CELL)
    body = labels == np.bincount(labels[own & free]).argmax()
    points = sample.means[body]
    margin = np.maximum(fragment.bounds[0] - points.min(axis=0), points.max(axis=0) - fragment.bounds[1]).max()
    return rows[body[cell]] if 0.15 * fragment.diameter < margin < REACH - 2 * CELL else None


def _on_the_room(points: Floats, normals: Floats) -> Bools:
    """(N,) which points, one to a cell, lie on a large level or upright plane."""
    room = _on_large_planes(points, normals, np.array([0.0, 0.0, 1.0]), ROOM_AREA[0])
    directions = np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS), 0 * HEADINGS])
    left = normals[::10]
    for _ in range(WALLS):
        facing = np.abs(left @ directions.T) > 0.98
        best = facing.sum(axis=0).argmax()
        room |= _on_large_planes(points, normals, directions[best], ROOM_AREA[1])
        left = left[~facing[:, best]]
    return room


def _on_large_planes(points: Floats, normals: Floats, direction: Floats, least_area: float) -> Bools:
    offsets = points @ direction
    bins = ((offsets - offsets.min()) / (THICKNESS / 2)).astype(int)
    counts = np.bincount(bins, np.abs(normals @ direction) > 0.9)
    areas = np.convolve(np.pad(counts, 1), np.ones(3), "valid") * CELL**2
    return np.convolve(np.pad(areas > least_area, 1), np.ones(3), "valid")[bins] > 0
