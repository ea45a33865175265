"""Shows the VLM a lifted thing, to learn whether it is what was named, and whether it is all of it."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.grounding.embedded.bodies import body_of
from splatscout_ros.grounding.embedded.detector import enclosing
from splatscout_ros.grounding.embedded.judge import Question
from splatscout_ros.grounding.embedded.vision import Vision
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.session import Session
from splatscout_ros.perception import pictures, relations
from splatscout_ros.perception.crop import Crop, Mask
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.navigator import View

CHECK_PATCHES = 196
CHECK_CONTEXT = 1.2
WIDENINGS = 2
OTHER_VIEWS = 2
FRAGMENT_GAP = 0.2  # share of the larger one's diameter
LEAST_PIXELS = 200
TILE = 240  # pixels

# Margins, in logits over the best rival.
HOPELESS = -2.5
CONVINCING = 5.0  # cut out: no wider cut is tried
WHOLE = 1.0  # cut out: it is not taken for a fragment
WORTH_WIDENING = 1.0
ALONE_SHARE = 0.3  # of the margin that a thing has when it is cut out
MOST_DOUBT = 5.0


@dataclass(frozen=True, eq=False)
class Found:
    instance: Instance
    region: Floats
    """(D,) how the VLM sees it among its surroundings."""
    in_place: float
    """Logits by which the VLM then prefers the noun to its best rival. A fragment scores as well as the whole."""
    alone: float
    """The same once it is cut out. A fragment scores low, but so do some wholes, such as a sink."""

    @property
    def margin(self) -> float:
        return self.in_place + ALONE_SHARE * max(self.alone - self.in_place, -MOST_DOUBT)

    @property
    def standing(self) -> float:
        """Of two cuts of one thing, the larger is the more complete, unless the VLM clearly prefers the other."""
        return (self.in_place + self.alone) / 2 + 1.5 * float(np.log(self.instance.diameter + 1e-3))


@dataclass(frozen=True)
class Examiner:
    session: Session
    vision: Vision
    question: Question

    def as_part(self, instance: Instance, region: Floats) -> Found:
        """A part is judged in the picture where it was found, since it means little without its whole."""
        margin = self.question.verdict(region)[0]
        return self._reported(Found(instance, region, margin, margin))

    def as_whole(self, instance: Instance) -> Found:
        """Step back while the thing may be a fragment, and keep the larger cut if the VLM believes in it more."""
        found = self._judged(instance)
        for attempt in range(WIDENINGS):
            if found.in_place < HOPELESS or found.alone > CONVINCING:
                break
            masks = [*self._enclosing(found.instance), *([] if attempt else self._body(found.instance))]
            wholes = [self.session.cutter.lift(instance.label, [mask]) for mask in masks]
            judged = [self._judged(each) for each in wholes if not each.is_empty]
            wider = max(judged, key=lambda each: each.alone, default=found)
            # In place, a telling piece can outscore its whole. Cut out, it cannot.
            is_plain = wider.alone > CONVINCING and found.alone < WHOLE
            is_better = wider.alone > found.alone + WORTH_WIDENING and wider.margin > found.margin - WORTH_WIDENING
            if not (is_plain or is_better):
                break
            found = wider
        return found

    def with_fragments_joined(self, found: list[Found]) -> list[Found]:
        """Fragments that lie together, such as a chair's seat and back, as one thing where the VLM prefers that."""
        fragments = [each for each in found if each.margin > 0 and each.alone < WHOLE]
        for first, second in combinations(fragments, 2):
            pieces = first.instance, second.instance
            if relations.gap(*pieces) > FRAGMENT_GAP * max(piece.diameter for piece in pieces):
                continue
            for mask in self._best_outline(np.union1d(*(piece.selection.rows for piece in pieces))):
                both = self._judged(self.session.cutter.lift(first.instance.label, [mask]))
                if not both.instance.is_empty and both.alone > max(first.alone, second.alone) + WORTH_WIDENING:
                    return self.with_fragments_joined([both, *(each for each in found if each not in (first, second))])
        return found

    def from_all_sides(self, found: Found, context: float) -> Found:
        """With its looks averaged over further keyframes, since a look-alike seldom passes from every side."""
        instance, regions = found.instance, [found.region]
        for view in self.session.navigator.views(instance.points, OTHER_VIEWS, [instance.masks[0].crop.keyframe]):
            mask = self._outline(instance.selection.rows, view, context)
            regions += [self._in_place(mask)] if mask.area > LEAST_PIXELS else []
        region = np.average(regions, axis=0, weights=[2, 1, 1][: len(regions)])
        return self._reported(replace(found, region=region, in_place=self.question.verdict(region)[0]))

    def _enclosing(self, inner: Instance) -> list[Mask]:
        """What SAM takes it to be a piece of."""
        scene = self.session.scene
        around = scene.gaussians.means[scene.near(inner.points, 0.3 * inner.diameter)]
        views = self.session.navigator.views(np.vstack([around[:: len(around) // 1000 + 1], inner.points]), 1)
        shown = [self._outline(inner.selection.rows, view, 1.25) for view in views]
        segmenter = self.session.cutter.segmenter
        return [mask for each in shown if each.area for mask in enclosing(segmenter, each.crop, each.pixels)]

    def _body(self, inner: Instance) -> list[Mask]:
        """What the map shows it to be a piece of."""
        return [] if (rows := body_of(inner)) is None else self._best_outline(rows)

    def _best_outline(self, rows: Ints) -> list[Mask]:
        """One, unless no keyframe shows the map's `rows`."""
        views = self.session.navigator.views(self.session.scene.gaussians.means[rows], 1)
        return [mask for view in views if (mask := self._outline(rows, view, CHECK_CONTEXT)).area > LEAST_PIXELS]

    def _outline(self, rows: Ints, view: View, context: float) -> Mask:
        crop = Crop.around(view.keyframe, view.box, context)
        return Mask(crop, self.session.scene.sight(crop).outline(rows))

    def _judged(self, instance: Instance) -> Found:
        mask = instance.masks[0]
        crop = Crop.around(mask.crop.keyframe, mask.crop.to_keyframe(mask.box), CHECK_CONTEXT)
        mask = Mask(crop, mask.seen_in(crop))
        region = self._in_place(mask)
        in_place = self.question.verdict(region)[0]
        alone = self.question.verdict(self.vision.cut_out(mask, CHECK_PATCHES))[0] if in_place > HOPELESS else in_place
        return self._reported(Found(instance, region, in_place, alone))

    def _in_place(self, mask: Mask) -> Floats:
        self.session.budget.check()
        return self.vision.regions(self.vision.features(mask.crop, CHECK_PATCHES), [mask.pixels])[0]

    def _reported(self, found: Found) -> Found:
        mask, rival = found.instance.masks[0], self.question.verdict(found.region)[1]
        close = pictures.highlighted(pictures.fitted(mask.crop, TILE), mask.pixels)
        picture = pictures.sheet([pictures.located(mask, TILE)[0], close], 2)[0]
        note = f"{found.instance.label}? {found.in_place:+.1f}/{found.alone:+.1f} against '{rival}'"
        self.session.budget.report(State.CHECKING, note, picture)
        return found
