"""Which Gaussians hang together as one surface."""

import numpy as np
from scipy.sparse import coo_array, csgraph, csr_array
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.threads import WORKERS, on_each_core, portion
from splatscout_ros.splats.vectors import kernel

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
    tree, threaded = tree_of(gaussians.means), len(starts) > THREADED_FROM
    ranks = range(2, min(NEIGHBOURS + 1, len(gaussians)) + 1)  # the nearest is itself
    costs, ends = tree.query(gaussians.means[starts], ranks, workers=WORKERS if threaded else 1)
    looks = gaussians.normals, gaussians.colors, gaussians.sizes
    on_each_core(lambda *share: _price_steps(looks, starts, ends, costs, share), threaded)
    sources = np.unique(ends[~undecided[ends]])
    if not len(sources):
        return np.full(len(starts), -1)
    firsts = np.append(0, np.cumsum(undecided) * len(ranks))
    graph = csr_array((costs.ravel(), ends.ravel(), firsts), (len(gaussians),) * 2)
    nearest = csgraph.dijkstra(graph, False, sources, return_predecessors=True, min_only=True)[2]
    return np.maximum(nearest[undecided], -1)


@kernel
def _price_steps(looks: tuple, starts: Ints, ends: Ints, lengths: Floats, share: tuple[int, int]) -> None:
    """Turn the (S, K) `lengths` of the steps from (S,) `starts` to (S, K) `ends` into their costs."""
    normals, colors, sizes = looks
    for index in portion(len(starts), share):
        start = starts[index]
        for step in range(ends.shape[1]):
            end, length, alignment, contrast = ends[index, step], lengths[index, step], 0.0, 0.0
            for axis in range(3):
                alignment += normals[start, axis] * normals[end, axis]
                contrast += abs(colors[start, axis] - colors[end, axis]) / 3
            crease, gap = 1 - abs(alignment), length / sizes[start]
            toll = 1 + CREASE_COST * crease + COLOR_COST * contrast + GAP_COST * gap**2
            lengths[index, step] = 1e-9 + length * toll
