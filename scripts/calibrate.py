"""Fits the embedded policy's `Calibration` to labelled sentences, and scores it leaving one capture out at a time.

Run from the repository's root: python -m scripts.calibrate CAPTURES --maps DIR [--rooms ROOMS] -o DIR
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from splatscout_ros.errors import GoalError
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.benchmarks.sentences import RIGHT_IOU, SentencesCase, pixels_on_depth
from splatscout_ros.evaluation.case import ABSENT, Query, Sources
from splatscout_ros.evaluation.maps import MapSource, SceneMap
from splatscout_ros.evaluation.runner import Evaluation
from splatscout_ros.evaluation.variants import Bench, Recipe, Variant
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.embedded.calibration import Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate
from splatscout_ros.grounding.embedded.description import Description
from splatscout_ros.grounding.embedded.policy import EmbeddedPolicy, Search
from splatscout_ros.grounding.embedded.scoring import Scorer
from splatscout_ros.grounding.embedded.sentence import parse
from splatscout_ros.grounding.embedded.spatial import is_same
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.settings import Settings

VERIFIED = 4  # candidates of each sentence, whatever the policy would spend
RIDGE = 1.0
GENERATED_WEIGHT = 0.25
PRIORS = {"sharpness": (1.0, 1.25, 1.5, 2.0), "absent": (0.03, 0.06, 0.12, 0.2), "surplus": (0.05, 0.1, 0.3)}
"""Labelled sentences are never ambiguous, as users' are, so `surplus` may not go as low as they would take it."""
WRONG_SHARE = 0.05
LEAST_THRESHOLD = 0.6  # an arm is not sent at about even odds, whatever a few dozen sentences allow


@dataclass(eq=False)
class Example:
    scene: str
    text: str
    is_real: bool
    thing: Description
    scorer: Scorer
    targets: list[list[Candidate]]
    """For each target, the candidates that have its box."""

    @property
    def weight(self) -> float:
        return 1.0 if self.is_real else GENERATED_WEIGHT

    def is_right(self, answer: Sequence[Candidate]) -> bool:
        """A candidate that is the same thing as one with the target's box will be lifted to the same."""
        met = (any(a is b or (is_same(a, b) and is_same(b, a)) for a in answer for b in each) for each in self.targets)
        return len(answer) == len(self.targets) > 0 and all(met)

    def labelled(self) -> Iterator[tuple[Candidate, bool, float]]:
        """With weights. One that meets the sentence's conditions, and is no target, cannot be what the noun names."""
        pool, thing = self.scorer.candidates[self.thing.phrase], self.thing
        is_ranked = thing.ranks or (thing.parent and thing.parent.ranks) or thing.is_any
        is_ranked = is_ranked or any(each.kind in ("nearest", "farthest") for each in thing.relations)
        matches = {each for target in self.targets for each in target}
        for target in filter(None, self.targets):
            yield min(target, key=pool.index), True, 1.0
        for candidate, support in zip(pool, self.scorer.supported(thing).scores, strict=True):
            if candidate not in matches and not is_ranked:
                yield candidate, False, float(support) * candidate.color


def examples(benchmark: str, sources: Sources, maps: Path, tools: Toolkit) -> Iterator[Example]:
    policy = tools.policy
    assert isinstance(policy, EmbeddedPolicy)
    for scene in BENCHMARKS[benchmark].scene_ids(sources):
        case = BENCHMARKS[benchmark].case(scene, sources)
        room = SceneMap(case, MapSource(maps), case.map_settings(Settings(), False), tools)
        room.index()
        for query in case.queries:
            try:
                thing = parse(query.text, policy.tagger)
            except GoalError:
                continue
            budget = Budget(Goal(query.text, timeout=3600, max_steps=100), None, None)
            search = Search(Context.of(budget, room.scene, tools, 1), policy)
            ranking = [*search.weigh(thing).ranking]
            pool = search.scorer.candidates[thing.phrase]
            targets = [[each for each in pool if _has_box(each, *truth)] for truth in _truths(room, query)]
            for candidate in [*ranking[:VERIFIED], *(each[0] for each in targets if each)]:
                if not candidate.is_verified:
                    search.verify(candidate)
            yield Example(scene, query.text, benchmark == "sentences", thing, search.scorer, targets)


def _truths(room: SceneMap, query: Query) -> list[tuple[Frame, Box]]:
    if isinstance(case := room.case, SentencesCase):
        return [(case.frames[hint.frame], hint.box) for hint in case.sentences[query.qid].targets]
    named = {keyframe.name: keyframe for keyframe in room.scene.keyframes}
    hints = [] if query.role == ABSENT else case.true_boxes(query, room.scene.keyframes)
    return [(named[hint.frame].frame(), hint.box) for hint in hints]


