"""Keeps the map as frames arrive."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping import fusion, records
from splatscout_ros.mapping.album import Album
from splatscout_ros.mapping.chunks import Chunks
from splatscout_ros.mapping.depth import Measurement, measure
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.cloud import cell_keys

THINNING = 1.3  # growth of the finest spacing at each round of thinning
THINNED_TO = 0.85  # share of `max_gaussians`
CHANGE_GAP = 0.05  # metres of free space, for each metre of range, behind a surface that has really gone
CHANGE_CELL = 0.008  # radians; a change spans at least three cells each way, which a misplaced edge does not


def empty_map(frame_id: str) -> MapSnapshot:
    return MapSnapshot(uuid.uuid4().hex, 0, frame_id, 0, 0, 0.0, (), ())


class Mapper:
    """Continues from a snapshot. Not thread-safe, but its snapshots are."""

    def __init__(self, settings: MapSettings, start: MapSnapshot) -> None:
        self._settings = settings
        self._state = start
        self._current = True  # whether `_state` holds the chunks and keyframes as they are
        self._album = Album(settings, start.keyframes)

    @cached_property
    def _chunks(self) -> Chunks:
        # Built on first use: a map that is opened only to be queried is never sorted into chunks.
        return Chunks(self._state.chunks)

    def snapshot(self) -> MapSnapshot:
        if not self._current:
            self._state = replace(self._state, chunks=self._chunks.freeze(), keyframes=self._album.keyframes)
            self._current = True
        return self._state

    def add(self, frame: Frame, depth: Floats) -> bool:
        """Fuse `frame` with `depth` as its depth, and say whether it became a keyframe."""
        min_spacing = max(self._settings.min_spacing, self._state.min_spacing)
        seen, camera = measure(frame, depth, self._settings, min_spacing)
        covered, vanished = np.zeros(depth.shape, bool), np.zeros(depth.shape, np.float32)
        reach = float(seen.depth.max()) * 1.1
        self._chunks.edit(camera, reach, lambda chunk: fusion.meet(chunk, seen, covered, vanished))
        new = fusion.sow(seen, covered, self._state.next_id)
        self._chunks.add(new)
        if len(gone := _gone_surfaces(vanished, seen, camera)):
            self._album.forget(gone)
        self._changed(newest_stamp=frame.stamp, next_id=self._state.next_id + len(new))
        if self._chunks.count > self._settings.max_gaussians:
            self._thin(min_spacing)
        return self._album.offer(frame, seen.depth)

    def move(self, new_from_old: Floats) -> None:
        """Re-anchor the whole map."""
        everything = records.join(list(self._chunks.freeze()))
        moved = records.to_gaussians(everything).transformed(new_from_old)
        everything["mean"], everything["rotation"] = moved.means, moved.rotations
        self._chunks = Chunks([everything])
        self._album.move(new_from_old)
        self._changed()

    def rewrite(self, change: Callable[[np.ndarray, int], tuple[np.ndarray, int]]) -> None:
        """Replace all the records, and the next unused id, with what `change` makes of them."""
        everything, next_id = change(records.join(list(self._chunks.freeze())), self._state.next_id)
        self._chunks = Chunks([everything])
        self._changed(next_id=next_id)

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

    def _changed(self, **fields: float) -> None:
        # The old chunks are let go, so that copies made on write do not double the memory.
        self._state = replace(self._state, revision=self._state.revision + 1, chunks=(), **fields)  # type: ignore[arg-type]
        self._current = False


def _gone_surfaces(vanished: Floats, seen: Measurement, camera: Camera) -> Floats:
    """(N, 3) points of the things that have gone, out of all the Gaussians at depths `vanished` that were removed."""
    rows, columns = np.divmod(np.flatnonzero(vanished), vanished.shape[1])
    depth = vanished[rows, columns]
    clear = seen.nearest[rows, columns] - depth > CHANGE_GAP * np.maximum(depth, 1)
    rows, columns, depth = rows[clear], columns[clear], depth[clear]
    cell = max(round(CHANGE_CELL * camera.intrinsics.fx), 1)
    cells = np.zeros((vanished.shape[0] // cell + 1, vanished.shape[1] // cell + 1), np.uint8)
    cells[rows // cell, columns // cell] = 1
    cells = cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8), borderValue=0)
    wide = cells[rows // cell, columns // cell] > 0
    return camera.unproject(np.column_stack([columns[wide], rows[wide]]) + 0.5, depth[wide])
