"""A subset of the map's Gaussians, exact at its edge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.splats.gaussians import Gaussians

CARVED_ID = 2**64 - 1
"""In place of a map id, for surface that comes from outlines."""
CHILDREN = 9
_OFFSETS = 0.55 * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], np.float32)  # standard deviations
_CHILD_SCALE = 0.36
_SAME = 1e-5  # metres


def split(parents: Gaussians) -> Gaussians:
    """`CHILDREN` smaller Gaussians for each parent, in its order, that tile its patch of surface and carry its id."""
    children = parents[np.repeat(np.arange(len(parents)), CHILDREN)]
    offsets = np.einsum("nij,nkj->nki", parents.axes[:, :, :2], _OFFSETS * parents.scales[:, None])
    return replace(children, means=children.means + offsets.reshape(-1, 3), scales=children.scales * _CHILD_SCALE)


def surfels(points: Floats, normals: Floats, scales: Floats, colors: Floats) -> Gaussians:
    """Round Gaussians that are not the map's, from (N, 3) points, normals and colours, and (N,) scales."""
    swings = np.column_stack([np.cross((0, 0, 1), normals), 1 + normals[:, 2]]) + np.array([1e-6, 0, 0, 0])
    opacities, ids = np.full(len(points), 0.99), np.full(len(points), CARVED_ID, np.uint64)
    return Gaussians(
        points, Rotation.from_quat(swings).as_quat(), np.column_stack([scales] * 2), opacities, colors, ids
    )


@dataclass(frozen=True, eq=False)
class Selection:
    gaussians: Gaussians
    """The thing itself: the map's Gaussians, drawn in to its outline, and children of those that straddle it."""
    rows: Ints
    """The map's rows that `gaussians` and `remainder` replace."""
    remainder: Gaussians
    """The children that fell outside."""

    @classmethod
    def of_rows(cls, everything: Gaussians, rows: Ints) -> "Selection":
        return cls(everything[rows], rows, Gaussians.empty())

    @classmethod
    def of_union(cls, everything: Gaussians, things: Sequence[Gaussians]) -> "Selection":
        """Recover one selection from the `gaussians` of parts of the same map, in the map's frame."""
        gaussians = Gaussians.concatenate(things)
        if len(things) > 1:
            first = np.unique(np.hstack([gaussians.means, gaussians.scales]), axis=0, return_index=True)[1]
            gaussians = gaussians[np.sort(first)]
        rows = np.flatnonzero(np.isin(everything.ids, gaussians.ids))
        children, tree = split(everything[rows]), KDTree(np.hstack([gaussians.means, gaussians.scales]))
        distances = tree.query(np.hstack([children.means, children.scales]), distance_upper_bound=_SAME)[0]
        taken = np.isfinite(distances).reshape(-1, CHILDREN)
        return cls(gaussians, rows, children[(~taken & taken.any(axis=1, keepdims=True)).ravel()])
