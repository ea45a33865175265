"""Whether two surfaces are of the same thing, or of a part and its whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.mapping.change import is_alike
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class IdentityConfig:
    samples: int = 6000
    """The most points of a surface that are compared."""
    gap: tuple[float, float] = 0.01, 0.04
    """Two lifts of one surface lie within so many metres of each other, and this share of its diameter."""
    narrow_gap: tuple[float, float] = 0.004, 0.3
    """But within the larger of so many metres and this share of its width, so that keys or pens in a row stay apart."""
    widest_gap: float = 0.15
    """The share of its diameter up to which the errors of a thing with poor depth widen that."""
    least_shared: float = 0.6
    """The share of each surface that must lie on the other."""
    namesakes: tuple[float, float] = 0.35, 0.85
    """The lesser and the greater share that will do for two of one noun, since lifts differ in their extent."""
    same_color: float = 0.5
    """The share of what they have in common that must look alike."""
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
    error: float = 0.0
    """Zero if it is the map's own surface. Else its `position_error`, and its colours are not relied on."""

    @classmethod
    def of(cls, thing: Cloud | Instance | Part) -> "Surface":
        """At one spacing, whatever its own were."""
        cloud = thing if isinstance(thing, Cloud) else thing.cloud
        error = thing.position_error if isinstance(thing, Part) and not thing.is_measured else 0.0
        dense = cls(cloud[sample(len(cloud), CONFIG.samples)])
        return cls(dense.cloud.thinned(dense.gap / 2), error) if len(cloud) else dense

    @cached_property
    def bounds(self) -> Floats:
        return np.percentile(self.cloud.points, [1, 99], axis=0)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(self._sides))

    @property
    def gap(self) -> float:
        """Metres within which a point lies on it."""
        narrow = max(CONFIG.narrow_gap[0], CONFIG.narrow_gap[1] * float(np.median(self._sides)))
        return min(CONFIG.gap[0] + CONFIG.gap[1] * self.diameter, narrow)

    def share_on(self, other: "Surface", gap: float) -> float:
        """The share of it that lies on the other. None does, if it has other colours there."""
        gaps, nearest = other._tree.query(self.cloud.points, distance_upper_bound=gap)
        is_on = np.isfinite(gaps)
        if self.error or other.error:
            return float(is_on.mean())
        theirs = other.cloud.colors[nearest[is_on]]
        alike = is_alike(self.cloud.colors[is_on], theirs, theirs)
        return float(is_on.mean()) if alike.sum() > CONFIG.same_color * len(alike) else 0.0

    @cached_property
    def _sides(self) -> Floats:
        """(3,) along its principal axes."""
        points = self.cloud.points
        axes = principal_axes(points).axes if len(points) > 2 else np.eye(3)
        return np.ptp(np.percentile(points @ axes.T, [1, 99], axis=0), axis=0)

    @cached_property
    def _tree(self) -> KDTree:
        return tree_of(self.cloud.points)


def likeness(a: Surface, b: Surface, are_namesakes: bool = False) -> float:
    """The lesser of the shares of each that lie on the other, or zero if they are not the same thing."""
    if not (len(a.cloud) and len(b.cloud)):
        return 0.0
    gap = max(min(a.gap, b.gap), min(a.error + b.error, CONFIG.widest_gap * min(a.diameter, b.diameter)))
    lesser, greater = sorted((a.share_on(b, gap), b.share_on(a, gap)))
    is_nested = are_namesakes and lesser > CONFIG.namesakes[0] and greater > CONFIG.namesakes[1]
    return lesser if lesser > CONFIG.least_shared or is_nested else 0.0


def is_same_thing(a: Surface | Instance, b: Surface | Instance) -> bool:
    first, second = (each if isinstance(each, Surface) else Surface.of(each) for each in (a, b))
    return likeness(first, second) > 0


def is_all_of(new: Surface, known: Surface) -> bool:
    """Whether it is the same thing, and no end of that is missing, which would shift its box."""
    if not is_same_thing(new, known):
        return False
    offset = np.linalg.norm(new.bounds.mean(axis=0) - known.bounds.mean(axis=0))
    return bool(
        offset < max(CONFIG.gap[0] + CONFIG.gap[1] * new.diameter, CONFIG.off_centre * new.diameter, known.error)
    )


def is_part_of(part: Surface, cloud: Cloud) -> bool:
    """All of the whole's cloud is used, since a small part must find its own surface in that."""
    whole = Surface.of(cloud)
    if part.diameter > CONFIG.smaller * whole.diameter or is_same_thing(part, whole):
        return False
    return part.share_on(Surface(cloud), part.gap) > CONFIG.inside
