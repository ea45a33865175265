"""Where the map repeats a part. A rank or a plural is wrong if one of a row is missed, and the VLM does miss some."""

import numpy as np
from scipy.signal import find_peaks

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception import relations
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.surfaces import tree_of
from splatscout_ros.splats.gaussians import Gaussians

SAMPLES = 40
STEP = 0.005  # metres between trial places
REACH = 0.9  # metres each way
ON_SURFACE = 0.008  # metres
GREY_WEIGHT = 0.025  # metres that black is from white
LEAST_MATCH = 0.7  # share of a part that lands on the map at a copy of it
LEAST_PROMINENCE = 0.35  # by which the match falls off beside a copy; along a plain surface it does not


def places_like(part: Instance) -> list[Floats]:
    """(N, 3) points for each place, in line with a part on an upright face, where the map has another of its shape."""
    own, scene = part.selection.gaussians, part.scene
    facing = scene.gaussians[scene.near(part.points, 0.05)].normals.mean(axis=0)
    if np.linalg.norm(facing[:2]) < 0.7:
        return []
    sample = _with_grey(own[np.linspace(0, len(own) - 1, SAMPLES).astype(int)])
    offsets, places = np.arange(-REACH, REACH, STEP), []
    for direction in (relations.UP, pose.unit(np.cross(relations.UP, facing))):
        trials = sample + offsets[:, None, None] * np.append(direction, 0)
        tree = tree_of(_with_grey(scene.gaussians[scene.near(trials[[0, -1], :, :3].reshape(-1, 3), ON_SURFACE)]))
        match = np.isfinite(tree.query(trials, distance_upper_bound=ON_SURFACE)[0]).mean(axis=1)
        length = np.ptp(part.points @ direction)
        peaks = find_peaks(match, LEAST_MATCH, distance=length / STEP + 1, prominence=LEAST_PROMINENCE)[0]
        places += [part.points + offset * direction for offset in offsets[peaks] if abs(offset) > length]
    return places


def _with_grey(gaussians: Gaussians) -> Floats:
    return np.column_stack([gaussians.means, GREY_WEIGHT * gaussians.colors.mean(axis=1)])
