"""One piece of a map, at one instant."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.pages import Page


class Keyframes:
    """Those of a submap. A saved map's are read when they are first needed, so it opens as quickly at any size."""

    def __init__(self, names: Sequence[tuple[str, int]], read: Callable[[], tuple[Keyframe, ...]]) -> None:
        self.names, self._read = names, read
        """Each one's name and stamp."""
        self.loaded: tuple[Keyframe, ...] | None = None

    @classmethod
    def of(cls, keyframes: Sequence[Keyframe]) -> "Keyframes":
        known = cls([(each.name, each.stamp) for each in keyframes], tuple)
        known.loaded = tuple(keyframes)
        return known

    def __iter__(self) -> Iterator[Keyframe]:
        if self.loaded is None:
            keyframes = self._read()
            self.loaded = self.loaded or keyframes  # another thread may have been quicker
        return iter(self.loaded)


@dataclass(frozen=True, eq=False)
class Submap:
    number: int
    revision: int
    """The map's, when a frame was last fused into it."""
    world_from_submap: Floats
    """(4, 4). Its Gaussians, `start` and `bounds` are in its own frame, and its keyframes are posed in the world."""
    start: Floats
    """(3,) where the camera was when it was begun."""
    bounds: Floats
    """(2, 3) the low and high corners of a box about its surfaces and cameras."""
    gaussians: Page
    keyframes: Keyframes

    @classmethod
    def of(cls, everything: np.ndarray, keyframes: Sequence[Keyframe]) -> "Submap":
        """A whole map as one submap, from (N,) records in the world's frame."""
        eyes = np.reshape([each.camera.position for each in keyframes], (-1, 3))
        bounds = bounds_of(np.concatenate([everything["mean"], eyes], dtype=np.float32))
        numbered = Keyframes.of([replace(each, number=row - len(eyes), submap=0) for row, each in enumerate(keyframes)])
        return cls(0, 0, np.eye(4), bounds.mean(axis=0), bounds, Page(everything.view(np.uint8)), numbered)

    @property
    def size(self) -> int:
        """The number of Gaussians."""
        return self.gaussians.size // records.RECORD.itemsize

    @cached_property
    def world_bounds(self) -> Floats:
        return bounds_of(pose.apply(self.world_from_submap, corners_of(self.bounds)))

    def own_records(self) -> list[np.ndarray]:
        return [np.frombuffer(piece, records.RECORD) for piece in self.gaussians.pieces()]

    def world_records(self) -> list[np.ndarray]:
        return [records.transformed(each, self.world_from_submap) for each in self.own_records()]

    def pages(self) -> Iterator[Page]:
        """Those that may be in memory."""
        yield self.gaussians
        for keyframe in self.keyframes.loaded or ():
            yield from keyframe.pages()


def bounds_of(points: Floats) -> Floats:
    """The (2, 3) low and high corners about (N, 3) points."""
    return np.array([[each.min() for each in points.T], [each.max() for each in points.T]], float)


def gaps_to(submaps: Iterable[Submap], bounds: Floats) -> Floats:
    """(S,) metres from each submap to a (2, 3) box in the world."""
    boxes = np.reshape([each.world_bounds for each in submaps], (-1, 2, 3))
    return np.linalg.norm(np.maximum(boxes[:, 0] - bounds[1], bounds[0] - boxes[:, 1]).clip(0), axis=1)


def corners_of(bounds: Floats) -> Floats:
    return np.array([*product(*bounds.T)])
