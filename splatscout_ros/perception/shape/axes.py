"""A part's box: +X along its long side, +Z from free space towards what carries it (see docs/conventions.md)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.splats.cloud import Cloud

DOWN = np.array([0.0, 0.0, -1.0])
STANDOFF = 0.06  # metres: the farthest a part may stand from its parent, on posts too thin to be mapped


@dataclass(frozen=True)
class BoxConfig:
    elongated: float = 1.3
    """The long side over the next, across the approach, for a long axis to exist."""
    rod: float = 2.5
    """The long side over the next for a thing to be gripped across its length."""
    sheet: float = 0.15
    """Thickness over width for a thing to be a sheet, and twice that unless it is a rod."""
    slab: float = 0.45
    """The same for a thing with no support plane, such as a book or a label, to be met by its face."""
    bar: float = 0.22
    """The same for a small loop's bar."""
    least_thickness: float = 0.002
    """Metres."""
    standoff: float = STANDOFF
    """Metres from the part within which its parent is sought."""
    contact: float = 0.006
    """Metres beyond the nearest neighbour within which the parent touches."""
    plane_tolerance: float = 0.004
    """Metres from its plane within which a flat surface lies, where the depth is good."""
    plane_points: int = 2000
    """Points that are enough to fit a parent."""
    plane_support: float = 0.4
    """The share of the nearby surface that makes a support plane."""
    loop_support: float = 0.6
    """The same for a loop, which has a plane of its own to go by."""
    parent_support: float = 0.7
    """The same where the depth is too rough to show how the two meet."""
    askew: float = 0.35
    """The sine between a loop and a plane, beyond which that is only the side of a pot by one of its ends."""
    most_post: float = 0.035
    """Metres under a rod that is held by one end, beyond which the plane there does not carry it."""
    backwards: float = -0.5
    """The cosine with the line of sight, below which an approach comes from a side that was not seen."""
    upright_volume: float = 1.15
    """How much larger an upright box may be, and still be taken."""
    level_area: float = 1.05
    """The same for a level rectangle."""
    cornered: float = 1.2
    """How much better a rectangle must fit at its best turn than at the median one, for a thing to have corners."""
    knob: float = 0.15
    """Metres: a smaller thing with no long side has no corners worth following."""
    strays: tuple[float, float] = 2, 98
    """The percentiles between which the points give an extent."""
    edge: float = 0.5
    """The percent of the points at each end that do not count towards the box."""


DEFAULT_BOX = BoxConfig()


@dataclass(frozen=True, eq=False)
class OrientedBox:
    pose: Floats
    """(4, 4)."""
    size: Floats
    """(3,) full side lengths."""
    approach_valid: bool
    long_axis_valid: bool


def fit_box(
    part: Cloud, surroundings: Cloud, eye: Floats, roughness: float = 0.0, config: BoxConfig = DEFAULT_BOX
) -> OrientedBox:
    """The box of an evenly sampled part, given the surfaces about it and the (3,) place it is best seen from.

    A flat surface lies within `roughness` metres of its plane.
    """
    points = part.points.astype(float)
    approach, valid, plane = _approach(points, surroundings, eye, max(roughness, config.plane_tolerance), config)
    valid &= bool(approach @ pose.unit(points.mean(axis=0) - eye) > config.backwards)
    long_axis, elongation = _long_axis(points, approach, config, config.cornered)
    if elongation < config.elongated and _extents(points @ long_axis, config) < config.knob:
        long_axis = _level_axis(approach)
    long_axis *= np.sign(long_axis @ (0.8, 0.53, 0.28)) or 1
    rotation = np.column_stack([long_axis, np.cross(approach, long_axis), approach])
    low, high = np.percentile(points @ rotation, [config.edge, 100 - config.edge], axis=0)
    if plane is not None:
        high[2] = max(plane @ approach, low[2])
    size = np.maximum(high - low, config.least_thickness)
    world_from_box = pose.from_rotation(rotation, rotation @ (low + high) / 2)
    return OrientedBox(world_from_box, size, valid, elongation >= config.elongated)


