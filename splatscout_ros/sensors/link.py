"""The poses of one TF frame in its parent, over time."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS

HISTORY = 30 * NANOSECONDS
MAX_SAMPLES = 10_000
"""For each frame. At 1 kHz this is the ten seconds that tf2 keeps."""
RESTART = NANOSECONDS
"""A transform this much older than the one before it means that its clock has started again."""
OTHER_CLOCK = 3600 * NANOSECONDS
"""Stamps this far apart are taken to come from two clocks."""
STILL = 0.002
"""Metres and radians. A frame that moved less across a gap in its transforms is taken to have stood still."""
LEAST_DETOUR, MOST_ACCELERATION, LEVER = 0.02, 30.0, 0.5
"""A frame that goes out and back by more metres than the first, and turns round harder than the second in m/s^2, has
jumped. A radian counts as the third in metres."""
JUMPS, JUMP_MEMORY = 3, NANOSECONDS
"""So many jumps in so long show two publishers."""
CONTESTED = "conflict in TF"


class TfError(GoalError):
    def __init__(self, reason: str, message: str, may_arrive: bool) -> None:
        super().__init__(Code.TF_ERROR, message)
        self.reason = reason
        """A few words under which dropped frames are counted."""
        self.may_arrive = may_arrive
        """Later transforms may make the same lookup work."""


class Sample(NamedTuple):
    stamp: int
    position: tuple[float, float, float]
    xyzw: tuple[float, float, float, float]

    @property
    def is_valid(self) -> bool:
        return math.isfinite(sum(self.position)) and abs(math.hypot(*self.xyzw) - 1) < 0.1

    @property
    def matrix(self) -> Floats:
        return pose.from_quaternion(self.xyzw, self.position)

    def towards(self, later: "Sample", stamp: int) -> "Sample":
        """The pose at a time between two samples, at a steady speed and by the shorter turn."""
        share = (stamp - self.stamp) / (later.stamp - self.stamp)
        first, second = math.hypot(*self.xyzw), math.hypot(*later.xyzw)
        cosine = math.sumprod(self.xyzw, later.xyzw) / (first * second)
        angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
        a = math.sin((1 - share) * angle) / (math.sin(angle) * first)
        b = math.sin(share * angle) / (math.sin(angle) * math.copysign(second, cosine))
        qx, qy, qz, qw = (a * p + b * q for p, q in zip(self.xyzw, later.xyzw, strict=True))
        x, y, z = (p + share * (q - p) for p, q in zip(self.position, later.position, strict=True))
        return Sample(stamp, (x, y, z), (qx, qy, qz, qw))

    def distance(self, other: "Sample") -> float:
        """Metres, with a turn counted at `LEVER`."""
        chord = min(math.dist(self.xyzw, other.xyzw), math.dist(self.xyzw, [-each for each in other.xyzw]))
        return math.dist(self.position, other.position) + 2 * LEVER * chord


_STAMP = attrgetter("stamp")


@dataclass
class Link:
    """The poses of a frame in its parent, in the order of their stamps."""

    parent: str
    child: str
    static: bool
    samples: list[Sample] = field(default_factory=list)
    last_heard: int = 0
    """The stamp that came last, which need not be the newest."""
    arrival: int = 0
    """When that stamp first came."""
    jumps: deque[int] = field(default_factory=lambda: deque(maxlen=JUMPS))
    """The stamps of the last transforms that did not fit their neighbours, or that changed the frame's parent."""
    other_parent: str = ""

    def add(self, sample: Sample, arrival: int = 0) -> None:
        if sample.stamp != self.last_heard or not self.samples:
            self.arrival = arrival
        if self.static or sample.stamp < self.last_heard - RESTART:
            self.samples.clear()
        self.last_heard = sample.stamp
        index = bisect_left(self.samples, sample.stamp + 1, key=_STAMP)
        self.samples.insert(index, sample)
        first = max(min(index - 1, len(self.samples) - 3), 0)
        if _is_jump(*self.samples[first : first + 3]):
            self.jumps.append(sample.stamp)
        oldest = bisect_left(self.samples, sample.stamp - HISTORY, key=_STAMP) - 1
        del self.samples[: max(oldest, len(self.samples) - MAX_SAMPLES, 0)]

    def check_publishers(self) -> None:
        if len(self.jumps) < JUMPS or max(abs(self.last_heard - stamp) for stamp in self.jumps) > JUMP_MEMORY:
            return
        symptom = f"jumps back and forth in '{self.parent}'"
        if self.other_parent not in ("", self.parent):
            symptom = "has two parents, '{}' and '{}'".format(*sorted((self.parent, self.other_parent)))
        raise TfError(CONTESTED, f"'{self.child}' {symptom}: stop one of its two publishers", may_arrive=False)

    def held(self, stamp: int) -> Floats:
        """The last pose at or before `stamp`, or else the first."""
        return self.samples[max(bisect_left(self.samples, stamp + 1, key=_STAMP) - 1, 0)].matrix

    def at(self, stamp: int, max_gap: int) -> Floats:
        """The (4, 4) pose at `stamp`, between two samples that are at most `max_gap` apart or hardly differ."""
        index = bisect_left(self.samples, stamp, key=_STAMP)
        if self.static or (index < len(self.samples) and self.samples[index].stamp == stamp):
            return self.held(stamp)
        self.check_publishers()  # A pose with the very stamp is its own publisher's, whatever lies about it.
        if index in (0, len(self.samples)):
            raise self._out_of_range(stamp)
        before, after = self.samples[index - 1 : index + 1]
        gap = after.stamp - before.stamp
        if gap > max_gap and max(pose.separation(before.matrix, after.matrix)) > STILL:
            raise TfError(
                "gap in TF",
                f"'{self.child}' moved in '{self.parent}' during {gap / NANOSECONDS:.2f} s without a transform, "
                "which is more than sensor.max_tf_gap",
                may_arrive=False,
            )
        return before.towards(after, stamp).matrix

    def _out_of_range(self, stamp: int) -> TfError:
        late = stamp > self.samples[-1].stamp
        nearest = self.samples[-1 if late else 0].stamp
        message = (
            f"no transform from '{self.parent}' to '{self.child}' at {stamp / NANOSECONDS:.3f} s: "
            f"the {'newest' if late else 'oldest'} is at {nearest / NANOSECONDS:.3f} s"
        )
        if abs(stamp - nearest) > OTHER_CLOCK:
            advice = "these are two clocks, so give every node the same use_sim_time"
            return TfError("TF on another clock", f"{message}; {advice}", may_arrive=late)
        return TfError("TF is late" if late else "older than TF", message, may_arrive=late)


def _is_jump(*samples: Sample) -> bool:
    """Whether the middle one of three samples lies off the way between the others, by more than a robot can move."""
    if len(samples) < 3:
        return False
    before, middle, after = samples
    if (out := before.distance(middle)) < LEAST_DETOUR / 2:
        return False
    direct, seconds = before.distance(after), (after.stamp - before.stamp) / NANOSECONDS
    return out + middle.distance(after) - direct > max(LEAST_DETOUR, direct, MOST_ACCELERATION * seconds**2 / 4)
