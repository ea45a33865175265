"""The region index: a detector's boxes and their embeddings for each keyframe, so that a search is a matrix product."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.detector import RegionEncoder
from splatscout_ros.perception.navigation.navigator import Navigator


class RegionIndex:
    """The regions stay with their keyframes, and so are saved and dropped with them."""

    def __init__(self, encoder: RegionEncoder, megabytes: float) -> None:
        self.encoder, self._budget = encoder, megabytes * 1e6
        self._lock = threading.Lock()
        self._chosen: tuple[set[tuple[str, int]], set[tuple[str, int]]] = set(), set()
        """Of all those keyframes, these were chosen."""

    def regions(self, keyframe: Keyframe) -> np.ndarray | None:
        """As `RegionEncoder.regions` gives them for the upright photograph, if it has been indexed."""
        return keyframe.regions.get(self._key(keyframe))

    def fill(
        self, keyframes: Sequence[Keyframe], before_each: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Keyframe]:
        """Index all the keyframes, or those that cover most within the budget, and return them."""
        chosen = self._within_budget(keyframes)
        for keyframe in set(keyframes) - set(chosen):
            keyframe.regions.clear()
        missing = [keyframe for keyframe in chosen if self.regions(keyframe) is None]
        for done, keyframe in enumerate(missing):
            before_each(done, len(missing))
            with self._lock:
                if self.regions(keyframe) is None:
                    regions = self.encoder.regions(np.rot90(keyframe.photograph(), keyframe.camera.turns_to_upright))
                    keyframe.regions.clear()
                    keyframe.regions[self._key(keyframe)] = regions
        return chosen

    def _within_budget(self, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
        sizes = {(each.camera.intrinsics.height, each.camera.intrinsics.width) for each in keyframes}
        most = max(int(self._budget / max(map(self.encoder.bytes_for, sizes), default=1)), 1)
        if len(keyframes) <= most:
            return list(keyframes)
        named = {(keyframe.name, keyframe.stamp): keyframe for keyframe in keyframes}
        known, chosen = self._chosen
        if known != named.keys():
            newest = max(keyframes, key=lambda keyframe: keyframe.stamp)
            covering = Navigator(keyframes).overview(most - 1, [newest])[0]
            chosen = {(keyframe.name, keyframe.stamp) for keyframe in (newest, *covering)}
            self._chosen = set(named), chosen
        return [keyframe for name, keyframe in named.items() if name in chosen]

    def _key(self, keyframe: Keyframe) -> str:
        return f"{self.encoder.name}, turned {keyframe.camera.turns_to_upright}"
