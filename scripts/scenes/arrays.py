"""Names for the array types of the generator."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indices = NDArray[np.integer]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Vector = Sequence[float] | Floats
Points = Sequence[Sequence[float]] | Floats


def unit(vectors: Vector) -> Floats:
    """Scale (..., D) vectors to length one."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
