"""Checks an earlier part against newer depth, and finds where it has gone if it has moved a little, or on a joint."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.objects.joints.sighting import Sighting
from splatscout_ros.objects.joints.trials import trial_motions
from splatscout_ros.perception.lifting.surfaces import tree_of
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
MAX_SETTLING = 0.06  # metres from a trial position, beyond which it has settled on something else
LEAST_NEW = 30  # Gaussians that a moved part makes
ON_SURFACE = 0.006  # metres
LEAST_MATCH = 0.6  # share of the part, and of its parent, that lies on the new surface
LEAST_MOVED_MATCH = 0.5  # the same after a move, which turns some of it away from the camera
COLOR_WEIGHT = 0.01 / 120  # metres of distance that one level of colour is worth
RESTART = 1_000_000_000  # nanoseconds by which stamps must run backwards, more than two cameras differ


class _Target(NamedTuple):
    cloud: Cloud
    tree: KDTree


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
    """The (4, 4) transform that lays a part, and what carries it, on the map as it is now. None if there is none.

    It may have been shifted a little, or have gone with a drawer or a door.
    """
    sighting = None if part.joint.type == "none" else Sighting.of(part)
    around, pieces, centre = _surroundings(part), _pieces(part, sighting), part.pose[:3, 3]
    on_joints = trial_motions(sighting, STEP / 2) if sighting else np.zeros((0, 4, 4))
    reach = float(part.size.max()) / 2 + STANDOFF
    places = np.vstack([on_joints[:, :3, :3] @ centre + on_joints[:, :3, 3], centre - MAX_PULL, centre + MAX_PULL])
    scene.include(places, reach)
    rows = scene.near(places, reach)
    rows = rows[is_later(scene.records["seen"][rows], part, scene.snapshot.newest_stamp)]
    fresh = Cloud.from_gaussians(scene.gaussians[rows])

    # Only surfaces that were not there before can be the moved part: its twin on the next drawer stayed where it was.
    # What carries it need not be new, since a sliding door stays in its own plane.
    new = fresh[_is_off(fresh, around)]
    elsewhere = new[_is_off(new, part.cloud)]
    if len(elsewhere) >= LEAST_NEW:
        targets, tree = [_Target(each, tree_of(each.points)) for each in (new, fresh)], tree_of(elsewhere.points)
        tries = [_Target(elsewhere, tree), targets[1]]
        starts = [each for trials in (_shifts(part), on_joints) for each in _likeliest(trials, pieces, tries)]
        motions = [(start, _settle(pieces, start, targets)) for start in starts]
        near = [end for start, end in motions if np.linalg.norm(pose.apply(end - start, centre)) < MAX_SETTLING]
        matches = [_match(pieces, motion, targets) for motion in near]
        if max(matches, default=0) > LEAST_MOVED_MATCH:
            return near[int(np.argmax(matches))]
    mapped = Cloud.from_gaussians(scene.gaussians[scene.near(part.cloud.points, STEP)])
    in_place = len(mapped) and _match(pieces[:1], np.eye(4), [_Target(mapped, tree_of(mapped.points))]) > LEAST_MATCH
    return np.eye(4) if in_place else None


def ghost_rows(part: Part, motion: Floats, scene: Scene) -> Ints:
    """What the map still holds of a part that has moved. Depth cannot clear a place right before a new surface."""
    rows = scene.near(part.cloud.points, ON_SURFACE)
    means, moved = scene.gaussians.means[rows], pose.apply(motion, part.scene_cloud.points)
    was_there = KDTree(part.cloud.points).query(means)[0] < ON_SURFACE
    return rows[was_there & (KDTree(moved, balanced_tree=False).query(means)[0] > ON_SURFACE / 2)]


def _surroundings(part: Part) -> Cloud:
    return part.scene_cloud[np.delete(np.arange(len(part.scene_cloud)), part.target_indices)]


def _pieces(part: Part, sighting: Sighting | None = None) -> list[Cloud]:
    """A sample of the part and, if anything carries it, a sample of that. The fronts beside its panel do not."""
    around = _surroundings(part)
    if sighting and len(sighting.corners):
        around = around[sighting.carries(around.points)]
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
    gaps = known.query(hits, distance_upper_bound=float(slack.max(initial=0)) + ON_SURFACE)[0]
    is_new = (sensed < depth) & (depth - sensed < IN_THE_WAY) & (gaps > slack)
    judged = (sensed > 0) & (is_new | (sensed > depth - slack))
    return (
        bool((is_new | (beyond > slack + 2 * standoff))[judged].mean() > 0.5)
        if judged.mean() >= LEAST_IN_VIEW
        else None
    )


def _is_off(cloud: Cloud, other: Cloud) -> Bools:
    return np.isinf(tree_of(other.points).query(cloud.points, distance_upper_bound=2 * ON_SURFACE)[0])


def _shifts(part: Part) -> Floats:
    """(N, 4, 4) on a grid in the part's own axes."""
    slide = np.arange(-MAX_SLIDE, MAX_SLIDE + STEP / 2, STEP)
    grid = np.stack(np.meshgrid(slide, slide, np.arange(-MAX_PULL, MAX_PULL, STEP / 2)), axis=-1).reshape(-1, 3)
    return pose.from_twist(np.hstack([np.zeros_like(grid), pose.rotate(part.pose, grid)]))


