"""The loose thing that a part belongs to: what hangs together with it above a level surface."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.lifting.surfaces import pieces
from splatscout_ros.perception.part import Parent
from splatscout_ros.perception.shape.axes import upright_box
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class BodyConfig:
    """Lengths are in metres."""

    spacing: float = 0.006
    """Between the samples of the map."""
    largest: float = 0.5
    """Of any side of a loose thing."""
    level: float = 0.9
    """The upward share of a level surface's normal."""
    least_support: float = 0.04
    """Square metres of a surface that things stand on. A pot's lid is less."""
    supports: int = 3
    """Levels that are tried, from the highest down."""
    clearances: tuple[float, ...] = 0.012, 0.028
    """Above a support, from which things are told apart. The second clears a hob's burners, or a tray."""
    link: float = 0.014
    """Across which surface hangs together, beyond its roughness."""
    contact: float = 0.025
    """From the part, within which its body begins."""
    resting: float = 0.025
    """Above a level surface, within which a thing that stands on it has been mapped."""


class Body(NamedTuple):
    parent: Parent | None
    """None if the part is itself the whole thing."""


def stands(points: Floats, around: Cloud, roughness: float, config: BodyConfig = BodyConfig()) -> bool:
    """Whether the thing with (N, 3) points has a level surface right under and beside it."""
    bottom = np.percentile(points[:, 2], 1)
    feet = points[points[:, 2] < bottom + config.resting, :2]
    drop = bottom - around.points[:, 2]
    level = around.points[
        (around.normals[:, 2] > config.level) & (drop > -config.resting) & (drop < config.resting + roughness)
    ]
    level = level[np.isinf(KDTree(points).query(level, distance_upper_bound=config.spacing)[0])]  # not its own top
    close = np.isfinite(KDTree(feet).query(level[:, :2], distance_upper_bound=2 * config.contact)[0])
    return bool(close.sum() * config.spacing**2 > config.contact**2 * 2)


def find_body(points: Floats, around: Cloud, roughness: float, config: BodyConfig = BodyConfig()) -> Body | None:
    """Of the part with (N, 3) points. `around` reaches beyond the `largest` thing. None if it is on nothing loose."""
    gaps = KDTree(points).query(around.points, distance_upper_bound=config.contact)[0]
    bottom = float(np.percentile(points[:, 2], 1))
    for support in _supports(around, bottom + config.resting / 2, roughness, config):
        if bottom - support < config.clearances[0] * 0.75:
            return Body(None) if stands(points, around, roughness, config) else None
        for clearance in config.clearances:
            above = np.flatnonzero(around.points[:, 2] > support + max(clearance, roughness))
            if not np.isfinite(gaps[above]).any():
                break
            labels = pieces(around.points[above], config.link + roughness)
            rows = above[np.isin(labels, labels[np.isfinite(gaps[above])])]
            is_own = gaps[rows] < config.spacing
            body = around[rows[~is_own]]
            is_standing = _rests_on(around.points[rows], support, around[gaps > config.spacing], clearance, config)
            if len(body) <= is_own.sum():
                return Body(None) if is_standing else None
            centre, size = upright_box(body.points, support)
            if size.max() < config.largest:
                return Body(Parent("", centre, size, "body", body)) if is_standing else None
    return None


def _rests_on(points: Floats, support: float, around: Cloud, clearance: float, config: BodyConfig) -> bool:
    """Whether (N, 3) points come down to the surface at that height, and it is not merely one nearby."""
    feet = points[points[:, 2] < support + clearance + config.resting, :2]
    is_support = (around.normals[:, 2] > config.level) & (np.abs(around.points[:, 2] - support) < clearance)
    gaps = KDTree(feet).query(around.points[is_support, :2], distance_upper_bound=2 * config.contact)[0]
    return bool(np.isfinite(gaps).sum() * config.spacing**2 > config.contact**2)


def _supports(around: Cloud, highest: float, roughness: float, config: BodyConfig) -> list[float]:
    """The heights of the large level surfaces under `highest`, from the top down."""
    heights = around.points[around.normals[:, 2] > config.level, 2]
    counts, edges = np.histogram(heights, np.arange(highest - config.largest, highest + config.resting, config.spacing))
    width = 2 * round(roughness / config.spacing) + 1
    areas = uniform_filter1d(counts.astype(float), width, mode="constant") * width * config.spacing**2
    peaks = edges[find_peaks(areas, config.least_support, distance=width)[0]] + config.spacing / 2
    levels = [float(np.median(heights[np.abs(heights - peak) < width * config.spacing])) for peak in peaks[::-1]]
    return [level for level in levels if level < highest][: config.supports]
