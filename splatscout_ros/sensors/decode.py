"""Image, CompressedImage and CameraInfo messages as arrays and lenses. `topic` only names them in errors."""

from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageError, convert_color, is_compressed, to_cvtype

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.sensors import images
from splatscout_ros.sensors.gate import check_size
from splatscout_ros.sensors.images import DEPTH_HEADER
from splatscout_ros.sensors.lens import Lens, from_opencv
from splatscout_ros.sensors.rvl import decode_rvl
from splatscout_ros.settings.sensor import MAX_PIXELS

PNG_MAGIC = b"\x89PNG"
OPENCV_ORDER = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16"}
"""How colour is read from the encodings that name no channels."""
PLANAR_ENCODINGS = ("nv12", "nv21")
MOST_COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}


def color(message: Any, topic: str, max_pixels: int = MAX_PIXELS) -> Bytes:
    """(H, W, 3) RGB."""
    if not is_compressed(message):
        pixels, encoding = _raw(message, topic, max_pixels), OPENCV_ORDER.get(message.encoding, message.encoding)
    elif (encoding := message.format.partition(";")[0]).startswith("bayer"):
        pixels = images.decode(_bytes(message), topic, max_pixels=max_pixels)
    else:
        pixels = images.decode(_bytes(message), topic, images.COLOR_FLAGS, max_pixels)
        encoding = "rgb8" if "compressed rgb" in message.format else "bgr8"
    try:
        return np.ascontiguousarray(convert_color(pixels, encoding, "rgb8"))
    except (ImageError, cv2.error):
        raise UnusableFrameError("unknown encoding", f"{topic} has encoding '{encoding}', not a colour one") from None


def depth(message: Any, scale: float, topic: str, max_pixels: int = MAX_PIXELS) -> Floats:
    """(H, W) metres, 0 where unknown."""
    raw = (_compressed_depth if is_compressed(message) else _raw)(message, topic, max_pixels)
    return images.to_metres(raw, scale, topic)


def mask(message: Any, topic: str, max_pixels: int = MAX_PIXELS) -> Bools:
    """(H, W), true where the mask is zero and the frame may be used."""
    return cv2.inRange(color(message, topic, max_pixels), (0, 0, 0), (0, 0, 0)) > 0


def lens(info: Any, image: np.ndarray, rectified: bool, topic: str) -> Lens:
    """The lens of an (H, W, ...) image, after its CameraInfo's region of interest and binning."""
    matrix = np.reshape(info.k, (3, 3))
    if rectified and any(info.p):
        matrix = np.reshape(info.p, (3, 4))
    if not (matrix[0, 0] and matrix[1, 1]):
        raise UnusableFrameError("uncalibrated camera", f"K is all zero on {topic}; calibrate the camera")
    roi, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    width, height = (roi.width or info.width) // across, (roi.height or info.height) // down
    if image.shape[:2] != (height, width):
        raise UnusableFrameError(
            "wrong image size",
            f"{topic} describes {width}x{height} images, but they are {image.shape[1]}x{image.shape[0]}",
        )
    window = Box(roi.x_offset, roi.y_offset, roi.x_offset + width * across, roi.y_offset + height * down)
    intrinsics = from_opencv(info.width, info.height, matrix).window(window, width, height)
    model, coefficients = info.distortion_model, tuple(map(float, info.d))
    if rectified or not (model or any(coefficients)):
        return Lens(intrinsics)
    if model not in MOST_COEFFICIENTS or any(coefficients[MOST_COEFFICIENTS[model] :]):
        raise UnusableFrameError(
            "unknown distortion",
            f"{topic} has distortion model '{model}' with {len(coefficients)} coefficients; "
            f"use {', '.join(MOST_COEFFICIENTS)} or a rectified topic",
        )
    return Lens(intrinsics, coefficients[: MOST_COEFFICIENTS[model]], fisheye=model == "equidistant")


def _bytes(message: Any) -> Bytes:
    return np.frombuffer(message.data, np.uint8)


def _raw(message: Any, topic: str, max_pixels: int) -> np.ndarray:
    """An Image's pixels in its own encoding, without the padding of its rows."""
    check_size(message.width, message.height, topic, max_pixels)
    try:
        _, _, type_name, channels = to_cvtype(message.encoding)
    except ImageError:
        raise UnusableFrameError("unknown encoding", f"{topic} has unknown encoding '{message.encoding}'") from None
    dtype, data = np.dtype(type_name).newbyteorder(">" if message.is_bigendian else "<"), _bytes(message)
    rows = message.height * 3 // 2 if message.encoding in PLANAR_ENCODINGS else message.height
    row_bytes = message.width * channels * dtype.itemsize
    step = max(message.step, row_bytes)
    if not 0 < rows * row_bytes <= rows * step <= len(data):
        raise UnusableFrameError(
            "short buffer",
            f"{topic} has {len(data)} bytes for a {message.width}x{message.height} {message.encoding} image",
        )
    pixels = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes]).view(dtype)
    shape = (rows, message.width, channels) if channels > 1 else (rows, message.width)
    return pixels.astype(type_name, copy=False).reshape(shape)


def _compressed_depth(message: Any, topic: str, max_pixels: int) -> np.ndarray:
    data, start = _bytes(message), DEPTH_HEADER.size
    if data[: len(PNG_MAGIC)].tobytes() == PNG_MAGIC:
        return images.decode(data, topic, max_pixels=max_pixels)
    if "compressedDepth" not in message.format:
        raise UnusableFrameError(
            "lossy depth", f"{topic} is '{message.format}', and JPEG destroys depth; use compressedDepth or raw images"
        )
    if "rvl" in message.format:
        values = decode_rvl(data[start:], topic, max_pixels)
    else:
        values = images.decode(data[start:], topic, max_pixels=max_pixels)
    if not message.format.startswith("32F"):
        return values
    _, gain, offset = DEPTH_HEADER.unpack(data[:start].tobytes())
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values > 0, gain / (values.astype(np.float32) - offset), 0)
