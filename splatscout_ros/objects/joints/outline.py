"""The rectangle about a pull that lines close on every side, and that no line crosses."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.special import log_expit

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.objects.joints.orthophoto import Orthophoto


@dataclass(frozen=True)
class OutlineConfig:
    """Strengths are those of an `Orthophoto`."""

    least_size: tuple[float, float] = 0.16, 0.07
    """Metres of a panel's width and height."""
    most_size: tuple[float, float] = 1.35, 2.5
    step: float = 0.008
    """Metres between two surfaces, or the depth's noise if that is more, from which they count as a step."""
    step_worth: float = 0.45
    """The strength of a step in depth that the images do not show."""
    edge_worth: float = 0.8
    """Of a change in brightness, against a seam's."""
    bands: tuple[float, ...] = 0.04, 0.25
    """Metres beyond the pull, along which lines are looked for."""
    smear: float = 0.03
    """Metres by which rough depth may spread a pull over the seam beside it."""
    longest_gap: float = 0.15
    """Metres of unseen face, beyond which no line is taken for the panel's."""
    lines: int = 9
    """The most that are tried on each side."""
    clear: float = 0.13
    """The strength, above that of the face's own texture, at which a line is as likely as not."""
    doubt: float = 0.04
    """The strength that makes it e times likelier."""
    corner: tuple[float, float] = 0.01, 0.04
    """Metres from a corner, between which a line that closes it must show. A raised frame's does not."""
    least_seen: float = 0.25
    """The share of a side that must have been seen for it to be judged."""
    unseen_cost: float = 1.2
    """Of a side that was not seen, as a log-likelihood."""
    rim: float = 0.015
    """Metres within a side that its own line covers."""
    flush: float = 0.025
    """Metres from the face, beyond the depth's noise, within which a surface is the panel's."""
    least_flush: float = 0.3
    """The share of a panel that must have been measured so."""
    clutter_cost: float = 4.0
    """Of a panel full of lines."""
    uneven_cost: float = 12.0
    """Of one whose depth is all off the face."""
    most_cost: float = 5.0
    """Of an outline that is given."""
    strength_worth: float = 1.5
    """What the sides' strength counts for, between outlines that are both closed."""


class Outline(NamedTuple):
    box: Box
    """Metres in the face's frame."""
    seen: Bools
    """(4,) which of the box's sides were seen. The panel may go on beyond the others."""


def find_outline(photo: Orthophoto, pull: Box, config: OutlineConfig = OutlineConfig()) -> Outline | None:
    """`pull` is in metres in the face's frame."""
    upright, level = _strengths(photo, config)
    low, high = (np.rint(np.array(corner) / photo.cell + photo.middle).astype(int) for corner in (pull[:2], pull[2:]))
    low, high = (each.clip(0, 2 * photo.middle).astype(int) for each in (low, high))
    (lefts, rights), (tops, bottoms) = (
        _candidates(lines, low[::order], high[::order], photo.cell, config)
        for lines, order in ((upright, 1), (level.T, -1))
    )
    near = np.s_[max(low[1] - 30, 0) : high[1] + 30, max(low[0] - 30, 0) : high[0] + 30]
    sides = []
    for lines, window, (first, last), (starts, ends) in (
        (upright, upright[near], (lefts, rights), (tops, bottoms)),
        (level.T, level[near], (tops, bottoms), (lefts, rights)),
    ):
        if np.isnan(window).all():
            return None
        sides.append(_judge(lines, first, last, starts, ends, np.nanpercentile(window, 35), photo.cell, config))
    # Axes: left, right, top, bottom.
    cost, strength = (sides[0][each] + sides[1][each].transpose(2, 3, 0, 1) for each in (0, 1))
    width, height = (rights - lefts[:, None])[..., None, None] * photo.cell, (bottoms - tops[:, None]) * photo.cell
    for size, least, most in zip((width, height), config.least_size, config.most_size, strict=True):
        cost = np.where((size >= least) & (size <= most), cost, np.inf)
    cost += _inside_cost(photo, np.fmax(upright, level), (lefts, rights, tops, bottoms), config)
    left, right, top, bottom = np.unravel_index(np.argmin(cost - config.strength_worth * strength / 4), cost.shape)
    if cost[left, right, top, bottom] > config.most_cost:
        return None
    x0, y0, x1, y1 = lefts[left], tops[top], rights[right], bottoms[bottom]
    along = upright[y0:y1, x0], level[y0, x0:x1], upright[y0:y1, x1], level[y1, x0:x1]
    seen = np.array([np.isfinite(side).mean() >= config.least_seen for side in along])
    return Outline(Box(*((np.array([x0, y0, x1, y1]) - np.tile(photo.middle, 2)) * photo.cell).tolist()), seen)


