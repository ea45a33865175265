"""COLMAP's sparse models, text or binary. They hold no depth."""

from pathlib import Path
from typing import Any

import numpy as np

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.datasets import Shot, capture_of, natural_order, optional_library
from splatscout_ros.captures.lens import Lens
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Intrinsics

MODEL_FOLDERS = ("sparse/0", "sparse", "colmap/sparse/0", "colmap", ".")
PERSPECTIVE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYE_MODELS = ("OPENCV_FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE")
"""In both groups, the parameters after the principal point are the first of OpenCV's coefficients."""


def find_model(path: Path) -> Path | None:
    folders = (path / name for name in MODEL_FOLDERS)
    return next((f for f in folders if (f / "cameras.bin").is_file() or (f / "cameras.txt").is_file()), None)


def open_colmap(model: Path) -> Capture:
    """The registered images of the model in this folder, in the order of their names."""
    pycolmap = optional_library("pycolmap")
    pycolmap.logging.minloglevel = pycolmap.logging.Level.FATAL.value
    try:
        reconstruction = pycolmap.Reconstruction(model)
    except (ValueError, IndexError, RuntimeError, MemoryError) as error:
        raise BadInputError(f"{model} is not a whole COLMAP model: {' '.join(str(error).split())}") from None
    folder = _image_folder(model)
    shots = [
        Shot(
            folder / image.name.replace("\\", "/"),
            _lens(image.camera, model),
            pose.invert(np.vstack([image.cam_from_world().matrix(), (0, 0, 0, 1)])),
        )
        for image in reconstruction.images.values()
        if image.has_pose
    ]
    return capture_of(model, sorted(shots, key=lambda shot: natural_order(shot.image)))


def _image_folder(model: Path) -> Path:
    for root in (model, *model.resolve().parents[:3]):
        if (root / "images").is_dir():
            return root / "images"
    raise BadInputError(f"the COLMAP model in {model} has no folder named images in it or above it")


def _lens(camera: Any, model: Path) -> Lens:
    name = camera.model.name
    if name not in PERSPECTIVE_MODELS + FISHEYE_MODELS:
        raise BadInputError(f"{model} has camera model {name}, which is not supported; run colmap image_undistorter")
    (fx, _, cx), (_, fy, cy), _ = camera.calibration_matrix().tolist()
    coefficients = tuple(float(camera.params[index]) for index in camera.extra_params_idxs())
    return Lens(Intrinsics(camera.width, camera.height, fx, fy, cx, cy), coefficients, name in FISHEYE_MODELS)
