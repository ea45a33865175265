"""Lifts masks from several views onto the map."""

from collections.abc import Sequence
from dataclasses import dataclass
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

MAJORITY = 3  # the fewest views that can outvote one of them


class Lifter(Protocol):
    def __call__(self, scene: Scene, masks: Sequence[Mask]) -> Selection:
        """The Gaussians of the one thing that `masks` show. There may be none."""


@dataclass(frozen=True)
class VotingLifter:
    """The product's `Lifter`: the views vote, are weighed by how well they fit the result, and are counted again."""

    near_mask: float = 8.0
    """Pixels outside a mask within which Gaussians are judged."""
    hull_slack: float = 6.0
    """Pixels that an unseen member may lie outside a mask."""
    link: float = 5.0
    """Standard deviations across which Gaussians still touch."""
    least_cluster: float = 0.05
    """The share of the best cluster's support below which another is an outlier."""
    least_confirmed_cluster: float = 0.003
    """The same for a cluster that several views measured."""
    most_reach: float = 1.3
    """The members' extent over the widest mask's, beyond which reflections are looked for."""
    foreground: float = 0.1
    """The share of the largest cluster that makes a nearer one the thing itself."""
    apart: float = 0.2
    """The gap between a thing and a reflection behind it, over the widest mask's extent."""
    least_balance: float = -0.2
    """The vote that makes a member. A mask leaves some of a thing out more often than it takes something else in."""
    faint_balance: float = 0.4
    """The same near an outline, where only one view measured it."""
    first_trust: float = 2.0
    """The weight of the first mask, which is the one that was asked for."""
    outvoted: float = 0.4
    """Share of the usual agreement below which a mask is ignored."""
    tightening_rounds: int = 2
    """Steps in which the members are drawn in to the masks' outlines."""
    weighs_views: bool = True
    """Trust a view by its resolution and its agreement with the others."""
    adds_unseen: bool = True
    """Add the Gaussians that no view shows, where they continue the members' surface."""
    removes_support: bool = True
    """Leave out any strip of the surface that the thing stands on."""
    completes: bool = True
    """Add the surface that the masks show and the depth lacks."""

    def __call__(self, scene: Scene, masks: Sequence[Mask]) -> Selection:
        is_near = np.zeros(len(scene.gaussians), bool)
        for near in each_at_once(lambda mask: self._rows_near(scene, mask), masks):
            is_near[near] = True
        rows = np.flatnonzero(is_near)
        gaussians, (pixels, visibility) = scene.gaussians[rows], scene.shown([mask.crop for mask in masks], rows)
        votes = Votes.cast(masks, gaussians.means, visibility)
        inside = self._voted_in(votes)
        if len(masks) >= MAJORITY:
            inside &= votes.tally.sightings > 1
        if not inside.any():
            return Selection.of_rows(scene.gaussians, rows[inside])

        centre, cameras = np.median(gaussians.means[inside], axis=0), [mask.crop.keyframe.camera for mask in masks]
        detail = np.array([camera.intrinsics.fx / np.linalg.norm(camera.position - centre) for camera in cameras])
        trust: Floats = np.ones(len(masks))
        if self.weighs_views:
            trust = self._trust(masks, votes.distance[:, inside] > 0, pixels[:, inside], detail)
        votes = votes.trusting(trust)
        members = self._without_outliers(gaussians, votes, self._voted_in(votes))
        if not members.any():
            return Selection.of_rows(scene.gaussians, rows[members])
        members = self._without_reflections(gaussians, masks, members, centre)
        if self.adds_unseen:
            members = self._with_unseen(gaussians, votes, members)

        seed = masks[0].crop
        tolerance = seed.accuracy.roughness(float(np.linalg.norm(seed.camera.position - centre)))
        around = ~members & (votes.balance < -0.5) & (votes.tally.measured_outside > 1)
        around &= np.linalg.norm(gaussians.means - centre, axis=1) < max(mask.span_at(centre) for mask in masks)
        eye = seed.camera.position
        if self.removes_support and (support := Support.under(gaussians[members], gaussians[around], tolerance, eye)):
            members &= ~support.holds(gaussians)

        thing = outlines.tightened(gaussians[members], masks, trust, self.tightening_rounds)
        trusted = [masks[view] for view in np.argsort(-trust, kind="stable").tolist() if trust[view]]
        added = completion(scene, thing, trusted) if self.completes else Gaussians.empty()
        return Selection(Gaussians.concatenate([thing, added]), rows[members])

    def _rows_near(self, scene: Scene, mask: Mask) -> Ints:
        rows = scene.sight(mask.crop).raster.rows
        return rows[Votes.cast([mask], scene.gaussians.means.take(rows, axis=0)).distance[0] > -self.near_mask]

    def _trust(self, masks: Sequence[Mask], within: Bools, pixels: Floats, detail: Floats) -> Floats:
        """(V,) for detail, and for agreeing with the members, which fill (V, N) `pixels`, some `within` the masks."""
        trust = detail**2
        trust[0] *= self.first_trust
        if len(masks) >= MAJORITY:
            shared = (pixels * within).sum(axis=1)
            fits = shared / (np.array([mask.area for mask in masks]) + pixels.sum(axis=1) - shared + 1e-9)
            trust *= np.where(fits < self.outvoted * np.median(fits), 0, np.clip(fits, 0.1, 1) ** 2)
        return trust / trust.max()

    def _voted_in(self, votes: Votes) -> Bools:
        """At an outline, the background is half inside each mask too. So a faint vote needs a second view behind it."""
        least = np.where(
            votes.tally.is_deep, self.least_balance, np.where(votes.tally.confirmations > 1, 0, self.faint_balance)
        )
        return (votes.balance > least) & (votes.total > LEAST_WEIGHT / 2)

    def _without_outliers(self, gaussians: Gaussians, votes: Votes, members: Bools) -> Bools:
        """The members, less the stray pieces that measured depth does not tie to the masks."""
        if not members.any():
            return members
        chosen, confirmations = gaussians[members], votes.tally.confirmations[members]
        pieces = surfaces.pieces(chosen.means, self.link * float(np.median(chosen.sizes)))
        area = chosen.scales.prod(axis=1)
        support = np.bincount(pieces, area * (confirmations + 0.01))
        repeated = np.bincount(pieces, area * (confirmations > 1)) > np.bincount(pieces, area) / 2
        least = np.where(repeated, self.least_confirmed_cluster, self.least_cluster) * support.max()
        members[members] = (support >= least)[pieces]
        return members

    def _without_reflections(
        self, gaussians: Gaussians, masks: Sequence[Mask], members: Bools, centre: Floats
    ) -> Bools:
        """If the members reach farther than the masks account for, those of them that are not well behind the rest.

        Polished steel and glass return the depth of what they mirror or show, and views from one side agree on it.
        """
        points, span = gaussians.means.compress(members, axis=0), max(mask.span_at(centre) for mask in masks)
        sample = points[:: len(points) // 2000 + 1]
        if np.linalg.norm(np.ptp(sample, axis=0)) > self.most_reach * span:
            pieces = surfaces.pieces(points, self.apart * span)
            distances = np.linalg.norm(points - masks[0].crop.camera.position, axis=1)
            ranges = np.bincount(pieces, distances) / np.bincount(pieces)
            shown = np.bincount(pieces, gaussians.scales[members].prod(axis=1) / distances**2)
            nearest = ranges[shown >= self.foreground * shown.max()].min()
            members[members] = (ranges < nearest + self.apart * span)[pieces]
        return members

    def _with_unseen(self, gaussians: Gaussians, votes: Votes, members: Bools) -> Bools:
        """Add the Gaussians within the outlines that no view rules on, if their surface leads to a sure one."""
        coordinates = gaussians.means.T.compress(members, axis=1)
        low, high, tally = coordinates.min(axis=1), coordinates.max(axis=1), votes.tally
        slack = 0.3 * (high - low).max()
        close = rows_within(gaussians, low - slack, high + slack)
        ruled_out = (tally.measured_outside > 1) & (tally.balance < 0)
        undecided = ~(members | ruled_out | (tally.outside > self.hull_slack))[close]
        if undecided.any():
            nearest = surfaces.nearest_along_surface(gaussians[close], undecided)
            members[close[undecided]] = (nearest >= 0) & (members & tally.is_deep)[close[nearest]]
        return members
