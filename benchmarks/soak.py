"""Whether the node's memory levels off, every goal is answered, and a frame's cost stays the same as the map grows.

    PYTHONPATH=test python -m benchmarks.soak

The node runs in a process of its own, with the tests' scripted stand-ins for SAM and the VLM. Their analytic room
reaches it over topics, and the goals through the action.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import numpy as np
from rclpy.task import Future
from ros.driver import PARAMETERS, REMAPPINGS, CameraDriver
from ros.harness import Peer, running_node
from support import room

from benchmarks.timing import resident_megabytes
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.ros.demo import isolate
from splatscout_ros.scout import Scout

SWEEP = 40  # frames
STAY = 500  # frames between one change of the room and the next
AHEAD = 50  # frames that may be on their way, which is fewer than the node's queue holds


def noisy_frames() -> Iterator[Frame]:
    """A camera sweeps to and fro while the cube comes and goes."""
    rng = np.random.default_rng(0)
    sweeps = [room.frames(SWEEP, room.furniture(cube=present)) for present in (True, False)]
    noises = [rng.normal(0, 0.002, sweeps[0][0].depth.shape).astype(np.float32) for _ in range(17)]
    for number, place, noise in zip(count(1), cycle([*range(SWEEP), *reversed(range(SWEEP))]), cycle(noises)):
        frame = sweeps[number // STAY % 2][place]
        camera = frame.camera.moved(pose.from_rotation(np.eye(3), rng.normal(0, 0.001, 3)))
        yield Frame(str(number), number * room.FRAME_NS, camera, frame.color, frame.depth + noise * frame.depth**2)


def soak(peer: Peer, frames: int, goals: int) -> None:
    """Frames flow as fast as the node maps them, and go on flowing during each goal."""
    driver, codes, running = CameraDriver(peer.node, 2 * AHEAD), Counter[str](), list[Future]()

    def await_result() -> None:
        codes.update(Code(peer.result_of(future).result.error_code).name for future in running)
        running.clear()

    def await_mapper(done: int) -> None:
        peer.expect(lambda: sum(int(n) for name, n in peer.status.values.items() if is_done(name)) >= done)

    peer.expect(driver.is_heard)
    for number, frame in zip(range(1, frames + 1), noisy_frames(), strict=False):
        await_mapper(number - AHEAD)
        driver.publish(frame)
        if number % (frames // goals) == 0:
            await_result()
            running.append(peer.send("the handle", afresh=True).get_result_async())
        if number % (frames // 10) == 0:
            held = "{gaussians:>7} Gaussians {keyframes:>3} keyframes".format_map(peer.status.values)
            print(f"{number:6} frames {resident_megabytes(peer.process.pid):5.0f} MB {held}", flush=True)
    await_result()
    await_mapper(frames)
    print(f"{peer.value('posed')} of {frames} frames mapped; {codes.total()} of {goals} goals answered: {dict(codes)}")


def is_done(count_name: str) -> bool:
    return count_name.startswith(("posed", "dropped"))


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
    isolate()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder  # for the goals' traces
        with running_node(Path(folder), PARAMETERS | {"node.display_period": 2.0}, REMAPPINGS) as node:
            soak(node, arguments.frames, arguments.goals)
