"""Fuses a real capture and renders its held-out frames, with the product and with Open3D."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.cpu.voxels import Voxels
from benchmarks.timing import Clock, heading, ms, row, timed, timed_once
from splatscout_ros.captures.folders.transforms_json import open_test_frames, open_transforms
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats import threads
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.renderer import render

MAX_RANGE = 4.0  # metres, for both maps and for the depth that judges them
WARM_UP = 5  # frames
SAME_DEPTH = 0.01  # metres: the most that the median difference between the two maps' depths may be


class Lounge:
    """Both maps of one capture. Frames are decoded beforehand, and each side takes all of them in turn."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        settings, self._clock = Settings().updated({"map.max_range": MAX_RANGE}), clock
        frames = list(open_transforms(folder / "transforms.json", settings.sensor))
        self._tests = list(open_test_frames(folder / "transforms.json", settings.sensor))
        scout, self._voxels, inputs = Scout(settings), Voxels(MAX_RANGE), list(map(Voxels.prepared, frames))
        for frame in frames[:WARM_UP]:
            scout.add(frame)
        scout.reset()
        self._ours = np.mean([timed_once(partial(scout.add, frame), clock)[0] for frame in frames])
        self._theirs = np.mean([timed_once(partial(self._voxels.add, *each), clock)[0] for each in inputs])
        self._snapshot = scout.snapshot()
        for frame in self._tests:  # a ray cast that has to grow its buffer leaves holes
            self._voxels.render(frame.camera)

    def fusion_table(self) -> bool:
        images = sum(page.size for k in self._snapshot.keyframes for page in k.pages())
        our_bytes, their_bytes = self._snapshot.records.nbytes + images, self._voxels.bytes
        ours, theirs = self._depths(self._render), self._depths(self._voxels.render)
        heading("Map", "A frame", "Memory", "Median depth error", "Coverage")
        row("Open3D at 5 mm", ms(self._theirs), f"{their_bytes / 1e6:.0f} MB", *self._scores(theirs))
        name = f"Ours: {self._snapshot.size:,} Gaussians, {len(self._snapshot.keyframes)} keyframes"
        row(name, ms(self._ours), f"{our_bytes / 1e6:.0f} MB", *self._scores(ours))
        row("Open3D over ours", f"{self._theirs / self._ours:.2f}", f"{their_bytes / our_bytes:.2f}", "", "")
        return _median_difference(ours, theirs) < SAME_DEPTH

    def render_table(self) -> bool:
        theirs, their_depths = timed(partial(self._depths, self._voxels.render), self._clock, runs=2)
        ours, our_depths = timed(partial(self._depths, self._render), self._clock)
        with patch.object(threads, "WORKERS", 1):
            alone, lone_depths = timed(partial(self._depths, self._render), self._clock)
        heading("Renderer", "Threads", "A frame", "Over the last row", "Median depth difference from it")
        for name, count, seconds, depths in (
            ("Open3D's ray casting", threads.WORKERS, theirs, their_depths),
            ("Ours", 1, alone, lone_depths),
            ("Ours", threads.WORKERS, ours, our_depths),
        ):
            difference = f"{_median_difference(depths, our_depths) * 1000:.1f} mm"
            row(name, count, ms(seconds / len(depths)), f"{seconds / ours:.2f}", difference)
        return _median_difference(their_depths, our_depths) < SAME_DEPTH and np.array_equal(lone_depths, our_depths)

    def _depths(self, draw: Callable[[Camera], tuple[Floats, Floats]]) -> list[Floats]:
        return [draw(frame.camera)[1] for frame in self._tests]

    def _render(self, camera: Camera) -> tuple[Floats, Floats]:
        drawn = render(CpuRaster, self._snapshot.gaussians, camera)
        return drawn.color, drawn.depth

    def _scores(self, depths: Sequence[Floats]) -> tuple[str, str]:
        measured = np.array([frame.depth * (frame.depth <= MAX_RANGE) for frame in self._tests])
        coverage = np.mean(np.array(depths)[measured > 0] > 0)
        return f"{_median_difference(depths, measured) * 1000:.2f} mm", f"{coverage:.1%}"


def _median_difference(first: Sequence[Floats], second: Sequence[Floats]) -> float:
    """Between two sets of depth images, where both are known."""
    return float(np.median(np.abs(np.subtract(first, second))[np.minimum(first, second) > 0]))
