"""Turns an instance into the `Part` that a planner takes, and says when it is not fit to act on."""

import re
import uuid
from dataclasses import replace

import numpy as np

from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.surfaces import pieces, tree_of
from splatscout_ros.perception.lifting.votes import LEAST_WEIGHT, Votes
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.shape.axes import DEFAULT_BOX, BoxConfig, fit_box
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians

FINEST_SPACING = 0.002  # metres between the points of a cloud
MAX_POINTS = 30_000  # about, in the part's cloud
MAX_SCENE_POINTS = 100_000  # about, in its surroundings
LINK = 6  # spacings across which points hang together
MAIN_PIECE = 0.1  # share of the largest
CLEARLY_OUTSIDE = -0.9  # balance of the views' votes
LEAST_GAUSSIANS = 8
LEAST_AGREEMENT = 0.3
CARVED_AGREEMENT = 0.5
MOST_SPREAD = 3.0
_TILES = 0.55 * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], np.float32)  # standard deviations
_TILE_SCALE = 0.36


def describe(instance: Instance, context_radius: float, config: BoxConfig = DEFAULT_BOX) -> Part:
    """The part of an instance that is not empty."""
    scene, selection = instance.scene, instance.selection
    scene.include(instance.points, context_radius)
    cloud = _even_cloud(selection.gaussians, MAX_POINTS)

    def surroundings(rows: Ints, most: int) -> Cloud:
        others = scene.gaussians[np.setdiff1d(rows, selection.rows, assume_unique=True)]
        return _even_cloud(others, most)

    # Only what its views show can carry it: a pulled drawer hides its own old front, which is still in the map.
    # Nor can what lies in or at their outlines, which is the part's own rim, left out of the selection.
    close = scene.near(instance.points, config.standoff)
    visibility = scene.shown([mask.crop for mask in instance.masks], close)[1]
    votes = Votes.cast(instance.masks, scene.gaussians.means[close], visibility)
    parent = surroundings(close[(votes.total > LEAST_WEIGHT) & (votes.balance < CLEARLY_OUTSIDE)], MAX_POINTS)
    best_first = [instance.masks[view].crop.keyframe for view in np.argsort(-instance.agreements, kind="stable")]
    eye, roughness = best_first[0].camera.position, best_first[0].accuracy.roughness(instance.range)
    box = fit_box(_main_pieces(cloud), parent, eye, roughness, config)
    stamps = [each.stamp for each in best_first] if instance.is_carved else scene.records["seen"][selection.rows]
    name = re.sub(r"[^a-z0-9]+", "_", instance.label.lower())[:32].strip("_")
    return Part(
        id=f"{name or 'part'}_{uuid.uuid4().hex[:8]}",
        label=instance.label,
        pose=box.pose,
        size=box.size,
        approach_valid=box.approach_valid,
        long_axis_valid=box.long_axis_valid,
        scene_cloud=Cloud.concatenate(
            [cloud, surroundings(scene.near(instance.points, context_radius), MAX_SCENE_POINTS)]
        ),
        target_indices=np.arange(len(cloud)),
        gaussians=selection.gaussians,
        viewpoints=np.array([keyframe.camera.world_from_camera for keyframe in best_first]),
        last_seen=int(np.percentile(stamps, 75, method="lower")),
        mask_agreement=float(instance.agreements.mean()),
        depth_support=instance.depth_support,
        position_error=instance.position_error,
        standoff=instance.standoff,
    )


def geometry_fault(instance: Instance) -> str:
    """Why an arm should not be sent to this instance, or nothing."""
    if len(instance.selection.gaussians) < LEAST_GAUSSIANS:
        return "the map holds no surface for it"
    if instance.is_carved:
        return "" if np.median(instance.agreements) > CARVED_AGREEMENT else "it has no depth, and its outlines disagree"
    if not instance.is_measured:
        return "the camera measures no depth on it, and the keyframes' outlines of it do not fix its shape"
    if instance.refused > max(len(instance.masks), 2) and instance.is_thin and instance.is_flush:
        return "the measured depth may be of the surface behind it, and other views do not find it there"
    if instance.agreements.mean() < LEAST_AGREEMENT:
        return "the views disagree about where it is"
    if instance.spread > MOST_SPREAD:
        return "its surface is scattered far along the line of sight"
    return ""


def _main_pieces(cloud: Cloud) -> Cloud:
    """Without the few stray points that would stretch its box."""
    spacing = float(np.median(tree_of(cloud.points).query(cloud.points[:: len(cloud) // 200 + 1], [2])[0]))
    labels = pieces(cloud.points, min(LINK * spacing, 1.0))
    sizes = np.bincount(labels)
    return cloud[sizes[labels] >= MAIN_PIECE * sizes.max()]


def _even_cloud(gaussians: Gaussians, most: int) -> Cloud:
    """Surface samples at one spacing: coarse Gaussians give several, and crowded ones share one."""
    area = 2.6 * gaussians.scales.prod(axis=1).sum()
    spacing = max(FINEST_SPACING, float(np.sqrt(area / most)))
    coarse = gaussians.sizes > spacing
    return Cloud.from_gaussians(Gaussians.concatenate([gaussians[~coarse], _split(gaussians[coarse])])).thinned(spacing)


def _split(parents: Gaussians) -> Gaussians:
    """Nine smaller Gaussians for each, which tile its patch of surface."""
    children = parents[np.repeat(np.arange(len(parents)), len(_TILES))]
    offsets = np.einsum("nij,nkj->nki", parents.axes[:, :, :2], _TILES * parents.scales[:, None])
    return replace(children, means=children.means + offsets.reshape(-1, 3), scales=children.scales * _TILE_SCALE)
