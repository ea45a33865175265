"""How surely a line in an orthophoto parts two things, by the images and the depth together."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.signal import find_peaks

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.objects.joints.orthophoto import Orthophoto


@dataclass(frozen=True)
class LinesConfig:
    step: float = 0.008
    """Metres between two surfaces, or the depth's noise if that is more, from which they count as a step."""
    step_worth: float = 0.6
    """The strength of a step in depth that the images do not show."""
    edge_worth: float = 0.6
    """Of a change in brightness, against a seam's."""
    nearby: float = 0.35
    """Metres from the pull within which the face's own texture and noise are measured."""
    most_seams: int = 5
    """Long lines that furniture has there. The next strongest is as strong as its wood grain, or the noise."""
    most_texture: float = 0.15
    """A tall stack of drawers has more seams than that."""
    long: float = 30.0
    """The percentile along a line that gives its strength, so that a handle or a label makes none."""
    least_rise: float = 0.003
    """Metres of relief that can be told, however good the depth."""


class Lines(NamedTuple):
    """Upright ones. For level lines the images are transposed."""

    strengths: Floats
    """(H, W) from 0 to 1, and NaN where unseen."""
    rises: Floats
    """(H, W) metres by which the right of each pixel stands before its left."""
    texture: float
    """The strength of what is only on the face's surface."""
    least_rise: float
    """Metres from which a rise is more than noise."""


def lines_of(photo: Orthophoto, config: LinesConfig = LinesConfig()) -> tuple[Lines, Lines]:
    """The upright ones, and the level ones."""
    known = np.isfinite(photo.heights)
    sums, counts = (cv2.blur(each, (3, 3)) for each in (np.nan_to_num(photo.heights), known.astype(np.float32)))
    heights = np.where(counts > 0.3, sums / np.maximum(counts, 0.3), np.nan)
    least, (column, row), reach = (
        max(config.step, photo.noise),
        photo.middle.astype(int),
        round(config.nearby / photo.cell),
    )
    near = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
    is_face = np.abs(heights[near]) < 2 * least

    def of(index: int) -> Lines:
        rises = np.roll(heights, -3, 1 - index) - np.roll(heights, 3, 1 - index)
        steps = np.nan_to_num((np.abs(rises) - least) / (np.abs(rises) + least)).clip(0)
        shown = np.maximum(photo.seams[index], config.edge_worth * photo.edges[index])
        strengths = 1 - (1 - shown) * (1 - config.step_worth * steps)
        noise = np.nan_to_num(np.abs(rises[near][is_face]))
        least_rise = max(config.least_rise, 3 * float(np.median(noise))) if is_face.any() else np.inf
        is_flat = ~(np.abs(cv2.blur(np.nan_to_num(rises[near]), (9, 1) if index else (1, 9))) > least_rise)
        on_face = np.where(is_face & is_flat, strengths[near], np.nan)
        if index:
            strengths, rises, on_face = strengths.T, rises.T, on_face.T
        return Lines(strengths, rises, _texture(on_face, config), least_rise)

    return of(0), of(1)


def _texture(strengths: Floats, config: LinesConfig) -> float:
    """Of (h, w) upright lines, which are NaN off the face."""
    counts = np.isfinite(strengths).sum(axis=0)
    ranked = np.sort(strengths, axis=0)[(counts * config.long / 100).astype(int), np.arange(len(counts))]
    profile = np.where(counts > len(strengths) / 8, ranked, 0)
    peaks = np.sort(profile[find_peaks(profile, distance=5)[0]])[::-1]
    return min(float(peaks[config.most_seams]), config.most_texture) if len(peaks) > config.most_seams else 0.0
