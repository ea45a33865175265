"""The rough camera, in a process of its own: SAM crashes beside Mesa."""

from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from scripts.scenes.streams import FIRST_TIMESTAMP_S, FRAMES_PER_SECOND
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS

LATER_FRAMES = 500
"""From the start of a room's scan to the next view."""
LATER_STAMP = round((FIRST_TIMESTAMP_S + LATER_FRAMES / FRAMES_PER_SECOND) * NANOSECONDS)


class RoughCamera(ProcessPoolExecutor):
    def __init__(self) -> None:
        super().__init__(1, get_context("spawn"))

    def film(self, scene: str, paths: Mapping[Path, Floats], first: int = LATER_FRAMES, moved: str = "") -> None:
        """Write each of the (N, 4, 4) `paths` as a capture in its folder, with the panel `moved` if one is named."""
        if paths:
            self.submit(_film, scene, paths, first, moved).result()


def _film(scene: str, paths: Mapping[Path, Floats], first: int, moved: str) -> None:
    filming = _filming(scene)
    filming.rng = np.random.default_rng(list("".join(folder.name for folder in paths).encode()))
    filming.revisit(paths, first, moved)


@lru_cache(1)
def _filming(scene: str) -> Any:
    from scripts.scenes.doors import Filming

    return Filming(scene)
