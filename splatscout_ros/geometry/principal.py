"""Principal axes of points. The last is the normal of their least-squares plane."""

from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats


class Principal(NamedTuple):
    centre: Floats
    """(..., D)."""
    axes: Floats
    """(..., D, D) unit directions as rows, longest first. Their signs are arbitrary."""
    variances: Floats
    """(..., D) along them."""


def principal_axes(points: Floats) -> Principal:
    """Of (..., N, D) points, in float64."""
    centre = points.mean(axis=-2, dtype=float)
    offsets = points - centre[..., None, :]
    sums, directions = np.linalg.eigh(offsets.mT @ offsets)
    return Principal(centre, directions.mT[..., ::-1, :], sums[..., ::-1] / points.shape[-2])
