"""The iPhone's depth.bin, in each of its three encodings, read one frame at a time."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import lz4.block
import numpy as np

from splatscout_ros.errors import BadInputError, UnusableFrameError

LIDAR_SHAPE = 192, 256
"""The unframed encoding says nothing of its frames' size, so it must be the iPhone's own."""
MAX_FRAME_BYTES = 1920 * 1440 * 4
LENGTH_BYTES = 4
READ_BYTES = 1 << 16
HEADERLESS = -zlib.MAX_WBITS


def depth_frames(path: Path, aspect: float) -> Iterator[Callable[[], np.ndarray]]:
    """For each frame, a function that gives its (h, w) uint16 millimetres or float32 metres.

    `aspect` is the colour's width over its height. Frames that are skipped need not be decoded.
    """
    with path.open("rb") as file:
        first = next(_blocks(file), b"")
        file.seek(0)
        for unpack in (_inflate, _unpack_lz4):
            try:
                _decode(unpack, first, aspect, path)
            except UnusableFrameError:
                continue
            yield from (partial(_decode, unpack, block, aspect, path) for block in _blocks(file))
            return
        yield from (frame.copy for frame in _unframed(file, path))


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    while 0 < (length := int.from_bytes(file.read(LENGTH_BYTES), "little")) <= MAX_FRAME_BYTES:
        yield file.read(length)


def _inflate(block: bytes) -> np.ndarray:
    inflater = zlib.decompressobj(HEADERLESS)
    data = inflater.decompress(block, MAX_FRAME_BYTES + 1)
    return np.frombuffer(data if inflater.eof else b"", "<f4")


def _unpack_lz4(block: bytes) -> np.ndarray:
    return np.frombuffer(lz4.block.decompress(block, uncompressed_size=MAX_FRAME_BYTES), "<u2")


def _decode(unpack: Callable[[bytes], np.ndarray], block: bytes, aspect: float, path: Path) -> np.ndarray:
    with suppress(zlib.error, lz4.block.LZ4BlockError, ValueError):
        values = unpack(block)
        if height := round(math.sqrt(len(values) / aspect)):
            return values.reshape(height, round(height * aspect))
    raise UnusableFrameError("damaged depth", f"a frame of {path} cannot be decoded")


def _unframed(file: BinaryIO, path: Path) -> Iterator[np.ndarray]:
    inflater, size, frame = zlib.decompressobj(HEADERLESS), math.prod(LIDAR_SHAPE) * 4, b""
    while not inflater.eof:
        data = inflater.unconsumed_tail or file.read(READ_BYTES)
        try:
            more = inflater.decompress(data, size - len(frame))
        except zlib.error:
            raise BadInputError(f"{path} is damaged, or in none of ScanNet++'s three depth encodings") from None
        if not data and not more:
            return
        frame += more
        if len(frame) == size:
            yield np.frombuffer(frame, "<f4").reshape(LIDAR_SHAPE)
            frame = b""
