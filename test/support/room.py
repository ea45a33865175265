"""A tiny analytic room: a grey floor and wall, and a blue cabinet with a red bar handle. Its depth is exact."""

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame

INTRINSICS = Intrinsics(320, 240, 300.0, 300.0, 160.0, 120.0)
RED, BLUE, GREEN = (220, 30, 30), (40, 70, 200), (30, 190, 60)
HANDLE_CENTRE = np.array([0.0, 0.765, 0.5])
"""Of the bar. The part's box reaches on to the cabinet's face at y = 0.8, so its centre is 14 mm further."""
HANDLE_BOX_CENTRE = np.array([0.0, 0.7785, 0.5])
CUBE_CENTRE = np.array([0.15, 0.95, 0.74])
FRAME_NS = 100_000_000


def block(centre, size, color):
    return np.subtract(centre, np.divide(size, 2)), np.add(centre, np.divide(size, 2)), color


SCREEN = block((0, 0.38, 0.6), (1.6, 0.02, 0.6), (90, 90, 90))
"""It hides the handle from every camera."""


def furniture(pulled=0.0, handle=True, cube=True):
    """The room's blocks, with the drawer `pulled` out by so many metres."""
    out = np.array([0, -pulled, 0])
    blocks = [
        block((0, 0.5, -0.05), (4, 4, 0.1), (150, 140, 120)),
        block((0, 1.35, 1), (4, 0.1, 2), (200, 200, 195)),
        block((0, 1.06, 0.35), (0.7, 0.48, 0.7), BLUE),
        block(np.add((0, 1.0, 0.5), out), (0.5, 0.4, 0.24), (70, 100, 220)),
    ]
    if handle:
        blocks.append(block(HANDLE_CENTRE + out, (0.16, 0.016, 0.016), RED))
        blocks += [block(np.add((x, 0.785, 0.5), out), (0.012, 0.03, 0.012), RED) for x in (-0.07, 0.07)]
    return [*blocks, block(CUBE_CENTRE, (0.08, 0.08, 0.08), GREEN)] if cube else blocks


def shoot(camera, blocks):
    """Colour and depth."""
    rays = camera.intrinsics.rays(camera.intrinsics.pixel_centres())
    return cast(camera.position, pose.rotate(camera.world_from_camera, rays), blocks)


def cast(eye, rays, blocks):
    """The colour that each of (H, W, 3) rays meets, and how many of its lengths away."""
    inverse = np.moveaxis(1 / (rays + 1e-12), -1, 0).astype(np.float32)
    depth = np.full(rays.shape[:2], np.inf, np.float32)
    color = np.zeros((*depth.shape, 3), np.uint8)
    for low, high, paint in blocks:
        first, second = (inverse * (corner - eye).astype("f4")[:, None, None] for corner in (low, high))
        enter, leave = np.minimum(first, second).max(axis=0), np.maximum(first, second).min(axis=0)
        hit = (enter < leave) & (enter > 0) & (enter < depth)
        depth[hit], color[hit] = enter[hit], paint
    return color, np.where(np.isfinite(depth), depth, 0).astype(np.float32)


def cameras(count=8):
    eyes = [
        (0.7 * np.sin(a), 0.8 - 0.75 * np.cos(a), 0.75 + 0.2 * np.sin(5 * a)) for a in np.linspace(-0.7, 0.7, count)
    ]
    return [Camera(INTRINSICS, pose.look_at(eye, (0, 0.8, 0.55))) for eye in eyes]


def frames(count=8, blocks=None, first=0):
    """A sweep past the cabinet. `first` numbers its first frame."""
    return [
        Frame(f"{number:05}", 10**9 + number * FRAME_NS, camera, *shoot(camera, blocks or furniture()))
        for number, camera in enumerate(cameras(count), first)
    ]


def door_swing(degrees):
    """The motion of the cabinet's front as it opens about its left edge."""
    hinge = pose.from_rotation(np.eye(3), (-0.25, 0.8, 0))
    turn = pose.from_rotation(Rotation.from_euler("z", -degrees, degrees=True).as_matrix(), (0, 0, 0))
    return hinge @ turn @ pose.invert(hinge)


def door_frames(degrees, first=0, door=None):
    """Like `frames`, with an open door in place of the drawer. `door` is its blocks when it is shut."""
    floor, wall, cabinet, _, *handle = furniture(cube=False)
    door = door or [block((0, 0.81, 0.5), (0.5, 0.02, 0.24), (70, 100, 220)), *handle]
    sweep = frames(blocks=[floor, wall, cabinet], first=first)
    for frame in sweep:
        color, depth = shoot(frame.camera.moved(pose.invert(door_swing(degrees))), door)
        nearer = (depth > 0) & (depth < frame.depth)
        frame.color[nearer], frame.depth[nearer] = color[nearer], depth[nearer]
    return sweep
