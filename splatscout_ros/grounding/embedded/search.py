"""Finds the candidates for a phrase, and puts the evidence for each to the models."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappush, heappushpop
from itertools import batched, groupby
from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.special import expit, logsumexp, softmax

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded import colors, spatial, vocabulary
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.candidates import Candidate, Detection, best_rows, gathered, placed
from splatscout_ros.grounding.embedded.description import Description
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.detector import Detections, Detector
from splatscout_ros.models.siglip import Siglip
from splatscout_ros.perception.navigation.index import RegionIndex
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.tools.region import Region

MOST_VIEWS = 4  # whose logits are averaged
BATCH = 256  # keyframes that are projected into at once


class _Hit(NamedTuple):
    """A box of the index. Of two with one logit, the earlier is the greater."""

    logit: float
    order: tuple[int, int]
    """Minus its keyframe's number, and minus its rank there."""
    region: np.ndarray
    """(4 + D,) a copy of its row, which does not keep the keyframe's other regions in memory."""


@dataclass(eq=False)
class Searcher:
    index: RegionIndex
    detector: Detector
    classifier: Siglip
    encodings: int = 0
    """Close crops shown to the models so far."""

    def prepare(self) -> None:
        _ = self._words, self._queries

    def candidates(
        self,
        thing: Description,
        keyframes: Sequence[Keyframe],
        wholes: Sequence[Candidate],
        revised: Callable[[list[Candidate]], list[Candidate]] = list,
    ) -> list[Candidate]:
        """From the index of `keyframes`, and close crops of the `wholes` that it may be a part of, likeliest first.

        They are `revised` before they are weighed.
        """
        everywhere = revised(self._gathered(thing, keyframes, _close_crops(wholes)))
        local = [each for each in everywhere if any(spatial.holds("of", each, whole) > 0.5 for whole in wholes)]
        kept = [*dict.fromkeys([*local, *everywhere])][: LIMITS.candidates]
        kept += [each for each in everywhere if each.pull]
        return self._weighed(thing, keyframes, everywhere, local, kept, is_part=bool(wholes))

    def candidates_in(
        self,
        thing: Description,
        keyframes: Sequence[Keyframe],
        views: Sequence[Region],
        counts: Callable[[Candidate], bool],
    ) -> list[Candidate]:
        """Only those that count, in a place that has those `views`. They are weighed against all the others."""
        everywhere = self._gathered(thing, keyframes, [*filter(_is_close, (Crop.around(*each) for each in views))])
        local = [*filter(counts, everywhere)]
        return self._weighed(thing, keyframes, everywhere, local, local[: LIMITS.candidates], is_part=True)

    def _gathered(self, thing: Description, keyframes: Sequence[Keyframe], crops: Sequence[Crop]) -> list[Candidate]:
        query = self.index.encoder.queries(_names(thing)).mean(axis=0)
        indexed = _placed_hits(_best_hits(self.index, keyframes, query), keyframes)
        return gathered(indexed + [seen for crop in crops for seen in self._detect(crop, thing)])

    def _weighed(
        self,
        thing: Description,
        keyframes: Sequence[Keyframe],
        everywhere: Sequence[Candidate],
        local: Sequence[Candidate],
        kept: Sequence[Candidate],
        is_part: bool,
    ) -> list[Candidate]:
        """Those that are `kept`, with their evidence."""
        candidates = [each for each in everywhere if each in kept]
        negatives = self._queries[_are_negatives(thing)]
        for candidate, views in zip(candidates, _view_counts(candidates, keyframes), strict=True):
            logits = _logits_by_view(candidate, int(views))
            candidate.evidence = {
                "bias": 1.0,
                "part": float(is_part),
                "views": float(np.mean(logits)),
                "lead": logits[0] - everywhere[0].detections[0].logit,
                "local_lead": min(logits[0] - (local or everywhere)[0].detections[0].logit, 0),
                "negatives": _margin_over(negatives, candidate),
            }
        if colors.named_in(thing.phrase):
            _measure_colors(thing, candidates)
        return candidates

    def verify(self, thing: Description, candidate: Candidate) -> None:
        """Show it to the classifier, against other names: twice if the first view leaves doubt. Then what it is on."""
        seen, candidate.is_verified = candidate.clearest, True
        other = next((each for each in candidate.views if each.keyframe is not seen.keyframe), seen)
        first = second = self.classified(thing, seen.keyframe, seen.box)
        if LIMITS.doubtful[0] < first["name"] < LIMITS.doubtful[1]:
            second = self.classified(thing, other.keyframe, other.box)
        candidate.evidence |= {name: (first[name] + second[name]) / 2 for name in first}
        if not thing.wholes:
            return
        wide, there = _cut(other.keyframe, other.box, LIMITS.wide_context)
        ring = cv2.dilate(there.view(np.uint8), np.ones((31, 31), np.uint8)).view(bool) & ~there
        around = self._embed(wide, ~there)
        for whole in thing.wholes:
            are_wholes = ~np.isin(vocabulary.WORDS, [*vocabulary.kin(thing.phrase), *vocabulary.PART_WORDS])
            own, others = self._logits([whole.phrase, whole.head], around, _are_negatives(whole) & are_wholes)
            color = 1.0 if candidate.pull else colors.fit(whole.phrase, wide[ring], wide[there])  # see `fronts.fit`
            candidate.surroundings[whole.phrase] = color, float(expit(own.max() - others.max() + 1))

    def classified(self, thing: Description, keyframe: Keyframe, box: Box) -> dict[str, float]:
        """The classifier's evidence that a box holds the thing."""
        region = self._embed(*_cut(keyframe, box, LIMITS.tight_context))
        own, others = self._logits(_names(thing), region, _are_negatives(thing))
        margin = float(np.clip(own.mean() - logsumexp(others), -8, 5))
        return {"name": margin, "match": float(own.mean()) - LIMITS.usual_match}

    def redetected(self, thing: Description, seen: Detection) -> Detection:
        """The detector's box in a close crop, if that is closer than the index looked and it finds the thing again."""
        crop = Crop.around(seen.keyframe, seen.box, LIMITS.detector_context)
        if seen.embedding is None or not _is_close(crop):
            return seen
        return next((each for each in self._detect(crop, thing) if each.box.iou(seen.box) > LIMITS.same_box), seen)

    def _embed(self, image: Bytes, region: Bools) -> Floats:
        self.encodings += 1
        return self.classifier.regions(image, [region])[0]

    def _logits(self, names: Sequence[str], region: Floats, negatives: Bools) -> tuple[Floats, Floats]:
        return self.classifier.texts(names) @ region, self._words[: len(negatives)][negatives] @ region

    def is_in_room(self, room: str, candidate: Candidate) -> float:
        """How much its view looks like that room, over the room that it looks most like."""
        image = Crop.whole(candidate.clearest.keyframe).color()
        view = self._embed(image, np.ones((1, 1), bool))
        shares = softmax(self._words[len(vocabulary.WORDS) :] @ view)
        return float(shares[vocabulary.ROOM_NUMBERS[room]] / shares.max())

    @cached_property
    def _words(self) -> Floats:
        return self.classifier.vocabulary([*vocabulary.WORDS, *vocabulary.ROOM_WORDS])

    @cached_property
    def _queries(self) -> Floats:
        return self.index.encoder.queries(vocabulary.WORDS)

    def _detect(self, crop: Crop, thing: Description) -> list[Detection]:
        self.encodings += 1
        found = self.detector.detect(crop.color((int(crop.sides[0]), int(crop.sides[1]))), thing.phrase)
        return placed(crop, found, best_rows(found))


