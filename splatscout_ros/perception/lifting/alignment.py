"""Aligns the views of one thing about it, in the image.

Registration leaves each view a pixel or two off, which is much for a handle. So each mask is slid onto the thing as it
has been lifted. What the slides have in common is a misplacement of the thing itself: a sensor that blurs a thin
handle into its door puts it too far away, and the views then triangulate it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask


@dataclass(frozen=True)
class Triangulation:
    standoff: float
    """Metres by which the views put the thing nearer to the first camera than it was lifted."""
    deviation: float
    """Of that."""
    disagreement: float
    """Metres by which a view still misses it."""
    is_significant: bool
    """Whether the standoff is large and sure enough to move the thing by."""


@dataclass(frozen=True)
class MaskAligner:
    least_doubt: float = 0.7
    """Pixels of the keyframe by which any view may be off."""
    reach: float = 2.5
    """Doubts by which a mask may slide."""
    reluctance: float = 0.015
    """The share of its overlap that a slide of one doubt must gain."""
    thin: float = 0.03
    """Metres from its middle to its outline, below which depth may not resolve a thing."""
    most_standoff: float = 0.06
    """Metres by which such a thing may be nearer than its depth."""
    least_standoff: float = 0.008
    """Metres: a smaller standoff is not significant."""
    significant: float = 2.5
    """Nor is one of fewer deviations."""

    def doubt(self, crop: Crop) -> float:
        """By how many of its own pixels a crop may be off."""
        misfit = crop.accuracy.misfit * crop.keyframe.camera.intrinsics.fx / 2
        return crop.zoom * float(np.hypot(self.least_doubt, misfit))

    def is_thin(self, mask: Mask, centre: Floats) -> bool:
        camera = mask.crop.keyframe.camera
        return bool(mask.distance.max() * np.linalg.norm(camera.position - centre) / camera.intrinsics.fx < self.thin)

    def parallax(self, seed: Mask, crop: Crop, centre: Floats) -> Floats:
        """(2,) pixels that a thing at (3,) `centre` moves in a crop, were it `most_standoff` nearer the seed."""
        nearer = centre + self.most_standoff * pose.unit(seed.crop.camera.position - centre)
        return np.diff(crop.camera.project(np.array([centre, nearer]))[0], axis=0)[0]

    def onto_outline(self, mask: Mask, outline: Bools, leeway: Floats) -> Mask:
        """The mask, slid to cover the most of (H, W) `outline`. It may lie up to (2,) `leeway` beyond that."""
        if not (mask.area and outline.any()):
            return mask
        reach = int(self.reach * self.doubt(mask.crop) + np.abs(leeway).max() + np.abs(mask.offset).max())
        overlaps = _overlaps(outline.astype(np.float32), mask.pixels.astype(np.float32), reach)
        slides = np.dstack(np.meshgrid(*[np.arange(-reach, reach + 1)] * 2))
        totals = -(slides + mask.offset)
        along = (totals @ leeway / (leeway @ leeway + 1e-9)).clip(0, 1)
        doubts = np.linalg.norm(totals - along[..., None] * leeway, axis=2) / self.doubt(mask.crop)
        worth = overlaps * (1 - self.reluctance * (doubts**2 + along)) - 1e-3 * doubts
        return mask.slid(*slides.reshape(-1, 2)[np.where(doubts > self.reach, -np.inf, worth).argmax()].tolist())

    def triangulate(self, masks: Sequence[Mask], centre: Floats) -> Triangulation:
        """Where the masks, before they were slid onto a thing at (3,) `centre`, place it."""
        towards, slopes, misses, weights = pose.unit(masks[0].crop.camera.position - centre), [], [], []
        for mask in masks:
            camera = mask.crop.camera
            metres = np.linalg.norm(camera.position - centre) / camera.intrinsics.fx
            slopes.append(camera.camera_from_world[:2, :3] - np.outer(_ray(mask.crop, centre), camera.forward))
            misses.append(-metres * np.array(mask.offset))
            weights.append(np.full(2, 1 / (metres * self.doubt(mask.crop))))
        rows, miss, weight = np.vstack(slopes), np.concatenate(misses), np.concatenate(weights)
        covariance = np.linalg.inv((rows.T * weight**2) @ rows + np.eye(3) / (self.most_standoff / 2) ** 2)
        shift = covariance @ (rows.T * weight**2) @ miss
        rest = rows @ shift - miss
        excess = max(float(((rest * weight) ** 2).sum()) / max(len(miss) - 3, 1), 1)
        disagreement = float(np.sqrt(2 * np.average(rest**2, weights=weight**2)))
        standoff, deviation = float(shift @ towards), float(np.sqrt(excess * towards @ covariance @ towards))
        is_significant = standoff > max(self.least_standoff, self.significant * deviation)
        return Triangulation(standoff, deviation, disagreement, is_significant)


def _ray(crop: Crop, point: Floats) -> Floats:
    local = pose.apply(crop.camera.camera_from_world, point)
    return local[:2] / local[2]


def _overlaps(image: Floats, template: Floats, reach: int) -> Floats:
    """(2 reach + 1, 2 reach + 1) sums of the products of two (H, W) images, for each slide of the second."""
    x, y, width, height = cv2.boundingRect((template != 0).view(np.uint8))
    window = np.pad(image, reach)[y : y + height + 2 * reach, x : x + width + 2 * reach]
    return cv2.matchTemplate(window, template[y : y + height, x : x + width].astype(np.float32), cv2.TM_CCORR)