def _inside_cost(photo: Orthophoto, lines: Floats, sides: tuple[Ints, ...], config: OutlineConfig) -> Floats:
    """(L, R, T, B) for what each rectangle holds that a panel does not: clutter, other surfaces and unseen space."""
    left, right, top, bottom = np.ix_(*sides)
    rim = round(config.rim / photo.cell)
    left, right = ((each + way * rim).clip(0, lines.shape[1]) for each, way in ((left, 1), (right, -1)))
    top, bottom = ((each + way * rim).clip(0, lines.shape[0]) for each, way in ((top, 1), (bottom, -1)))

    def total(image: Floats | Bools) -> Floats:
        sums = cv2.integral(np.nan_to_num(image.astype(np.float32)))
        return sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]

    is_flush = np.abs(photo.heights) < config.flush + photo.noise
    seen, flush = np.maximum(total(np.isfinite(lines)), 1), total(is_flush)
    clutter = total(lines) / seen
    uneven = 1 - flush / np.maximum(total(np.isfinite(photo.heights)), 1)
    unseen = 1 - seen / np.maximum((right - left) * (bottom - top), 1)
    cost = config.clutter_cost * clutter + config.uneven_cost * uneven**2 + config.unseen_cost * unseen
    return np.where(flush < config.least_flush * seen, np.inf, cost)


def _strengths(photo: Orthophoto, config: OutlineConfig) -> Floats:
    """(2, H, W) how surely an upright line, and a level one, parts two things."""
    known = np.isfinite(photo.heights)
    sums, counts = (cv2.blur(each, (5, 5)) for each in (np.nan_to_num(photo.heights), known.astype(np.float32)))
    heights = np.where(counts > 0.3, sums / np.maximum(counts, 0.3), np.nan)
    least = max(config.step, photo.noise)
    rises = np.array([np.abs(np.roll(heights, 3, axis) - np.roll(heights, -3, axis)) for axis in (1, 0)])
    steps = np.nan_to_num((rises - least) / (rises + least)).clip(0)
    return 1 - (1 - np.maximum(photo.seams, config.edge_worth * photo.edges)) * (1 - config.step_worth * steps)


