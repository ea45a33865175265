"""Oriented, coloured points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats, Ints
from splatscout_ros.splats.gaussians import Gaussians


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Floats
    """(N, 3) metres, in float32 or, beyond a kilometre, float64."""
    colors: Bytes
    """(N, 3) RGB."""
    normals: Floats
    """(N, 3) float32, of unit length."""

    @classmethod
    def from_gaussians(cls, gaussians: Gaussians) -> "Cloud":
        """One point at each Gaussian's centre."""
        return cls(gaussians.means, np.rint(gaussians.colors.clip(0, 1) * 255).astype(np.uint8), gaussians.normals)

    @classmethod
    def concatenate(cls, clouds: Sequence["Cloud"]) -> "Cloud":
        return cls(*map(np.concatenate, zip(*((c.points, c.colors, c.normals) for c in clouds), strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Cloud":
        return Cloud(self.points[rows], self.colors[rows], self.normals[rows])

    def transformed(self, new_from_old: Floats) -> "Cloud":
        return Cloud(pose.apply_far(new_from_old, self.points), self.colors, pose.rotate(new_from_old, self.normals))

    def thinned(self, spacing: float) -> "Cloud":
        """The first point in each cube of side `spacing`, which evens out the density."""
        return self[np.sort(np.unique(cell_keys(self.points, spacing), return_index=True)[1])]


def cell_keys(points: Floats, side: float) -> Ints:
    """(N,) integers, equal for (N, 3) points in one cube of a grid that reaches a million cubes each way."""
    cells = np.floor(points / side).astype(np.int64) + (1 << 20)
    return cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]
