"""A map on disk: one safetensors file, so it holds data and no code. docs/maps.md describes the format.

The bytes go straight between the file and the map. The safetensors library takes whole tensors, which for a save
means three copies of the images, made while the node's other threads wait for the interpreter.
"""

import json
import math
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from splatscout_ros.atomic import check_replaceable, replacing
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import BLANK, Keyframe
from splatscout_ros.mapping.records import RECORD
from splatscout_ros.mapping.snapshot import MapSnapshot

FORMAT = "splatscout-map"
VERSION = 2
TENSORS = "gaussians", "index", "pictures"
"""In the order of the file."""
WORD = 8  # bytes that give the header's length, which is a multiple of them
DAMAGE = LookupError, OverflowError, RecursionError, TypeError, ValueError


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
    # Format 1 has none of the rest.
    changed_bytes: NonNegativeInt = 0
    robot_bytes: NonNegativeInt = 0
    sensor: str = ""
    accuracy: Accuracy = Accuracy()
    depth_scale: PositiveFloat = 1.0
    camera_from_depth: list[list[float]] = np.eye(4).tolist()
    regions_of: str = ""
    regions_shape: tuple[NonNegativeInt, NonNegativeInt] = 0, 0

    @property
    def sizes(self) -> tuple[int, ...]:
        """Of its images, in bytes."""
        thumbnail_bytes = 4 * self.sketch_shape[0] * self.sketch_shape[1]
        region_bytes = 2 * self.regions_shape[0] * self.regions_shape[1]
        return self.jpeg_bytes, self.depth_bytes, thumbnail_bytes, self.changed_bytes, self.robot_bytes, region_bytes


class _Index(BaseModel):
    map_id: str
    revision: NonNegativeInt
    frame_id: str
    newest_stamp: int
    next_id: NonNegativeInt
    min_spacing: float
    keyframes: list[_KeyframeEntry]


def check_target(path: Path) -> None:
    """Refuse a path that holds something other than a map, or a read-only one."""
    if path.exists() and not _is_map(path):
        raise BadInputError(f"{path} exists and is not a SplatScout map, so it is left as it is; choose another name")
    check_replaceable(path)


def save_map(snapshot: MapSnapshot, path: Path, force: bool = False) -> Path | None:
    """Write a map. Whatever happens, `path` afterwards holds the whole old map or the whole new one.

    An old map that this one does not continue is kept under another name, which is returned, unless `force`.
    """
    check_target(path)
    keyframes = [replace(each, regions=each.regions.copy()) for each in snapshot.keyframes]  # indexing goes on
    entries = [_entry(keyframe) for keyframe in keyframes]
    fields = {name: getattr(snapshot, name) for name in _Index.model_fields} | {"keyframes": entries}
    tensors: list[list[Any]] = [
        [np.ascontiguousarray(chunk).view(np.uint8) for chunk in snapshot.chunks],
        [_Index.model_validate(fields).model_dump_json().encode()],
        [blob for keyframe in keyframes for blob in _images(keyframe)],
    ]
    checksums = " ".join(map(_checksum, tensors))
    header = _header([sum(map(len, pieces)) for pieces in tensors], checksums, VERSION)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % WORD)
    aside = None

    def keep_the_old() -> None:
        nonlocal aside
        snapshot.lineage[checksums] = snapshot.revision
        if path.exists() and not force:
            aside = _set_aside(path.resolve(), snapshot)

    with replacing(path, keep_the_old) as file:
        file.write(len(text).to_bytes(WORD, "little") + text)
        file.writelines(piece for pieces in tensors for piece in pieces)
    return aside


def load_map(path: Path) -> MapSnapshot:
    if not path.exists():
        raise BadInputError(f"{path}: no such map")
    if not _is_map(path):
        raise BadInputError(f"{path} is not a SplatScout map; `splatscout map` makes one from a capture")
    try:
        with path.open("rb") as file:
            return _read_tensors(file, *_read_header(file))
    except DAMAGE as error:
        raise BadInputError(f"the map {path} is damaged: {str(error).splitlines()[0]}") from None


def _set_aside(path: Path, successor: MapSnapshot) -> Path | None:
    """Give the map at `path` a second name, unless `successor` continues it."""
    label = "unreadable"
    with suppress(BadInputError, *DAMAGE), path.open("rb") as file:
        sizes, checksums = _read_header(file)
        if successor.lineage.get(" ".join(checksums), math.inf) <= successor.revision:
            return None
        file.seek(sizes[0], os.SEEK_CUR)
        index = _Index.model_validate_json(file.read(sizes[1]))
        label = f"{re.sub(r'[^0-9a-z]', '', index.map_id)[:32]}-{index.revision}"
    names = (path.with_stem(f"{path.stem}-{label}{f'-{number}' if number else ''}") for number in count())
    aside = next(name for name in names if not name.exists() or name.samefile(path))
    try:
        aside.hardlink_to(path)
    except FileExistsError:  # A save that was killed got this far.
        pass
    except PermissionError:  # FAT has no hard links, so there `path` is missing until the new map takes its place.
        path.rename(aside)
    return aside


