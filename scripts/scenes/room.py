"""A room with everything that the benchmark needs to know about it."""

from dataclasses import dataclass
from typing import Literal

from .cameras import Waypoint
from .prop import Prop

Role = Literal["object", "part_target", "part_discriminator", "part_anchor", "multi", "absent"]


@dataclass(frozen=True)
class Query:
    """A sentence and what it names."""

    role: Role
    """PartRef's role, or `absent`."""
    text: str
    """The sentence."""
    targets: tuple[str, ...]
    """Paths of the objects and parts that together are the answer."""


@dataclass(frozen=True)
class Room:
    """One benchmark scene."""

    contents: Prop
    """Every mesh, shell included: metres, Z up, the floor at 0."""
    scan: tuple[Waypoint, ...]
    """The path of the RGB-D camera."""
    queries: tuple[Query, ...]
    """What is asked about it."""
    moved: tuple[str, ...] = ()
    """Paths of the doors and drawers that are each filmed again, further open."""


def queries(role: Role, targets_by_text: dict[str, str]) -> tuple[Query, ...]:
    """Make queries of one role; a sentence's target paths are separated by spaces."""
    return tuple(Query(role, text, tuple(paths.split())) for text, paths in targets_by_text.items())
