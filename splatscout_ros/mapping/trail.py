"""Takes out of the map what a fixture, such as a finger, left there before it was learnt."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe import Keyframe, Label, thumbnail_of
from splatscout_ros.mapping.keyframe_database import KeyframeDatabase
from splatscout_ros.mapping.registration.registrar import Registrar
from splatscout_ros.sensors.self_filter.fixture import Fixture

REMEMBERED = 1000  # places from which Gaussians were inserted
SAME_PLACE = 0.002  # metres, and radians
CHANGE_RIM = 2  # pixels of a thumbnail by which a label of change reaches beyond a thing

Edit = Callable[[Camera, float, Callable[[np.ndarray], int]], None]
"""As `Chunks.edit`."""


class Insertion(NamedTuple):
    sensor: str
    stamp: int
    camera: Camera
    """Of the depth as it came, not turned upright, in the coordinates of the records."""
    ids: range


class Trail:
    """Which Gaussians each of the latest frames inserted."""

    def __init__(self) -> None:
        self._insertions: deque[Insertion] = deque(maxlen=REMEMBERED)

    def add(self, sensor: str, stamp: int, camera: Camera, ids: range) -> None:
        last = self._insertions[-1] if self._insertions else None
        if last and last.sensor == sensor and last.ids.stop == ids.start and _is_near(last.camera, camera):
            self._insertions[-1] = last._replace(stamp=stamp, ids=range(last.ids.start, ids.stop))
        elif ids:
            self._insertions.append(Insertion(sensor, stamp, camera, ids))

    def erase(self, fixture: Fixture, edit: Edit) -> None:
        for each in self._insertions:
            if each.sensor == fixture.sensor and each.stamp >= fixture.since:
                erase_surfels(fixture, each.camera, each.ids, edit)


def erase_surfels(fixture: Fixture, camera: Camera, ids: range, edit: Edit) -> None:
    """Remove the Gaussians among `ids` that lie on a fixture of `camera`."""

    def compact(chunk: np.ndarray) -> int:
        gone = (chunk["id"] >= ids.start) & (chunk["id"] < ids.stop)
        gone[gone] = fixture.holds(pose.apply(camera.camera_from_world, chunk["mean"][gone].astype(float)))
        if not gone.any():
            return len(chunk)
        kept = records.take(chunk, np.flatnonzero(~gone))
        chunk[: len(kept)] = kept
        return len(kept)

    edit(camera, fixture.reach, compact)


def label_keyframes(fixture: Fixture, database: KeyframeDatabase, registrar: Registrar, turns: int) -> None:
    """Label a fixture in the keyframes, and keep it out of registration, whose images have had so many `turns`."""
    camera_from_turned = Camera(fixture.intrinsics, np.eye(4)).turned(turns).world_from_camera

    def labelled(old: Keyframe) -> Keyframe:
        if (new := with_robot(old, fixture)) is not old:
            registrar.discard(old.name, lambda points: fixture.holds(pose.apply(camera_from_turned, points)))
        return new

    database.update(labelled)


def with_robot(keyframe: Keyframe, fixture: Fixture) -> Keyframe:
    """With the label `ROBOT` wherever it shows a fixture, also if that was taken for a change."""
    if keyframe.sensor != fixture.sensor or keyframe.stamp < fixture.since:
        return keyframe
    if not (covered := fixture.covers(keyframe.measured_depth())).any():
        return keyframe
    robot = covered | (replace(keyframe, changed=np.zeros_like(keyframe.changed)).labels() == Label.ROBOT)
    small = thumbnail_of(covered.view(np.uint8))
    return replace(
        keyframe,
        robot_png=cv2.imencode(".png", robot.view(np.uint8))[1].tobytes(),
        measured_thumbnail=keyframe.measured_thumbnail * (small == 0),
        changed=keyframe.changed & (cv2.dilate(small, None, iterations=CHANGE_RIM) == 0),
    )


def _is_near(first: Camera, second: Camera) -> bool:
    return max(pose.separation(first.world_from_camera, second.world_from_camera)) < SAME_PLACE
