"""Finds the things of one kind in one crop: the VLM points, SAM offers masks, and the VLM chooses among them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.figure import Figures, standing_out
from splatscout_ros.grounding.embedded.heat import WARM, hot_spots, spot_box, textured
from splatscout_ros.grounding.embedded.judge import Question
from splatscout_ros.grounding.embedded.vision import Vision
from splatscout_ros.perception.crop import Crop, Mask, inner_points, iou
from splatscout_ros.perception.segmenter import Prompt, Segmenter

CLOSE_PATCHES = 256
OBJECT_POINTS, PART_POINTS = 5, 10
LEAST_SCORE = 0.55  # SAM's own
LEAST_AREA = 40  # pixels
LEAST_MARGIN = -2.5
LEAST_CLOSURE = {False: 0.5, True: 0.35}  # by whether it is a part, whose outline may be a faint gap
POWERS = {False: (1.5, 2, 0.8, 0.2, 1), True: (1.5, 1.5, 0.3, 0.5, 1)}  # of the factors of a mask's worth
RAGGED = 1.3  # an outline's length over its smoothed length
THIN = 0.04  # half the thickness of a bar, over its crop's width
MAX_OBJECTS = 3  # in one crop: each costs a further encoding
TRAILING = 0.9  # worth by which a further thing in the crop may trail the best


@dataclass(frozen=True, eq=False)
class Detection:
    mask: Mask
    region: Floats
    """(D,) how the VLM sees it."""
    margin: float
    closure: float
    worth: float
    """A logarithm: higher for a clean, closed mask that holds the heat and little else."""


def detect(
    vision: Vision, segmenter: Segmenter, crop: Crop, question: Question, is_part: bool, region: Bools | None
) -> list[Detection]:
    """Separate things, the best first, that lie mostly in (H, W) `region` if it is given."""
    features, figures = vision.features(crop, CLOSE_PATCHES), Figures(crop)
    raw = question.heat(features.patches)
    heat = textured(raw, crop, region)
    if heat.max() <= WARM:
        return []
    warmth = cv2.resize(heat, crop.size, interpolation=cv2.INTER_LINEAR)
    prompts = _prompts(crop, heat, raw, warmth, figures if is_part else None)
    masks = _distinct([mask for masks in segmenter.segment(crop, prompts) for mask in masks])
    masks = [mask for mask in masks if region is None or region[mask.pixels].mean() > 0.8]
    masks = [mask for mask in masks if not is_part or _is_one_piece(mask)]
    found = []
    for mask, seen in zip(masks, vision.regions(features, [m.pixels for m in masks]) if masks else (), strict=True):
        margin, held = question.verdict(seen)[0], warmth[mask.pixels]
        is_likely = margin > LEAST_MARGIN and held.mean() > WARM / 4
        if is_likely and (closure := figures.closure(mask)) > LEAST_CLOSURE[is_part]:
            factors = mask.score, closure, held.sum(), held.mean(), 0.7 if mask.is_cut_off else 1
            worth = np.log(factors) @ POWERS[is_part] + 0.1 * min(margin, 5)
            found.append(Detection(mask, seen, margin, closure, float(worth)))
    chosen: list[Detection] = []
    for each in sorted(found, key=lambda each: -each.worth):
        each = _longest(each, found) if is_part else each
        is_new = all(_is_apart(each.mask, other.mask) and each.worth > other.worth - TRAILING for other in chosen)
        if is_new and not _is_group(each.mask, masks, is_part):
            chosen.append(each)
    return chosen if is_part else chosen[:MAX_OBJECTS]


def confirm(vision: Vision, segmenter: Segmenter, crop: Crop, question: Question, expected: Bools) -> Detection | None:
    """The thing that fills (H, W) `expected`, if there is one with an outline of its own."""
    box = Box.around_mask(expected)
    prompts = [Prompt(box), Prompt(box, inner_points(expected, 4)), Prompt(None, inner_points(expected, 4))]
    masks = [mask for masks in segmenter.segment(crop, prompts) for mask in masks]
    mask = max(masks, key=lambda mask: iou(mask.pixels, expected))
    if iou(mask.pixels, expected) < 0.6 or (closure := Figures(crop).closure(mask)) < LEAST_CLOSURE[True]:
        return None
    region = vision.regions(vision.features(crop, CLOSE_PATCHES), [mask.pixels])[0]
    return Detection(mask, region, question.verdict(region)[0], closure, 0.0)


def completed(vision: Vision, segmenter: Segmenter, question: Question, piece: Detection) -> Detection:
    """A part that runs out of its crop, cut again in a crop that is centred on it."""
    crop = Crop.around(piece.mask.crop.keyframe, piece.mask.crop.to_keyframe(piece.mask.box), 4)
    inner = Mask(crop, piece.mask.seen_in(crop))
    masks = segmenter.segment(crop, [Prompt(points=inner_points(inner.pixels, 2))])[0] if inner.area else []
    # In the old crop, the whole must be the piece and no more.
    masks = [mask for mask in masks if iou(mask.seen_in(piece.mask.crop), piece.mask.pixels) > 0.7]
    if not masks:
        return piece
    mask = max(masks, key=lambda mask: mask.score)
    region = vision.regions(vision.features(crop, CLOSE_PATCHES), [mask.pixels])[0]
    return replace(piece, mask=mask, region=region, margin=question.verdict(region)[0])


def _longest(piece: Detection, found: list[Detection]) -> Detection:
    """A highlight can cut a bar in two. This is the longest mask that holds `piece`, is as thin, and is as closed."""
    wholes = [
        each
        for each in found
        if each.mask.area > piece.mask.area
        and _shared(each.mask, piece.mask) > 0.8
        and each.mask.distance.max() < min(1.4 * piece.mask.distance.max(), THIN * each.mask.crop.sides[0])
        and each.closure > piece.closure - 0.1
    ]
    return replace(max([piece, *wholes], key=lambda each: each.mask.area), worth=piece.worth)


def enclosing(segmenter: Segmenter, crop: Crop, inner: Bools) -> list[Mask]:
    """Closed masks that hold (H, W) `inner` and clearly more: the best two of what it may be a fragment of."""
    box, points, picture = Box.around_mask(inner), inner_points(inner, 3), crop.camera.intrinsics.box
    wider = [box.padded(share * max(box.width, box.height)).intersection(picture) for share in (0.25, 0.6)]
    prompts = [Prompt(points=points), Prompt(points=points[:1]), *(Prompt(each, points[:1]) for each in wider)]
    figures, least = Figures(crop), 1.25 * np.count_nonzero(inner)
    masks = _distinct([mask for masks in segmenter.segment(crop, prompts) for mask in masks])
    masks = [mask for mask in masks if mask.area > least and mask.pixels[inner].mean() > 0.75]
    closed = sorted(masks, key=lambda mask: -mask.score * figures.closure(mask) ** 2 * (0.8 if mask.is_cut_off else 1))
    return [mask for mask in closed[:2] if figures.closure(mask) > 0.6 and mask.score > 0.7 and _is_clean(mask)]


def _is_clean(mask: Mask) -> bool:
    """A mask that has spilled onto a wall or a table ends there in rags."""
    drawn = mask.pixels.view(np.uint8)
    rims = [np.count_nonzero(each - cv2.erode(each, None)) for each in (drawn, cv2.medianBlur(drawn, 11))]
    return bool(rims[0] < RAGGED * rims[1]) and _is_one_piece(mask)


def _is_one_piece(mask: Mask) -> bool:
    areas = cv2.connectedComponentsWithStats(mask.pixels.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(areas.max() > 0.8 * mask.area)


def _prompts(crop: Crop, heat: Floats, raw: Floats, warmth: Floats, figures: Figures | None) -> list[Prompt]:
    """Boxes of the warm spots and points spread over them. A part may be thin, so `figures` says what stands out."""
    cell = np.array(crop.size) / heat.shape[::-1]
    spots = hot_spots(heat)[:3]
    boxes = [spot_box(spot, crop).padded(-0.35 * cell.min()) for spot in spots]
    about = cv2.dilate(np.any(spots, axis=0).view(np.uint8), None) > 0
    if figures is None:
        return [*map(Prompt, boxes), *(Prompt(points=p[None]) for p in _spread(heat * about, OBJECT_POINTS) * cell)]
    salience, points = figures.salience(), list(_spread(np.maximum(raw * about, heat), PART_POINTS) * cell)
    for x, y in _spread(heat, PART_POINTS // 2) * cell:
        window = Box(x, y, x, y).padded(0.75 * cell[0]).intersection(crop.camera.intrinsics.box).whole_pixels()
        row, column = np.unravel_index(salience[window.slices].argmax(), salience[window.slices].shape)
        points.append(np.array([window.x0 + column + 0.5, window.y0 + row + 0.5]))
    boxes += standing_out(salience, warmth, PART_POINTS // 2)
    return [*map(Prompt, boxes), *(Prompt(points=point[None]) for point in points)]


def _spread(heat: Floats, count: int) -> Floats:
    """(K, 2) centres of warm patches, in patches, each far from those before it."""
    rows, columns = np.nonzero(heat >= 0.25 * heat.max())
    centres, warmth = np.column_stack([columns, rows]) + 0.5, heat[rows, columns]
    order = [int(warmth.argmax())]
    while len(order) < min(count, len(centres)):
        apart = np.linalg.norm(centres[:, None] - centres[order], axis=2).min(axis=1)
        order.append(int((apart * warmth).argmax()))
    return centres[order]


def _distinct(masks: list[Mask]) -> list[Mask]:
    kept: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: -mask.score):
        usable = mask.score > LEAST_SCORE and LEAST_AREA < mask.area < 0.9 * mask.pixels.size
        if usable and all(iou(mask.pixels[::2, ::2], other.pixels[::2, ::2]) < 0.85 for other in kept):
            kept.append(mask)
    return kept


def _shared(first: Mask, second: Mask) -> float:
    return np.count_nonzero(first.pixels & second.pixels) / min(first.area, second.area)


def _is_apart(new: Mask, chosen: Mask) -> bool:
    """Not the same thing again, nor the gap within a loop, nor the patch around a small thing."""
    return _shared(new, chosen) < 0.3 and new.box.intersection(chosen.box).area < 0.8 * min(
        new.box.area, chosen.box.area
    )


def _is_group(whole: Mask, masks: list[Mask], is_part: bool) -> bool:
    """Whether a mask is several things of about one size, as a chest of drawers is for "drawer"."""
    members: list[Mask] = []
    for each in masks:
        fits = (0.12 if is_part else 0.35) < each.area / whole.area < 0.65 and each.score > 0.75
        alike = all(_shared(each, other) < 0.1 and 0.6 < each.area / other.area < 1.7 for other in members)
        if fits and alike and _shared(each, whole) > 0.85:
            members.append(each)
    covered = sum(member.area for member in members) / whole.area
    is_thin = whole.distance.max() < THIN * whole.crop.sides[0]
    return not is_thin and (covered > 0.35 if is_part else len(members) > 1 and covered > 0.85)
