"""Finds every thing of one kind in the room, or on another thing: look where it is warm, cut, lift, and check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.grounding.embedded.detector import CLOSE_PATCHES, Detection, confirm, detect, enclosing
from splatscout_ros.grounding.embedded.heat import textured
from splatscout_ros.grounding.embedded.judge import Judge
from splatscout_ros.grounding.embedded.leads import leads_in
from splatscout_ros.grounding.embedded.sentence import Description
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures, relations
from splatscout_ros.perception.crop import Crop, Mask
from splatscout_ros.perception.instance import Instance

SURVEY_PATCHES = 400
CHECK_PATCHES = 196
LOOKS = 6  # close looks for one noun
PARENT_VIEWS = 2
WIDENINGS = 2
MAX_FOUND = 24
TILE = 240  # pixels

# Margins, in logits over the best rival.
BELIEVED = 0.0
BELIEVED_PART = -1.0  # on a known whole, where the rivals are close kin: handle, lever, knob
HOPELESS, CONVINCING = -6.5, 5.0  # between these, a wider cut is tried
WORTH_WIDENING = 1.0
QUALITY_SLACK = 0.5  # by which a colour or material may trail another


@dataclass(frozen=True, eq=False)
class Found:
    instance: Instance
    margin: float
    """Logits by which the VLM prefers the noun to its best rival."""
    region: Floats
    """(D,) how the VLM sees it."""

    @property
    def standing(self) -> float:
        """Of two cuts of one thing, the larger is the more complete, unless the VLM clearly prefers the other."""
        return self.margin + 1.5 * float(np.log(self.instance.diameter + 1e-3))


class Search:
    """For one description's noun and qualities."""

    def __init__(self, session: Session, judge: Judge, thing: Description, parent: Instance | None = None) -> None:
        self._session, self._judge, self._vision = session, judge, judge.vision
        self._thing, self._parent = thing, parent
        self._question = judge.question(thing, parent.label if parent else "")
        self._as_part = thing.is_part and (parent is not None or thing.noun != "door")  # a room's door stands alone
        self._found: list[Found] = []

    def run(self, survey: Sequence[Crop]) -> list[Found]:
        """Each thing that fits, the most convincing first. With a parent, its views stand in for the `survey`."""
        session, parent, patches = self._session, self._parent, SURVEY_PATCHES
        of = f" of the {parent.label}" if parent else ""
        session.budget.report(State.EXPLORING, f"Looking for each {self._thing.phrase}{of}")
        if parent:
            views = session.navigator.views(parent.points, PARENT_VIEWS)
            survey = [Crop.around(view.keyframe, view.box, 1.3) for view in views] or [parent.masks[0].crop]
            patches = CLOSE_PATCHES
        leads = leads_in([(crop, self._heat(crop, patches)) for crop in survey])
        looked: set[Crop] = set()
        while leads and len(looked) < LOOKS:
            crop = leads.pop(0).magnified() if parent else leads.pop(0).closest_look(session.navigator)
            if crop not in looked:
                looked.add(crop)
                segmenter, region = session.cutter.segmenter, self._region(crop)
                for detection in detect(self._vision, segmenter, crop, self._question, self._as_part, region):
                    self._consider(detection)
            leads = [lead for lead in leads if not lead.is_settled(crop, [each.instance for each in self._found])]
        if self._as_part:
            self._walk_rows()
        believed = [each for each in self._believed() if self._has_qualities(each)]
        return sorted(believed, key=lambda each: -each.margin)

    def _believed(self) -> list[Found]:
        least = BELIEVED_PART if self._as_part and self._parent else BELIEVED
        return [each for each in self._found if each.margin > least]

    def _region(self, crop: Crop) -> Bools | None:
        return self._session.cutter.region(self._parent, crop) if self._parent else None

    def _heat(self, crop: Crop, patches: int) -> Floats:
        self._session.budget.check()
        return textured(self._question.heat(self._vision.features(crop, patches).patches), crop, self._region(crop))

    def _consider(self, detection: Detection) -> Found | None:
        """Add a detection if it is new, or put it in the place of a fragment of itself."""
        instance = self._session.cutter.lift(self._thing.noun, [detection.mask])
        if instance.is_empty or any(instance.overlap(other.instance) > 0.6 for other in self._found):
            return None
        if self._parent and not relations.is_part_of(instance, self._parent):
            return None
        if self._as_part:  # it is judged among its surroundings, where it was found
            new = replace(self._judged(instance, detection.region, detection.mask), margin=detection.margin)
        else:
            new = self._widened(self._alone(instance))
            # Some things, such as a sink, are unlike themselves once cut out, so the first sight counts as well.
            new = replace(new, margin=max(new.margin, (new.margin + min(detection.margin, CONVINCING + 1)) / 2))
        twins = [other for other in self._found if _is_same(new.instance, other.instance)]
        if any(twin.standing > new.standing for twin in twins):
            return None
        self._found = [new, *(other for other in self._found if other not in twins)]
        return new

    def _walk_rows(self) -> None:
        """Look for the twins beside each drawer or door, since a rank is wrong if one of a row is missed."""
        waiting = self._believed()
        while waiting and len(self._found) < MAX_FOUND:
            panel = waiting.pop(0)
            for points in relations.places_beside(panel.instance):
                taken = KDTree(np.vstack([each.instance.points for each in self._found])).query(points)[0] < 0.015
                views = self._session.navigator.views(points, 1) if taken.mean() < 0.4 else []
                if not views:
                    continue
                self._session.budget.check()
                crop = Crop.around(views[0].keyframe, views[0].box)
                corners = cv2.convexHull(crop.camera.project(points)[0].clip(-1e3, 1e3).astype(np.int32))
                expected = cv2.fillConvexPoly(np.zeros(crop.size[::-1], np.uint8), corners, 1) > 0
                twin = confirm(self._vision, self._session.cutter.segmenter, crop, self._question, expected)
                if twin and twin.margin > HOPELESS / 2:
                    # The same shape in the same row speaks for it as much as its looks do.
                    new = self._consider(replace(twin, margin=max(twin.margin, panel.margin)))
                    waiting += [new] if new else []
                else:
                    self._doubt(points[:, 2].mean() - panel.instance.centre[2], panel.instance)

    def _doubt(self, rise: float, panel: Instance) -> None:
        """A row's front goes on, `rise` metres from a panel, with no twin to be made out. A rank may be off by one."""
        orders = {rank.order for rank in self._thing.ranks}
        if abs(rise) > np.ptp(panel.bounds[:, 2]) / 2 and orders & {"top" if rise > 0 else "bottom", "middle"}:
            self._session.budget.candidates = [each.instance for each in self._found]
            raise GoalError(Code.AMBIGUOUS, f"there may be a further {panel.label} in that row; look at it squarely")

    def _widened(self, found: Found) -> Found:
        """Step back while the thing may be a fragment, and keep the larger cut if the VLM believes in it more."""
        cutter, scene = self._session.cutter, self._session.scene
        for _ in range(WIDENINGS):
            inner = found.instance
            around = scene.gaussians.means[scene.near(inner.points, 0.3 * inner.diameter)]
            points = np.vstack([around[:: len(around) // 1000 + 1], inner.points])
            if not (HOPELESS < found.margin < CONVINCING and (views := self._session.navigator.views(points, 1))):
                break
            crop = Crop.around(views[0].keyframe, views[0].box, 1.25)
            shown = scene.sight(crop).outline(inner.selection.rows)
            masks = enclosing(cutter.segmenter, crop, shown) if shown.any() else []
            wholes = [cutter.lift(inner.label, [mask]) for mask in masks]
            judged = [self._alone(each) for each in wholes if not each.is_empty]
            wider = max(judged, key=lambda each: each.margin, default=found)
            if wider.margin < found.margin + WORTH_WIDENING:
                break
            found = wider
        return found

    def _alone(self, instance: Instance) -> Found:
        """Show the VLM the thing cut out, filling the picture."""
        mask = instance.masks[0]
        crop = Crop.around(mask.crop.keyframe, mask.crop.to_keyframe(mask.box), 1.2)
        mask = Mask(crop, mask.seen_in(crop))
        return self._judged(instance, self._vision.cut_out(mask, CHECK_PATCHES), mask)

    def _judged(self, instance: Instance, region: Floats, shown: Mask) -> Found:
        margin, rival = self._question.verdict(region)
        close = pictures.highlighted(pictures.fitted(shown.crop, TILE), shown.pixels)
        picture = pictures.sheet([pictures.located(shown, TILE)[0], close], 2)[0]
        self._session.budget.report(State.CHECKING, f"{instance.label}? {margin:+.1f} against '{rival}'", picture)
        return Found(instance, margin, region)

    def _has_qualities(self, found: Found) -> bool:
        head = self._thing.noun.split()[-1]
        margins = (self._judge.quality_margin(found.region, each, head) for each in self._thing.qualities)
        return all(margin > -QUALITY_SLACK for margin in margins)


def _is_same(first: Instance, second: Instance) -> bool:
    """Two cuts of one thing share surface or, if they show its opposite sides, space."""
    is_concentric = np.linalg.norm(first.centre - second.centre) < 0.15 * min(first.diameter, second.diameter)
    return bool(is_concentric) or max(first.overlap(second), second.overlap(first)) > 0.25
