"""The TUM RGB-D layout: rgb.txt, depth.txt and groundtruth.txt."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.folders.shots import Shot, capture_of
from splatscout_ros.captures.folders.text_files import numbers, read_numbers, read_rows, read_text
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.lens import Lens, from_opencv
from splatscout_ros.sensors.link import Link, Sample, TfError
from splatscout_ros.settings.sensor import SensorSettings

DEPTH_UNIT = 1 / 5000
KINECT_SIZE = 640, 480
KINECT_DEFAULT = 525.0, 525.0, 319.5, 239.5
KINECTS = {
    "1": (517.3, 516.5, 318.6, 255.3, 0.2624, -0.9531, -0.0054, 0.0026, 1.1633),
    "2": (520.9, 521.0, 325.1, 249.7, 0.2312, -0.7849, -0.0033, -0.0001, 0.9172),
    "3": (535.4, 539.2, 320.1, 247.6),
}
"""The benchmark's published fx fy cx cy and distortion, by the number after "freiburg"."""
UNCALIBRATED = "there is no calibration.txt with 'fx fy cx cy', and the sequence is not named after a freiburg camera"


def open_tum(folder: Path, settings: SensorSettings) -> Capture:
    """Each colour image with the nearest depth image, both posed at their own stamps."""
    lens, warnings = _calibration(folder)
    trajectory, depths = _trajectory(folder / "groundtruth.txt"), _index(folder / "depth.txt")
    max_gap = round(settings.max_tf_gap * NANOSECONDS)
    shots, skipped = [], []
    for stamp, image in _index(folder / "rgb.txt"):
        after = bisect_left(depths, (stamp,))
        depth_stamp, depth = min(depths[max(after - 1, 0) : after + 1], key=lambda entry: abs(entry[0] - stamp))
        if abs(depth_stamp - stamp) > settings.pair_tolerance * NANOSECONDS:
            skipped.append(UnusableFrameError("no depth", f"none within sensor.pair_tolerance of {image.name}"))
            continue
        try:
            world_from_camera = world_from_depth = trajectory.at(stamp, max_gap)
        except TfError as error:
            skipped.append(UnusableFrameError("no pose", str(error)))
            continue
        with suppress(TfError):
            world_from_depth = trajectory.at(depth_stamp, max_gap)
        scale = settings.depth_scale or DEPTH_UNIT
        shots.append(Shot(image, lens, world_from_camera, depth, scale, None, stamp, lens, world_from_depth))
    return capture_of(folder, shots, settings, skipped, warnings)


def _calibration(folder: Path) -> tuple[Callable[[int, int], Lens], list[str]]:
    own = folder / "calibration.txt"
    kinect = re.search(r"(?:freiburg|\bfr)([123])", f"{folder.resolve().name} {read_text(folder / 'rgb.txt')[:300]}")
    values = read_numbers(own, 4) if own.is_file() else KINECTS[kinect[1]] if kinect else KINECT_DEFAULT
    fx, fy, cx, cy, *coefficients = values

    def lens(width: int, height: int) -> Lens:
        if not own.is_file() and (width, height) != KINECT_SIZE:
            raise UnusableFrameError(
                "no calibration", f"{width}x{height} is not a Kinect's size; add {own}: fx fy cx cy"
            )
        return Lens(from_opencv(width, height, np.array([[fx, 0, cx], [0, fy, cy]])), tuple(coefficients))

    return lens, [] if own.is_file() or kinect else [f"assumed a Kinect's default intrinsics: {UNCALIBRATED}"]


def _index(path: Path) -> list[tuple[int, Path]]:
    entries = []
    for where, fields in read_rows(path):
        if len(fields) < 2:
            raise BadInputError(f"{where}: expected a timestamp, a space and a file name, not '{fields[0][:120]}'")
        entries.append((_stamp(fields[0], where), path.parent / " ".join(fields[1:]).replace("\\", "/")))
    if not entries:
        raise BadInputError(f"{path} lists no images")
    return sorted(set(entries))


def _trajectory(path: Path) -> Link:
    samples = []
    for where, fields in read_rows(path):
        _, x, y, z, qx, qy, qz, qw = numbers(fields, 8, where)
        sample = Sample(_stamp(fields[0], where), (x, y, z), (qx, qy, qz, qw))
        if sample.is_valid:
            samples.append(sample)
    if not samples:
        raise BadInputError(f"{path} holds no line of 'timestamp tx ty tz qx qy qz qw' with a unit quaternion")
    return Link("world", "camera", static=False, samples=sorted(samples))


def _stamp(text: str, where: str) -> int:
    seconds = numbers([text], 1, where)[0]
    if not (math.isfinite(seconds) and 0 <= seconds < 2**31):
        raise BadInputError(f"{where}: {text} is not a time in seconds")
    return int(Decimal(text) * NANOSECONDS)
