"""Finds every thing of one kind in the room, or on another thing: look where it is warm, cut, lift, and check."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.detector import CLOSE_PATCHES, Detection, detect
from splatscout_ros.grounding.embedded.heat import hot_spots, spot_box, textured
from splatscout_ros.grounding.embedded.judge import Judge, Question
from splatscout_ros.grounding.embedded.sentence import Description
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures, relations
from splatscout_ros.perception.crop import Crop, Mask
from splatscout_ros.perception.instance import Instance

SURVEY_PATCHES = 400
CHECK_PATCHES = 196
LOOKS = 6  # close looks for one noun
WORTH_A_LOOK = 0.45  # of the warmest spot's heat
LEAST_HEAT = 0.15
PARENT_VIEWS = 2
LOOK_CONTEXT = 1.6
PEAK_WEIGHTS = 0.5, 0.3, 0.2  # of a spot's warmest patches: one alone is often noise
TILE = 240  # pixels
BELIEVED = 0.0  # margin from which a thing counts as what was asked for
QUALITY_SLACK = 0.5  # logits by which a colour or material may trail another


@dataclass(frozen=True, eq=False)
class Found:
    instance: Instance
    margin: float
    """Logits by which the VLM prefers the noun to its best rival."""
    region: Floats
    """(D,) how the VLM sees it."""


@dataclass(frozen=True, eq=False)
class _Lead:
    """A warm spot in a wide picture."""

    crop: Crop
    box: Box
    """In the keyframe's pixels."""
    points: Floats
    heat: float


