"""What a map's file says of the map, its submaps and their keyframes, as JSON."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, TypedDict
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, RootModel

from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe, Regions, unchanged
from splatscout_ros.mapping.pages import Page, PageFile
from splatscout_ros.mapping.store.header import Header
from splatscout_ros.mapping.submaps.submap import Submap

Point = tuple[float, float, float]
Matrix = Annotated[list[tuple[float, float, float, float]], Field(min_length=4, max_length=4)]


class Place(NamedTuple):
    """Of a page in the file."""

    offset: NonNegativeInt
    size: NonNegativeInt
    crc32: NonNegativeInt


class Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class KeyframeEntry(Entry):
    name: str
    stamp: int
    number: int
    sensor: str
    intrinsics: Intrinsics
    world_from_camera: Matrix
    camera_from_depth: Matrix
    depth_scale: PositiveFloat
    sharpness: float
    accuracy: Accuracy
    jpeg: Place
    depth_png: Place
    thumbnail: Place
    thumbnail_shape: tuple[PositiveInt, PositiveInt]
    changed: bytes
    robot_png: bytes
    regions: dict[str, tuple[Place, PositiveInt]]

    @classmethod
    def of(cls, keyframe: Keyframe, place: Callable[[Page], Place]) -> "KeyframeEntry":
        plain = "name", "stamp", "number", "sensor", "depth_scale", "sharpness", "accuracy", "robot_png"
        return cls(
            **{name: getattr(keyframe, name) for name in plain},
            intrinsics=keyframe.camera.intrinsics,
            world_from_camera=keyframe.camera.world_from_camera.tolist(),
            camera_from_depth=keyframe.camera_from_depth.tolist(),
            jpeg=place(keyframe.jpeg),
            depth_png=place(keyframe.depth_png),
            thumbnail=place(keyframe.small_depth),
            thumbnail_shape=keyframe.changed.shape,
            changed=np.packbits(keyframe.changed).tobytes() if keyframe.changed.any() else b"",
            regions={name: (place(each.page), each.columns) for name, each in keyframe.regions.copy().items()},
        )

    def keyframe(self, submap: int, page: Callable[[Place], Page]) -> Keyframe:
        changed = unchanged(self.thumbnail_shape)
        if self.changed:
            changed = np.unpackbits(np.frombuffer(self.changed, np.uint8))[: changed.size].reshape(changed.shape) > 0
        camera = Camera(self.intrinsics, np.array(self.world_from_camera))
        images = page(self.jpeg), page(self.depth_png), page(self.thumbnail), changed, self.robot_png
        registered = self.accuracy, self.depth_scale, np.array(self.camera_from_depth)
        regions = {name: Regions(page(place), columns) for name, (place, columns) in self.regions.items()}
        seen = self.name, self.stamp, camera, self.sharpness, *images
        return Keyframe(*seen, self.sensor, *registered, regions, self.number, submap)


KeyframeEntries = RootModel[list[KeyframeEntry]]


class SubmapEntry(Entry):
    number: NonNegativeInt
    revision: NonNegativeInt
    world_from_submap: Matrix
    start: Point
    bounds: tuple[Point, Point]
    gaussians: Place
    keyframes: Place
    """Of their `KeyframeEntries`."""
    keyframe_count: NonNegativeInt
    size: NonNegativeInt
    """Of all its pages, in bytes."""


class Identity(Entry):
    """What the index of every format holds."""

    map_id: str
    revision: NonNegativeInt
    frame_id: str
    newest_stamp: int
    next_id: NonNegativeInt


class Name(TypedDict):
    name: str
    stamp: int


class Index(Identity):
    origin: Point
    submaps: list[SubmapEntry]
    keyframes: list[Name]
    """Those of each submap in turn."""
    next_object: PositiveInt = 1
    objects: dict[Annotated[str, Field(pattern=r"^[a-z0-9_]+$")], tuple[Place, Place]] = Field(default_factory=dict)
    """Each one's record and part."""
    answers: dict[str, Annotated[tuple[Place, ...], Field(min_length=2)]] = Field(default_factory=dict)
    """Each one's record and parts."""


@dataclass
class Layout:
    """Where one file holds a map's pages and submaps."""

    header: Header
    live: int = 0
    """Bytes of the pages that its index leads to."""
    source: PageFile | None = None
    """That file, if the map was loaded from it."""
    offsets: WeakKeyDictionary[Page, int] = field(default_factory=WeakKeyDictionary)
    """Of the pages that have been saved to it since."""
    submaps: WeakKeyDictionary[Submap, SubmapEntry] = field(default_factory=WeakKeyDictionary)

    @property
    def waste(self) -> float:
        return 1 - self.live / self.header.end

    def offset_of(self, page: Page) -> int | None:
        return page.home[1] if page.home and page.home[0] is self.source else self.offsets.get(page)