def _header(sizes: Sequence[int], checksums: str, version: int) -> dict[str, Any]:
    header: dict[str, Any] = {"__metadata__": {"format": FORMAT, "version": str(version), "crc32": checksums}}
    start = 0
    for name, size in zip(TENSORS, sizes, strict=True):
        shape = [size // RECORD.itemsize, RECORD.itemsize] if name == "gaussians" else [size]
        header[name] = {"dtype": "U8", "shape": shape, "data_offsets": [start, start + size]}
        start += size
    return header


def _read_header(file: BinaryIO) -> tuple[list[int], list[str]]:
    """The tensors' sizes in bytes, which fill the rest of the file, and their checksums."""
    length, rest = int.from_bytes(file.read(WORD), "little"), os.fstat(file.fileno()).st_size - WORD
    header = json.loads(file.read(min(length, rest)).decode())
    metadata = header["__metadata__"]
    if (version := int(metadata["version"])) > VERSION:
        raise BadInputError(f"{file.name} has map format {metadata['version']}; upgrade splatscout_ros to open it")
    sizes = [int(stop - start) for start, stop in (header[name]["data_offsets"] for name in TENSORS)]
    if header != _header(sizes, metadata["crc32"], max(version, 1)) or min(sizes) < 0 or length + sum(sizes) != rest:
        raise ValueError("its header does not fit its contents")
    return sizes, str(metadata["crc32"]).split()


def _read_tensors(file: BinaryIO, sizes: Sequence[int], checksums: Sequence[str]) -> MapSnapshot:
    gaussians, text = np.fromfile(file, np.uint8, sizes[0]), file.read(sizes[1])
    with ThreadPoolExecutor(1) as pool:
        first_checksum = pool.submit(_checksum, [gaussians])
        index = _Index.model_validate_json(text)
        if sum(sum(entry.sizes) for entry in index.keyframes) != sizes[2]:
            raise ValueError("its index does not fit its images")
        images = [[file.read(size) for size in entry.sizes] for entry in index.keyframes]
        others = _checksum([text]), _checksum(blob for blobs in images for blob in blobs)
    if [first_checksum.result(), *others] != checksums:
        raise ValueError("its checksum does not match")
    keyframes = tuple(map(_keyframe, index.keyframes, images))
    fields: dict[str, Any] = {**dict(index), "keyframes": keyframes, "chunks": (gaussians.view(RECORD),)}
    return MapSnapshot(**fields, lineage={" ".join(checksums): index.revision})


def _is_map(path: Path) -> bool:
    """Whether the file starts as a map does. A damaged map still counts, so it can be named and replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"format":{json.dumps(FORMAT)}'.encode() in file.read(512)[WORD:].partition(b"}")[0]


def _checksum(pieces: Iterable[Any]) -> str:
    return f"{reduce(lambda so_far, piece: zlib.crc32(piece, so_far), pieces, 0):08x}"


def _entry(keyframe: Keyframe) -> _KeyframeEntry:
    return _KeyframeEntry(
        name=keyframe.name,
        stamp=keyframe.stamp,
        intrinsics=keyframe.camera.intrinsics,
        world_from_camera=keyframe.camera.world_from_camera.tolist(),
        sharpness=keyframe.sharpness,
        jpeg_bytes=len(keyframe.jpeg),
        depth_bytes=len(keyframe.depth_png),
        sketch_shape=keyframe.changed.shape,
        changed_bytes=-(-keyframe.changed.size // 8),
        robot_bytes=len(keyframe.robot_png),
        sensor=keyframe.sensor,
        accuracy=keyframe.accuracy,
        depth_scale=keyframe.depth_scale,
        camera_from_depth=keyframe.camera_from_depth.tolist(),
        regions_of=next(iter(keyframe.regions), ""),
        regions_shape=next((each.shape for each in keyframe.regions.values()), (0, 0)),
    )


def _images(keyframe: Keyframe) -> tuple[Any, ...]:
    thumbnail, changed = keyframe.measured_thumbnail.astype("<f4").tobytes(), np.packbits(keyframe.changed).tobytes()
    regions = (np.ascontiguousarray(each, "<f2").ravel().view(np.uint8) for each in keyframe.regions.values())
    return keyframe.jpeg, keyframe.depth_png, thumbnail, changed, keyframe.robot_png, next(regions, b"")


def _keyframe(entry: _KeyframeEntry, images: Sequence[bytes]) -> Keyframe:
    jpeg, png, thumbnail, bits, robot, boxes = images
    camera = Camera(entry.intrinsics, np.array(entry.world_from_camera).reshape(4, 4))
    depths = np.frombuffer(thumbnail, "<f4").reshape(entry.sketch_shape)
    if bits:
        changed = np.unpackbits(np.frombuffer(bits, np.uint8))[: depths.size].reshape(depths.shape) > 0
    else:
        changed = _painted_out(jpeg, depths)
    seen = entry.sharpness, jpeg, png, depths, changed, robot
    registered = entry.accuracy, entry.depth_scale, np.array(entry.camera_from_depth).reshape(4, 4)
    regions = {entry.regions_of: np.frombuffer(boxes, "<f2").reshape(entry.regions_shape)} if boxes else {}
    return Keyframe(entry.name, entry.stamp, camera, *seen, entry.sensor, *registered, regions)


def _painted_out(jpeg: bytes, thumbnail: Floats) -> Bools:
    """Format 1 had no labels: it painted what had changed grey, and took its depth away."""
    color = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_4)
    color = cv2.resize(color, thumbnail.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return (cv2.inRange(color, (BLANK - 2,) * 3, (BLANK + 2,) * 3) > 0) & (thumbnail == 0)
