"""The region index: a detector's boxes and their embeddings for each keyframe, so that a search is a matrix product."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from splatscout_ros.mapping.keyframe import Keyframe, Regions
from splatscout_ros.models.detector import RegionEncoder


class RegionIndex:
    """The regions stay with their keyframes, and so are saved, paged out and dropped with them."""

    def __init__(self, encoder: RegionEncoder) -> None:
        self.encoder, self._lock = encoder, threading.Lock()

    def regions(self, keyframe: Keyframe) -> np.ndarray | None:
        """As `RegionEncoder.regions` gives them for the upright photograph, if it has been indexed."""
        regions = keyframe.regions.get(self._key(keyframe))
        return None if regions is None else regions.read()

    def fill(
        self, keyframes: Sequence[Keyframe], before_each: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Keyframe]:
        """Index the keyframes that are not yet, and return them all."""
        missing = [keyframe for keyframe in keyframes if self._key(keyframe) not in keyframe.regions]
        for done, keyframe in enumerate(missing):
            before_each(done, len(missing))
            with self._lock:
                if self._key(keyframe) not in keyframe.regions:
                    image = np.rot90(keyframe.photograph(), keyframe.camera.turns_to_upright)
                    regions = Regions.of(self.encoder.regions(image))
                    keyframe.regions.clear()
                    keyframe.regions[self._key(keyframe)] = regions
                    if not keyframe.jpeg.is_in_memory:
                        with suppress(OSError):  # on a full disk it stays in memory
                            regions.page.page_out()
        return list(keyframes)

    def _key(self, keyframe: Keyframe) -> str:
        return f"{self.encoder.name}, turned {keyframe.camera.turns_to_upright}"
