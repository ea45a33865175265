"""Whether two surfaces are of the same thing, or of a part and its whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.mapping.change import is_alike
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class IdentityConfig:
    samples: int = 2000
    """Points of a surface that are compared."""
    gap: tuple[float, float] = 0.01, 0.04
    """Two lifts of one surface lie within so many metres of each other, and this share of its diameter."""
    least_shared: float = 0.6
    """The share of each surface that must lie on the other."""
    off_centre: float = 0.1
    """The share of its diameter by which the middle of a whole lift may be off."""
    inside: float = 0.7
    """The share of a part that lies on its whole."""
    smaller: float = 0.8
    """The most that a part's diameter is of its whole's."""


CONFIG = IdentityConfig()


@dataclass(frozen=True, eq=False)
class Surface:
    cloud: Cloud

    @classmethod
    def of(cls, thing: Cloud | Instance) -> "Surface":
        if isinstance(thing, Instance):
            thing = thing.cloud
        return cls(thing[sample(len(thing), CONFIG.samples)])

    @cached_property
    def bounds(self) -> Floats:
        return np.percentile(self.cloud.points, [1, 99], axis=0)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(np.ptp(self.bounds, axis=0)))

    @property
    def gap(self) -> float:
        """Metres within which a point lies on it."""
        return CONFIG.gap[0] + CONFIG.gap[1] * self.diameter

    def share_on(self, other: "Surface", gap: float) -> float:
        return float(np.isfinite(other._tree.query(self.cloud.points, distance_upper_bound=gap)[0]).mean())

    @cached_property
    def _tree(self) -> KDTree:
        return tree_of(self.cloud.points)


def likeness(a: Surface, b: Surface) -> float:
    """The lesser of the shares of each that lie on the other. Zero if their colours differ."""
    if not (len(a.cloud) and len(b.cloud)):
        return 0.0
    darkest, brightest = np.percentile(b.cloud.colors, [10, 90], axis=0)
    if not is_alike(np.median(a.cloud.colors, axis=0), darkest, brightest):
        return 0.0
    gap = min(a.gap, b.gap)
    return min(a.share_on(b, gap), b.share_on(a, gap))


def is_same_thing(a: Surface | Instance, b: Surface | Instance) -> bool:
    first, second = (each if isinstance(each, Surface) else Surface.of(each) for each in (a, b))
    return likeness(first, second) > CONFIG.least_shared


def is_all_of(new: Surface, known: Surface) -> bool:
    """Whether it is the same thing, and no end of that is missing, which would shift its box."""
    if not is_same_thing(new, known):
        return False
    offset = np.linalg.norm(new.bounds.mean(axis=0) - known.bounds.mean(axis=0))
    return bool(offset < max(new.gap, CONFIG.off_centre * new.diameter))


def is_part_of(part: Surface, cloud: Cloud) -> bool:
    """All of the whole's cloud is used, since a small part must find its own surface in that."""
    whole = Surface.of(cloud)
    if part.diameter > CONFIG.smaller * whole.diameter or is_same_thing(part, whole):
        return False
    return part.share_on(Surface(cloud), part.gap) > CONFIG.inside
