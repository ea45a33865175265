"""Spatial relations between instances, measured in a map whose +Z is up."""

from collections.abc import Mapping
from itertools import combinations, permutations

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.instance import Instance

TOUCHING = 0.025  # metres
SLACK = 0.04  # metres by which boxes may be off
UP = np.array([0.0, 0.0, 1.0])


def gap(a: Instance, b: Instance) -> float:
    """The least distance between two surfaces, in metres."""
    return float(np.percentile(KDTree(b.points).query(a.points)[0], 1))


def touching(a: Instance, b: Instance) -> bool:
    return gap(a, b) < TOUCHING


def inside(a: Instance, b: Instance) -> bool:
    """Whether most of `a` lies in the box of `b`, which is the larger."""
    within = ((a.points > b.bounds[0] - TOUCHING / 2) & (a.points < b.bounds[1] + TOUCHING / 2)).all(axis=1)
    return bool(within.mean() > 0.8 and a.diameter < b.diameter)


def plan_gap(a: Instance, b: Instance) -> float:
    """The least distance between two things seen from above."""
    return float(KDTree(b.points[:, :2]).query(a.points[:, :2])[0].min())


def above(a: Instance, b: Instance) -> bool:
    """Whether `a` is over `b`: higher, and at about the same place on the floor."""
    rise = a.centre[2] - b.centre[2]
    return bool(rise > TOUCHING and a.bounds[0, 2] > b.centre[2] - SLACK and plan_gap(a, b) < SLACK + 0.3 * rise)


def on(a: Instance, b: Instance) -> bool:
    """Whether `a` rests on, or is fixed to, the larger `b`."""
    return gap(a, b) < 2 * TOUCHING and a.diameter < b.diameter and a.bounds[0, 2] > b.bounds[0, 2] - SLACK


def under(a: Instance, b: Instance) -> bool:
    """Whether `a` is beneath the top of `b`, as a box is under a table whose legs reach as low."""
    top = b.points[b.points[:, 2] > a.bounds[1, 2] - TOUCHING / 2]
    return len(top) > 0 and bool(np.median(KDTree(top[:, :2]).query(a.points[:, :2])[0]) < 2 * SLACK)


def is_part_of(a: Instance, b: Instance) -> bool:
    """Whether `a` is a smaller piece of `b`, joins it, or stands on it. On something flat, it is within the outline."""
    if a.overlap(b) > 0.7:  # whatever stray background one view has added to it
        return True
    if a.diameter > 1.1 * b.diameter or gap(a, b) > 2 * TOUCHING or _is_on_something_else(a, b):
        return False
    axes, low, high, is_flat = _slab(b)
    reach = np.array([0.1, 0.01, 0.01])
    within = ((a.centre @ axes > low - reach) & (a.centre @ axes < high + reach)).all()
    return bool(within or (not is_flat and (a.overlap(b) > 0.3 or gap(a, b) < TOUCHING / 2)))


def _is_on_something_else(a: Instance, b: Instance) -> bool:
    """Whether the views of `b` show the surface nearest to `a`, and leave it out."""
    scene = a.scene
    rows = np.setdiff1d(scene.near(a.points, 2 * TOUCHING), a.selection.rows)
    rows = rows[scene.shown([mask.crop for mask in b.masks], rows)[1].max(axis=0) > 0.5]
    gaps = KDTree(a.points).query(scene.gaussians.means[rows])[0]
    own = np.isin(rows, b.selection.rows)
    others = np.sort(gaps[~own & (gaps > TOUCHING / 3)])  # nearer ones are its own rim
    return len(others) > 30 and bool(others[30] + TOUCHING / 2 < gaps[own].min(initial=np.inf))


def breadth(thing: Instance) -> float:
    """The second longest of its sides, in metres."""
    _, low, high, _ = _slab(thing)
    return float((high - low)[1])


def places_beside(panel: Instance) -> list[Floats]:
    """Where a flat thing's twins would lie along its shorter side, as (N, 3) points, if the map has a surface there."""
    axes, _, _, is_flat = _slab(panel)
    across = panel.points @ axes[:, 1]
    side = np.ptp(np.percentile(across, [15, 85])) / 0.7  # a mask that spills onto a neighbour hardly changes this
    if not is_flat or side < 2 * TOUCHING:
        return []
    core = panel.points[np.abs(across - np.median(across)) < 0.45 * side]
    places = [core + way * side * axes[:, 1] for way in (1, -1)]
    surfaces = [panel.scene.gaussians.means[panel.scene.near(points, TOUCHING)] for points in places]
    gaps = [KDTree(surface).query(points)[0] for surface, points in zip(surfaces, places, strict=True)]
    return [points for points, apart in zip(places, gaps, strict=True) if np.mean(apart < TOUCHING / 2) > 0.7]


def _slab(thing: Instance) -> tuple[Floats, Floats, Floats, bool]:
    """Its principal axes as columns, the thinnest first, its ends along them, and whether it is flat."""
    axes = np.linalg.eigh(np.cov(thing.points.T, bias=True))[1]
    low, high = np.percentile(thing.points @ axes, [1, 99], axis=0)
    return axes, low, high, np.ptp(np.percentile(thing.points @ axes[:, 0], [15, 85])) < 0.12 * (high - low)[1]


def between(a: Instance, b: Instance, c: Instance) -> bool:
    span, offset = c.centre - b.centre, a.centre - b.centre
    along = offset @ span / max(float(span @ span), 1e-9)
    return bool(0.1 < along < 0.9 and np.linalg.norm(offset - along * span) < 0.35 * np.linalg.norm(span))


def rightwards(place: Floats, eye: Floats) -> Floats:
    """(3,) the level direction that is to the right for someone at `eye` who faces `place`."""
    return pose.unit(np.cross(place - eye, UP))


def table(instances: Mapping[str, Instance], eye: Floats | None = None) -> str:
    """Every measured relation among named instances, as lines of text. Sides need the (3,) `eye` they are seen from."""
    gaps = {frozenset(pair): gap(*(instances[name] for name in pair)) for pair in combinations(instances, 2)}
    lines = []
    for name in instances:
        others = sorted((gaps[frozenset((name, other))], other) for other in instances if other != name)
        lines.append(f"Gaps from {name}, the nearest first: " + ", ".join(f"{other} {d:.2f} m" for d, other in others))
    for (first, a), (second, b) in permutations(instances.items(), 2):
        holds = [test.__name__ for test in (above, on, inside) if test(a, b)]
        holds += ["touching"] if first < second and gaps[frozenset((first, second))] < TOUCHING else []
        lines += [f"{first} is {' and '.join(holds)} {second}"] if holds else []
    for name, a in instances.items():
        pairs = combinations((item for item in instances.items() if item[0] != name), 2)
        lines += [f"{name} is between {x} and {y}" for (x, b), (y, c) in pairs if between(a, b, c)][:3]
    measures = {
        "highest to lowest": [-each.centre[2] for each in instances.values()],
        "largest to smallest": [-each.diameter for each in instances.values()],
        "tallest to shortest": [-np.ptp(each.bounds[:, 2]) for each in instances.values()],
    }
    if eye is not None:
        centres = np.array([each.centre for each in instances.values()])
        measures["left to right"] = list(centres @ rightwards(centres.mean(axis=0), eye))
        measures["front to back"] = list(np.linalg.norm((centres - eye)[:, :2], axis=1))
    names = np.array(list(instances))
    return "\n".join(lines + [f"{order}: {', '.join(names[np.argsort(keys)])}" for order, keys in measures.items()])
