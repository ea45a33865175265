"""The map at one instant."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.mapping import records
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.submaps.submap import Submap, bounds_of, corners_of, gaps_to
from splatscout_ros.splats.gaussians import Gaussians

PREVIEW = 2000  # Gaussians that stand for a submap which is paged out

_previews: WeakKeyDictionary[Page, np.ndarray] = WeakKeyDictionary()


@dataclass(frozen=True)
class Lineage:
    """The file that a map was loaded from, and its saves since. A save may replace only these."""

    revisions: dict[str, int] = field(default_factory=dict)
    """By their checksum."""
    layouts: dict[Path, Any] = field(default_factory=dict)
    """What each path held last, so that the next save adds only what is new."""


@dataclass(frozen=True)
class ObjectPages:
    """What goals have learnt of a map, as its file holds that. Mapping does not read these pages."""

    next_number: int = 1
    """The least number that no object's id has had."""
    objects: Mapping[str, tuple[Page, ...]] = field(default_factory=dict)
    """By id."""
    answers: Mapping[str, tuple[Page, ...]] = field(default_factory=dict)
    """By a digest of the question."""

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(page.size for page in set(chain(*self.objects.values(), *self.answers.values())))


@dataclass(frozen=True, eq=False)
class MapSnapshot:
    """Immutable: a goal works on one while mapping goes on."""

    frame_id: str
    """The TF frame that it is kept in."""
    map_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    revision: int = 0
    """Grows with every change."""
    newest_stamp: int = 0
    """Of the last frame fused, in nanoseconds."""
    next_id: int = 0
    """The least id that no Gaussian has had."""
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The point of that frame from which its world is measured: zero, unless the map lies as far out as UTM's do."""
    submaps: tuple[Submap, ...] = ()
    lineage: Lineage = field(default_factory=Lineage)
    """Shared by all its snapshots."""
    objects: ObjectPages = field(default_factory=ObjectPages)
    """Filled only in a snapshot that has been loaded, or is about to be saved."""

    @property
    def frame_from_world(self) -> Floats:
        return pose.from_rotation(np.eye(3), self.origin)

    @property
    def size(self) -> int:
        """The number of Gaussians."""
        return sum(each.size for each in self.submaps)

    @property
    def keyframe_count(self) -> int:
        return sum(len(each.keyframes.names) for each in self.submaps)

    @cached_property
    def keyframes(self) -> tuple[Keyframe, ...]:
        """In the order in which they were kept."""
        return tuple(sorted(chain.from_iterable(each.keyframes for each in self.submaps), key=attrgetter("number")))

    @cached_property
    def accuracy(self) -> Accuracy:
        """Of the usual keyframe."""
        return Accuracy.median([keyframe.accuracy for keyframe in self.keyframes])

    @property
    def records(self) -> np.ndarray:
        """(N,) records, in the order of `gaussians`."""
        return self.contents(self.submaps)[0]

    @property
    def gaussians(self) -> Gaussians:
        """This reads in the whole map."""
        return self.contents(self.submaps)[1]

    def accuracy_about(self, points: Floats) -> Accuracy:
        """Of the usual keyframe in the submaps that hold (N, 3) points."""
        holding = compress(self.submaps, gaps_to(self.submaps, bounds_of(points)) <= 0)
        return Accuracy.median([keyframe.accuracy for each in holding for keyframe in each.keyframes])

    def keyframes_since(self, revision: int) -> list[Keyframe]:
        """Those that were kept after that revision, in order. Only the submaps that hold them are read."""
        fused = chain.from_iterable(each.keyframes for each in self.submaps if each.revision > revision)
        return sorted((each for each in fused if each.number > revision), key=attrgetter("number"))

    def records_in(self, bounds: Floats) -> np.ndarray:
        """The records in a (2, 3) box of the world. Unlike `contents`, this copies no others."""
        pieces = []
        for submap in compress(self.submaps, gaps_to(self.submaps, bounds) <= 0):
            low, high = bounds_of(pose.apply(pose.invert(submap.world_from_submap), corners_of(bounds)))
            own = records.join([records.within(each, low, high) for each in submap.own_records()])
            pieces.append(records.transformed(own, submap.world_from_submap))
        return records.within(records.join(pieces), *bounds)

    def contents(self, submaps: tuple[Submap, ...]) -> tuple[np.ndarray, Gaussians]:
        """The records of these submaps in turn, in the world, and the same as Gaussians. The last answer is kept."""
        if (found := self._last.get(submaps)) is None:
            self._last.clear()
            pieces = [piece for each in submaps for piece in each.world_records()]
            joined = pieces[0] if len(pieces) == 1 else records.join(pieces)
            found = self._last[submaps] = joined, records.to_gaussians(joined)
        return found

    @cached_property
    def _last(self) -> dict[tuple[Submap, ...], tuple[np.ndarray, Gaussians]]:
        return {}

    def holding(self, everything: np.ndarray, keyframes: Sequence[Keyframe]) -> "MapSnapshot":
        """With these records and keyframes, as one submap, in place of its own."""
        return replace(self, submaps=(Submap.of(everything, keyframes),))

    def sample(self, most: int) -> Gaussians:
        """At most so many Gaussians, for a picture of the whole map, in its frame. Distant submaps give fewer."""
        nearby = {each: each.size for each in self.submaps if each.gaussians.is_in_memory}
        distant = len(self.submaps) - len(nearby)
        share, pieces = min(PREVIEW, most // (2 * distant or 1)), []
        for each in self.submaps:
            if each in nearby:
                piece = _thinned(
                    each.own_records(), (most - share * distant) * each.size // (sum(nearby.values()) or 1)
                )
            else:
                if each.gaussians not in _previews:
                    _previews[each.gaussians] = _thinned(each.own_records(), PREVIEW)
                piece = _thinned([_previews[each.gaussians]], share)
            pieces.append(records.transformed(piece, each.world_from_submap))
        return records.to_gaussians(records.join(pieces)).transformed(self.frame_from_world)


def origin_near(point: Floats) -> tuple[float, float, float]:
    """For a map that begins at a (3,) point of its frame."""
    x, y, z = np.round(point, -2).tolist() if np.abs(point).max() > pose.FAR else (0.0, 0.0, 0.0)
    return x, y, z


def _thinned(pieces: list[np.ndarray], most: int) -> np.ndarray:
    everything = records.join(pieces)
    return records.take(everything, sample(len(everything), most))
