"""Works through a sentence's conditions from the inside out: landmarks and wholes first, then what belongs to them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded import choice
from splatscout_ros.grounding.embedded.judge import Judge
from splatscout_ros.grounding.embedded.search import Found, Search
from splatscout_ros.grounding.embedded.sentence import Description, Relation, parse
from splatscout_ros.grounding.embedded.vision import Vision
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures
from splatscout_ros.perception.crop import Crop
from splatscout_ros.perception.instance import Instance
from splatscout_ros.settings.grounding import EmbeddedSettings

OUTCLASSED = 3.5  # logits by which a candidate may trail the best before it is taken for a look-alike
MAX_PARENTS = 12
PARENT_VIEWS = 2
ON_THE_FLOOR = 0.2  # metres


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

    def answer(self, thing: Description) -> list[Instance]:
        found = self._resolve(thing)
        if len(found) > 1 and not thing.plural:
            raise GoalError(Code.AMBIGUOUS, f"{len(found)} things fit '{thing.phrase}'; say which one")
        if thing.plural and len(found) < max(thing.count, 2):
            raise GoalError(Code.NOT_FOUND, f"the sentence names more than the {len(found)} found of '{thing.phrase}'")
        if thing.count and len(found) > thing.count:
            raise GoalError(Code.AMBIGUOUS, f"{len(found)} things fit '{thing.phrase}', not {thing.count}")
        self._budget.step()
        instances = []
        for each in found:
            instances.append(self._session.cutter.follow(each.instance, self._session.views))
            note = f"Lifted the {thing.noun} from {len(instances[-1].masks)} views"
            self._budget.report(State.LIFTING, note, pictures.evidence(instances[-1], thing.phrase))
        return instances

    def _resolve(self, thing: Description) -> list[Found]:
        """Everything that meets all of a description's conditions. There is at least one."""
        if thing.parent:
            parents = [each.instance for each in self._resolve(_owner(thing.parent))]
            if len(parents) > MAX_PARENTS:
                raise GoalError(Code.AMBIGUOUS, f"{len(parents)} things fit '{thing.parent.phrase}'; say which")
            self._budget.step()
            found = _once_each([each for parent in parents for each in self._find(thing, parent)])
        else:
            self._budget.step()
            found = self._find(thing)
        where = f" on the {thing.parent.phrase}" if thing.parent else ""
        self._expect(found, f"no {thing.phrase} was seen{where}")
        best = max(each.margin for each in found)
        found = [each for each in found if each.margin > best - OUTCLASSED]
        for relation in sorted(thing.relations, key=lambda relation: relation.kind in ("nearest", "farthest")):
            found = _only(found, self._related(relation, [each.instance for each in found]))
            anchors = " and the ".join(anchor.phrase for anchor in relation.anchors)
            self._expect(found, f"no {thing.phrase} is {relation.kind} the {anchors}")
        for rank in thing.ranks:
            found = _only(found, choice.ranked(rank, [each.instance for each in found]))
            self._expect(found, f"too few of '{thing.phrase}' were seen to find that place in the '{rank.order}' order")
        return found

    def _related(self, relation: Relation, candidates: list[Instance]) -> list[Instance]:
        anchor = relation.anchors[0]
        if relation.kind == "with":
            if replace(anchor, qualities=(), plural=False, count=0) != Description(anchor.noun):
                raise GoalError(Code.VLM_CONFIG, "this sentence needs the chat policy (set vlm.model) for its 'with'")
            self._budget.step()
            least = anchor.count or 1 + anchor.plural
            return [each for each in candidates if len(self._find(anchor, each)) >= least]
        if relation.kind == "on" and anchor == Description("floor"):
            floor = np.percentile(self._session.scene.gaussians.means[::50, 2], 1)
            wholes = {each: self._session.cutter.follow(each, PARENT_VIEWS) for each in candidates}
            return [each for each, whole in wholes.items() if whole.bounds[0, 2] < floor + ON_THE_FLOOR]
        anchors = [[self._whole(each) for each in self._resolve(anchor)] for anchor in relation.anchors]
        return choice.related(relation.kind, candidates, anchors)

    def _find(self, thing: Description, parent: Instance | None = None) -> list[Found]:
        return Search(self._session, self._judge, thing, parent).run(self._survey)

    def _whole(self, found: Found) -> Instance:
        whole = self._session.cutter.follow(found.instance, PARENT_VIEWS)
        return found.instance if whole.is_empty else whole

    def _expect(self, found: list[Found], otherwise: str) -> None:
        if not found:
            raise GoalError(Code.NOT_FOUND, otherwise)
        self._budget.candidates = [each.instance for each in found]


def _owner(parent: Description) -> Description:
    """A door or lid that nothing more is said of may be all of the front or top: the search goes to what has it."""
    is_bare = parent.noun in ("door", "lid") and not (parent.ranks or parent.relations or parent.qualities)
    return parent.parent if is_bare and parent.parent else parent


def _only(found: list[Found], kept: list[Instance]) -> list[Found]:
    return [each for each in found if each.instance in kept]


def _once_each(found: list[Found]) -> list[Found]:
    """Two parents that touch may both claim one part."""
    return [a for index, a in enumerate(found) if all(a.instance.overlap(b.instance) < 0.3 for b in found[:index])]
