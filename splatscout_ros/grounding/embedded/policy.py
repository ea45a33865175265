"""The closed loop: list candidates for each noun, verify those that the answer rests on, segment it, and look again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from scipy.spatial.distance import cdist

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.embedded import colors, fronts, spatial, vocabulary
from splatscout_ros.grounding.embedded.calibration import LIMITS, Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate, Detection
from splatscout_ros.grounding.embedded.description import Description
from splatscout_ros.grounding.embedded.scoring import Scorer, Verdict
from splatscout_ros.grounding.embedded.search import Searcher
from splatscout_ros.grounding.embedded.sentence import Tagger, parse
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.policy import NoAnswerError, offering
from splatscout_ros.grounding.scope import Scope
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception import overlays
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.tools.region import NoMaskError, Region

OFFERED = 3  # candidates that are lifted for an operator to choose from
SCOPE_SAMPLES = 100


class EmbeddedPolicy:
    def __init__(self, tagger: Tagger, searcher: Searcher, enough_agreement: float) -> None:
        self.tagger, self.searcher, self.enough_agreement = tagger, searcher, enough_agreement
        self.calibration = Calibration()

    def prepare(self) -> None:
        self.searcher.prepare()

    def __call__(self, context: Context) -> Sequence[Instance]:
        thing, before = parse(context.query, self.tagger), self.searcher.encodings
        context.budget.report(State.EXPLORING, f"Looking for: {thing}")
        try:
            search = Search(context, self)
            return search.answer(thing, search.weigh(thing))
        finally:
            context.budget.encodings = self.searcher.encodings - before


class Search:
    def __init__(self, context: Context, policy: EmbeddedPolicy) -> None:
        self._context, self._budget, self._searcher = context, context.budget, policy.searcher
        self._enough = policy.enough_agreement
        self._keyframes = policy.searcher.index.fill(context.scene.keyframes, self._indexing)
        self._things: dict[Candidate, Description] = {}
        self._asked: Description | None = None
        self.scorer = Scorer(policy.calibration, np.eye(4), self._is_in_place)

    def weigh(self, thing: Description) -> Verdict:
        """Verify whatever the answer rests on most, until nothing in doubt could change it."""
        self._asked = thing
        if thing.involves_the_robot:
            self.scorer.robot = self._context.robot
        if scope := self._context.scope:
            self._budget.is_local = not thing.relations
            self._search_in(scope, thing)
        self._search(thing)
        self._budget.step()
        spent, outlined = 0, set[Candidate]()
        while True:
            verdict = self.scorer.verdict(thing)
            due = [each for each, share in verdict.influence.most_common() if share > LIMITS.least_influence]
            if spent >= LIMITS.verifications:
                due = [each for each in verdict.answer if each in due]
            if candidate := next((each for each in due if not each.is_verified), None):
                self.verify(candidate)
                spent += 1
                continue
            due = [each for each, share in verdict.influence.most_common() if share > LIMITS.front_influence]
            if len(outlined) >= LIMITS.fronts:
                due = [each for each in verdict.answer if each in due]
            candidate = next((each for each in due if each.pull and each not in outlined), None)
            if not (candidate and candidate.pull):
                return verdict
            self._budget.check()
            candidate.front = fronts.front_of(candidate.pull.points, candidate.clearest, self._context.scene)
            outlined.add(candidate)

    def _revised(self, thing: Description, wholes: Sequence[Candidate], found: list[Candidate]) -> list[Candidate]:
        if thing.parent and thing.head in vocabulary.PULLS:
            return fronts.with_pulls(thing, found, wholes, self._context.tools)
        return found

    def _search(self, thing: Description, holder: Description | None = None) -> None:
        """Landmarks and wholes first, since they say where to look."""
        bare = replace(thing, relations=tuple(each for each in thing.relations if each.kind != "has"), ranks=())
        for landmark in bare.landmarks:
            self._search(landmark)
        if thing.phrase not in self.scorer.candidates:
            self._budget.step()
            wholes = self._likely(whole)[: 2 * LIMITS.wholes] if (whole := thing.parent or holder) else []
            keyframes = self._where_to_look([holder] if holder else bare.landmarks[:1])
            found = self._searcher.candidates(thing, keyframes, wholes, partial(self._revised, thing, wholes))
            self.scorer.candidates[thing.phrase] = found
            self._things |= dict.fromkeys(found, thing)
            note = f"Searched {len(keyframes)} keyframes for '{thing.phrase}': {len(found)} places to weigh"
            self._budget.report(State.EXPLORING, note)
        for part in (each for each in thing.landmarks if each not in bare.landmarks):
            self._search(part, bare)

    def _search_in(self, scope: Scope, thing: Description) -> None:
        """The goal's scope stands for the thing's whole, and no candidate outside it counts."""
        self._budget.step()
        points = scope.surface[sample(len(scope.surface), SCOPE_SAMPLES)]
        keyframes = [each for each in self._keyframes if each.sees(points).any()]
        views = self._context.tools.views_of(scope.surface, LIMITS.wholes)
        found = self._searcher.candidates_in(thing, keyframes, views, lambda each: scope.holds(each.points, each.slack))
        self.scorer.candidates[thing.phrase] = found
        self._things |= dict.fromkeys(found, thing)
        note = f"Searched {len(keyframes)} keyframes for '{thing.phrase}' {scope.name}: {len(found)} places to weigh"
        self._budget.report(State.EXPLORING, note)

    def verify(self, candidate: Candidate) -> None:
        self._budget.check()
        thing, seen = self._things[candidate], candidate.clearest
        self._searcher.verify(thing, candidate)
        crop = Crop.around(seen.keyframe, seen.box, LIMITS.wide_context)
        image = overlays.captioned(overlays.boxed(crop.color(), crop.from_keyframe(seen.box)), f"{thing.phrase}?")
        note = f"Looked closely at a possible {thing.phrase}: {self.scorer.probability(candidate):.0%} likely"
        self._budget.report(State.CHECKING, note, image)

    def answer(self, thing: Description, verdict: Verdict) -> list[Instance]:
        self._budget.step()
        threshold = self.scorer.calibration.threshold
        if verdict.probability < threshold:
            if lack := self._lack(thing):
                raise GoalError(Code.NOT_FOUND, f"{lack}; look elsewhere, or name it another way")
            offered = [each for each, score in verdict.ranking.items() if score > LIMITS.plausible]
            lifted = (self._segment(thing, each.clearest) for each in offered[: max(OFFERED, thing.count + 1)])
            candidates = [each for each in lifted if each]
            if (fitting := sum(score > threshold for score in verdict.ranking.values())) > len(verdict.answer):
                message = f"{fitting} things fit '{thing.phrase}'; say which, by what it is near"
                raise NoAnswerError(Code.AMBIGUOUS, message, candidates)
            cause = f"the best match for '{thing.phrase}' is only {verdict.probability:.0%} likely"
            raise _unsure(cause, candidates, [each.points for each in offered[:OFFERED]])
        instances: list[Instance] = []
        with offering(lambda: instances):
            for candidate in verdict.answer:
                instance, fault = self._lift(thing, candidate)
                instances += [instance] if instance else []
                if fault or not instance:
                    raise _unsure(fault, instances, [candidate.points])
                if self._goes_on(thing, candidate, instance):
                    message = f"no image shows all of the {thing.phrase}; say which stretch of it is meant"
                    raise GoalError(Code.AMBIGUOUS, message)
        sizes = [each.diameter for each in instances if not each.is_empty]
        if vocabulary.is_part(thing.head) and sizes and max(sizes) > LIMITS.unlike * min(sizes):
            raise _unsure(f"what was lifted for one {thing.phrase} is far larger than for another", instances)
        return instances  # if their geometry is poor, the checks on that say why

    def _segment(self, thing: Description, seen: Detection) -> Instance | None:
        self._budget.report(State.SEGMENTING, f"Segmenting a {thing.phrase} in {seen.keyframe.name}")
        try:
            return self._context.tools.segment(Region(seen.keyframe, seen.box), thing.phrase)
        except NoMaskError:
            return None

    def _lift(self, thing: Description, candidate: Candidate) -> tuple[Instance | None, str]:
        """From its clearest view or, if the outcome is at fault, from the next. Also the fault that is left."""
        instance, fault = None, f"the {thing.phrase} could not be segmented"
        for view in candidate.views[: LIMITS.lifts]:
            if first := self._segment(thing, seen := self._searcher.redetected(thing, view)):
                instance = self._context.tools.propagate(first, enough=self._enough)
                note = f"Lifted the {thing.phrase} from {len(instance.masks)} views"
                self._budget.report(State.LIFTING, note, overlays.evidence(instance, thing.phrase))
                fault = "" if instance.is_empty else self._fault(thing, candidate, seen, instance)
                if not (fault or geometry_fault(instance)):
                    break
        return instance, fault

    def _fault(self, thing: Description, candidate: Candidate, seen: Detection, instance: Instance) -> str:
        """The last look: why what was lifted is not what was found. Empty if it is."""
        camera, mask = seen.keyframe.camera, instance.masks[0]
        lifted = Box.around_points(camera.project(instance.points)[0]).intersection(camera.intrinsics.box)
        if lifted.iou(seen.box) < LIMITS.least_agreement:
            return f"what was lifted is not the extent of the {thing.phrase} that was detected"
        if colors.fit(thing.phrase, mask.crop.color()[mask.pixels]) < LIMITS.least_color:
            return f"what was lifted does not have the colour of a {thing.phrase}"
        if not candidate.front and fronts.is_of_another_kind(thing, instance.points, seen, self._context.scene):
            return "what was lifted is on another kind of front than the sentence names"
        widest = max(instance.masks, key=lambda each: each.span_at(instance.centre))
        if widest.span_at(instance.centre) > LIMITS.most_growth * mask.span_at(instance.centre):
            evidence = self._searcher.classified(thing, widest.crop.keyframe, widest.crop.to_keyframe(widest.box))
            whole = replace(candidate, evidence=candidate.evidence | evidence)
            if self.scorer.probability(whole) < min(LIMITS.convincing, self.scorer.probability(candidate) / 2):
                return f"seen whole, what was lifted does not look like a {thing.phrase}"
        return ""

    def _goes_on(self, thing: Description, candidate: Candidate, instance: Instance) -> bool:
        """Whether it runs out of every image, and another candidate lies partly on it and partly beyond."""
        if not instance.may_go_on:
            return False
        lifted, pool = tree_of(instance.points), self.scorer.candidates[thing.phrase]
        others = [each for each in pool if each is not candidate and self.scorer.probability(each) > LIMITS.peer]
        gaps = (lifted.query(each.points)[0] for each in others)
        return any(min(np.mean(each < LIMITS.contact), np.mean(each > LIMITS.beside)) > LIMITS.overlap for each in gaps)

    def _likely(self, landmark: Description) -> list[Candidate]:
        ranking = self.scorer.verdict(landmark).ranking
        best = max(ranking.values(), default=0)
        return [each for each, score in ranking.items() if score > LIMITS.plausible * best]

    def _where_to_look(self, landmarks: Sequence[Description]) -> Sequence[Keyframe]:
        """In a large map, the best boxes of a common noun would all be elsewhere."""
        centres = np.reshape([each.centre for landmark in landmarks for each in self._likely(landmark)], (-1, 3))
        ranges = cdist([keyframe.camera.position for keyframe in self._keyframes], centres)
        return [*compress(self._keyframes, (ranges < LIMITS.room).any(axis=1))] or self._keyframes

    def _lack(self, thing: Description) -> str:
        """The first noun that too few things plausibly fit, from the inside of the sentence out. Empty if none."""
        if lack := next(filter(None, map(self._lack, thing.landmarks)), ""):
            return lack
        for candidate in self.scorer.verdict(thing).answer:
            if not candidate.is_verified:
                self.verify(candidate)
        plausible = sum(score > LIMITS.plausible for score in self.scorer.verdict(thing).ranking.values())
        if plausible >= thing.least:
            return ""
        conditions = " that fits the rest of the sentence" if thing.relations or thing.ranks else ""
        amount = "too few of" if thing.plural else "no"
        scope = self._context.scope if thing is self._asked else None
        where = f" {scope.name}" if scope else ""
        return f"{len(self._keyframes)} keyframes show {amount} '{thing.phrase}'{where}{conditions}"

    def _is_in_place(self, place: str, candidate: Candidate) -> float:
        self._budget.check()
        if place in vocabulary.ROOM_NUMBERS:
            return self._searcher.is_in_room(place, candidate)
        return spatial.is_at(place, candidate, self._context.scene)

    def _indexing(self, done: int, total: int) -> None:
        self._budget.check()
        if done % 10 == 0:
            self._budget.report(State.EXPLORING, f"Indexing keyframes that are new: {done} of {total}")


def _unsure(cause: str, candidates: Sequence[Instance], places: Sequence[Floats] = ()) -> NoAnswerError:
    advice = "point at one of the candidates, describe it further, or look closer"
    return NoAnswerError(Code.UNSURE, f"{cause}; {advice}", candidates, places)
