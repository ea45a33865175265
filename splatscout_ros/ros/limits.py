"""Thinning that keeps messages within a stated size."""

from dataclasses import replace

import numpy as np

from splatscout_ros.geometry.arrays import sample
from splatscout_ros.perception.part import Part


def thinned(part: Part, limit: int) -> Part:
    """The part with at most `limit` points and `limit` Gaussians. Its surroundings give way first, down to half."""
    if len(part.scene_cloud) > limit:
        others = np.setdiff1d(np.arange(len(part.scene_cloud)), part.target_indices)
        target = part.target_indices[sample(len(part.target_indices), limit - min(len(others), limit // 2))]
        rows = np.concatenate([target, others[sample(len(others), limit - len(target))]])
        part = replace(part, scene_cloud=part.scene_cloud[rows], target_indices=np.arange(len(target)))
    return replace(part, gaussians=part.gaussians[sample(len(part.gaussians), limit)])
