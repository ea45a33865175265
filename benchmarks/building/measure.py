"""Maps a building of one size with true poses, asks about its first room, and saves and opens it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from benchmarks.patrol.floor import map_from_room
from benchmarks.patrol.scans import FRAMES, LENS, NAMES, Scan, Sighting
from benchmarks.timing import resident_megabytes, timed_once
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import NANOSECONDS, Frame
from splatscout_ros.grounding.goal import Goal, ImageBox
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

WARM_UP = "the sink"
QUESTIONS = (
    "the kettle",
    "the toaster",
    "the microwave",
    "the handle of the kettle",
    "the blue mug nearest the kettle",
    "the frying pan on the stove",
    "the leftmost knob of the stove",
    "the handle of the mug nearest the toaster",
)
BOXES = 6
REOPENINGS, MORE_FRAMES = 3, 4
PERIOD = NANOSECONDS // 4


class Found(NamedTuple):
    centre: Floats
    size: Floats
    gaussians: int
    spacing: float
    """The median distance from a Gaussian to the next, in metres."""


class Reply(NamedTuple):
    code: str
    seconds: float
    found: Found | None


@dataclass(frozen=True)
class Measures:
    """Times are medians in seconds, and memory is resident megabytes."""

    gaussians: int
    keyframes: int
    frame: float
    mapping_memory: float
    goal_memory: float
    boxes: dict[str, Reply]
    sentences: dict[str, Reply]
    opening: float
    saving: float


def measure(scenes: Path, cache: Path, rooms: int, every: int) -> Measures:
    """The first room is the only kitchen. The last of several is an office, so `frame` is always timed in one."""
    kitchen, *others = (Scan.read(scenes, name, cache) for name in NAMES)
    scans = [kitchen, *(others[(rooms - 1 - room) % 2] for room in range(1, rooms))]
    settings, stamps = Settings().updated({"goal.trace_megabytes": 0}), count(PERIOD, PERIOD)

    def frames(room: int, scan: Scan, indices: range = range(0, FRAMES, every)) -> Iterator[Frame]:
        for index in indices:
            camera, stamp = Camera(LENS, map_from_room(room, scan) @ scan.true_poses[index]), next(stamps)
            yield Frame(str(stamp), stamp, camera, *scan.images(index))

    scout, mapping_memory = Scout(settings), 0.0
    for room, scan in enumerate(scans):
        frame, memory = _map(scout, frames(room, scan))
        mapping_memory = max(mapping_memory, memory)

    encoder = scout.tools.index.encoder
    encoder.regions = partial(_cached_regions, encoder.regions, cache / "regions" / encoder.name)
    scout.index()
    scout.ground(WARM_UP)
    boxes = {goal.query: _ask(scout, goal) for goal in _box_goals(scout, kitchen, every)}
    goal_memory = resident_megabytes()
    sentences = {question: _ask(scout, Goal(question)) for question in QUESTIONS}
    goal_memory = max(goal_memory, resident_megabytes())

    sizes, openings, savings = (scout.snapshot().size, len(scout.snapshot().keyframes)), [], []
    with TemporaryDirectory() as folder:
        scout.save(path := Path(folder, "building.map"))
        for turn in range(REOPENINGS):
            del scout
            seconds, scout = timed_once(partial(Scout.open, path, settings))
            _map(scout, frames(rooms - 1, scans[-1], range(turn * MORE_FRAMES, (turn + 1) * MORE_FRAMES)))
            openings.append(seconds)
            savings.append(timed_once(partial(scout.save, path))[0])
    measures = Measures(*sizes, frame, mapping_memory, goal_memory, boxes, sentences, median(openings), median(savings))
    return measures if rooms > 1 else replace(measures, frame=_map(Scout(settings), frames(0, others[0]))[0])


def _map(scout: Scout, frames: Iterator[Frame]) -> tuple[float, float]:
    """The median seconds of a frame, and the most memory after one."""
    seconds, memory = zip(*((timed_once(partial(scout.add, f))[0], resident_megabytes()) for f in frames), strict=True)
    return median(seconds), max(memory)


def _cached_regions(encode: Callable[..., np.ndarray], folder: Path, image: Bytes, *scale: float) -> np.ndarray:
    """On disk, so that it takes no memory. Close-ups come with a scale, and are part of a goal's cost."""
    if scale:
        return encode(image, *scale)
    path = folder / f"{hashlib.sha256(image.tobytes()).hexdigest()}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(draft := path.with_suffix(".draft.npy"), encode(image))
        draft.replace(path)
    return np.load(path)


def _box_goals(scout: Scout, kitchen: Scan, every: int) -> list[Goal]:
    """For the handles and knobs that the first room's frames show most often, each in its nearest keyframe."""
    keyframes = {keyframe.stamp for keyframe in scout.snapshot().keyframes}
    views: dict[str, list[tuple[int, Sighting]]] = {}
    for number, sightings in enumerate(kitchen.sightings[::every], 1):
        for sighting in sightings:
            views.setdefault(sighting.part, []).append((number * PERIOD, sighting))
    often = sorted(views.values(), key=len, reverse=True)[:BOXES]
    best = (min(each, key=lambda view: (view[0] not in keyframes, view[1].distance)) for each in often)
    return [Goal(sighting.part, image_box=ImageBox(sighting.box, stamp=stamp)) for stamp, sighting in best]


def _ask(scout: Scout, goal: Goal) -> Reply:
    seconds, outcome = timed_once(partial(scout.ground, replace(goal, afresh=True)))
    if not outcome.parts:
        return Reply(outcome.code.name, seconds, None)
    part = outcome.parts[0]
    means = part.gaussians.means
    spacing = float(np.median(KDTree(means).query(means, k=2)[0][:, 1]))
    return Reply(outcome.code.name, seconds, Found(part.pose[:3, 3], part.size, len(means), spacing))