def _has_box(candidate: Candidate, frame: Frame, box: Box) -> bool:
    shown = (pixels_on_depth(frame, seen.points) for seen in candidate.detections[:3])
    return any(len(each) > 8 and Box.around_points(each).padded(3).iou(box.padded(3)) > RIGHT_IOU for each in shown)


def fitted(known: Sequence[Example]) -> Calibration:
    """Ridge logistic regression, for candidates before and after they are verified."""
    rows = [
        (candidate, label, weight * example.weight)
        for example in known
        for candidate, label, weight in example.labelled()
    ]

    def regressed(names: list[str], is_verified: bool) -> dict[str, float]:
        used = [row for row in rows if row[0].is_verified or not is_verified]
        evidence = np.array([[row[0].evidence[name] for name in names] for row in used])
        labels, weights = np.array([row[1:] for row in used], float).T
        ridge = RIDGE * np.array([name != "bias" for name in names])

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits = evidence @ values
            gradient = (weights * (expit(logits) - labels)) @ evidence + 2 * ridge * values
            return weights @ (np.logaddexp(0, logits) - labels * logits) + ridge @ values**2, gradient

        bounds = [(None if name in ("bias", "part") else 0, None) for name in names]
        values = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
        return dict(zip(names, values.round(2).tolist(), strict=True))

    start = Calibration()
    return replace(start, unverified=regressed([*start.unverified], False), verified=regressed([*start.verified], True))


def calibrated(known: Sequence[Example]) -> Calibration:
    """The weights; then the priors that best foretell which answers are right; then the threshold."""

    def loss(calibration: Calibration) -> float:
        chances, are_right = np.transpose(verdicts(calibration, known))
        weights = [example.weight for example in known]
        return -float(np.log(np.where(are_right, chances, 1 - chances) + 0.01) @ weights)

    best = fitted(known)
    for name, values in [*PRIORS.items()] * 2:
        best = min((replace(best, **{name: value}) for value in values), key=loss)
    return replace(best, threshold=threshold_for(best, known))


def verdicts(calibration: Calibration, tested: Sequence[Example]) -> list[tuple[float, bool]]:
    """The probability of each sentence's best answer, and whether it is right."""
    for example in tested:
        example.scorer.calibration = calibration
    found = [example.scorer.verdict(example.thing) for example in tested]
    return [(each.probability, example.is_right(each.answer)) for example, each in zip(tested, found, strict=True)]


def threshold_for(calibration: Calibration, known: Sequence[Example]) -> float:
    """The least at which few enough of the answers are wrong."""
    chances, are_right = np.transpose(verdicts(calibration, known))
    weights = np.array([example.weight for example in known])
    for threshold in np.arange(LEAST_THRESHOLD, 1, 0.02):
        answered = weights * (chances >= threshold)
        if answered @ (1 - are_right) <= WRONG_SHARE * answered.sum():
            break
    return round(float(threshold), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path, help="Real captures with labels/sentences.json.")
    parser.add_argument("--maps", type=Path, required=True, help="Where their maps are kept.")
    parser.add_argument("--rooms", type=Path, help="Generated rooms, which count for less.")
    parser.add_argument("-o", "--output", type=Path, required=True, help="The folder to write.")
    arguments, settings = parser.parse_args(), Settings()
    tools, sources, maps = Toolkit(settings), Sources(arguments.captures, arguments.captures), arguments.maps
    known = [*examples("sentences", sources, maps, tools)]
    if rooms := arguments.rooms:
        known += examples("partref", Sources(rooms, rooms / "partref", kept=maps / "truth"), maps / "rooms", tools)
    arguments.output.mkdir(parents=True)
    (arguments.output / "calibration.json").write_text(json.dumps(asdict(calibrated(known)), indent=1))
    policy = tools.policy
    assert isinstance(policy, EmbeddedPolicy)
    for scene in BENCHMARKS["sentences"].scene_ids(sources):
        policy.calibration = calibrated([each for each in known if not (each.is_real and each.scene == scene)])
        print(f"Without {scene}: {policy.calibration}", flush=True)
        ours, output = [Variant(Recipe(), Bench(settings, tools))], arguments.output / scene
        Evaluation(BENCHMARKS["sentences"], sources, ours, settings, tools, output, MapSource(maps), [scene]).run()


if __name__ == "__main__":
    main()
