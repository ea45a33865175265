"""RVL, the lossless depth code of A. D. Wilson (2017), as compressed_depth_image_transport frames it."""

import struct

import numpy as np

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Bytes, Ints
from splatscout_ros.sensors.gate import check_size

SIZE = struct.Struct("<II")
"""Width and height."""
LONGEST_NUMBER = 11  # nibbles, of three bits each


def decode_rvl(data: Bytes, topic: str, max_pixels: int) -> np.ndarray:
    """(H, W) uint16. The code alternates a count of zeros, a count of other pixels, and the step to each of those."""
    damaged = UnusableFrameError("damaged image", f"{topic} cannot be decoded as RVL")
    if len(data) < SIZE.size:
        raise damaged
    width, height = SIZE.unpack(data[: SIZE.size].tobytes())
    check_size(width, height, topic, max_pixels)
    numbers, pixels = _numbers(data[SIZE.size :]), np.zeros(width * height, np.uint16)
    is_step, is_known = np.zeros(len(numbers), bool), np.zeros(len(pixels), bool)
    read = filled = 0
    while filled < len(pixels) and read + 2 <= len(numbers):
        zeros, others = numbers[read : read + 2].tolist()
        is_step[read + 2 : read + 2 + others] = is_known[filled + zeros : filled + zeros + others] = True
        read, filled = read + 2 + others, filled + zeros + others
    if not 0 < filled == len(pixels) or read > len(numbers):
        raise damaged
    zigzag = numbers[is_step]
    pixels[is_known] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)
    return pixels.reshape(height, width)


def _numbers(data: Bytes) -> Ints:
    """Little-endian words hold nibbles from the top down. Each gives three bits, low ones first, and 8 if more come."""
    octets = data[: len(data) // 4 * 4].reshape(-1, 4)[:, ::-1]
    nibbles = np.stack([octets >> 4, octets & 15], axis=-1).ravel()
    lengths = np.diff(ends := np.flatnonzero(nibbles < 8), prepend=-1)
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, min(lengths.max(initial=0), LONGEST_NUMBER)):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
