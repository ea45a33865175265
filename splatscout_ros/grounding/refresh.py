"""Finds an earlier part again, with no VLM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.located import LocatedError
from splatscout_ros.mapping import records
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects import association
from splatscout_ros.objects.identity import Surface, is_all_of, is_same_thing
from splatscout_ros.objects.known import Entry
from splatscout_ros.objects.moves import motion_of
from splatscout_ros.objects.placement import keyframes_at
from splatscout_ros.objects.presence import Verdict, Witness, verdicts
from splatscout_ros.objects.tracking import ghost_rows, is_later
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.tools.map_tools import MapTools
from splatscout_ros.tools.region import NoMaskError, Region

TRIES = 3  # keyframes in which it is sought


@dataclass(frozen=True)
class RefreshPolicy:
    entry: Entry
    part: Part
    """As it was last found, in the goal's world."""
    witnesses: Sequence[Witness]
    """The newest first."""

    @classmethod
    def of(cls, entry: Entry, snapshot: MapSnapshot, witnesses: Sequence[Witness]) -> "RefreshPolicy":
        return cls(entry, replace(entry.sighting(snapshot), label=entry.record.names[0]), witnesses)

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        context.budget.step()
        motion, tools = self._motion(context.scene), context.tools
        is_candidate = self.entry.record.status == "candidate"  # lifted from one view, so perhaps not all of it
        known = Surface.of(self.part.transformed(motion))
        points = pose.apply(motion, self.part.cloud.points)
        if has_moved := not np.allclose(motion, np.eye(4)):
            tools = replace(tools, scene=self._since_the_move(context.scene, motion))
        regions = tools.views_of(points, TRIES)
        if not has_moved:
            own = self._own_view(tools, points)
            is_unchanged = self.entry.record.revision == context.scene.snapshot.revision
            regions = [*own, *regions] if is_candidate or is_unchanged else [*regions, *own]
        for region in dict.fromkeys(regions):
            try:
                first = tools.segment(region, self.part.label)
            except NoMaskError:
                continue
            instance = tools.propagate(first)
            if is_all_of(Surface.of(instance), known) or (is_candidate and is_same_thing(first, known)):
                context.budget.report(State.CHECKING, "Found again", overlays.evidence(instance, self.part.id))
                return [instance]
        message = f"no keyframe shows '{self.part.label}' clearly where it now is; look again"
        raise LocatedError(Code.STALE, message, [points])

    def _motion(self, scene: Scene) -> Floats:
        """Since its sighting. If it has been followed meanwhile, that stands where no other motion is found."""
        record = self.entry.record
        if record.revision == scene.snapshot.revision:
            return np.eye(4)
        motion, at_sighting = motion_of(self.part, scene), self.part.pose @ pose.invert(record.pose)
        if motion is None or np.allclose(motion, np.eye(4)):
            # A surface that came from outlines matches the map nowhere, so there the frames decide.
            placement = record.placement(scene.snapshot)
            verdict = next(verdicts(record, placement, self.witnesses), None)
            if record.has_moved and record.status == "present" and verdict in (None, Verdict.THERE):
                return placement @ pose.invert(at_sighting)
            is_disturbed = motion is None and verdict not in (None, Verdict.THERE)
            if record.status == "missing" or is_disturbed:
                raise GoalError(Code.NOT_FOUND, f"'{self.part.label}' is neither where it was nor close by")
            return np.eye(4)
        centre = self.part.pose[:3, 3]
        is_far = np.linalg.norm(pose.apply(motion, centre) - centre) > association.CONFIG.nudge
        if not is_far or next(verdicts(record, at_sighting, self.witnesses), None) != Verdict.THERE:
            return motion
        # It was in its place when that was last seen. If the other was there by then, that is a twin.
        last = next(row for row, each in enumerate(self.witnesses) if any(verdicts(record, at_sighting, [each])))
        if Verdict.THERE in verdicts(record, motion @ at_sighting, self.witnesses[last:]):
            return np.eye(4)
        message = f"'{self.part.label}' may have moved, but no newer frame shows where it was; look there"
        raise LocatedError(Code.STALE, message, [self.part.cloud.points])

    def _own_view(self, tools: MapTools, points: Floats) -> list[Region]:
        """The keyframe that showed it best."""
        best = keyframes_at(self.part.viewpoints[:1], tools.scene.keyframes)
        return [Region(view.keyframe, view.box) for view in Navigator(best).views(points, 1)]

    def _since_the_move(self, scene: Scene, motion: Floats) -> Scene:
        """The scene without the part's old self, whether in the map or in a keyframe."""
        snapshot = scene.snapshot
        later = is_later(np.array([each.stamp for each in snapshot.keyframes]), self.part, snapshot.newest_stamp)
        kept = records.take(
            scene.records, np.delete(np.arange(len(scene.records)), ghost_rows(self.part, motion, scene))
        )
        return Scene(snapshot.holding(kept, [*compress(snapshot.keyframes, later)]), scene.renderer)
