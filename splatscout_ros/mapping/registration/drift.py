"""Where the odometry frame lies in the map: a Kalman filter, fed by registration and by the localiser's fixes.

Twists and their variances are in the world's axes, about the camera.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats


@dataclass(frozen=True)
class DriftConfig:
    per_metre: tuple[float, ...] = 0.002, 0.002, 0.015, 0.03, 0.03, 0.01
    """The deviation of odometry after a metre of travel, in radians about x, y and z and in metres along them."""
    per_radian: tuple[float, ...] = 0.002, 0.002, 0.02, 0.005, 0.005, 0.002
    """The same after turning by a radian."""
    lever: float = 0.3
    """Metres of travel that a radian of turning counts as."""
    least_frame_error: tuple[float, float] = 0.002, 0.0015
    """The deviation of one frame's pose from its odometry is measured, and is at least this, in radians and metres."""
    least_fix_error: tuple[float, ...] = 0.002, 0.002, 0.002, 0.005, 0.005, 0.005
    """The deviation of a localiser's pose is measured, and is at least this."""
    first_fix_error: tuple[float, ...] = 0.004, 0.004, 0.004, 0.01, 0.01, 0.01
    """What it is taken to be until then."""
    relocalized_error: tuple[float, ...] = 0.01, 0.01, 0.015, 0.025, 0.025, 0.015
    """That of a pose which was found by searching the map."""
    firm_share: float = 0.03
    """The share of its drift that is left in a stretch whose frames were registered along every axis."""
    remembered: int = 20
    """The latest corrections, whose sum tells slipping wheels from a localiser's noise."""


class Drift:
    def __init__(self, config: DriftConfig = DriftConfig()) -> None:
        self.config = config
        self.has_odometry = False
        """Without it, the poses as they are given stand for odometry."""
        self.is_estimated = False
        """Until the localiser gives a fix, nothing else would hold the map in place, so odometry is taken as it is."""
        self.world_from_odom: Floats = np.eye(4)
        self.odom_from_camera: Floats = np.eye(4)
        self.covariance: Floats = np.zeros((6, 6))
        self.fix_error: Floats = np.array(config.first_fix_error)
        self.uncertainty = 0.0
        """Metres by which the latest keyframes may be off together."""
        self.travel = 0.0
        """Metres, since the map was begun or loaded."""
        self.unregistered = 0.0
        """The part of that whose drift registration has not taken out. A revisit takes it back to what it was then."""
        self.pending: Floats = np.zeros(6)
        """The variances that odometry has gained since the last node of the pose graph."""
        self._last: dict[str, Floats] = {}
        self._step = 0.0
        self._corrections: deque[Floats] = deque(maxlen=config.remembered)

    @property
    def may_drift(self) -> bool:
        return self.has_odometry or not np.allclose(self.world_from_odom, np.eye(4))

    @property
    def world_from_camera(self) -> Floats:
        return self.world_from_odom @ self.odom_from_camera

    @property
    def eye(self) -> Floats:
        return self.world_from_camera[:3, 3]

    @property
    def jitter(self) -> Floats:
        """(6,) the usual size of a correction."""
        return np.sqrt(np.mean(np.square(self._corrections), axis=0)) if self._corrections else np.zeros(6)

    def start(self, world_from_odom: Floats, has_odometry: bool) -> None:
        self.world_from_odom, self.has_odometry, self._last = world_from_odom, has_odometry, {}

    def advance(self, sensor: str, odom_from_camera: Floats) -> None:
        metres, radians = pose.separation(self._last.get(sensor, odom_from_camera), odom_from_camera)
        self._last[sensor], before = odom_from_camera, self.eye
        self.odom_from_camera, cameras = odom_from_camera, len(self._last)
        gained = (metres * np.square(self.config.per_metre) + radians * np.square(self.config.per_radian)) / cameras
        carried = pose.adjoint(pose.from_rotation(np.eye(3), before - self.eye))
        self.covariance = carried @ self.covariance @ carried.T + np.diag(gained)
        self.pending = self.pending + gained
        self._step = math.hypot(metres, self.config.lever * radians) / cameras
        self.travel += self._step
        self.unregistered += self._step

    def note_firm(self) -> None:
        """Registration has fixed the last step along every axis."""
        self.unregistered -= (1 - self.config.firm_share) * self._step
        self._step = 0.0

    def offset_of(self, world_from_odom: Floats) -> Floats:
        """The (6,) twist from here to where that correction puts the camera."""
        return pose.twist_at(world_from_odom @ pose.invert(self.world_from_odom), self.eye)

    def slip(self, correction: Floats) -> Floats:
        """Take in a (6,) correction. Gives the variances of the odometry's error that the latest ones show."""
        self._corrections.append(correction)
        return np.square(np.sum(self._corrections, axis=0)) / len(self._corrections)

    def observe(self, world_from_odom: Floats, slip: Floats) -> None:
        """Take in a localiser's fix."""
        prior = self.covariance + np.diag(slip)
        gain = prior @ np.linalg.inv(prior + np.diag(self.fix_error**2))
        self.shift(gain @ self.offset_of(world_from_odom), prior - gain @ prior)

    def shift(self, twist: Floats, covariance: Floats) -> None:
        self.move(pose.from_twist_at(twist, self.eye))
        self.covariance = (covariance + covariance.T) / 2

    def move(self, motion: Floats) -> None:
        self.world_from_odom = pose.rigid(motion @ self.world_from_odom)

    def restart(self, world_from_odom: Floats) -> None:
        self.world_from_odom = pose.rigid(world_from_odom)
        self.covariance = np.diag(np.square(self.config.relocalized_error))
