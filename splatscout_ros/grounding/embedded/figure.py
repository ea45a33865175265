"""What colour and depth alone say about which pixels make a thing of their own."""

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.heat import CLEAR_EDGE, edge_strength
from splatscout_ros.perception.crop import Crop, Mask

RELIEF = 0.02  # metres by which a handle or knob stands out
CONTRAST = 50.0  # levels of colour


class Figures:
    def __init__(self, crop: Crop) -> None:
        self._crop = crop
        self._reach = max(round(2 * crop.zoom), 3)
        self._edges = np.minimum(cv2.dilate(edge_strength(crop), np.ones((5, 5), np.uint8)) / CLEAR_EDGE, 1)

    def closure(self, mask: Mask) -> float:
        """From 0 to 1: how much of a mask's outline is an edge of its own. Background ends at nearer things."""
        inside, depth = mask.pixels.view(np.uint8), self._crop.depth
        rim = (inside > 0) & (cv2.erode(inside, None) == 0)
        if not rim.any():
            return 0.0
        window = (4 * self._reach + 1,) * 2

        def depth_beside(side: np.ndarray) -> Floats:
            known = (side & (depth > 0)).astype(np.float32)
            count = cv2.blur(known, window)[rim]
            return np.where(count > 0.02, cv2.blur(known * depth, window)[rim] / np.maximum(count, 1e-6), np.nan)

        own = depth_beside(mask.pixels)
        step = np.nan_to_num((depth_beside(~mask.pixels) - own) / (1.5 * mask.crop.accuracy.tolerance(own)))
        return float(np.where(step > 1, 1, np.where(step < -1.5, 0.1, 0.1 + 0.75 * self._edges[rim])).mean())

    def salience(self) -> Floats:
        """(H, W) how much each pixel stands out from its surroundings, in colour and towards the camera."""
        color, depth = self._crop.color(), self._crop.depth
        contrast = np.abs(color.astype(np.float32) - cv2.medianBlur(color, 41)).mean(axis=2) / CONTRAST
        behind = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
        relief = np.where(depth > 0, behind - depth, 0) / RELIEF
        return cv2.GaussianBlur(np.minimum(contrast, 1) + np.minimum(relief, 1), (0, 0), 1.5)


def standing_out(salience: Floats, warmth: Floats, count: int) -> list[Box]:
    """Boxes of the warmest connected pieces that stand out."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((salience > 0.9).view(np.uint8))
    heat = np.bincount(labels.ravel(), warmth.ravel()) / np.sqrt(stats[:, 4] + 1)
    pieces = [stats[label] for label in np.argsort(-heat) if label and stats[label, 4] > 30 and heat[label] > 0.5]
    return [
        Box(x, y, x + width, y + height).padded(1.5) for x, y, width, height, _ in np.array(pieces[:count]).tolist()
    ]
