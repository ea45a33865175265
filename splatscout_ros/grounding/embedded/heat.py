"""Heat maps: for each patch of a crop, how much it looks like the thing that is sought."""

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.perception.crop import Crop

WARM = 0.12  # heat from which a patch is worth a look
MAX_SPOTS = 8
BARE = 0.1  # share of its heat that a patch with nothing in it keeps
CLEAR_EDGE = 30.0  # Sobel response, in levels of colour


def textured(heat: Floats, crop: Crop, region: Bools | None = None) -> Floats:
    """(rows, columns) `heat`, less that outside `region` and in bare patches, where a transformer keeps its notes."""
    grid = heat.shape[::-1]
    edges = cv2.resize(cv2.dilate(edge_strength(crop), None), grid, interpolation=cv2.INTER_AREA)
    heat = heat * np.clip(edges / CLEAR_EDGE, BARE, 1)
    if region is not None:
        heat *= cv2.resize(region.astype(np.float32), grid, interpolation=cv2.INTER_AREA) > 0.3
    return heat


def edge_strength(crop: Crop) -> Floats:
    """(H, W) the steepest change of colour, past what grain and shading give."""
    color = cv2.GaussianBlur(crop.color(), (0, 0), 0.6 * max(crop.zoom, 1))
    steepness = cv2.magnitude(cv2.Sobel(color, cv2.CV_32F, 1, 0), cv2.Sobel(color, cv2.CV_32F, 0, 1))
    return np.maximum(np.maximum.reduce(cv2.split(steepness)) * max(crop.zoom, 1) - CLEAR_EDGE, 0)


def hot_spots(heat: Floats) -> list[Bools]:
    """The warm parts of a heat map, the warmest first, each cut at a share of its own peak."""
    spots: list[Bools] = []
    left = heat.copy()
    while left.max() > WARM and len(spots) < MAX_SPOTS:
        peak = np.unravel_index(left.argmax(), left.shape)
        warm = left > max(0.3 * left[peak], WARM)
        labels = cv2.connectedComponents(cv2.dilate(warm.view(np.uint8), np.ones((2, 2), np.uint8)))[1]
        spots.append(warm & (labels == labels[peak]))
        left[cv2.dilate(spots[-1].view(np.uint8), None) > 0] = 0
    return spots


def spot_box(spot: Bools, crop: Crop) -> Box:
    """In the crop's pixels."""
    return Box.around_mask(spot).mapped(Box(0, 0, *spot.shape[::-1]), crop.camera.intrinsics.box)
