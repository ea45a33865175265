"""Where the camera has been in this run, and each place's share of a correction."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import islice
from operator import attrgetter

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.drift import Drift
from splatscout_ros.mapping.registration.nodes import Node

REMEMBERED = 20_000  # nodes, of about 1 kB each


class Trajectory:
    def __init__(self, first_submap: int) -> None:
        """Submaps numbered below `first_submap` were loaded, and never move."""
        self.nodes: deque[Node] = deque(maxlen=REMEMBERED)
        self._first_submap = first_submap

    def since(self, travel: float) -> list[Node]:
        return list(islice(self.nodes, bisect_left(self.nodes, travel, key=attrgetter("travel")), None))

    def number_at(self, travel: float) -> float:
        """Of the first node after so much travel. Infinite if there is none."""
        row = bisect_left(self.nodes, travel, key=attrgetter("travel"))
        return self.nodes[row].number if row < len(self.nodes) else np.inf

    def last_visit(self, point: Floats, reach: float, before: float) -> float:
        """The travel, less than `before`, at which the camera was last within `reach` of a point. Else infinity."""
        earlier = [each for each in self.nodes if each.travel < before]
        gaps = np.linalg.norm(np.reshape([each.given[:3, 3] for each in earlier], (-1, 3)) - point, axis=1)
        return earlier[np.flatnonzero(gaps < reach)[-1]].travel if (gaps < reach).any() else np.inf

    def spread(self, twist: Floats, since: float, drift: Drift) -> dict[Node, Floats]:
        """The (4, 4) motion of each node from that travel on, if the camera is to move by a (6,) twist.

        Each step takes a share of the turn about its own place, and then of the shift that is left. Steps that were
        registered take little, so rooms keep their shape and corridors bend.
        """
        nodes = self.since(since)
        row = len(self.nodes) - len(nodes)
        start = self.nodes[max(row - 1, 0)].unregistered if self.nodes else 0.0
        marks = np.array([*(each.unregistered for each in nodes), drift.unregistered])
        shares = (marks - start) / max(drift.unregistered - start, 1e-9)
        motion, motions = np.eye(4), []
        for place, step in zip(
            [*(each.given[:3, 3] for each in nodes), drift.eye], np.diff(shares, prepend=0), strict=True
        ):
            motion = pose.from_twist_at(np.r_[step * twist[:3], 0, 0, 0], pose.apply(motion, place)) @ motion
            motions.append(motion)
        shifted = np.array(motions)
        shifted[:, :3, 3] += shares[:, None] * (drift.eye + twist[3:] - pose.apply(motion, drift.eye))
        return dict(zip(nodes, shifted[:-1], strict=True))

    def of_submaps(self, motions: Mapping[Node, Floats]) -> dict[int, Floats]:
        """Each submap moves as its middle node does."""
        middles = {number: nodes[len(nodes) // 2] for number, nodes in self._by_submap().items()}
        return {number: motions[node] for number, node in middles.items() if node in motions}

    def fit_to(self, path: Sequence[tuple[int, Floats]]) -> dict[int, tuple[Floats, Floats]]:
        """The motion that lays each submap best on a `Correction.path`, and the same as a twist about its middle."""
        motions = {}
        for number, nodes in self._by_submap().items():
            if nodes := [each for each in nodes if path[0][0] <= each.stamp]:
                wanted = np.array([correction_at(path, each.stamp) @ each.odometry for each in nodes])
                given = np.array([each.given for each in nodes])
                centre = given[:, :3, 3].mean(axis=0)
                turn = pose.twist_at(wanted @ np.linalg.inv(given), centre)[:, :3].mean(axis=0)
                twist = np.r_[turn, wanted[:, :3, 3].mean(axis=0) - centre]
                motions[number] = pose.from_twist_at(twist, centre), twist
        return motions

    def _by_submap(self) -> dict[int, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            if node.submap >= self._first_submap:
                found[node.submap].append(node)
        return found


def correction_at(path: Sequence[tuple[int, Floats]], stamp: int) -> Floats:
    """That of the path's pose which is nearest in time."""
    row = bisect_left(path, stamp, key=lambda each: each[0])
    return min(path[max(row - 1, 0) : row + 1], key=lambda each: abs(each[0] - stamp))[1]
