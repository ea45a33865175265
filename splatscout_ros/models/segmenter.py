"""What the rest of the product asks of SAM."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask


@dataclass(frozen=True, eq=False)
class Prompt:
    """One thing in a crop, by a box, by points on it, or by both. Positions are in the crop's pixels."""

    box: Box | None = None
    points: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """(K, 2)."""


class Segmenter(Protocol):
    def segment(self, crop: Crop, prompts: Sequence[Prompt]) -> list[list[Mask]]:
        """For each prompt, the masks that it might mean."""

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        """Every thing in the crop that is a `noun` like `example`. Empty if the model takes no nouns."""
