"""Poses each frame in the map, and decides what a correction by the robot's localiser means for the map."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS, Correction, Frame
from splatscout_ros.mapping.localization.relocalizer import Observation, Relocalizer
from splatscout_ros.mapping.localization.scans import Posed, compare
from splatscout_ros.mapping.localization.trajectory import Trajectory, correction_at
from splatscout_ros.mapping.registration.nodes import Fix, Node, is_firm
from splatscout_ros.mapping.registration.registrar import Registrar
from splatscout_ros.mapping.submaps.working_set import WorkingSet

CONTRADICTED = "the depth contradicts the map at the robot's pose, so nothing is fused; give the localiser its pose"
UNCONFIRMED = "no depth confirms the robot's pose yet, so nothing is fused; point the camera at a mapped place"

type Move = Callable[[Mapping[int, Floats], Mapping[Node, Floats]], None]
"""Moves submaps by their number, and the nodes that the pose graph still holds."""


@dataclass(frozen=True)
class LocalizationConfig:
    """Offsets are in metres at the camera, with `lever` for each radian."""

    lever: float = 2.0
    small: float = 0.12
    """The offset up to which a correction is a fix, which the pose graph weighs against the frames."""
    noise: float = 0.04
    """The offset that needs no travel to explain it."""
    jitters: float = 3.0
    """So many times the usual correction is small too."""
    most_drift: float = 0.1
    """The most offset that a metre of travel explains."""
    usual_drift: float = 0.04
    """A correction is spread over at least as much travel as it takes to drift so far at this rate."""
    revisit: float = 3.0
    """Metres of travel after which keyframes are of an earlier visit."""
    loop: tuple[float, float] = 3.0, 10.0
    """A loop comes back to within the first of these metres, after more than the second."""
    node_gap: float = 0.3
    """Metres of travel after which a fix gets a node of its own, and the map is searched again."""
    settled: tuple[int, float] = 10, 5.0
    """A localiser that has made so many small corrections, over so many metres, has had the right pose."""
    patience: tuple[float, float] = 5.0, 30.0
    """Seconds for which a lost robot waits, before it takes a new surface for a cover, or a new place for true."""


class Loss(NamedTuple):
    stamp: int | None
    """Since when. None if a loaded map has yet to be confirmed."""
    odom_from_camera: Floats
    has_jumped: bool = False
    """The localiser has given a new pose since."""


class Localizer:
    def __init__(
        self, registrar: Registrar, submaps: WorkingSet, move: Move, config: LocalizationConfig = LocalizationConfig()
    ) -> None:
        self._registrar, self._drift, self._move, self.config = registrar, registrar.drift, move, config
        self._relocalizer = Relocalizer(registrar, submaps)
        self._trajectory = Trajectory(max(submaps.submaps, default=-1) + 1)
        self.told: Floats | None = None
        """The localiser's last `world_from_odom`. The identity stands for it if the frames have no odometry."""
        self.loss = Loss(None, np.eye(4)) if submaps.submaps else None
        self.fault = ""
        """Why the last frame was held back, unless it is merely that a fixed camera looks past a loaded map."""
        self.restarts = 0
        """Counts the times that earlier frames' poses were outdated."""
        self._weighed: Floats = np.eye(4)
        """The last correction that has been acted on."""
        self._last: dict[str, tuple[Observation, Floats]] = {}
        self._sensor, self._stamp = "", 0
        self._first_number = math.inf
        """Of the track: the frames that odometry has joined since the robot was last lost."""
        self._began = self._gap = self._tied = self._fixed = self._searched = 0.0
        """The travel at which it began, had a gap in its frames, met an earlier visit, had a fix and was searched."""
        self._is_anchored, self._fixes = False, 0
        self.previous: Node | None = None
        """The last node of the track."""
        self._fix: tuple[Floats, float] | None = None
        """One that waits for its frame to be registered, and the deviations by which it surprised."""

    def locate(self, frame: Frame, seen: Observation) -> Floats | None:
        """The frame's `world_from_camera` before registration, or None if it must not be fused."""
        if not self.rides(frame):
            return None if self.loss else frame.camera.world_from_camera
        self._drift.has_odometry, drift = frame.map_from_odom is not None, self._drift
        told = np.eye(4) if frame.map_from_odom is None else frame.map_from_odom
        if self.told is None:
            drift.world_from_odom = self._weighed = told
        self.told, self._sensor, self._stamp = told, frame.sensor, frame.stamp
        drift.advance(frame.sensor, pose.invert(told) @ frame.camera.world_from_camera)
        is_mobile = self._drift.has_odometry or drift.is_estimated
        if is_mobile and not self.loss:
            self._check_continuity(seen)
        self._last[frame.sensor] = seen, drift.odom_from_camera
        self._weigh(told, is_witnessed=True)
        if self.loss:
            self._recover(seen, self.loss, told)
        elif is_mobile and self._registrar.is_correcting:
            self._check_revisit(seen)
        return None if self.loss else drift.world_from_camera

    def rides(self, frame: Frame) -> bool:
        """False for a camera that is fixed in the room, beside others on a moving base."""
        return frame.map_from_odom is not None or not self._drift.has_odometry

    def leap_of(self, frame: Frame) -> Floats:
        """(3,) metres by which a frame's correction shifts the whole map. Zero if some of the map must stay."""
        if frame.map_from_odom is None or self.loss or self._began or self._is_anchored:
            return np.zeros(3)
        return frame.camera.position - frame.corrected(self._weighed).camera.position

    def correct(self, correction: Correction) -> None:
        if self.told is None:
            return
        self.told = correction.map_from_odom
        if correction.odom_from_camera is not None:
            self._drift.advance(self._sensor, correction.odom_from_camera)
        if correction.path and not self.loss:
            self._follow(correction.path)
        else:
            self._weigh(self.told, is_witnessed=False)
        if self._fix and (last := self.previous) and self._is_past(last):
            self._link(self._registrar.waypoint(self._stamp, last))
        self._attach_fix(is_firm=False)

    def note(self, node: Node, is_kept: bool) -> None:
        """Take in a frame once it is registered and has its submap."""
        config, drift = self.config, self._drift
        self._first_number = min(self._first_number, node.number)
        earlier_visit = max(self._trajectory.number_at(drift.travel - config.revisit), self._first_number)
        if is_firm([edge.constraint for edge in node.edges if edge.earlier.number < min(earlier_visit, node.number)]):
            self._tied = drift.travel
            self._is_anchored |= any(edge.earlier.number < self._first_number for edge in node.edges)
        if is_kept or not self.previous or self._is_past(self.previous):
            if drift.is_estimated and not is_kept:
                self._registrar.append(node)
            self._link(node)
        self._attach_fix(node.is_firm)

    def _attach_fix(self, is_firm: bool) -> None:
        """Give the pose graph the fix that waits, on its last node. Registration leads there better than odometry."""
        drift, node, fix, self._fix = self._drift, self.previous, self._fix, None
        if fix is None or node is None:
            return
        if is_firm:
            node.add_fix(fix[0] @ pose.invert(drift.world_from_odom) @ node.given, np.zeros(6))
        else:
            node.add_fix(fix[0] @ node.odometry, drift.pending)
        self._registrar.note_fix(fix[1])

    def _link(self, node: Node) -> None:
        drift = self._drift
        node.previous, node.step, drift.pending = self.previous, drift.pending, np.zeros(6)
        node.travel, node.unregistered = drift.travel, drift.unregistered
        if self.told is not None and not (self.previous and self._drift.has_odometry):
            node.add_fix(self.told @ node.odometry, np.zeros(6))
        self._trajectory.nodes.append(node)
        self.previous = node

    def _check_continuity(self, seen: Observation) -> None:
        """A frame that fits neither the one before it nor the map was taken somewhere else."""
        drift, limits, fit = self._drift, self._relocalizer.config, math.nan
        here = Posed(seen.scan, drift.world_from_camera)
        if self._sensor in self._last:
            last, odom_from_camera = self._last[self._sensor]
            fit = compare(here, Posed(last.scan, drift.world_from_odom @ odom_from_camera)).fit
        if fit >= limits.contradicts:
            return
        references = self._relocalizer.references(seen, here.world_from_camera)
        with_map = self._relocalizer.agreement(seen, here.world_from_camera, references).fit
        if not with_map >= limits.contradicts:
            self._gap = drift.travel
            if np.fmin(fit, with_map) < limits.contradicts:
                self.loss = Loss(self._stamp, drift.odom_from_camera)

    def _recover(self, seen: Observation, loss: Loss, told: Floats) -> None:
        drift, limits = self._drift, self._relocalizer.config
        ours, theirs = drift.world_from_camera, told @ drift.odom_from_camera
        for guess in [theirs] if self._size(drift.offset_of(told)) < self.config.small else [theirs, ours]:
            if (found := self._relocalizer.find(seen, guess)) is not None:
                return self._resume(found, is_confirmed=True)
        agreement = self._relocalizer.agreement(seen, theirs, self._relocalizer.references(seen, theirs))
        self.fault = CONTRADICTED if agreement.fit < limits.contradicts else UNCONFIRMED * self._drift.has_odometry
        if loss.stamp is None:
            return None
        waited = [abs(self._stamp - loss.stamp) > each * NANOSECONDS for each in self.config.patience]
        has_stayed = sum(pose.separation(loss.odom_from_camera, drift.odom_from_camera)) < self.config.node_gap
        if waited[0] and has_stayed and agreement.vanished < agreement.occluded / 10 and not loss.has_jumped:
            self._resume(ours, is_confirmed=False)
        elif (waited[1] or loss.has_jumped) and not agreement.fit < limits.agrees:
            self._resume(theirs, is_confirmed=False)
        return None

    def _resume(self, world_from_camera: Floats, is_confirmed: bool) -> None:
        drift = self._drift
        world_from_odom = world_from_camera @ pose.invert(drift.odom_from_camera)
        twist = drift.offset_of(world_from_odom)
        is_drift = is_confirmed and self.previous and self._is_explained(twist, max(self._began, self._tied))
        self.loss, self.fault = None, ""
        if is_drift:
            self._close_loop(twist)
        elif (
            self._drift.has_odometry
            or self._size(pose.twist_at(world_from_odom, world_from_camera[:3, 3])) > self.config.small
        ):
            self._begin_track(world_from_odom, is_confirmed)

    def _begin_track(self, world_from_odom: Floats, is_anchored: bool) -> None:
        drift = self._drift
        drift.restart(world_from_odom)
        drift.is_estimated |= is_anchored and self._registrar.is_correcting
        drift.travel += 1e-6  # so that no node of the last track is at its start
        self._began = self._gap = self._tied = self._fixed = drift.travel
        self._first_number, self._is_anchored, self._fixes, self.previous = math.inf, is_anchored, 0, None
        self.restarts += 1

    def _check_revisit(self, seen: Observation) -> None:
        """Odometry may have drifted further than registration reaches, since this place was last seen."""
        drift, config, relocalizer = self._drift, self.config, self._relocalizer
        if drift.travel - max(self._searched, self._tied) < config.node_gap:
            return
        before = max(self._trajectory.number_at(drift.travel - config.revisit), self._first_number)
        references = relocalizer.references(seen, drift.world_from_camera, before)
        if not relocalizer.agreement(seen, drift.world_from_camera, references).fit < relocalizer.config.agrees_closely:
            return
        self._searched = drift.travel
        if (found := relocalizer.find(seen, drift.world_from_camera, before)) is not None:
            twist = drift.offset_of(found @ pose.invert(drift.odom_from_camera))
            is_loose = self._is_anchored and self._tied == self._began  # what was confirmed may have slid along a wall
            if self._size(twist) > config.noise and (is_loose or self._is_explained(twist, self._tied)):
                self._close_loop(twist)

    def _weigh(self, told: Floats, is_witnessed: bool) -> None:
        """Act on the localiser's correction. `is_witnessed` if a frame has just said whether the robot was moved."""
        if np.array_equal(told, self._weighed):
            return
        drift, config = self._drift, self.config
        step = pose.twist_at(told @ pose.invert(self._weighed), (self._weighed @ drift.odom_from_camera)[:3, 3])
        offset, usual = drift.offset_of(told), config.jitters * self._size(drift.jitter)
        is_small = self._size(step) < max(usual, config.small if self._is_explained(step, self._began) else 0)
        is_settled = self._fixes >= config.settled[0] and drift.travel - self._began > config.settled[1]
        if self.loss:
            self.loss = self.loss._replace(has_jumped=self.loss.has_jumped or not is_small)
        elif self._size(offset) < max(usual, config.small if self._fixes else config.noise):
            self._take_fix(told, step if is_small else np.zeros(6))
        elif is_small:
            if drift.travel - self._tied > config.revisit or self._tied == self._began:
                self._take_fix(told, step)
        elif self._is_explained(offset, max(self._began, self._tied)):
            self._close_loop(offset)
            self._take_fix(told, np.zeros(6))
        elif is_settled and not is_witnessed:
            return
        else:
            self._jump(told, self._gap if is_settled else self._began)
        self._weighed = told

    def _take_fix(self, told: Floats, step: Floats) -> None:
        drift = self._drift
        slip = drift.slip(step)
        if not self._registrar.is_correcting:
            drift.world_from_odom = told
            return
        drift.is_estimated = True
        stretch = [each for each in self._trajectory.since(self._fixed) if each.travel > self._fixed]
        shares = np.diff([self._fixed, *(each.travel for each in stretch)]) / max(drift.travel - self._fixed, 1e-9)
        for each, share in zip(stretch, shares, strict=True):
            each.step = each.step + share * slip
        drift.pending = drift.pending + (1 - shares.sum()) * slip
        self._fixed, self._fixes = drift.travel, self._fixes + 1
        self._fix = told, float(np.abs(drift.offset_of(told) / drift.fix_error).max())
        drift.observe(told, slip)

    def _close_loop(self, twist: Floats) -> None:
        """The camera is off by a (6,) twist that it drifted by. The stretch that it drifted in moves with it."""
        drift, config = self._drift, self.config
        reach, length = config.loop
        loop = self._trajectory.last_visit(drift.eye + twist[3:], reach, drift.travel - length)
        if self._is_explained(twist, self._fixed):
            since = max(self._fixed, loop if math.isfinite(loop) else 0.0)
        else:
            since = min(drift.travel - self._size(twist) / config.usual_drift, loop)
        motions = self._trajectory.spread(twist, max(since, self._began, self._tied), drift)
        self._apply(self._trajectory.of_submaps(motions), motions)
        drift.restart(pose.from_twist_at(twist, drift.eye) @ drift.world_from_odom)
        drift.pending = drift.pending + twist**2
        drift.is_estimated = self._registrar.is_correcting

    def _jump(self, told: Floats, since: float) -> None:
        """The localiser has given a pose that travel does not explain."""
        drift = self._drift
        seen, odom_from_camera = self._last[self._sensor]
        if self._is_anchored or (self._tied > since and drift.travel - self._began > self.config.loop[1]):
            if (found := self._relocalizer.find(seen, told @ odom_from_camera)) is not None:
                return self._begin_track(found @ pose.invert(odom_from_camera), is_anchored=True)
            if drift.travel - self._tied < self.config.revisit:
                return None  # the depth has just shown where the robot is
            since = max(since, self._tied + 1e-6)
        motion = told @ pose.invert(drift.world_from_odom)
        motions = dict.fromkeys(self._trajectory.since(since), motion)
        self._apply(self._trajectory.of_submaps(motions), motions)
        if since <= self._began:
            drift.world_from_odom = told
            return None
        for node in motions:
            node.edges[:] = [edge for edge in node.edges if edge.earlier in motions]
            node.previous = node.previous if node.previous in motions else None
        return self._begin_track(told, is_anchored=False)

    def _follow(self, path: Sequence[tuple[int, Floats]]) -> None:
        drift, submaps = self._drift, self._trajectory.fit_to(path)
        if self.previous:
            drift.restart(submaps.get(self.previous.submap, np.eye(4)) @ drift.world_from_odom)
        self._apply(submaps, {each: submaps[each.submap] for each in self._registrar.window if each.submap in submaps})
        for node in self._registrar.window:
            if node.stamp >= path[0][0]:
                node.fixes = [Fix(correction_at(path, node.stamp) @ node.odometry, np.zeros(6))]
        drift.is_estimated = self._registrar.is_correcting
        self._registrar.note_fix(math.inf)
        self._weighed = path[-1][1] if self.told is None else self.told

    def _apply(self, submaps: Mapping[int, Floats], nodes: Mapping[Node, Floats]) -> None:
        self._move(submaps, {each: nodes.get(each, np.eye(4)) for each in self._registrar.window})
        self.restarts += 1

    def _is_past(self, node: Node) -> bool:
        """Whether the pose graph needs a newer node than that."""
        has_left = self._drift.is_estimated and node not in self._registrar.window
        return has_left or self._drift.travel - node.travel > self.config.node_gap

    def _size(self, twist: Floats) -> float:
        return math.hypot(np.linalg.norm(twist[3:]), self.config.lever * np.linalg.norm(twist[:3]))

    def _is_explained(self, twist: Floats, since: float) -> bool:
        return self._size(twist) < self.config.noise + self.config.most_drift * (self._drift.travel - since)
