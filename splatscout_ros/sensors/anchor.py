"""Keeps frames consistent with the map while localisation corrects odometry."""

from contextlib import suppress

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import MapShift
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.tf import TfBuffer, frame_name
from splatscout_ros.settings.sensor import SensorSettings

TYPICAL_RANGE = 2.0
"""Metres from the camera, at which a turn of the map is measured against the tolerance."""


class Anchor:
    """Poses cameras by odometry and the last correction that the map was told of.

    So no correction, however small, puts a seam in the map; they add up until they are worth a MapShift.
    """

    def __init__(self, tf: TfBuffer, settings: SensorSettings) -> None:
        self._tf, self._settings = tf, settings
        self._odom: str | None = None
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
        wanted = self._odom or frame_name(self._settings.odom_frame)
        self._odom = self._odom or next((f for f in above if (f == wanted if wanted else "odom" in f.lower())), None)
        return self._odom if self._odom and self._odom in above else self._settings.map_frame

    def place(self, base: str, base_from_camera: Floats, stamp: int) -> tuple[Floats, MapShift | None]:
        """The (4, 4) `map_from_camera`, and the shift that must reach the map before it."""
        if base != self._odom:
            return base_from_camera, None
        self._odom_from_camera = base_from_camera
        if self._map_from_odom is None:
            self._map_from_odom = self._tf.held(self._settings.map_frame, base, stamp)
        shift = self.shift(stamp)
        return self._map_from_odom @ base_from_camera, shift

    def unheard(self, stamp: int) -> Floats:
        """The (4, 4) corrections that the map has yet to hear of: up to `stamp` if TF covers it, or else all."""
        if self._odom and (map_from_odom := self._map_from_odom) is not None:
            for instant in (stamp or None, None):
                with suppress(TfError):
                    return self._tf.lookup(self._settings.map_frame, self._odom, instant)[0] @ pose.invert(
                        map_from_odom
                    )
        return np.eye(4)

    def shift(self, stamp: int | None) -> MapShift | None:
        """The corrections up to `stamp`, or to the latest, that the map has yet to hear of, if they are enough."""
        if self._odom is None or self._map_from_odom is None or self._odom_from_camera is None:
            return None
        try:
            if stamp is None:
                stamp = self._tf.lookup(self._settings.map_frame, self._odom, None)[1]
            current = self._tf.held(self._settings.map_frame, self._odom, max(stamp, self._stamp))
        except TfError:
            return None
        distance, angle = pose.separation(*(each @ self._odom_from_camera for each in (self._map_from_odom, current)))
        if distance + angle * TYPICAL_RANGE <= max(self._settings.shift_tolerance, 1e-6):
            return None
        shift = MapShift(current @ pose.invert(self._map_from_odom))
        self._map_from_odom, self._stamp = current, max(stamp, self._stamp)
        return shift
