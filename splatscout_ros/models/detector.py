"""What the rest of the product asks of an open-vocabulary detector."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from splatscout_ros.geometry.arrays import Bytes, Floats


class Detections(NamedTuple):
    """Every box that a detector proposes in one image, however unlikely."""

    boxes: Floats
    """(N, 4) x0, y0, x1, y1, where the image spans 0 to 1."""
    logits: Floats
    """(N,) for the phrase."""


class Detector(Protocol):
    def detect(self, image: Bytes, phrase: str) -> Detections:
        """In an upright (H, W, 3) RGB image."""


class RegionEncoder(Protocol):
    """A detector whose boxes do not depend on the text, so that an image is encoded once for every phrase."""

    name: str

    def regions(self, image: Bytes) -> np.ndarray:
        """(N, 4 + D) float16: a box as in `Detections`, then its embedding."""

    def queries(self, phrases: Sequence[str]) -> Floats:
        """(P, D). An embedding times a query is a logit."""
