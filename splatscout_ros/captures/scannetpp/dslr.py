"""The DSLR's images, fisheye or undistorted, with their masks and splits."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, Field

from splatscout_ros.captures.folders.text_files import Matrix, read_json, rigid
from splatscout_ros.captures.folders.transforms_json import Calibration, optical_pose
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry.arrays import Bools, Bytes
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.sensors import images
from splatscout_ros.sensors.lens import Lens

LAYOUTS = (
    ("resized_undistorted_images", "resized_undistorted_masks", "transforms_undistorted.json"),
    ("undistorted_images", "undistorted_anon_masks", "transforms_undistorted.json"),
    ("resized_images", "resized_anon_masks", "transforms.json"),
    ("original_images", "original_anon_masks", "transforms.json"),
)
"""Images, masks and cameras that belong together, best first."""
MESH_FROM_NERFSTUDIO = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])


@dataclass(frozen=True, eq=False)
class View:
    """One undistorted image."""

    name: str
    """The image's stem."""
    camera: Camera
    color: Bytes
    """(H, W, 3) RGB."""
    keep: Bools
    """(H, W), false where the image was anonymised."""


class _Entry(BaseModel):
    file_path: str
    transform_matrix: Matrix
    is_bad: bool = False


class _Cameras(Calibration):
    has_mask: bool = False
    frames: list[_Entry]
    test_frames: list[_Entry] = Field(default_factory=list)


class _Lists(BaseModel):
    train: list[str]
    test: list[str] = []


class Dslr:
    def __init__(self, folder: Path) -> None:
        layouts = [(folder / i, folder / m, folder / "nerfstudio" / c) for i, m, c in LAYOUTS]
        layout = next((each for each in layouts if each[0].is_dir() and each[2].is_file()), None)
        if layout is None:
            raise BadInputError(f"{folder} needs {LAYOUTS[0][0]} or {LAYOUTS[2][0]}, with its file in nerfstudio/")
        self._images, self._masks, document = layout
        cameras = read_json(document, _Cameras)
        self._lens, self._has_masks = _with_toolkit_target(cameras.lens(0, 0)), cameras.has_mask
        self._entries = {Path(entry.file_path).stem: entry for entry in cameras.frames + cameras.test_frames}
        train, test = ([entry.file_path for entry in split] for split in (cameras.frames, cameras.test_frames))
        if (folder / "train_test_lists.json").is_file():
            lists = read_json(folder / "train_test_lists.json", _Lists)
            train, test = lists.train, lists.test + test
        test_stems = {Path(name).stem for name in test}
        self.train, self.skipped = self._usable({Path(name).stem for name in train} - test_stems)
        self.test, _ = self._usable(test_stems)

    def camera(self, name: str) -> Camera:
        """The undistorted camera of an image, which is not read."""
        if name not in self._entries:
            raise UnusableFrameError("no pose", f"{name} has no pose in {self._images.parent}")
        stored = rigid(optical_pose(self._entries[name].transform_matrix), name)
        return Camera(self._lens.pinhole, MESH_FROM_NERFSTUDIO @ stored)

    def view(self, name: str) -> View:
        camera, entry = self.camera(name), self._entries[name]
        color = images.read_color(self._images / Path(entry.file_path).name)
        self._lens.fitted(color, name)
        mask = self._masks / f"{name}.png"
        keep = images.read_mask(mask) if self._has_masks or mask.is_file() else np.ones(color.shape[:2], bool)
        # Original images are brought down to the size at which the cameras are given.
        size = camera.intrinsics.width, camera.intrinsics.height
        color = cv2.resize(color, size, interpolation=cv2.INTER_AREA)
        keep = images.masked(np.ones(color.shape[:2], np.float32), keep) > 0
        return View(name, camera, self._lens.undistort_color(color), self._lens.undistort_mask(keep))

    def _usable(self, names: set[str]) -> tuple[list[str], list[UnusableFrameError]]:
        usable, skipped = [], []
        for name in sorted(names):
            if name not in self._entries:
                skipped.append(UnusableFrameError("no pose", name))
            elif self._entries[name].is_bad:
                skipped.append(UnusableFrameError("marked is_bad", name))
            else:
                usable.append(name)
        return usable, skipped


def _with_toolkit_target(lens: Lens) -> Lens:
    """A fisheye is undistorted to the camera that ScanNet++'s toolkit chooses, so both downloads give one camera."""
    if not lens.fisheye:
        return lens
    k = lens.intrinsics
    matrix = cv2.fisheye.estimateNewCameraMatrixForUndistortRectify(
        k.matrix, np.array(lens.coefficients), (k.width, k.height), np.eye(3), balance=0.0
    )
    target = Intrinsics(k.width, k.height, float(matrix[0, 0]), float(matrix[1, 1]), k.width / 2, k.height / 2)
    return replace(lens, target=target)
