"""Keeps a part with the keyframes that show it while corrections move them, and puts it where the robot sees it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import HIDDEN_BY
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.perception.part import Part

LEAST_IN_VIEW = 0.25  # share of a part that a frame must show
STILL_THERE = 0.5  # metres within which the camera is still where it took a frame


@dataclass(frozen=True, eq=False)
class TiedPart:
    part: Part
    """In the world of the snapshot that it was found in."""
    ties: tuple[tuple[int, int, Floats, Floats], ...]
    """For each keyframe that shows it, best first: its submap, its number, its pose and the submap's."""

    @classmethod
    def of(cls, part: Part, snapshot: MapSnapshot, keyframes: Collection[str]) -> "TiedPart":
        poses = {each.number: each.world_from_submap for each in snapshot.submaps}
        showing = [each for each in snapshot.keyframes if each.name in keyframes]
        showing.sort(key=lambda each: pose.separation(each.camera.world_from_camera, part.viewpoints[0])[0])
        return cls(
            part, tuple((k.submap, k.number, k.depth_camera.world_from_camera, poses[k.submap]) for k in showing)
        )

    def in_(self, snapshot: MapSnapshot) -> Part:
        """Where a later snapshot of the same map has it."""
        submaps = {each.number: each for each in snapshot.submaps}
        moves = [
            (each.depth_camera.world_from_camera, then)
            for submap, number, then, _ in self.ties
            for each in submaps[submap].keyframes
            if each.number == number
        ]
        now, then = [*moves, *((submaps[tie[0]].world_from_submap, tie[3]) for tie in self.ties), (np.eye(4),) * 2][0]
        return self.part if np.array_equal(now, then) else self.part.transformed(now @ pose.invert(then))


def as_answer(part: Part, snapshot: MapSnapshot, robot: Localization) -> Part:
    """A part of a snapshot's world in the map's frame: as TF has the camera if that sees it, and else as mapped."""
    odom_from_world, frame_from_world = _transforms(part.cloud.points, part.pose[:3, 3], snapshot, robot)
    part = replace(part, odom_from_frame=odom_from_world if robot.has_odometry and not robot.is_lost else None)
    return part if np.allclose(frame_from_world, np.eye(4), 0, 1e-9) else part.transformed(frame_from_world)


def frame_from_world_at(points: Floats, snapshot: MapSnapshot, robot: Localization) -> Floats:
    """(4, 4) by which `as_answer` would move a part of these (N, 3) points."""
    return _transforms(points, points.mean(axis=0), snapshot, robot)[1]


def _transforms(points: Floats, centre: Floats, snapshot: MapSnapshot, robot: Localization) -> tuple[Floats, Floats]:
    near = (each for each in robot.recent if np.linalg.norm(each.frame.camera.position - robot.eye) < STILL_THERE)
    showing = [] if robot.is_lost else [each for each in near if _shows(each.frame, points)]
    odom_from_world = robot.odom_from_world(centre, showing)
    return odom_from_world, snapshot.frame_from_world @ (robot.told @ odom_from_world if showing else np.eye(4))


def _shows(frame: Frame, points: Floats) -> bool:
    if frame.depth is None:
        return False
    measured, depth, inside = frame.camera.resized(*frame.depth.shape[::-1]).sample(frame.depth, points)
    is_hidden = (measured > 0) & (depth - measured > HIDDEN_BY * (1 + depth))
    return bool(np.mean(inside & ~is_hidden) > LEAST_IN_VIEW and measured.any())
