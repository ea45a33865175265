"""The map at one instant."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from splatscout_ros.mapping import records
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.splats.gaussians import Gaussians


@dataclass(frozen=True, eq=False)
class MapSnapshot:
    """Immutable: a goal works on one while mapping goes on."""

    map_id: str
    revision: int
    """Grows with every change."""
    frame_id: str
    """The TF frame of every coordinate in it."""
    newest_stamp: int
    """Of the last frame fused, in nanoseconds."""
    next_id: int
    """The least id that no Gaussian has had."""
    min_spacing: float
    """The finest spacing that fusion still makes, in metres. It grows when the map is thinned."""
    chunks: tuple[np.ndarray, ...]
    keyframes: tuple[Keyframe, ...]
    lineage: dict[str, int] = field(default_factory=dict)
    """The checksums and revision of the file that the map was loaded from, and of each save since.

    All its snapshots share this. A save may replace only these files.
    """

    @property
    def size(self) -> int:
        """The number of Gaussians."""
        return sum(map(len, self.chunks))

    @cached_property
    def accuracy(self) -> Accuracy:
        """Of the usual keyframe."""
        return Accuracy.median([keyframe.accuracy for keyframe in self.keyframes])

    @cached_property
    def records(self) -> np.ndarray:
        """(N,) records, in the order of `gaussians`."""
        return self.chunks[0] if len(self.chunks) == 1 else records.join(list(self.chunks))

    @cached_property
    def gaussians(self) -> Gaussians:
        return records.to_gaussians(self.records)
