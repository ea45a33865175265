"""A long analytic hall, with the cabinet of `support.room` at one end, and a mobile base that drives about in it."""

from dataclasses import replace
from itertools import count

import numpy as np
from support import room

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame

PITCH = 8.0
"""Metres between bays. The first has the cabinet, and each has grey crates of its own."""


def planar(x=0.0, y=0.0, degrees=0.0):
    return pose.from_twist(np.array([0, 0, np.radians(degrees), x, y, 0]))


def blocks_near(x, **furniture):
    bay = round(x / PITCH)
    rng = np.random.default_rng(bay + 100)
    crates = [
        room.block((bay * PITCH + across, 1.1, height / 2), (0.3, rng.uniform(0.2, 0.7), height), (grey,) * 3)
        for across, height, grey in zip(
            np.array([-1.2, -0.7, 0.7, 1.2, *[-0.2, 0.25] * bool(bay)]) + rng.uniform(-0.05, 0.05),
            rng.uniform(0.4, 1.1, 6),
            rng.integers(120, 250, 6),
            strict=False,
        )
    ]
    shell = [
        room.block((x, 0.5, -0.05), (6, 4, 0.1), (150, 140, 120)),
        room.block((x, 1.35, 1), (6, 0.1, 2), (200,) * 3),
    ]
    return [*shell, *crates, *(room.furniture(**furniture)[2:] if bay == 0 else [])]


def sweep(bay=0, frames=8):
    return [planar(bay * PITCH) @ camera.world_from_camera for camera in room.cameras(frames)]


def drive(start, end, step=0.5):
    """From the end of one bay's sweep to the start of another's, facing the wall."""
    xs = np.arange(start * PITCH, end * PITCH, np.sign(end - start) * step)[1:]
    return [pose.look_at((x, 0, 0.8), (x, 1.3, 0.5)) for x in xs]


class Base:
    """Makes frames whose odometry has the error `odom_from_map`, as the localiser's `map_from_odom` corrects it."""

    def __init__(self, first=0):
        self.odom_from_map, self.map_from_odom, self._numbers = np.eye(4), np.eye(4), count(first)

    def slip(self, error, eye):
        """Odometry gains a planar error about where the camera is."""
        there = pose.from_rotation(np.eye(3), eye)
        self.odom_from_map = self.odom_from_map @ there @ error @ pose.invert(there)

    def localise(self, error=None):
        self.map_from_odom = (np.eye(4) if error is None else error) @ pose.invert(self.odom_from_map)

    def frame(self, map_from_camera, **furniture):
        number, camera = next(self._numbers), Camera(room.INTRINSICS, map_from_camera)
        images = room.shoot(camera, blocks_near(camera.position[0], **furniture))
        frame = Frame(f"{number:05}", 10**9 + number * 2 * room.FRAME_NS, camera, *images)
        return replace(frame.moved(self.map_from_odom @ self.odom_from_map), map_from_odom=self.map_from_odom)

    def show(self, scout, poses, **furniture):
        for each in poses:
            scout.add(self.frame(each, **furniture))
        return scout


def off_surface(points):
    """Each point's distance from the nearest surface of its bay."""
    distances = np.full(len(points), np.inf)
    bays = np.rint(points[:, 0] / PITCH)
    for bay in np.unique(bays):
        floor, wall, *things = blocks_near(bay * PITCH)
        for low, high, _ in (*((each[0] - (9, 0, 0), each[1] + (9, 0, 0), 0) for each in (floor, wall)), *things):
            beyond = np.maximum(low - points[bays == bay], points[bays == bay] - high)
            gaps = np.abs(np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(max=0))
            distances[bays == bay] = np.minimum(distances[bays == bay], gaps)
    return distances
