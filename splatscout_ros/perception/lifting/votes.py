"""What a set of masks says about each Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.models.mask import Mask
from splatscout_ros.splats.threads import on_each_core, portion
from splatscout_ros.splats.vectors import moved

OUTLINE_DOUBT = 1.5  # pixels from a mask's outline within which its vote weakens, since poses and outlines both err
LEAST_WEIGHT = 0.1  # of votes, below which a point counts as unseen
UNMEASURED = 0.5  # weight of a vote through a pixel that has no depth
CONTRADICTED = 0.12  # and through one whose depth shows another surface
THREADED_FROM = 100_000  # votes
THREADED_SUMS_FROM = 1_000_000  # votes

_exact_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")  # `kernel`'s fast arithmetic knows no NaN


class Tally(NamedTuple):
    """(N,) arrays: all the views together on each of N points."""

    total: Floats
    """The sum of the weights."""
    balance: Floats
    """From -1, outside for every view, to 1, inside."""
    is_deep: Bools
    """Whether some view shows the point well inside its mask."""
    sightings: Ints
    """The views that show the point inside their mask."""
    confirmations: Ints
    """The views that both measured the point and have it inside their mask."""
    outside: Floats
    """The most pixels by which it lies outside a mask, or 0."""
    measured_outside: Floats
    """The same, among the views that measured it."""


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
        shape, points = (len(masks), len(points)), np.ascontiguousarray(points, np.float32)  # as it was compiled
        weight = np.ones(shape, np.float32) if visibility is None else visibility.astype(np.float32)
        votes = cls(np.empty(shape, np.float32), weight, np.zeros(shape, bool))
        views = [(mask.crop.projection, mask.distance, mask.crop.depth, mask.crop.accuracy.gate) for mask in masks]

        def vote(share: int, shares: int) -> None:
            for view in range(share, len(masks), shares):
                _vote(*views[view], points, (votes.distance[view], votes.weight[view], votes.measured[view]))

        on_each_core(vote, len(masks) > 1 and weight.size > THREADED_FROM)
        return votes

    def trusting(self, trust: Floats) -> "Votes":
        """With each view's weights scaled by (V,) `trust`."""
        return replace(self, weight=self.weight * trust[:, None].astype(np.float32))

    @cached_property
    def tally(self) -> Tally:
        kinds = np.float32, np.float32, bool, np.int32, np.int32, np.float32, np.float32
        tally = Tally._make(np.zeros(self.weight.shape[1], kind) for kind in kinds)
        votes = self.distance, self.weight, self.measured
        on_each_core(lambda *share: _count(votes, tuple(tally), share), self.weight.size > THREADED_SUMS_FROM)
        return tally

    @property
    def total(self) -> Floats:
        return self.tally.total

    @property
    def balance(self) -> Floats:
        return self.tally.balance


@_exact_kernel
def _vote(projection: Floats, inside: Floats, sensed: Floats, gate: tuple, points: Floats, votes: tuple) -> None:
    distance, weight, measured = votes
    for index in range(len(points)):
        x, y, z = moved(projection, (points[index, 0], points[index, 1], points[index, 2]))
        visibility, distance[index], weight[index] = weight[index], np.nan, 0
        if not (z > 0 and 0 <= x < inside.shape[1] * z and 0 <= y < inside.shape[0] * z):
            continue
        pixel = min(int(y / z), inside.shape[0] - 1), min(int(x / z), inside.shape[1] - 1)
        beyond = (sensed[pixel] - z) / (gate[0] + z * (gate[1] + z * gate[2]))
        if inside[pixel] >= 0 or sensed[pixel] == 0 or beyond >= -1:
            distance[index], measured[index] = inside[pixel], abs(beyond) < 1 and visibility > 0.1
            is_sure = measured[index] or (beyond > 0 and inside[pixel] < 0)  # on it, or seeing past it
            weight[index] = visibility * (1 if is_sure else CONTRADICTED if sensed[pixel] > 0 else UNMEASURED)


@_exact_kernel
def _count(votes: tuple, tally: tuple, share: tuple[int, int]) -> None:
    """Fill the arrays of a `Tally`, which begin as zeros, in one pass over those of `Votes`."""
    distances, weights, measured = votes
    total, balance, is_deep, sightings, confirmations, outside, measured_outside = tally
    points, one = portion(len(total), share), np.float32(1)
    for view in range(len(weights)):
        for index in points:
            distance, weight = distances[view, index], weights[view, index]
            if np.isnan(distance):  # it has no weight either
                continue
            total[index] += weight
            balance[index] += weight * min(max(distance / np.float32(OUTLINE_DOUBT), -one), one)
            is_deep[index] |= (distance > OUTLINE_DOUBT) & (weight > np.float32(LEAST_WEIGHT))
            sightings[index] += (distance > 0) & (weight > 0)
            outside[index] = max(outside[index], -distance)
            if measured[view, index]:
                confirmations[index] += distance > 0
                measured_outside[index] = max(measured_outside[index], -distance)
    for index in points:
        balance[index] /= max(total[index], np.float32(1e-9))