def _candidates(lines: Floats, low: Ints, high: Ints, cell: float, config: OutlineConfig) -> list[Ints]:
    """The columns of (H, W) upright `lines` that may bound a panel, to the left and to the right of a pull.

    `low` and `high` are the (2,) pixels of the pull's corners. The last on each side is where the view ends.
    """
    peaks: dict[int, float] = {}
    for band in config.bands:
        rows = lines[max(low[1] - round(band / cell), 0) : high[1] + round(band / cell) + 1]
        counts = np.isfinite(rows).sum(axis=0)
        profile = gaussian_filter1d(np.nansum(rows, axis=0) / np.maximum(counts, 4), 1)
        for column in find_peaks(profile, height=config.clear, prominence=config.doubt)[0]:
            if all(abs(column - other) > 2 for other in peaks):
                peaks[column] = profile[column]
    found, inset = [], np.clip((high[0] - low[0]) // 2 - 1, 0, round(config.smear / cell))
    for start, way, end in ((low[0] + inset, -1, 0), (high[0] - inset, 1, lines.shape[1] - 1)):
        outwards = np.arange(start, end + way, way)
        shown = np.flatnonzero(np.append(True, counts[outwards] >= config.least_seen * len(rows)))
        last = shown[np.argmax(np.diff(shown, append=np.inf) * cell > config.longest_gap)]
        limit = outwards[min(last + 2, len(outwards) - 1)]
        beyond = sorted((each for each in peaks if 0 <= way * (each - start) <= last), key=lambda each: way * each)
        # The nearest are kept, since a faint seam comes before a bold poster, and then the strongest of the rest.
        rest = sorted(beyond[config.lines // 2 :], key=lambda each: -peaks[each])
        found.append(np.array([*(beyond[: config.lines // 2] + rest)[: config.lines], limit]))
    return found


def _judge(
    lines: Floats,
    lefts: Ints,
    rights: Ints,
    tops: Ints,
    bottoms: Ints,
    texture: float,
    cell: float,
    config: OutlineConfig,
) -> tuple[Floats, Floats]:
    """(L, R, T, B) the cost of each rectangle's upright sides and of upright lines across it; and their strength."""
    columns = np.concatenate([lefts, rights])
    # A side may stray by a pixel, since the face's plane is not exact.
    picked = np.fmax.reduce([lines[:, (columns + each).clip(0, lines.shape[1] - 1)] for each in (-1, 0, 1)])
    picked[np.isnan(lines[:, columns])] = np.nan
    sums, counts = (
        np.pad(each.cumsum(axis=0), ((1, 0), (0, 0))) for each in (np.nan_to_num(picked), ~np.isnan(picked))
    )

    def mean(start: Ints, end: Ints) -> Floats:
        """(T, B, C), or NaN where too little was seen."""
        start, end = (each.clip(0, len(lines)) for each in np.broadcast_arrays(start, end))
        count = counts[end] - counts[start]
        enough = count >= np.maximum(config.least_seen * (end - start), 1)[..., None]
        return np.where(enough, (sums[end] - sums[start]) / np.maximum(count, 1), np.nan)

    top, bottom = np.broadcast_arrays(tops[:, None], bottoms)
    near, far = (round(each / cell) for each in config.corner)
    whole, cuts = mean(top, bottom), [top + (bottom - top) * quarter // 4 for quarter in range(5)]
    quarters = np.fmin.reduce([whole, *map(mean, cuts[:-1], cuts[1:])])
    corners = np.fmin.reduce([whole, mean(top + near, top + far), mean(bottom - far, bottom - near)])
    corners -= (whole - corners) / 2  # a bold line that stops short is still faintly there
    closed = (whole + quarters + corners) / 3
    odds = (closed - texture - config.clear) / config.doubt
    is_limit = np.isin(np.arange(len(columns)), (len(lefts) - 1, len(columns) - 1))
    side_cost = np.where(
        np.isnan(whole), np.where(is_limit, config.unseen_cost, np.inf), -log_expit(np.nan_to_num(odds))
    )
    crossing = np.nan_to_num(np.minimum(quarters, corners), nan=0.0)
    cross_cost = -log_expit((texture + config.clear - crossing) / config.doubt)

    apart = far // 2 + 1  # a line nearer to a side than this is that side's other rim
    is_inside = (columns > lefts[:, None, None] + apart) & (columns < rights[None, :, None] - apart)
    crossed = np.where(is_inside[:, :, None, None], cross_cost, 0).max(axis=-1)

    def paired(values: Floats) -> Floats:
        values = np.moveaxis(values, -1, 0)
        return values[: len(lefts), None] + values[None, len(lefts) :]

    return paired(side_cost) + crossed, paired(np.nan_to_num(closed))
