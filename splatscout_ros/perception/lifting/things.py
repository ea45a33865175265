"""Whether a mask shows one thing or several."""

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools
from splatscout_ros.models.mask import Mask

MAJOR = 0.3  # share of the largest region
LEAST_GAP = 4  # pixels of the keyframe
GAP_WIDTHS = 0.5  # of the regions' own width
OPEN = 0.7  # share of a gap through which the camera sees


def separate_things(mask: Mask) -> list[Bools]:
    """(H, W) the mask's large regions that open space parts, largest first. What merely hides a thing parts none."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.pixels.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 3 or np.sort(areas)[-2] < MAJOR * areas.max():
        return [mask.pixels]
    gap = mask.crop.zoom * max(LEAST_GAP, GAP_WIDTHS * 2 * float(mask.distance.max()))
    labels = cv2.connectedComponents((mask.distance * mask.crop.zoom > -gap / 2).view(np.uint8))[1] * mask.pixels
    areas = np.bincount(labels.ravel())[1:]
    first, *others = (labels == 1 + label for label in np.argsort(-areas) if areas[label] >= MAJOR * areas.max())
    return [first, *(other for other in others if _is_open_between(mask, first, other))]


def _is_open_between(mask: Mask, first: Bools, second: Bools) -> bool:
    depth = mask.crop.depth
    own = [depth[region & (depth > 0)] for region in (first, second)]
    if not all(map(len, own)):
        return False
    to_first, to_second = (cv2.distanceTransform((~side).view(np.uint8), cv2.DIST_L2, 3) for side in (first, second))
    way = to_first + to_second
    between = depth[(way < 1.1 * way.min() + 2) & ~mask.pixels]
    nearer = min(float(np.median(each)) for each in own)
    return bool(len(between) and np.mean(between > nearer - mask.crop.accuracy.tolerance(nearer) / 2) > OPEN)
