"""The building: rooms on a grid, each in a square block, with plain corridors between the blocks."""

from itertools import product

import numpy as np

from benchmarks.patrol.scans import LENS, Scan
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats

PITCH, BLOCK, CEILING = 8.0, 6.0, 2.5  # metres
COLUMNS = 4
YAW_STEP = np.radians(67)  # from one room to the next
SIGHT = 6.0  # metres, beyond which a corridor returns no depth
WALL, FLOOR, ROOF = (205, 200, 185), (120, 125, 130), (235, 235, 235)


def planar(x: float, y: float, yaw: float) -> Floats:
    cosine, sine = np.cos(yaw), np.sin(yaw)
    return np.array([[cosine, -sine, 0, x], [sine, cosine, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])


def place(room: int) -> Floats:
    """(2,) the middle of a room. The numbers run to and fro along the rows, from the map's origin."""
    row, column = divmod(room, COLUMNS)
    return PITCH * np.array([COLUMNS - 1 - column if row % 2 else column, row])


def map_from_room(room: int, scan: Scan) -> Floats:
    return planar(*place(room), room * YAW_STEP) @ pose.from_rotation(np.eye(3), -scan.middle)


def corridor_between(start: int, end: int) -> list[Floats]:
    """(2,) corners of the way from one room's door to another's. Doors are on the side of -Y."""
    first, last = (place(room) - (0, PITCH / 2) for room in (start, end))
    if first[1] == last[1]:
        return [first, last]
    x = first[0] + np.copysign(PITCH / 2, last[0] - first[0])
    return [first, np.array([x, first[1]]), np.array([x, last[1]]), last]


def corridor_images(map_from_camera: Floats) -> tuple[Bytes, Floats]:
    """Colour and exact depth for a level camera. The paint's shade varies a little along the walls."""
    eye, rays = map_from_camera[:3, 3], LENS.rays(np.arange(LENS.width)[:, None] + (0.5, 0))
    across = pose.rotate(map_from_camera, rays * (1, 0, 1))[:, :2] + 1e-12
    blocks = PITCH * (np.round(eye[:2] / PITCH) + np.array(list(product((-1, 0, 1), repeat=2))))
    sides = np.array([(blocks[:, None] + side - eye[:2]) / across for side in (-BLOCK / 2, BLOCK / 2)])
    enters, leaves = sides.min(axis=0).max(axis=-1), sides.max(axis=0).min(axis=-1)
    wall = np.where((enters > 0) & (enters < leaves), enters, 2 * SIGHT).min(axis=0)
    down = (np.arange(LENS.height)[:, None] + 0.5 - LENS.cy) / LENS.fy
    level = np.where(down > 0, eye[2], eye[2] - CEILING) / down
    shade = 1 + 0.05 * np.sin(2 * (eye[:2] + wall[:, None] * across).sum(axis=1))
    walls, levels = np.outer(shade, WALL).astype(np.uint8), np.where(down > 0, FLOOR, ROOF).astype(np.uint8)
    depth = np.minimum(wall, level).astype(np.float32)
    return np.where((wall < level)[..., None], walls, levels[:, None]), depth * (depth < SIGHT)
