"""The lines with which RViz, the browser viewer and the report all mark a part."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.part import Part

ARROW_LENGTH = 0.08
"""Metres."""
BOX_COLOR, LONG_AXIS_COLOR, APPROACH_COLOR = (255, 255, 255), (255, 70, 70), (80, 140, 255)
_CORNERS = list(product((-0.5, 0.5), repeat=3))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if np.count_nonzero(np.subtract(a, b)) == 1])


@dataclass(frozen=True, eq=False)
class Arrow:
    name: str
    ends: Floats
    """(2, 3) its tail and its tip."""
    color: tuple[int, int, int]


def box_edges(part: Part, margin: float = 0.0) -> Floats:
    """(12, 2, 3), `margin` metres outside the box."""
    return pose.apply(part.pose, _EDGES * (part.size + 2 * margin))


def arrows(part: Part) -> list[Arrow]:
    """One for each axis that the shape defines. Both lie outside the box, where the part cannot hide them."""
    x, _, z = part.size / 2
    found = []
    if part.long_axis_valid:
        found.append(("long_axis", [(x, 0, 0), (x + ARROW_LENGTH, 0, 0)], LONG_AXIS_COLOR))
    if part.approach_valid:  # It ends at the part, as a gripper would.
        found.append(("approach", [(0, 0, -z - ARROW_LENGTH), (0, 0, -z)], APPROACH_COLOR))
    return [Arrow(name, pose.apply(part.pose, np.array(ends)), color) for name, ends, color in found]