def upright_box(points: Floats, floor: float, config: BoxConfig = DEFAULT_BOX) -> tuple[Floats, Floats]:
    """The (4, 4) pose, with +Z down, and the (3,) size of the box of (N, 3) points that stand at the height `floor`."""
    along = _long_axis(points.astype(float), DOWN, config)[0]
    along *= np.sign(along @ (0.8, 0.53, 0.28)) or 1
    rotation = np.column_stack([along, np.cross(DOWN, along), DOWN])
    low, high = np.percentile(points @ rotation, [config.edge, 100 - config.edge], axis=0)
    high[2] = -floor
    return pose.from_rotation(rotation, rotation @ (low + high) / 2), np.maximum(high - low, config.least_thickness)


def _approach(
    points: Floats, surroundings: Cloud, eye: Floats, tolerance: float, config: BoxConfig
) -> tuple[Floats, bool, Floats | None]:
    """The direction, whether the shape defines it, and a point of the support plane if there is one."""
    centre, axes, extents = _principal(points, config)
    sight = pose.unit(centre - eye)
    gaps = KDTree(points).query(surroundings.points, distance_upper_bound=config.standoff)[0]
    touching = gaps < np.min(gaps, initial=config.standoff) + config.contact
    is_rod = extents[0] > config.rod * extents[1]
    is_flat = extents[2] < (1 if is_rod else 2) * config.sheet * extents[1]
    is_filled = np.linalg.norm(points - centre, axis=1).min() < config.sheet * extents[1]  # a loop is hollow
    if is_flat and is_filled and extents[1] > config.standoff:
        return _upright(points, axes[2] * (np.sign(axes[2] @ sight) or 1), config), True, None
    if not touching.any():
        return _upright(points, _across(sight, axes[0]), config), False, None

    towards = surroundings.points[touching].mean(axis=0) - centre
    is_loop = extents[1] > 1.5 * extents[2] and abs(towards @ axes[1]) > abs(towards @ axes[2])
    by_one_end = is_rod and abs(towards @ axes[0]) > 0.3 * extents[0]
    least_support = config.loop_support if is_loop else config.plane_support
    plane = _support_plane(points, surroundings, gaps, touching, least_support, config)
    plane = plane or _parents_plane(
        points, surroundings.points[np.isfinite(gaps) & (gaps > 2 * tolerance)], eye, tolerance, config
    )
    # What sticks out sideways and is small, but thicker than a label, is a loop whose masks have filled it in.
    is_small_bar = extents[0] < config.knob and extents[2] > config.bar * extents[1]
    sticks_out = is_loop and is_small_bar and abs(pose.unit(towards)[2]) < 0.5
    is_solid = _is_solid((points - centre) @ axes[:2].T, extents, config) and not sticks_out
    is_hollow = is_loop and not is_solid
    sides = _sides_if_askew(points, axes[2], plane[1], config) if plane is not None and is_hollow else None
    if plane is not None and sides is None and not (is_rod and abs(plane[1] @ axes[0]) > 0.5):
        lowest = np.percentile((points - plane[0]) @ plane[1], 2)
        passes_over = by_one_end and (lowest > config.most_post or plane[1][2] > 0.9)  # as a pan's handle does
        sticks_out_of = by_one_end and abs((plane[0] - centre) @ axes[0]) > extents[0] / 2  # as a tap's lever does
        if not (passes_over or sticks_out_of):
            return -plane[1], True, plane[0]
    if is_solid and not is_rod and extents[2] < config.slab * extents[1]:
        return _upright(points, axes[2] * (np.sign(axes[2] @ sight) or 1), config), True, None
    if by_one_end:
        # Carried by one end, as a pan's handle or a standing bottle is.
        is_level = abs(axes[0] @ DOWN) < 0.7
        return _across(DOWN if is_level else sight, axes[0]), bool(is_level), None
    if is_loop and (is_rod or not is_solid):
        # A loop, whose own plane is known better than the few points where it meets its parent.
        normal = axes[2]
        ends = _principal(surroundings.points[touching].astype(float), config)
        chord = _across(ends[1][0], normal) if ends[2][0] > 0.5 * extents[0] else axes[0]
        direction = np.cross(normal, chord if sides is None else sides[np.abs(sides @ chord).argmax()])
        return direction * np.sign(direction @ towards), True, None
    direction = _across(towards, axes[0]) if extents[0] > config.elongated * extents[1] else pose.unit(towards)
    is_one_sided = bool(abs(direction @ towards) > 0.1 * extents[2])
    return _upright(points, direction if is_one_sided else _across(sight, axes[0]), config), is_one_sided, None


