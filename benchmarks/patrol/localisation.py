"""What the robot believes: odometry that drifts, and a localiser's corrections of it."""

from dataclasses import dataclass

import numpy as np

from benchmarks.patrol.floor import planar
from benchmarks.patrol.route import RATE, Route
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

SCALE_ERROR = 0.018  # of each distance and each turn
RANDOM_ERROR = 0.009  # in a metre on each axis, and in a radian. It grows with the root, and makes 2% with the above
VEER, RANDOM_VEER = 0.004, 0.003  # radians in a metre. The first puts the base 2% to one side after 10 m
POST_DATING = RATE  # ticks: Nav2's `transform_tolerance` of 1 s
UPDATE_TICKS = RATE // 3
LEAST_MOTION = 0.05  # metres or radians of odometry between updates
CLOSING_FRAMES = 4  # of a revisit, after which SLAM closes the loop


@dataclass(frozen=True)
class Localiser:
    position_error: float
    """Root mean square, in metres."""
    yaw_error: float
    """Likewise, in degrees."""
    correlation: float
    """Of the errors of one update and the next."""
    waits_for_loops: bool


LOCALISERS = {"amcl": Localiser(0.03, 0.5, 0.7, False), "slam": Localiser(0.005, 0.1, 0.0, True)}


def odometry(route: Route, rng: np.random.Generator) -> Floats:
    """(T, 4, 4) `odom_from_base`. It misses a kidnap, and is reset by a restart."""
    upsets = {visit.arrival: visit.upset for visit in route.visits}
    scale, turn_scale, veer = rng.choice((-1, 1), 3) * (SCALE_ERROR, SCALE_ERROR, VEER)
    poses = [np.eye(4)]
    for tick, step in enumerate(np.linalg.inv(route.bases[:-1]) @ route.bases[1:], 1):
        if upset := upsets.get(tick):
            poses.append(poses[-1] if upset == "kidnap" else np.eye(4))
            continue
        distance, turn, noise = np.linalg.norm(step[:2, 3]), np.arctan2(step[1, 0], step[0, 0]), rng.normal(size=3)
        shift = step[:2, 3] * (1 + scale) + RANDOM_ERROR * np.sqrt(distance) * noise[:2]
        spread = np.sqrt(RANDOM_ERROR**2 * abs(turn) + RANDOM_VEER**2 * distance)
        poses.append(poses[-1] @ planar(*shift, turn * (1 + turn_scale) + veer * distance + spread * noise[2]))
    return np.array(poses)


def corrections(route: Route, odom_from_base: Floats, localiser: Localiser, rng: np.random.Generator) -> Floats:
    """(T, 4, 4) the `map_from_odom` that is published at each tick, with a stamp `POST_DATING` later.

    A lost localiser goes on tracking, from where the robot was picked up or, after a restart, from the map's origin.
    """
    upsets = {visit.arrival: visit.upset for visit in route.visits}
    recoveries = {0} | {visit.found for visit in route.visits if visit.upset}
    closures = {visit.ticks[CLOSING_FRAMES] for visit in route.visits if visit.is_revisit and not visit.upset}
    spread = np.array([*[localiser.position_error / np.sqrt(2)] * 2, np.radians(localiser.yaw_error)])
    error, believed_from_map, map_from_odom = rng.normal(0, spread), np.eye(4), np.eye(4)
    published, updated = [], 0
    for tick, (base, odom) in enumerate(zip(route.bases, odom_from_base, strict=True)):
        if upset := upsets.get(tick):
            believed_from_map = (route.bases[tick - 1] if upset == "kidnap" else np.eye(4)) @ pose.invert(base)
            if upset == "restart":
                map_from_odom, updated = np.eye(4), tick
        elif tick in recoveries:
            believed_from_map = np.eye(4)
        is_due = tick - updated >= UPDATE_TICKS and max(pose.separation(odom_from_base[updated], odom)) >= LEAST_MOTION
        if tick in recoveries or (tick in closures if localiser.waits_for_loops else is_due):
            error = localiser.correlation * error + np.sqrt(1 - localiser.correlation**2) * rng.normal(0, spread)
            map_from_odom, updated = believed_from_map @ base @ planar(*error) @ pose.invert(odom), tick
        published.append(map_from_odom)
    return np.array(published)
