"""The motions that a part's panel may have made, for tracking to try."""

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.joints.sighting import Sighting

WIDEST_TURN = np.radians(100)
RADII = np.arange(0.15, 1.0, 0.04)  # metres from a pull at which a hinge is tried, if its panel's edges are not known
OVERRUN = 1.5  # times its `limits` that a slide is followed, since those are cautious


def trial_motions(sighting: Sighting, step: float) -> Floats:
    """(N, 4, 4) along its own joint, and about any other hinge in its face, moving the pull by `step` metres each.

    A joint from shape may be wrong, so only an observed one rules out the others.
    """
    own = sighting.joint
    joints = [own] if own.moves else []
    if own.source != "observed":
        joints += _hinges(sighting)
    motions: list[Floats] = [np.zeros((0, 4, 4))]
    for joint in joints:
        if joint.type == "prismatic":
            positions = np.arange(-joint.position - step, OVERRUN * joint.limits[1], step)
        else:
            radius = np.linalg.norm(np.cross(joint.axis, sighting.pull - joint.origin))
            positions = np.arange(-WIDEST_TURN, WIDEST_TURN, step / max(radius, RADII[0]))
        motions.append(joint.motion(positions))
    return np.concatenate(motions)


def _hinges(sighting: Sighting) -> list[Joint]:
    right, down = sighting.face[:3, :2].T
    if len(sighting.corners):
        return [Joint("revolute", axis, corner) for axis in (right, down) for corner in sighting.corners[[0, 3]]]
    ways = (down, right), (down, -right), (right, down), (right, -down)
    return [Joint("revolute", axis, sighting.pull + radius * way) for axis, way in ways for radius in RADII]
