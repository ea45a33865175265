"""Free, level spots on a surface, on which a thing can be put down."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.manipulation.footprint import CORNERS, Footprint, footprint
from splatscout_ros.manipulation.free_space import FreeSpace
from splatscout_ros.manipulation.hand import lattice, swept_points
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.planes import Plane, fit_plane
from splatscout_ros.settings.gripper import GripperSettings


@dataclass(frozen=True)
class PlaceConfig:
    """Lengths are in metres."""

    most_places: int = 10
    cell: float = 0.01
    steepest: float = math.radians(5)
    """Of a surface that counts as level."""
    upward: float = 0.8
    """The least Z of the normal of a point on it."""
    most_levels: int = 6
    """Planes that are sought in one thing, such as the boards of a bookcase."""
    roughness: tuple[float, float] = 0.005, 0.02
    """The least and the most by which a point may lie off a plane and still be on it."""
    margin: float = 0.015
    """That a footprint must keep from edges and clutter."""
    room: float = 0.1
    """That it should keep."""
    headroom: float = 0.03
    """Free space above the thing, through which it is lowered."""
    turns: tuple[int, ...] = 0, 30, -30, 60, -60, 90, -90
    """Degrees from the way that the thing lies now."""
    turning_cost: float = 0.01
    """The room that a right angle is worth."""
    apart: float = 0.08
    """Between two places, or the thing's width if that is more."""
    step: float = 0.02
    """Between the points at which the space above a place is checked."""
    hand_clearance: float = 0.015
    """Between the map and the points that stand for the gripper."""
    most_checks: int = 400
    """Places whose space is checked, best first."""


DEFAULT_PLACES = PlaceConfig()


class _Level(NamedTuple):
    plane: Plane
    roughness: float
    points: Floats
    """(N, 3) on it."""


def find_places(
    surface: Part, thing: Part | Floats, scene: Scene, gripper: GripperSettings, config: PlaceConfig = DEFAULT_PLACES
) -> tuple[Floats, ...]:
    """(4, 4) poses of `Footprint`s on a part of the scene's world, best first. If there is none, it raises NOT_FOUND.

    `thing` is a (3,) length, width and height, or a part. For a part, its best grasp's gripper has room as well.
    """
    shape = footprint(thing) if isinstance(thing, Part) else Footprint(_level_frame(surface), thing)
    hand = np.zeros((0, 3))
    if isinstance(thing, Part) and thing.grasps:
        held = pose.invert(shape.pose) @ thing.grasps[0].pose
        hand = swept_points(gripper, held[None], np.array([thing.grasps[0].opening]))[0]
    if not (levels := list(islice(_levels(surface, scene, config), config.most_levels))):
        raise GoalError(Code.NOT_FOUND, f"no level surface of '{surface.label}' has been seen from above")
    reach = float(np.linalg.norm(hand, axis=1).max(initial=shape.size.max() + config.headroom + config.room))
    scene.include(surface.cloud.points, reach)
    mapped = scene.gaussians.means[scene.near(surface.cloud.points, reach)]
    found = [_fitting(level, shape, mapped, config) for level in levels]
    spots, scores, floors = (np.concatenate(each) for each in zip(*found, strict=True))
    size = " x ".join(f"{side:.2f}" for side in shape.size)
    if not len(spots):
        raise GoalError(Code.NOT_FOUND, f"no free, level spot on '{surface.label}' is large enough for {size} m")

    space = FreeSpace.about(surface.pose[:3, 3], float(np.linalg.norm(surface.size)) / 2 + reach, scene.keyframes)
    tree, order = tree_of(mapped if len(hand) else mapped[:0]), np.argsort(-scores, kind="stable")
    places: list[Floats] = []
    for _ in range(config.most_checks):
        spot, floor = spots[order[0]], floors[order[0]]
        top = max(shape.size[2] + config.headroom, floor)
        above = lattice(np.array([(*-shape.size[:2] / 2, floor), (*shape.size[:2] / 2, top)]), config.step)
        gripping = pose.apply(spot, hand[hand[:, 2] > floor + config.hand_clearance])
        is_free = space.holds(np.vstack([pose.apply(spot, above), gripping])[None])[0]
        distances = np.linalg.norm(spots[order, :3, 3] - spot[:3, 3], axis=1)
        if is_free and np.isinf(tree.query(gripping, distance_upper_bound=config.hand_clearance)[0]).all():
            places.append(spot.copy())
            order = order[distances > max(config.apart, shape.size[:2].min())]
        else:
            order = order[(distances > config.apart / 2) | (spots[order, :3, 0] @ spot[:3, 0] < 0.99)]
        if len(places) == config.most_places or not len(order):
            break
    if not places:
        cause = "the space above it has not been seen, or leaves the gripper no room"
        raise GoalError(Code.NOT_FOUND, f"'{surface.label}' has room for {size} m, but {cause}")
    return tuple(places)


