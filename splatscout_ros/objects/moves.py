"""Where a known thing has moved, and what that says of its joint."""

from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.family import rest_of
from splatscout_ros.objects.joints.observed import observed_joint
from splatscout_ros.objects.tracking import find_motion, is_later
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CARVED_ID


@dataclass(frozen=True)
class MoveConfig:
    still: float = 0.01
    """Metres by which two lifts of a still thing may differ, beyond twice their `position_error`."""
    off_joint: float = 0.02
    """Metres by which a thing may leave its joint's path. Beyond that the furniture itself has been moved."""
    trials: int = 200
    """Positions of a joint at which its panel is sought."""
    samples: int = 100
    on_surface: float = 0.008
    """Metres within which a point of a panel lies on the map."""
    least_match: float = 0.7
    """The share of it that must."""


CONFIG = MoveConfig()


def motion_of(part: Part, scene: Scene) -> Floats | None:
    """As `find_motion`. The map holds nothing of a carved part, so that goes with what carries it, or else stays."""
    if not (part.gaussians.ids == CARVED_ID).all():
        motion = find_motion(part, scene)
        return _along_its_joint(part, scene) if motion is None and not part.parent else motion
    if len((carrier := rest_of(part)).target_indices):
        for search in (_along_its_joint, find_motion):
            if (motion := search(carrier, scene)) is not None:
                return motion
    return np.eye(4)


def _along_its_joint(panel: Part, scene: Scene) -> Floats | None:
    """The motion that lays a panel on newer surface. A flat thing gives closest points too little to go by."""
    if not (joint := panel.joint).moves:
        return None
    points = panel.cloud.points[sample(len(panel.target_indices), CONFIG.samples)]
    positions = np.linspace(min(joint.limits[0], joint.position), max(joint.limits[1], joint.position), CONFIG.trials)
    motions = [np.eye(4), *map(joint.motion, positions.tolist())]
    trials = np.array([pose.apply(each, points) for each in motions])
    scene.include(trials.reshape(-1, 3), CONFIG.on_surface)
    rows = scene.near(trials.reshape(-1, 3), CONFIG.on_surface)
    rows = rows[is_later(scene.records["seen"][rows], panel, scene.snapshot.newest_stamp)]
    gaps, nearest = tree_of(scene.gaussians.means[rows]).query(trials, distance_upper_bound=CONFIG.on_surface)
    fits = np.isfinite(gaps).mean(axis=1) > CONFIG.least_match
    if fits[0]:  # a pulled drawer hides its old front, which stays in the map but is seen no more
        seen = np.median(np.append(scene.records["seen"][rows], 0)[nearest], axis=1)
        is_away = np.linalg.norm(trials - points, axis=2).mean(axis=1) > 2 * CONFIG.on_surface
        if not (fits := fits & is_away & (seen > seen[0])).any():
            return motions[0]
    costs = np.where(fits, np.minimum(gaps, CONFIG.on_surface).mean(axis=1), np.inf)
    return motions[int(costs.argmin())] if fits.any() else None


def joint_after(before: Part, after: Part, keeps_guess: bool = False) -> Joint:
    """For two sightings of one thing. A joint that has been observed outlasts any guess from shape.

    With `keeps_guess`, so does an earlier guess.
    """
    start, end = before.pose[:3, 3], after.pose[:3, 3]
    error = 2 * max(before.position_error, after.position_error)
    has_moved = np.linalg.norm(end - start) > CONFIG.still + error
    if has_moved and (joint := observed_joint(before, after)).source == "observed":
        return joint
    if before.joint.moves and (before.joint.source == "observed" or keeps_guess):
        position = _position_at(before.joint, start, end)
        if np.linalg.norm(pose.apply(before.joint.motion(position), start) - end) < CONFIG.off_joint + error:
            low, high = before.joint.limits
            return replace(before.joint, position=position, limits=(low, max(high, position)))
    return after.joint


def _position_at(joint: Joint, start: Floats, end: Floats) -> float:
    """That which takes a point of the panel from (3,) `start` nearest to `end`."""
    if joint.type == "prismatic":
        return joint.position + float((end - start) @ joint.axis)
    first, second = (np.cross(joint.axis, each - joint.origin) for each in (start, end))
    return joint.position + float(np.arctan2(np.cross(first, second) @ joint.axis, first @ second))
