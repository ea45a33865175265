"""The pinhole camera. Axes are optical (x right, y down, z forward); the first pixel's centre is (0.5, 0.5)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.box import Box


@dataclass(frozen=True)
class Intrinsics:
    """An image's size and projection, in pixels. ROS and OpenCV give `cx` and `cy` smaller by 0.5."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def window(self, box: Box, width: int, height: int) -> "Intrinsics":
        """The projection of `box` cut from the image and resampled to `width` by `height`."""
        x, y = width / box.width, height / box.height
        return Intrinsics(width, height, self.fx * x, self.fy * y, (self.cx - box.x0) * x, (self.cy - box.y0) * y)

    def resized(self, width: int, height: int) -> "Intrinsics":
        return self.window(self.box, width, height)

    def has_shape_of(self, width: int, height: int) -> bool:
        """Whether an image of that size can be this one scaled as a whole, give or take a pixel."""
        return abs(width * self.height - height * self.width) <= max(self.width + self.height, width + height)

    def rays(self, pixels: Floats) -> Floats:
        """(..., 3) directions with z = 1 through (..., 2) pixel positions."""
        x, y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def pixel_centres(self) -> Floats:
        """(H, W, 2) positions, x first."""
        return np.stack(np.meshgrid(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5), axis=-1)


@dataclass(frozen=True, eq=False)
class Camera:
    intrinsics: Intrinsics
    world_from_camera: Floats
    """(4, 4) pose of the optical frame."""

    @cached_property
    def camera_from_world(self) -> Floats:
        return pose.invert(self.world_from_camera)

    @property
    def position(self) -> Floats:
        return self.world_from_camera[:3, 3]

    @property
    def forward(self) -> Floats:
        return self.world_from_camera[:3, 2]

    @property
    def body(self) -> Floats:
        """(4, 4) its pose with x forward, y left and z up."""
        return self.world_from_camera[:, [2, 0, 1, 3]] * (1, -1, -1, 1)

    def moved(self, new_from_old: Floats) -> "Camera":
        return replace(self, world_from_camera=new_from_old @ self.world_from_camera)

    def resized(self, width: int, height: int) -> "Camera":
        return replace(self, intrinsics=self.intrinsics.resized(width, height))

    def cropped(self, box: Box, zoom: float = 1.0) -> "Camera":
        """The camera that sees just `box`, with `zoom` new pixels to each old one."""
        size = max(round(box.width * zoom), 1), max(round(box.height * zoom), 1)
        return replace(self, intrinsics=self.intrinsics.window(box, *size))

    @property
    def turns_to_upright(self) -> int:
        """The anticlockwise quarter turns of the image, 0 to 3, that bring the world's +Z nearest to its top."""
        right, down = self.world_from_camera[2, :2]
        return round(math.atan2(right, -down) / (math.pi / 2)) % 4

    def turned(self, turns: int) -> "Camera":
        """The camera whose image is this one's after `np.rot90(image, turns)`."""
        k, world_from_camera = self.intrinsics, self.world_from_camera
        for _ in range(turns % 4):
            k = Intrinsics(k.height, k.width, k.fy, k.fx, k.cy, k.width - k.cx)
            world_from_camera = world_from_camera[:, [1, 0, 2, 3]] * (1, -1, 1, 1)
        return Camera(k, world_from_camera)

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """(N, 2) pixel positions and (N,) depths of (N, 3) world points. Positions mean nothing where depth <= 0."""
        local, k = pose.apply(self.camera_from_world, points), self.intrinsics
        depth = local[..., 2]
        return local[..., :2] / np.maximum(depth, 1e-6)[..., None] * (k.fx, k.fy) + (k.cx, k.cy), depth

    def unproject(self, pixels: Floats, depth: Floats) -> Floats:
        """(..., 3) world points at (..., 2) pixel positions and (...) depths."""
        return pose.apply(self.world_from_camera, self.intrinsics.rays(pixels) * depth[..., None])

    def locate(self, points: Floats) -> tuple[tuple[Ints, Ints], Floats, Bools]:
        """For (N, 3) world points: their rows and columns (0 if out of view), their depths, and which are in view."""
        pixels, depth = self.project(points)
        x, y = pixels.T
        inside = (depth > 0) & (x >= 0) & (y >= 0) & (x < self.intrinsics.width) & (y < self.intrinsics.height)
        return ((y * inside).astype(np.intp), (x * inside).astype(np.intp)), depth, inside

    def sample(self, image: np.ndarray, points: Floats) -> tuple[np.ndarray, Floats, Bools]:
        """As `locate`, with the values of this camera's (H, W) `image` (0 if out of view) for the positions."""
        where, depth, inside = self.locate(points)
        return image[where] * inside, depth, inside

    def surface(self, depth: Floats, where: Bools | None = None) -> Floats:
        """(N, 3) world points of the pixels of (H, W) `depth` that are known, and in `where` if it is given."""
        rows, columns = np.nonzero(depth > 0 if where is None else (depth > 0) & where)
        return self.unproject(np.column_stack([columns, rows]) + 0.5, depth[rows, columns])
