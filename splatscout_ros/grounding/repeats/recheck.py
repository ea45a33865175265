"""Checks an earlier part against the map about it, for changes too small to make a keyframe."""

from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.manipulation.hand import swept_points
from splatscout_ros.mapping import records
from splatscout_ros.mapping.change import is_alike
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.submaps.submap import bounds_of
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.selection import CARVED_ID
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class RecheckConfig:
    """Lengths are in metres."""

    samples: int = 2000
    kept: float = 0.6
    """The share of its Gaussians that the map must still have, in their colour."""
    still: float = 0.0015
    """By which those may have moved, or by its `position_error` if that is more."""
    on_surface: float = 0.005
    """Within which, and twice its `position_error`, a new Gaussian lies on a surface that was known."""
    around: float = 0.04
    """About the part, within which new surface may be the part itself, moved."""
    grown: float = 0.15
    """The most new surface there, over its own."""
    in_the_way: float = 0.012
    """From the points of a gripper's path, within which a new Gaussian blocks it."""
    blocking: float = 5e-5
    """Square metres of those that are more than noise."""
    confirmed: int = 2
    """Frames that must have agreed with a new Gaussian."""


CONFIG = RecheckConfig()


def rechecked(part: Part, next_id: int, snapshot: MapSnapshot, gripper: GripperSettings) -> Part | None:
    """With its `last_seen` brought up to date. None if it has moved, or a grasp is no longer clear.

    `next_id` is the map's, when the part was found.
    """
    points, path = part.cloud.points, _path(part, gripper)
    near = snapshot.records_in(bounds_of(np.vstack([points, path])) + CONFIG.around * np.array([[-1], [1]]))
    if (last_seen := _last_seen_in_place(part, near)) is None:
        return None
    new = records.take(near, np.flatnonzero((near["id"] >= next_id) & (near["streak"] >= CONFIG.confirmed)))
    if len(new):
        gap = CONFIG.on_surface + 2 * part.position_error + part.standoff
        off = new[~_is_near(new["mean"], part.scene_cloud.points, gap)]
        grown = _area(off["scale"][_is_near(off["mean"], points, CONFIG.around)])
        if grown > CONFIG.grown * _area(part.gaussians.scales):
            return None
        if _area(off["scale"][_is_near(off["mean"], path, CONFIG.in_the_way)]) > CONFIG.blocking:
            return None
    return replace(part, last_seen=last_seen)


def _last_seen_in_place(part: Part, near: np.ndarray) -> int | None:
    """None unless its Gaussians are still the map's, as they were."""
    own = part.gaussians[np.flatnonzero(part.gaussians.ids != CARVED_ID)]
    if not len(own := own[sample(len(own), CONFIG.samples)]):
        return part.last_seen
    near = records.take(near, np.flatnonzero(np.isin(near["id"].view(np.int64), own.ids.view(np.int64))))
    _, then, now = np.intersect1d(own.ids, near["id"], return_indices=True)
    colors = Cloud.from_gaussians(own[then]).colors
    if is_alike(near["color"][now], colors, colors).sum() < CONFIG.kept * len(own):
        return None
    shift = np.linalg.norm(np.median(near["mean"][now] - own.means[then], axis=0))
    if shift > max(CONFIG.still, part.position_error) + part.standoff:
        return None
    return int(np.percentile(near["seen"], 75, method="lower"))


def _path(part: Part, gripper: GripperSettings) -> Floats:
    """(N, 3) all through the space that the gripper crosses on its way to any of the grasps."""
    if not part.grasps:
        return np.zeros((0, 3))
    poses, openings = [each.pose for each in part.grasps], [each.opening for each in part.grasps]
    return swept_points(gripper, np.array(poses), np.array(openings)).reshape(-1, 3)


def _is_near(points: Floats, others: Floats, gap: float) -> np.ndarray:
    if not len(points):
        return np.zeros(0, bool)
    low, high = bounds_of(points)
    others = others[((others > low - gap) & (others < high + gap)).all(axis=1)]
    return np.isfinite(tree_of(others).query(points, distance_upper_bound=gap)[0])


def _area(scales: Floats) -> float:
    return 2.6 * float(scales.prod(axis=1).sum())
