"""How files are written: whole or not at all, never over a read-only one, and by one owner at a time."""

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from splatscout_ros.errors import BadInputError

WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_replaceable(path: Path) -> None:
    """A rename ignores the permissions of the file that it replaces, so they are honoured here."""
    if path.exists() and not path.is_file():
        raise BadInputError(f"{path} is not a file, so it is left as it is")
    if path.exists() and not (path.stat().st_mode & WRITABLE and os.access(path, os.W_OK)):
        raise BadInputError(f"{path} is read-only, so it is left as it is")


@contextmanager
def replacing(path: Path, before_rename: Callable[[], object] = lambda: None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on the disk.

    The scratch name is fixed, so killed writes leave at most one file. A lock on the folder keeps two writers apart,
    and is still held during `before_rename`.
    """
    path = path.resolve()
    check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.saving")
    with _writing(path) as folder:
        try:
            with scratch.open("wb") as file:
                yield file
                sync(file)
            with suppress(OSError):  # There may be no old file, and FAT has no permissions.
                shutil.copymode(path, scratch)
            before_rename()
            scratch.replace(path)
            os.fsync(folder)
        finally:
            with suppress(OSError):
                scratch.unlink()


@contextmanager
def extending(path: Path) -> Iterator[BinaryIO]:
    """`path` itself, open to read and write, with the lock that `replacing` takes."""
    check_replaceable(path := path.resolve())
    with _writing(path), path.open("r+b") as file:
        yield file


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _writing(path: Path) -> Iterator[int]:
    """Holds the lock on the file's folder, whose descriptor it gives, and names the file in any error."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield folder
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        os.close(folder)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Be the one node or command that writes `path`, until the block or the process ends."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(file.fileno()), lock.stat())  # The last owner removes its file.
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:
            raise BadInputError(f"another splatscout node or command is writing {path}; choose another name")
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)
