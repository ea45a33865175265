"""Noisy frames of the analytic room, from a camera that may carry things."""

import numpy as np
from support import room

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame

HELD = room.block((0, 0.04, 0.27), (0.06, 0.08, 0.06), room.GREEN)
"""In the camera's frame, as are the fingers."""


def fingers(opening=0.1):
    return [room.block((side * opening / 2, 0.05, 0.2), (0.02, 0.015, 0.09), (25, 25, 25)) for side in (-1, 1)]


def shot(number, eye, target, carried=(), blocks=None, sensor="", up=(0, 0, 1)):
    """A frame, and the (H, W) pixels that show what is carried."""
    camera = Camera(room.INTRINSICS, pose.look_at(eye, target, up))
    color, depth = room.shoot(camera, blocks or room.furniture())
    grain = 1 + 0.15 * np.sin(camera.unproject(room.INTRINSICS.pixel_centres(), depth) @ (31, 43, 17))
    color = (color * grain[..., None]).clip(0, 255).astype(np.uint8)
    own_color, own_depth = room.shoot(Camera(room.INTRINSICS, np.eye(4)), carried)
    own = (own_depth > 0) & ((own_depth < depth) | (depth == 0))
    color[own], depth[own] = own_color[own], own_depth[own]
    depth += np.random.default_rng(number).normal(0, 0.002, depth.shape).astype(np.float32) * depth**2
    return Frame(f"{number:05}", 10**9 + number * room.FRAME_NS, camera, color, depth, sensor), own


def sweep(count, step, carried=(), first=0, **options):
    """Past the cabinet, `step` radians at a time."""
    angles = ((number, number * step - 0.5) for number in range(first, first + count))
    eyes = ((number, (0.7 * np.sin(a), 0.8 - 0.75 * np.cos(a), 0.75)) for number, a in angles)
    return [shot(number, eye, (0, 0.8, 0.55), carried, **options) for number, eye in eyes]
