"""Where odometry and localisation had the robot, for much longer than TF remembers."""

from array import array
from bisect import bisect_left
from contextlib import suppress

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.link import HISTORY, Sample, TfError
from splatscout_ros.sensors.tf import TfBuffer

PERIOD = NANOSECONDS // 20
REMEMBERED = 144_000
"""Samples of 120 bytes: two hours."""


class OdometryLog:
    """Not thread-safe. `update` must be called more often than TF forgets."""

    def __init__(self, tf: TfBuffer, map_frame: str, odom: str, base: str) -> None:
        self.odom, self.base = odom, base
        self._tf, self._map_frame = tf, map_frame
        self._stamps, self._poses = array("q"), array("d")
        """For each stamp, the position and quaternion of `odom_from_base`, and then of `map_from_odom`."""
        self._next = 0

    def update(self) -> None:
        oldest, newest = self._tf.span(self.base)
        for stamp in range(max(self._next, oldest, newest - HISTORY), newest + 1, PERIOD):
            self._next = stamp + PERIOD
            with suppress(TfError):
                self._poses.extend([x for each in self._in_tf(stamp) for x in (*each[:3, 3], *pose.quaternion(each))])
                self._stamps.append(stamp)
        if len(self._stamps) > REMEMBERED:
            del self._stamps[: REMEMBERED // 10], self._poses[: 14 * (REMEMBERED // 10)]

    def at(self, stamp: int) -> tuple[Floats, Floats] | None:
        """The (4, 4) `odom_from_base` and `map_from_odom` that TF gave for a time, if it did."""
        with suppress(TfError):
            return self._in_tf(stamp)
        index = max(bisect_left(self._stamps, stamp), 1)
        if index >= len(self._stamps):
            return None
        before, after = self._sample(index - 1), self._sample(index)
        if stamp < before.stamp or after.stamp - before.stamp > PERIOD:
            return None
        return before.towards(after, stamp).matrix, self._sample(index - 1, correction=True).matrix

    def _in_tf(self, stamp: int) -> tuple[Floats, Floats]:
        return self._tf.lookup(self.odom, self.base, stamp)[0], self._tf.held(self._map_frame, self.odom, stamp)

    def _sample(self, index: int, correction: bool = False) -> Sample:
        start = 14 * index + 7 * correction
        x, y, z, qx, qy, qz, qw = self._poses[start : start + 7]
        return Sample(self._stamps[index], (x, y, z), (qx, qy, qz, qw))
