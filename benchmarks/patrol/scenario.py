"""One seeded patrol: what the robot publishes at each tick, and the truth behind it."""

import numpy as np

from benchmarks.patrol import floor
from benchmarks.patrol.localisation import POST_DATING, Localiser, corrections, odometry
from benchmarks.patrol.route import RATE, Route
from benchmarks.patrol.scans import LENS
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import NANOSECONDS, Frame

SENSOR = "camera"
FIRST_STAMP = 1000 * NANOSECONDS
FRESH_NOISE, CORRIDOR_NOISE = 0.001, 0.002  # metres at 1 m. The rooms' depth has 2 mm already
COLOR_NOISE = 2  # levels either way


def stamp_at(tick: int) -> int:
    return FIRST_STAMP + tick * NANOSECONDS // RATE


def tick_at(stamp: int) -> int:
    return round((stamp - FIRST_STAMP) * RATE / NANOSECONDS)


class Scenario:
    """With `noisy_mount`, `base_from_camera` has the pose errors of the rooms' streams. Otherwise it is exact."""

    def __init__(self, route: Route, localiser: Localiser, seed: int, noisy_mount: bool = False) -> None:
        self.route, self._seed = route, seed
        odometry_rng, localiser_rng = np.random.default_rng(seed).spawn(2)
        self.odom_from_base = odometry(route, odometry_rng)
        self.published = corrections(route, self.odom_from_base, localiser, localiser_rng)
        self.base_from_camera = np.linalg.inv(route.bases) @ route.cameras
        for tick, shot in route.shots.items():
            if shot and noisy_mount:
                reported = route.placements[shot.room] @ route.scans[shot.room].reported_poses[shot.index]
                self.base_from_camera[tick] = pose.invert(route.bases[tick]) @ reported

    def map_from_odom(self, tick: int) -> Floats:
        """As a look-up in TF gives it for that tick's stamp."""
        return self.published[max(tick - POST_DATING, 0)]

    def map_from_camera(self, tick: int) -> Floats:
        return self.map_from_odom(tick) @ self.odom_from_base[tick] @ self.base_from_camera[tick]

    def is_lost(self, tick: int) -> bool:
        return any(visit.upset and visit.arrival <= tick < visit.found + POST_DATING for visit in self.route.visits)

    def frame(self, tick: int) -> Frame:
        """Posed as TF has it, with noise of its own."""
        route, rng = self.route, np.random.default_rng([self._seed, tick])
        shot = route.shots[tick]
        color, depth = route.scans[shot.room].images(shot.index) if shot else floor.corridor_images(route.cameras[tick])
        depth += (FRESH_NOISE if shot else CORRIDOR_NOISE) * depth**2 * rng.standard_normal(depth.shape, np.float32)
        color = (color + rng.integers(-COLOR_NOISE, COLOR_NOISE + 1, color.shape, np.int16)).clip(0, 255)
        camera, images = Camera(LENS, self.map_from_camera(tick)), (color.astype(np.uint8), depth.round(3))
        return Frame(str(tick), stamp_at(tick), camera, *images, SENSOR, map_from_odom=self.map_from_odom(tick))
