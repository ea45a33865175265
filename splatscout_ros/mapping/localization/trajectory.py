"""Where the camera has been in this run, and each place's share of a correction."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import islice
from operator import attrgetter

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.mapping.registration.drift import Drift
from splatscout_ros.mapping.registration.nodes import Node

LEAST_CORRIDOR = 0.05  # metres by which a step must be mostly unregistered to end a room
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

    def node_at(self, number: int) -> Node | None:
        """That of the keyframe with this number, if it is of this run."""
        row = bisect_left(self.nodes, number, key=attrgetter("number"))
        return self.nodes[row] if row < len(self.nodes) and self.nodes[row].number == number else None

    def end_of_room(self, node: Node) -> float:
        """The travel of the first node after this one that registration does not lead to. Infinite if there is none."""
        travel, unregistered = np.array([(each.travel, each.unregistered) for each in self.since(node.travel)]).T
        return float(travel[_rooms(travel, unregistered) > 0].min(initial=np.inf))

    def first_visit(self, point: Floats, reach: float, since: float) -> Node | None:
        """The last node of the first pass within `reach` of a (3,) point, from that travel on."""
        nodes = self.since(since)
        is_near = np.linalg.norm(np.reshape([each.given[:3, 3] for each in nodes], (-1, 3)) - point, axis=1) < reach
        ends = np.flatnonzero(is_near[:-1] & ~is_near[1:])
        return nodes[ends[0]] if len(ends) else None

    def spread(self, twist: Floats, since: float, drift: Drift) -> tuple[dict[int, Floats], dict[Node, Floats]]:
        """The (4, 4) motions of submaps and of the nodes from that travel on, if the camera moves by a (6,) twist.

        Steps that were registered take little of it, so rooms keep their shape and corridors bend. But while odometry
        was taken as it is, each room came to lie at the mean of its drift.
        """
        nodes = self.since(since)
        first = self.nodes[max(len(self.nodes) - len(nodes) - 1, 0)] if self.nodes else drift
        travel, unregistered = np.array([(each.travel, each.unregistered) for each in (first, *nodes, drift)]).T
        if drift.is_estimated:
            marks = np.minimum.accumulate(unregistered[::-1])[::-1]  # a loop that is closed already moves as one
            motions = _shared(twist, nodes, (marks - unregistered[0]).clip(0), drift.eye)
            return self.of_submaps(motions), motions
        rooms = _rooms(travel, unregistered)
        means = (np.bincount(rooms, travel) / np.bincount(rooms))[rooms]
        of_rooms = _shared(twist, nodes, np.append(means[:-1], travel[-1]) - travel[0], drift.eye)
        return self.of_submaps(of_rooms), _shared(twist, nodes, travel - travel[0], drift.eye)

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


def _rooms(travel: Floats, unregistered: Floats) -> Ints:
    """(N,) numbers from 0 for places in a row, which stay the same for as long as the steps were registered."""
    return np.append(0, np.cumsum(np.diff(unregistered) > np.diff(travel) / 2 + LEAST_CORRIDOR))


def _shared(twist: Floats, nodes: Sequence[Node], marks: Floats, eye: Floats) -> dict[Node, Floats]:
    """Each step takes its share of the turn about its own place, and then of the shift that is left.

    (N + 2,) `marks` grow with the share, from the start of the stretch through the nodes to the camera's `eye`.
    """
    shares, motion, motions = marks[1:] / max(marks[-1], 1e-9), np.eye(4), []
    for place, step in zip([*(each.given[:3, 3] for each in nodes), eye], np.diff(shares, prepend=0), strict=True):
        motion = pose.from_twist_at(np.r_[step * twist[:3], 0, 0, 0], pose.apply(motion, place)) @ motion
        motions.append(motion)
    shifted = np.array(motions)
    shifted[:, :3, 3] += shares[:, None] * (eye + twist[3:] - pose.apply(motion, eye))
    return dict(zip(nodes, shifted[:-1], strict=True))


def correction_at(path: Sequence[tuple[int, Floats]], stamp: int) -> Floats:
    """That of the path's pose which is nearest in time."""
    row = bisect_left(path, stamp, key=lambda each: each[0])
    return min(path[max(row - 1, 0) : row + 1], key=lambda each: abs(each[0] - stamp))[1]
