"""Reads a map of format 1, which is one submap and has no labels, sensor or accuracy."""

import io
from itertools import accumulate

import cv2
import numpy as np
from pydantic import PositiveInt

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping.keyframe import BLANK, Keyframe
from splatscout_ros.mapping.pages import Page, PageFile
from splatscout_ros.mapping.records import RECORD
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store.entries import Entry, Identity, Matrix
from splatscout_ros.mapping.store.header import Header
from splatscout_ros.mapping.submaps.submap import Submap


class _KeyframeEntry(Entry):
    name: str
    stamp: int
    intrinsics: Intrinsics
    world_from_camera: Matrix
    sharpness: float
    jpeg_bytes: PositiveInt
    depth_bytes: PositiveInt
    sketch_shape: tuple[PositiveInt, PositiveInt]

    @property
    def sizes(self) -> tuple[int, int, int]:
        """Of its images, in bytes."""
        return self.jpeg_bytes, self.depth_bytes, 4 * self.sketch_shape[0] * self.sketch_shape[1]


class _Index(Identity):
    keyframes: list[_KeyframeEntry]


def read(file: PageFile, header: Header) -> MapSnapshot:
    places = zip(accumulate([header.start, *header.sizes[:-1]]), header.sizes, header.checksums.split(), strict=True)
    gaussians, text, images = (Page.stored(file, offset, size, int(crc, 16)).read() for offset, size, crc in places)
    index, rest = _Index.model_validate_json(text), io.BytesIO(images)
    if sum(sum(entry.sizes) for entry in index.keyframes) != len(images):
        raise ValueError("its index does not fit its images")
    keyframes = [_keyframe(entry, *map(rest.read, entry.sizes)) for entry in index.keyframes]
    submaps = (Submap.of(np.frombuffer(gaussians, RECORD), keyframes),) if gaussians or keyframes else ()
    return MapSnapshot(**{name: getattr(index, name) for name in Identity.model_fields}, submaps=submaps)


def painted_out(jpeg: bytes, thumbnail: Floats) -> Bools:
    """What had changed was painted grey, and lost its depth."""
    color = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_4)
    color = cv2.resize(color, thumbnail.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return (cv2.inRange(color, (BLANK - 2,) * 3, (BLANK + 2,) * 3) > 0) & (thumbnail == 0)


def _keyframe(entry: _KeyframeEntry, jpeg: bytes, png: bytes, thumbnail: bytes) -> Keyframe:
    camera = Camera(entry.intrinsics, np.array(entry.world_from_camera))
    changed = painted_out(jpeg, np.frombuffer(thumbnail, "<f4").reshape(entry.sketch_shape))
    return Keyframe(entry.name, entry.stamp, camera, entry.sharpness, Page(jpeg), Page(png), Page(thumbnail), changed)
