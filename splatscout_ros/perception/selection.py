"""A subset of the map's Gaussians, with the surface that the map lacks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.splats.gaussians import Gaussians

CARVED_ID = 2**64 - 1
"""In place of a map id, for surface that comes from outlines."""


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
    """The thing itself: the map's Gaussians, drawn in to its outlines, and surface that comes from those."""
    rows: Ints
    """Those of the map."""

    @classmethod
    def of_rows(cls, everything: Gaussians, rows: Ints) -> "Selection":
        return cls(everything[rows], rows)

    @classmethod
    def of_union(cls, everything: Gaussians, things: Sequence[Gaussians]) -> "Selection":
        """Recover one selection from the `gaussians` of parts of the same map, in the map's frame."""
        gaussians = Gaussians.concatenate(things)
        rows = np.flatnonzero(np.isin(everything.ids, gaussians.ids))
        is_kept = gaussians.ids == CARVED_ID
        is_kept[np.unique(gaussians.ids, return_index=True)[1]] = True
        return cls(gaussians[is_kept], rows)
