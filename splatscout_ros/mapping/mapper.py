"""Keeps the map as frames arrive."""

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping import change, fusion, records
from splatscout_ros.mapping.accuracy import Accuracy, AccuracyEstimator
from splatscout_ros.mapping.chunks import Chunks
from splatscout_ros.mapping.depth import cleaned, in_range, measure
from splatscout_ros.mapping.frame_log import FrameLog
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.keyframe_database import KeyframeDatabase
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH, Node
from splatscout_ros.mapping.registration.registrar import Registrar
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.trail import Trail, label_keyframes
from splatscout_ros.sensors.self_filter.learning import FixtureFilter
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.threads import side_by_side

THINNING = 1.3  # growth of the finest spacing at each round of thinning
MOST_OWNERS = 20_000
THINNED_TO = 0.85  # share of `max_gaussians`


def empty_map(frame_id: str) -> MapSnapshot:
    return MapSnapshot(uuid.uuid4().hex, 0, frame_id, 0, 0, 0.0, (), ())


class Mapper:
    """Continues from a snapshot. Not thread-safe, but its snapshots are."""

    newest: Frame
    """The last frame that was added, at the pose and the scale that its depth was fused with."""

    def __init__(self, settings: MapSettings, start: MapSnapshot) -> None:
        self._settings = settings
        self._state, self._unsorted = start, start.chunks
        self._current = True  # whether `_state` holds the chunks and keyframes as they are
        self._database = KeyframeDatabase(settings, start.keyframes)
        self.registrar = Registrar(settings.steady_poses)
        self.log = FrameLog()
        self._without_fixtures, self._trail = FixtureFilter(), Trail()
        self._turns: dict[str, int] = {}
        self._estimator = AccuracyEstimator(settings.depth_noise)
        self._owners: deque[tuple[int, Node]] = deque(maxlen=MOST_OWNERS)
        """The keyframe that the Gaussians from each id on are tied to."""
        self._world_from_chunks: Floats = np.eye(4)

    @cached_property
    def _chunks(self) -> Chunks:
        # Built on first use: a map that is opened only to be queried is never sorted into chunks.
        chunks, self._unsorted = Chunks(self._unsorted), ()
        return chunks

    def snapshot(self) -> MapSnapshot:
        if not self._current:
            self._settle()
            self._state = replace(self._state, chunks=self._chunks.freeze(), keyframes=self._database.keyframes)
            self._current = True
        return self._state

    def add(self, frame: Frame, depth: Floats) -> bool:
        """Register and fuse `frame` with `depth` as its depth, and say whether it became a keyframe."""
        # Pixels are taken in order, so a camera is first turned as if mounted upright: its map is then the same.
        turns = self._turns.setdefault(frame.sensor, frame.camera.turns_to_upright)
        frame, depth, learnt = self._without_fixtures(frame, depth)
        if learnt:
            self._trail.erase(learnt, self._chunks.edit)
            label_keyframes(learnt, self._database, self.registrar, turns)
        frame, depth = frame.turned(turns), in_range(np.ascontiguousarray(np.rot90(depth, turns)), self._settings)
        k = frame.camera.intrinsics.resized(*depth.shape[::-1])
        noise = self._estimator.depth_noise(depth, k.fx)
        measured = cleaned(depth, k.fx, noise)
        registered = self.registrar.register(frame, measured, self._database.keyframes)
        accuracy = Accuracy(noise, self._estimator.misfit(registered.misfit), self.registrar.calibration.uncertainty)
        world_from_depth, world_from_color = registered.node.poses
        frame = replace(frame, camera=replace(frame.camera, world_from_camera=world_from_color))
        depth, camera = measured / np.float32(self.registrar.calibration.depth_gain), Camera(k, world_from_depth)
        self.newest = from_depth = replace(frame, camera=Camera(frame.camera.intrinsics, world_from_depth), depth=depth)

        min_spacing = max(self._settings.min_spacing, self._state.min_spacing)
        to_chunks = pose.invert(self._world_from_chunks)
        anchored = camera.moved(to_chunks)
        seen = measure(replace(frame, camera=frame.camera.moved(to_chunks)), depth, anchored, accuracy, min_spacing)
        covered, vanished = np.zeros((2, *depth.shape), bool), np.zeros((3, *depth.shape), np.float32)
        self._chunks.edit(
            anchored, float(depth.max()) * 1.1, lambda chunk: fusion.update_surfels(chunk, seen, covered, vanished)
        )

        def grow() -> int:
            self._chunks.add(new := fusion.insert_surfels(seen, covered, self._state.next_id))
            return len(new)

        def photograph() -> bool:
            gone, age = change.gone_surfaces(vanished, camera)
            self._database.recall(witness := change.Witness(seen, camera, accuracy))
            if len(gone):
                self._database.forget(gone, frame.stamp - round(age * 1e9), witness)
            as_seen = from_depth.turned(-turns), np.ascontiguousarray(np.rot90(measured, -turns))
            if is_kept := self._database.offer(*as_seen, accuracy, changed=len(gone) > 0):
                self.registrar.keep(registered, self._database.keyframes)
            return is_kept

        added, is_kept = side_by_side(grow, photograph)
        ids = range(self._state.next_id, self._state.next_id + added)
        self._trail.add(frame.sensor, frame.stamp, anchored.turned(-turns), ids)
        owner = registered.node if is_kept else registered.nearest or registered.node
        self.log.add(frame.turned(-turns), np.rot90(depth, -turns), owner)
        if added and not (self._owners and self._owners[-1][1] is owner):
            self._owners.append((self._state.next_id, owner))
        if is_kept:
            self._follow_optimization(owner)
        self._changed(newest_stamp=frame.stamp, next_id=self._state.next_id + added)
        if self._chunks.count > self._settings.max_gaussians:
            self._thin(min_spacing)
        return is_kept

    def _follow_optimization(self, newest: Node) -> None:
        """Pose the newest keyframe. If it is time to optimise them all, their Gaussians follow too."""
        corrections = self.registrar.optimize()
        moved = corrections or {newest: np.eye(4)}

        def posed(keyframe: Keyframe) -> Keyframe:
            if (node := self.registrar.nodes.get(keyframe.name)) not in moved:
                return keyframe
            keyframe = replace(keyframe, accuracy=replace(keyframe.accuracy, bias=bias))
            back = Camera(keyframe.camera.intrinsics, np.eye(4)).turned(-self._turns[node.sensor]).world_from_camera
            scale = 1 / self.registrar.calibration.depth_gain
            return keyframe.posed(node.poses[DEPTH] @ back, node.poses[COLOR] @ back, scale)

        bias = self.registrar.calibration.uncertainty
        self._database.update(posed)
        while corrections and self._owners and self._owners[0][1] not in corrections:
            self._owners.popleft()
        if corrections and self._owners:
            first_ids = np.array([first_id for first_id, _ in self._owners], np.uint64)
            transforms = np.array([corrections.get(node, np.eye(4)) for _, node in self._owners])
            self._chunks.deform(first_ids, pose.invert(self._world_from_chunks) @ transforms @ self._world_from_chunks)

    def move(self, new_from_old: Floats) -> None:
        """Re-anchor the whole map. The Gaussians follow at the next snapshot, so that a run of corrections is cheap."""
        self._world_from_chunks = new_from_old @ self._world_from_chunks
        self._database.update(lambda old: replace(old, camera=old.camera.moved(new_from_old)))
        self.registrar.move(new_from_old)
        self._changed()

    def rewrite(self, edit: Callable[[np.ndarray, int], tuple[np.ndarray, int]]) -> None:
        """Replace all the records, and the next unused id, with what `edit` makes of them."""
        everything, next_id = edit(records.join(list(self.snapshot().chunks)), self._state.next_id)
        self._chunks = Chunks([everything])
        self._changed(next_id=next_id)

    def _settle(self) -> None:
        if not np.array_equal(self._world_from_chunks, np.eye(4)):
            everything = records.join(list(self._chunks.freeze()))
            moved = records.to_gaussians(everything).transformed(self._world_from_chunks)
            everything["mean"], everything["rotation"] = moved.means, moved.rotations
            self._chunks, self._world_from_chunks = Chunks([everything]), np.eye(4)

    def _thin(self, spacing: float) -> None:
        """Coarsen the finest Gaussians until the map has room to grow again."""
        everything = records.join(list(self._chunks.freeze()))
        while len(everything) > THINNED_TO * self._settings.max_gaussians:
            spacing *= THINNING
            scale = fusion.SCALE_PER_SPACING * spacing
            is_fine = everything["scale"].min(axis=1) < scale
            fine = np.flatnonzero(is_fine)
            fine = fine[np.unique(cell_keys(everything["mean"][fine], spacing), return_index=True)[1]]
            everything["scale"][fine] = np.maximum(everything["scale"][fine], scale)
            everything = records.take(everything, np.concatenate([np.flatnonzero(~is_fine), fine]))
        self._chunks = Chunks([everything])
        self._changed(min_spacing=spacing)

    def _changed(self, **fields: Any) -> None:
        # The old snapshot's chunks are let go, so that copies made on write do not double the memory.
        self._state = replace(self._state, revision=self._state.revision + 1, chunks=(), **fields)
        self._current = False
