"""The two kinds of photometric training, and what comes of either. Nothing here needs a GPU."""

from dataclasses import dataclass

from splatscout_ros.geometry.arrays import Bools, Ints
from splatscout_ros.splats.gaussians import Gaussians


@dataclass(frozen=True)
class Recipe:
    is_refinement: bool
    """The Gaussians were measured. Each then stays near its start, and none is cloned."""
    move_rate: float
    """Adam's first step for positions, in median standard deviations."""
    depth_weight: float
    """Of the relative error against measured depth. The colour loss has the weight 1."""
    normal_weight: float
    """Of the disagreement between the Gaussians' normals and those of the rendered depth."""
    distortion_weight: float
    """Of the spread of blending weight along each ray, relative to its depth."""
    growth: float
    """The most Gaussians that one round of densifying adds, as a share of all."""
    least_opacity: float
    """Fainter Gaussians are pruned."""


FROM_POINTS = Recipe(False, 0.03, 0.5, 0.05, 0.1, 0.2, 0.05)
REFINEMENT = Recipe(True, 0.05, 2.0, 0.01, 0.1, 0.005, 0.1)


@dataclass(frozen=True, eq=False)
class Trained:
    gaussians: Gaussians
    """With the ids of their sources."""
    sources: Ints
    """(N,) the row of the starting set that each one is, or descends from."""
    is_new: Bools
    """(N,) those that densifying made, which need ids of their own."""
    steps: int
