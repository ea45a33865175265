"""Finds the things of one kind in one crop: the VLM points, SAM offers masks, and the VLM chooses among them."""

from dataclasses import dataclass

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.judge import Question
from splatscout_ros.grounding.embedded.vision import Vision
from splatscout_ros.perception.crop import Crop, Mask, iou
from splatscout_ros.perception.segmenter import Prompt, Segmenter

CLOSE_PATCHES = 256
WARM = 0.12  # heat from which a patch is worth a look
POINTS = 12
LEAST_SCORE = 0.6  # SAM's own
LEAST_AREA = 40  # pixels
LEAST_MARGIN = -1.5


@dataclass(frozen=True, eq=False)
class Detection:
    mask: Mask
    margin: float
    worth: float


def hot_spots(heat: Floats) -> list[Bools]:
    """The connected warm parts of a (rows, columns) heat map, each cut at a share of its own peak."""
    spots = []
    left = heat.copy()
    while left.max() > WARM and len(spots) < 8:
        peak = np.unravel_index(left.argmax(), left.shape)
        labels = cv2.connectedComponents((left > max(0.35 * left[peak], WARM)).view(np.uint8))[1]
        spots.append(labels == labels[peak])
        left[cv2.dilate(spots[-1].view(np.uint8), None) > 0] = 0
    return spots


def spot_box(spot: Bools, crop: Crop) -> Box:
    """In the crop's pixels."""
    return Box.around_mask(spot).mapped(Box(0, 0, *spot.shape[::-1]), crop.camera.intrinsics.box)


def detect(vision: Vision, segmenter: Segmenter, crop: Crop, question: Question, is_part: bool) -> list[Detection]:
    """Separate things, the best first."""
    features = vision.features(crop, CLOSE_PATCHES)
    heat = question.heat(features.patches)
    spots = hot_spots(heat)
    if not spots:
        return []
    prompts = [Prompt(spot_box(spot, crop)) for spot in spots[:3]]
    prompts += [Prompt(points=point[None]) for point in _points(heat, crop, is_part)]
    masks = _distinct([mask for masks in segmenter.segment(crop, prompts) for mask in masks])
    if not masks:
        return []
    margins = question.margin(vision.regions(features, [mask.pixels for mask in masks]))
    warmth = cv2.resize(heat, crop.size, interpolation=cv2.INTER_LINEAR)
    found = [
        Detection(mask, float(margin), _worth(mask, float(margin), warmth, is_part))
        for mask, margin in zip(masks, margins, strict=True)
        if margin > LEAST_MARGIN and warmth[mask.pixels].mean() > WARM / 2
    ]
    chosen: list[Detection] = []
    for each in sorted(found, key=lambda each: -each.worth):
        if not _is_group(each, found, is_part) and all(_shared(each.mask, other.mask) < 0.3 for other in chosen):
            chosen.append(each)
    return chosen


def _points(heat: Floats, crop: Crop, is_part: bool) -> Floats:
    """(K, 2) positions spread over the warm patches. For a part, which may be thin, each is where most stands out."""
    cell = np.array(crop.size) / heat.shape[::-1]
    rows, columns = np.nonzero(heat > max(WARM, 0.25 * heat.max()))
    centres, warmth = (np.column_stack([columns, rows]) + 0.5) * cell, heat[rows, columns]
    order = [int(warmth.argmax())]
    while len(order) < min(POINTS, len(centres)):
        apart = np.linalg.norm(centres[:, None] - centres[order], axis=2).min(axis=1)
        order.append(int((apart * warmth).argmax()))
    if not is_part:
        return centres[order]
    salience, points = _salience(crop), []
    for x, y in centres[order]:
        window = Box(x, y, x, y).padded(0.75 * cell[0]).intersection(crop.camera.intrinsics.box).whole_pixels()
        row, column = np.unravel_index(salience[window.slices].argmax(), salience[window.slices].shape)
        points.append((window.x0 + column + 0.5, window.y0 + row + 0.5))
    return np.unique(np.vstack([points, centres[order[: POINTS * 2 // 3]]]), axis=0)


def _salience(crop: Crop) -> Floats:
    """(H, W) how much each pixel stands out from its surroundings, in colour and towards the camera."""
    color = crop.color()
    contrast = np.abs(color.astype(np.float32) - cv2.medianBlur(color, 31)).mean(axis=2) / 60
    behind = cv2.morphologyEx(crop.depth, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
    relief = np.where(crop.depth > 0, behind - crop.depth, 0) / 0.025
    return cv2.GaussianBlur(np.minimum(contrast, 1) + np.minimum(relief, 1), (0, 0), 2)


def _distinct(masks: list[Mask]) -> list[Mask]:
    kept: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: -mask.score):
        usable = mask.score > LEAST_SCORE and LEAST_AREA < mask.area < 0.9 * mask.pixels.size
        if usable and all(iou(mask.pixels, other.pixels) < 0.85 for other in kept):
            kept.append(mask)
    return kept


def _worth(mask: Mask, margin: float, warmth: Floats, is_part: bool) -> float:
    """Higher for a clean mask that the VLM believes in and that holds the heat without much else."""
    heat = warmth[mask.pixels]
    extent = 0.15 if is_part else 0.5
    return float(
        2 * np.log(mask.score) + 0.12 * min(margin, 6) + extent * np.log(heat.sum()) + 0.5 * np.log(heat.mean())
    )


def _shared(first: Mask, second: Mask) -> float:
    return np.count_nonzero(first.pixels & second.pixels) / min(first.area, second.area)


def _is_group(whole: Detection, found: list[Detection], is_part: bool) -> bool:
    """Whether a mask is several things of the kind, of about one size, as a chest of drawers is for "drawer"."""
    members: list[Mask] = []
    for each in sorted(found, key=lambda each: -each.mask.score):
        share, believed = each.mask.area / whole.mask.area, is_part or each.margin > max(whole.margin - 1, 0)
        inside = believed and (0.1 if is_part else 0.3) < share < 0.65 and _shared(each.mask, whole.mask) > 0.85
        if inside and all(
            _shared(each.mask, other) < 0.1 and 0.5 < each.mask.area / other.area < 2 for other in members
        ):
            members.append(each.mask)
    return len(members) > 1 and sum(member.area for member in members) > (0.4 if is_part else 0.75) * whole.mask.area
