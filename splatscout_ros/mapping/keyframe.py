"""A frame kept with the map, for the VLM and SAM to look at. What the camera saw is never edited."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.geometry.reprojection import register
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.pages import Page

JPEG_QUALITY = 95
THUMBNAIL_SIDE = 80  # pixels
HIDDEN_BY = 0.04  # metres, and as much again for each metre of range: the thumbnail is too coarse for less
BLANK = 128  # the grey in which models see what has changed
ONE_CAMERA = 0.0015  # radians, and metres: colour and depth that are closer than this share their pixels


class Label(IntEnum):
    """What a keyframe's pixel shows."""

    MEASURED = 0
    NO_RETURN = 1
    ROBOT = 2
    """Or whatever else the capture's mask left out."""
    CHANGED = 3
    """Something that has since gone from there."""


class Regions(NamedTuple):
    """A table of float16."""

    page: Page
    columns: int

    @classmethod
    def of(cls, table: np.ndarray) -> "Regions":
        return cls(Page(table.astype("<f2").tobytes()), table.shape[1])

    def read(self) -> np.ndarray:
        return np.frombuffer(self.page.read(check=False), "<f2").reshape(-1, self.columns)


@dataclass(frozen=True, eq=False)
class Keyframe:
    name: str
    stamp: int
    camera: Camera
    """Of the colour image, as registered."""
    sharpness: float
    """Variance of the image's Laplacian: comparable between views of the same things."""
    jpeg: Page
    depth_png: Page
    """16-bit millimetres as measured, 0 where unknown."""
    small_depth: Page
    """`measured_thumbnail`."""
    changed: Bools
    """(h, w) the thumbnail's pixels that show something which has since gone."""
    robot_png: bytes = b""
    """Not zero where the depth shows the robot. Empty if it nowhere does."""
    sensor: str = ""
    """As `Frame.sensor`."""
    accuracy: Accuracy = field(default_factory=Accuracy)
    depth_scale: float = 1.0
    """True metres in a measured one."""
    camera_from_depth: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) where the depth was taken from, if the camera moved between the two images."""
    regions: dict[str, Regions] = field(default_factory=dict)
    """What a detector made of the photograph, under the detector's name. Copies at other poses share it."""
    number: int = 0
    """Grows from one keyframe of a map to the next."""
    submap: int = 0

    @classmethod
    def encode(
        cls, name: str, stamp: int, camera: Camera, color: Bytes, depth: Floats, robot: Bools | None = None
    ) -> "Keyframe":
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(color, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        png = cv2.imencode(".png", np.rint(np.where(depth < 65.5, depth, 0) * 1000).astype(np.uint16))[1]
        small = thumbnail_of(depth)
        mask = cv2.imencode(".png", robot.view(np.uint8))[1].tobytes() if robot is not None and robot.any() else b""
        pages = Page(jpeg.tobytes()), Page(png.tobytes()), Page(small.astype("<f4").tobytes())
        return cls(name, stamp, camera, sharpness(color), *pages, unchanged(small.shape), mask)

    def pages(self) -> list[Page]:
        return [self.jpeg, self.depth_png, self.small_depth, *(each.page for each in self.regions.copy().values())]

    def moved(self, new_from_old: Floats) -> "Keyframe":
        return replace(self, camera=self.camera.moved(new_from_old))

    def posed(self, world_from_depth: Floats, world_from_color: Floats, depth_scale: float) -> "Keyframe":
        camera = replace(self.camera, world_from_camera=world_from_color)
        camera_from_depth = camera.camera_from_world @ world_from_depth
        return replace(self, camera=camera, camera_from_depth=camera_from_depth, depth_scale=depth_scale)

    def photograph(self) -> Bytes:
        """(H, W, 3) RGB, as the camera saw it."""
        return cv2.cvtColor(_decode(self.jpeg.read(), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)

    def color(self) -> Bytes:
        """The photograph, with grey over what has since gone, so that no model finds it."""
        color = self.photograph()
        if self.changed.any():
            color[_resized(self.changed, color.shape)] = BLANK
        return color

    def measured_depth(self) -> Floats:
        """(h, w) metres as the camera measured them, at its own resolution; 0 where unknown or the robot."""
        depth = _decode(self.depth_png.read()) * np.float32(0.001)
        return depth * (_decode(self.robot_png) == 0) if self.robot_png else depth

    def depth(self) -> Floats:
        """(h, w) true metres from where the colour was taken, of what is still there; 0 elsewhere."""
        depth = self.measured_depth() * np.float32(self.depth_scale)
        if self.changed.any():
            depth[_resized(self.changed, depth.shape)] = 0
        if np.linalg.norm(pose.twist(self.camera_from_depth)) < ONE_CAMERA:
            return depth
        return register(depth, self.depth_camera.resized(*depth.shape[::-1]), self.camera)

    def labels(self) -> Bytes:
        """(h, w) the `Label` of each pixel of the measured depth."""
        labels = np.where(_decode(self.depth_png.read()) > 0, Label.MEASURED, Label.NO_RETURN).astype(np.uint8)
        if self.robot_png:
            labels[_decode(self.robot_png) > 0] = Label.ROBOT
        labels[_resized(self.changed, labels.shape)] = Label.CHANGED
        return labels

    def frame(self) -> Frame:
        return Frame(self.name, self.stamp, self.camera, self.color(), self.depth(), self.sensor)

    @cached_property
    def depth_camera(self) -> Camera:
        """At the thumbnail's size."""
        intrinsics = self.camera.intrinsics.resized(*self.changed.shape[::-1])
        return Camera(intrinsics, self.camera.world_from_camera @ self.camera_from_depth)

    @property
    def measured_thumbnail(self) -> Floats:
        """(h, w) the measured depth in metres and small, so that finding views needs no decoding or rendering."""
        return np.frombuffer(self.small_depth.read(check=False), "<f4").reshape(self.changed.shape)

    @property
    def thumbnail(self) -> Floats:
        """(h, w) true metres from `depth_camera`, of what is still there; 0 elsewhere."""
        return self.measured_thumbnail * np.float32(self.depth_scale) * ~self.changed

    @cached_property
    def unit_projection(self) -> Floats:
        """(3, 4) from the world to homogeneous positions in the image, which spans 0 to 1."""
        return self.camera.intrinsics.resized(1, 1).matrix @ self.camera.camera_from_world[:3]

    def sees(self, points: Floats) -> Bools:
        """(N,) which of (N, 3) world points are in the image, with nothing known or since gone in front of them."""
        where, depth, inside = self.depth_camera.locate(points)
        if not inside.any():
            return inside
        measured = self.thumbnail[where]
        return inside & ~self.changed[where] & ((measured == 0) | (depth - measured < HIDDEN_BY * (1 + depth)))


@cache
def unchanged(shape: tuple[int, int]) -> Bools:
    """`Keyframe.changed` where nothing has, shared by all keyframes."""
    nothing = np.zeros(shape, bool)
    nothing.flags.writeable = False
    return nothing


def thumbnail_of(depth: Floats) -> Floats:
    width, height = (max(round(THUMBNAIL_SIDE * side / max(depth.shape)), 1) for side in depth.shape[::-1])
    return cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def sharpness(color: Bytes) -> float:
    return float(cv2.meanStdDev(cv2.Laplacian(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.CV_16S))[1].item() ** 2)


def _decode(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags)


def _resized(mask: Bools, shape: tuple[int, ...]) -> Bools:
    return cv2.resize(mask.view(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
