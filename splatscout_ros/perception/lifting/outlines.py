"""Draws a thing's Gaussians in to its outlines. Coarse or noisy depth fattens a thin part, but not its masks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.models.mask import Mask
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.threads import on_each_core
from splatscout_ros.splats.vectors import kernel, moved, turned

DRAWN_RADIUS = 0.9  # standard deviations out to which a Gaussian on the rim shows
LEAST_RADIUS = 0.5  # pixels of the keyframe
MAX_PULL = 1.0  # pixels of the keyframe, in each round
STEP_BEHIND = 0.006  # metres by which the background lies beyond a free outline
DAMPING = 0.5  # as much trust again speaks for staying put
THREADED_FROM = 20_000  # Gaussians


def tightened(gaussians: Gaussians, masks: Sequence[Mask], trust: Floats, rounds: int) -> Gaussians:
    """The Gaussians, with those that stick out of the masks, of (V,) `trust`, into free space drawn back in."""
    means, radii = gaussians.means.copy(), DRAWN_RADIUS * np.sqrt(gaussians.scales.prod(axis=1))
    views = []
    for mask, weight in zip(masks, trust, strict=True):
        camera = mask.crop.camera
        lens = mask.crop.projection, camera.world_from_camera, float(camera.intrinsics.fx), float(mask.crop.zoom)
        if mask.area:
            views.append((lens, mask.distance, mask.crop.depth, float(weight)))

    def tighten(share: int, shares: int) -> None:
        own_means, own_radii = (np.array_split(array, shares)[share] for array in (means, radii))
        for _ in range(rounds):
            pulls = np.zeros((len(own_means), 4), np.float32)
            for view in views:
                _pull(*view, (own_means, own_radii), pulls)
            # One view alone moves a Gaussian only part of the way, since its mask may be the one that errs.
            own_means += pulls[:, :3] / (pulls[:, 3:] + DAMPING)

    on_each_core(tighten, len(means) > THREADED_FROM)
    return replace(gaussians, means=means)


@kernel
def _pull(lens: tuple, inside: Floats, sensed: Floats, trust: float, discs: tuple, pulls: Floats) -> None:
    """Add to (N, 4) `pulls` each disc's move into one mask, where free space lies behind its outline, and the trust."""
    (projection, world_from_camera, focal, zoom), (means, radii) = lens, discs
    (height, width), reach = inside.shape, int(1.5 * zoom + 1)
    for index in range(len(means)):
        x, y, z = moved(projection, (means[index, 0], means[index, 1], means[index, 2]))
        if not (z > 0 and reach <= x / z < width - reach and reach <= y / z < height - reach):
            continue
        column, row, pixel = int(x / z), int(y / z), z * zoom / focal
        excess = max(radii[index] / pixel, LEAST_RADIUS) - inside[row, column]
        if excess <= 0:
            continue
        dx = (inside[row, column + reach] - inside[row, column - reach]) * zoom / (2 * reach)
        dy = (inside[row + reach, column] - inside[row - reach, column]) * zoom / (2 * reach)
        out = zoom * (max(inside[row, column], 0) + 2.5)
        behind = sensed[min(max(int(row - dy * out), 0), height - 1), min(max(int(column - dx * out), 0), width - 1)]
        if behind == 0 or behind > z + STEP_BEHIND:
            step = trust * min(excess, MAX_PULL) * pixel
            for axis, move in enumerate(turned(world_from_camera, (dx * step, dy * step, 0.0))):
                pulls[index, axis] += move
            pulls[index, 3] += trust
