"""The rectangle about a pull that lines close on every side, and that no line crosses."""

from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.special import expit, log_expit

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.objects.joints.lines import Lines, LinesConfig, lines_of
from splatscout_ros.objects.joints.orthophoto import Orthophoto


@dataclass(frozen=True)
class OutlineConfig:
    """Strengths are those of an `Orthophoto`."""

    least_size: tuple[float, float] = 0.16, 0.07
    """Metres of a panel's width and height."""
    most_size: tuple[float, float] = 1.35, 2.5
    bands: tuple[float, ...] = 0.04, 0.25
    """Metres beyond the pull, along which lines are looked for."""
    smear: float = 0.03
    """Metres by which rough depth may spread a pull over the seam beside it."""
    longest_gap: float = 0.15
    """Metres of unseen face, beyond which no line is taken for the panel's."""
    lines: int = 9
    """The most that are tried on each side."""
    clear: float = 0.14
    """The strength, above that of the face's own texture, at which a line is as likely as not."""
    doubt: float = 0.04
    """The strength that makes it e times likelier."""
    corner: tuple[float, float] = 0.01, 0.04
    """Metres from a corner, between which a line that closes it must show. A raised frame's does not."""
    least_seen: float = 0.25
    """The share of a side that must have been seen for it to be judged."""
    unseen_cost: float = 0.8
    """Of a side that was not seen, as a log-likelihood."""
    gap: float = 0.003
    """Metres by which a panel stops short of the middle of its seam."""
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
    most_cost: float = 2.5
    """Of an outline that is given."""
    strength_worth: float = 1.0
    """What a side's strength counts for, between outlines that are both closed."""
    grained: float = 0.12
    """The texture from which a face has many lines of its own, as wood has."""
    grain: float = 0.7
    """The strength of those, at most, over that of a seam."""
    boldest_grain: float = 0.48
    grain_cost: float = 0.6
    """Of a side that is no bolder than they may be."""
    odd_cost: float = 1.5
    """Of an outline in which the pull has an unusual place."""
    frame: float = 0.11
    """Metres from a side within which a line may be the inner edge of a frame."""
    relief: float = 0.013
    """Metres by which such a frame is raised, at most."""
    tallest_framed: float = 1.7
    """Metres: what stands about a taller panel is its doorway."""
    relief_cost: float = 1.0
    """Of a side that is such an edge."""
    along_cost: float = 0.8
    """Of a side that has another line just within it, as a carcass has about an inset door."""
    evidence: LinesConfig = field(default_factory=LinesConfig)


class Outline(NamedTuple):
    box: Box
    """Metres in the face's frame."""
    seen: Bools
    """(4,) which of the box's sides were seen. The panel may go on beyond the others."""


def find_outline(photo: Orthophoto, pull: Box, config: OutlineConfig = OutlineConfig()) -> Outline | None:
    """`pull` is in metres in the face's frame."""
    upright, level = lines_of(photo, config.evidence)
    low, high = np.rint(np.reshape(pull, (2, 2)) / photo.cell + photo.middle).clip(0, 2 * photo.middle).astype(int)
    lefts, rights = _candidates(upright.strengths, photo.seams[0], low, high, photo.cell, config)
    tops, bottoms = _candidates(level.strengths, photo.seams[1].T, low[::-1], high[::-1], photo.cell, config)
    # Axes: left, right, top, bottom.
    cost = _judge(upright, (lefts, rights, tops, bottoms), config.least_size[0], photo.cell, config)
    sides = tops, bottoms, lefts, rights
    cost += _judge(level, sides, config.least_size[1], photo.cell, config).transpose(2, 3, 0, 1)
    width, height = (rights - lefts[:, None])[..., None, None] * photo.cell, (bottoms - tops[:, None]) * photo.cell
    for size, least, most in zip((width, height), config.least_size, config.most_size, strict=True):
        cost = np.where((size >= least) & (size <= most), cost, np.inf)
    cost += _inside_cost(photo, np.fmax(upright.strengths, level.strengths.T), (lefts, rights, tops, bottoms), config)
    # Vents, and the rim of the pull itself, close outlines in which nobody would put it.
    left_gap, right_gap = (
        (low[0] - lefts[:, None, None, None]) * photo.cell,
        (rights[:, None, None] - high[0]) * photo.cell,
    )
    is_cramped = (np.minimum(left_gap, right_gap) < config.smear) & (pull.width > 2 * pull.height)
    cost += config.odd_cost * (is_cramped | (np.abs(left_gap - right_gap) > np.maximum(width / 3, 2 * height)))
    left, right, top, bottom = np.unravel_index(cost.argmin(), cost.shape)
    if cost[left, right, top, bottom] > config.most_cost:
        return None
    x0, y0, x1, y1 = lefts[left], tops[top], rights[right], bottoms[bottom]
    along = [side for x, y in ((x0, y0), (x1, y1)) for side in (upright.strengths[y0:y1, x], level.strengths[x0:x1, y])]
    seen = np.array([np.isfinite(side).mean() >= config.least_seen for side in along])
    return Outline(
        Box(*((np.array([x0, y0, x1, y1]) - np.tile(photo.middle, 2)) * photo.cell).tolist()).padded(-config.gap), seen
    )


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


