"""Whether the map's memory levels off, every goal is answered, and a frame's cost stays the same as the map grows.

    PYTHONPATH=test python -m benchmarks.soak

It maps the tests' analytic room, and grounds with their scripted stand-ins for SAM and the VLM.
"""

import argparse
import threading
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from support import room
from support.scripted import scripted_scout

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

SWEEP = 40  # frames
STAY = 500  # frames between one change of the room and the next


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def soak(frames: int, goals: int) -> None:
    """A noisy camera sweeps to and fro while the cube comes and goes, and goals arrive on another thread."""
    rng, scout, codes = (
        np.random.default_rng(0),
        scripted_scout(Settings().updated({"map.max_keyframes": 60})),
        Counter(),
    )
    sweeps = [room.frames(SWEEP, room.furniture(cube=present)) for present in (True, False)]
    noises = [rng.normal(0, 0.002, sweeps[0][0].depth.shape).astype(np.float32) for _ in range(17)]
    due = threading.Semaphore(0)

    def ask() -> None:
        for _ in range(goals):
            due.acquire()
            codes[scout.ground("the handle").code.name] += 1

    asker = threading.Thread(target=ask)
    asker.start()
    places = islice(cycle([*range(SWEEP), *reversed(range(SWEEP))]), frames)
    for number, (place, noise) in enumerate(zip(places, cycle(noises)), 1):
        frame = sweeps[number // STAY % 2][place]
        camera = frame.camera.moved(pose.from_rotation(np.eye(3), rng.normal(0, 0.001, 3)))
        scout.add(Frame(str(number), number * room.FRAME_NS, camera, frame.color, frame.depth + noise * frame.depth**2))
        if number % (frames // goals) == 0:
            due.release()
        if number % (frames // 10) == 0:
            now = scout.snapshot()
            held = f"{now.size:7} Gaussians {len(now.keyframes):3} keyframes"
            print(f"{number:6} frames {resident_megabytes():5.0f} MB {held}")
    asker.join()
    print(f"{codes.total()} of {goals} goals answered: {dict(codes)}")


def frame_cost(copies: int) -> tuple[int, float]:
    """The size of a map of so many rooms side by side, and the median processor time of a frame in the first, in ms."""
    scout, frames = Scout(), room.frames(SWEEP // 2)
    for copy in range(copies):
        shift = pose.from_rotation(np.eye(3), (8 * copy, 0, 0))
        for frame in frames:
            scout.add(replace(frame, camera=frame.camera.moved(shift)))
    times = []
    for frame in frames * 5:
        started = time.process_time()
        scout.add(frame)
        times.append(time.process_time() - started)
    return scout.snapshot().size, 1000 * float(np.median(times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    parser.add_argument("--goals", type=int, default=200)
    arguments = parser.parse_args()
    for rooms in (1, 10):
        print("{} Gaussians: {:.1f} ms a frame".format(*frame_cost(rooms)))
    soak(arguments.frames, arguments.goals)
