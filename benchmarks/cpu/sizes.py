"""Saves, opens, renders and queries the generated room as it grows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.cpu.rooms import SIZES, VGA, room_of
from benchmarks.room import BLOCKS, NEAR_VIEWS, Room
from benchmarks.timing import Clock, heading, millions, ms, row, timed, timed_once
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.store import load_map, save_map
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.scout import Scout
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.renderer import render

KEYFRAMES = 50, 500, 1000
SAME_PLACE = 0.03  # metres from the handle's true centre


class TrueHandle:
    """An oracle in place of SAM. It keeps its masks, so that they cost nothing after the run that is not counted."""

    def __init__(self, room: Room) -> None:
        self.pixels = cache(lambda crop: room.masks("handle", [crop.camera])[0])

    def segment(self, crop: Crop, prompts: Sequence[Prompt]) -> list[list[Mask]]:
        return [[Mask(crop, self.pixels(crop))] for _ in prompts]

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        return []


def tables(scratch: Path, clock: Clock) -> bool:
    """The views that look anywhere are drawn once, in the smallest room."""
    others = Room(SIZES[0], KEYFRAMES[-1], CpuRaster, VGA).snapshot.keyframes[NEAR_VIEWS:]
    cases, agreed = [(room_of(size, VGA), scratch / f"{size}.map") for size in SIZES], []
    heading("Gaussians", "Keyframes", "File", "Save", "Read its bytes", "Open", "Open over read")
    for (room, path), count in zip(cases, KEYFRAMES, strict=True):
        snapshot = room.snapshot.holding(room.snapshot.records, (*room.snapshot.keyframes, *others)[:count])
        save, _ = timed_once(partial(save_map, snapshot, path))
        read = min(timed(way, clock)[0] for way in (path.read_bytes, partial(np.fromfile, path, np.uint8)))
        opening, opened = timed(partial(Scout.open, path), clock)
        case = millions(snapshot.size), f"{count:,}", f"{path.stat().st_size / 1e6:.0f} MB"
        row(*case, ms(save), ms(read), ms(opening), f"{opening / read:.2f}")
        agreed.append(opened.snapshot().records.tobytes() == snapshot.records.tobytes())
    heading("Gaussians", "Keyframes", "Unpack", "Render a frame", "A goal's tools", "Fuse: first frame", "Later ones")
    agreed += [_use(*case, clock) for case in cases]
    return all(agreed)


def _use(room: Room, path: Path, clock: Clock) -> bool:
    scout, snapshot = Scout(segmenter=TrueHandle(room)), load_map(path)
    scout.load(path)
    unpack, gaussians = timed(lambda: replace(snapshot).gaussians, clock, runs=3)
    keyframe = snapshot.keyframes[NEAR_VIEWS // 2]
    drawing, _ = timed(partial(render, CpuRaster, gaussians, keyframe.camera), clock, runs=3)
    hint = Hint(keyframe.name, Box.around_mask(room.masks("handle", [keyframe.camera])[0]))
    grounding, outcome = timed(partial(scout.ground, Goal("the handle", hints=(hint,), afresh=True)), clock, runs=3)
    frames = [keyframe.frame() for keyframe in snapshot.keyframes[:NEAR_VIEWS:3]]
    Scout().add(frames[0])  # loads the kernels
    first, *later = (timed_once(partial(scout.add, frame), clock)[0] for frame in frames)
    times = unpack, drawing, grounding, first, float(np.median(later))
    row(millions(snapshot.size), f"{len(snapshot.keyframes):,}", *map(ms, times))
    centre = np.mean(BLOCKS["handle"], axis=0)
    return [np.linalg.norm(part.pose[:3, 3] - centre) < SAME_PLACE for part in outcome.parts] == [True]
