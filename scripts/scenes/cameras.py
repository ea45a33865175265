"""Pinhole cameras and hand-held paths. Poses are `world_from_camera`, with OpenCV axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from .arrays import Floats, Vector, unit
from .prop import Z

Waypoint = tuple[Vector, Vector]
"""Where the camera is, and the point it looks at."""

OPENGL_FROM_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
METRES_PER_RADIAN = 0.9
"""When frames are spread along a path, a turn counts as this much travel."""
SWAY_M = 0.012
SWAY_RAD = 0.015


@dataclass(frozen=True)
class Pinhole:
    """A camera with square pixels and a central axis. The first pixel's centre is (0.5, 0.5)."""

    width: int
    """Pixels."""
    height: int
    """Pixels."""
    focal: float
    """Pixels."""

    @property
    def matrix(self) -> Floats:
        """(3, 3) intrinsics."""
        return np.array([[self.focal, 0, self.width / 2], [0, self.focal, self.height / 2], [0, 0, 1]])

    def rays(self) -> Floats:
        """Give (H, W, 3) directions through the pixel centres, with z = 1."""
        u, v = np.meshgrid(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        return np.stack([u, v, np.ones_like(u)], axis=-1) @ np.linalg.inv(self.matrix).T

    def nerfstudio_fields(self) -> dict[str, object]:
        """Give the intrinsics as a `transforms.json` spells them."""
        return {
            "camera_model": "PINHOLE",
            "w": self.width,
            "h": self.height,
            "fl_x": self.focal,
            "fl_y": self.focal,
            "cx": self.width / 2,
            "cy": self.height / 2,
        } | dict.fromkeys(("k1", "k2", "k3", "k4"), 0.0)


RGBD_CAMERA = Pinhole(640, 480, 520.0)


def looking(eye: Vector, direction: Vector, roll: float = 0.0) -> Floats:
    """Give the (4, 4) pose of an upright camera, rolled by `roll` radians."""
    forward = unit(direction)
    level = unit(np.cross(forward, Z))
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    world_from_camera = np.eye(4)
    world_from_camera[:3] = np.stack([right, np.cross(forward, right), forward, eye], axis=1)
    return world_from_camera


def hand_held(waypoints: Sequence[Waypoint], frames: int, rng: np.random.Generator) -> Floats:
    """Give (frames, 4, 4) poses, evenly spread on a smooth, gently swaying path."""
    eyes, targets = np.array(waypoints, dtype=float).transpose(1, 0, 2)
    x, y, z = unit(targets - eyes).T
    keys = np.column_stack([eyes, np.unwrap(np.arctan2(y, x)), np.arcsin(z), np.zeros(len(z))])
    steps = np.diff(keys, axis=0) * np.repeat([1, METRES_PER_RADIAN], 3)
    along = np.cumsum([0, *np.linalg.norm(steps, axis=1)])
    stations = np.linspace(0, along[-1], frames)
    waves = np.sin(stations[:, None] * rng.uniform(2, 5, 6) + rng.uniform(0, 2 * np.pi, 6))
    path = PchipInterpolator(along, keys)(stations) + waves * np.repeat([SWAY_M, SWAY_RAD], 3)
    return np.array([looking(eye, (np.cos(yaw), np.sin(yaw), np.tan(pitch)), roll) for *eye, yaw, pitch, roll in path])