def _sides_if_askew(loop: Floats, normal: Floats, plane_normal: Floats, config: BoxConfig) -> Floats | None:
    """(2, 3) the sides of the rectangle about a loop, across its `normal`, if neither runs along the plane."""
    along = _long_axis(loop, normal, config)[0]
    sides = np.array([along, np.cross(normal, along)])
    return sides if np.abs(sides @ plane_normal).min() > config.askew else None


def _is_solid(flat: Floats, extents: Floats, config: BoxConfig) -> bool:
    """Whether the middle of (N, 2) centred points is at least half as full as a plate's. A loop's has a few strays."""
    radius = config.sheet * extents[1]
    return bool(np.mean(np.linalg.norm(flat, axis=1) < radius) * extents[0] * extents[1] > np.pi * radius**2 / 2)


def _parents_plane(
    points: Floats, around: Floats, eye: Floats, tolerance: float, config: BoxConfig
) -> tuple[Floats, Floats] | None:
    """As `_support_plane`, where the depth rounds a part into its parent: the plane of most that is `around` it."""
    plane = fit_plane(around, tolerance, eye)
    if plane is None or plane.support < config.parent_support:
        return None
    return None if np.percentile(plane.heights(points), 20) < -2 * tolerance else (plane.point, plane.normal)


def _upright(points: Floats, approach: Floats, config: BoxConfig) -> Floats:
    """The nearest axis of the part's upright box, if that is about as tight as its box along `approach`."""

    def box(direction: Floats) -> tuple[Floats, float]:
        along = _long_axis(points, direction, config)[0]
        axes = np.array([along, np.cross(direction, along), direction])
        return axes, float((_extents(points @ axes.T, config) + 2 * config.plane_tolerance).prod())

    axes, volume = box(DOWN)
    if volume > config.upright_volume * box(approach)[1]:
        return approach
    nearest = axes[np.abs(axes @ approach).argmax()]
    return nearest * np.sign(nearest @ approach)


