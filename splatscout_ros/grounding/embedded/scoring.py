"""Scores whole readings of a sentence: a candidate's own evidence, times the support of its landmarks and rank."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.embedded import colors, fronts, spatial, vocabulary
from splatscout_ros.grounding.embedded.calibration import LIMITS, Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate
from splatscout_ros.grounding.embedded.description import Description, Rank, Relation, readings

LIKELIEST = 4  # landmarks that "nearest" and "between" are measured from
SUREST = 0.995


class Belief(NamedTuple):
    scores: Floats
    """(N,) for each candidate of a noun, the probability that it fits the description."""
    grounds: list[Counter[Candidate]]
    """For each, how far its score rests on every candidate of any noun, from 0 to 1."""


class Verdict(NamedTuple):
    answer: list[Candidate]
    probability: float
    ranking: dict[Candidate, float]
    """Their scores, the highest first."""
    influence: Counter[Candidate]


@dataclass(eq=False)
class Scorer:
    calibration: Calibration
    robot: Floats
    """(4, 4) with x forward."""
    is_in_place: Callable[[str, Candidate], float]
    """For one of `vocabulary.PLACES`."""
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)
    """By phrase."""
    _measured: dict[tuple[object, ...], Floats] = field(default_factory=dict)

    def verdict(self, thing: Description) -> Verdict:
        """The sentence is taken to name as many things as fit it, unless it is mistaken."""
        pool, (scores, grounds) = self.candidates[thing.phrase], self.belief(thing)
        if thing.plural and vocabulary.is_part(thing.head) and pool:
            ratios = np.log([each.size / pool[scores.argmax()].size for each in pool])
            scores = scores * [spatial.within(abs(each), np.log(LIMITS.unlike)) for each in ratios]
        order = np.argsort(-scores)
        odds = (scores / (1 - scores))[order] ** self.calibration.sharpness
        if thing.plural and scores.any():  # like things score alike, so the best says what to expect of the rest
            odds[1:] = np.minimum((scores[order[1:]] / (LIMITS.fellow * scores.max())) ** 5, 10 * odds[0])
        total, count = self._fit(thing, np.atleast_1d(np.poly(-odds))), thing.least
        if thing.plural and not thing.count:
            count = max(count, 1 + int((odds[1:] > 1).sum()))
        chosen = odds[:count].prod() if count <= len(odds) else 0.0
        if thing.is_any and len(odds):
            chosen *= (1 + odds[1:]).prod()
        chosen *= min([1, *(self.probability(pool[row]) / LIMITS.convincing for row in order[:count])])
        influence = Counter[Candidate]()
        for row, its_odds in zip(order, odds, strict=True):
            if (share := its_odds / max(odds[:count].min(), self.calibration.absent / 4)) < 0.01:
                break
            influence |= Counter({each: min(share, 1) * part for each, part in grounds[row].items()})
        ranking = {pool[row]: float(scores[row]) for row in order}
        return Verdict([*ranking][:count], chosen / total, ranking, influence)

    def belief(self, thing: Description) -> Belief:
        """A reading counts for less if it is less literal, or if more or fewer things fit it than it names."""
        fits = np.array([fronts.fit(thing, each) for each in self.candidates[thing.phrase]])
        beliefs = [self._read(each, fits) for each in readings(thing)]
        scores = np.array([self._once_each(thing.phrase, each.scores) for each in beliefs])
        weights = np.array([1.0, *[LIMITS.other_reading] * (len(beliefs) - 1)])
        weights *= [self._fit(thing, _counts(each)) for each in scores]
        scores *= weights[:, None] / weights.sum()
        grounds = [beliefs[reading].grounds[row] for row, reading in enumerate(scores.argmax(axis=0))]
        return Belief(self._once_each(thing.phrase, scores.sum(axis=0)), grounds)

    def _fit(self, thing: Description, worlds: Floats) -> float:
        """The weight of the sentence, from that of each number of things that may fit it."""
        fewer, meant, more = np.split(worlds, [thing.least, len(worlds) if thing.is_open_ended else thing.least + 1])
        return float(self.calibration.absent * fewer.sum() + meant.sum() + self.calibration.surplus * more.sum())

    def landmarks(self, thing: Description) -> Belief:
        """As `belief`, given that whoever names a landmark is seldom wrong that there is one."""
        scores, grounds = self.belief(thing)
        none = np.prod(1 - scores)
        return Belief(scores / (1 - none + LIMITS.missing * none), grounds)

    def supported(self, thing: Description) -> Belief:
        """By its relations alone, but for those that put candidates in an order."""
        pool = self.candidates[thing.phrase]
        scores, grounds = np.ones(len(pool)), [Counter({each: 1}) for each in pool]
        for relation in thing.relations:
            if pool and relation.kind not in ("nearest", "farthest"):
                scores = scores * self._support(thing, relation, grounds)
        return Belief(scores, grounds)

    def _read(self, thing: Description, fits: Floats) -> Belief:
        pool = self.candidates[thing.phrase]
        if not pool:
            return Belief(np.zeros(0), [])
        scores, grounds = self.supported(thing)
        if vocabulary.is_part(thing.head) and any(each.order in ("top", "bottom", "middle") for each in thing.ranks):
            scores = (spatial.stacked(pool) * scores).max(axis=1)  # a missed drawer must not make the next one the top
        own = np.array([self.probability(each) for each in pool])
        elsewhere = (self._measure((thing.phrase, "misplaced"), partial(spatial.misplaced, pool)) * own).max(axis=1)
        scores = scores * own * fits * [spatial.within(each, LIMITS.peer) for each in elsewhere]
        peers = self._once_each(thing.phrase, scores)
        for relation in thing.relations:
            if relation.kind in ("nearest", "farthest"):
                scores = np.minimum(scores, peers) * self._nearness(thing, relation, peers, grounds)
        for rank in thing.ranks:
            distances = np.linalg.norm([each.centre - self.robot[:3, 3] for each in pool], axis=1)
            scores = np.minimum(scores, peers) * self._ranked(thing, rank, peers, distances)
        return Belief(scores, grounds)

    def probability(self, candidate: Candidate) -> float:
        weights = self.calibration.verified if candidate.is_verified else self.calibration.unverified
        logit = sum(weight * candidate.evidence[name] for name, weight in weights.items())
        return min(max(float(expit(logit)), candidate.by_shape), SUREST) * candidate.color

    def _support(self, thing: Description, relation: Relation, grounds: list[Counter[Candidate]]) -> Floats:
        phrase, pool, kind = thing.phrase, self.candidates[thing.phrase], relation.kind
        if not relation.landmarks:
            return self._measure((phrase, kind), lambda: [spatial.from_robot(kind, a, self.robot) for a in pool])
        landmark = relation.landmarks[0]
        if relation.place:
            return self._measure((phrase, relation.place), lambda: [self.is_in_place(relation.place, a) for a in pool])
        belief = self.landmarks(landmark)
        if kind == "between":
            return self._between(pool, relation, grounds)
        table = self._table(phrase, relation, relation.side)
        if side := next((each.order for each in landmark.ranks if each in (Rank("left"), Rank("right"))), ""):
            # One box with nothing like it in sight is probably about both of two cabinets that stand together.
            peers = self.belief(replace(landmark, ranks=())).scores
            doubts = 1 - peers * self._in_view(landmark.phrase)
            alone = doubts.prod(axis=1) / doubts.diagonal() * (kind == "of")
            table = table * (1 - alone) + self._table(phrase, relation, side) * alone
        table = table * belief.scores
        if relation.is_attachment:
            table *= [self._holds_front(each, landmark.phrase) for each in pool]
        for row in np.flatnonzero(table.any(axis=1)):
            grounds[row] |= belief.grounds[table[row].argmax()]
        if kind == "has" and landmark.plural:
            return np.array([_counts(row)[landmark.count or 2 :].sum() for row in table])
        support = 1 - np.prod(1 - table, axis=1)
        if not relation.is_attachment:
            return support
        color, name = np.array([each.surroundings.get(landmark.phrase, (1, 0.5)) for each in pool]).T
        if landmark.head in vocabulary.FLUSH and colors.is_all_of(landmark.phrase):
            name = np.maximum(name, [bool(each.front and each.front.moves) for each in pool])
        is_all_it_says = len(thing.relations) == 1 and not (thing.ranks or landmark.relations)
        if kind == "of" and is_all_it_says and not thing.is_open_ended:
            # Nothing else tells the parts in a loose box apart.
            is_known = np.array([each.is_verified for each in pool])
            best = min(name[is_known & (support > support.max() / 2)].max(initial=0), LIMITS.like_its_whole)
            support *= np.where(is_known, np.minimum((name + LIMITS.plausible) / (best + LIMITS.plausible), 1), 1)
        unboxed = LIMITS.unboxed_whole * name * color * (not landmark.relations and not landmark.ranks)
        unboxed *= 1 if landmark.plural else 1 - LIMITS.only_whole * belief.scores.max(initial=0)
        return np.maximum(support * (color if kind == "of" else 1) ** 0.5, unboxed)

    def _holds_front(self, candidate: Candidate, phrase: str) -> Floats:
        """(M,) for each candidate of a whole. A loose box takes in its neighbour's handle, but not that one's door."""
        wholes = self.candidates[phrase]
        if not (front := candidate.front):
            return np.ones(len(wholes))
        shares = self._measure((front.extent, phrase), lambda: [spatial.enclosed(front.extent, b) for b in wholes])
        return np.clip(2 * shares, LIMITS.misread_front, 1)

    def _table(self, phrase: str, relation: Relation, side: str) -> Floats:
        """(N, M) how well each candidate stands in the relation to each of its landmark's."""
        pool, others = self.candidates[phrase], self.candidates[relation.landmarks[0].phrase]
        return self._measure(
            (phrase, relation.kind, side, relation.landmarks[0].phrase),
            lambda: [[spatial.holds(relation.kind, a, b, side) for b in others] for a in pool],
        ).reshape(len(pool), len(others))

    def _between(self, pool: list[Candidate], relation: Relation, grounds: list[Counter[Candidate]]) -> Floats:
        first, second = (self._likeliest(relation.landmarks[end], grounds) for end in (0, -1))
        pairs = [(b, c) for b in first for c in second if b is not c]
        tables = [
            first[b] * second[c] * self._measure((pool[0], b, c), partial(spatial.between, pool, b, c))
            for b, c in pairs
        ]
        return np.max([np.zeros(len(pool)), *tables], axis=0)

    def _likeliest(self, landmark: Description, grounds: list[Counter[Candidate]]) -> dict[Candidate, float]:
        scores, theirs = self.landmarks(landmark)
        rows = np.argsort(-scores)[:LIKELIEST]
        for own in grounds:
            for row in rows[scores[rows] > scores.max(initial=0) / 3]:
                own |= theirs[row]
        return {self.candidates[landmark.phrase][row]: float(scores[row]) for row in rows}

    def _nearness(
        self, thing: Description, relation: Relation, peers: Floats, grounds: list[Counter[Candidate]]
    ) -> Floats:
        pool, rank = self.candidates[thing.phrase], Rank(relation.kind)
        centres = np.array([each.centre for each in pool])
        if not relation.landmarks:
            return self._ranked(thing, rank, peers, np.linalg.norm(centres - self.robot[:3, 3], axis=1))
        chances, likeliest = np.zeros(len(pool)), self._likeliest(relation.landmarks[0], grounds)
        others = np.ones(len(pool))
        for landmark, score in likeliest.items():
            renamed = self._measure((thing.phrase, "is", landmark), partial(spatial.renamed, pool, landmark))
            others *= 1 - score * renamed
        for landmark, score in likeliest.items():
            distances = cdist(centres, landmark.points).min(axis=1)
            there = others * self._measure((thing.phrase, landmark), partial(spatial.around, pool, landmark))
            chances += score * there * self._ranked(thing, rank, peers * there, distances)
        return chances / max(sum(likeliest.values()), 1)

    def _ranked(self, thing: Description, rank: Rank, peers: Floats, distances: Floats) -> Floats:
        """(N,) the chance that each has that place among those that fit, were it one of them."""
        pool = self.candidates[thing.phrase]
        real = peers[:, None] ** 2 / (peers[:, None] ** 2 + (LIMITS.peer * peers) ** 2 + 1e-12)
        np.fill_diagonal(real, 0)
        chances = np.zeros(len(pool))
        for order in ("top", "left") if rank.order == "middle" else (rank.order,):
            before = spatial.precedes(order, pool, distances)
            is_lined = vocabulary.is_part(thing.head) and order in ("top", "bottom", "left", "right")
            counted = real * (spatial.in_line(order, pool) if is_lined else 1)
            counted *= self._in_view(thing.phrase) if order in ("left", "right") else 1
            for row in np.flatnonzero(peers > 1e-4):
                ahead, behind = _counts(counted[:, row] * before[:, row]), _counts(counted[:, row] * before[row])
                if rank.order == "middle":
                    chances[row] = max(chances[row], ahead[1:] @ behind[1:])
                elif rank.place < len(ahead):
                    places = slice(rank.place, rank.place + (1 if is_lined else thing.count or 1))
                    is_alone = behind[0] * (not rank.place and order not in ("nearest", "farthest"))
                    chances[row] = ahead[places].sum() * (1 - is_alone * (1 - LIMITS.peer))
        return chances

    def _in_view(self, phrase: str) -> Floats:
        return self._measure((phrase, "in view"), partial(spatial.in_view, self.candidates[phrase]))

    def _once_each(self, phrase: str, scores: Floats) -> Floats:
        """Of several candidates for one thing, only the best counts."""
        pool, kept = self.candidates[phrase], scores.copy()
        nested = self._measure((phrase,), lambda: [[spatial.is_same(a, b) for b in pool] for a in pool])
        order = np.argsort(-scores)
        for place, row in enumerate(order):
            if kept[row]:
                lesser = order[place + 1 :]
                kept[lesser[nested[row, lesser] | nested[lesser, row]]] = 0
        return kept

    def _measure(self, key: tuple[object, ...], measure: Callable[[], ArrayLike]) -> Floats:
        if key not in self._measured:
            self._measured[key] = np.array(measure())
        return self._measured[key]


def _counts(chances: Floats) -> Floats:
    """(N + 1,) the probability that exactly so many of N independent events happen."""
    counts = np.zeros(len(chances) + 1)
    counts[0] = 1
    for chance in chances[chances > 1e-3]:
        counts[1:], counts[0] = counts[1:] * (1 - chance) + counts[:-1] * chance, counts[0] * (1 - chance)
    return counts
