"""What a frame must be to enter a map, whether it comes from a topic, a file or a program."""

import math
from numbers import Integral

import numpy as np

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import Frame

FARTHEST = 1e8
"""Metres from the origin, along any axis: more than any frame on Earth has."""
NARROWEST, WIDEST = 1.0, 85.0
"""Degrees: the least field of view, and the most from the optical axis to an edge of the image."""
LONGEST_PIXEL = 4.0
"""The ratio of the two focal lengths that binning can explain."""
LEAST_SIDE = 16  # pixels
PLAUSIBLE_MEDIAN_DEPTH = (0.02, 50.0)
"""Metres. Outside this range the unit must be wrong."""


def check_frame(frame: Frame, max_pixels: int) -> None:
    """Raise UnusableFrameError unless the frame is finite, of the size that its camera states, and plausible."""
    name, k = f"the frame {frame.name}", frame.camera.intrinsics
    check_pose(frame.camera.world_from_camera, name)
    if frame.map_from_odom is not None:
        check_pose(frame.map_from_odom, f"the correction of {name}")
    check_size(k.width, k.height, name, max_pixels)
    _check_projection(k, name)
    if not (isinstance(frame.stamp, Integral) and abs(int(frame.stamp)) < 2**63):
        raise UnusableFrameError("bad stamp", f"the stamp of {name} is not a 64-bit integer of nanoseconds")
    if frame.color.shape != (k.height, k.width, 3) or frame.color.dtype != np.uint8:
        wanted = f"its camera needs uint8 {(k.height, k.width, 3)}"
        raise UnusableFrameError("wrong image size", f"the colour of {name} is {_form(frame.color)}, but {wanted}")
    if frame.depth is not None:
        _check_depth(frame, frame.depth, name, max_pixels)


def check_pose(matrix: Floats, name: str) -> None:
    if np.shape(matrix) != (4, 4) or not np.isfinite(matrix).all():
        raise UnusableFrameError("bad pose", f"the pose of {name} is not finite, or not 4x4")
    rotation = matrix[:3, :3]
    is_turn = np.abs(rotation).max() < 2 and np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.005
    if not is_turn or np.linalg.det(rotation) < 0 or np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
        raise UnusableFrameError("bad pose", f"the pose of {name} is scaled, sheared, mirrored or transposed")
    if (distance := np.abs(matrix[:3, 3]).max()) > FARTHEST:
        raise UnusableFrameError(
            "too far from the origin",
            f"{name} is {distance:.3g} m from the origin; give poses in metres",
        )


def check_size(width: int, height: int, name: str, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise UnusableFrameError(
            "image too large", f"{name} is {width}x{height}, more than sensor.max_pixels ({max_pixels:,})"
        )


def check_median_depth(depth: Floats, name: str, advice: str) -> None:
    sample = depth[::8, ::8]
    known = sample[np.isfinite(sample) & (sample > 0)]
    if known.size and not PLAUSIBLE_MEDIAN_DEPTH[0] <= (median := np.median(known)) <= PLAUSIBLE_MEDIAN_DEPTH[1]:
        raise UnusableFrameError("implausible depth", f"the median depth of {name} is {median:g} m{advice}")


def _check_projection(k: Intrinsics, name: str) -> None:
    reach, least = math.tan(math.radians(WIDEST)), math.radians(NARROWEST)
    for pixels, focal, centre in ((k.width, k.fx, k.cx), (k.height, k.fy, k.cy)):
        fits = abs(centre - pixels / 2) + pixels / 2 < reach * focal and focal * least < pixels
        if not (fits and focal < LONGEST_PIXEL * min(k.fx, k.fy)):
            raise UnusableFrameError(
                "bad calibration",
                f"no camera of {k.width}x{k.height} has the focal lengths {k.fx:g}, {k.fy:g} and the centre "
                f"{k.cx:g}, {k.cy:g} of {name}; give them in pixels",
            )


def _check_depth(frame: Frame, depth: Floats, name: str, max_pixels: int) -> None:
    if depth.ndim != 2 or depth.dtype.kind != "f":
        raise UnusableFrameError("not depth", f"the depth of {name} is {_form(depth)}, and must be (H, W) float metres")
    (height, width), k = depth.shape, frame.camera.intrinsics
    check_size(width, height, f"the depth of {name}", max_pixels)
    if min(width, height, k.width, k.height) < LEAST_SIDE:
        raise UnusableFrameError("image too small", f"{name} has an image with a side under {LEAST_SIDE} pixels")
    if not k.has_shape_of(width, height) or (frame.robot is not None and frame.robot.shape != depth.shape):
        raise UnusableFrameError(
            "wrong image size", f"the {width}x{height} depth of {name} does not fit its colour or its robot mask"
        )
    check_median_depth(depth, name, "; give it in metres")


def _form(array: np.ndarray) -> str:
    return f"{array.dtype} {array.shape}"
