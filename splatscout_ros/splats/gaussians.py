"""A set of planar Gaussians."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Flat elliptical Gaussians. Every array is C-contiguous and, but for `ids`, float32."""

    means: Floats
    """(N, 3) centres in metres. Beyond a kilometre they may be float64, which no renderer takes."""
    rotations: Floats
    """(N, 4) unit quaternions, x y z w. Local x and y span the plane; z is the normal."""
    scales: Floats
    """(N, 2) standard deviations along local x and y, in metres."""
    opacities: Floats
    """(N,) from 0 to 1."""
    colors: Floats
    """(N, 3) RGB from 0 to 1."""
    ids: Ints
    """(N,) uint64, never reused within a map."""

    def __post_init__(self) -> None:
        for name, array in self.arrays().items():
            dtype = np.uint64 if name == "ids" else np.float32
            object.__setattr__(
                self, name, pose.compact(array) if name == "means" else np.ascontiguousarray(array, dtype)
            )

    @classmethod
    def empty(cls) -> "Gaussians":
        return cls(
            np.zeros((0, 3)), np.zeros((0, 4)), np.zeros((0, 2)), np.zeros(0), np.zeros((0, 3)), np.zeros(0, np.uint64)
        )

    @classmethod
    def concatenate(cls, sets: Sequence["Gaussians"]) -> "Gaussians":
        columns = zip(*(each.arrays().values() for each in (cls.empty(), *sets)), strict=True)
        return cls(*map(np.concatenate, columns))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Gaussians":
        if isinstance(rows, slice):
            return Gaussians(*(array[rows] for array in self.arrays().values()))
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Gaussians(*(array.take(chosen, axis=0) for array in self.arrays().values()))  # quicker than indexing

    @property
    def sizes(self) -> Floats:
        """(N,) the larger of each one's scales."""
        return np.maximum(*self.scales.T)  # many times quicker than a reduction along so short an axis

    @property
    def axes(self) -> Floats:
        """(N, 3, 3) rotation matrices, whose columns are the two tangents and the normal."""
        return Rotation.from_quat(self.rotations).as_matrix().astype(np.float32)

    @property
    def normals(self) -> Floats:
        """(N, 3) unit normals. Those of fused Gaussians face the cameras that saw them."""
        x, y, z, w = self.rotations.T
        return np.stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)], axis=1)

    def transformed(self, new_from_old: Floats) -> "Gaussians":
        """The same Gaussians after a rigid transform."""
        rotations = pose.rotate_quaternions(new_from_old, self.rotations)
        return replace(self, means=pose.apply_far(new_from_old, self.means), rotations=rotations)
