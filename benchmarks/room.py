"""A generated room of blocks, with any number of Gaussians and keyframes, in which the true masks are known."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping import records
from splatscout_ros.mapping.fusion import OPACITY, SCALE_PER_SPACING
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.models.mask import iou
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import Renderer, render, render_mask

INTRINSICS = Intrinsics(1752, 1168, 1200.0, 1200.0, 876.0, 584.0)
NEAR_VIEWS = 24
BLOCKS = {
    "room": ((-2.5, -2.0, 0.0), (2.5, 2.0, 2.6)),
    "cabinet": ((-0.6, 1.5, 0.1), (0.6, 1.9, 1.0)),
    "drawer": ((-0.3, 1.46, 0.6), (0.3, 1.495, 0.85)),
    "handle": ((-0.1, 1.4, 0.7), (0.1, 1.44, 0.74)),
    "table": ((-2.2, -1.6, 0.7), (-0.9, -0.7, 0.75)),
    "shelf": ((2.0, -1.5, 0.1), (2.4, 0.0, 2.0)),
}
"""Low and high corners, in metres."""
THINGS = {"handle": ("handle",), "drawer": ("drawer", "handle"), "cabinet": ("cabinet", "drawer", "handle")}


class Room:
    """Its first `NEAR_VIEWS` keyframes look at the cabinet, and the others anywhere."""

    def __init__(self, count: int, keyframes: int, renderer: Renderer, lens: Intrinsics = INTRINSICS) -> None:
        self.renderer, rng = renderer, np.random.default_rng(0)
        sides = [np.subtract(high, low) for low, high in BLOCKS.values()]
        spacing = np.sqrt(sum(2 * side @ np.roll(side, 1) for side in sides) / count)
        blocks = [Gaussians.concatenate(list(_faces(name, spacing, rng))) for name in BLOCKS]
        self._block = np.repeat(list(BLOCKS), [len(block) for block in blocks])
        self.gaussians = replace(Gaussians.concatenate(blocks), ids=np.arange(len(self._block)))
        grain = rng.integers(0, 12, (lens.height, lens.width, 3), np.uint8)
        with ThreadPoolExecutor() as pool:
            encoded = tuple(pool.map(partial(self._keyframe, grain), range(keyframes), _cameras(keyframes, lens, rng)))
        empty = MapSnapshot("map", next_id=len(self._block))
        self.snapshot = empty.holding(records.from_gaussians(self.gaussians, 0), encoded)

    def members(self, thing: str) -> Bools:
        return np.isin(self._block, THINGS[thing])

    def masks(self, thing: str, cameras: Sequence[Camera]) -> list[Bools]:
        members = self.members(thing)
        return [render_mask(self.renderer, self.gaussians, members, camera) for camera in cameras]

    def _keyframe(self, grain: Floats, number: int, camera: Camera) -> Keyframe:
        """The grain makes the image as slow to decode as a photograph. Depth has half its width and height."""
        height, width, _ = grain.shape
        drawn = render(self.renderer, self.gaussians, camera.resized(width // 2, height // 2))
        color = cv2.resize((drawn.color * 240).astype(np.uint8), (width, height)) + grain
        return Keyframe.encode(f"{number:04}", 0, camera, color, drawn.depth)


def likeness(scene: Scene, first: Selection, second: Selection) -> float:
    """The mean IoU of two answers, drawn in four of the near views."""
    cameras = [keyframe.camera for keyframe in scene.keyframes[3:24:6]]
    return float(np.mean([iou(scene.draw(first, camera), scene.draw(second, camera)) for camera in cameras]))


def _faces(name: str, spacing: float, rng: np.random.Generator) -> Iterator[Gaussians]:
    corners, paint = np.array(BLOCKS[name]), rng.uniform(0.2, 0.9, 3)
    for axis, side in product(range(3), range(2)):
        counts = np.maximum(np.rint(np.ptp(corners, axis=0) / spacing), 1).astype(int)
        lines = [np.linspace(low, high, 2 * n + 1)[1::2] for low, high, n in zip(*corners, counts, strict=True)]
        lines[axis] = corners[side, axis : axis + 1]
        means = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3)
        normal, count = np.eye(3)[axis] * (2 * side - 1) * (-1 if name == "room" else 1), len(means)
        yield Gaussians(
            means + rng.normal(0, spacing / 20, means.shape),
            np.tile(Rotation.align_vectors(normal, (0, 0, 1))[0].as_quat(), (count, 1)),
            np.full((count, 2), SCALE_PER_SPACING * spacing),
            np.full(count, OPACITY),
            paint + rng.uniform(-0.05, 0.05, (count, 3)),
            np.zeros(count),
        )


def _cameras(count: int, lens: Intrinsics, rng: np.random.Generator) -> Iterator[Camera]:
    for angle in np.linspace(-0.6, 0.6, NEAR_VIEWS):
        eye = 1.2 * np.sin(angle), 1.5 - 1.25 * np.cos(angle), 0.85 + 0.25 * np.sin(9 * angle)
        yield Camera(lens, pose.look_at(eye, (0, 1.5, 0.55)))
    for _ in range(count - NEAR_VIEWS):
        eye, turn = rng.uniform((-1.6, -1.4, 1.0), (1.6, 0.6, 1.8)), rng.uniform(0, 2 * np.pi)
        ahead = np.array([np.cos(turn), np.sin(turn), rng.uniform(-0.7, 0.2)])
        yield Camera(lens, pose.look_at(eye, eye + ahead))
