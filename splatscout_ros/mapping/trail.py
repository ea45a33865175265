"""Takes out of the map what a fixture, such as a finger, left there before it was learnt."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe import Keyframe, Label, thumbnail_of
from splatscout_ros.mapping.keyframe_database import KeyframeDatabase
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.registration.registrar import Registrar
from splatscout_ros.mapping.submaps.working_set import WorkingSet
from splatscout_ros.sensors.self_filter.fixture import Fixture

REMEMBERED = 1000  # places from which Gaussians were inserted
SAME_PLACE = 0.002  # metres, and radians
CHANGE_RIM = 2  # pixels of a thumbnail by which a label of change reaches beyond a thing


class Insertion(NamedTuple):
    sensor: str
    stamp: int
    submap: int
    camera: Camera
    """Of the depth as it came, not turned upright, in the submap's frame."""
    ids: range


class Trail:
    """Which Gaussians each of the latest frames inserted."""

    def __init__(self) -> None:
        self._insertions: deque[Insertion] = deque(maxlen=REMEMBERED)

    def add(self, new: Insertion) -> None:
        last = self._insertions[-1] if self._insertions else None
        follows = last and (last.sensor, last.submap, last.ids.stop) == (new.sensor, new.submap, new.ids.start)
        if last and follows and _is_near(last.camera, new.camera):
            self._insertions[-1] = last._replace(stamp=new.stamp, ids=range(last.ids.start, new.ids.stop))
        elif new.ids:
            self._insertions.append(new)

    def erase(self, fixture: Fixture, submaps: WorkingSet) -> None:
        for each in self._insertions:
            if each.sensor == fixture.sensor and each.stamp >= fixture.since:
                submaps.edit_one(each.submap, each.camera, fixture.reach, partial(_without, fixture, each))


def _without(fixture: Fixture, insertion: Insertion, chunk: np.ndarray) -> int:
    """Remove an insertion's Gaussians that lie on a fixture of its camera, as `Chunks.edit` would have it."""
    gone = (chunk["id"] >= insertion.ids.start) & (chunk["id"] < insertion.ids.stop)
    gone[gone] = fixture.holds(pose.apply(insertion.camera.camera_from_world, chunk["mean"][gone].astype(float)))
    if not gone.any():
        return len(chunk)
    kept = records.take(chunk, np.flatnonzero(~gone))
    chunk[: len(kept)] = kept
    return len(kept)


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
        small_depth=Page((keyframe.measured_thumbnail * (small == 0)).tobytes()),
        changed=keyframe.changed & (cv2.dilate(small, None, iterations=CHANGE_RIM) == 0),
    )


def _is_near(first: Camera, second: Camera) -> bool:
    return max(pose.separation(first.world_from_camera, second.world_from_camera)) < SAME_PLACE
