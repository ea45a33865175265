"""A TF tree that interpolates, and never takes one instant's pose for another's."""

import threading
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.link import Link, Sample, TfError


class TfBuffer:
    """Thread-safe. `max_gap` is the longest time, in seconds, across which a moving frame is interpolated."""

    def __init__(self, max_gap: float) -> None:
        self._max_gap = round(max_gap * NANOSECONDS)
        self._links: dict[str, Link] = {}
        self._ignored: dict[str, str] = {}
        """For a frame, what was wrong with the last transform of it that was ignored."""
        self._lock = threading.Lock()

    def add(self, message: Any, static: bool, arrival: int = 0) -> None:
        """Take in a TFMessage. As in tf2, a transform that is not finite or has no unit rotation is ignored.

        `arrival` is the receiver's time in nanoseconds, on whatever clock `last_news` is to answer in.
        """
        for stamped in message.transforms:
            t, q = stamped.transform.translation, stamped.transform.rotation
            sample = Sample(stamp_of(stamped), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
            parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
            with self._lock:
                if parent == child:
                    self._ignored[child] = f"'{child}' is published as its own parent"
                elif not sample.is_valid:
                    fault = "are invalid: not finite, or with no unit quaternion"
                    self._ignored[child] = f"the transforms from '{parent}' to '{child}' {fault}"
                else:
                    self._link(parent, child, static, sample.stamp).add(sample, arrival)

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
                for link in up + down:
                    link.check_publishers()
                stamp = min((link.samples[-1].stamp for link in up + down if not link.static), default=0)
            return _joined(*([link.at(stamp, self._max_gap) for link in side] for side in (up, down))), stamp

    def lookup_all(self, target: str, sources: Iterable[str], stamp: int) -> list[Floats | TfError]:
        """As `lookup` for each source, with its error in place of a pose that cannot be had."""
        found: list[Floats | TfError] = []
        at = cache(lambda child: self._links[child].at(stamp, self._max_gap))
        with self._lock:
            for source in sources:
                try:
                    found.append(_joined(*([at(link.child) for link in side] for side in self._route(target, source))))
                except TfError as error:
                    found.append(error)
        return found

    def held(self, target: str, source: str, stamp: int) -> Floats:
        """Like `lookup`, for corrections, which hold their value from one transform to the next."""
        with self._lock:
            return _joined(*([link.held(stamp) for link in side] for side in self._route(target, source)))

    def last_news(self, target: str, source: str) -> int | None:
        """When the moving link between two frames that has been silent longest was last heard. None if none moves."""
        with self._lock:
            return min(
                (link.arrival for side in self._route(target, source) for link in side if not link.static), default=None
            )

    def between(self, target: str, source: str) -> list[str]:
        """The frames above `source` and below the one that joins it to `target`, highest first."""
        with self._lock:
            return [link.child for link in reversed(self._route(target, source)[0][1:])]

    def ancestors(self, frame: str) -> list[str]:
        """From a frame's parent up to the root of its tree."""
        with self._lock:
            return [link.parent for link in self._ancestry(frame_name(frame))]

    def first_moving(self, top: str, bottom: str) -> str | None:
        """The highest frame that moves in `top`, on the way down to `bottom`."""
        with self._lock:
            return next((link.child for link in reversed(self._route(top, bottom)[0]) if not link.static), None)

    def span(self, frame: str) -> tuple[int, int]:
        """The oldest and newest stamps of a frame in its parent. Both are 0 if it has none."""
        with self._lock:
            link = self._links.get(frame)
            return (link.samples[0].stamp, link.samples[-1].stamp) if link else (0, 0)

    def rigid_with(self, frame: str) -> dict[str, Floats]:
        """The (4, 4) poses in `frame` of itself, and of each frame that static transforms join to it."""
        with self._lock:
            statics = [(link.parent, link.child, link.samples[-1]) for link in self._links.values() if link.static]
        poses: dict[str, Floats] = {frame: np.eye(4)}
        count = 0
        while count < (count := len(poses)):
            for parent, child, sample in statics:
                if parent in poses and child not in poses:
                    poses[child] = poses[parent] @ sample.matrix
                elif child in poses and parent not in poses:
                    poses[parent] = poses[child] @ pose.invert(sample.matrix)
        return poses

    def _link(self, parent: str, child: str, static: bool, stamp: int) -> Link:
        old = self._links.get(child)
        if old and (old.parent, old.static) == (parent, static):
            return old
        link = self._links[child] = Link(parent, child, static)
        if old and not static:
            link.jumps, link.other_parent = old.jumps, old.parent
            link.jumps.append(stamp)
        return link

    def _route(self, target: str, source: str) -> tuple[list[Link], list[Link]]:
        """The links from `source`, and from `target`, up to the frame where they meet."""
        target, source = frame_name(target), frame_name(source)
        up, down = self._ancestry(source), self._ancestry(target)
        source_root, target_root = up[-1].parent if up else source, down[-1].parent if down else target
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        for link in up + down:
            if link.other_parent:
                link.check_publishers()
        if source_root != target_root:
            cause = self._why_unconnected(target, source, target_root, source_root)
            raise TfError("unconnected frames", f"TF does not connect '{target}' and '{source}': {cause}", True)
        return up, down

    def _ancestry(self, frame: str) -> list[Link]:
        links: dict[str, Link] = {}
        while frame in self._links and frame not in links:
            links[frame] = self._links[frame]
            frame = links[frame].parent
        return list(links.values())

    def _why_unconnected(self, target: str, source: str, target_root: str, source_root: str) -> str:
        known = set(self._links) | {link.parent for link in self._links.values()}
        roots = source_root, target_root
        if ignored := next((self._ignored[root] for root in roots if root in self._ignored), None):
            cause = ignored
        elif looped := next((root for root in roots if root in self._links), None):
            cause = f"the parents of '{looped}' lead back to it, so one transform is published the wrong way round"
        elif not known:
            cause = "nothing has arrived on /tf or /tf_static"
        elif source not in known:
            cause = f"'{source}' is not in TF; is a static transform missing?"
        elif target not in known:
            cause = f"'{target}' is not in TF, and the tree of '{source}' starts at '{source_root}'"
        else:
            cause = f"the tree of '{source}' starts at '{source_root}'; is a static transform missing?"
        return cause


def stamp_of(message: Any) -> int:
    """The stamp in a message's header, in nanoseconds."""
    return message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")


def _joined(up: list[Floats], down: list[Floats]) -> Floats:
    top_from_source, top_from_target = (reduce(np.matmul, reversed(side), np.eye(4)) for side in (up, down))
    return pose.invert(top_from_target) @ top_from_source