def _best_hits(index: RegionIndex, keyframes: Sequence[Keyframe], query: Floats) -> list[_Hit]:
    """The `LIMITS.boxes` best boxes for a (D,) query, in one pass that holds no others."""
    heap, floor, vector = list[_Hit](), LIMITS.least_logit, torch.from_numpy(query)
    for number, keyframe in enumerate(keyframes):
        if (regions := index.regions(keyframe)) is None:
            continue
        logits = (torch.tensor(regions[:, 4:], dtype=torch.float32) @ vector).numpy()  # NumPy converts float16 slowly
        if not len(rows := np.flatnonzero(logits > floor)):  # only a better box suppresses one, so the rest may go
            continue
        for rank, row in enumerate(rows[best_rows(Detections(regions[rows, :4], logits[rows]))]):
            hit = _Hit(float(logits[row]), (-number, -rank), regions[row].copy())
            (heappush if len(heap) < LIMITS.boxes else heappushpop)(heap, hit)
        if len(heap) == LIMITS.boxes:
            floor = heap[0].logit
    return heap


def _placed_hits(hits: Sequence[_Hit], keyframes: Sequence[Keyframe]) -> list[Detection]:
    detections = []
    for number, group in groupby(sorted(hits, key=lambda hit: hit.order, reverse=True), lambda hit: -hit.order[0]):
        logits, _, regions = map(np.array, zip(*group, strict=True))
        found = Detections(regions[:, :4], logits)
        detections += placed(Crop.whole(keyframes[number]), found, list(range(len(logits))), regions[:, 4:])
    return detections


