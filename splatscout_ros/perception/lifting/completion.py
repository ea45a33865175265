"""Gives a thing the surface that its masks show and the depth does not: black, shiny and glassy patches."""

from collections.abc import Sequence

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting.votes import OUTLINE_DOUBT, Votes
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import surfels
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import render

VIEWS = 3  # that may add surface
STEP = 3  # pixels of a crop between the new Gaussians
LEAST_HOLE = 5  # pixels of a crop across. Smaller ones are the gaps that any edge leaves
REACH = 0.3  # of its mask's span, by which the other masks may move such a Gaussian along its ray
LEAST_ANCHORS = 0.03  # share of a mask's inside that must have been measured on the thing


def completion(scene: Scene, thing: Gaussians, masks: Sequence[Mask]) -> Gaussians:
    """Gaussians over the masks' pixels that had no return, at the depth of the thing's surface around them."""
    added = Gaussians.empty()
    for mask in masks[:VIEWS]:
        crop = mask.crop
        holes = _opened(mask.pixels & crop.no_return)
        if not holes.any():
            continue
        drawn = render(scene.renderer, Gaussians.concatenate([thing, added]), crop.camera).depth
        holes = _opened(holes & (drawn == 0)) & (mask.distance > 0.5)
        if not (holes[STEP // 2 :: STEP, STEP // 2 :: STEP].any() and is_measured(mask, drawn)):
            continue
        depth = inpainted(drawn, mask.pixels & (drawn > 0))
        rows, columns = (STEP * index + STEP // 2 for index in np.nonzero(holes[STEP // 2 :: STEP, STEP // 2 :: STEP]))
        points = crop.camera.unproject(np.column_stack([columns, rows]) + 0.5, depth[rows, columns])
        points = _within_outlines(points, crop.camera.position, REACH * mask.span_at(points.mean(axis=0)), masks)
        normals, spacing = (
            pose.unit(crop.camera.position - points),
            STEP * depth[rows, columns] / crop.camera.intrinsics.fx,
        )
        new = surfels(points, normals, 0.55 * spacing, crop.color()[rows, columns] / 255)
        added = Gaussians.concatenate([added, new[~_is_refuted(points, masks)]])
    return added


def is_measured(mask: Mask, drawn: Floats) -> bool:
    """Whether the view measured the thing, drawn at (H, W) depths, well inside its mask: a fringe may be background."""
    inside = mask.distance > min(2 * OUTLINE_DOUBT, float(mask.distance.max()) / 2)
    on = (drawn > 0) & (np.abs(mask.crop.depth - drawn) < mask.crop.accuracy.tolerance(drawn))
    return bool(inside.any() and on[inside].mean() > LEAST_ANCHORS)


def inpainted(depth: Floats, known: Bools) -> Floats:
    """(H, W) smooth depth that passes through that of the `known` pixels, of which there are some."""

    def filled(sums: Floats, weights: Floats) -> Floats:
        if min(sums.shape) <= 2:
            return np.full_like(sums, sums.sum() / weights.sum())
        coarse = cv2.resize(filled(cv2.pyrDown(sums), cv2.pyrDown(weights)), sums.shape[::-1])
        return (sums + 0.02 * coarse) / (weights + 0.02)

    return filled((depth * known).astype(np.float32), known.astype(np.float32))


def _within_outlines(points: Floats, eye: Floats, reach: float, masks: Sequence[Mask]) -> Floats:
    """(N, 3) points, each moved along its ray from `eye` by no more than it takes to be inside the masks."""
    steps = np.linspace(-1, 1, 21)
    trials = points + reach * steps[:, None, None] * pose.unit(points - eye)
    outside = np.nan_to_num(-Votes.cast(masks, trials.reshape(-1, 3)).distance - 1).clip(0, 6).sum(axis=0)
    costs = outside.reshape(len(steps), -1) + 3 * np.abs(steps)[:, None]
    return trials[costs.argmin(axis=0), np.arange(len(points))]


def _is_refuted(points: Floats, masks: Sequence[Mask]) -> Bools:
    """(N,) whether a view has a point outside its mask, and sees past it there."""
    refuted = np.zeros(len(points), bool)
    for mask in masks:
        where, depth, inside = mask.crop.camera.locate(points)
        beyond = mask.crop.depth[where] - depth > mask.crop.accuracy.tolerance(depth)
        refuted |= inside & beyond & (mask.distance[where] < -2 * OUTLINE_DOUBT)
    return refuted


def _opened(pixels: Bools) -> Bools:
    return cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_OPEN, np.ones((LEAST_HOLE,) * 2, np.uint8)) > 0
