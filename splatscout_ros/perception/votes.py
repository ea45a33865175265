"""What a set of masks says about each Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.perception.crop import Mask
from splatscout_ros.perception.scene import Scene

OUTLINE_DOUBT = 1.5  # pixels from a mask's outline within which its vote weakens, since poses and outlines both err
UNMEASURED = 0.3  # weight of a vote through a pixel that has no depth
CONTRADICTED = 0.05  # and through one whose depth shows another surface


def depth_tolerance(depth: Floats) -> Floats:
    """How far a measured depth may lie from a surface and still show it, in metres."""
    return 0.004 + 0.006 * depth + 0.005 * depth**2


@dataclass(frozen=True, eq=False)
class Votes:
    """(V, N) arrays: each view on each of N points."""

    distance: Floats
    """Pixels inside the mask, negative outside; NaN out of view."""
    weight: Floats
    """0 where the view does not show the point."""
    measured: Bools
    """Whether the view's own depth lies on the point."""

    @classmethod
    def cast(cls, masks: Sequence[Mask], trust: Floats, points: Floats, visibility: Floats) -> "Votes":
        """Ask masks, each with its (V,) `trust`, about (N, 3) points of (V, N) `visibility`."""
        distance, weight = np.empty(visibility.shape, np.float32), visibility * trust[:, None]
        measured = np.empty(visibility.shape, bool)
        for view, mask in enumerate(masks):
            (rows, columns), depth, inside = mask.crop.camera.locate(points)
            sensed = mask.crop.depth[rows, columns]
            distance[view] = np.where(inside, mask.distance[rows, columns], np.nan)
            measured[view] = inside & (np.abs(sensed - depth) < depth_tolerance(depth)) & (visibility[view] > 0.1)
            weight[view] *= inside * np.where(measured[view], 1, np.where(sensed > 0, CONTRADICTED, UNMEASURED))
        return cls(distance, weight, measured)

    @property
    def total(self) -> Floats:
        return self.weight.sum(axis=0)

    @property
    def balance(self) -> Floats:
        """(N,) from -1, outside for every view, to 1, inside."""
        leaning = np.nan_to_num(self.distance / OUTLINE_DOUBT).clip(-1, 1)
        return (self.weight * leaning).sum(axis=0) / np.maximum(self.total, 1e-9)

    @property
    def confirmations(self) -> Ints:
        """(N,) the views that both measured the point and have it inside their mask."""
        return (self.measured & (self.distance > 0)).sum(axis=0)


def visibility_of(scene: Scene, masks: Sequence[Mask], rows: Ints) -> Floats:
    """(V, N) for the map's ascending `rows` in each mask's crop."""
    visibility = np.zeros((len(masks), len(rows)), np.float32)
    for view, mask in enumerate(masks):
        sight = scene.sight(mask.crop)
        _, here, there = np.intersect1d(rows, sight.raster.rows, assume_unique=True, return_indices=True)
        visibility[view, here] = sight.visibility[there]
    return visibility
