"""Finds every thing of one kind in the room, or on another thing: look where it is warm, cut, lift, and check."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.grounding.embedded import lexicon, rows, shapes
from splatscout_ros.grounding.embedded.detector import CLOSE_PATCHES, Detection, completed, confirm, detect
from splatscout_ros.grounding.embedded.examiner import Examiner, Found
from splatscout_ros.grounding.embedded.heat import textured
from splatscout_ros.grounding.embedded.judge import Judge
from splatscout_ros.grounding.embedded.leads import leads_in
from splatscout_ros.grounding.embedded.sentence import Description
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import relations
from splatscout_ros.perception.crop import Crop
from splatscout_ros.perception.instance import Instance

SURVEY_PATCHES = 400
LOOKS = 8  # close looks for one noun
PARENT_VIEWS = 2
CONTEXTS = {False: 1.2, True: 2.0}  # of a further view, by whether it is of a part
MAX_LANDMARKS = 3  # that get views of their own
MAX_FOUND = 24

# Margins, in logits over the best rival.
BELIEVED = 0.0
LIKELY_TWIN = -3.0
ROW_CREDIT = 2.5
QUALITY_SLACK = 0.5  # by which a colour or material may trail another


class Search:
    """For one description's noun and qualities."""

    def __init__(self, session: Session, judge: Judge, thing: Description, parent: Instance | None = None) -> None:
        self._session, self._judge, self._vision = session, judge, judge.vision
        self._thing, self._parent = thing, parent
        self._question = judge.question(thing, parent.label if parent else "")
        self._examiner = Examiner(session, judge.vision, self._question)
        self._as_part = thing.is_part and (parent is not None or thing.noun != "door")  # a room's door stands alone
        self._is_panel = thing.head in lexicon.PANELS
        self._found: list[Found] = []

    def run(self, survey: Sequence[Crop], beside: Sequence[Instance] = ()) -> list[Found]:
        """Each thing that fits, the most convincing first, and only about the landmarks `beside` it if there are any.

        With a parent, its views stand in for the `survey`.
        """
        session, parent, patches = self._session, self._parent, SURVEY_PATCHES
        of = f" of the {parent.label}" if parent else ""
        session.budget.report(State.EXPLORING, f"Looking for each {self._thing.phrase}{of}")
        if parent:
            survey, patches, beside = self._views_of(parent, 1.3), CLOSE_PATCHES, ()
        survey = [*survey, *(crop for landmark in beside[:MAX_LANDMARKS] for crop in self._views_of(landmark, 2))]
        leads = leads_in([(crop, self._heat(crop, patches)) for crop in survey], beside)
        looked: set[Crop] = set()
        while leads and len(looked) < LOOKS:
            crop = leads.pop(0).magnified() if parent else leads.pop(0).closest_look(session.navigator)
            if crop not in looked:
                looked.add(crop)
                self._look(crop)
            leads = [lead for lead in leads if not lead.is_settled(crop, [each.instance for each in self._found])]
        if not self._as_part:
            self._found = self._examiner.with_fragments_joined(self._found)
        if not (self._as_part and self._is_panel):  # a panel's looks depend too much on what shows around it
            context, hopeful = CONTEXTS[self._as_part], [each for each in self._found if each.margin > BELIEVED - 2]
            self._found = [self._examiner.from_all_sides(each, context) for each in hopeful]
        if self._as_part:
            self._walk_rows()
        believed = [each for each in self._believed() if self._has_qualities(each)]
        return sorted(believed, key=lambda each: -each.margin)

    def _views_of(self, thing: Instance, context: float) -> list[Crop]:
        views = self._session.navigator.views(thing.points, PARENT_VIEWS)
        return [Crop.around(view.keyframe, view.box, context) for view in views] or [thing.masks[0].crop]

    def _believed(self) -> list[Found]:
        return [each for each in self._found if each.margin > BELIEVED]

    def _region(self, crop: Crop) -> Bools | None:
        return self._session.cutter.region(self._parent, crop) if self._parent else None

    def _heat(self, crop: Crop, patches: int) -> Floats:
        self._session.budget.check()
        return textured(self._question.heat(self._vision.features(crop, patches).patches), crop, self._region(crop))

    def _look(self, crop: Crop) -> None:
        segmenter, region = self._session.cutter.segmenter, self._region(crop)
        for detection in detect(self._vision, segmenter, crop, self._question, self._as_part, region):
            if self._as_part and detection.mask.is_cut_off and not detection.mask.leaves_the_picture:
                detection = completed(self._vision, segmenter, self._question, detection)
            self._consider(detection)

    def _consider(self, detection: Detection) -> Found | None:
        """Add a detection if it is new, or put it in the place of a fragment of itself."""
        instance = self._session.cutter.lift(self._thing.noun, [detection.mask])
        if instance.is_empty or any(instance.overlap(other.instance) > 0.6 for other in self._found):
            return None
        if not shapes.fits(self._thing.head, instance, self._parent):
            return None
        if self._as_part:
            new = self._examiner.as_part(instance, detection.region)
            new = replace(new, in_place=detection.margin, alone=detection.margin)
        else:
            new = self._examiner.as_whole(instance)
            if self._parent and not shapes.fits(self._thing.head, new.instance, self._parent):
                return None
        twins = [other for other in self._found if _is_same(new.instance, other.instance)]
        if any(twin.standing > new.standing for twin in twins):
            return None
        self._found = [new, *(other for other in self._found if other not in twins)]
        return new

    def _walk_rows(self) -> None:
        """Look for the twins of each part, since a rank or a plural is wrong if one of a row is missed."""
        self._found = self._believed()
        waiting, tried = list(self._found), list[Floats]()
        while waiting and len(self._found) < MAX_FOUND:
            known = waiting.pop(0)
            for points in (relations.places_beside if self._is_panel else rows.places_like)(known.instance):
                taken = KDTree(np.vstack([*tried, *(each.instance.points for each in self._found)])).query(points)[0]
                offset, is_within = points.mean(axis=0) - known.instance.centre, self._is_within_parent(points)
                if np.mean(taken < 0.015) > 0.4 or not (is_within or _is_upright(offset)):
                    continue
                tried.append(points)
                if is_within and (twin := self._twin_at(points)):
                    # The same shape in the same row speaks for it.
                    new = self._consider(
                        replace(twin, margin=max(twin.margin, min(known.margin, twin.margin + ROW_CREDIT)))
                    )
                    waiting += [new] if new else []
                else:
                    self._doubt(offset)

    def _is_within_parent(self, points: Floats) -> bool:
        return not self._parent or bool(np.median(KDTree(self._parent.points).query(points)[0]) < 0.06)

    def _twin_at(self, points: Floats) -> Detection | None:
        for view in self._session.navigator.views(points, 2):
            self._session.budget.check()
            crop = Crop.around(view.keyframe, view.box)
            corners = cv2.convexHull(crop.camera.project(points)[0].clip(-1e3, 1e3).astype(np.int32))
            expected = cv2.fillConvexPoly(np.zeros(crop.size[::-1], np.uint8), corners, 1) > 0
            twin = confirm(self._vision, self._session.cutter.segmenter, crop, self._question, expected)
            if twin and twin.margin > LIKELY_TWIN:
                return twin
        return None

    def _doubt(self, offset: Floats) -> None:
        """A row goes on, by (3,) `offset` from a known part, with no twin to be made out. A rank may be off by one."""
        at_risk = {"top" if offset[2] > 0 else "bottom"} if _is_upright(offset) else {"left", "right"}
        if {rank.order for rank in self._thing.ranks} & {*at_risk, "middle"}:
            self._session.budget.candidates = [each.instance for each in self._found]
            raise GoalError(
                Code.AMBIGUOUS, f"there may be a further {self._thing.noun} in that row; look at it squarely"
            )

    def _has_qualities(self, found: Found) -> bool:
        margins = (self._judge.quality_margin(found.region, each, self._thing.head) for each in self._thing.qualities)
        return all(margin > -QUALITY_SLACK for margin in margins)


def _is_upright(offset: Floats) -> bool:
    return bool(abs(offset[2]) > np.linalg.norm(offset[:2]))


def _is_same(first: Instance, second: Instance) -> bool:
    """Two cuts of one thing share surface or, if they show its opposite sides, space."""
    is_concentric = np.linalg.norm(first.centre - second.centre) < 0.15 * min(first.diameter, second.diameter)
    return bool(is_concentric) or max(first.overlap(second), second.overlap(first)) > 0.25