def _view_counts(candidates: Sequence[Candidate], keyframes: Sequence[Keyframe]) -> Ints:
    """(C,) the keyframes that see each one's centre, up to `MOST_VIEWS`."""
    centres, counts = np.reshape([each.centre for each in candidates], (-1, 3)), np.zeros(len(candidates), int)
    for batch in batched(keyframes, BATCH):
        if (counts >= MOST_VIEWS).all():
            break
        for keyframe, in_view in zip(batch, _may_show(batch, centres), strict=True):
            if (in_view & (counts < MOST_VIEWS)).any():
                counts += keyframe.sees(centres)
    return np.minimum(counts, MOST_VIEWS)


def _may_show(keyframes: Sequence[Keyframe], points: Floats) -> Bools:
    """(K, N) which of (N, 3) points are in each keyframe's depth image, or within a pixel of it."""
    cameras = [each.depth_camera for each in keyframes]
    poses = np.array([camera.camera_from_world for camera in cameras])
    x, y, z = (poses[:, :3, :3] @ points.T + poses[:, :3, 3:]).swapaxes(0, 1)
    lenses = [(k.fx, k.fy, k.cx, k.cy, k.width, k.height) for k in (camera.intrinsics for camera in cameras)]
    fx, fy, cx, cy, width, height = np.array(lenses).T[..., None]
    u, v = fx * x + cx * z, fy * y + cy * z
    return np.asarray((u > -z) & (v > -z) & (u < (width + 1) * z) & (v < (height + 1) * z))


def _logits_by_view(candidate: Candidate, views: int) -> list[float]:
    """Its best logit in each of so many keyframes, highest first. One that has no box on it gives the least."""
    best = {each.keyframe: each.logit for each in reversed(candidate.detections)}
    return sorted([*best.values(), *[LIMITS.least_logit] * views], reverse=True)[: max(views, 1)]


def _margin_over(negatives: Floats, candidate: Candidate) -> float:
    """By how much its best boxes in the index prefer its name to the likeliest of (P, D) other names."""
    indexed = [(seen.logit, seen.embedding) for seen in candidate.detections if seen.embedding is not None]
    margins = [logit - (negatives @ embedding).max() for logit, embedding in indexed[:3]]
    return float(np.clip(np.mean(margins or 0), -4, 2))


def _close_crops(wholes: Sequence[Candidate]) -> list[Crop]:
    views = [each.clearest for each in wholes] + [seen for each in wholes[:1] for seen in each.detections]
    return [*filter(_is_close, dict.fromkeys(Crop.around(seen.keyframe, seen.box) for seen in views))][: LIMITS.wholes]


def _is_close(crop: Crop) -> bool:
    return crop.box.area < crop.keyframe.camera.intrinsics.box.area / 2


def _cut(keyframe: Keyframe, box: Box, context: float) -> tuple[Bytes, Bools]:
    """A crop's image, and the pixels of the box in it."""
    crop = Crop.around(keyframe, box, context)
    inside = np.zeros(crop.size[::-1], bool)
    inside[crop.from_keyframe(box).intersection(crop.camera.intrinsics.box).whole_pixels().slices] = True
    return crop.color(), inside


def _measure_colors(thing: Description, candidates: Sequence[Candidate]) -> None:
    """A keyframe at a time, so that each is decoded once."""
    views = sorted((seen for each in candidates for seen in each.detections[:3]), key=lambda seen: id(seen.keyframe))
    shares = [[*alike] for _, alike in groupby(views, lambda seen: seen.keyframe)]
    fits = ChainMap(*each_at_once(lambda share: {seen: _color(thing, seen) for seen in share}, shares))
    for candidate in candidates:
        candidate.color = float(np.median([fits[seen] for seen in candidate.detections[:3]]))


def _color(thing: Description, seen: Detection) -> float:
    """Of what its box holds at about its own depth, or of the middle."""
    crop = Crop(seen.keyframe, seen.box.whole_pixels())
    image, depth = crop.color((30, 30)), cv2.resize(crop.depth, (30, 30), interpolation=cv2.INTER_NEAREST)
    usual = float(np.median(seen.keyframe.camera.project(seen.points)[1]))
    is_own = np.abs(depth - usual) < LIMITS.own_depth * seen.size + crop.accuracy.tolerance(usual)
    inner = np.s_[3:27, 3:27]  # a box's edge holds the frame or the wall around the thing
    return colors.fit(thing.phrase, image[inner][is_own[inner]], image[9:21, 9:21].reshape(-1, 3))


def _names(thing: Description) -> list[str]:
    """A part is also asked for with its whole's noun."""
    return [thing.phrase, *([f"{thing.parent.head} {thing.phrase}"] if thing.parent else [])]


def _are_negatives(thing: Description) -> Bools:
    """Which of the vocabulary's words could not be said of it."""
    return ~np.isin(vocabulary.WORDS, vocabulary.kin(thing.phrase))
