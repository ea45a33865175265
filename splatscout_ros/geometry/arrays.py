"""Array type names. Shapes are given where each is used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]


def sample(count: int, limit: int) -> Ints:
    """At most `limit` of the numbers below `count`, rising. They are scattered, since a stride leaves stripes."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False, shuffle=False))
