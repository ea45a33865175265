"""COLMAP's sparse models, text or binary. They hold no depth."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.folders.shots import Shot, capture_of
from splatscout_ros.captures.folders.text_files import natural_order, numbers, optional_library, read_rows
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.sensors.lens import Lens
from splatscout_ros.sensors.link import Sample
from splatscout_ros.settings.sensor import SensorSettings

MODEL_FOLDERS = ("sparse/0", "sparse", "colmap/sparse/0", "colmap", ".")
CAMERA_MODELS = {
    "SIMPLE_PINHOLE": (1, 0),
    "PINHOLE": (2, 0),
    "SIMPLE_RADIAL": (1, 1),
    "RADIAL": (1, 2),
    "OPENCV": (2, 4),
    "FULL_OPENCV": (2, 8),
    "SIMPLE_RADIAL_FISHEYE": (1, 1),
    "RADIAL_FISHEYE": (1, 2),
    "OPENCV_FISHEYE": (2, 4),
}
"""How many focal lengths come before the principal point, and how many of OpenCV's coefficients after it."""

Image = tuple[str, Lens, Floats]
"""A name, a lens and the (4, 4) `camera_from_world`."""


def find_model(path: Path) -> Path | None:
    folders = (path / name for name in MODEL_FOLDERS)
    return next((f for f in folders if (f / "cameras.bin").is_file() or (f / "cameras.txt").is_file()), None)


def open_colmap(model: Path, settings: SensorSettings) -> Capture:
    """The registered images of the model in this folder, in the order of their names."""
    images = list(_binary_images(model) if (model / "cameras.bin").is_file() else _text_images(model))
    if not images:
        raise BadInputError(f"the COLMAP model in {model} lists no images")
    folder = _image_folder(model)
    shots = [Shot(folder / name.replace("\\", "/"), lens, pose.invert(matrix)) for name, lens, matrix in images]
    return capture_of(model, sorted(shots, key=lambda shot: natural_order(shot.image)), settings)


def _binary_images(model: Path) -> Iterator[Image]:
    pycolmap = optional_library("pycolmap")
    pycolmap.logging.minloglevel = pycolmap.logging.Level.FATAL.value
    try:
        reconstruction = pycolmap.Reconstruction(model)
    except (ValueError, IndexError, RuntimeError, MemoryError) as error:
        raise BadInputError(f"{model} is not a whole COLMAP model: {' '.join(str(error).split())}") from None
    for image in reconstruction.images.values():
        if image.has_pose:
            camera = image.camera
            lens = _lens(camera.model.name, [camera.width, camera.height, *camera.params], str(model))
            yield image.name, lens, np.vstack([image.cam_from_world().matrix(), (0, 0, 0, 1)])


def _text_images(model: Path) -> Iterator[Image]:
    """Read here, since pycolmap silently loses an image whose empty line of points has been trimmed away."""
    lenses = {}
    for where, (camera_id, *fields) in read_rows(model / "cameras.txt"):
        lenses[camera_id] = _lens("".join(fields[:1]), fields[1:], where)
    for where, fields in read_rows(model / "images.txt"):
        if len(fields) % 3 == 0 and fields[-1].lstrip("-").isdecimal():
            continue  # The points of the image above.
        if len(fields) < 10 or fields[8] not in lenses:
            raise BadInputError(f"{where}: expected ID QW QX QY QZ TX TY TZ CAMERA NAME, with a camera in cameras.txt")
        qw, qx, qy, qz, x, y, z = numbers(fields[1:8], 7, where)
        sample = Sample(0, (x, y, z), (qx, qy, qz, qw))
        yield " ".join(fields[9:]), lenses[fields[8]], sample.matrix if sample.is_valid else np.full((4, 4), np.nan)


def _lens(name: str, values: Sequence[str | float], where: str) -> Lens:
    """`values` are the width, the height and the model's parameters."""
    if name not in CAMERA_MODELS:
        raise BadInputError(f"{where}: camera model '{name}' is not supported; run colmap image_undistorter")
    focals, coefficients = CAMERA_MODELS[name]
    width, height, *parameters = numbers(list(map(str, values)), 4 + focals + coefficients, where)
    if not (width.is_integer() and height.is_integer()):
        raise BadInputError(f"{where}: {width:g}x{height:g} is not a size in pixels")
    cx, cy, *distortion = parameters[focals:]
    intrinsics = Intrinsics(int(width), int(height), parameters[0], parameters[focals - 1], cx, cy)
    return Lens(intrinsics, tuple(distortion), fisheye=name.endswith("FISHEYE"))


def _image_folder(model: Path) -> Path:
    for root in (model, *model.resolve().parents[:3]):
        if (root / "images").is_dir():
            return root / "images"
    raise BadInputError(f"the COLMAP model in {model} has no folder named images in it or above it")
