"""What a set of masks says about each Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.perception.crop import Mask
from splatscout_ros.splats.threads import on_each_core
from splatscout_ros.splats.vectors import moved

OUTLINE_DOUBT = 1.5  # pixels from a mask's outline within which its vote weakens, since poses and outlines both err
LEAST_WEIGHT = 0.1  # of votes, below which a point counts as unseen
UNMEASURED = 0.5  # weight of a vote through a pixel that has no depth
CONTRADICTED = 0.12  # and through one whose depth shows another surface
THREADED_FROM = 100_000  # votes


def depth_tolerance(depth: Floats) -> Floats:
    """How far a measured depth may lie from a surface and still show it, in metres."""
    return 0.004 + 0.006 * depth + 0.005 * depth**2


_tolerance = numba.njit(inline="always")(depth_tolerance)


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
    def cast(cls, masks: Sequence[Mask], points: Floats, visibility: Floats | None = None) -> "Votes":
        """Ask about (N, 3) points of (V, N) `visibility`, which is full if it is not given."""
        shape = len(masks), len(points)
        weight = np.ones(shape, np.float32) if visibility is None else visibility.astype(np.float32)
        votes = cls(np.empty(shape, np.float32), weight, np.zeros(shape, bool))
        views = [(mask.crop.projection, mask.distance, mask.crop.depth) for mask in masks]

        def vote(share: int, shares: int) -> None:
            for view in range(share, len(masks), shares):
                _vote(*views[view], points, (votes.distance[view], votes.weight[view], votes.measured[view]))

        on_each_core(vote, len(masks) > 1 and weight.size > THREADED_FROM)
        return votes

    def trusting(self, trust: Floats) -> "Votes":
        """With each view's weights scaled by (V,) `trust`."""
        return replace(self, weight=self.weight * trust[:, None].astype(np.float32))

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

    @cached_property
    def confirmations(self) -> Ints:
        """(N,) the views that both measured the point and have it inside their mask."""
        return (self.measured & (self.distance > 0)).sum(axis=0)


@numba.njit(cache=True, nogil=True)  # not `kernel`, whose fast arithmetic knows no NaN
def _vote(projection: Floats, inside: Floats, sensed: Floats, points: Floats, votes: tuple) -> None:
    distance, weight, measured = votes
    for index in range(len(points)):
        x, y, z = moved(projection, (points[index, 0], points[index, 1], points[index, 2]))
        visibility, distance[index], weight[index] = weight[index], np.nan, 0
        if not (z > 0 and 0 <= x < inside.shape[1] * z and 0 <= y < inside.shape[0] * z):
            continue
        pixel = min(int(y / z), inside.shape[0] - 1), min(int(x / z), inside.shape[1] - 1)
        beyond = (sensed[pixel] - z) / _tolerance(z)
        if inside[pixel] >= 0 or sensed[pixel] == 0 or beyond >= -1:
            distance[index], measured[index] = inside[pixel], abs(beyond) < 1 and visibility > 0.1
            weight[index] = visibility * (1 if measured[index] else CONTRADICTED if sensed[pixel] > 0 else UNMEASURED)
