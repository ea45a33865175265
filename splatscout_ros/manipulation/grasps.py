"""Grasps for a parallel gripper."""

import logging
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints, sample
from splatscout_ros.manipulation import ranking
from splatscout_ros.manipulation.antipodal import Search, find_holds
from splatscout_ros.manipulation.approaches import orientations, spread_seeds
from splatscout_ros.manipulation.free_space import FreeSpace
from splatscout_ros.manipulation.hand import swept_points
from splatscout_ros.manipulation.ranking import RankingConfig
from splatscout_ros.perception.lifting.surfaces import pieces
from splatscout_ros.perception.part import Grasp, Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.splats.cloud import Cloud, cell_keys

BATCH = 48  # holds that are checked for unseen space at once
SEEDED_FROM = 2000  # points

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraspConfig:
    """Lengths are in metres."""

    most_grasps: int = 10
    seeds: int = 24
    """Places on the part at which each orientation is tried."""
    reach: float = 0.35
    """From the middle of the part, within which they lie."""
    cell: float = 0.002
    """Of the height maps."""
    most_cells: int = 130
    """Across the seeds. Beyond that the cells grow."""
    step: float = 0.004
    """Between the depths that are tried."""
    clearance: float = 0.003
    """That the gripper must keep from the map."""
    room: float = 0.01
    """That it should keep to its sides."""
    skin: float = 0.004
    """The depth of material that a pad is taken to touch."""
    least_measured: float = 0.5
    """The share of a part that the depth must bear out, or the camera is taken to be blind to it."""
    link: float = 0.008
    least_piece: float = 0.03
    """The share of a part below which a piece that is more than `link` from the rest is a flake."""
    least_score: float = 0.05
    """Below this, most holds on real captures are on bumps of the map."""
    good_score: float = 0.2
    """A part on a panel with no grasp as good as this is searched again, also with the fingers wide open.

    A loose thing is not, since more tries at one mostly find pinches on the edge of what was seen of it.
    """
    second_seeds: int = 72
    second_orientations: int = 12
    """Those that had the best holds in the first search, whether or not their way had been seen."""
    most_checks: int = 1000
    """Holds that are checked for unseen space, best first."""
    apart: tuple[float, float] = 0.015, 0.94
    """Two grasps are the same within this distance, if the cosines between their axes are above this."""
    scoring: RankingConfig = field(default_factory=RankingConfig)


DEFAULT_GRASPS = GraspConfig()


class _Candidates(NamedTuple):
    """Holds that are clear of the map, as columns."""

    rotation: Ints
    """An index."""
    pose: Floats
    width: Floats
    opening: Floats
    score: Floats


def with_grasps(part: Part, scene: Scene, gripper: GripperSettings, config: GraspConfig = DEFAULT_GRASPS) -> Part:
    """A part of the scene's world with its grasps. There may be none, and a fault here costs a goal no more."""
    try:
        return replace(part, grasps=find_grasps(part, scene, gripper, config))
    except (ArithmeticError, IndexError, MemoryError, ValueError):
        _log.exception("no grasps could be planned for '%s'", part.label)
        return replace(part, grasps=())