def _candidates(lines: Floats, seams: Floats, low: Ints, high: Ints, cell: float, config: OutlineConfig) -> list[Ints]:
    """The columns of (H, W) upright `lines` that may bound a panel, to the left and to the right of a pull.

    `low` and `high` are the (2,) pixels of the pull's corners. The last on each side is where the view ends.
    """
    peaks: dict[int, float] = {}
    for image, band in product((seams, lines), config.bands):  # a seam is lost beside a bolder edge
        rows = image[max(low[1] - round(band / cell), 0) : high[1] + round(band / cell) + 1]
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


def _judge(lines: Lines, sides: tuple[Ints, ...], narrowest: float, cell: float, config: OutlineConfig) -> Floats:
    """(L, R, T, B) the cost of each rectangle's upright sides, and of the upright lines across it.

    No panel is less than `narrowest` metres wide.
    """
    lefts, rights, tops, bottoms = sides
    columns = np.concatenate([lefts, rights])
    # A side may stray by a pixel, since the face's plane is not exact.
    strengths = np.fmax.reduce([lines.strengths.take(columns + each, 1, mode="clip") for each in (-1, 0, 1)])
    strengths[np.isnan(lines.strengths[:, columns])] = np.nan
    top, bottom = np.broadcast_arrays(tops[:, None], bottoms)

    def mean(values: Floats, start: Ints, end: Ints) -> Floats:
        """(T, B, C) of (H, C) values, or NaN where too little was seen."""
        sums, counts = (np.pad(each.cumsum(0), ((1, 0), (0, 0))) for each in (np.nan_to_num(values), ~np.isnan(values)))
        start, end = start.clip(0, len(values)), end.clip(0, len(values))
        count = counts[end] - counts[start]
        enough = count >= np.maximum(config.least_seen * (end - start), 1)[..., None]
        return np.where(enough, (sums[end] - sums[start]) / np.maximum(count, 1), np.nan)

    def odds(strength: Floats) -> Floats:
        return (np.nan_to_num(strength) - lines.texture - config.clear) / config.doubt

    whole, cuts = mean(strengths, top, bottom), [top + (bottom - top) * quarter // 4 for quarter in range(5)]
    throughout = np.fmin.reduce([whole, *(mean(strengths, *ends) for ends in pairwise(cuts))])
    near, far = (round(each / cell) for each in config.corner)
    corners = np.fmin.reduce(
        [whole, mean(strengths, top + near, top + far), mean(strengths, bottom - far, bottom - near)]
    )
    corners -= (whole - corners) / 2  # a bold line that stops short is still faintly there
    rises = mean(lines.rises[:, columns], top, bottom)
    is_relief = (np.abs(rises) > lines.least_rise) & (np.abs(rises) < config.relief)
    is_relief &= (bottom - top)[..., None] * cell < config.tallest_framed

    closed, is_left = (whole + throughout + corners) / 3, np.arange(len(columns)) < len(lefts)
    is_limit = np.isin(np.arange(len(columns)), (len(lefts) - 1, len(columns) - 1))
    own = -log_expit(odds(closed)) - config.strength_worth * closed
    own += config.relief_cost * (is_relief & ((rises < 0) == is_left))  # the inner edge of a raised frame
    if lines.texture > config.grained:
        own += config.grain_cost * expit((config.boldest_grain - closed) / config.doubt)
    own = np.where(np.isnan(whole), np.where(is_limit, config.unseen_cost, np.inf), own)

    # A line across the middle parts two panels. One along a side does only if it runs into the corners.
    across = -log_expit(-odds(throughout))
    along = -log_expit(-odds(np.minimum(throughout, corners))) * ~is_relief
    inset = np.minimum(columns - lefts[:, None, None], rights[None, :, None] - columns)[:, :, None, None] * cell
    along = along + config.along_cost * expit(odds(throughout)) * (inset < config.corner[1])
    crossed = np.where(inset > config.frame, across, np.where(inset > config.rim, along, 0))
    # A line that would leave the pull a mere strip is the edge of the frame on which it stands.
    strips = np.where(is_left, rights[None, :, None] - columns, columns - lefts[:, None, None]) * cell
    crossed *= strips[:, :, None, None] >= min(narrowest, config.frame)
    if lines.texture > config.grained:
        weaker = np.fmin(*_paired(closed, len(lefts)))
        crossed *= ~(throughout < np.minimum(config.grain * weaker[..., None], config.boldest_grain))
    return np.add(*_paired(own, len(lefts))) + crossed.max(axis=-1)


def _paired(values: Floats, lefts: int) -> tuple[Floats, Floats]:
    """(T, B, L + R) values as (L, 1, T, B) and (1, R, T, B)."""
    values = np.moveaxis(values, -1, 0)
    return values[:lefts, None], values[None, lefts:]
