"""One thing: its masks, the Gaussians lifted from them, and how well the two agree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.perception.crop import Mask, iou
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.votes import Votes
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.renderer import render

OUTLINE_POINTS = 1500
STANDOFFS = np.array([0, 0.025, 0.035, 0.045, 0.06])  # metres towards the camera
CLEARLY_BETTER = 0.08  # share of a mask that falls outside the others


@dataclass(frozen=True, eq=False)
class Instance:
    scene: Scene
    label: str
    masks: tuple[Mask, ...]
    selection: Selection
    refused: int = 0
    """Views that should have shown it, in which no mask matched."""
    pieces: int = 1
    """The instances that were merged into it."""

    @property
    def is_empty(self) -> bool:
        return not len(self.selection.gaussians)

    @property
    def is_carved(self) -> bool:
        """Whether its surface comes from its outlines, not from the map."""
        return not self.is_empty and not len(self.selection.rows)

    @cached_property
    def points(self) -> Floats:
        """(N, 3) a modest, even sample of its surface, for measuring against other things."""
        cloud = Cloud.from_gaussians(self.selection.gaussians)
        spacing = float(np.sqrt(2.6 * self.selection.gaussians.scales.prod(axis=1).sum() / OUTLINE_POINTS))
        return cloud.thinned(max(spacing, 1e-3)).points

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3) the low and high corners of its box in the map's axes, less stray points."""
        return np.percentile(self.points, [1, 99], axis=0)

    @property
    def centre(self) -> Floats:
        return self.bounds.mean(axis=0)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(np.ptp(self.bounds, axis=0)))

    @property
    def spread(self) -> float:
        """Its diameter over the most that its masks account for. About 1, unless they took in things far apart."""
        return self.diameter / (self.pieces * max(mask.span_at(self.centre) for mask in self.masks))

    @cached_property
    def outlines(self) -> tuple[Bools, ...]:
        """The lifted thing, rendered into each mask's crop."""
        return tuple(each_at_once(lambda mask: self.scene.draw(self.selection, mask.crop.camera), self.masks))

    @cached_property
    def agreements(self) -> Floats:
        """(V,) IoU of each mask with its outline."""
        return np.array([iou(mask.pixels, outline) for mask, outline in zip(self.masks, self.outlines, strict=True)])

    @cached_property
    def depth_support(self) -> float:
        """The share of the masks' pixels whose measured depth lies on the thing."""
        shares = []
        for mask in filter(lambda mask: mask.area, self.masks):
            depth = render(self.scene.renderer, self.selection.gaussians, mask.crop.camera).depth[mask.pixels]
            shares.append(
                np.mean(
                    (depth > 0) & (np.abs(mask.crop.depth[mask.pixels] - depth) < mask.crop.accuracy.tolerance(depth))
                )
            )
        return float(np.mean(shares)) if shares else 0.0

    @cached_property
    def floats_before_its_surface(self) -> bool:
        """Whether the masks meet well in front of the measured depth, as when a sensor sees past a thin handle."""
        first, *others = (mask for mask in self.masks if mask.area)
        points = first.crop.camera.surface(first.crop.depth, first.pixels)
        if not others or not len(points):
            return False
        points = points[:: len(points) // 300 + 1]
        lifted = points + STANDOFFS[:, None, None] * pose.unit(first.crop.camera.position - points)
        distances = Votes.cast(others, lifted.reshape(-1, 3)).distance
        outside = np.mean(distances.reshape(len(others), len(STANDOFFS), -1) < -1, axis=(0, 2))
        return bool(outside[1:].min() < min(outside[0] - CLEARLY_BETTER, outside[0] / 2))

    @cached_property
    def displacement(self) -> int:
        """1 if the map now ends behind what the first mask's photograph measured, -1 if in front, and 0 if there."""
        mask = self.masks[0]
        mapped = render(self.scene.renderer, self.scene.gaussians, mask.crop.camera).depth
        known = mask.pixels & (mask.crop.depth > 0) & (mapped > 0)
        beyond = (mapped - mask.crop.depth)[known] / mask.crop.accuracy.tolerance(mapped[known])
        return int(np.trunc(np.median(beyond)).clip(-1, 1)) if known.any() else 0

    def overlap(self, other: "Instance") -> float:
        """The share of this thing's Gaussians that are also the other's."""
        return float(np.isin(self.selection.rows, other.selection.rows).sum() / max(len(self.selection.rows), 1))
