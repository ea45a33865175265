"""A TF tree that interpolates, and never takes one instant's pose for another's."""

import math
import threading
from bisect import bisect_left, insort
from dataclasses import dataclass, field
from functools import reduce
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.captures.capture import NANOSECONDS
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

HISTORY = 30 * NANOSECONDS
MAX_SAMPLES = 10_000
"""For each frame. At 1 kHz this is the ten seconds that tf2 keeps."""
RESTART = NANOSECONDS
"""A transform this much older than the one before it means that its clock has started again."""
OTHER_CLOCK = 3600 * NANOSECONDS
"""Stamps this far apart are taken to come from two clocks."""
STILL = 0.002
"""Metres and radians. A frame that moved less across a gap in its transforms is taken to have stood still."""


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

    def add(self, sample: Sample) -> None:
        if self.static or sample.stamp < self.last_heard - RESTART:
            self.samples.clear()
        self.last_heard = sample.stamp
        insort(self.samples, sample, key=_STAMP)
        oldest = bisect_left(self.samples, sample.stamp - HISTORY, key=_STAMP) - 1
        del self.samples[: max(oldest, len(self.samples) - MAX_SAMPLES, 0)]

    def held(self, stamp: int) -> Floats:
        """The last pose at or before `stamp`, or else the first."""
        return self.samples[max(bisect_left(self.samples, stamp + 1, key=_STAMP) - 1, 0)].matrix

    def at(self, stamp: int, max_gap: int) -> Floats:
        """The (4, 4) pose at `stamp`, between two samples that are at most `max_gap` apart or hardly differ."""
        index = bisect_left(self.samples, stamp, key=_STAMP)
        if self.static or (index < len(self.samples) and self.samples[index].stamp == stamp):
            return self.held(stamp)
        if index in (0, len(self.samples)):
            raise self._out_of_range(stamp)
        before, after = self.samples[index - 1 : index + 1]
        start, end, gap = before.matrix, after.matrix, after.stamp - before.stamp
        if gap > max_gap and max(pose.separation(start, end)) > STILL:
            raise TfError(
                "gap in TF",
                f"'{self.child}' moved in '{self.parent}' during {gap / NANOSECONDS:.2f} s without a transform, "
                "which is more than sensor.max_tf_gap",
                may_arrive=False,
            )
        share = (stamp - before.stamp) / gap
        turn = Rotation.from_matrix(start[:3, :3].T @ end[:3, :3]).as_rotvec()
        rotation = start[:3, :3] @ Rotation.from_rotvec(turn * share).as_matrix()
        return pose.from_rotation(rotation, start[:3, 3] * (1 - share) + end[:3, 3] * share)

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


class TfBuffer:
    """Thread-safe. `max_gap` is the longest time, in seconds, across which a moving frame is interpolated."""

    def __init__(self, max_gap: float) -> None:
        self._max_gap = round(max_gap * NANOSECONDS)
        self._links: dict[str, Link] = {}
        self._lock = threading.Lock()

    def add(self, message: Any, static: bool) -> None:
        """Take in a TFMessage. As in tf2, a transform that is not finite or has no unit rotation is ignored."""
        for stamped in message.transforms:
            t, q = stamped.transform.translation, stamped.transform.rotation
            sample = Sample(stamp_of(stamped), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
            parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
            if parent == child or not sample.is_valid:
                continue
            with self._lock:
                link = self._links.get(child)
                if link is None or (link.parent, link.static) != (parent, static):
                    link = self._links[child] = Link(parent, child, static)
                link.add(sample)

    def restart(self, old_stamp: int, new_stamp: int) -> None:
        """A clock has jumped back. Forget each moving frame that has not yet been heard on the new clock."""
        with self._lock:
            self._links = {
                child: link
                for child, link in self._links.items()
                if link.static or abs(link.last_heard - new_stamp) < abs(link.last_heard - old_stamp)
            }

    def lookup(self, target: str, source: str, stamp: int | None) -> tuple[Floats, int]:
        """The (4, 4) `target_from_source` at `stamp`, and that stamp.

        None means the latest instant that every link covers, which is 0 if they are all static.
        """
        with self._lock:
            up, down = self._route(target, source)
            if stamp is None:
                stamp = min((link.samples[-1].stamp for link in up + down if not link.static), default=0)
            return _joined(*([link.at(stamp, self._max_gap) for link in side] for side in (up, down))), stamp

    def held(self, target: str, source: str, stamp: int) -> Floats:
        """Like `lookup`, for corrections, which hold their value from one transform to the next."""
        with self._lock:
            return _joined(*([link.held(stamp) for link in side] for side in self._route(target, source)))

    def between(self, target: str, source: str) -> list[str]:
        """The frames above `source` and below the one that joins it to `target`, highest first."""
        with self._lock:
            return [link.child for link in reversed(self._route(target, source)[0][1:])]

    def _route(self, target: str, source: str) -> tuple[list[Link], list[Link]]:
        """The links from `source`, and from `target`, up to the frame where they meet."""
        target, source = frame_name(target), frame_name(source)
        up, down = self._ancestry(source), self._ancestry(target)
        source_root, target_root = up[-1].parent if up else source, down[-1].parent if down else target
        if source_root != target_root:
            raise TfError("unconnected frames", self._unconnected(target, source, source_root), may_arrive=True)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up, down

    def _ancestry(self, frame: str) -> list[Link]:
        links: dict[str, Link] = {}
        while frame in self._links and frame not in links:
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return list(links.values())

    def _unconnected(self, target: str, source: str, source_root: str) -> str:
        known = set(self._links) | {link.parent for link in self._links.values()}
        if not known:
            cause = "nothing has arrived on /tf or /tf_static"
        elif source not in known:
            cause = f"'{source}' is not in TF; is a static transform missing?"
        elif target not in known:
            cause = f"'{target}' is not in TF, and the tree of '{source}' starts at '{source_root}'"
        else:
            cause = f"the tree of '{source}' starts at '{source_root}'; is a static transform missing?"
        return f"TF does not connect '{target}' and '{source}': {cause}"


def stamp_of(message: Any) -> int:
    """The stamp in a message's header, in nanoseconds."""
    return message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")


def _joined(up: list[Floats], down: list[Floats]) -> Floats:
    top_from_source, top_from_target = (reduce(np.matmul, reversed(side), np.eye(4)) for side in (up, down))
    return pose.invert(top_from_target) @ top_from_source
