"""The objects that are known in one map."""

import threading
from dataclasses import replace

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.mapping.snapshot import MapSnapshot, ObjectPages
from splatscout_ros.objects.family import as_parent
from splatscout_ros.objects.ids import IdSource
from splatscout_ros.objects.known import Entry, KnownObject, Status
from splatscout_ros.perception.part import Part

MOST_UNLISTED = 64  # candidates, and as many things that have gone missing. The oldest are dropped


class ObjectStore:
    """Any thread may use it. Entries are immutable, and the lock is held only to exchange them."""

    def __init__(self, start: MapSnapshot, next_number: int = 1) -> None:
        self._entries = {name: Entry(name, *pages) for name, pages in start.objects.objects.items()}
        """The oldest first."""
        self._ids = IdSource(start, max(start.objects.next_number, next_number))
        self._lock = threading.RLock()
        self.revision = 0
        """Grows with every change."""

    @property
    def next_number(self) -> int:
        return self._ids.next_number

    def new_id(self, label: str) -> str:
        return self._ids.new(label)

    def entries(self, *statuses: Status) -> list[Entry]:
        """Those of some statuses, or all."""
        with self._lock:
            entries = list(self._entries.values())
        return [each for each in entries if each.record.status in statuses] if statuses else entries

    def find(self, object_id: str) -> Entry | None:
        return self._entries.get(object_id)

    def get(self, object_id: str) -> Entry:
        if entry := self.find(object_id):
            return entry
        raise GoalError(Code.INVALID_GOAL, f"'{object_id}' is neither a known object nor a recent candidate")

    def present(self, object_id: str) -> Entry | None:
        entry = self.find(object_id)
        return entry if entry and entry.record.status == "present" else None

    def part(self, object_id: str, snapshot: MapSnapshot) -> Part:
        """Where it now is in a snapshot's world, with the parent that it now has. NOT_FOUND if it has gone."""
        entry = self.get(object_id)
        if entry.record.status == "missing":
            raise GoalError(Code.NOT_FOUND, f"'{object_id}' has gone from its place")
        part, whole = entry.part(snapshot), self.present(entry.record.parent_id)
        if whole and whole.id == part.parent_id:
            return part
        return replace(part, parent=as_parent(whole.part(snapshot), part) if whole else None)

    def put(self, entry: Entry) -> None:
        with self._lock:
            self._entries.pop(entry.id, None)
            self._entries[entry.id] = entry
            self.revision += 1
        if entry.record.status != "present":
            for each in self.entries(entry.record.status)[:-MOST_UNLISTED]:
                self.discard(each.id)

    def update(self, entry: Entry, **fields: object) -> None:
        """Change an entry's record, unless another thread has replaced or dropped it meanwhile."""
        new = entry.updated(**fields)
        with self._lock:
            if self.find(entry.id) is entry:
                self.put(new)

    def discard(self, object_id: str) -> None:
        with self._lock:
            self.revision += self._entries.pop(object_id, None) is not None

    def listed(self, snapshot: MapSnapshot) -> tuple[KnownObject, ...]:
        """The things that are there, in the map's frame, in the order of their numbers."""
        listed, frame_from_world = [], snapshot.frame_from_world
        for entry in self.entries("present"):
            record = entry.record
            placement = frame_from_world @ record.placement(snapshot)
            geometry = placement @ record.pose, record.size.copy(), record.joint.transformed(placement)
            parent_id = record.parent_id if self.present(record.parent_id) else ""
            listed.append(KnownObject(entry.id, parent_id, record.names, *geometry, record.last_seen))
        return tuple(sorted(listed, key=lambda each: int("0" + each.id.rpartition("_")[2])))

    def pages(self) -> ObjectPages:
        objects = {each.id: (each.record_page, each.part_page) for each in self.entries()}
        return ObjectPages(self.next_number, objects)
