"""How a drawer or a door moves."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class Joint:
    type: Literal["none", "prismatic", "revolute", "unknown"] = "unknown"
    axis: Floats = field(default_factory=lambda: np.zeros(3))
    """(3,) of unit length, if it `moves`. A slide along it, or a right-handed turn about it, opens the panel."""
    origin: Floats = field(default_factory=lambda: np.zeros(3))
    """(3,) a point on the axis."""
    position: float = 0.0
    """How far it is open, in metres or radians."""
    limits: tuple[float, float] = 0.0, 0.0
    source: Literal["shape", "observed"] = "shape"

    @property
    def moves(self) -> bool:
        return self.type in ("prismatic", "revolute")

    def motion(self, position: float | Floats) -> Floats:
        """(..., 4, 4) carries the panel from where it is to each of (...) `position`."""
        step = np.multiply.outer(np.subtract(position, self.position), self.axis)
        twists = [np.zeros_like(step), step] if self.type == "prismatic" else [step, np.zeros_like(step)]
        return pose.from_twist_at(np.concatenate(twists, axis=-1), self.origin)

    def transformed(self, new_from_old: Floats) -> "Joint":
        if not self.moves:
            return self
        return replace(self, axis=pose.rotate(new_from_old, self.axis), origin=pose.apply(new_from_old, self.origin))

    def summary(self) -> dict[str, object]:
        return vars(self) | {"axis": self.axis.tolist(), "origin": self.origin.tolist(), "limits": list(self.limits)}