class Search:
    def __init__(self, session: Session, judge: Judge, survey_frames: int) -> None:
        self._session, self._judge, self._vision = session, judge, judge.vision
        self._survey = [Crop.whole(keyframe) for keyframe in session.navigator.overview(survey_frames)[0]]

    def find(self, thing: Description, parent: Instance | None = None) -> list[Found]:
        """Each thing that the noun and the qualities fit, the most convincing first."""
        budget = self._session.budget
        budget.report(
            State.EXPLORING, f"Looking for each {thing.phrase}" + (f" of the {parent.label}" if parent else "")
        )
        question = self._judge.question(thing, parent.label if parent else "")
        if parent:
            views = self._session.navigator.views(parent.points, PARENT_VIEWS)
            crops = [Crop.around(view.keyframe, view.box, 1.3) for view in views] or [parent.masks[0].crop]
            leads = [lead for crop in crops for lead in self._leads(crop, CLOSE_PATCHES, question, parent)]
        else:
            leads = [lead for crop in self._survey for lead in self._leads(crop, SURVEY_PATCHES, question, None)]
        leads.sort(key=lambda lead: -lead.heat)
        leads = [lead for lead in leads if lead.heat > max(WORTH_A_LOOK * leads[0].heat, LEAST_HEAT)]
        found: list[Found] = []
        for _ in range(LOOKS):
            if not leads:
                break
            crop = self._close_look(leads.pop(0), parent)
            region = self._session.cutter.region(parent, crop) if parent else None
            for detection in detect(
                self._vision, self._session.cutter.segmenter, crop, question, thing.is_part, region
            ):
                found = self._with(detection, found, thing, question, parent)
            leads = [lead for lead in leads if not _is_settled(lead, crop, found)]
        believed = [each for each in found if each.margin > BELIEVED and self._has_qualities(each, thing)]
        return sorted(believed, key=lambda each: -each.margin)

    def _leads(self, crop: Crop, patches: int, question: Question, parent: Instance | None) -> list[_Lead]:
        self._session.budget.check()
        region = self._session.cutter.region(parent, crop) if parent else None
        heat = textured(question.heat(self._vision.features(crop, patches).patches), crop, region)
        leads = []
        for spot in hot_spots(heat):
            where = cv2.resize(spot.view(np.uint8), crop.size, interpolation=cv2.INTER_NEAREST) > 0
            points = crop.camera.surface(crop.depth, where)
            points = points[:: len(points) // 200 + 1]
            if len(points):  # the background that shows around a thing is not part of it
                depth = crop.camera.project(points)[1]
                box = spot_box(spot, crop)
                reach = max(box.width, box.height) / crop.camera.intrinsics.fx
                points = points[depth < np.percentile(depth, 30) * (1 + reach)]
            warmest = np.sort(heat[spot])[::-1][: len(PEAK_WEIGHTS)]
            score = float(warmest @ PEAK_WEIGHTS[: len(warmest)])
            leads.append(_Lead(crop, crop.to_keyframe(spot_box(spot, crop)), points, score))
        return leads

    def _close_look(self, lead: _Lead, parent: Instance | None) -> Crop:
        if parent:  # its views are already the closest there are, and a part is told by what is around it
            is_small = max(lead.box.width, lead.box.height) < lead.crop.box.width / 4 and lead.crop.zoom < 1.3
            return Crop.around(lead.crop.keyframe, lead.box, 3) if is_small else lead.crop
        views = self._session.navigator.views(lead.points, 1) if len(lead.points) > 10 else []
        keyframe, box = (views[0].keyframe, views[0].box) if views else (lead.crop.keyframe, lead.box)
        return Crop.around(keyframe, box, LOOK_CONTEXT)

    def _with(
        self, detection: Detection, found: list[Found], thing: Description, question: Question, parent: Instance | None
    ) -> list[Found]:
        """`found`, with a detection added if it is new, or put in the place of a fragment of itself."""
        cutter = self._session.cutter
        instance = cutter.lift(thing.noun, [detection.mask])
        if instance.is_empty or any(instance.overlap(other.instance) > 0.6 for other in found):
            return found
        if parent and not relations.is_part_of(instance, parent):
            return found
        if detection.mask.is_cut_off and not parent:
            instance = cutter.follow(instance, 2)
            if instance.is_empty:
                return found
        # A part is judged among its surroundings, where it was found; a whole thing is shown again, alone.
        mask, region = (detection.mask, detection.region) if thing.is_part else self._alone(instance)
        new = Found(instance, float(question.margin(region[None])[0]), region)
        note = f"{instance.label}? {new.margin:+.1f} against '{question.best_rival(region)}'"
        tiles = [pictures.located(mask, TILE)[0], pictures.highlighted(pictures.fitted(mask.crop, TILE), mask.pixels)]
        self._session.budget.report(State.CHECKING, note, pictures.sheet(tiles, 2)[0])
        twins = [other for other in found if _is_same(instance, other.instance)]
        if any(_standing(twin) > _standing(new) for twin in twins):
            return found
        return [new, *(other for other in found if other not in twins)]

    def _alone(self, instance: Instance) -> tuple[Mask, Floats]:
        mask = next((mask for mask in instance.masks if not mask.is_cut_off), instance.masks[-1])
        crop = Crop.around(mask.crop.keyframe, mask.crop.to_keyframe(mask.box), 1.2)
        mask = Mask(crop, mask.seen_in(crop))
        return mask, self._vision.cut_out(mask, CHECK_PATCHES)

    def _has_qualities(self, found: Found, thing: Description) -> bool:
        head = thing.noun.split()[-1]
        return all(self._judge.quality_margin(found.region, each, head) > -QUALITY_SLACK for each in thing.qualities)


def _standing(found: Found) -> float:
    """Of two cuts of one thing, the larger is the more complete, unless the VLM clearly prefers the other."""
    return found.margin + 4 * float(np.log(found.instance.diameter + 1e-3))


def _is_same(first: Instance, second: Instance) -> bool:
    """Two cuts of one thing share surface or, if they show its opposite sides, space."""
    apart = np.linalg.norm(first.centre - second.centre)
    return max(first.overlap(second), second.overlap(first)) > 0.25 or apart < 0.15 * min(
        first.diameter, second.diameter
    )


def _is_settled(lead: _Lead, looked: Crop, found: list[Found]) -> bool:
    """Whether a lead lies on something already found, or well inside a picture already examined."""
    if not len(lead.points):
        return lead.crop.keyframe is looked.keyframe and lead.box.intersection(looked.box).area > 0.7 * lead.box.area
    pixels = looked.camera.project(lead.points)[0] / looked.size
    shown = (np.abs(pixels - 0.5) < 0.45).all(axis=1) & looked.keyframe.sees(lead.points)
    for each in found:
        shown |= KDTree(each.instance.points).query(lead.points)[0] < 0.03 + 0.15 * each.instance.diameter
    return bool(shown.mean() > 0.7)
