"""Gives the parts of an outcome the ids of the things that they are, and keeps them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects import identity
from splatscout_ros.objects.encoding import encode
from splatscout_ros.objects.family import as_parent, as_part, is_in_box, surface_of
from splatscout_ros.objects.identity import Surface, is_part_of, is_same_thing, likeness
from splatscout_ros.objects.ids import UNNAMED, noun_of
from splatscout_ros.objects.known import Entry, Record, Status
from splatscout_ros.objects.moves import joint_after, motion_of
from splatscout_ros.objects.placement import TiedPart
from splatscout_ros.objects.presence import Verdict, Witness, verdicts
from splatscout_ros.objects.store import ObjectStore
from splatscout_ros.perception.part import Parent, Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class AssociationConfig:
    names: int = 8
    """That are kept for one thing."""
    unlike: float = 2.5
    """The ratio of diameters beyond which two things are not compared."""
    alike: float = 1.5
    """The same, where one would have had to move."""
    reach: float = 1.5
    """Metres within which a thing that has left its place may turn up."""
    nudge: float = 0.04
    """Metres by which a thing may move while frames still find it in place."""
    boxed: float = 0.9
    loose: float = 2.0
    """The share of a thing that a box about it holds, and the most that its diameter is of the thing's."""
    followed: int = 2
    """The nearest such things, whose motion is sought."""


CONFIG = AssociationConfig()