def find_grasps(part: Part, scene: Scene, gripper: GripperSettings, config: GraspConfig) -> tuple[Grasp, ...]:
    """Holds on the part that are clear of the map, and whose approach a camera has seen through. Best first."""
    centre, cloud = part.pose[:3, 3], part.cloud
    distances = np.linalg.norm(cloud.points - centre, axis=1)
    if distances.min(initial=np.inf) >= config.reach or part.position_error > gripper.stroke / 2:
        return ()
    radius = float(distances[distances < config.reach].max())
    length = gripper.finger_length + gripper.palm_length + gripper.approach
    reach = float(np.hypot(length, np.hypot(gripper.palm_width + gripper.stroke, gripper.palm_thickness) / 2))
    space = FreeSpace.about(centre, radius + reach, scene.keyframes)
    is_material = _is_material(cloud, space, config)
    if not len(rows := np.flatnonzero(is_material & (distances < config.reach))):
        return ()
    is_on_panel = ranking.is_on_panel(part)
    count = max(config.seeds, config.second_seeds) if is_on_panel else config.seeds
    seeds = spread_seeds(cloud[rows[sample(len(rows), SEEDED_FROM)]], centre, count)
    places, points = np.vstack([centre, seeds.points]) - centre, cloud.points - centre
    sizes = gripper.model_dump() | vars(config) | {"cell": max(config.cell, 2 * radius / config.most_cells)}
    search = Search(*(float(sizes[name]) for name in Search._fields))
    rotations = orientations(part.pose[:3, :3], seeds.normals[: config.seeds], is_on_panel)
    obstacles = np.vstack([points[~is_material], _obstacles(part, scene, places, reach, search)])
    material = _thinned(points[is_material], search.cell)

    def candidates(turns: Floats, at: Floats, gap: float) -> _Candidates:
        holds = find_holds(material, obstacles, turns, at, search._replace(finger_gap=gap))
        poses, tips = np.tile(np.eye(4), (len(holds.x), 1, 1)), np.column_stack([holds.x, holds.y, holds.z])
        poses[:, :3, :3] = turns[holds.rotation.astype(int)]
        poses[:, :3, 3] = centre + np.einsum("nij,nj->ni", poses[:, :3, :3], tips)
        scores = ranking.scores(holds, poses, part, gripper, config.scoring)
        return _Candidates(holds.rotation.astype(int), poses, holds.width, holds.opening, scores)

    found = candidates(rotations, places[: config.seeds + 1], gripper.finger_gap)
    chosen = _clear_and_distinct(found, space, gripper, config)
    if is_on_panel and len(found.score) and found.score[chosen].max(initial=0) < config.good_score:
        best = rotations[list(dict.fromkeys(found.rotation[np.argsort(-found.score)]))]
        best = best[: config.second_orientations]
        between = candidates(best, places, gripper.finger_gap)
        wide = candidates(best, places, gripper.stroke / 2)  # a finger may then pass beyond the part's shadow
        columns: list[np.ndarray] = [np.concatenate(each) for each in zip(found, between, wide, strict=True)]
        found = _Candidates(*columns)
        chosen = _clear_and_distinct(found, space, gripper, config)
    return tuple(
        Grasp(found.pose[row].copy(), float(found.width[row]), float(found.score[row]), float(found.opening[row]))
        for row in chosen
    )


def _is_material(cloud: Cloud, space: FreeSpace, config: GraspConfig) -> Bools:
    """(N,) which of a part's points can be held. The flakes that poor frames leave about it are only to be avoided."""
    is_material = ~space.doubts(cloud.points)
    if is_material.mean() < config.least_measured:
        is_material[:] = True
    labels = pieces(cloud.points, config.link)
    return is_material & (np.bincount(labels)[labels] >= config.least_piece * len(cloud))


def _obstacles(part: Part, scene: Scene, places: Floats, reach: float, search: Search) -> Floats:
    """(N, 3) the rest of the map about the seeds, from the part's centre. It is coarser where no finger goes."""
    centre = part.pose[:3, 3]
    scene.include(places + centre, reach)
    rows = scene.near(places + centre, reach)
    points = scene.gaussians.means[rows[~np.isin(scene.gaussians.ids[rows], part.gaussians.ids)]] - centre
    beyond = np.linalg.norm(points - points.clip(places.min(axis=0), places.max(axis=0)), axis=1)
    is_close = beyond < search.stroke / 2 + search.finger_thickness + search.room
    far = points[~is_close & (beyond < reach)]
    return np.vstack([_thinned(points[is_close], 1.5 * search.cell), _thinned(far, search.room)])


def _thinned(points: Floats, spacing: float) -> Floats:
    return points[np.unique(cell_keys(points, spacing), return_index=True)[1]]


def _clear_and_distinct(
    found: _Candidates, space: FreeSpace, gripper: GripperSettings, config: GraspConfig
) -> list[int]:
    """The best holds that cross only free space, and are unlike those before them."""
    poses, order = found.pose, np.argsort(-found.score, kind="stable")
    order = order[found.score[order] >= config.least_score]
    chosen: list[int] = []
    for _ in range(0, config.most_checks, BATCH):
        batch, order = order[:BATCH], order[BATCH:]
        batch = batch[space.holds(swept_points(gripper, poses[batch], found.opening[batch]))]
        while len(batch) and len(chosen) < config.most_grasps:
            chosen.append(int(batch[0]))
            batch, order = (rows[~_is_like(poses[rows], poses[batch[0]], config)] for rows in (batch, order))
        if len(chosen) == config.most_grasps or not len(order):
            break
    return chosen


def _is_like(poses: Floats, other: Floats, config: GraspConfig) -> Bools:
    cosines = np.einsum("nij,ij->nj", poses[:, :3, :3], other[:3, :3])
    is_near = np.linalg.norm(poses[:, :3, 3] - other[:3, 3], axis=1) < config.apart[0]
    return is_near & (np.minimum(np.abs(cosines[:, 1]), cosines[:, 2]) > config.apart[1])
