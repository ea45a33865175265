"""Keeps a part with the keyframes that show it while corrections move them, and puts it where the robot sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import HIDDEN_BY, Keyframe
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.submaps.submap import Submap
from splatscout_ros.perception.part import Part

LEAST_IN_VIEW = 0.25  # share of a part that a frame must show
STILL_THERE = 0.5  # metres within which the camera is still where it took a frame

_keyframes: WeakKeyDictionary[Submap, dict[int, Keyframe]] = WeakKeyDictionary()
_submaps: WeakKeyDictionary[MapSnapshot, dict[int, Submap]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Ties:
    """The keyframes that something moves with, best first, and their poses when it was tied to them."""

    numbers: tuple[tuple[int, int], ...]
    """Each one's submap, and its own number."""
    poses: Floats
    """(K, 4, 4) of their depth cameras."""
    submap_pose: Floats
    """(4, 4) of the first one's submap, which stands in once they have all been replaced."""

    @classmethod
    def of(cls, keyframes: Sequence[Keyframe], snapshot: MapSnapshot) -> "Ties":
        poses = np.array([each.depth_camera.world_from_camera for each in keyframes])
        submap = _submaps_of(snapshot)[keyframes[0].submap]
        return cls(tuple((each.submap, each.number) for each in keyframes), poses, submap.world_from_submap)

    def correction(self, snapshot: MapSnapshot) -> Floats | None:
        """(4, 4) from the world as it was to that of a later snapshot of the same map. None if nothing has moved."""
        submaps = _submaps_of(snapshot)
        now, then = submaps[self.numbers[0][0]].world_from_submap, self.submap_pose
        for (submap, number), its_pose in zip(self.numbers, self.poses, strict=True):
            if keyframe := _keyframes_of(submaps[submap]).get(number):
                now, then = keyframe.depth_camera.world_from_camera, its_pose
                break
        return None if np.array_equal(now, then) else now @ pose.invert(then)


@dataclass(frozen=True, eq=False)
class TiedPart:
    part: Part
    """In the world of the snapshot that it was found in."""
    ties: Ties

    @classmethod
    def of(cls, part: Part, snapshot: MapSnapshot) -> "TiedPart":
        return cls(part, Ties.of(keyframes_at(part.viewpoints, snapshot.keyframes), snapshot))

    def in_(self, snapshot: MapSnapshot) -> Part:
        """Where a later snapshot of the same map has it."""
        correction = self.ties.correction(snapshot)
        return self.part if correction is None else self.part.transformed(correction)


def keyframes_at(viewpoints: Floats, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """For each of (V, 4, 4) poses, the keyframe that was taken from nearest to it."""
    poses = np.array([each.camera.world_from_camera for each in keyframes])
    return [keyframes[int(np.abs(poses - each).sum(axis=(1, 2)).argmin())] for each in viewpoints]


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


def _submaps_of(snapshot: MapSnapshot) -> dict[int, Submap]:
    if (known := _submaps.get(snapshot)) is None:
        known = _submaps[snapshot] = {each.number: each for each in snapshot.submaps}
    return known


def _keyframes_of(submap: Submap) -> dict[int, Keyframe]:
    if (known := _keyframes.get(submap)) is None:
        known = _keyframes[submap] = {each.number: each for each in submap.keyframes}
    return known
