"""Spatial relations between instances, measured in a map whose +Z is up."""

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


def between(a: Instance, b: Instance, c: Instance) -> bool:
    span, offset = c.centre - b.centre, a.centre - b.centre
    along = offset @ span / max(float(span @ span), 1e-9)
    return bool(0.1 < along < 0.9 and np.linalg.norm(offset - along * span) < 0.35 * np.linalg.norm(span))


def rightwards(place: Floats, eye: Floats) -> Floats:
    """(3,) the level direction that is to the right for someone at `eye` who faces `place`."""
    return pose.unit(np.cross(place - eye, UP))