@dataclass(frozen=True)
class Association:
    """Parts are in the world of `scene`."""

    store: ObjectStore
    scene: Scene
    witnesses: Sequence[Witness]
    """Of that world, the newest first."""

    @property
    def _snapshot(self) -> MapSnapshot:
        return self.scene.snapshot

    def offer(self, candidate: Part) -> Part:
        """A candidate with an id that a goal can name. What is known of an object stays as it is."""
        known = self._in_place(Surface.of(candidate), candidate)
        if known and known.record.status != "candidate":
            return replace(candidate, id=known.id)
        candidate = replace(candidate, id=known.id if known else self.store.new_id(candidate.label))
        self._put(candidate, known, status="candidate")
        return candidate

    def admit(self, part: Part, object_id: str = "", max_age: float = 0.0) -> tuple[TiedPart, Page]:
        """Keep a part of an answer, and its parent. With `object_id`, it has been found again as that."""
        surface, known = Surface.of(part), self.store.find(object_id)
        if not known or known.record.status == "candidate":
            found = self._in_place(surface, part) or self._moved(surface, part)
            if not known or (found and found.record.status != "candidate"):
                known = found
        if known:
            label = known.record.names[0] if part.label == UNNAMED else part.label
            part = replace(part, id=known.id, label=label, joint=self._joint(known, part))
        else:
            part = replace(part, id=self.store.new_id(part.label))
        part = replace(part, parent=self._parent_of(part, surface, known))
        entry, tied = self._put(part, known, max_age=max_age)
        self._adopt_children(entry, part.cloud)
        return tied, entry.part_page

    def filling(self, centre: Floats, size: Floats) -> Floats | None:
        """(N, 3) points of the largest known thing in a box, if that is not much smaller than the box."""
        fitting = [
            entry
            for entry, box in self._placed("present")
            if np.linalg.norm(size) / CONFIG.loose < entry.record.diameter
            and is_in_box(
                pose.apply(box @ pose.invert(entry.record.pose), entry.record.samples.points), centre, size
            ).mean()
            > CONFIG.boxed
        ]
        largest = max(fitting, key=lambda each: each.record.diameter, default=None)
        return largest.part(self._snapshot).cloud.points if largest else None

    def _joint(self, known: Entry, part: Part) -> Joint:
        """Fitted to its move since its last sighting, or else as it has been followed since.

        A drawer keeps the joint that was judged from its handle.
        """
        if (joint := joint_after(known.sighting(self._snapshot), part)).source == "observed":
            return joint
        has_children = any(each.record.parent_id == known.id for each in self.store.entries("present"))
        earlier, keeps_guess = known.part(self._snapshot), has_children and not part.joint.moves
        joint = joint_after(earlier, part, keeps_guess)
        is_lost = joint is part.joint and (keeps_guess or earlier.joint.source == "observed")
        # Another lift of a still thing may have its middle well off the joint's path.
        return earlier.joint if is_lost and is_same_thing(Surface.of(earlier), Surface.of(part)) else joint

    def _put(self, part: Part, known: Entry | None, **fields: Any) -> tuple[Entry, TiedPart]:
        tied = TiedPart.of(part, self._snapshot)
        earlier = known.record.names if known and known.record.status != "candidate" else ()
        names = [each for each in dict.fromkeys([part.label, *earlier]) if each != UNNAMED] or [UNNAMED]
        record = Record.of(tied, self._snapshot.revision)
        record = replace(record, names=tuple(names[: CONFIG.names]), parent_id=part.parent_id, **fields)
        self.store.put(entry := Entry.of(part.id, record, encode(tied)))
        return entry, tied

    def _parent_of(self, part: Part, surface: Surface, known: Entry | None) -> Parent | None:
        """That which was found with it, or else the least known whole that it lies on, or else the one it had."""
        earlier = self.store.find(known.record.parent_id) if known else None
        if part.parent and (whole_id := self._admit_parent(part.parent, part, earlier)):
            return replace(part.parent, id=whole_id)
        kept = earlier and part.id not in self._lineage(earlier) and self.store.present(earlier.id)
        whole = self._whole_of(part.id, surface, part.pose) or kept or None
        return whole and as_parent(whole.part(self._snapshot), part)

    def _admit_parent(self, parent: Parent, child: Part, earlier: Entry | None) -> str:
        """Its id, or nothing if it is no more than the child. A lift of it is kept for as long as it stays put."""
        surface = Surface.of(surface_of(parent, child))
        if is_same_thing(surface, Surface.of(child.cloud)):
            return ""
        known = self._in_place(surface, parent, but=child.id)
        if known and known.record.status == "present" and known.record.is_segmented and not known.record.has_moved:
            if child.joint.moves:
                unplaced = pose.invert(known.record.placement(self._snapshot))
                self.store.update(known, joint=child.joint.transformed(unplaced))
            return known.id
        if not known and earlier and _ratio(earlier.record.size, parent.size) < CONFIG.alike:
            known = earlier
        whole = as_part(parent, child, self.scene)
        if known and known.record.status != "candidate":
            whole = replace(whole, label=known.record.names[0], joint=joint_after(known.part(self._snapshot), whole))
        whole = replace(whole, id=known.id if known else self.store.new_id(whole.label))
        whole = replace(whole, parent=self._parent_of(whole, surface, known))
        self._adopt_children(self._put(whole, known, is_segmented=False)[0], whole.cloud)
        return whole.id

    def _whole_of(self, object_id: str, surface: Surface, centre: Floats) -> Entry | None:
        holding = [
            entry
            for entry, box in self._placed("present")
            if is_in_box(centre[None, :3, 3], box, entry.record.size + 2 * surface.gap)[0]
            and object_id not in self._lineage(entry)
        ]
        holding.sort(key=lambda each: each.record.diameter)
        return next((each for each in holding if is_part_of(surface, each.part(self._snapshot).cloud)), None)

    def _adopt_children(self, whole: Entry, cloud: Cloud) -> None:
        """Link the known things on it that have no parent, or a larger one that is not the panel they open."""
        record = whole.record
        for entry, box in self._placed("present"):
            parent = self.store.present(entry.record.parent_id)
            is_free = not (parent and parent.record.joint.moves)
            if (
                (not parent or (is_free and record.diameter < identity.CONFIG.smaller * parent.record.diameter))
                and is_in_box(box[None, :3, 3], record.pose, record.size + entry.record.size.min())[0]
                and entry.id not in self._lineage(whole)
                and is_part_of(self._surface(entry), cloud)
            ):
                self.store.update(entry, parent_id=whole.id)

    def _lineage(self, entry: Entry) -> list[str]:
        """Its id, its parent's, and so on."""
        ids = [entry.id]
        while (parent := self.store.find(entry.record.parent_id)) and parent.id not in ids:
            ids.append((entry := parent).id)
        return ids

    def _in_place(self, surface: Surface, thing: Part | Parent, but: str = "") -> Entry | None:
        """The entry whose surface this is. A present one goes before any other."""
        noun, scores = noun_of(thing.label) if isinstance(thing, Part) else UNNAMED, {}
        for entry, box in self._placed():
            is_near = np.linalg.norm(box[:3, 3] - thing.pose[:3, 3]) < max(surface.diameter, entry.record.diameter) / 2
            if is_near and entry.id != but and _ratio(entry.record.size, thing.size) < CONFIG.unlike:
                is_namesake = noun != UNNAMED and noun in map(noun_of, entry.record.names)
                if score := likeness(surface, self._surface(entry), is_namesake):
                    scores[entry] = entry.record.status == "present", score
        return max(scores, key=scores.__getitem__, default=None)

    def _moved(self, surface: Surface, part: Part) -> Entry | None:
        """The thing that has left its place for this one's."""
        near = {}
        for entry, box in self._placed("present", "missing"):
            record, distance = entry.record, np.linalg.norm(box[:3, 3] - part.pose[:3, 3])
            if distance < CONFIG.reach and _ratio(record.size, part.size) < CONFIG.alike:
                verdict = next(verdicts(record, record.placement(self._snapshot), self.witnesses), None)
                if record.status == "missing" or (verdict and (verdict != Verdict.THERE or distance < CONFIG.nudge)):
                    near[entry] = distance
        for entry in sorted(near, key=near.__getitem__)[: CONFIG.followed]:
            before = entry.sighting(self._snapshot)
            motion = motion_of(before, self.scene)
            if motion is not None and is_same_thing(surface, Surface.of(before.transformed(motion))):
                return entry
        return None

    def _placed(self, *statuses: Status) -> Iterator[tuple[Entry, Floats]]:
        """Each with its box's pose."""
        for entry in self.store.entries(*statuses):
            yield entry, entry.record.placement(self._snapshot) @ entry.record.pose

    def _surface(self, entry: Entry) -> Surface:
        return Surface.of(entry.part(self._snapshot))


def _ratio(first: Floats, second: Floats) -> float:
    """Of the diameters of two boxes, the larger over the smaller."""
    return float(np.exp(abs(np.log(np.linalg.norm(first) / np.linalg.norm(second)))))
