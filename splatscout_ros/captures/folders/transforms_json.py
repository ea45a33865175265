"""`transforms.json`, as nerfstudio, instant-ngp and the NeRF Blender scenes write it."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.folders.shots import Shot, capture_of
from splatscout_ros.captures.folders.text_files import Matrix, as_array, natural_order, read_json, validated
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.sensors.lens import Lens
from splatscout_ros.settings.sensor import SensorSettings

SUFFIXES = (".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG", ".npy")
"""Tried in turn for a path that has none."""
PERSPECTIVE_MODELS = ("OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")
FISHEYE_MODEL = "OPENCV_FISHEYE"

Angle = Annotated[float, Field(gt=0, lt=math.pi)]


class Calibration(BaseModel):
    """The keys that describe a camera, at the top of the file or in a frame."""

    camera_model: str = "OPENCV"
    is_fisheye: bool = False
    w: int | None = None
    h: int | None = None
    fl_x: float | None = None
    fl_y: float | None = None
    camera_angle_x: Angle | None = None
    camera_angle_y: Angle | None = None
    cx: float | None = None
    cy: float | None = None
    k1: float = 0
    k2: float = 0
    k3: float = 0
    k4: float = 0
    p1: float = 0
    p2: float = 0
    distortion_params: tuple[float, float, float, float, float, float] | None = None

    def lens(self, width: int, height: int) -> Lens:
        """The lens, taking the image's size for the camera's if the file gives none."""
        width, height = self.w or width, self.h or height
        fx = _focal_length(self.fl_x, self.camera_angle_x, width)
        fy = _focal_length(self.fl_y, self.camera_angle_y, height)
        cx, cy = width / 2 if self.cx is None else self.cx, height / 2 if self.cy is None else self.cy
        intrinsics = Intrinsics(width, height, fx, fy or fx, cx, cy)
        k1, k2, k3, k4, p1, p2 = self.distortion_params or (self.k1, self.k2, self.k3, self.k4, self.p1, self.p2)
        if self.is_fisheye or self.camera_model.upper() == FISHEYE_MODEL:
            return Lens(intrinsics, (k1, k2, k3, k4), fisheye=True)
        if self.camera_model.upper() not in PERSPECTIVE_MODELS:
            raise BadInputError(f"camera_model '{self.camera_model}' is not supported; use OPENCV or {FISHEYE_MODEL}")
        if k4:
            raise BadInputError(f"k4 is {k4:g}, which has a meaning only if camera_model is {FISHEYE_MODEL}")
        return Lens(intrinsics, (k1, k2, p1, p2, k3))


class _Entry(Calibration):
    """A frame, with the file's own keys as its defaults."""

    file_path: str = Field(min_length=1)
    transform_matrix: Matrix
    depth_file_path: str | None = Field(None, validation_alias=AliasChoices("depth_file_path", "depth_path"))
    mask_path: str | None = None
    depth_unit_scale_factor: float = Field(
        0, ge=0, allow_inf_nan=False, validation_alias=AliasChoices("depth_unit_scale_factor", "integer_depth_scale")
    )

    @property
    def world_from_camera(self) -> Floats:
        return optical_pose(self.transform_matrix)


class _Document(BaseModel, extra="allow"):
    frames: list[dict[str, Any]]
    applied_transform: Matrix | None = None
    train_filenames: list[str] | None = None
    val_filenames: list[str] | None = None
    test_filenames: list[str] | None = None


def optical_pose(transform_matrix: Matrix) -> Floats:
    """The (4, 4) pose of the optical frame, from that of an OpenGL camera, which looks along -z with y up."""
    return as_array(transform_matrix) * (1, -1, -1, 1)


def open_transforms(path: Path, settings: SensorSettings) -> Capture:
    """The training frames, in the order of their names."""
    document = read_json(path, _Document)
    shots = _shots(path, document, settings)
    train = None if document.train_filenames is None else {_locate(path, name) for name in document.train_filenames}
    withheld = (document.test_filenames or []) + ((document.val_filenames or []) if train is None else [])
    test = {_locate(path, name) for name in withheld}
    for listed in (train or set(), test):
        if listed and listed.isdisjoint(shots):
            raise BadInputError(f"{path} lists {min(listed)} in a split, but no frame has a file_path of that split")
    unposed = sorted((train or set()) - shots.keys())
    capture = capture_of(
        path,
        [shot for image, shot in shots.items() if image not in test and (train is None or image in train)],
        settings,
        [UnusableFrameError("no pose", f"{image.name} is only in train_filenames") for image in unposed],
    )
    if document.applied_transform:
        capture.world_from_original = as_array(document.applied_transform)
    return capture


def open_test_frames(path: Path, settings: SensorSettings) -> Capture:
    """The frames of `test_filenames`, for scoring."""
    document = read_json(path, _Document)
    test = {_locate(path, name) for name in document.test_filenames or []}
    return capture_of(
        path, [shot for image, shot in _shots(path, document, settings).items() if image in test], settings
    )


def _shots(path: Path, document: _Document, settings: SensorSettings) -> dict[Path, Shot]:
    shots, locate = {}, partial(_locate, path)
    for index, frame in enumerate(document.frames):
        given = {key: value for key, value in frame.items() if value is not None}
        entry = validated((document.model_extra or {}) | given, _Entry, f"{path}, frame {index}")
        if not (entry.fl_x or entry.camera_angle_x):
            raise BadInputError(f"{path}, frame {index}: neither fl_x nor camera_angle_x is given")
        image = locate(entry.file_path)
        shots[image] = Shot(
            image,
            entry.lens,
            entry.world_from_camera if settings.camera_axes == "opengl" else as_array(entry.transform_matrix),
            depth=locate(entry.depth_file_path) if entry.depth_file_path else None,
            depth_scale=settings.depth_scale or entry.depth_unit_scale_factor,
            mask=locate(entry.mask_path) if entry.mask_path else None,
        )
    return {image: shots[image] for image in sorted(shots, key=natural_order)}


def _locate(document: Path, name: str) -> Path:
    path = document.parent / name.strip().replace("\\", "/")
    candidates = (Path(f"{path}{suffix}") for suffix in ("", *SUFFIXES))
    return next((candidate for candidate in candidates if candidate.is_file()), path)


def _focal_length(given: float | None, field_of_view: float | None, pixels: int) -> float:
    """Zero if neither is known."""
    return given or (pixels / 2 / math.tan(field_of_view / 2) if field_of_view else 0)
