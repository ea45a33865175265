"""Furniture of any layout, given as its fronts. The back is at Y = 0, and X and Z are those of the wall."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..materials import CHARCOAL, PINE, Material
from ..prop import Joint, Prop, X, Y, Z, group
from ..shapes import HIDDEN_CELL_M, box
from .cabinets import BOARD_M, DOOR_SWING_DEG, frame

Motion = Literal["drawer", "left", "right", "bottom", "top", "slides left", "slides right", "fixed"]
"""A side is that of the hinge."""
Rectangle = tuple[float, float, float, float]
"""Left, right, bottom and top, in metres."""

FLAP_SWING_DEG = 85.0
TRACK_M = 0.024
"""How far a pair's rear sliding door lies behind the other."""
OVERLAP_M = 0.015
"""How far each sliding door reaches past the middle."""
HIGHEST_PLINTH_M = 0.3
RELIEF_M = 0.007


@dataclass(frozen=True)
class Front:
    """A door, a drawer or a false front."""

    motion: Motion
    bay: Rectangle
    """The compartment that it closes. Two sliding doors share one."""
    pull: Prop = field(default_factory=Prop)
    x: float | None = None
    """Metres to the pull's centre from the left edge, or from the right if negative. None is the middle."""
    z: float | None = None
    """The same from the bottom edge, or from the top."""
    opened: float = 0.0
    """Metres or degrees."""
    trim: Prop = field(default_factory=Prop)
    """A window or a label, about the front's centre."""


@dataclass(frozen=True)
class Unit:
    """The look of a piece of furniture."""

    material: Material
    depth: float
    """Metres, with the fronts."""
    border: float = 0.0
    """Width in metres of each front's raised frame. Without one it is flush."""
    gap: float = 0.002
    """Metres by which each front stops short of its share."""
    inset: bool = False
    """Whether fronts lie between the carcass's boards, and not over them."""
    lid: bool = True
    """Whether it has a top of its own."""

    def of(self, *fronts: Front) -> Prop:
        """Build it. The fronts are named `drawer1`, `door1` or `panel1` and so on, in the order given."""
        bays = list(dict.fromkeys(front.bay for front in fronts))
        (left, _, low, _), (_, right, _, high) = np.min(bays, axis=0), np.max(bays, axis=0)
        sliding = {front.bay for front in fronts if front.motion.startswith("slides")}
        result = group(self._bay(bay, self.lid or bay[3] < high, self.inset or bay in sliding) for bay in bays)
        if low <= HIGHEST_PLINTH_M:
            result += box(CHARCOAL, (left, 0.06 - self.depth, 0), (right, 0, low), cell=0.1)
        counts: Counter[str] = Counter()
        for front in fronts:
            noun = {"drawer": "drawer", "fixed": "panel"}.get(front.motion, "door")
            counts[noun] += 1
            part = self._front(front)
            result += (part.moved_by(front.opened) if front.opened else part).named(f"{noun}{counts[noun]}")
        return result

    def _bay(self, bay: Rectangle, lid: bool, inset: bool) -> Prop:
        a, b, low, high = bay
        y, c, d = -self.depth + (0 if inset else BOARD_M + 0.001), a + BOARD_M, b - BOARD_M
        boards = [(a, c, low, high), (d, b, low, high), (c, d, low, low + BOARD_M), (c, d, high - BOARD_M, high)]
        sides = (box(self.material, (p, y, r), (q, 0, s), 0.0003, 0.06) for p, q, r, s in boards[: 3 + lid])
        return group(sides) + box(self.material, (c, -BOARD_M, low), (d, 0, high - BOARD_M), cell=HIDDEN_CELL_M)

    def _front(self, front: Front) -> Prop:
        margin = self.gap + BOARD_M * (self.inset or front.motion.startswith("slides"))
        a, b, low, high = np.add(front.bay, (margin, -margin, margin, -margin))
        face = -self.depth
        if front.motion == "slides right":
            b = (a + b) / 2 + OVERLAP_M
        elif front.motion == "slides left":
            a, face = (a + b) / 2 - OVERLAP_M, face + TRACK_M
        x, z = _along(a, b, front.x), _along(low, high, front.z)
        border = self.border if min(b - a, high - low) > 3.5 * self.border else 0.0
        relief = RELIEF_M if border else 0.0
        leaf = box(self.material, (a, face + relief, low), (b, face + BOARD_M, high))
        if border:
            leaf += frame(self.material, b - a, high - low, border, relief).at((a + b) / 2, face + relief, low)
        on_frame = min(x - a, b - x, z - low, high - z) < border
        leaf += front.trim.at((a + b) / 2, face + relief, (low + high) / 2)
        leaf += front.pull.at(x, face + (0 if on_frame else relief), z)
        if front.motion == "drawer":
            leaf += self._tray(front.bay)
        joint = self._joint(front.motion, (a, b, low, high), face)
        return leaf.jointed(joint) if joint else leaf

    def _tray(self, bay: Rectangle) -> Prop:
        a, b, low, high = np.add(bay, (0.027, -0.027, 0.025, -0.03))
        near, far = BOARD_M - self.depth, -0.04
        boards = [
            ((a, near, low), (b, far, low + 0.008)),
            ((a, near, low), (a + 0.01, far, high)),
            ((b - 0.01, near, low), (b, far, high)),
            ((a, far - 0.01, low), (b, far, high)),
        ]
        return group(box(PINE, *corners, cell=0.08) for corners in boards)

    def _joint(self, motion: Motion, leaf: Rectangle, face: float) -> Joint | None:
        a, b, low, high = leaf
        x, z, slide = (a + b) / 2, (low + high) / 2, b - a - 0.12
        return {
            "drawer": Joint(-np.array(Y), 0.7 * self.depth),
            "left": Joint(np.array(Z), -DOOR_SWING_DEG, np.array([a, face, z])),
            "right": Joint(np.array(Z), DOOR_SWING_DEG, np.array([b, face, z])),
            "bottom": Joint(np.array(X), FLAP_SWING_DEG, np.array([x, face, low])),
            "top": Joint(np.array(X), -FLAP_SWING_DEG, np.array([x, face, high])),
            "slides left": Joint(-np.array(X), slide),
            "slides right": Joint(np.array(X), slide),
        }.get(motion)


def upright(pull: Prop) -> Prop:
    """Turn a level handle."""
    return pull.turned(Y, 90)


def plate(material: Material, width: float, height: float, z: float = 0.0) -> Prop:
    """Make a thin trim, centred `z` above the origin."""
    return box(material, (-width / 2, -0.002, z - height / 2), (width / 2, 0, z + height / 2))


def _along(low: float, high: float, offset: float | None) -> float:
    if offset is None:
        return (low + high) / 2
    return (low if offset > 0 else high) + offset
