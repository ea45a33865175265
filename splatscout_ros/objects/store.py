"""The objects that are known in one map."""

from dataclasses import dataclass

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.placement import TiedPart


@dataclass(frozen=True, eq=False)
class KnownObject:
    """What is known of one thing, without its surface."""

    id: str
    parent_id: str
    names: tuple[str, ...]
    """What it has been called, the latest first."""
    pose: Floats
    """(4, 4) centre and axes of its box."""
    size: Floats
    joint: Joint
    last_seen: int


class ObjectStore:
    def __init__(self) -> None:
        self._parts: dict[str, tuple[TiedPart, float]] = {}
        self.revision = 0

    def put(self, tied: TiedPart, max_age: float) -> None:
        self._parts[tied.part.id] = tied, max_age
        self.revision += 1

    def get(self, object_id: str) -> tuple[TiedPart, float]:
        if object_id not in self._parts:
            raise GoalError(Code.INVALID_GOAL, f"'{object_id}' is not a known object")
        return self._parts[object_id]

    def forget(self, object_id: str) -> None:
        self.get(object_id)
        del self._parts[object_id]
        self.revision += 1

    def listed(self, snapshot: MapSnapshot) -> tuple[KnownObject, ...]:
        parts = (tied.in_(snapshot).transformed(snapshot.frame_from_world) for tied, _ in [*self._parts.values()])
        return tuple(KnownObject(p.id, p.parent_id, (p.label,), p.pose, p.size, p.joint, p.last_seen) for p in parts)
