"""The submaps that the camera is among, open for fusion. The others are paged out."""

import logging
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe_database import KeyframeDatabase
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.registration.nodes import DEPTH, Node
from splatscout_ros.mapping.submaps.chunks import Chunks
from splatscout_ros.mapping.submaps.submap import Keyframes, Submap, bounds_of, corners_of, gaps_to
from splatscout_ros.settings.mapping import MapSettings

OPEN_WITHIN, KEEP_WITHIN = 0.3, 1.5  # metres from what a frame shows
LINGER = 20  # frames for which a submap stays open beyond that
WIDTHS = 4.0, 10.0  # metres from its start at which a submap ends: where registration is weak, and anywhere
MOST_OWNERS = 20_000

_log = logging.getLogger(__name__)


class WorkingSet:
    def __init__(self, settings: MapSettings, submaps: Sequence[Submap]) -> None:
        self._most = settings.max_gaussians
        self.submaps = {each.number: each for each in submaps}
        """An open one's Gaussians and keyframes are as of the last `freeze`."""
        self.database = KeyframeDatabase(settings, (name for each in submaps for name, _ in each.keyframes.names))
        """The keyframes of the open submaps."""
        self._open: dict[int, Chunks] = {}
        self._frames, self._current = 0, -1
        self._wanted = {each.number: 0 for each in submaps if each.gaussians.is_in_memory}
        """For each submap in memory, the last frame that was near it."""
        self._owners: deque[tuple[int, Node]] = deque(maxlen=MOST_OWNERS)
        """The keyframe that the Gaussians from each id on are tied to."""

    def approach(self, bounds: Floats) -> None:
        """Open the submaps in or beside a (2, 3) box."""
        gaps = gaps_to(self.submaps.values(), bounds)
        for number, gap in zip(list(self.submaps), gaps.tolist(), strict=True):
            if gap < OPEN_WITHIN and number not in self._open:
                self._open_submap(number)
            if gap < KEEP_WITHIN and number in self._wanted:
                self._wanted[number] = self._frames + (gap < OPEN_WITHIN)

    def leave_behind(self) -> list[int]:
        """After each frame: page out the submaps that are no longer near, and give their numbers."""
        self._frames += 1
        held = sum(self._open[n].count if n in self._open else self.submaps[n].size for n in self._wanted)
        left = []
        for number, last in sorted(self._wanted.items(), key=lambda item: item[1]):
            if self._frames - last > (LINGER if held <= self._most else 0):
                held -= self._close(number).size
                left.append(number)
        return left

    def home_of(self, node: Node, continues: bool) -> int:
        """The submap for a frame: that of what it was aligned with or of the frame that it `continues`, or a new one.

        A new one is begun where registration is weak, as in a corridor, so that a seam seldom crosses a room.
        """
        eye = node.poses[DEPTH][:3, 3]
        for number in [*(edge.earlier.submap for edge in node.edges), *[self._current] * continues]:
            if number in self._open:
                start = pose.apply(self.submaps[number].world_from_submap, self.submaps[number].start)
                if np.linalg.norm(start - eye) < WIDTHS[node.is_firm or number != self._current]:
                    break
        else:
            number = max(self.submaps, default=-1) + 1
            self.submaps[number] = Submap(number, 0, np.eye(4), eye, np.array([eye, eye]), Page(), Keyframes.of(()))
            self._open_submap(number)
        self._current = number
        return number

    def edit(self, camera: Camera, max_depth: float, compact: Callable[[Camera, np.ndarray], int]) -> None:
        """As `Chunks.edit`. `compact` also gets the camera, in the frame of that chunk's submap."""
        for number in self._open:
            self.edit_one(number, local := self.local(number, camera), max_depth, partial(compact, local))

    def edit_one(self, number: int, local: Camera, max_depth: float, compact: Callable[[np.ndarray], int]) -> None:
        """One submap, if it is open."""
        if number in self._open:
            self._open[number].edit(local, max_depth, compact)

    def local(self, number: int, camera: Camera) -> Camera:
        """A camera in the frame of a submap."""
        return camera.moved(pose.invert(self.submaps[number].world_from_submap))

    def add(self, number: int, new: np.ndarray, bounds: Floats, revision: int) -> None:
        """Add (N,) records in the world's frame, from a frame whose surface and camera lie in a (2, 3) box."""
        submap = self.submaps[number]
        submap_from_world = pose.invert(submap.world_from_submap)
        self._open[number].add(records.transformed(new, submap_from_world))
        corners = np.vstack([submap.bounds, pose.apply(submap_from_world, corners_of(bounds))])
        self.submaps[number] = replace(submap, bounds=bounds_of(corners), revision=revision)

    def tie(self, first_id: int, owner: Node) -> None:
        if not (self._owners and self._owners[-1][1] is owner):
            self._owners.append((first_id, owner))

    def move(self, submaps: Mapping[int, Floats], nodes: Mapping[Node, Floats]) -> None:
        """Move whole submaps by (4, 4) transforms, but the Gaussians that are tied to `nodes` by those nodes' own."""
        before = {number: self.submaps[number].world_from_submap for number in self._open}
        for number, motion in submaps.items():
            submap = self.submaps[number]
            moved = replace(submap, world_from_submap=motion @ submap.world_from_submap)
            if number not in self._open:
                moved = replace(moved, keyframes=Keyframes.of([each.moved(motion) for each in submap.keyframes]))
            self.submaps[number] = moved
        if submaps:
            self.database.update(lambda old: old.moved(submaps[old.submap]) if old.submap in submaps else old)
        while nodes and self._owners and self._owners[0][1] not in nodes:
            self._owners.popleft()
        if not (nodes and self._owners):
            return
        first_ids = np.array([first_id for first_id, _ in self._owners], np.uint64)
        for number, chunks in self._open.items():
            whole = submaps.get(number, np.eye(4))
            motions = np.array([nodes.get(node, whole) for _, node in self._owners])
            chunks.deform(first_ids, pose.invert(self.submaps[number].world_from_submap) @ motions @ before[number])

    def rewrite(self, number: int, edit: Callable[[np.ndarray, int], tuple[np.ndarray, int]], next_id: int) -> int:
        """As `Mapper.rewrite`, straight after `freeze`. Gives the next unused id."""
        submap = self.submaps[number]
        everything, next_id = edit(records.join(submap.world_records()), next_id)
        everything = records.transformed(everything, pose.invert(submap.world_from_submap))
        self.submaps[number] = replace(submap, gaussians=Page(everything.view(np.uint8)))
        self._wanted.setdefault(number, self._frames)
        if number in self._open:
            self._open[number] = Chunks([everything])
        return next_id

    def freeze(self) -> tuple[Submap, ...]:
        """All the submaps as they are now. One that has not changed is the same object as last time."""
        for number in self._open:
            self._freeze(number)
        return tuple(self.submaps.values())

    def _freeze(self, number: int) -> None:
        submap, chunks = self.submaps[number], self._open[number]
        if chunks.is_edited:
            submap = replace(submap, gaussians=Page(*(each.view(np.uint8) for each in chunks.freeze())))
        keyframes = tuple(each for each in self.database.keyframes if each.submap == number)
        if keyframes != submap.keyframes.loaded:
            submap = replace(submap, keyframes=Keyframes.of(keyframes))
        self.submaps[number] = submap

    def _open_submap(self, number: int) -> None:
        submap = self.submaps[number]
        chunks, keyframes = Chunks([records.join(submap.own_records())]), [*submap.keyframes]
        self._open[number], self._wanted[number] = chunks, self._frames + 1
        self.database.include(keyframes)

    def _close(self, number: int) -> Submap:
        if number in self._open:
            self._freeze(number)
            self.database.exclude(number)
            del self._open[number]
        del self._wanted[number]
        try:
            for page in self.submaps[number].pages():
                page.page_out()
        except OSError as error:
            _log.warning("a part of the map stays in memory, since it cannot be paged out: %s", error)
        return self.submaps[number]
