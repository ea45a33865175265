"""Photometric refinement of a fused map, which may go on changing meanwhile."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from splatscout_ros.mapping import records
from splatscout_ros.mapping.photometric.training import TrainingBudget, train
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.splats.training.recipes import REFINEMENT, Trained

TRAINED_FIELDS = ("mean", "rotation", "scale", "opacity", "color")


@dataclass(frozen=True, eq=False)
class Refinement:
    before: np.ndarray
    """(N,) the records that training started from."""
    trained: Trained
    submaps: tuple[int, ...]
    """The numbers of those that they came from."""

    @classmethod
    def of(cls, snapshot: MapSnapshot, budget: TrainingBudget) -> "Refinement":
        """Of the submaps that were fused last, as many as the budget holds."""
        newest = sorted(snapshot.submaps, key=lambda each: -each.revision)
        submaps = tuple(newest[: max(bisect_right([*accumulate(each.size for each in newest)], budget.most), 1)])
        before, gaussians = snapshot.contents(submaps)
        trained = train(gaussians, [k for each in submaps for k in each.keyframes], REFINEMENT, budget, before["seen"])
        return cls(before, trained, tuple(each.number for each in submaps))

    def applied(self, now: np.ndarray, next_id: int) -> tuple[np.ndarray, int]:
        """The records `now` after this refinement, and the next unused id.

        Only a Gaussian that is still exactly as training found it is replaced. So whatever fusion has since moved,
        removed or added, and a map that was corrected or replaced, stays as it is.
        """
        _, here, there = np.intersect1d(now["id"], self.before["id"], assume_unique=True, return_indices=True)
        same = (_words(records.take(now, here)) == _words(records.take(self.before, there))).all(axis=1)
        wanted = np.isin(self.trained.sources, there[same])
        refined, is_new = records.take(self.before, self.trained.sources[wanted]), self.trained.is_new[wanted]
        fitted = records.from_gaussians(self.trained.gaussians[wanted], 0)
        for field in TRAINED_FIELDS:
            refined[field] = fitted[field]
        refined["id"][is_new] = next_id + np.arange(is_new.sum())
        others = records.take(now, np.delete(np.arange(len(now)), here[same]))
        return records.join([others, refined]), next_id + int(is_new.sum())


def _words(array: np.ndarray) -> np.ndarray:
    return array.view(np.uint64).reshape(len(array), records.RECORD.itemsize // 8)
