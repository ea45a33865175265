"""Splits a camera's pose into odometry, which is smooth and drifts, and the localiser's correction of it."""

from contextlib import suppress

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.tf import TfBuffer, frame_name
from splatscout_ros.settings.sensor import SensorSettings

TYPICAL_RANGE = 2.0
"""Metres from the camera, at which a turn of the map is measured against the tolerance."""


class Anchor:
    """Corrections hold from one transform to the next, and add up until they pass `shift_tolerance`."""

    odom: str | None = None
    """The odometry frame, once a camera has been found to hang from one."""

    def __init__(self, tf: TfBuffer, settings: SensorSettings) -> None:
        self._tf, self._settings = tf, settings
        self._map_from_odom: Floats | None = None
        self._odom_from_camera: Floats | None = None
        self._stamp = 0

    def restart(self) -> None:
        """The clock has jumped back."""
        self._stamp = 0

    def base_of(self, camera_frame: str) -> str:
        """The frame in which to look a camera up: odometry if it hangs from that, and otherwise the map."""
        try:
            above = self._tf.between(self._settings.map_frame, camera_frame)
        except TfError as error:
            raise TfError(error.reason, f"{error} (the fixed frame is sensor.map_frame)", error.may_arrive) from None
        wanted = self.odom or frame_name(self._settings.odom_frame)
        self.odom = self.odom or next((f for f in above if (f == wanted if wanted else "odom" in f.lower())), None)
        return self.odom if self.odom and self.odom in above else self._settings.map_frame

    def map_from_odom(self, base: str, base_from_camera: Floats, stamp: int) -> Floats | None:
        """The (4, 4) correction for a frame, or None if its `base` is not odometry."""
        if base != self.odom:
            return None
        self._odom_from_camera = base_from_camera
        if self._map_from_odom is None:
            self._map_from_odom = self._tf.held(self._settings.map_frame, base, stamp)
        self._advance(stamp)
        return self._map_from_odom

    def latest(self) -> Correction | None:
        """The newest correction in TF, if no frame has carried it yet. Frames that still wait get it too."""
        with suppress(TfError):
            if self.odom and self._advance(self._tf.lookup(self._settings.map_frame, self.odom, None)[1]):
                return None if self._map_from_odom is None else Correction(self._map_from_odom)
        return None

    @property
    def current(self) -> Floats | None:
        """The (4, 4) correction that was last given. It is the same object until there is a new one."""
        return self._map_from_odom

    def _advance(self, stamp: int) -> bool:
        if self.odom is None or self._map_from_odom is None or self._odom_from_camera is None:
            return False
        current = self._tf.held(self._settings.map_frame, self.odom, max(stamp, self._stamp))
        distance, angle = pose.separation(*(each @ self._odom_from_camera for each in (self._map_from_odom, current)))
        if distance + angle * TYPICAL_RANGE <= max(self._settings.shift_tolerance, 1e-6):
            return False
        self._map_from_odom, self._stamp = current, max(stamp, self._stamp)
        return True
