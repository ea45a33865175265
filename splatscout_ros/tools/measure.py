"""Measuring instances against each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception import relations
from splatscout_ros.perception.instance import Instance

_TESTS = {"above": relations.above, "on": relations.on, "inside": relations.inside}


@dataclass(frozen=True)
class Measurements:
    """Instances go by the caller's names for them."""

    gaps: dict[str, dict[str, float]]
    """Metres from each to the others, the nearest first."""
    relations: dict[tuple[str, str], list[str]]
    """What the first is to the second: above, on, inside or touching. Touching is given in one direction."""
    between: dict[str, list[tuple[str, str]]]
    orders: dict[str, list[str]]
    """By names such as "highest to lowest"."""


def measure(instances: Mapping[str, Instance], eye: Floats | None = None) -> Measurements:
    """Left, right, front and back need the (3,) `eye` that they are seen from."""
    gaps: dict[str, dict[str, float]] = {name: {} for name in instances}
    for first, second in combinations(instances, 2):
        gaps[first][second] = gaps[second][first] = relations.gap(instances[first], instances[second])
    holding = {}
    for (first, a), (second, b) in permutations(instances.items(), 2):
        is_touching = first < second and gaps[first][second] < relations.TOUCHING
        if kinds := [kind for kind, test in _TESTS.items() if test(a, b)] + ["touching"] * is_touching:
            holding[first, second] = kinds
    between = {
        name: [(b, c) for b, c in combinations(gaps[name], 2) if relations.between(a, instances[b], instances[c])]
        for name, a in instances.items()
    }
    nearest_first = {name: dict(sorted(own.items(), key=lambda pair: pair[::-1])) for name, own in gaps.items()}
    return Measurements(nearest_first, holding, between, _orders(instances, eye))


def _orders(instances: Mapping[str, Instance], eye: Floats | None) -> dict[str, list[str]]:
    names, centres = list(instances), np.array([each.centre for each in instances.values()])
    keys = {
        "highest to lowest": -centres[:, 2],
        "largest to smallest": -np.array([each.diameter for each in instances.values()]),
        "tallest to shortest": -np.array([np.ptp(each.bounds[:, 2]) for each in instances.values()]),
    }
    if eye is not None:
        keys["left to right"] = centres @ relations.rightwards(centres.mean(axis=0), eye)
        keys["front to back"] = np.linalg.norm((centres - eye)[:, :2], axis=1)
    return {order: [names[row] for row in np.argsort(values)] for order, values in keys.items()}
