"""Which Gaussians hang together as one surface."""

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.threads import WORKERS

THREADED_FROM = 5000  # points
NEIGHBOURS = 8
CREASE_COST = 20.0  # how much longer a step is across a right angle
COLOR_COST = 20.0  # and between opposite colours
GAP_COST = 0.3  # and for each spacing that it is long


def tree_of(points: Floats) -> KDTree:
    """A tree that is quick to build, for a single round of queries."""
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def pieces(points: Floats, link: float) -> Ints:
    """(N,) labels of the connected pieces of (N, 3) points that are about `link` apart or less."""
    _, first, cell = np.unique(cell_keys(points, link / 2), return_index=True, return_inverse=True)
    pairs = tree_of(points[first]).query_pairs(link, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), (len(first),) * 2)
    return csgraph.connected_components(graph, directed=False)[1][cell]


def nearest_along_surface(gaussians: Gaussians, undecided: Bools) -> Ints:
    """For each undecided Gaussian, the row of the decided one that is easiest to walk to, or -1 if there is none.

    Creases, changes of colour and gaps are hard to cross, so the back of a mug leads to its front, not to the table.
    """
    starts = np.flatnonzero(undecided)
    tree, workers = tree_of(gaussians.means), WORKERS if len(starts) > THREADED_FROM else 1
    lengths, ends = tree.query(gaussians.means[starts], min(NEIGHBOURS + 1, len(gaussians)), workers=workers)
    lengths, ends, starts = lengths[:, 1:].ravel(), ends[:, 1:].ravel(), np.repeat(starts, ends.shape[1] - 1)
    normals, colors = gaussians.normals, gaussians.colors
    crease = 1 - np.abs(np.einsum("ij,ij->i", normals[starts], normals[ends]))
    contrast = np.abs(colors[starts] - colors[ends]).mean(axis=1)
    gap = lengths / gaussians.scales[starts].max(axis=1)
    cost = 1e-9 + lengths * (1 + CREASE_COST * crease + COLOR_COST * contrast + GAP_COST * gap**2)
    sources = np.unique(ends[~undecided[ends]])
    if not len(sources):
        return np.full(np.count_nonzero(undecided), -1)
    graph = coo_array((cost, (starts, ends)), (len(gaussians),) * 2).tocsr()
    nearest = csgraph.dijkstra(graph, False, sources, return_predecessors=True, min_only=True)[2]
    return np.maximum(nearest[undecided], -1)
