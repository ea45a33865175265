"""What is kept of one thing."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.encoding import decode, encode
from splatscout_ros.objects.placement import TiedPart, Ties
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.cloud import Cloud

SAMPLES = 96

type Status = Literal["present", "missing", "candidate"]


@dataclass(frozen=True, eq=False)
class KnownObject:
    """A thing without its surface."""

    id: str
    parent_id: str
    """Empty if it has no known parent."""
    names: tuple[str, ...]
    """What it has been called, the latest first."""
    pose: Floats
    """(4, 4) centre and axes of its box."""
    size: Floats
    """(3,) full side lengths of the box in metres."""
    joint: Joint
    last_seen: int
    """As `Part.last_seen`, when a goal last returned it."""


@dataclass(frozen=True, eq=False)
class Record:
    """All of an object that stays in memory. Its geometry is that of its last sighting, in the world of its `ties`."""

    ties: Ties
    pose: Floats
    size: Floats
    joint: Joint
    samples: Cloud
    """A few points of its surface."""
    margin: float
    """Metres by which a frame may measure beyond those while it is there."""
    is_measured: bool
    """Whether the camera has depth on most of it."""
    last_seen: int
    revision: int
    """The map's, at the sighting."""
    names: tuple[str, ...]
    parent_id: str = ""
    status: Status = "present"
    """Only a present thing is listed. A missing one has been seen through, but may turn up close by."""
    missed: int = 0
    """The stamp at which it went missing."""
    is_segmented: bool = True
    """False if it has only been found as a parent."""
    max_age: float = 0.0
    """Of the goal that last returned it."""
    motion: Floats = field(default_factory=lambda: np.eye(4))
    """(4, 4) by which it has been seen to move since the sighting."""

    def __post_init__(self) -> None:
        shapes = self.pose.shape, self.motion.shape, self.size.shape, self.samples.points.shape[1:]
        if shapes != ((4, 4), (4, 4), (3,), (3,)) or not (self.names and self.ties.numbers):
            raise ValueError("its record is not whole")

    @classmethod
    def of(cls, tied: TiedPart, revision: int) -> "Record":
        part = tied.part
        samples = part.scene_cloud[part.target_indices[sample(len(part.target_indices), SAMPLES)]]
        evidence = 2 * part.standoff + part.position_error, part.is_measured, part.last_seen, revision
        return cls(tied.ties, part.pose, part.size, part.joint, samples, *evidence, (part.label,))

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(self.size))

    @property
    def has_moved(self) -> bool:
        return not np.allclose(self.motion, np.eye(4), atol=1e-6)

    def placement(self, snapshot: MapSnapshot) -> Floats:
        """(4, 4) from its sighting to where it now is in a snapshot's world."""
        correction = self.ties.correction(snapshot)
        return self.motion if correction is None else correction @ self.motion


@dataclass(frozen=True, eq=False)
class Entry:
    """An object as the store and the map's file hold it. Its pages are read when they are first needed."""

    id: str
    record_page: Page
    part_page: Page
    """A `TiedPart`."""

    @classmethod
    def of(cls, object_id: str, record: Record, part_page: Page) -> "Entry":
        entry = cls(object_id, encode(record), part_page)
        vars(entry)["record"] = record
        return entry

    @cached_property
    def record(self) -> Record:
        return decode(self.record_page, Record, f"the object {self.id}")

    def updated(self, **fields: Any) -> "Entry":
        return Entry.of(self.id, replace(self.record, **fields), self.part_page)

    def sighting(self, snapshot: MapSnapshot) -> Part:
        """As a goal last found it, in a snapshot's world."""
        return decode(self.part_page, TiedPart, f"the object {self.id}").in_(snapshot)

    def part(self, snapshot: MapSnapshot) -> Part:
        """Where it now is. If it has moved since it was found, its surroundings move too, and it has no grasps."""
        part, record = decode(self.part_page, TiedPart, f"the object {self.id}").part, self.record
        part = replace(part, label=record.names[0], joint=record.joint, last_seen=record.last_seen)
        if record.has_moved:
            part = replace(part, grasps=(), viewpoints=np.linalg.inv(record.motion) @ part.viewpoints)
        return part.transformed(record.placement(snapshot))
