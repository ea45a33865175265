"""The flat face that a handle or a knob stands on. Its frame has X to the right and level, Y down it, and Z into it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.perception.lifting.support import PARALLEL
from splatscout_ros.perception.shape.planes import LEAST_POINTS, Plane, fit_plane
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class FaceConfig:
    reaches: tuple[float, ...] = 0.1, 0.35
    """Metres from the pull within which planes are sought: a small front is lost in the wider one."""
    rough_reach: float = 14.0
    """How many times the depth's roughness they are, at least."""
    own: float = 0.008
    """Metres from the pull within which the map's surface is the pull's."""
    planes: int = 3
    """That are tried within each."""
    steepest: float = 0.9
    """The sine of the most that a face leans."""
    plumb: float = math.radians(6)
    """A face that leans less is taken to be upright."""
    standoff: float = 0.1
    """Metres: the farthest that most of a pull stands from its face."""
    posts: float = 0.045
    """Metres: the same for the nearest of it, on posts that may be too thin to be mapped."""
    under: float = 0.05
    """Metres across the face from the pull, within which some of the face must have been seen."""
    near: float = 0.08
    """Metres from the pull at which surface counts half as much for a plane."""
    least_facing: float = 0.1
    """The cosine between the face's normal and the line of sight."""


def face_behind(
    pull: Floats, around: Cloud, eye: Floats, tolerance: float, config: FaceConfig = FaceConfig()
) -> Floats | None:
    """The (4, 4) pose of the face under the middle of the (N, 3) points of a pull, as seen from the (3,) `eye`.

    `around` is evenly sampled, and a flat surface of it lies within `tolerance` metres of its plane.
    """
    reaches = [max(reach, config.rough_reach * tolerance) for reach in config.reaches]
    gaps = KDTree(pull).query(around.points, distance_upper_bound=max(reaches))[0]
    rows = np.isfinite(gaps) & (gaps > config.own) & (np.abs(around.normals[:, 2]) < config.steepest)
    around, gaps, centre = around[rows], gaps[rows], pull.mean(axis=0, dtype=float)

    def worth(plane: Plane) -> float:
        facing, on = plane.normal @ pose.unit(eye - centre), around.points[_lie_on(plane, around, tolerance)]
        gap, low, high = np.percentile(plane.heights(pull), [3, 30, 80])
        if facing < config.least_facing or abs(plane.normal[2]) > config.steepest or not len(on):
            return 0.0
        if low < -tolerance or high > config.standoff + tolerance or gap > config.posts + tolerance:
            return 0.0
        beside = KDTree(pull - plane.heights(pull)[:, None] * plane.normal).query(on)[0]
        is_under = beside.min() < config.under + tolerance
        return float(is_under * facing**0.5 * np.sum(1 / (1 + (beside / (config.near + 3 * tolerance)) ** 3)))

    found = (each for reach in reaches for each in _planes(around[gaps < reach], eye, tolerance, config))
    scored = [(worth(plane), plane) for plane in (refitted(each, around, tolerance) for each in found)]
    best, plane = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    plumb = max(config.plumb, tolerance / max(config.reaches))
    return frame_of(plane, centre, plumb) if best and plane else None


def refitted(plane: Plane, cloud: Cloud, tolerance: float) -> Plane:
    """The least-squares plane of the points that lie on it."""
    for _ in range(3):
        on = _lie_on(plane, cloud, tolerance)
        if on.sum() < LEAST_POINTS:
            break
        centre, axes, _ = principal_axes(cloud.points[on])
        plane = Plane(centre, axes[2] * np.sign(axes[2] @ plane.normal), float(on.mean()))
    return plane


def frame_of(plane: Plane, over: Floats, plumb: float) -> Floats:
    """The (4, 4) frame of a face that is not level, with its origin under a (3,) point.

    It is made upright if it leans by less than `plumb` radians.
    """
    is_plumb = abs(plane.normal[2]) < plumb
    foot = over - plane.heights(over) * plane.normal
    return pose.look_at(foot, foot - plane.normal * (1, 1, not is_plumb))


def _lie_on(plane: Plane, cloud: Cloud, tolerance: float) -> Bools:
    return (np.abs(plane.heights(cloud.points)) < tolerance) & (cloud.normals @ plane.normal > PARALLEL)


def _planes(cloud: Cloud, eye: Floats, tolerance: float, config: FaceConfig) -> Iterator[Plane]:
    """The largest, then the largest of the rest, and so on."""
    for _ in range(config.planes):
        if (plane := fit_plane(cloud.points, tolerance, eye)) is None:
            return
        yield plane
        cloud = cloud[np.abs(plane.heights(cloud.points)) > tolerance]
