"""ScanNet's frames, as its SensReader exports them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.folders.shots import Shot, capture_of
from splatscout_ros.captures.folders.text_files import natural_order, read_numbers
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.lens import Lens, from_opencv
from splatscout_ros.settings.sensor import SensorSettings

FRAME_RATE = 30
OFF_CENTRE = 0.1
"""A principal point farther from the middle, as a share of the image, shows that the image was resized."""


def open_scannet(folder: Path, settings: SensorSettings) -> Capture:
    color_lens, depth_lens = _lens(folder, "color"), _lens(folder, "depth")
    images = [file for file in (folder / "color").iterdir() if file.stem.isdecimal()]
    shots, skipped = [], []
    for image in sorted(images, key=natural_order):
        try:
            world_from_camera = _matrix(folder / "pose" / f"{image.stem}.txt")
        except (BadInputError, FileNotFoundError) as error:
            skipped.append(UnusableFrameError("no pose", str(error)))
            continue
        stamp = NANOSECONDS + int(image.stem) * NANOSECONDS // FRAME_RATE
        depth = folder / "depth" / f"{image.stem}.png"
        shots.append(
            Shot(image, color_lens, world_from_camera, depth, settings.depth_scale, stamp=stamp, depth_lens=depth_lens)
        )
    return capture_of(folder, shots, settings, skipped)


def _lens(folder: Path, kind: str) -> Callable[[int, int], Lens]:
    """The files give no size, so the lens is a function of the image's."""
    subset = folder / f"intrinsics_{kind}.txt"  # Where the scannet_frames_25k download keeps it.
    path = subset if subset.is_file() else folder / "intrinsic" / f"intrinsic_{kind}.txt"
    matrix = _matrix(path)

    def lens(width: int, height: int) -> Lens:
        k = from_opencv(width, height, matrix)
        if max(abs(k.cx / width - 0.5), abs(k.cy / height - 0.5)) > OFF_CENTRE:
            raise UnusableFrameError(
                "wrong image size", f"{path} is not for {width}x{height} images; export them at their own size"
            )
        return Lens(k)

    return lens


def _matrix(path: Path) -> Floats:
    return np.reshape(read_numbers(path, 16), (4, 4))
