"""Colour, depth and mask images, whether they come from files or from messages."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.sensors.gate import check_median_depth, check_size
from splatscout_ros.settings.sensor import MAX_PIXELS

MILLIMETRE = 0.001
SATURATED_DEPTH = 65535
DEPTH_HEADER = struct.Struct("<iff")
"""What compressedDepth puts before its PNG: a format, and the two numbers by which floats were quantised."""
COLOR_FLAGS = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
"""A calibration describes the pixels as they are stored, whatever EXIF says."""

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `decode` refuses such an image, in one line.


def decode(data: Bytes, name: str, flags: int = cv2.IMREAD_UNCHANGED, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The pixels of a JPEG, PNG or other image file's bytes, in OpenCV's channel order."""
    try:
        with suppress(OSError, ValueError), Image.open(io.BytesIO(data.data)) as header:  # It decodes nothing.
            check_size(*header.size, name, max_pixels)
        image = cv2.imdecode(data, flags)
    except Image.DecompressionBombError:
        raise UnusableFrameError("image too large", f"{name} has more pixels than sensor.max_pixels") from None
    except cv2.error:
        image = None
    if image is None:
        raise UnusableFrameError("damaged image", f"{name} cannot be decoded")
    return image


def read_color(path: Path, max_pixels: int = MAX_PIXELS) -> Bytes:
    """(H, W, 3) RGB."""
    return cv2.cvtColor(_read(path, "image", COLOR_FLAGS, max_pixels), cv2.COLOR_BGR2RGB)


def read_mask(path: Path, max_pixels: int = MAX_PIXELS) -> Bools:
    """(H, W), true where the mask is bright. A mask of zeros and ones is bright at one."""
    mask = _read(path, "mask", cv2.IMREAD_GRAYSCALE, max_pixels)
    return mask > mask.max() // 2


def read_depth(path: Path, scale: float, max_pixels: int = MAX_PIXELS) -> Floats:
    """(H, W) metres from an image or a NumPy file. See `to_metres`."""
    if path.suffix.lower() != ".npy":
        return to_metres(_read(path, "depth", cv2.IMREAD_UNCHANGED, max_pixels), scale, str(path))
    try:
        with _needed(path, "depth"):
            raw = np.asarray(np.lib.format.open_memmap(path, "r")).squeeze()
    except (ValueError, EOFError, OverflowError):
        raise UnusableFrameError("damaged image", f"{path} is not a whole NumPy array") from None
    if raw.ndim == 2:
        check_size(raw.shape[1], raw.shape[0], str(path), max_pixels)
    return to_metres(raw, scale, str(path))


def to_metres(raw: np.ndarray, scale: float, name: str) -> Floats:
    """(H, W) float32 metres, 0 where unknown. `scale` is metres in a unit; 0 means what REP 118 gives the type."""
    if raw.ndim != 2 or raw.dtype.itemsize == 1 or raw.dtype.kind not in "iuf":
        raise UnusableFrameError(
            "not depth", f"{name} is an 8-bit or colour image; depth must be one channel of 16-bit integers or floats"
        )
    scale = scale or (1.0 if raw.dtype.kind == "f" else MILLIMETRE)
    valid = (raw > 0) & (raw < SATURATED_DEPTH)
    depth = np.multiply(raw, scale, out=np.zeros(raw.shape, np.float32), where=valid, dtype=np.float32)
    advice = f" at {scale:g} m a unit; set sensor.depth_scale, to 0.001 for millimetres or 1 for metres"
    check_median_depth(depth, name, advice)
    return depth


def masked(depth: Floats, keep: Bools) -> Floats:
    """(h, w) depth, made unknown wherever it touches a pixel that an (H, W) mask of the same field does not keep."""
    if keep.shape != depth.shape:
        keep = cv2.resize((~keep).astype(np.float32), depth.shape[::-1], interpolation=cv2.INTER_AREA) == 0
    return depth * keep


def _read(path: Path, kind: str, flags: int, max_pixels: int) -> np.ndarray:
    with _needed(path, kind):
        return decode(np.fromfile(path, np.uint8), str(path), flags, max_pixels)


@contextmanager
def _needed(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnusableFrameError(f"missing {kind}", f"{path}: {error.strerror}") from None
