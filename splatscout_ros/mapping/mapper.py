"""Keeps the map as frames arrive."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping import fusion, records, steadying
from splatscout_ros.mapping.album import Album
from splatscout_ros.mapping.chunks import Chunks
from splatscout_ros.mapping.depth import measure
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.threads import side_by_side

THINNING = 1.3  # growth of the finest spacing at each round of thinning
THINNED_TO = 0.85  # share of `max_gaussians`
CHANGE_CELL = 0.008  # radians
CHANGE_CELLS = 20, 120  # that hang together in a real change, if the colour changes and if not; fewer are bad depth
NEW_COLOR = 30  # levels


def empty_map(frame_id: str) -> MapSnapshot:
    return MapSnapshot(uuid.uuid4().hex, 0, frame_id, 0, 0, 0.0, (), ())


class Mapper:
    """Continues from a snapshot. Not thread-safe, but its snapshots are."""

    def __init__(self, settings: MapSettings, start: MapSnapshot) -> None:
        self._settings = settings
        self._state, self._unsorted = start, start.chunks
        self._current = True  # whether `_state` holds the chunks and keyframes as they are
        self._album = Album(settings, start.keyframes)
        self._steadier = steadying.Steadier()
        self._world_from_chunks: Floats = np.eye(4)

    @cached_property
    def _chunks(self) -> Chunks:
        # Built on first use: a map that is opened only to be queried is never sorted into chunks.
        chunks, self._unsorted = Chunks(self._unsorted), ()
        return chunks

    def snapshot(self) -> MapSnapshot:
        if not self._current:
            self._settle()
            self._state = replace(self._state, chunks=self._chunks.freeze(), keyframes=self._album.keyframes)
            self._current = True
        return self._state

    def add(self, frame: Frame, depth: Floats) -> bool:
        """Fuse `frame` with `depth` as its depth, and say whether it became a keyframe."""
        min_spacing = max(self._settings.min_spacing, self._state.min_spacing)
        anchored = frame.camera.moved(pose.invert(self._world_from_chunks))
        seen, camera = measure(replace(frame, camera=anchored), depth, self._settings, min_spacing)
        covered, vanished = np.zeros((2, *depth.shape), bool), np.zeros((3, *depth.shape), np.float32)
        reach = float(seen.depth.max()) * 1.1
        if self._settings.steady_poses:
            correction = self._steadier.correction(self._chunks.sample(camera, reach, steadying.SAMPLES), seen)
            frame, camera = replace(frame, camera=_nudged(frame.camera, correction)), _nudged(camera, correction)
            seen = seen._replace(world_from_camera=camera.world_from_camera, camera_from_world=camera.camera_from_world)
        self._chunks.edit(camera, reach, lambda chunk: fusion.meet(chunk, seen, covered, vanished))

        def grow() -> int:
            self._chunks.add(new := fusion.sow(seen, covered, self._state.next_id))
            return len(new)

        def photograph() -> bool:
            gone, age = _gone_surfaces(vanished, camera)
            if len(gone):
                self._album.forget(pose.apply(self._world_from_chunks, gone), frame.stamp - round(age * 1e9))
            return self._album.offer(frame, seen.depth, changed=len(gone) > 0)

        added, is_kept = side_by_side(grow, photograph)
        self._changed(newest_stamp=frame.stamp, next_id=self._state.next_id + added)
        if self._chunks.count > self._settings.max_gaussians:
            self._thin(min_spacing)
        return is_kept

    def move(self, new_from_old: Floats) -> None:
        """Re-anchor the whole map. The Gaussians follow at the next snapshot, so that a run of corrections is cheap."""
        self._world_from_chunks = new_from_old @ self._world_from_chunks
        self._album.move(new_from_old)
        self._changed()

    def rewrite(self, change: Callable[[np.ndarray, int], tuple[np.ndarray, int]]) -> None:
        """Replace all the records, and the next unused id, with what `change` makes of them."""
        everything, next_id = change(records.join(list(self.snapshot().chunks)), self._state.next_id)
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


def _nudged(camera: Camera, old_from_new: Floats) -> Camera:
    return replace(camera, world_from_camera=camera.world_from_camera @ old_from_new)


def _gone_surfaces(vanished: Floats, camera: Camera) -> tuple[Floats, float]:
    """(N, 3) points of whole things among the Gaussians in `vanished`, and the seconds since they were last seen."""
    rows, columns = np.divmod(np.flatnonzero(vanished[0] > 0), vanished.shape[2])
    cell = max(round(CHANGE_CELL * camera.intrinsics.fx), 1)
    cells = np.zeros((vanished.shape[1] // cell + 1, vanished.shape[2] // cell + 1), np.uint8)
    cells[rows // cell, columns // cell] = 1
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells)
    patches, areas = labels[rows // cell, columns // cell], stats[:, cv2.CC_STAT_AREA]
    recoloured = np.bincount(patches, np.sign(vanished[2, rows, columns] - NEW_COLOR), len(areas)) > 0
    large = (areas >= np.where(recoloured, *CHANGE_CELLS))[patches]
    depth, age, _ = vanished[:, rows[large], columns[large]]
    points = camera.unproject(np.column_stack([columns[large], rows[large]]) + 0.5, depth)
    return points, float(np.median(age)) if len(age) else 0.0
