"""Works through a sentence's conditions from the inside out: landmarks and wholes first, then what belongs to them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded import choice
from splatscout_ros.grounding.embedded.bodies import body_of
from splatscout_ros.grounding.embedded.choice import SIDES
from splatscout_ros.grounding.embedded.examiner import Found
from splatscout_ros.grounding.embedded.judge import Judge
from splatscout_ros.grounding.embedded.search import Search
from splatscout_ros.grounding.embedded.sentence import Description, Relation, parse
from splatscout_ros.grounding.embedded.vision import Vision
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures
from splatscout_ros.perception.crop import Crop
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.selection import Selection
from splatscout_ros.settings.grounding import EmbeddedSettings

OUTCLASSED = 2.8  # logits by which a candidate may trail the best before it is taken for a look-alike...
SURE = 4.0  # ...unless it has this margin itself
MAX_PARENTS = 12
PARENT_VIEWS = 2
ON_THE_FLOOR = 0.2  # metres
COLUMN = 0.08  # metres
ON_FLOOR = Relation("on", (Description("floor"),))
FAR_REACHING = "with", "nearest", "farthest", "between"  # relations that do not say where to look
ANSWERED = 0.5  # logits: the margin that an arm is sent by
TELLING = 2.0  # and that a part needs, to tell which of several wholes is meant
MOST_GROWTH = 1.6  # of a thing's diameter, from what the VLM judged to what further views make of it
MOST_BODY = 2.5  # the same from a whole to the body in the map that it is a piece of


class EmbeddedPolicy:
    def __init__(self, vision: Vision, survey_frames: int) -> None:
        self._judge = Judge(vision)
        self._survey_frames = survey_frames

    @classmethod
    def load(cls, settings: EmbeddedSettings, device: str) -> "EmbeddedPolicy":
        return cls(Vision.load(settings, device), settings.survey_frames)

    def prepare(self) -> None:
        self._judge.question(Description("thing"))

    def __call__(self, session: Session) -> Sequence[Instance]:
        thing, before = parse(session.query), self._judge.vision.encodings
        try:
            return _Inquiry(session, self._judge, self._survey_frames).answer(thing)
        finally:
            session.budget.encodings = self._judge.vision.encodings - before


class _Inquiry:
    def __init__(self, session: Session, judge: Judge, survey_frames: int) -> None:
        self._session, self._judge, self._budget = session, judge, session.budget
        self._survey = [Crop.whole(keyframe) for keyframe in session.navigator.overview(survey_frames)[0]]
        self._known: dict[Description, list[Instance]] = {}

    def answer(self, thing: Description) -> list[Instance]:
        found = self._resolve(thing)
        if len(found) > 1 and not thing.plural:
            raise GoalError(Code.AMBIGUOUS, f"{len(found)} things fit '{thing.phrase}'; say which one")
        if max(each.in_place for each in found) < ANSWERED and not thing.ranks:  # a row vouches for its members
            raise GoalError(Code.NOT_FOUND, f"nothing that was seen is clearly the {thing.phrase}")
        self._budget.step()
        instances = []
        for each in found:
            instances.append(self._session.cutter.follow(each.instance, self._session.views))
            if not instances[-1].is_empty and _has_strayed(instances[-1], each.instance):
                raise GoalError(Code.AMBIGUOUS, f"the views disagree about how much is the {thing.noun}; look closer")
            note = f"Lifted the {thing.noun} from {len(instances[-1].masks)} views"
            self._budget.report(State.LIFTING, note, pictures.evidence(instances[-1], thing.phrase))
        return instances

    def _resolve(self, thing: Description) -> list[Found]:
        """Everything that meets all of a description's conditions. There is at least one."""
        thing, drawer = _past_doors(thing), thing.parent
        if not (drawer and drawer.head == "drawer" and drawer.ranks) or thing.ranks or thing.plural:
            return self._fitting(thing)
        # Flush drawers are often cut as one. Their handles, if they stand in one column, are in the same order.
        try:
            if len(found := self._fitting(thing)) == 1:
                return found
        except GoalError as error:
            if error.code != Code.AMBIGUOUS:
                raise
        return self._fitting(replace(thing, parent=replace(drawer, ranks=()), ranks=drawer.ranks), in_one_column=True)

    def _fitting(self, thing: Description, in_one_column: bool = False) -> list[Found]:
        if thing.parent:
            parents = [self._whole(each) for each in self._resolve(thing.parent)]
            which = GoalError(Code.AMBIGUOUS, f"{len(parents)} things fit '{thing.parent.phrase}'; say which")
            if len(parents) > MAX_PARENTS:
                raise which
            self._budget.step()
            found = _once_each([each for parent in parents for each in self._find(thing, parent)])
            if len(parents) > 1 and not thing.parent.plural and found and max(each.margin for each in found) < TELLING:
                raise which
        else:
            local = [each for each in thing.relations if each.kind not in FAR_REACHING and each != ON_FLOOR]
            beside = [each for relation in local[:1] for each in self._landmarks(relation.anchors[0])]
            self._budget.step()
            found = Search(self._session, self._judge, thing).run(self._survey, beside)
        where = f" on the {thing.parent.phrase}" if thing.parent else ""
        self._expect(found, f"no {thing.phrase} was seen{where}")
        best = max(each.margin for each in found)
        found = [each for each in found if each.margin > min(best - OUTCLASSED, SURE)]
        for relation in sorted(thing.relations, key=lambda relation: relation.kind in ("nearest", "farthest")):
            found = _only(found, self._related(relation, [each.instance for each in found]))
            anchors = " and the ".join(anchor.phrase for anchor in relation.anchors)
            self._expect(found, f"no {thing.phrase} is {relation.kind} the {anchors}")
        if in_one_column and np.ptp([each.instance.centre[:2] for each in found], axis=0).max() > COLUMN:
            raise GoalError(Code.AMBIGUOUS, "the drawers cannot be told apart; look at them squarely")
        for rank in thing.ranks:
            found = _only(found, choice.ranked(rank, [each.instance for each in found]))
            self._expect(found, f"too few of '{thing.phrase}' were seen to find that place in the '{rank.order}' order")
        if thing.plural and len(found) < max(thing.count, 2):
            raise GoalError(Code.NOT_FOUND, f"the sentence names more than the {len(found)} found of '{thing.phrase}'")
        if thing.count and len(found) > thing.count:
            raise GoalError(Code.AMBIGUOUS, f"{len(found)} things fit '{thing.phrase}', not {thing.count}")
        return found

    def _related(self, relation: Relation, candidates: list[Instance]) -> list[Instance]:
        anchor = relation.anchors[0]
        if relation.kind == "with":
            if replace(anchor, qualities=(), plural=False, count=0) != Description(anchor.noun):
                raise GoalError(Code.VLM_CONFIG, "this sentence needs the chat policy (set vlm.model) for its 'with'")
            self._budget.step()
            least = anchor.count or 1 + anchor.plural
            return [each for each in candidates if len(self._find(anchor, each)) >= least]
        if relation == ON_FLOOR:
            floor = np.percentile(self._session.scene.gaussians.means[::50, 2], 1)
            wholes = {each: self._session.cutter.follow(each, PARENT_VIEWS) for each in candidates}
            return [each for each, whole in wholes.items() if whole.bounds[0, 2] < floor + ON_THE_FLOOR]
        return choice.related(relation.kind, candidates, list(map(self._landmarks, relation.anchors)))

    def _landmarks(self, anchor: Description) -> list[Instance]:
        if anchor not in self._known:
            self._known[anchor] = [self._whole(each) for each in self._resolve(anchor)]
        return self._known[anchor]

    def _find(self, thing: Description, parent: Instance) -> list[Found]:
        found = Search(self._session, self._judge, thing, parent).run(self._survey)
        if not found and (rows := body_of(parent)) is not None:  # its mask may have left the part out
            body = replace(parent, selection=Selection.of_rows(parent.scene.gaussians, rows))
            if body.diameter < MOST_BODY * parent.diameter:
                return Search(self._session, self._judge, thing, body).run(self._survey)
        return found

    def _whole(self, found: Found) -> Instance:
        whole = self._session.cutter.follow(found.instance, PARENT_VIEWS)
        return found.instance if whole.is_empty else whole

    def _expect(self, found: list[Found], otherwise: str) -> None:
        if not found:
            raise GoalError(Code.NOT_FOUND, otherwise)
        self._budget.candidates = [each.instance for each in found]


def _past_doors(thing: Description) -> Description:
    """Flush doors and lids hardly show, so a part of one is sought on their owner: the left door has the left knob."""
    door = thing.parent
    if not (door and door.parent and door.noun in ("door", "lid")) or door.relations or door.qualities:
        return thing
    if door.ranks and (thing.ranks or thing.plural or door.ranks[0].place or door.ranks[0].order not in SIDES):
        return thing
    return replace(thing, parent=door.parent, ranks=thing.ranks or door.ranks)


def _has_strayed(lifted: Instance, judged: Instance) -> bool:
    """Whether further views have made something else of what the VLM believed in."""
    is_cut_off = judged.masks[0].leaves_the_picture
    if lifted.is_carved:
        return False
    return judged.overlap(lifted) < 0.4 or (lifted.diameter > MOST_GROWTH * judged.diameter and not is_cut_off)


def _only(found: list[Found], kept: list[Instance]) -> list[Found]:
    return [each for each in found if each.instance in kept]


def _once_each(found: list[Found]) -> list[Found]:
    """Two parents that touch may both claim one part."""
    return [a for index, a in enumerate(found) if all(a.instance.overlap(b.instance) < 0.3 for b in found[:index])]
