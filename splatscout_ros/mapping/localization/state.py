"""Where the robot is in the map at one instant, by its localiser and by its depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.frame_log import RecentFrame

NEWEST = 3  # frames whose offsets are averaged
SAME_PLACE = 0.05  # metres, in which odometry does not drift
SIGNIFICANT = 2.0  # variances of that mean, below which it is taken for jitter
UNUSUAL = 3.0  # deviations of a pose without odometry, below which the map is the better measure


@dataclass(frozen=True, eq=False)
class Localization:
    told: Floats
    """(4, 4) the localiser's `world_from_odom`."""
    mapped: Floats
    """(4, 4) the same as the map has it."""
    is_estimated: bool
    """Whether that follows every frame's registration, as `Drift.is_estimated`."""
    has_odometry: bool
    fault: str
    """Why the newest frames are not being fused. Empty if they are."""
    is_lost: bool
    """Whether that means that the robot's pose may be wrong."""
    recent: Sequence[RecentFrame]
    eye: Floats
    """(3,) where the camera is."""
    pose_error: Floats
    """(2,) the usual error of a frame's pose, in radians and metres."""

    def odom_from_world(self, point: Floats, showing: Sequence[RecentFrame]) -> Floats:
        """(4, 4) such that a (3,) point lies where the frames that are `showing` it, oldest first, measure it."""
        if self.is_estimated:  # then older frames would only add their drift
            showing = [each for each in showing if np.linalg.norm(each.frame.camera.position - self.eye) < SAME_PLACE]
        return pose.invert(self.mapped) @ pose.from_rotation(np.eye(3), self._offset(point, showing))

    def _offset(self, point: Floats, showing: Sequence[RecentFrame]) -> Floats:
        motions = [
            self.mapped @ each.odom_from_camera @ each.frame.camera.camera_from_world
            for each in showing
            if each.odom_from_camera is not None
        ]
        if not motions:
            return np.zeros(3)
        offsets = np.array([pose.apply(each, point) - point for each in motions])
        mean, steps = offsets[-NEWEST:].mean(axis=0), (np.diff(offsets, axis=0) ** 2).sum(axis=1)
        usual = np.hypot(*self.pose_error * (np.linalg.norm(point - self.eye), 1))
        if not self.has_odometry and np.linalg.norm(mean) < UNUSUAL * usual:
            return np.zeros(3)
        variance = (np.median(steps) / 2 if len(steps) else usual**2) / len(offsets[-NEWEST:])
        return np.asarray(mean * max(1 - SIGNIFICANT * variance / (mean @ mean + 1e-12), 0))