def _level_frame(part: Part) -> Floats:
    """(4, 4) with +Z up, and +X along the part's longest level side."""
    x, y, _ = max((part.pose[:3, :3] * part.size).T, key=lambda side: math.hypot(*side[:2]))
    return pose.from_rotation(Rotation.from_euler("z", math.atan2(y, x)).as_matrix(), part.pose[:3, 3])


def _levels(surface: Part, scene: Scene, config: PlaceConfig) -> Iterator[_Level]:
    """Its level planes, largest first."""
    cloud, distance = surface.cloud, float(np.linalg.norm(surface.viewpoints[0, :3, 3] - surface.pose[:3, 3]))
    tolerance = float(np.clip(scene.accuracy.roughness(distance), *config.roughness))
    points = cloud.points[cloud.normals[:, 2] > config.upward].astype(float)
    for _ in range(2 * config.most_levels):
        if not (plane := fit_plane(points, tolerance, surface.pose[:3, 3] + (0, 0, 1e3))):
            return
        heights = np.abs(plane.heights(points))
        roughness = float(np.clip(4 * np.median(heights[heights < 2 * tolerance]), *config.roughness))
        if plane.normal[2] > math.cos(config.steepest):
            yield _Level(plane, roughness, cloud.points[np.abs(plane.heights(cloud.points)) < roughness])
        points = points[heights > 2 * roughness]


def _fitting(level: _Level, shape: Footprint, mapped: Floats, config: PlaceConfig) -> tuple[Floats, Floats, Floats]:
    """(N, 4, 4) poses of a footprint that is supported and clear, their scores, and where free space starts."""
    plane, cell = level.plane, config.cell
    low = level.points[:, :2].min(axis=0) - 3 * cell
    sides = ((level.points[:, :2].max(axis=0) - low) / cell).astype(int) + 4

    def cells_of(points: Floats) -> tuple[Ints, Ints]:
        cells = np.floor((points[:, :2] - low) / cell).astype(int)
        return tuple(cells[((cells >= 0) & (cells < sides)).all(axis=1)].T)

    usable = np.zeros(sides, np.uint8)
    usable[cells_of(level.points)] = 1
    usable = cv2.morphologyEx(usable, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))  # between sparse samples
    heights, floor = plane.heights(mapped), 2 * level.roughness
    still_there = np.zeros_like(usable)
    still_there[cells_of(mapped[np.abs(heights) < floor])] = 1
    usable &= cv2.dilate(still_there, None, iterations=2)
    usable[cells_of(mapped[(heights > floor) & (heights < shape.size[2] + config.headroom + floor)])] = 0
    clearances = (cv2.distanceTransform(usable, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - 1) * cell
    spots: list[Floats] = [np.zeros((0, 4, 4))]
    scores: list[Floats] = [np.zeros(0)]
    for degrees in config.turns if shape.size[:2].max() < np.hypot(*sides) * cell else ():
        along = Rotation.from_euler("z", degrees, degrees=True).apply(shape.pose[:3, 0])
        across = pose.unit(np.cross(plane.normal, along))
        axes = np.column_stack([np.cross(across, plane.normal), across, plane.normal])
        room = cv2.erode(clearances, _outline(axes, shape.size / cell), borderValue=0)
        cells = np.argwhere(room >= config.margin)
        turned = np.tile(pose.from_rotation(axes, plane.point), (len(cells), 1, 1))
        turned[:, :2, 3] = low + (cells + 0.5) * cell
        turned[:, 2, 3] -= plane.heights(turned[:, :3, 3]) / plane.normal[2]
        spots.append(turned)
        room = room[tuple(cells.T)]
        scores.append(np.minimum(room, config.room) + 0.01 * room - config.turning_cost * abs(degrees) / 90)
    return np.concatenate(spots), np.concatenate(scores), np.full(sum(map(len, scores)), floor + config.step)


def _outline(axes: Floats, size: Floats) -> np.ndarray:
    """A mask of the cells under a box of a (3,) size in cells, which has (3, 3) axes and stands on the middle one."""
    corners = (CORNERS * size * (1, 1, 0)) @ axes.T
    half = math.ceil(np.abs(corners[:, :2]).max())
    hull = cv2.convexHull(np.rint(corners[:, 1::-1] + half).astype(np.int32))
    return cv2.fillConvexPoly(np.zeros((2 * half + 1,) * 2, np.uint8), hull, 1)
