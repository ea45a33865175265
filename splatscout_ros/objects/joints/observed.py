"""Fits a joint to two sightings of a part, between which its panel has moved."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.joints.shape import ShapeConfig
from splatscout_ros.objects.joints.sighting import Sighting
from splatscout_ros.perception.part import Part


@dataclass(frozen=True)
class ObservedConfig:
    """Lengths are in metres, and angles in radians."""

    least_slide: float = 0.05
    least_turn: float = math.radians(10)
    radii: tuple[float, float] = 0.1, 1.6
    """From a hinge to a pull. What turns about a point farther off slides."""
    square: float = math.radians(12)
    """Within which an axis is that of the panel, as furniture is made, and beyond which there is no joint."""
    off_path: float = 0.025
    """By which the pull may end beside the joint's path, beyond twice its `position_error`."""
    deviations: tuple[float, float, float, float] = 0.002, 0.004, 0.005, 0.006
    """Of a face's offset, of a pull's place on it, of a hinge from the panel's edge, and of that from the face."""
    near_edge: float = 0.035
    """Within which a fitted hinge is taken to be at the panel's edge."""
    same_hinge: float = 0.1
    """Within which it is the one that was judged from shape."""
    on_surface: float = 0.012
    shape: ShapeConfig = field(default_factory=ShapeConfig)


def observed_joint(before: Part, after: Part, config: ObservedConfig = ObservedConfig()) -> Joint:
    """The joint of `after`, given an earlier sighting of the same part in the same frame, whose +Z is up.

    It is `after.joint` as it stands unless the panel has moved far enough, as on a joint, and without its furniture.
    """
    if "none" in (before.joint.type, after.joint.type) and not (before.joint.moves or after.joint.moves):
        return after.joint
    first, second = Sighting.of(before), Sighting.of(after)
    if not first or not second:
        return after.joint
    turn = Rotation.align_vectors(second.inwards, first.inwards)[0]
    is_turn = turn.magnitude() >= config.least_turn
    joint = (
        _hinge(first, second, turn.as_rotvec(), config) if is_turn else _slide(first, second, turn.magnitude(), config)
    )
    if joint is None:
        return after.joint
    motion = replace(joint, position=0.0).motion(joint.position)
    missed = np.linalg.norm(pose.apply(motion, first.pull) - second.pull)
    if missed > config.off_path + 2 * max(before.position_error, after.position_error):
        return after.joint
    return after.joint if _moved_as_a_whole(first, after, motion, config) else _counted(joint, first, second, config)


def _slide(first: Sighting, second: Sighting, turned: float, config: ObservedConfig) -> Joint | None:
    """With the way that it went for its axis, and how far for its position."""
    shift = second.pull - first.pull
    length = float(np.linalg.norm(shift))
    if length < max(config.least_slide, turned * config.radii[1]):
        return None
    axis = _squared(shift / length, pose.unit(first.face[:3, [0, 2]].T + second.face[:3, [0, 2]].T), config)
    return None if axis is None else Joint("prismatic", axis, second.pull, float(shift @ axis))


def _hinge(first: Sighting, second: Sighting, turn: Floats, config: ObservedConfig) -> Joint | None:
    """As `_slide`. Its place is the least-squares one by the two faces, the pull and the panel's edges."""
    angle = float(np.linalg.norm(turn))
    axis = _squared(turn / angle, pose.unit(first.face[:3, :2].T + second.face[:3, :2].T), config)
    if axis is None:
        return None
    offset, place, from_edge, from_face = config.deviations
    # Each row says that direction @ hinge is a value, within a deviation. Points are counted from the first pull.
    shift = second.pull - first.pull
    across = [np.cross(axis, each.inwards) for each in (first, second)]
    rows = [
        (axis, 0.0, place),
        (second.inwards - first.inwards, second.inwards @ shift, offset),
        (across[1] - across[0], across[1] @ shift, place),
        (first.inwards, 0.0, from_face),
    ]

    def solved() -> Floats:
        directions, values, deviations = map(np.array, zip(*rows, strict=True))
        return np.linalg.lstsq(directions / deviations[:, None], values / deviations)[0]

    rough = solved()
    for sighting, direction in zip((first, second), across, strict=True):
        edges = (sighting.corners - first.pull) @ direction
        misses = np.abs(edges - rough @ direction)
        if misses.min(initial=np.inf) < config.near_edge:
            rows.append((direction, edges[misses.argmin()], from_edge))
    hinge = solved()
    is_near = config.radii[0] < np.linalg.norm(hinge) < config.radii[1]
    return Joint("revolute", axis, first.pull + hinge, angle) if is_near else None


def _squared(direction: Floats, axes: Floats, config: ObservedConfig) -> Floats | None:
    """That of the (K, 3) `axes`, either way round, which a unit direction nearly is."""
    cosines = axes @ direction
    best = np.abs(cosines).argmax()
    return axes[best] * np.sign(cosines[best]) if abs(cosines[best]) > math.cos(config.square) else None


def _moved_as_a_whole(first: Sighting, after: Part, motion: Floats, config: ObservedConfig) -> bool:
    """Whether more of what was about the panel has gone with it than has stayed, as when a trolley is pushed."""
    if not len(points := first.surroundings):
        return False
    tree = KDTree(after.scene_cloud.points, balanced_tree=False)
    stayed, went = (
        np.isfinite(tree.query(each, distance_upper_bound=config.on_surface)[0])
        for each in (points, pose.apply(motion, points))
    )
    return bool(np.mean(went & ~stayed) > 2 * np.mean(stayed & ~went) and went.mean() > 0.6)


def _counted(move: Joint, first: Sighting, second: Sighting, config: ObservedConfig) -> Joint:
    """The joint of a move, with its axis the way that opens, and its position counted from shut."""
    guesses = [each.joint if _is_like(each.joint, move, config) else None for each in (first, second)]
    ways = [guess and float(np.sign(guess.axis @ move.axis)) for guess in guesses]
    slack = config.least_turn if move.type == "revolute" else config.least_slide
    if guesses[0] and ways[0] and guesses[0].position + ways[0] * move.position > -slack:
        way, position = ways[0], guesses[0].position + ways[0] * move.position
    elif guesses[1] and ways[1] and guesses[1].position - ways[1] * move.position > -slack:
        way, position = ways[1], max(guesses[1].position, ways[1] * move.position)
    else:
        is_pushed_in = move.type == "prismatic" and move.axis @ first.inwards > 0.5
        is_shutting = is_pushed_in or second.flush > 2 * first.flush
        way, position = (-1.0, 0.0) if is_shutting else (1.0, move.position)
    usual = config.shape.travel[0] if move.type == "prismatic" else config.shape.swing[bool(abs(move.axis[2]) < 0.5)]
    travel = next((guess.limits[1] for guess in guesses if guess), usual)
    position = max(position, 0.0)
    limits = 0.0, max(travel, position, position - way * move.position)
    return replace(move, axis=way * move.axis, position=position, limits=limits, source="observed")


def _is_like(guess: Joint, move: Joint, config: ObservedConfig) -> bool:
    if guess.type != move.type or abs(guess.axis @ move.axis) < math.cos(config.square):
        return False
    return move.type == "prismatic" or bool(
        np.linalg.norm(np.cross(move.axis, guess.origin - move.origin)) < config.same_hinge
    )
