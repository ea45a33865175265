"""Where a known thing has moved, and what that says of its joint."""

from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.family import rest_of
from splatscout_ros.objects.joints.observed import observed_joint
from splatscout_ros.objects.tracking import find_motion
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CARVED_ID


@dataclass(frozen=True)
class MoveConfig:
    still: float = 0.01
    """Metres by which two lifts of a still thing may differ, beyond twice their `position_error`."""
    off_joint: float = 0.02
    """Metres by which a thing may leave its joint's path. Beyond that the furniture itself has been moved."""


CONFIG = MoveConfig()


def motion_of(part: Part, scene: Scene) -> Floats | None:
    """As `find_motion`. The map holds nothing of a carved part, so that goes with what carries it, or else stays."""
    if not (part.gaussians.ids == CARVED_ID).all():
        return find_motion(part, scene)
    carrier = rest_of(part)
    motion = find_motion(carrier, scene) if len(carrier.target_indices) else None
    return np.eye(4) if motion is None else motion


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
