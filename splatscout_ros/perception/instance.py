"""One thing: its masks, the Gaussians lifted from them, and how well the two agree."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.models.mask import Mask, iou
from splatscout_ros.perception.lifting import alignment, completion
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.renderer import render

OUTLINE_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Instance:
    scene: Scene
    label: str
    masks: tuple[Mask, ...]
    selection: Selection
    refused: int = 0
    """Views from elsewhere that should have shown it, in which no mask matched."""
    pieces: int = 1
    """The instances that were merged into it."""
    standoff: float = 0.0
    """Metres by which its views brought it nearer than its depth."""
    aligner: alignment.MaskAligner = field(default_factory=alignment.MaskAligner)

    @property
    def is_empty(self) -> bool:
        return not len(self.selection.gaussians)

    @property
    def keyframe_names(self) -> set[str]:
        return {mask.crop.keyframe.name for mask in self.masks}

    @property
    def may_go_on(self) -> bool:
        """Whether it runs out of every photograph that it was segmented in."""
        return all(mask.leaves_the_image for mask in self.masks)

    @property
    def is_carved(self) -> bool:
        """Whether its surface comes from its outlines, not from the map."""
        return not self.is_empty and not len(self.selection.rows)

    @cached_property
    def cloud(self) -> Cloud:
        """A modest, even sample of its surface, for measuring against other things."""
        cloud = Cloud.from_gaussians(self.selection.gaussians)
        spacing = float(np.sqrt(2.6 * self.selection.gaussians.scales.prod(axis=1).sum() / OUTLINE_POINTS))
        return cloud.thinned(max(spacing, 1e-3))

    @property
    def points(self) -> Floats:
        """(N, 3) those of that sample."""
        return self.cloud.points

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
    def is_measured(self) -> bool:
        """Whether the first view, or else most of them, measured some of its inside.

        A hole in the depth that was slid onto measured surface does not count.
        """

        def measures(mask: Mask) -> bool:
            drawn = render(self.scene.renderer, self.selection.gaussians, mask.crop.camera).depth
            return completion.is_measured(mask, drawn)

        others = (mask for mask in self.masks[1:] if not mask.slid(-mask.offset[0], -mask.offset[1]).is_depth_hole)
        return measures(self.masks[0]) or 2 * sum(map(measures, others)) >= max(len(self.masks), 3)

    @cached_property
    def is_thin(self) -> bool:
        """Whether a depth camera may see past it, or blend it with what is behind."""
        return self.aligner.is_thin(self.masks[0], self.centre)

    @cached_property
    def is_flush(self) -> bool:
        """Whether its depth does not set it off from a flat face around it."""
        seed = self.masks[0]
        camera, tolerance = seed.crop.camera, seed.crop.accuracy.tolerance(self.range) / 2
        ring = camera.surface(seed.crop.depth, (seed.distance < -2) & (seed.distance > -8))
        plane = fit_plane(ring, tolerance, camera.position)
        return bool(plane and plane.support > 0.6 and np.percentile(plane.heights(self.points), 75) < tolerance)

    @cached_property
    def range(self) -> float:
        """Metres from its first camera."""
        return float(np.linalg.norm(self.masks[0].crop.camera.position - self.centre))

    @cached_property
    def triangulation(self) -> alignment.Triangulation:
        return self.aligner.triangulate([mask for mask in self.masks if mask.area], self.centre)

    @cached_property
    def position_error(self) -> float:
        """Metres by which its views disagree about where it is, with what they cannot tell apart."""
        camera_ranges = [np.linalg.norm(mask.crop.camera.position - self.centre) for mask in self.masks]
        nearest = float(min(camera_ranges))
        accuracy = self.masks[int(np.argmin(camera_ranges))].crop.accuracy
        shared = self.scene.accuracy.bias * max(nearest, min(1.0, 2 * nearest))
        sensed = accuracy.fused_error(nearest)
        unmeasured = self.triangulation.deviation if self.is_carved or (self.is_thin and self.is_flush) else 0.0
        return math.hypot(shared, sensed, unmeasured, self.triangulation.disagreement)

    @cached_property
    def displacement(self) -> int:
        """1 if the map now ends behind what the first mask's photograph measured, -1 if in front, and 0 if there."""
        mask = self.masks[0]
        mapped = render(self.scene.renderer, self.scene.gaussians, mask.crop.camera).depth
        known = mask.pixels & (mask.crop.depth > 0) & (mapped > 0)
        beyond = (mapped - mask.crop.depth)[known] / mask.crop.accuracy.tolerance(mapped[known])
        return int(np.trunc(np.median(beyond)).clip(-1, 1)) if known.any() else 0
