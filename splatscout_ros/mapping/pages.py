"""Bytes that need not stay in memory: a submap's Gaussians, and a keyframe's images."""

import mmap
import os
import tempfile
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, reduce
from typing import Any, BinaryIO

from platformdirs import user_cache_path

from splatscout_ros.errors import DamagedMapError

LONGEST_READ = 1 << 30  # bytes


class PageFile:
    """Open for as long as a page lies in it, so it outlives its name."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name = file, name

    def read(self, offset: int, size: int) -> bytes:
        starts, end = range(offset, offset + size, LONGEST_READ), offset + size
        return b"".join(os.pread(self._file.fileno(), min(end - start, LONGEST_READ), start) for start in starts)

    def release(self, offset: int, size: int) -> None:
        """Those bytes are no longer needed."""

    def __del__(self) -> None:
        self._file.close()


class _SwapFile(PageFile):
    """Has no name, so it goes with the process. It is sparse, and takes only the disk of its live pages."""

    def __init__(self) -> None:
        folder = user_cache_path("splatscout", ensure_exists=True)
        super().__init__(tempfile.TemporaryFile(dir=folder), f"that is paged out to {folder}")  # noqa: SIM115
        self._lock = threading.Lock()

    def append(self, pieces: Sequence[Any]) -> int:
        with self._lock:
            end = self._file.seek(0, os.SEEK_END)
            offset = self._file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)
            self._file.writelines(pieces)
            self._file.flush()
        return offset

    def release(self, offset: int, size: int) -> None:
        with suppress(OSError, ValueError), mmap.mmap(self._file.fileno(), size, offset=offset) as view:
            view.madvise(mmap.MADV_REMOVE)


_swap_file = cache(_SwapFile)


class Page:
    """Immutable, and safe to read on one thread while another pages it out."""

    __slots__ = ("__weakref__", "_checksum", "_is_checked", "_pieces", "home", "size")

    def __init__(self, *pieces: Any) -> None:
        """`pieces` are bytes, or contiguous arrays of them."""
        self._pieces: tuple[Any, ...] | None = pieces
        self.size = sum(map(len, pieces))
        self.home: tuple[PageFile, int] | None = None
        """The file and the offset from which it can be read back."""
        self._checksum: int | None = None
        self._is_checked = True

    @classmethod
    def stored(cls, file: PageFile, offset: int, size: int, checksum: int) -> "Page":
        page = cls()
        page._pieces, page.size, page.home, page._checksum = None, size, (file, offset), checksum
        page._is_checked = False
        return page

    @property
    def is_in_memory(self) -> bool:
        return self._pieces is not None

    @property
    def checksum(self) -> int:
        if self._checksum is None:
            self._checksum = checksum(self.pieces())
        return self._checksum

    def pieces(self, check: bool = True) -> tuple[Any, ...]:
        """Without `check`, what comes from a map's file is compared with its checksum only the first time."""
        if (pieces := self._pieces) is not None:
            return pieces
        assert self.home
        file, offset = self.home
        data = file.read(offset, self.size)
        if self._checksum is not None and (check or not self._is_checked) and self._checksum != checksum([data]):
            raise DamagedMapError(file.name, "a checksum does not match")
        self._is_checked = True
        return (data,)

    def read(self, check: bool = True) -> bytes:
        return b"".join(self.pieces(check))

    def page_in(self) -> None:
        self._pieces = self.pieces()

    def page_out(self) -> None:
        """Raises OSError, and stays in memory, if the disk is full."""
        if self.home is None and self.size:
            self.home = _swap_file(), _swap_file().append(self.pieces())
        self._pieces = None if self.size else ()

    def __del__(self) -> None:
        if self.home:
            self.home[0].release(self.home[1], self.size)


def checksum(pieces: Sequence[Any]) -> int:
    return reduce(lambda so_far, piece: zlib.crc32(piece, so_far), pieces, 0)
