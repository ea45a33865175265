"""A photograph kept with the map, for the VLM and SAM to look at."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame

JPEG_QUALITY = 95
SKETCH_WIDTH = 80  # pixels
HIDDEN_BY = 0.04  # metres, and as much again for each metre of range: the sketch is too coarse for less


@dataclass(frozen=True, eq=False)
class Keyframe:
    name: str
    stamp: int
    camera: Camera
    sharpness: float
    """Variance of the picture's Laplacian: comparable between views of the same things."""
    jpeg: bytes
    depth_png: bytes
    """16-bit millimetres, 0 where unknown."""
    sketch: Floats
    """(h, w) float32: a small depth image, so that finding views needs no decoding or rendering."""

    @classmethod
    def encode(cls, name: str, stamp: int, camera: Camera, color: Bytes, depth: Floats) -> "Keyframe":
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(color, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        png = cv2.imencode(".png", np.rint(np.where(depth < 65.5, depth, 0) * 1000).astype(np.uint16))[1]
        return cls(name, stamp, camera, sharpness(color), jpeg.tobytes(), png.tobytes(), sketch_of(depth))

    def color(self) -> Bytes:
        """(H, W, 3) RGB."""
        return cv2.cvtColor(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)

    def depth(self) -> Floats:
        """(h, w) metres at the sensor's own resolution, 0 where unknown."""
        return cv2.imdecode(np.frombuffer(self.depth_png, np.uint8), cv2.IMREAD_UNCHANGED) * np.float32(0.001)

    def frame(self) -> Frame:
        return Frame(self.name, self.stamp, self.camera, self.color(), self.depth())

    @cached_property
    def sketch_camera(self) -> Camera:
        return self.camera.resized(*self.sketch.shape[::-1])

    def sees(self, points: Floats) -> Bools:
        """(N,) which of (N, 3) world points are in the picture with nothing known in front of them."""
        measured, depth, inside = self.sketch_camera.sample(self.sketch, points)
        return inside & ((measured == 0) | (depth - measured < HIDDEN_BY * (1 + depth)))


def sketch_of(depth: Floats) -> Floats:
    size = SKETCH_WIDTH, max(round(SKETCH_WIDTH * depth.shape[0] / depth.shape[1]), 1)
    return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)


def sharpness(color: Bytes) -> float:
    return float(cv2.meanStdDev(cv2.Laplacian(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.CV_16S))[1].item() ** 2)
