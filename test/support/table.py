"""A blue table, seen from above and from all round, with a green thing and a grey box on it. Its depth is exact."""

import numpy as np
from scipy.spatial.transform import Rotation
from support import room
from support.scripted import scripted_scout

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal, Hint

HEIGHT = 0.7
FLOOR = room.block((0, 0, -0.05), (8, 8, 0.1), (150, 140, 120))
WALLS = [room.block((x, 0, 1), (0.1, 8, 2), (200,) * 3) for x in (-2, 2)]
WALLS += [room.block((0, y, 1), (8, 0.1, 2), (200,) * 3) for y in (-2, 2)]
TOP = room.block((0, 0, HEIGHT - 0.02), (0.7, 0.5, 0.04), room.BLUE)


def standing(x, y, size, color=(120, 120, 120)):
    return room.block((x, y, HEIGHT + size[2] / 2), size, color)


THING, CLUTTER = standing(-0.2, 0, (0.12, 0.04, 0.1), room.GREEN), standing(0, 0.1, (0.1, 0.1, 0.08))


def frames(blocks, azimuths=range(0, 360, 45), first=0, tilt=0):
    """`tilt` turns the whole room about X, by degrees."""
    turn = pose.from_rotation(Rotation.from_euler("x", tilt, degrees=True).as_matrix(), (0, 0, 0))
    for number, azimuth in enumerate(np.radians(azimuths), first):
        eye = 0.9 * np.cos(azimuth), 0.9 * np.sin(azimuth), 1.3
        camera = Camera(room.INTRINSICS, pose.look_at(eye, (0, 0, HEIGHT + 0.1)))
        images = room.shoot(camera, [FLOOR, *WALLS, TOP, *blocks])
        yield Frame(f"{number:05}", 10**9 + number * room.FRAME_NS, camera.moved(turn), *images)


def scout_with(*blocks, settings=None, **options):
    return scripted_scout(settings, frames(blocks, **options))


def found_table(scout):
    keyframe = scout.snapshot().keyframes[0]
    box = Box.around_mask(np.abs(keyframe.color().astype(int) - room.BLUE).sum(axis=-1) < 100)
    (part,) = scout.ground(Goal("the table", hints=(Hint(keyframe.name, box),))).parts
    return part


def inside(points, block):
    return ((points > block[0]) & (points < block[1])).all(axis=-1)
