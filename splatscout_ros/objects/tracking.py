"""Checks an earlier part against newer depth, and finds where it has gone if it has moved a little."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.axes import STANDOFF
from splatscout_ros.splats.cloud import Cloud

SAMPLES = 120
LEAST_IN_VIEW = 0.25  # share of a part that a frame must measure to have a say
MAX_PULL = 0.35  # metres against the approach
MAX_SLIDE = 0.12  # metres in any other direction
IN_THE_WAY = 0.25  # metres before a part, which the default `scene_cloud` covers
STEP = 0.02  # metres between trial positions
ON_SURFACE = 0.006  # metres
LEAST_MATCH = 0.6  # share of the part, and of its parent, that lies on the new surface
COLOR_WEIGHT = 0.01 / 120  # metres of distance that one level of colour is worth
RESTART = 1_000_000_000  # nanoseconds by which stamps must run backwards, more than two cameras differ


def is_later(stamps: Ints, part: Part, newest: int) -> Bools:
    """Which of (N,) `stamps` came after a part's last sighting. `newest` came last, so it shows a restarted clock."""
    return stamps <= newest if newest < part.last_seen - RESTART else stamps > part.last_seen


def is_contradicted(part: Part, frames: Sequence[Frame], accuracy: Accuracy) -> bool:
    """Whether the last of `frames` to show the part's place finds that it, or what carries it, is no longer there."""
    later = is_later(np.array([frame.stamp for frame in frames]), part, frames[-1].stamp if frames else 0)
    pieces, known = _pieces(part), KDTree(part.scene_cloud.points, balanced_tree=False)
    for frame in sorted(compress(frames, later), key=lambda frame: -frame.stamp):
        verdicts = [_has_left(piece.points, known, frame, accuracy, part.standoff) for piece in pieces]
        if verdicts[0] is not None:
            return any(verdicts)
    return False


def find_motion(part: Part, scene: Scene) -> Floats | None:
    """The (4, 4) transform that lays a part, and what carries it, on the map as it is now. None if there is none."""
    around, pieces = _surroundings(part), _pieces(part)
    scene.include(part.cloud.points, MAX_PULL + STANDOFF)
    rows = scene.near(part.cloud.points, MAX_PULL + STANDOFF)
    mapped = Cloud.from_gaussians(scene.gaussians[rows])
    fresh = mapped[is_later(scene.records["seen"][rows], part, scene.snapshot.newest_stamp)]

    # Only surfaces that were not there before can be the moved part: its twin on the next drawer stayed where it was.
    new = fresh[KDTree(around.points).query(fresh.points)[0] > 2 * ON_SURFACE]
    elsewhere = new[KDTree(part.cloud.points).query(new.points)[0] > 2 * ON_SURFACE]
    if len(elsewhere) >= SAMPLES:
        tree = KDTree(new.points)
        motions = [_settle(pieces, start, new, tree) for start in _starts(part, pieces, KDTree(elsewhere.points))]
        best = max(motions, key=lambda motion: _match(pieces, motion, new, tree))
        if _match(pieces, best, new, tree) > LEAST_MATCH:
            return best
    in_place = len(mapped) and _match(pieces[:1], np.eye(4), mapped, KDTree(mapped.points)) > LEAST_MATCH
    return np.eye(4) if in_place else None


def ghost_rows(part: Part, motion: Floats, scene: Scene) -> Ints:
    """What the map still holds of a part that has moved. Depth cannot clear a place right before a new surface."""
    rows = scene.near(part.cloud.points, ON_SURFACE)
    means, moved = scene.gaussians.means[rows], pose.apply(motion, part.scene_cloud.points)
    was_there = KDTree(part.cloud.points).query(means)[0] < ON_SURFACE
    return rows[was_there & (KDTree(moved, balanced_tree=False).query(means)[0] > ON_SURFACE / 2)]


def _surroundings(part: Part) -> Cloud:
    return part.scene_cloud[np.setdiff1d(np.arange(len(part.scene_cloud)), part.target_indices)]


