"""Lifts masks from several views onto the map."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting import outlines, surfaces
from splatscout_ros.perception.lifting.completion import completion
from splatscout_ros.perception.lifting.support import Support
from splatscout_ros.perception.lifting.votes import LEAST_WEIGHT, Votes
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.culling import rows_within
from splatscout_ros.splats.gaussians import Gaussians

NEAR_MASK = 8.0  # pixels outside a mask within which Gaussians are judged
HULL_SLACK = 6.0  # pixels that an unseen member may lie outside a mask
LINK = 5.0  # standard deviations across which Gaussians still touch
MAJOR = 0.05  # share of the best-supported piece's support that keeps another piece
MINOR = 0.003  # the same for a piece that several views measured
MOST_REACH = 1.3  # of the members, over the widest mask
FOREGROUND = 0.1  # share of the largest piece that makes a nearer one the thing itself
APART = 0.2  # of the widest mask
LEAST_BALANCE = -0.2  # a mask leaves some of a thing out more often than it takes something else in
FAINT_BALANCE = 0.4
SEED_TRUST = 2.0  # the first mask is the one that was asked for
OUTVOTED = 0.4  # share of the usual agreement below which a mask is ignored
MAJORITY = 3  # views


class Lifter(Protocol):
    def __call__(self, scene: Scene, masks: Sequence[Mask]) -> Selection:
        """The Gaussians of the one thing that `masks` show. There may be none."""


def lift(scene: Scene, masks: Sequence[Mask]) -> Selection:
    """The product's `Lifter`: the views vote, are weighed by how well they fit the result, and are counted again."""
    is_near = np.zeros(len(scene.gaussians), bool)
    for near in each_at_once(lambda mask: _rows_near(scene, mask), masks):
        is_near[near] = True
    rows = np.flatnonzero(is_near)
    gaussians, (pixels, visibility) = scene.gaussians[rows], scene.shown([mask.crop for mask in masks], rows)
    votes = Votes.cast(masks, gaussians.means, visibility)
    inside = _voted_in(votes)
    if len(masks) >= MAJORITY:
        inside &= votes.tally.sightings > 1
    if not inside.any():
        return Selection.of_rows(scene.gaussians, rows[inside])

    centre, cameras = np.median(gaussians.means[inside], axis=0), [mask.crop.keyframe.camera for mask in masks]
    detail = np.array([camera.intrinsics.fx / np.linalg.norm(camera.position - centre) for camera in cameras])
    trust = _trust(masks, votes.distance[:, inside] > 0, pixels[:, inside], detail)
    votes = votes.trusting(trust)
    members = _without_outliers(gaussians, votes, _voted_in(votes))
    if not members.any():
        return Selection.of_rows(scene.gaussians, rows[members])
    members = _with_unseen(gaussians, votes, _without_reflections(gaussians, masks, members, centre))

    seed = masks[0].crop
    tolerance = seed.accuracy.roughness(float(np.linalg.norm(seed.camera.position - centre)))
    around = ~members & (votes.balance < -0.5) & (votes.tally.measured_outside > 1)
    around &= np.linalg.norm(gaussians.means - centre, axis=1) < max(mask.span_at(centre) for mask in masks)
    if support := Support.under(gaussians[members], gaussians[around], tolerance, seed.camera.position):
        members &= ~support.holds(gaussians)

    thing = outlines.tightened(gaussians[members], masks, trust)
    added = completion(scene, thing, [masks[view] for view in np.argsort(-trust, kind="stable") if trust[view]])
    return Selection(Gaussians.concatenate([thing, added]), rows[members])


def _rows_near(scene: Scene, mask: Mask) -> Ints:
    rows = scene.sight(mask.crop).raster.rows
    return rows[Votes.cast([mask], scene.gaussians.means.take(rows, axis=0)).distance[0] > -NEAR_MASK]


def _trust(masks: Sequence[Mask], within: Bools, pixels: Floats, detail: Floats) -> Floats:
    """(V,) for detail, and for agreeing with a majority whose members fill (V, N) `pixels`, some `within` the masks."""
    trust = detail**2
    trust[0] *= SEED_TRUST
    if len(masks) >= MAJORITY:
        shared = (pixels * within).sum(axis=1)
        fits = shared / (np.array([mask.area for mask in masks]) + pixels.sum(axis=1) - shared + 1e-9)
        trust *= np.where(fits < OUTVOTED * np.median(fits), 0, np.clip(fits, 0.1, 1) ** 2)
    return trust / trust.max()


def _voted_in(votes: Votes) -> Bools:
    """At an outline, the background is half inside each mask too. So a faint vote needs a second view behind it."""
    least = np.where(votes.tally.is_deep, LEAST_BALANCE, np.where(votes.tally.confirmations > 1, 0, FAINT_BALANCE))
    return (votes.balance > least) & (votes.total > LEAST_WEIGHT / 2)


def _without_outliers(gaussians: Gaussians, votes: Votes, members: Bools) -> Bools:
    """The members, less the stray pieces that measured depth does not tie to the masks."""
    if not members.any():
        return members
    chosen, confirmations = gaussians[members], votes.tally.confirmations[members]
    pieces = surfaces.pieces(chosen.means, LINK * float(np.median(chosen.sizes)))
    area = chosen.scales.prod(axis=1)
    support = np.bincount(pieces, area * (confirmations + 0.01))
    repeated = np.bincount(pieces, area * (confirmations > 1)) > np.bincount(pieces, area) / 2
    members[members] = (support >= np.where(repeated, MINOR, MAJOR) * support.max())[pieces]
    return members


def _without_reflections(gaussians: Gaussians, masks: Sequence[Mask], members: Bools, centre: Floats) -> Bools:
    """If the members reach farther than the masks account for, those of them that are not well behind the rest.

    Polished steel and glass return the depth of what they mirror or show, and views from one side agree on it.
    """
    points, span = gaussians.means.compress(members, axis=0), max(mask.span_at(centre) for mask in masks)
    sample = points[:: len(points) // 2000 + 1]
    if np.linalg.norm(np.ptp(sample, axis=0)) > MOST_REACH * span:
        pieces = surfaces.pieces(points, APART * span)
        distances = np.linalg.norm(points - masks[0].crop.camera.position, axis=1)
        ranges = np.bincount(pieces, distances) / np.bincount(pieces)
        shown = np.bincount(pieces, gaussians.scales[members].prod(axis=1) / distances**2)
        members[members] = (ranges < ranges[shown >= FOREGROUND * shown.max()].min() + APART * span)[pieces]
    return members


def _with_unseen(gaussians: Gaussians, votes: Votes, members: Bools) -> Bools:
    """Add the Gaussians that no view rules on, that lie within the outlines, and whose surface leads to a sure one."""
    coordinates = gaussians.means.T.compress(members, axis=1)
    low, high, tally = coordinates.min(axis=1), coordinates.max(axis=1), votes.tally
    slack = 0.3 * (high - low).max()
    close = rows_within(gaussians, low - slack, high + slack)
    ruled_out = (tally.measured_outside > 1) & (tally.balance < 0)
    undecided = ~(members | ruled_out | (tally.outside > HULL_SLACK))[close]
    if undecided.any():
        nearest = surfaces.nearest_along_surface(gaussians[close], undecided)
        members[close[undecided]] = (nearest >= 0) & (members & tally.is_deep)[close[nearest]]
    return members
