"""Matches masks and Gaussians at their outlines. Errors of pose smear a thin part, but not its masks."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.crop import Mask, iou
from splatscout_ros.perception.votes import Witness
from splatscout_ros.splats.gaussians import Gaussians

MAX_SHIFT = 0.009  # radians by which a keyframe's pose may be off
BLUR = 1.5  # pixels of the keyframe
DRAWN_RADIUS = 0.9  # standard deviations out to which a Gaussian on the rim shows
LEAST_RADIUS = 0.5  # pixels of the keyframe
MAX_PULL = 3.0  # pixels of the finest view
STEP_BEHIND = 0.006  # metres by which the background lies beyond a free outline
ROUNDS = 3
DAMPING = 0.5  # as much trust again speaks for staying put


def align(mask: Mask, share: Floats) -> tuple[tuple[float, float], float]:
    """The shift that lays (H, W) `share`, the thing as the map draws it, over its mask, and the IoU that results."""
    if not mask.area or not (share > 0.5).any():
        return (0.0, 0.0), 0.0
    reach = max(round(MAX_SHIFT * mask.crop.camera.intrinsics.fx), 1)
    window = mask.box.padded(2 * reach).intersection(mask.crop.camera.intrinsics.box).slices
    target = cv2.GaussianBlur(mask.pixels[window].astype(np.float32), (0, 0), BLUR * mask.crop.zoom)
    scores = cv2.matchTemplate(np.pad(target, reach, mode="edge"), share[window], cv2.TM_SQDIFF)
    offsets = np.arange(-reach, reach + 1) ** 2
    scores += np.ptp(scores) * 0.02 * (offsets + offsets[:, None]) / reach**2  # along a long bar, stay put
    x, y = np.array(cv2.minMaxLoc(scores)[2]) - reach
    shifted = cv2.warpAffine(share, np.array([[1, 0, x], [0, 1, y]], float), mask.crop.size)
    return (float(x), float(y)), iou(shifted > 0.5, mask.pixels)


def tightened(gaussians: Gaussians, witnesses: Sequence[Witness]) -> Gaussians:
    """The Gaussians, with those that stick out of the masks into free space drawn back in."""
    means, radius = gaussians.means.copy(), DRAWN_RADIUS * np.sqrt(gaussians.scales.prod(axis=1))
    views = [(witness, _outwards(witness.mask)) for witness in witnesses if witness.mask.area]
    limit = MAX_PULL * np.min(
        [np.abs(w.read(means)[1]) / w.mask.crop.keyframe.camera.intrinsics.fx for w, _ in views], axis=0
    )
    for _ in range(ROUNDS):
        pulls = np.array([_pull(witness, outwards, means, radius) for witness, outwards in views])
        asking = np.array([witness.trust for witness, _ in views])[:, None] * pulls.any(axis=2)
        # One view alone moves a Gaussian only part of the way, since its mask may be the one that errs.
        means += (pulls * asking[..., None]).sum(axis=0) / (asking.sum(axis=0)[:, None] + DAMPING)
        moves = means - gaussians.means
        means = gaussians.means + moves * np.minimum(1, limit / (np.linalg.norm(moves, axis=1) + 1e-12))[:, None]
    return replace(gaussians, means=means)


def _outwards(mask: Mask) -> Floats:
    """(H, W, 2) unit directions away from the mask."""
    smooth = cv2.GaussianBlur(mask.distance, (0, 0), mask.crop.zoom)
    return -np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)]) * (mask.crop.zoom / 8)


def _pull(witness: Witness, outwards: Floats, means: Floats, radius: Floats) -> Floats:
    """(N, 3) the moves that bring Gaussians inside one mask, where its outline has free space behind it."""
    crop, pulls = witness.mask.crop, np.zeros_like(means)
    distance, depth, _ = witness.read(means)
    pixel = np.abs(depth) / crop.keyframe.camera.intrinsics.fx
    excess = np.maximum(radius / pixel, LEAST_RADIUS) - distance
    rows = np.flatnonzero(excess > 0)
    where = crop.camera.project(means[rows])[0] + witness.shift
    last = np.array(crop.size) - 1
    direction = outwards[tuple(where.clip(0, last).astype(np.intp).T[::-1])]
    outside = where + direction * crop.zoom * (np.maximum(distance[rows], 0) + 2.5)[:, None]
    behind = crop.depth[tuple(outside.clip(0, last).astype(np.intp).T[::-1])]
    is_free = (behind == 0) | (behind > depth[rows] + STEP_BEHIND)
    step = (is_free * np.minimum(excess[rows], MAX_PULL) * pixel[rows])[:, None] * -direction
    pulls[rows] = step @ crop.camera.world_from_camera[:3, :2].T
    return pulls
