"""Decides what a correction by the robot's localiser means for the map: a fix, a loop closure or a jump."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.localization.track import LocalizationConfig, Track
from splatscout_ros.mapping.localization.trajectory import Trajectory, correction_at
from splatscout_ros.mapping.registration.nodes import Fix, Node, is_firm
from splatscout_ros.mapping.registration.registrar import Registrar

type Move = Callable[[Mapping[int, Floats], Mapping[Node, Floats]], None]
"""Moves submaps by their number, and the nodes that the pose graph still holds."""
type Find = Callable[[Floats], tuple[Floats, int] | None]
"""The `world_from_odom` near a guess that the last frame and a keyframe confirm, and its number, if there is one."""

APART = 1e-6  # metres of travel between two tracks


class Corrector:
    def __init__(self, registrar: Registrar, trajectory: Trajectory, move: Move, config: LocalizationConfig) -> None:
        self._registrar, self._drift, self._trajectory = registrar, registrar.drift, trajectory
        self._move, self.config, self.track = move, config, Track()
        self.weighed: Floats = np.eye(4)
        """The last `world_from_odom` of the localiser's that has been acted on."""
        self.epoch = 0
        """Counts the times that the poses of earlier frames were outdated."""
        self._fix: tuple[Floats, float] | None = None
        """One that waits for its frame to be registered, and the deviations by which it surprised."""

    @property
    def earlier_visits(self) -> float:
        """The number below which keyframes are of one."""
        return max(self._trajectory.number_at(self._drift.travel - self.config.revisit), self.track.first_number)

    def explains(self, twist: Floats, since: float) -> bool:
        return self.config.explains(self._drift.travel - since, twist)

    def is_small(self, told: Floats) -> bool:
        """Whether that `world_from_odom` follows on from the last as the localiser's usual ones do."""
        step = self._step_to(told)
        return self.config.size(step) < max(self._usual, self.config.small * self.explains(step, self.track.start))

    def weigh(self, told: Floats, find: Find, is_witnessed: bool) -> None:
        """Act on a `world_from_odom`. `is_witnessed` if a frame has just shown that the robot was not carried off."""
        if np.array_equal(told, self.weighed):
            return
        drift, config, track = self._drift, self.config, self.track
        offset, is_small = drift.offset_of(told), self.is_small(told)
        is_settled = track.fixes >= config.settled[0] and drift.travel - track.start > config.settled[1]
        if config.size(offset) < max(self._usual, config.small if track.fixes else config.noise):
            self._take_fix(told, self._step_to(told) * is_small)
        elif is_small:
            if not self._is_held:
                self._take_fix(told, self._step_to(told))
        elif self._is_drift(told, find):
            self._close_loop(
                offset, self._trajectory.first_visit(drift.eye + offset[3:], config.loop[0], track.anchored)
            )
            self._take_fix(told, np.zeros(6))
        elif is_settled and not is_witnessed:
            return
        else:
            self._jump(told, track.gap if is_settled else track.start, find)
        self.weighed = told

    def _close_loop(self, twist: Floats, visit: Node | None) -> None:
        """The camera has drifted by a (6,) twist, perhaps since an earlier `visit`. That stretch moves with it."""
        drift, config, track = self._drift, self.config, self.track
        if self.explains(twist, track.fixed):
            since = track.fixed
        else:
            since = drift.travel - config.size(twist) / config.usual_drift
        if visit and drift.is_estimated and config.explains(drift.unregistered - visit.unregistered, twist):
            since = max(since, visit.travel) if since == track.fixed else visit.travel
        self._spread(twist, max(since, track.anchored))

    def revisit(self, twist: Floats, keyframe: int) -> None:
        """The keyframe of that number shows the camera to be off by a (6,) twist, and its room does not move."""
        visit, track = self._trajectory.node_at(keyframe), self.track
        since = max(track.anchored, self._trajectory.end_of_room(visit) if visit else 0.0)
        is_noise = track.fixes and self.config.size(twist) < max(self._usual, self.config.small)
        self._spread(twist, max(since, track.fixed) if is_noise or self.explains(twist, track.fixed) else since)

    def follow(self, path: Sequence[tuple[int, Floats]], told: Floats) -> None:
        """Take an optimised path, as in `Correction`, in place of all earlier fixes."""
        drift, window, last = self._drift, self._registrar.window, self.track.last
        fits = self._trajectory.fit_to(path).items()
        submaps = {
            number: motion for number, (motion, twist) in fits if self.config.size(twist) > self.config.least_move
        }
        if last and last.submap in submaps:
            drift.restart(submaps[last.submap] @ drift.world_from_odom)
        if submaps:
            self._apply(submaps, {each: submaps[each.submap] for each in window if each.submap in submaps})
        for node in (each for each in window if each.stamp >= path[0][0]):
            node.fixes = [Fix(correction_at(path, node.stamp) @ node.odometry, np.zeros(6))]
        drift.is_estimated, self.weighed = self._registrar.is_correcting, told
        self._registrar.note_fix(math.inf)

    def begin_track(self, world_from_odom: Floats, is_anchored: bool) -> None:
        drift = self._drift
        drift.restart(world_from_odom)
        drift.travel += APART
        self.track, self.epoch = Track(drift.travel, is_anchored), self.epoch + 1

    def note(self, node: Node, is_kept: bool) -> None:
        """Take in a frame once it is registered and has its submap."""
        drift, track = self._drift, self.track
        track.first_number = min(track.first_number, node.number)
        before = min(self.earlier_visits, node.number)
        if is_firm([edge.constraint for edge in node.edges if edge.earlier.number < before]):
            track.tied = drift.travel + APART
            if (oldest := min(edge.earlier.number for edge in node.edges)) < track.first_number:
                track.is_anchored, track.anchored = True, track.tied
            elif visit := self._trajectory.node_at(oldest):
                drift.unregistered = min(drift.unregistered, visit.unregistered)
        is_needed = not track.last or track.last.submap != node.submap or self._is_past(track.last)
        if is_kept or (is_needed and drift.may_drift):
            if not is_kept:
                self._registrar.append(node)
            self._link(node)
        self._attach_fix(node.is_firm)

    def note_no_frame(self, stamp: int) -> None:
        if self._fix and (last := self.track.last) and self._is_past(last):
            self._link(self._registrar.waypoint(stamp, last))
        self._attach_fix(is_firm=False)

    @property
    def _usual(self) -> float:
        return self.config.jitters * self.config.size(self._drift.jitter)

    @property
    def _is_held(self) -> bool:
        """Whether the depth has just shown where the robot is, and so outranks the localiser."""
        return self.track.was_tied and self._drift.travel - self.track.tied < self.config.revisit

    def _is_drift(self, told: Floats, find: Find) -> bool:
        """Whether travel explains a correction. If fixes have come all along, the map must bear it out."""
        offset, track = self._drift.offset_of(told), self.track
        if self.explains(offset, max(min(track.fixed, track.tied), track.anchored)):
            return True
        is_near = self.config.size(offset) < self.config.loop[0]
        return is_near and self.explains(offset, track.anchored) and find(told) is not None

    def _step_to(self, told: Floats) -> Floats:
        return pose.twist_at(told @ pose.invert(self.weighed), (self.weighed @ self._drift.odom_from_camera)[:3, 3])

    def _is_past(self, node: Node) -> bool:
        return node not in self._registrar.window or self._drift.travel - node.travel > self.config.node_gap

    def _link(self, node: Node) -> None:
        drift = self._drift
        node.previous, node.step, drift.pending = self.track.last, drift.pending, np.zeros(6)
        node.travel, node.unregistered = drift.travel, drift.unregistered
        if not self.track.last:
            node.add_fix(self.weighed @ node.odometry, np.zeros(6))
        self._trajectory.nodes.append(node)
        self.track.last = node

    def _take_fix(self, told: Floats, step: Floats) -> None:
        drift, track = self._drift, self.track
        slip = drift.slip(step)
        if not self._registrar.is_correcting:
            drift.world_from_odom = told
            return
        stretch = self._trajectory.since(track.fixed + APART)
        shares = np.diff([track.fixed, *(each.travel for each in stretch)]) / max(drift.travel - track.fixed, APART)
        for each, share in zip(stretch, shares, strict=True):
            each.step = each.step + share * slip
        drift.pending, drift.is_estimated = drift.pending + max(1 - shares.sum(), 0) * slip, True
        track.fixed, track.fixes = drift.travel, track.fixes + 1
        self._fix = told, float(np.abs(drift.offset_of(told) / drift.fix_error).max())
        drift.observe(told, slip)

    def _attach_fix(self, is_firm: bool) -> None:
        """Give the pose graph the fix that waits, on its last node. Registration leads there better than odometry."""
        drift, node, fix, self._fix = self._drift, self.track.last, self._fix, None
        if fix is None or node is None:
            return
        if is_firm:
            node.add_fix(fix[0] @ pose.invert(drift.world_from_odom) @ node.given, np.zeros(6))
        else:
            node.add_fix(fix[0] @ node.odometry, drift.pending)
        self._registrar.note_fix(fix[1])

    def _jump(self, told: Floats, since: float, find: Find) -> None:
        """The localiser gives a pose that travel does not explain. The frames from that travel on were misplaced."""
        drift, track = self._drift, self.track
        if track.is_anchored or (track.tied > since and drift.travel - track.start > self.config.loop[1]):
            if (found := find(told)) is not None:
                self.begin_track(found[0], is_anchored=True)
            if found is not None or self._is_held:
                return
            since = max(since, track.tied + APART)
        motions = dict.fromkeys(self._trajectory.since(since), told @ pose.invert(drift.world_from_odom))
        self._apply(self._trajectory.of_submaps(motions), motions)
        if since <= track.start:
            drift.world_from_odom = told
            return
        for node in motions:
            node.edges = [edge for edge in node.edges if edge.earlier in motions]
            node.previous = node.previous if node.previous in motions else None
        self.begin_track(told, is_anchored=False)

    def _spread(self, twist: Floats, since: float) -> None:
        self._apply(*self._trajectory.spread(twist, since, drift := self._drift))
        drift.restart(pose.from_twist_at(twist, drift.eye) @ drift.world_from_odom)
        drift.pending = drift.pending + twist**2

    def _apply(self, submaps: Mapping[int, Floats], nodes: Mapping[Node, Floats]) -> None:
        self._move(submaps, {each: nodes.get(each, np.eye(4)) for each in self._registrar.window})
        self.epoch += 1