def _likeliest(motions: Floats, pieces: list[Cloud], targets: list[_Target], count: int = 8) -> Floats:
    """Those of (N, 4, 4) `motions` that bring the pieces nearest to their targets."""

    def gaps(points: Floats, target: _Target, most: float) -> Floats:
        moved = points @ motions[:, :3, :3].mT + motions[:, None, :3, 3]
        return target.tree.query(moved, distance_upper_bound=most)[0]

    motions = motions[np.isfinite(gaps(pieces[0].points[:3], targets[0], 2 * STEP)).any(axis=1)]
    costs = [gaps(piece.points[:25], target, 2 * STEP) for piece, target in zip(pieces, targets, strict=False)]
    return motions[np.argsort(np.minimum(np.hstack(costs), 2 * STEP).mean(axis=1))[:count]]


def _settle(pieces: list[Cloud], motion: Floats, targets: list[_Target]) -> Floats:
    """Iterative closest points, of each piece on its target."""
    source = Cloud.concatenate(pieces).points.astype(float)
    for _ in range(25):
        found = [
            target.cloud.points[target.tree.query(pose.apply(motion, piece.points))[1]]
            for piece, target in zip(pieces, targets, strict=False)
        ]
        nearest = np.vstack(found).astype(float)
        distances = np.linalg.norm(pose.apply(motion, source) - nearest, axis=1)
        near = distances <= max(np.percentile(distances, 80), ON_SURFACE)
        before, after = source[near], nearest[near]
        if len(np.unique(after[:, 0] + after[:, 1] + after[:, 2])) < 3:  # too few to turn by
            break
        turn = Rotation.align_vectors(after - after.mean(axis=0), before - before.mean(axis=0))[0]
        motion = pose.from_rotation(turn.as_matrix(), after.mean(axis=0) - turn.apply(before.mean(axis=0)))
    return motion


def _match(pieces: list[Cloud], motion: Floats, targets: list[_Target]) -> float:
    """The least share, among the pieces, of points that land on their target.

    The part's must land in about their own colour. A panel's shine changes too much as it turns.
    """
    shares = []
    for piece, (target, tree) in zip(pieces, targets, strict=False):
        distances, nearest = tree.query(pose.apply(motion, piece.points))
        unlike = np.abs(piece.colors.astype(float) - target.colors[nearest]).mean(axis=1) * (piece is pieces[0])
        shares.append(np.mean(np.maximum(distances, COLOR_WEIGHT * unlike) < ON_SURFACE))
    return float(min(shares))
