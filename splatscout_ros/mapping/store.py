"""A map on disk: one safetensors file, so it holds data and no code. docs/maps.md describes the format."""

import fcntl
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.records import RECORD
from splatscout_ros.mapping.snapshot import MapSnapshot

FORMAT = "splatscout-map"
VERSION = 1


class _KeyframeEntry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    name: str
    stamp: int
    intrinsics: Intrinsics
    world_from_camera: list[list[float]]
    sharpness: float
    jpeg_bytes: PositiveInt
    depth_bytes: PositiveInt
    sketch_shape: tuple[PositiveInt, PositiveInt]


class _Index(BaseModel):
    map_id: str
    revision: NonNegativeInt
    frame_id: str
    newest_stamp: int
    next_id: NonNegativeInt
    min_spacing: float
    keyframes: list[_KeyframeEntry]


def check_target(path: Path) -> None:
    """Refuse a path that holds something other than a map."""
    if path.exists() and not _is_map(path):
        raise BadInputError(f"{path} exists and is not a SplatScout map, so it is left as it is; choose another name")


def save_map(snapshot: MapSnapshot, path: Path) -> None:
    """Write a map. Whatever happens, `path` afterwards holds the whole old map or the whole new one."""
    check_target(path)
    entries = [_entry(keyframe) for keyframe in snapshot.keyframes]
    fields = {name: getattr(snapshot, name) for name in _Index.model_fields} | {"keyframes": entries}
    blobs = (blob for k in snapshot.keyframes for blob in (k.jpeg, k.depth_png, k.sketch.astype("<f4").tobytes()))
    tensors = {
        "gaussians": snapshot.records.view(np.uint8).reshape(-1, RECORD.itemsize),
        "index": np.frombuffer(_Index.model_validate(fields).model_dump_json().encode(), np.uint8),
        "pictures": np.frombuffer(b"".join(blobs), np.uint8),
    }
    data = safetensors.numpy.save(tensors, {"format": FORMAT, "version": str(VERSION), "crc32": _checksum(tensors)})
    with _replacing(path.resolve()) as file:
        file.write(data)


def load_map(path: Path) -> MapSnapshot:
    if not path.exists():
        raise BadInputError(f"{path}: no such map")
    if not _is_map(path):
        raise BadInputError(f"{path} is not a SplatScout map; `splatscout map` makes one from a capture")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata()
            if int(metadata["version"]) > VERSION:
                raise BadInputError(f"{path} has map format {metadata['version']}; upgrade splatscout_ros to open it")
            tensors = {name: file.get_tensor(name) for name in ("gaussians", "index", "pictures")}
        if _checksum(tensors) != metadata["crc32"]:
            raise ValueError("its checksum does not match")
        index = _Index.model_validate_json(tensors["index"].tobytes())
        keyframes = tuple(_keyframes(index.keyframes, tensors["pictures"]))
        records = tensors["gaussians"].reshape(-1).view(RECORD)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise BadInputError(f"the map {path} is damaged: {str(error).splitlines()[0]}") from None
    fields: dict[str, Any] = {**dict(index), "keyframes": keyframes, "chunks": (records,)}
    return MapSnapshot(**fields)


def _is_map(path: Path) -> bool:
    """Whether the file starts as a map does. A damaged map still counts, so it can be named and replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"format":{json.dumps(FORMAT)}'.encode() in file.read(512)[8:].partition(b"}")[0]


def _checksum(tensors: Mapping[str, np.ndarray]) -> str:
    return " ".join(f"{zlib.crc32(tensors[name].reshape(-1).data):08x}" for name in sorted(tensors))


def _entry(keyframe: Keyframe) -> _KeyframeEntry:
    return _KeyframeEntry(
        name=keyframe.name,
        stamp=keyframe.stamp,
        intrinsics=keyframe.camera.intrinsics,
        world_from_camera=keyframe.camera.world_from_camera.tolist(),
        sharpness=keyframe.sharpness,
        jpeg_bytes=len(keyframe.jpeg),
        depth_bytes=len(keyframe.depth_png),
        sketch_shape=keyframe.sketch.shape,
    )


def _keyframes(entries: list[_KeyframeEntry], pictures: np.ndarray) -> Iterator[Keyframe]:
    for entry in entries:
        ends = np.cumsum([entry.jpeg_bytes, entry.depth_bytes, 4 * np.prod(entry.sketch_shape)])
        jpeg, png, sketch, pictures = np.split(pictures, ends)
        camera = Camera(entry.intrinsics, np.reshape(entry.world_from_camera, (4, 4)))
        depths = np.frombuffer(sketch.tobytes(), "<f4").reshape(entry.sketch_shape)
        yield Keyframe(entry.name, entry.stamp, camera, entry.sharpness, jpeg.tobytes(), png.tobytes(), depths)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on the disk.

    The scratch name is fixed, so killed saves leave at most one file. A lock on the folder keeps two saves apart.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch, folder = path.with_name(f".{path.name}.saving"), os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
        os.fsync(folder)
    finally:
        scratch.unlink(missing_ok=True)
        os.close(folder)
