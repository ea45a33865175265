"""What the true meshes say of an answer and of a view, and the random view that a suggestion is set against."""

import numpy as np
from scipy.spatial import KDTree

from benchmarks.sites import Target
from scripts.scenes.caster import Caster
from scripts.scenes.prop import Prop
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.goal import Outcome

RIGHT, WRONG = "right", "WRONG"
NEAR, NEAR_SHARE = 0.05, 0.25
"""A right answer's centre is within so many metres of the truth's, or that share of its diagonal if that is more.

A rough map may be 4 cm off as a whole. The answer must also be nearer to its target than to any other pull.
"""
UNLIKE = 2.0
"""The greatest ratio of the two diagonals."""
CLEARANCE = 0.08
HEIGHTS = 0.3, 1.9
DRAWS = 1000


def verdict(outcome: Outcome, target: Target) -> str:
    """`RIGHT`, `WRONG`, or the code of a refusal."""
    if not outcome.parts:
        return outcome.code.name
    (centre, size), (true_centre, true_size) = _bounds(outcome.parts[0].cloud.points), _bounds(target.prop.vertices)
    pulls = {piece.path for piece in target.room.pieces if piece.grip and not piece.is_in(target.path)}
    nearest_other = min(np.linalg.norm(centre - _bounds(target.room.only(path).vertices)[0]) for path in pulls)
    is_there = np.linalg.norm(centre - true_centre) < min(max(NEAR, NEAR_SHARE * true_size), nearest_other)
    return RIGHT if len(outcome.parts) == 1 and is_there and 1 / UNLIKE < size / true_size < UNLIKE else WRONG


class OpenSpace:
    """Where a camera truly can be."""

    def __init__(self, room: Prop) -> None:
        self._caster, self._surfaces = Caster(room), KDTree(room.vertices)
        self._middle = np.append(np.ptp(room.vertices, axis=0)[:2] / 2, 2.2)

    def holds(self, eyes: Floats) -> np.ndarray:
        """(N,) clear of every surface, and in sight of the middle of the room."""
        is_clear = np.isinf(self._surfaces.query(eyes, distance_upper_bound=CLEARANCE)[0])
        return is_clear & (self._caster.cast(eyes, self._middle - eyes)[0] > 1)

    def random_view(self, aim: Floats, distance: float, rng: np.random.Generator) -> tuple[Floats, float]:
        """A pose in open space that faces `aim` from `distance`, and the share of all directions that are open."""
        eyes = aim + distance * pose.unit(rng.standard_normal((DRAWS, 3)))
        is_open = self.holds(eyes) & (eyes[:, 2] > HEIGHTS[0]) & (eyes[:, 2] < HEIGHTS[1])
        return pose.look_at(eyes[is_open.argmax()], aim), float(is_open.mean())


def aim_of(views: tuple[Floats, ...], target: Target) -> Floats:
    """(3,) the point that the first view faces: where another's axis meets its own, or else beside the target."""
    eye, forward = views[0][:3, 3], views[0][:3, 2]
    for other in views[1:]:
        steps, residual, *_ = np.linalg.lstsq(np.column_stack([forward, -other[:3, 2]]), other[:3, 3] - eye)
        if residual.sum() < 1e-10:
            return eye + steps[0] * forward
    return eye + np.linalg.norm(_bounds(target.prop.vertices)[0] - eye) * forward


def _bounds(points: Floats) -> tuple[Floats, float]:
    low, high = np.percentile(points, [0.5, 99.5], axis=0)
    return (low + high) / 2, float(np.linalg.norm(high - low))
