"""Space that a camera has seen through."""

from collections.abc import Sequence

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.mapping.keyframe import Keyframe


def is_free(points: Floats, keyframes: Sequence[Keyframe]) -> Bools:
    """(N,) which of (N, 3) points some keyframe has seen past."""
    free = np.zeros(len(points), bool)
    for keyframe in keyframes:
        measured, depth, inside = keyframe.depth_camera.sample(keyframe.thumbnail, points)
        free |= inside & (measured > depth)
    return free
