"""The noise of a depth image, measured from the image."""

from collections.abc import Sequence

import numpy as np

from splatscout_ros.geometry.arrays import Floats

BASELINE = 0.012  # radians between the pixels that are compared: nearer ones share their errors
MARGIN = 1.5  # real noise has heavier tails than a Gaussian
LEAST_NOISE = 0.002  # metres at 1 m


def roughness(depth: Floats, focal: float) -> float | None:
    """Of (h, w) depth, in metres at 1 m. Inverse depth is linear on a plane, so its second differences are noise."""
    step = max(round(BASELINE * focal), 1)
    grid = depth[::step, ::step]
    inverse = np.divide(1, grid, out=np.full(grid.shape, np.nan), where=(grid > 0) & np.isfinite(grid))
    bends = np.abs(np.concatenate([np.diff(inverse, 2, axis=axis).ravel() for axis in (0, 1)]))
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) / (0.6745 * 6**0.5) if len(bends) else None


def depth_noise(roughnesses: Sequence[float]) -> float:
    """The standard deviation at 1 m to allow for, given some images' roughness. It grows with the range squared."""
    return max(MARGIN * float(np.median(roughnesses)), LEAST_NOISE)


def noise_of(depth: Floats, focal: float) -> float:
    """The same from one (h, w) image."""
    return depth_noise([roughness(depth, focal) or 0.0])
