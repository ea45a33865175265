"""Makes a depth image fit to fuse, and says how finely each pixel's surface should be sampled."""

from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.vectors import inline, kernel

STEEPEST_SLOPE = 6.0  # depth per unit of sideways distance (80 degrees); anything steeper is a jump between surfaces
FLAT_SPACING = 0.006  # radians between Gaussians on a smooth surface; near an edge there is one to each pixel
NOISE_SPACING = 0.5  # the finest spacing, as a share of the depth's noise: finer would only sample the noise
EDGE_REACH = 3  # pixels
EDGE_MISFITS = 2.5  # how many times the misfit of surfaces an edge may be off sideways
FAR = np.float32(1e9)


class Measurement(NamedTuple):
    """A frame as the fusion kernels take it. Every image has the depth image's size."""

    depth: Floats
    """Metres, 0 where unknown."""
    nearest: Floats
    """The least known depth among each pixel and its eight neighbours; `FAR` if there is none."""
    least: Floats
    """The same within `EDGE_REACH` pixels, or as many as the misfit may displace an edge by."""
    stride: Bytes
    """The wanted distance between Gaussians, in pixels."""
    color: Bytes
    world_from_camera: Floats
    camera_from_world: Floats
    lens: tuple[float, float, float, float]
    """fx, fy, cx, cy."""
    noise: float
    """The depth's standard deviation at 1 m."""
    slack: float
    """As `Accuracy.slack`."""
    stamp: int

    def from_(self, camera: Camera) -> "Measurement":
        """The same images, where their camera has this pose."""
        world_from_camera = np.ascontiguousarray(camera.world_from_camera, np.float64)
        return self._replace(world_from_camera=world_from_camera, camera_from_world=camera.camera_from_world)


def in_range(depth: Floats, settings: MapSettings) -> Floats:
    return np.where((depth >= settings.min_range) & (depth <= settings.max_range), depth, 0).astype(np.float32)


def cleaned(depth: Floats, focal: float, noise: float) -> Floats:
    """(h, w) depth with its cracks closed and its flying pixels gone."""
    jump = STEEPEST_SLOPE / focal, noise
    return _drop_strays(_close_cracks(depth, jump), jump)


def measure(frame: Frame, depth: Floats, camera: Camera, accuracy: Accuracy, min_spacing: float) -> Measurement:
    """Of a frame whose cleaned `depth` was taken by `camera`, which is in the same world as the frame's own."""
    k = camera.intrinsics
    unknown_is_far = np.where(depth > 0, depth, FAR)
    wide, widest = np.ones((2 * EDGE_REACH + 1,) * 2, np.uint8), edge_window(accuracy, camera)
    extremes = cv2.erode(unknown_is_far, wide), cv2.dilate(unknown_is_far, wide)
    limits = max(round(FLAT_SPACING * k.fx), 1), min_spacing, float(k.fx)
    return Measurement(
        depth,
        cv2.erode(unknown_is_far, None),
        extremes[0] if len(widest) == len(wide) else cv2.erode(unknown_is_far, widest),
        _strides(depth, extremes, limits, (STEEPEST_SLOPE / k.fx, accuracy.depth_noise)),
        _color_over(depth, camera, frame),
        np.ascontiguousarray(camera.world_from_camera, np.float64),
        camera.camera_from_world,
        (float(k.fx), float(k.fy), float(k.cx), float(k.cy)),
        accuracy.depth_noise,
        accuracy.slack,
        frame.stamp,
    )


def edge_window(accuracy: Accuracy, camera: Camera) -> Bytes:
    """The square of pixels within which another frame may have put an edge."""
    reach = max(EDGE_REACH, round(EDGE_MISFITS * accuracy.misfit * camera.intrinsics.fx))
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def _color_over(depth: Floats, camera: Camera, frame: Frame) -> Bytes:
    """The frame's colour at the size of `depth`, slid by as much as the camera moved between the two."""
    size, sample = depth.shape[::-1], depth[::16, ::16]
    color, centre = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA), np.array([size]) / 2
    middle = camera.unproject(centre, np.median(sample[sample > 0] if sample.any() else [1.0], keepdims=True))
    x, y = np.rint(frame.camera.resized(*size).project(middle)[0] - centre)[0]
    slide = np.array([[1, 0, -x], [0, 1, -y]])
    return cv2.warpAffine(color, slide, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE) if x or y else color


@inline
def _step(depth: np.float32, jump: tuple[float, float]) -> np.float32:
    """The largest difference between neighbouring pixels of one surface."""
    return depth * (np.float32(jump[0]) + np.float32(2 * jump[1]) * depth)


@kernel
def _close_cracks(depth: Floats, jump: tuple[float, float]) -> Floats:
    """Fill the one-pixel lines that reprojection leaves, from the pair of opposite neighbours that agree best."""
    closed = depth.copy()
    for y in range(1, depth.shape[0] - 1):
        for x in range(1, depth.shape[1] - 1):
            if depth[y, x] > 0:
                continue
            best = FAR
            for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
                a, b = depth[y - dy, x - dx], depth[y + dy, x + dx]
                if a > 0 and b > 0 and abs(a - b) < min(best, _step(a, jump)):
                    best, closed[y, x] = abs(a - b), (a + b) / 2
    return closed


@kernel
def _drop_strays(depth: Floats, jump: tuple[float, float]) -> Floats:
    """Remove pixels that float between two surfaces, or that have no neighbour on their own."""
    kept = depth.copy()
    for y in range(1, depth.shape[0] - 1):
        above, row, below, out = depth[y - 1], depth[y], depth[y + 1], kept[y]
        for x in range(1, depth.shape[1] - 1):
            z, left, right, up, down = row[x], row[x - 1], row[x + 1], above[x], below[x]
            step = _step(z, jump)
            floats = (min(left, right) > 0) & (z - min(left, right) > step) & (max(left, right) - z > step)
            floats |= (min(up, down) > 0) & (z - min(up, down) > step) & (max(up, down) - z > step)
            alone = min(min(abs(z - left), abs(z - right)), min(abs(z - up), abs(z - down))) > step
            out[x] = 0 if floats | alone else z
    return kept


@kernel
def _strides(depth: Floats, extremes: tuple, limits: tuple[int, float, float], jump: tuple[float, float]) -> Bytes:
    """One pixel on the near side of an edge, where a silhouette is decided; the flat stride elsewhere."""
    (least, most), (flat, min_spacing, focal) = extremes, limits
    stride = np.empty(depth.shape, np.uint8)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            z = depth[y, x] if depth[y, x] > 0 else least[y, x]
            step = 1.5 * _step(z, jump)
            on_rim = (depth[y, x] > 0) & (most[y, x] - z > step) & (z - least[y, x] < step)
            finest = max(min_spacing / z, NOISE_SPACING * jump[1] * z) * focal
            stride[y, x] = int(min(max(1 if on_rim else flat, finest + 0.5), 64))
    return stride
