"""The pose graph's keyframes, and the alignments between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.alignment import Constraint

DEPTH, COLOR = 0, 1


@dataclass(eq=False)
class Node:
    sensor: str
    number: int
    """Counts the frames."""
    given: Floats
    """(4, 4) `world_from_camera` as it came."""
    velocity: Floats
    """(6,) twist for each second, in the camera's frame."""
    poses: Floats
    """(2, 4, 4) registered, of the depth and of the colour."""
    range: float = 1.0
    """Metres to the middle of what it shows."""
    edges: list["Edge"] = field(default_factory=list)
    """To earlier nodes."""


class Edge(NamedTuple):
    earlier: Node
    kind: int
    """`DEPTH` or `COLOR`."""
    constraint: Constraint


def world_axes(nodes: Sequence[Node]) -> Floats:
    """(N, 6, 6) matrices that turn twists about each camera from its own axes to the world's."""
    matrices = np.zeros((len(nodes), 6, 6))
    matrices[:, :3, :3] = matrices[:, 3:, 3:] = [node.given[:3, :3] for node in nodes]
    return matrices