def _support_plane(
    points: Floats, surroundings: Cloud, gaps: Floats, touching: Bools, least_support: float, config: BoxConfig
) -> tuple[Floats, Floats] | None:
    """A point and the outward normal of the plane that the part stands on, if it stands on one."""
    rows = np.flatnonzero(np.isfinite(gaps))
    rows = rows[:: len(rows) // config.plane_points + 1]
    near = surroundings[rows]
    trials = near[np.linspace(0, len(near) - 1, 40).astype(int)]
    trials = trials[np.einsum("ij,ij->i", trials.normals, points.mean(axis=0) - trials.points) > 0]
    best, best_support = None, 0.0
    closeness = 1 / (gaps[rows] + 0.02) ** 2
    for origin, normal in zip(trials.points.astype(float), trials.normals.astype(float), strict=True):
        for tolerance in (3 * config.plane_tolerance, 1.5 * config.plane_tolerance, config.plane_tolerance):
            on = (np.abs((near.points - origin) @ normal) < tolerance) & (near.normals @ normal > 0.7)
            if on.sum() < 10:
                break
            origin, axes, _ = principal_axes(near.points[on])
            normal = axes[2] * np.sign(axes[2] @ normal)
        else:
            # What lies between the plane and the part is the part's own stem or fringe, and no rival to the plane.
            underside = np.percentile((points - origin) @ normal, 20)
            heights = (near.points - origin) @ normal
            rivals = ~on & ((heights < 0) | (heights > underside))
            support = closeness[on].sum() / closeness[on | rivals].sum()
            if support > best_support and underside > -2 * config.plane_tolerance:
                best, best_support = (origin, normal), support
    if best is None or best_support < least_support:
        return None
    # A mug's handle hangs over the table, but touches the mug.
    off_plane = np.abs((surroundings.points[touching] - best[0]) @ best[1]) > 2 * config.plane_tolerance
    return None if off_plane.mean() > 0.5 and best_support < 0.75 else best


def _long_axis(points: Floats, approach: Floats, config: BoxConfig, cornered: float = 0.0) -> tuple[Floats, float]:
    """The long direction across the approach, and how many times longer the part is that way.

    What is less `cornered` fits rectangles of any turn, among which noise would choose, so it keeps its principal axes.
    """
    basis = np.column_stack([_level_axis(approach), np.cross(approach, _level_axis(approach))])
    flat = points @ basis
    directions = principal_axes(flat).axes[::-1].T
    width, length = _extents(flat @ directions, config)
    if length < config.rod * width:
        # Principal axes run askew in what is nearly square, or seen on two sides. The tightest rectangle does not.
        turns = np.radians(np.arange(180))
        units = np.array([np.cos(turns), np.sin(turns)])
        along = flat[:: len(flat) // config.plane_points + 1] @ units
        ends = np.percentile(along, config.strays, axis=0)
        spans = np.ptp(ends, axis=0).reshape(2, 90)
        # Two sides of a cupboard fit as small a rectangle along their diagonal, but do not lie on its edges.
        gaps = np.abs(along - ends[:, None]).reshape(2, -1, 2, 90).min(axis=(0, 2)).mean(axis=0)
        costs = spans.prod(axis=0) * (gaps + config.plane_tolerance) ** 0.5
        costs[0] /= config.level_area if abs(approach[2]) < 0.9 else 1
        best = costs.argmin()
        if np.median(costs) >= cornered * costs[best]:
            turn = _between_turns(costs, int(best)) if best or abs(approach[2]) >= 0.9 else 0.0
            directions = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
            order = np.argsort(sides := _extents(flat @ directions, config))
            (width, length), directions = sides[order], directions[:, order]
        elif length < config.elongated * width:
            directions = np.eye(2)[::-1]
    return basis @ directions[:, 1], float(length / max(width, config.least_thickness))


def _between_turns(costs: Floats, best: int) -> float:
    """The radians of the least of (90,) costs, one for each degree. A whole degree would move a large box's sides."""
    degrees = best + np.arange(-4, 5)
    return float(np.radians(np.average(degrees, weights=(costs[best] / costs[degrees % 90]) ** 20)))


def _extents(coordinates: Floats, config: BoxConfig) -> Floats:
    """(K,) of (N, K) coordinates, less stray points."""
    return np.ptp(np.percentile(coordinates, config.strays, axis=0), axis=0)


def _principal(points: Floats, config: BoxConfig) -> tuple[Floats, Floats, Floats]:
    """The centroid, the (3, 3) principal directions as rows, longest first, and the extents along them."""
    centre, axes, _ = principal_axes(points)
    return centre, axes, _extents(points @ axes.T, config)


def _level_axis(approach: Floats) -> Floats:
    """A level direction across the approach; for an upright approach, the one nearest the map's X."""
    return _across(np.eye(3)[0] if abs(approach[2]) > 0.9 else np.cross(approach, DOWN), approach)


def _across(direction: Floats, axis: Floats) -> Floats:
    """The unit vector nearest `direction` that is at right angles to the unit `axis`."""
    rest = direction - axis * (axis @ direction)
    return pose.unit(rest if np.linalg.norm(rest) > 1e-9 else np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
