"""Recovers a part on which the camera measures no depth, such as a black handle, from its outlines in several views.

It must stand on a flat, mapped face. The block of space before that face is cut down to what every mask allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.lifting.votes import Votes
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import surfels
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.splats.gaussians import Gaussians


@dataclass(frozen=True)
class CarvingConfig:
    height: float = 0.09
    """Metres from the face within which the part lies."""
    finest_cell: float = 0.0015
    """Metres."""
    max_cells: int = 600_000
    """A block that would have more gets coarser cells."""
    least_flat: float = 0.6
    """The share of the surroundings that lie on one plane, and that the map still holds."""
    least_views: int = 3
    """The masks that must hold a cell."""
    roundness: float = 0.8
    """The share of its usual half thickness that every piece of the part has."""
    slack: float = 0.3
    """Pixels that a cell may lie outside a mask."""
    least_span: float = 0.88
    """The share of the usual mask's diagonal that the part must span."""
    most_thickness: float = 2.0
    """Over its width. Views from one line leave a bar's distance open, and its hull deep."""


@dataclass(frozen=True, eq=False)
class Block:
    """The cells before a face that the first mask allows."""

    world_from_cells: Floats
    """(4, 4), with the cell's side as its scale. Z stands on the face."""
    allowed: Bools
    """(X, Y, Z)."""
    config: CarvingConfig

    @classmethod
    def before(cls, mask: Mask, scene: Scene, config: CarvingConfig) -> "Block | None":
        if (world_from_face := _face(mask, scene, config.least_flat)) is None:
            return None
        camera, (x0, y0, x1, y1) = mask.crop.camera, mask.box
        face_from_camera = pose.invert(world_from_face) @ camera.world_from_camera
        rays = pose.rotate(face_from_camera, camera.intrinsics.rays(np.array([[x0, y0], [x1, y0], [x0, y1], [x1, y1]])))
        eye = face_from_camera[:3, 3]
        if eye[2] < 2 * config.height or (pose.unit(rays)[:, 2] > -0.3).any():
            return None
        corners = np.vstack([eye + rays * (height - eye[2]) / rays[:, 2:] for height in (0, config.height)])
        low, size = corners.min(axis=0), np.ptp(corners, axis=0)
        cell = max(config.finest_cell, float(size.prod() / config.max_cells) ** (1 / 3))
        world_from_cells = world_from_face @ pose.from_rotation(cell * np.eye(3), low)
        everything = cls(world_from_cells, np.ones((size / cell).astype(int) + 2, bool), config)
        inside = Votes.cast([mask], everything.points).distance[0] > -config.slack
        return cls(world_from_cells, inside.reshape(everything.allowed.shape), config) if inside.any() else None

    @cached_property
    def points(self) -> Floats:
        return pose.apply(self.world_from_cells, np.argwhere(self.allowed).astype(np.float32))

    def hole_in(self, crop: Crop) -> Bools:
        """(H, W) the patch without depth that lies most over the block."""
        holes = cv2.morphologyEx((crop.depth == 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        labels = cv2.connectedComponents(holes)[1]
        counts = np.bincount(crop.camera.sample(labels, self.points[::10])[0], minlength=2)
        return labels == counts[1:].argmax() + 1

    def carved(self, masks: Sequence[Mask]) -> Gaussians | None:
        """The skin of what all the masks allow. None if they leave its depth open, or most show more of it."""
        distance, slack = Votes.cast(masks, self.points).distance, self.config.slack
        is_kept = ((distance > -slack).sum(axis=0) >= self.config.least_views) & ~(distance <= -slack).any(axis=0)
        solid, cell = np.zeros_like(self.allowed), float(np.linalg.norm(self.world_from_cells[:3, 0]))
        solid[self.allowed] = is_kept
        if not solid.any() or solid[..., -2:].any():
            return None
        width = 2 * ndimage.distance_transform_edt(np.pad(solid.any(axis=2), 1)).max()
        if np.median(solid.sum(axis=2)[solid.any(axis=2)]) > self.config.most_thickness * width:
            return None
        if np.median([_span(self.points[is_kept], mask) for mask in masks]) < self.config.least_span:
            return None
        solid = _rounded(solid, self.config.roundness)
        skin = solid & ~ndimage.binary_erosion(solid)
        inwards = np.stack(
            np.gradient(ndimage.gaussian_filter(solid.astype(np.float32), 1.5, mode="constant")), axis=-1
        )
        normals = pose.unit(pose.rotate(self.world_from_cells, -inwards[skin]))
        means = pose.apply(self.world_from_cells, np.argwhere(skin).astype(np.float32))
        colors = np.tile(np.median(masks[0].crop.color()[masks[0].pixels], axis=0) / 255, (len(means), 1))
        return surfels(means, normals, np.full(len(means), 0.5 * cell), colors)


def _span(points: Floats, mask: Mask) -> float:
    """The diagonal of (N, 3) points in a mask's crop, over the mask's own."""
    extent = np.ptp(mask.crop.camera.project(points)[0], axis=0)
    return float(np.hypot(*extent) / mask.box.diagonal)


def _rounded(solid: Bools, roundness: float) -> Bools:
    """Less the thin wedges that outlines from a narrow range of directions leave before and behind a bar."""
    depth = ndimage.distance_transform_edt(solid)
    radius = roundness * np.percentile(depth.max(axis=2)[solid.any(axis=2)], 90)
    return solid & (ndimage.distance_transform_edt(depth < radius) <= radius)


def _face(mask: Mask, scene: Scene, least_flat: float) -> Floats | None:
    """(4, 4) `world_from_face` of the plane around a mask, with Z towards the camera."""
    camera = mask.crop.camera
    ring = camera.surface(mask.crop.depth, (mask.distance < -3) & (mask.distance > -10))
    if len(ring) < 100:
        return None
    tolerance = float(np.median(mask.crop.accuracy.tolerance(camera.project(ring)[1])))
    if not (plane := fit_plane(ring, tolerance / 2, camera.position)):
        return None
    ring = ring[:: len(ring) // 1000 + 1]
    on = ring[np.abs(plane.heights(ring)) < tolerance / 2]
    is_mapped = tree_of(scene.gaussians.means[scene.near(ring, tolerance)]).query(on)[0] < tolerance
    if is_mapped.sum() < least_flat * len(ring):
        return None
    across = pose.unit(np.cross(principal_axes(on).axes[1], plane.normal))
    return pose.from_rotation(np.column_stack([across, np.cross(plane.normal, across), plane.normal]), plane.point)
