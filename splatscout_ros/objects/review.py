"""Keeps the known objects up with new frames: follows those that have moved, and notices those that have gone."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, islice

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.submaps.submap import bounds_of
from splatscout_ros.objects.known import Entry
from splatscout_ros.objects.moves import joint_after, motion_of
from splatscout_ros.objects.presence import Verdict, Witness, verdicts, witnesses
from splatscout_ros.objects.store import ObjectStore
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.scene import Scene
from splatscout_ros.splats.renderer import Renderer


@dataclass(frozen=True)
class ReviewConfig:
    frames: int = 2
    """The last so many that show a thing's place must all see through it, for it to have gone."""
    on_the_map: float = 0.01
    """Metres within which the map still has a point of a thing."""
    left: float = 0.5
    """The share of a thing that the map must have dropped too."""
    sought_for: float = 30.0
    """Seconds for which a missing thing is sought close by, in each new keyframe of its place."""


CONFIG = ReviewConfig()

_log = logging.getLogger(__name__)


class Reviewer:
    """It works when the objects are asked for, so it costs the mapping of a frame nothing."""

    def __init__(self, store: ObjectStore, revision: int) -> None:
        self._store, self._revision, self._lock = store, revision, threading.Lock()

    def review(self, snapshot: MapSnapshot, robot: Localization, renderer: Callable[[], Renderer], wait: bool) -> None:
        if not self._lock.acquire(blocking=wait):
            return
        try:
            if snapshot.revision > self._revision and self._store.entries():
                frames, keyframes = witnesses(snapshot, robot, self._revision), snapshot.keyframes_since(self._revision)
                scene = cache(lambda: Scene(snapshot, renderer(), partial=True))
                _Review(self._store, snapshot, frames, keyframes, scene).run()
            self._revision = max(self._revision, snapshot.revision)
        finally:
            self._lock.release()


@dataclass(frozen=True)
class _Review:
    store: ObjectStore
    snapshot: MapSnapshot
    witnesses: Sequence[Witness]
    """The newest first."""
    keyframes: Sequence[Keyframe]
    """Those that are new since the last review."""
    scene: Callable[[], Scene]
    """Called only if something has changed."""

    def run(self) -> None:
        """Small things first, since a handle is easier to follow than its flat drawer."""
        entries = sorted(self.store.entries("present", "missing"), key=lambda each: each.record.diameter)
        centres = np.reshape([self._centre(each) for each in entries], (-1, 3))
        in_view = np.any([each.source.camera.locate(centres)[2] for each in self.witnesses], axis=0)
        for entry in compress(entries, np.atleast_1d(in_view)):
            try:
                if self.store.find(entry.id) is entry:
                    self._check(entry)
            except (ArithmeticError, IndexError, MemoryError, ValueError):  # no save or goal is lost for one object
                _log.exception("'%s' could not be checked against the new frames", entry.id)

    def _check(self, entry: Entry) -> None:
        record, placement = entry.record, entry.record.placement(self.snapshot)
        last = [*islice(verdicts(record, placement, self.witnesses), CONFIG.frames)]
        if Verdict.THERE in last[:1]:
            if record.status == "missing" and not self._has_left_the_map(entry):
                self.store.update(entry, status="present")
            return
        is_present = record.status == "present"
        has_gone = is_present and last.count(Verdict.GONE) == CONFIG.frames and self._has_left_the_map(entry)
        is_sought = is_present or abs(self.snapshot.newest_stamp - record.missed) < CONFIG.sought_for * 1e9
        is_shown = any(each.camera.locate(self._centre(entry)[None])[2][0] for each in self.keyframes)
        if (has_gone or (last and is_sought and is_shown)) and not self._follow(entry) and has_gone:
            self.store.update(entry, status="missing", missed=self.snapshot.newest_stamp)

    def _follow(self, entry: Entry) -> bool:
        """Move it, and its parent and children if they have gone with it, to where the frames now show it."""
        before = entry.sighting(self.snapshot)
        motion = motion_of(before, self.scene())
        if motion is None:
            return False
        step = motion @ before.pose @ pose.invert(entry.record.placement(self.snapshot) @ entry.record.pose)
        if np.allclose(step, np.eye(4), atol=1e-6) or self._verdict(entry, step) != Verdict.THERE:
            return False
        self._move(entry, step)
        whole = entry.record.parent_id
        for other in self.store.entries("present", "missing"):
            is_kin = other.id == whole or other.record.parent_id in (entry.id, whole or entry.id)
            if is_kin and other.id != entry.id and self._goes_along(other, step):
                self._move(other, step)
        return True

    def _goes_along(self, entry: Entry, step: Floats) -> bool:
        """A thing without depth has no verdict where it is."""
        there = self._verdict(entry, step)
        is_there = there == Verdict.THERE or (there is None and not entry.record.is_measured)
        return is_there and self._verdict(entry, np.eye(4)) in (Verdict.GONE, Verdict.DISTURBED)

    def _move(self, entry: Entry, step: Floats) -> None:
        """By a (4, 4) motion in the snapshot's world."""
        record, placement = entry.record, entry.record.placement(self.snapshot)
        before = entry.part(self.snapshot)
        after = replace(before.transformed(step), last_seen=self.snapshot.newest_stamp)
        joint = joint_after(before, replace(after, joint=replace(after.joint, source="shape")), keeps_guess=True)
        motion = record.motion @ pose.invert(placement) @ step @ placement
        joint = joint.transformed(pose.invert(step @ placement))
        self.store.update(entry, status="present", motion=pose.rigid(motion), joint=joint)

    def _verdict(self, entry: Entry, step: Floats) -> Verdict | None:
        return next(verdicts(entry.record, step @ entry.record.placement(self.snapshot), self.witnesses), None)

    def _centre(self, entry: Entry) -> Floats:
        return (entry.record.placement(self.snapshot) @ entry.record.pose)[:3, 3]

    def _has_left_the_map(self, entry: Entry) -> bool:
        """A badly posed frame may see through a thing, but then the map keeps it or has it again close by."""
        points = pose.apply(entry.record.placement(self.snapshot), entry.record.samples.points)
        near = self.snapshot.records_in(bounds_of(points) + CONFIG.on_the_map * np.array([[-1], [1]]))
        gaps = tree_of(near["mean"]).query(points, distance_upper_bound=CONFIG.on_the_map)[0]
        return bool(np.isinf(gaps).mean() > CONFIG.left)
