"""Where the robot truly goes, tick by tick, and at which ticks its camera gives a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.patrol import floor
from benchmarks.patrol.scans import FRAMES, Scan
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

type Upset = Literal["kidnap", "restart"]

RATE = 12  # ticks a second, each with its TF
ROOM_TICKS, CORRIDOR_TICKS = 5, 4  # between a stream's frames, and between frames of a corridor
SPEED, TURN_RATE = 0.7, 1.0  # outside rooms, in metres and radians a second
CAMERA_AHEAD, CAMERA_HEIGHT = 0.15, 1.2  # metres. The height is for corridors
PAUSE = 10 * RATE  # ticks without frames, for which the robot is carried or starts up
LOST_FRAMES = 8  # at least, before the localiser recovers
FIRST_FRAMES = [index for index in range(FRAMES) if index % 3 != 2]
LATER_FRAMES = [index for index in range(FRAMES) if index % 3 == 2]


class Shot(NamedTuple):
    room: int
    index: int
    """In the room's stream."""


@dataclass(frozen=True)
class Visit:
    room: int
    is_revisit: bool
    upset: Upset | None
    """What happens just before it."""
    arrival: int
    """The tick at which the robot stands at the start of the stream."""
    ticks: list[int]
    """Of its frames."""
    found: int
    """The tick from which the localiser is right."""


class Route:
    """Room `n` is a copy of `scans[n % len(scans)]`."""

    def __init__(self, scans: Sequence[Scan], rooms: int, kidnap: bool, restart: bool) -> None:
        self.scans = [scans[room % len(scans)] for room in range(rooms)]
        self.placements = [floor.map_from_room(room, scan) for room, scan in enumerate(self.scans)]
        self.cameras: list[Floats] = []
        """The true `map_from_camera` at each tick."""
        self.shots: dict[int, Shot | None] = {}
        """The ticks that have a frame. None is one of a corridor."""
        self.visits: list[Visit] = []
        order = _order(rooms)
        revisits = [number for number, room in enumerate(order) if room in order[:number]]
        upsets: dict[int, Upset] = {revisits[len(revisits) // 3]: "kidnap"} if kidnap else {}
        upsets |= {revisits[2 * len(revisits) // 3]: "restart"} if restart else {}
        for number, room in enumerate(order):
            self._visit(room, number in revisits, upsets.get(number))
        self._travel(order[-1], (order[-1] + 1) % rooms)
        self.bases = np.array([_base_under(camera) for camera in self.cameras])
        """(T, 4, 4) the true `map_from_base`."""

    def _visit(self, room: int, is_revisit: bool, upset: Upset | None) -> None:
        scan = self.scans[room]
        poses = self.placements[room] @ scan.true_poses
        if self.visits and upset != "kidnap":
            self._travel(self.visits[-1].room, room)
            self._drive(poses[0, :2, 3], has_frames=False)
            self._move(poses[0])
        arrival = len(self.cameras)
        self.cameras += [poses[0]] * (PAUSE if upset or not self.visits else 1)
        indices = LATER_FRAMES if is_revisit else FIRST_FRAMES
        ticks = [len(self.cameras) - 1 + ROOM_TICKS * index for index in indices]
        self.shots |= {tick: Shot(room, index) for tick, index in zip(ticks, indices, strict=True)}
        for each in poses[1:]:
            self._move(each, ROOM_TICKS)
        showing = (tick for tick in ticks[LOST_FRAMES - 1 :] if scan.sightings[self.shots[tick].index])
        self.visits.append(Visit(room, is_revisit, upset, arrival, ticks, next(showing) + 1 if upset else arrival))

    def _travel(self, start: int, end: int) -> None:
        """To the other room's door. The rooms are closed, so no frames are taken on the way through a wall."""
        for number, corner in enumerate(floor.corridor_between(start, end)):
            self._drive(corner, has_frames=number > 0)

    def _drive(self, goal: Floats, has_frames: bool) -> None:
        """Turn, then go straight."""
        began, eye = len(self.cameras), np.append(self.cameras[-1][:2, 3], CAMERA_HEIGHT)
        facing = pose.look_at(eye, target := np.append(goal, CAMERA_HEIGHT))
        self._move(facing)
        self._move(pose.from_rotation(facing[:3, :3], target))
        if has_frames:
            self.shots |= dict.fromkeys(range(began + CORRIDOR_TICKS - 1, len(self.cameras), CORRIDOR_TICKS))

    def _move(self, end: Floats, ticks: int = 0) -> None:
        start = self.cameras[-1]
        distance, angle = pose.separation(start, end)
        ticks = ticks or int(RATE * max(distance / SPEED, angle / TURN_RATE)) + 1
        shares = np.arange(1, ticks + 1)[:, None] / ticks
        turn = Rotation.from_matrix(end[:3, :3] @ start[:3, :3].T).as_rotvec()
        rotations = Rotation.from_rotvec(shares * turn).as_matrix() @ start[:3, :3]
        self.cameras += map(pose.from_rotation, rotations, start[:3, 3] + shares * (end - start)[:3, 3])


def _order(rooms: int) -> list[int]:
    """Each room in turn. Every second one is followed by the nearest that was seen once, and the last by the oldest."""
    order: list[int] = []
    for room in range(rooms):
        once = [each for each in order if order.count(each) == 1]
        order.append(room)
        if room % 2:
            order.append(min(once, key=lambda each: sum(map(np.linalg.norm, _legs(room, each)))))
    return [*order, next(each for each in order if order.count(each) == 1)]


def _legs(start: int, end: int) -> list[Floats]:
    return [after - before for before, after in pairwise(floor.corridor_between(start, end))]


def _base_under(camera: Floats) -> Floats:
    """An omnidirectional base that faces where the camera does. A lift and a tilting head give the rest."""
    heading = pose.unit(camera[:2, 2])
    return floor.planar(*camera[:2, 3] - CAMERA_AHEAD * heading, np.arctan2(heading[1], heading[0]))
