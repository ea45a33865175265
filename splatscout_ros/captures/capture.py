"""What every reader returns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction, Frame


class Notes:
    """What a reader skipped or has to warn of."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def skip(self, reason: str, detail: str, count: int = 1) -> None:
        self._counts[reason] += count
        self._first.setdefault(reason, detail)

    def lines(self) -> list[str]:
        skips = [f"skipped {count}: {reason} ({self._first[reason]})" for reason, count in self._counts.most_common()]
        return skips + self.warnings


class Capture:
    """The frames of a recording that are meant for mapping: streamed, undistorted and registered."""

    def __init__(
        self,
        source: Path,
        read: Callable[[Notes], Iterator[Frame | Correction]],
        count: int | None,
        depth_from_mesh: bool = False,
        warnings: Sequence[str] = (),
    ) -> None:
        self.source = source
        self.count = count
        """The frames expected, for progress bars."""
        self.depth_from_mesh = depth_from_mesh
        """Depth is cast from the ground-truth mesh, so scores that rest on it are flattered."""
        self.world_from_original: Floats = np.eye(4)
        """nerfstudio's `applied_transform`. Its dataparser_transforms.json starts from the axes before that."""
        self._read, self._warnings = read, list(warnings)
        self._notes = Notes()

    @property
    def notes(self) -> list[str]:
        """After iteration: what was skipped and why, one line each."""
        return self._notes.lines() + self._warnings

    def pass_through(
        self, stage: Callable[[Iterator[Frame | Correction], Notes], Iterator[Frame | Correction]]
    ) -> None:
        """From now on, give what `stage` makes of the items."""
        read = self._read
        self._read = lambda notes: stage(read(notes), notes)

    def __iter__(self) -> Iterator[Frame | Correction]:
        """Read from the start. Raises BadInputError, with the causes, if not one frame can be used."""
        self._notes, empty = Notes(), True
        for item in self._read(self._notes):
            empty = empty and not isinstance(item, Frame)
            yield item
        if empty:
            raise BadInputError("; ".join([f"{self.source} has no usable frame", *self.notes]))
