"""Cabinets with working doors and drawers. The back is at Y = 0; numbering starts at 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..materials import CHARCOAL, PINE, Material
from ..prop import Joint, Prop, Y, Z, group
from ..shapes import HIDDEN_CELL_M, box

BOARD_M = 0.018
MARGIN_M = 0.003
"""Each front stops this far short of its share of the cabinet, so gaps are twice as wide."""
FRAME_M = 0.055
DOOR_SWING_DEG = 100.0


@dataclass(frozen=True)
class Cabinet:
    """The outer size and look of a cabinet."""

    material: Material
    """Of the carcass and the fronts."""
    width: float
    """Metres."""
    height: float
    """Metres, with the plinth."""
    depth: float
    """Metres, with the fronts."""
    plinth: float = 0.0
    """Height of the recessed base in metres."""
    framed: bool = False
    """Whether doors have a raised frame."""

    def with_drawers(self, pulls: Sequence[Prop]) -> Prop:
        """Build it with one identical drawer for each pull, numbered from the top."""
        pitch = (self.height - self.plinth) / len(pulls)
        return self._carcass() + group(
            self._drawer(pitch, pull).at(z=self.height - number * pitch).named(f"drawer{number}")
            for number, pull in enumerate(pulls, 1)
        )

    def with_doors(self, pulls: Sequence[Prop], pull_height: float) -> Prop:
        """Build it with one door, hinged on the left, or a pair, numbered from the left."""
        width = self.width / len(pulls)
        return self._carcass() + group(
            self._door(width, pull.turned(Y, 90).at(z=pull_height), hinge_side=2 * index - 1)
            .at(x=(index + 0.5) * width - self.width / 2)
            .named(f"door{index + 1}")
            for index, pull in enumerate(pulls)
        )

    def _carcass(self) -> Prop:
        """Build an open-fronted box. It has no top, which the worktop or a `lid` supplies."""
        x, y, low, high = self.width / 2, BOARD_M + 0.001 - self.depth, self.plinth, self.height
        boards = [
            box(self.material, (-x, y, low), (BOARD_M - x, 0, high), cell=0.06),
            box(self.material, (x - BOARD_M, y, low), (x, 0, high), cell=0.06),
        ]
        x -= BOARD_M
        boards += [
            box(self.material, (-x, -BOARD_M, low), (x, 0, high), cell=HIDDEN_CELL_M),
            box(self.material, (-x, y, low), (x, -BOARD_M, low + BOARD_M), cell=0.1),
        ]
        if self.plinth:
            boards.append(box(CHARCOAL, (-x, y + 0.04, 0), (x, 0, low), cell=0.1))
        return group(boards)

    def lid(self) -> Prop:
        """Build a board that covers the top."""
        low, high = (-self.width / 2, -self.depth, 0), (self.width / 2, 0, BOARD_M)
        return box(self.material, low, high).at(z=self.height)

    def _drawer(self, height: float, pull: Prop) -> Prop:
        x, back = self.width / 2 - MARGIN_M, BOARD_M - self.depth
        front = box(self.material, (-x, -self.depth, MARGIN_M), (x, back, height - MARGIN_M))
        x, low, high, rear = x - 0.025, 0.025, height - 0.03, -0.04
        boards = [
            ((-x, back, low), (x, rear, low + 0.008)),
            ((-x, back, low), (0.01 - x, rear, high)),
            ((x - 0.01, back, low), (x, rear, high)),
            ((-x, rear - 0.01, low), (x, rear, high)),
        ]
        tray = group(box(PINE, *corners, cell=HIDDEN_CELL_M) for corners in boards)
        slide = Joint(-np.array(Y), travel=0.7 * self.depth)
        return (front + tray + pull.at(y=-self.depth, z=height / 2)).jointed(slide)

    def _door(self, width: float, pull: Prop, hinge_side: int) -> Prop:
        x, face = width / 2 - MARGIN_M, -self.depth
        low, high = self.plinth + MARGIN_M, self.height - MARGIN_M
        recess = 0.007 if self.framed else 0.0
        leaf = box(self.material, (-x, face + recess, low), (x, face + BOARD_M, high))
        if self.framed:
            leaf += frame(self.material, 2 * x, high - low, FRAME_M, recess).at(0, face + recess, low)
        pull = pull.at(x=-hinge_side * (x - FRAME_M / 2 - 0.003), y=face)
        pivot = np.array([hinge_side * x, face, 0])
        return (leaf + pull).jointed(Joint(np.array(Z), hinge_side * DOOR_SWING_DEG, pivot))


def frame(material: Material, width: float, height: float, border: float, depth: float) -> Prop:
    """Make an upright frame that stands on the origin and projects from Y = 0 towards -Y."""
    x, inner = width / 2, width / 2 - border
    rails = [(-x, 0.0, -inner, height), (inner, 0, x, height)]
    rails += [(-inner, 0, inner, border), (-inner, height - border, inner, height)]
    return group(box(material, (a, -depth, b), (c, 0, d), 0.001) for a, b, c, d in rails)
