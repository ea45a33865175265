"""Processor time for each frame read from a capture: python benchmarks/capture_speed.py CAPTURE

The capture is also written as a compressed and a raw bag, which are read in turn. Processor time counts every
thread, and changes little when the machine is busy.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.geometry.reprojection import register
from splatscout_ros.settings.sensor import SensorSettings

RUNS = 3
BASELINE = pose.from_rotation(np.eye(3), (0.015, 0, 0))
"""From the depth camera of a RealSense D435 to its colour camera."""


def read(path: Path) -> int:
    return sum(1 for _ in open_capture(path, SensorSettings()))


def register_all(frames: list[Frame]) -> int:
    for frame in frames:
        assert frame.depth is not None
        source = frame.camera.resized(*frame.depth.shape[::-1])
        register(frame.depth, source, Camera(frame.camera.intrinsics, source.world_from_camera @ BASELINE))
    return len(frames)


def report(name: str, work: Callable[[], int]) -> None:
    times = []
    for _ in range(RUNS):
        start, count = time.process_time(), work()
        times.append((time.process_time() - start) / count)
    print(f"{name:24} {np.median(times) * 1000:5.1f} ms")


def main(source: Path) -> None:
    frames = [item for item in open_capture(source, SensorSettings()) if isinstance(item, Frame)]
    report("the capture", lambda: read(source))
    with tempfile.TemporaryDirectory() as folder:
        for name in ("compressed", "raw"):
            bag = Path(folder, name)
            write_bag(frames, bag, raw=name == "raw")
            report(f"{name} bag", partial(read, bag))
    report("registration, if needed", lambda: register_all(frames))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
