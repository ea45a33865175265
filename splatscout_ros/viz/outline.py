"""The lines with which RViz, the browser viewer and the report all mark a part."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.objects.store import KnownObject
from splatscout_ros.perception.part import Parent, Part

ARROW_LENGTH, FINGER_LENGTH, FINGER_GAP = 0.08, 0.05, 0.01
"""Metres."""
BOX_COLOR, LONG_AXIS_COLOR, APPROACH_COLOR = (255, 255, 255), (255, 70, 70), (80, 140, 255)
PARENT_COLOR, JOINT_COLOR, GRASP_COLOR = (120, 220, 220), (255, 200, 40), (60, 220, 90)
_CORNERS = list(product((-0.5, 0.5), repeat=3))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if np.count_nonzero(np.subtract(a, b)) == 1])


@dataclass(frozen=True, eq=False)
class Arrow:
    name: str
    ends: Floats
    """(2, 3) its tail and its tip."""
    color: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Lines:
    name: str
    segments: Floats
    """(N, 2, 3)."""
    color: tuple[int, int, int]


def box_edges(box: Part | Parent | KnownObject, margin: float = 0.0) -> Floats:
    """(12, 2, 3), `margin` metres outside the box."""
    return pose.apply(box.pose, _EDGES * (box.size + 2 * margin))


def lines(part: Part, margin: float = 0.0) -> list[Lines]:
    """Its box, its parent's, and the fingers of its best grasp."""
    found = [Lines("box", box_edges(part, margin), BOX_COLOR)]
    if part.parent:
        found.append(Lines("parent", box_edges(part.parent, margin), PARENT_COLOR))
    if part.grasps:
        y, z = part.grasps[0].width / 2 + FINGER_GAP, -FINGER_LENGTH
        fork = np.array([[(0, -y, 0), (0, -y, z)], [(0, -y, z), (0, y, z)], [(0, y, z), (0, y, 0)]])
        found.append(Lines("grasp", pose.apply(part.grasps[0].pose, fork), GRASP_COLOR))
    return found


def arrows(part: Part) -> list[Arrow]:
    """One for each axis that the shape defines, outside the box where the part cannot hide it, and the joint's."""
    x, _, z = part.size / 2
    found = []
    if part.long_axis_valid:
        found.append(("long_axis", [(x, 0, 0), (x + ARROW_LENGTH, 0, 0)], LONG_AXIS_COLOR))
    if part.approach_valid:  # It ends at the part, as a gripper would.
        found.append(("approach", [(0, 0, -z - ARROW_LENGTH), (0, 0, -z)], APPROACH_COLOR))
    axes = [Arrow(name, pose.apply(part.pose, np.array(ends)), color) for name, ends, color in found]
    return [*axes, Arrow("joint", _joint_ends(part), JOINT_COLOR)] if part.joint.moves else axes


def _joint_ends(part: Part) -> Floats:
    """Along a hinge, for the panel's length; or from the panel's corner, for the travel that is left."""
    joint, corners = part.joint, box_edges(part.parent or part).reshape(-1, 3)
    if joint.type == "prismatic":
        start = corners[np.argmax(corners[:, 2] + corners @ joint.axis)]
        return np.array([start, start + joint.axis * max(joint.limits[1] - joint.position, ARROW_LENGTH)])
    along = (corners - joint.origin) @ joint.axis
    return joint.origin + np.outer([along.min(), along.max()], joint.axis)
