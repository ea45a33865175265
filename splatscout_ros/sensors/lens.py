"""Lens distortion and its removal."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Intrinsics

HALF_PIXEL = 0.5
"""OpenCV and ROS put the first pixel's centre at 0, and we put it here."""
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""REP 103: a body has x forward and z up; its optical frame has z forward and y down."""


@dataclass(frozen=True)
class Lens:
    """How an image was taken, and the pinhole image that is made from it."""

    intrinsics: Intrinsics
    coefficients: tuple[float, ...] = ()
    """In OpenCV's order: k1 k2 p1 p2 k3 k4 k5 k6, or k1 to k4 for a fisheye."""
    fisheye: bool = False
    """The equidistant model, which distorts even when its coefficients are zero."""
    target: Intrinsics | None = None
    """The projection after undistortion, if it is not `intrinsics`."""

    def __post_init__(self) -> None:
        k = self.intrinsics
        if (
            not np.isfinite([k.fx, k.fy, k.cx, k.cy, *self.coefficients]).all()
            or min(k.width, k.height, k.fx, k.fy) <= 0
        ):
            raise UnusableFrameError(
                "bad calibration",
                f"size {k.width}x{k.height} and focal lengths {k.fx:g}, {k.fy:g} must be positive, and all else finite",
            )

    @property
    def pinhole(self) -> Intrinsics:
        return self.target or self.intrinsics

    @property
    def distorts(self) -> bool:
        return self.fisheye or any(self.coefficients)

    def fitted(self, image: np.ndarray, name: str) -> "Lens":
        """This lens for an (H, W, ...) image that was scaled as a whole. Any other shape is refused."""
        (height, width), k = image.shape[:2], self.intrinsics
        if not k.has_shape_of(width, height):
            raise UnusableFrameError(
                "wrong image size", f"{name} is {width}x{height}, but its camera is {k.width}x{k.height}"
            )
        target = self.target and self.target.resized(width, height)
        return replace(self, intrinsics=k.resized(width, height), target=target)

    def undistort_box(self, box: Box) -> Box:
        """Where a box of the distorted image lies in the pinhole one, by the middles of its sides."""
        if not self.distorts:
            return box
        (x0, y0, x1, y1), (x, y) = box, box.centre
        points = np.array([[[x0, y], [x1, y], [x, y0], [x, y1]]], float) - HALF_PIXEL
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        moved = undistort(points, to_opencv(self.intrinsics), _coefficients(self), P=to_opencv(self.pinhole))
        return Box.around_points(moved.reshape(-1, 2) + HALF_PIXEL)

    def undistort_color(self, color: Bytes) -> Bytes:
        """(H, W, 3), black where the lens saw nothing."""
        return cv2.remap(color, *_source_pixels(self), cv2.INTER_LINEAR) if self.distorts else color

    def undistort_depth(self, depth: Floats) -> Floats:
        """(H, W), by nearest neighbour, so that no depth is made up between two surfaces."""
        return cv2.remap(depth, *_source_pixels(self), cv2.INTER_NEAREST) if self.distorts else depth

    def undistort_mask(self, keep: Bools) -> Bools:
        """(H, W), true where all that contributes to a pixel is kept."""
        return self.undistort_color(keep.astype(np.uint8) * 255) == 255


def from_opencv(width: int, height: int, matrix: Floats) -> Intrinsics:
    """The intrinsics of a (3, 3) or larger camera matrix in OpenCV's convention."""
    fx, fy, cx, cy = (float(matrix[index]) for index in ((0, 0), (1, 1), (0, 2), (1, 2)))
    return Intrinsics(width, height, fx, fy, cx + HALF_PIXEL, cy + HALF_PIXEL)


def to_opencv(intrinsics: Intrinsics) -> Floats:
    """The (3, 3) camera matrix in OpenCV's convention."""
    return replace(intrinsics, cx=intrinsics.cx - HALF_PIXEL, cy=intrinsics.cy - HALF_PIXEL).matrix


def _coefficients(lens: Lens) -> Floats:
    coefficients = np.zeros(4 if lens.fisheye else 14)
    coefficients[: len(lens.coefficients)] = lens.coefficients
    return coefficients


@lru_cache(maxsize=8)
def _source_pixels(lens: Lens) -> tuple[Floats, Floats]:
    """For each pinhole pixel, the (H, W) column and row in the distorted image."""
    build = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    size = lens.pinhole.width, lens.pinhole.height
    return build(
        to_opencv(lens.intrinsics), _coefficients(lens), np.eye(3), to_opencv(lens.pinhole), size, cv2.CV_32FC1
    )
