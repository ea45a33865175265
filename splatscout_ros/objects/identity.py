"""Whether two lifted instances are the same thing."""

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.instance import Instance

SAME_THING = 0.6  # overlap, over the larger of two instances
SAME_SURFACE = 0.015  # metres
LEAST_SHARED = 0.6  # of an instance's surface that lies on the earlier part
OFF_CENTRE = 0.1  # of its diameter: an instance that is farther off has left some of the part out


def is_same_thing(a: Instance, b: Instance) -> bool:
    """For two instances of one snapshot, whose rows can be compared."""
    return min(a.overlap(b), b.overlap(a)) > SAME_THING


def lies_on(instance: Instance, points: Floats) -> bool:
    """Whether an instance is the whole of the part whose surface is at (N, 3) `points`, and little else."""
    if instance.is_empty:
        return False
    shared = np.mean(KDTree(points).query(instance.points)[0] < SAME_SURFACE)
    offset = np.linalg.norm(instance.centre - np.percentile(points, [1, 99], axis=0).mean(axis=0))
    return bool(shared > LEAST_SHARED and offset < max(SAME_SURFACE, OFF_CENTRE * instance.diameter))
