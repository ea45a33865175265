"""What a set of masks says about each Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.perception.crop import Mask
from splatscout_ros.perception.scene import Scene
from splatscout_ros.splats.vectors import moved

OUTLINE_DOUBT = 1.5  # pixels from a mask's outline within which its vote weakens, since poses and outlines both err
LEAST_WEIGHT = 0.1  # of votes, below which a point counts as unseen
UNMEASURED = 0.5  # weight of a vote through a pixel that has no depth
CONTRADICTED = 0.12  # and through one whose depth shows another surface


def depth_tolerance(depth: Floats) -> Floats:
    """How far a measured depth may lie from a surface and still show it, in metres."""
    return 0.004 + 0.006 * depth + 0.005 * depth**2


@dataclass(frozen=True, eq=False)
class Witness:
    """A mask, set right for the small error in its keyframe's pose."""

    mask: Mask
    shift: tuple[float, float] = (0.0, 0.0)
    """From where the map projects to where the photograph shows it, in the crop's pixels."""
    trust: float = 1.0

    @cached_property
    def projection(self) -> Floats:
        """(3, 4) from the world to the mask's pixels."""
        matrix = self.mask.crop.camera.intrinsics.matrix
        matrix[:2, 2] += self.shift
        return matrix @ self.mask.crop.camera.camera_from_world[:3]

    def read(self, points: Floats) -> Floats:
        """(3, N) for (N, 3) points: pixels inside the mask (NaN out of view), their depth, and the measured depth."""
        return _read(self.projection, points, self.mask.distance, self.mask.crop.depth)


@dataclass(frozen=True, eq=False)
class Votes:
    """(V, N) arrays: each view on each of N points."""

    distance: Floats
    """Pixels inside the mask, negative outside; NaN if out of view, or outside but behind something else."""
    weight: Floats
    """0 where the view does not show the point."""
    measured: Bools
    """Whether the view's own depth lies on the point."""

    @classmethod
    def cast(cls, witnesses: Sequence[Witness], points: Floats, visibility: Floats) -> "Votes":
        """Ask about (N, 3) points of (V, N) `visibility`."""
        distance, depth, sensed = np.stack([witness.read(points) for witness in witnesses], axis=1)
        beyond = (sensed - depth) / depth_tolerance(np.abs(depth))
        distance[(distance < 0) & (sensed > 0) & (beyond < -1)] = np.nan
        measured = (np.abs(beyond) < 1) & (visibility > 0.1)
        weight = np.where(measured, np.float32(1), np.where(sensed > 0, np.float32(CONTRADICTED), UNMEASURED))
        weight *= visibility * np.isfinite(distance) * np.array([[each.trust] for each in witnesses], np.float32)
        return cls(distance, weight, measured)

    @cached_property
    def total(self) -> Floats:
        return self.weight.sum(axis=0)

    @cached_property
    def balance(self) -> Floats:
        """(N,) from -1, outside for every view, to 1, inside."""
        leaning = np.fmin(np.fmax(self.distance / OUTLINE_DOUBT, -1), 1)
        return (self.weight * leaning).sum(axis=0) / np.maximum(self.total, 1e-9)

    @cached_property
    def is_deep(self) -> Bools:
        """(N,) whether some view shows the point well inside its mask."""
        return np.logical_or.reduce((self.distance > OUTLINE_DOUBT) & (self.weight > LEAST_WEIGHT))

    @property
    def confirmations(self) -> Ints:
        """(N,) the views that both measured the point and have it inside their mask."""
        return (self.measured & (self.distance > 0)).sum(axis=0)


def visibility_of(scene: Scene, masks: Sequence[Mask], rows: Ints) -> Floats:
    """(V, N) for the map's ascending `rows` in each mask's crop."""
    visibility = np.zeros((len(masks), len(rows)), np.float32)
    for view, mask in enumerate(masks):
        sight = scene.sight(mask.crop)
        if len(seen := sight.raster.rows):
            at = np.minimum(np.searchsorted(seen, rows), len(seen) - 1)
            visibility[view] = sight.visibility[at] * (seen[at] == rows)
    return visibility


@numba.njit(cache=True, nogil=True)  # not `kernel`, whose fast arithmetic knows no NaN
def _read(projection: Floats, points: Floats, distance: Floats, sensed: Floats) -> Floats:
    readings = np.empty((3, len(points)), np.float32)
    for index in range(len(points)):
        x, y, z = moved(projection, (points[index, 0], points[index, 1], points[index, 2]))
        readings[0, index], readings[1, index], readings[2, index] = np.nan, z, 0
        if z > 0 and 0 <= x < distance.shape[1] * z and 0 <= y < distance.shape[0] * z:
            row, column = min(int(y / z), distance.shape[0] - 1), min(int(x / z), distance.shape[1] - 1)
            readings[0, index], readings[2, index] = distance[row, column], sensed[row, column]
    return readings