def _pieces(part: Part) -> list[Cloud]:
    """A sample of the part and, if anything carries it, a sample of that."""
    around = _surroundings(part)
    gaps = KDTree(part.cloud.points).query(around.points, distance_upper_bound=STANDOFF)[0]
    clouds = filter(len, (part.cloud, around[np.isfinite(gaps)]))
    return [cloud[np.random.default_rng(0).permutation(len(cloud))[:SAMPLES]] for cloud in clouds]


def _has_left(points: Floats, known: KDTree, frame: Frame, accuracy: Accuracy, standoff: float) -> bool | None:
    """Whether a frame sees through (N, 3) points, or finds a new surface just before them. None if it shows few.

    The second is how a pulled drawer looks from the front.
    """
    if frame.depth is None:
        return None
    camera = frame.camera.resized(*frame.depth.shape[::-1])
    nearest = cv2.erode(np.where(frame.depth > 0, frame.depth, np.inf), np.ones((5, 5), np.uint8))
    sensed, depth, _ = camera.sample(frame.depth, points)
    beyond, slack = nearest[camera.locate(points)[0]] - depth, 1.5 * accuracy.tolerance(depth)
    hits = camera.position + (points - camera.position) * (sensed / depth)[:, None]
    is_new = (sensed < depth) & (depth - sensed < IN_THE_WAY) & (known.query(hits)[0] > slack)
    judged = (sensed > 0) & (is_new | (sensed > depth - slack))
    return (
        bool((is_new | (beyond > slack + 2 * standoff))[judged].mean() > 0.5)
        if judged.mean() >= LEAST_IN_VIEW
        else None
    )


def _starts(part: Part, pieces: list[Cloud], tree: KDTree, count: int = 12) -> list[Floats]:
    """The shifts, on a grid in the part's own axes, that bring it nearest to the new surfaces."""
    slide = np.arange(-MAX_SLIDE, MAX_SLIDE + STEP / 2, STEP)
    grid = np.stack(np.meshgrid(slide, slide, np.arange(-MAX_PULL, MAX_PULL, STEP / 2)), axis=-1).reshape(-1, 3)
    shifts = pose.rotate(part.pose, grid)
    shifts = shifts[np.isfinite(tree.query(part.pose[:3, 3] + shifts, distance_upper_bound=part.size.max())[0])]
    cost = np.zeros(len(shifts))
    for piece in pieces:
        distances = tree.query(piece.points[:25] + shifts[:, None], distance_upper_bound=2 * STEP)[0]
        cost += np.minimum(distances, 2 * STEP).mean(axis=1)
    return [pose.from_rotation(np.eye(3), shift) for shift in shifts[np.argsort(cost)[:count]]] or [np.eye(4)]


def _settle(pieces: list[Cloud], motion: Floats, target: Cloud, tree: KDTree) -> Floats:
    """Iterative closest points."""
    source = Cloud.concatenate(pieces).points.astype(float)
    for _ in range(25):
        distances, nearest = tree.query(pose.apply(motion, source))
        near = distances <= max(np.percentile(distances, 80), ON_SURFACE)
        if len(np.unique(nearest[near])) < 3:  # too few to turn by
            break
        before, after = source[near], target.points[nearest[near]].astype(float)
        turn = Rotation.align_vectors(after - after.mean(axis=0), before - before.mean(axis=0))[0]
        motion = pose.from_rotation(turn.as_matrix(), after.mean(axis=0) - turn.apply(before.mean(axis=0)))
    return motion


def _match(pieces: list[Cloud], motion: Floats, target: Cloud, tree: KDTree) -> float:
    """The least share, among the pieces, of points that land on the target in about their own colour."""
    shares = []
    for piece in pieces:
        distances, nearest = tree.query(pose.apply(motion, piece.points))
        unlike = np.abs(piece.colors.astype(float) - target.colors[nearest]).mean(axis=1)
        shares.append(np.mean(np.maximum(distances, COLOR_WEIGHT * unlike) < ON_SURFACE))
    return float(min(shares))
