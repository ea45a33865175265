"""The pose graph's keyframes, and the alignments between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.alignment import Constraint

DEPTH, COLOR = 0, 1
MOST_FIXES = 8  # on one node: the localiser of a robot that stands still repeats its error
FIRM = 0.01  # metres


@dataclass(eq=False)
class Node:
    sensor: str
    number: int
    """Grows with each frame, as `Keyframe.number` does."""
    given: Floats
    """(4, 4) `world_from_camera` as it came, or by its odometry less the drift."""
    velocity: Floats
    """(6,) twist for each second, in the camera's frame."""
    poses: Floats
    """(2, 4, 4) registered, of the depth and of the colour."""
    range: float = 1.0
    """Metres to the middle of what it shows."""
    edges: list["Edge"] = field(default_factory=list)
    """To earlier nodes."""
    stamp: int = 0
    submap: int = -1
    odometry: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) `odom_from_camera`."""
    previous: "Node | None" = None
    """The node that odometry leads here from."""
    step: Floats = field(default_factory=lambda: np.zeros(6))
    """(6,) variances of that odometry, as `Drift` has them."""
    fixes: list["Fix"] = field(default_factory=list)
    travel: float = 0.0
    unregistered: float = 0.0
    """Both as `Drift` had them."""

    @property
    def is_firm(self) -> bool:
        return is_firm([edge.constraint for edge in self.edges])

    def add_fix(self, world_from_camera: Floats, doubt: Floats) -> None:
        self.fixes = [*self.fixes[1 - MOST_FIXES :], Fix(world_from_camera, doubt)]

    def move(self, new_from_old: Floats) -> None:
        self.given, self.poses = new_from_old @ self.given, new_from_old @ self.poses
        self.fixes = [Fix(new_from_old @ each.world_from_camera, each.doubt) for each in self.fixes]


class Fix(NamedTuple):
    """Where the robot's localiser puts a node."""

    world_from_camera: Floats
    doubt: Floats
    """(6,) variances of the odometry between the node and the fix."""


class Edge(NamedTuple):
    earlier: Node
    kind: int
    """`DEPTH` or `COLOR`."""
    constraint: Constraint


def is_firm(constraints: Sequence[Constraint]) -> bool:
    """Whether they fix a camera's place along every axis. A bare wall or a corridor does not."""
    information = sum((each.root.T @ each.root for each in constraints), np.eye(6))
    return bool(np.linalg.eigvalsh(np.linalg.inv(information)[3:, 3:])[-1] < FIRM**2)


def world_axes(nodes: Sequence[Node]) -> Floats:
    """(N, 6, 6) matrices that turn twists about each camera from its own axes to the world's."""
    matrices = np.zeros((len(nodes), 6, 6))
    matrices[:, :3, :3] = matrices[:, 3:, 3:] = [node.given[:3, :3] for node in nodes]
    return matrices
