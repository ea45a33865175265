"""Narrows candidates by measured relations and ranks. A close call is `AMBIGUOUS`, never a guess."""

from collections.abc import Callable, Sequence

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.embedded.sentence import Rank
from splatscout_ros.perception import relations
from splatscout_ros.perception.instance import Instance

SIDES = "top", "bottom", "left", "right"
SIDE_BY_SIDE = 1.0  # metres between things, past which no one place shows which is left
NEAR = 0.35  # metres, plus half the smaller thing's size
CLEARLY_NEARER = 1.25
LEVEL = 0.4  # share of their own extent within which two things are level with each other
CLEARLY_LARGER = 0.15
UNEVEN = 1.7  # ratio between the steps of a row that suggests a gap in it


def related(kind: str, candidates: Sequence[Instance], anchors: Sequence[Sequence[Instance]]) -> list[Instance]:
    """The candidates that stand in a relation to some thing of each of its anchors."""
    if kind == "between":
        return [a for a in candidates if any(relations.between(a, b, c) for b in anchors[0] for c in anchors[1])]
    pairs = {a: [b for b in anchors[0] if b.overlap(a) < 0.5] for a in candidates}
    if kind in _TESTS:
        return [a for a, others in pairs.items() if any(_TESTS[kind](a, b) for b in others)]
    gaps = {a: min(relations.gap(a, b) for b in others) + relations.TOUCHING for a, others in pairs.items() if others}
    if kind == "farthest":
        return [a for a in gaps if gaps[a] * CLEARLY_NEARER > max(gaps.values())]
    if kind == "near":
        return [a for a in gaps if any(_is_near(a, b) for b in pairs[a]) and gaps[a] < 2 * min(gaps.values()) + 0.05]
    return [a for a in gaps if gaps[a] < CLEARLY_NEARER * min(gaps.values())]


def ranked(rank: Rank, candidates: Sequence[Instance]) -> list[Instance]:
    """The candidates at a place in an order: several if they are level, and none if there is no such place."""
    if rank.order == "middle":
        axis = np.ptp([each.centre for each in candidates], axis=0).argmax()
        tiers = _tiers(candidates, *_along(candidates, np.eye(3)[axis]))
        return tiers[len(tiers) // 2] if len(tiers) % 2 and len(tiers) > 1 else []
    tiers = _tiers(candidates, *_measure(rank.order, candidates))
    if len(tiers) == 1 and rank.order in SIDES and len(candidates) == 1:
        # The sentence says that there are others. If they were missed, this one may be any of them.
        raise GoalError(Code.AMBIGUOUS, f"only one {candidates[0].label} was found, so the {rank.order} one is unknown")
    if rank.order in ("left", "right") and len(tiers) > 1 and relations.gap(tiers[0][0], tiers[1][0]) > SIDE_BY_SIDE:
        raise GoalError(Code.AMBIGUOUS, f"the {candidates[0].label}s that were found do not stand side by side")
    steps = np.linalg.norm(np.diff([tier[0].centre for tier in tiers[: rank.place + 2]], axis=0), axis=1)
    if rank.place and len(steps) > 1 and steps.max() > UNEVEN * steps.min():
        raise GoalError(Code.AMBIGUOUS, f"a {candidates[0].label} may have been missed, so they cannot be counted")
    return tiers[rank.place] if rank.place < len(tiers) else []


def _measure(order: str, candidates: Sequence[Instance]) -> tuple[Floats, float]:
    """Values that rise along an order, and the difference within which two are level."""
    if order in ("top", "bottom"):
        return _along(candidates, -relations.UP if order == "top" else relations.UP)
    if order in ("left", "right"):
        return _along(candidates, _rightwards(candidates) * (1 if order == "left" else -1))
    sizes = [each.diameter if order in ("largest", "smallest") else np.ptp(each.bounds[:, 2]) for each in candidates]
    return np.log(np.array(sizes).clip(1e-3)) * (-1 if order in ("largest", "tallest") else 1), CLEARLY_LARGER


def _along(candidates: Sequence[Instance], direction: Floats) -> tuple[Floats, float]:
    extent = float(np.median([np.ptp(each.points @ direction) for each in candidates]))
    return np.array([each.centre @ direction for each in candidates]), max(LEVEL * extent, relations.TOUCHING)


def _tiers(candidates: Sequence[Instance], values: Floats, level: float) -> list[list[Instance]]:
    order = np.argsort(values)
    runs = np.split(order, np.flatnonzero(np.diff(values[order]) > level) + 1)
    return [[candidates[index] for index in run] for run in runs]


def _eye(things: Sequence[Instance]) -> Floats:
    """Where someone stands who faces these things: on the side that their surfaces, or else their cameras, are."""
    centre = np.mean([each.centre for each in things], axis=0)
    facing = np.mean([each.selection.gaussians.normals.mean(axis=0) for each in things], axis=0)
    if np.linalg.norm(facing[:2]) > 0.4:
        return centre + facing
    return np.mean([mask.crop.keyframe.camera.position for each in things for mask in each.masks], axis=0)


def _rightwards(things: Sequence[Instance]) -> Floats:
    return relations.rightwards(np.mean([each.centre for each in things], axis=0), _eye(things))


def _is_near(a: Instance, b: Instance) -> bool:
    return relations.gap(a, b) < NEAR + min(a.diameter, b.diameter) / 2


def _beside(a: Instance, b: Instance, turn: float) -> bool:
    """Whether `a` is near `b`, in the direction that is `turn` quarter turns anticlockwise from the viewer's right."""
    right = _rightwards([b])
    direction = right * np.cos(turn * np.pi / 2) + np.cross(relations.UP, right) * np.sin(turn * np.pi / 2)
    return _is_near(a, b) and bool(pose.unit((a.centre - b.centre) * (1, 1, 0)) @ direction > 0.7)


_TESTS: dict[str, Callable[[Instance, Instance], bool]] = {
    "on": relations.on,
    "above": relations.above,
    "below": lambda a, b: relations.above(b, a) or relations.under(a, b),
    "inside": relations.inside,
    "touching": relations.touching,
    "right of": lambda a, b: _beside(a, b, 0),
    "behind": lambda a, b: _beside(a, b, 1),
    "left of": lambda a, b: _beside(a, b, 2),
    "in front of": lambda a, b: _beside(a, b, 3),
}
