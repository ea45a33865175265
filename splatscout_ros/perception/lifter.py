"""Lifts masks from several views onto the map."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.perception.crop import Mask, iou
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CHILDREN, Selection, split
from splatscout_ros.perception.votes import Votes, visibility_of
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.gaussians import Gaussians

NEAR_MASK = 8.0  # pixels outside a mask within which Gaussians are judged
LEAST_WEIGHT = 0.1  # of votes, below which a Gaussian counts as unseen
HULL_SLACK = 2.5  # pixels that an unseen member may lie outside a mask
LINK = 5.0  # standard deviations across which Gaussians still touch
MAJOR = 0.15  # share of the best-supported piece's support that keeps another piece
STRADDLES = 1.3  # standard deviations from an outline within which a Gaussian is split
WORTH_SPLITTING = 0.8  # pixels of standard deviation in the finest view


class Lifter(Protocol):
    def __call__(self, scene: Scene, masks: Sequence[Mask]) -> Selection:
        """The Gaussians of the one thing that `masks` show. There may be none."""


def lift(scene: Scene, masks: Sequence[Mask]) -> Selection:
    """The product's `Lifter`: views vote, are reweighed by how well they agree, and vote again."""
    rows = np.unique(np.concatenate([_rows_near(scene, mask) for mask in masks]))
    if not len(rows):
        return Selection.of_rows(scene.gaussians, rows)
    gaussians, visibility = scene.gaussians[rows], visibility_of(scene, masks, rows)
    inside = Votes.cast(masks, np.ones(len(masks)), gaussians.means, visibility).balance > 0
    if not inside.any():
        return Selection.of_rows(scene.gaussians, rows[inside])

    centre = np.median(gaussians.means[inside], axis=0)
    cameras = [mask.crop.keyframe.camera for mask in masks]
    detail = np.array([camera.intrinsics.fx / np.linalg.norm(camera.position - centre) for camera in cameras])
    trust = detail * _agreement(scene, masks, rows[inside]) ** 2
    trust /= trust.max()
    votes = Votes.cast(masks, trust, gaussians.means, visibility)
    members = _with_unseen(gaussians, votes, _without_crumbs(gaussians, votes))

    # Those that straddle the outline are split, and their children vote for themselves.
    spread = gaussians.scales.max(axis=1) * detail[:, None]
    near_outline = (votes.weight * (np.abs(votes.distance) < STRADDLES * spread)).sum(axis=0) > votes.total / 2
    cut = near_outline & (spread.max(axis=0) > WORTH_SPLITTING) & (votes.total > LEAST_WEIGHT)
    cut[cut] = _touching(gaussians[cut], gaussians[members])
    children = split(gaussians[cut])
    taken = Votes.cast(masks, trust, children.means, np.repeat(visibility[:, cut], CHILDREN, axis=1)).balance > 0
    by_parent = taken.reshape(-1, CHILDREN)
    mixed = by_parent.any(axis=1) & ~by_parent.all(axis=1)
    cut[cut], of_mixed = mixed, np.repeat(mixed, CHILDREN)
    own = Gaussians.concatenate([gaussians[members & ~cut], children[of_mixed & taken]])
    return Selection(own, rows[members | cut], children[of_mixed & ~taken])


def _rows_near(scene: Scene, mask: Mask) -> Ints:
    rows = scene.sight(mask.crop).raster.rows
    distance, _, inside = mask.crop.camera.sample(mask.distance, scene.gaussians.means.take(rows, axis=0))
    return rows[inside & (distance > -NEAR_MASK)]


def _agreement(scene: Scene, masks: Sequence[Mask], rows: Ints) -> Floats:
    """(V,) how well each mask fits the majority's choice. Fewer than three have no majority."""
    if len(masks) < 3:
        return np.ones(len(masks))
    return np.array([iou(scene.sight(mask.crop).outline(rows), mask.pixels) for mask in masks]).clip(0.1, 1)


def _without_crumbs(gaussians: Gaussians, votes: Votes) -> Bools:
    """The Gaussians voted in, less the stray pieces that measured depth does not tie to the masks."""
    members = (votes.balance > 0) & (votes.total > LEAST_WEIGHT / 2)
    if not members.any():
        return members
    chosen, confirmations = gaussians[members], votes.confirmations[members]
    pieces = _pieces(chosen.means, LINK * float(np.median(chosen.scales.max(axis=1))))
    area = chosen.scales.prod(axis=1)
    support = np.bincount(pieces, area * (confirmations + 0.01))
    repeated = np.bincount(pieces, area * (confirmations > 1)) > np.bincount(pieces, area) / 2
    members[members] = ((support >= MAJOR * support.max()) | (repeated & (support >= MAJOR**3 * support.max())))[pieces]
    return members


def _pieces(points: Floats, link: float) -> Ints:
    """(N,) labels of the connected pieces of points that are about `link` apart or less."""
    _, first, cell = np.unique(cell_keys(points, link / 2), return_index=True, return_inverse=True)
    pairs = KDTree(points[first]).query_pairs(link, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), (len(first),) * 2)
    return csgraph.connected_components(graph, directed=False)[1][cell]


def _with_unseen(gaussians: Gaussians, votes: Votes, members: Bools) -> Bools:
    """Add the Gaussians that no view shows, that lie within every outline, and whose nearest seen one is a member."""
    if not members.any():
        return members
    seen = members | (votes.total > LEAST_WEIGHT)
    low, high = gaussians.means[members].min(axis=0), gaussians.means[members].max(axis=0)
    slack = 0.15 * (high - low).max()
    close = ((gaussians.means > low - slack) & (gaussians.means < high + slack)).all(axis=1)
    unseen = ~seen & close & ~(votes.distance < -HULL_SLACK).any(axis=0)
    tree = KDTree(gaussians.means[seen & close], balanced_tree=False, compact_nodes=False)
    nearest = tree.query(gaussians.means[unseen], distance_upper_bound=slack)[1]
    members[unseen] = np.append(members[seen & close], False)[nearest]
    return members


def _touching(candidates: Gaussians, members: Gaussians) -> Bools:
    distances = KDTree(members.means, balanced_tree=False).query(candidates.means)[0]
    return distances < 2.5 * candidates.scales.max(axis=1)
