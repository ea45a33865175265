"""A run of flush furniture in one colour, parted by dark seams, whose faces lie at y = 0. Its depth is exact."""

from functools import cache

import numpy as np
from support import room
from support.scripted import scripted_scout

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.perception.scene import Scene

PAINT, GAP = (170, 170, 160), 0.004
LEVEL, UPRIGHT, KNOB, LONG = (0.14, 0.014), (0.014, 0.14), (0.03, 0.03), (0.46, 0.016)

FRONTS = {
    # The left, right, bottom and top; the y of the face; and each pull's centre and shape.
    "drawer": ((0, 0.5, 0.62, 0.8), 0, [(0.25, 0.71, LEVEL)]),
    "drawer with two knobs": ((0, 0.5, 0.42, 0.62), 0, [(0.11, 0.52, KNOB), (0.39, 0.52, KNOB)]),
    "pulled drawer": ((0, 0.5, 0.1, 0.42), -0.08, [(0.25, 0.33, LEVEL)]),
    "left door": ((0.5, 0.9, 0.1, 0.8), 0, [(0.85, 0.65, UPRIGHT)]),
    "right door": ((0.9, 1.3, 0.1, 0.8), 0, [(0.95, 0.7, KNOB)]),
    "controls": ((1.3, 1.9, 0.68, 0.8), 0, [(x, 0.74, KNOB) for x in (1.6, 1.46, 1.74)]),
    "oven": ((1.3, 1.9, 0.1, 0.68), 0, [(1.6, 0.61, LONG)]),
    "tall front": ((1.9, 2.4, 0.1, 0.8), 0, [(2.15, 0.74, LEVEL)]),
    "front leaf": ((2.42, 2.9, 0.1, 0.78), 0, [(2.48, 0.5, UPRIGHT)]),
    "rear leaf": ((2.87, 3.35, 0.1, 0.78), 0.025, [(3.29, 0.5, UPRIGHT)]),
}
JUG = room.block((0.8, 0.2, 0.9), (0.12, 0.12, 0.16), room.GREEN)
JUG_HANDLE = room.block((0.885, 0.2, 0.91), (0.05, 0.014, 0.08), room.RED)
RAIL = room.block((1.8, 0.47, 0.93), (0.4, 0.016, 0.016), room.RED)


def between(x, y, z, color):
    low, high = np.transpose([x, y, z])
    return low, high, color


def pull(name, index=0):
    _, face, pulls = FRONTS[name]
    x, z, (width, height) = pulls[index]
    return room.block((x, face - 0.017, z), (width, 0.034, height), room.RED)


def furniture():
    blocks = [
        between((-2, 6), (-3, 1), (-0.1, 0), (150, 140, 120)),
        between((-2, 6), (0.5, 0.6), (0, 2), (200, 200, 195)),
        between((0, 2.4), (0.004, 0.5), (0.1, 0.8), (30, 30, 30)),
        between((0, 3.37), (0.06, 0.5), (0, 0.8), (30, 30, 30)),
        between((0, 3.37), (0, 0.5), (0.8, 0.82), (120, 90, 60)),
        *(between(x, (0, 0.5), (0.08, 0.8), PAINT) for x in ((2.4, 2.42), (3.35, 3.37))),
        *(between((2.4, 3.37), (0, 0.5), z, PAINT) for z in ((0.08, 0.1), (0.78, 0.8))),
        JUG,
        JUG_HANDLE,
        RAIL,
    ]
    for name, ((left, right, bottom, top), face, pulls) in FRONTS.items():
        blocks.append(between((left + GAP, right - GAP), (face, face + 0.018), (bottom + GAP, top - GAP), PAINT))
        blocks += [pull(name, index) for index in range(len(pulls))]
    return blocks


@cache
def scene():
    lens, blocks = Intrinsics(480, 360, 400.0, 400.0, 240.0, 180.0), furniture()
    cameras = [Camera(lens, pose.look_at((x, -1.15, 1.1), (x, 0, 0.55))) for x in np.arange(0.2, 3.3, 0.5)]
    frames = [Frame(str(n), 10**9 * (n + 1), each, *room.shoot(each, blocks)) for n, each in enumerate(cameras)]
    scout = scripted_scout(frames=frames)
    return Scene(scout.snapshot(), scout.tools.renderer)


def seen(block):
    """The mapped points of a block, the scene, and the keyframe nearest to it."""
    means = scene().gaussians.means
    points = means[((means > block[0] - 0.002) & (means < block[1] + 0.002)).all(axis=1)]
    return points, scene(), min(scene().keyframes, key=lambda each: abs(each.camera.position[0] - points[:, 0].mean()))
