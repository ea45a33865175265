"""Poses each frame in the map, and holds frames back while their depth says that the robot is somewhere else."""

import math
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS, Correction, Frame
from splatscout_ros.mapping.localization.corrector import Corrector, Move
from splatscout_ros.mapping.localization.relocalizer import Observation, Relocalizer
from splatscout_ros.mapping.localization.scans import Posed, compare
from splatscout_ros.mapping.localization.track import LocalizationConfig
from splatscout_ros.mapping.localization.trajectory import Trajectory
from splatscout_ros.mapping.registration.nodes import DEPTH
from splatscout_ros.mapping.registration.registrar import Registrar
from splatscout_ros.mapping.submaps.working_set import WorkingSet

CONTRADICTED = (
    "the depth contradicts the map at the robot's pose, so nothing is fused; give the localiser its pose or, "
    "if the room has changed, show the camera a place that has not, or reset the map"
)
UNCONFIRMED = "no depth confirms the robot's pose yet, so nothing is fused; point the camera at a mapped place"


class Loss(NamedTuple):
    stamp: int | None
    """Since when. None if a loaded map has yet to be confirmed."""
    odom_from_camera: Floats
    has_jumped: bool = False
    """The localiser has given a new pose since."""


class Localizer:
    def __init__(
        self, registrar: Registrar, submaps: WorkingSet, move: Move, config: LocalizationConfig | None = None
    ) -> None:
        config = config or LocalizationConfig()
        self._registrar, self._drift, self.config = registrar, registrar.drift, config
        self._relocalizer = Relocalizer(registrar, submaps)
        self.corrector = Corrector(registrar, Trajectory(max(submaps.submaps, default=-1) + 1), move, config)
        self.told: Floats | None = None
        """The localiser's last `world_from_odom`. The identity stands for it if the frames have no odometry."""
        self.loss = Loss(None, np.eye(4)) if submaps.submaps else None
        self.fault = ""
        """Why the last frame was held back."""
        self._last: dict[str, tuple[Observation, Floats]] = {}
        """Each camera's last frame, and its `odom_from_camera`."""
        self._sensor, self._stamp, self._searched = "", 0, 0.0
        self._suspected: Floats | None = None
        """The `world_from_odom` that the last frame was found at. It counts once the next bears it out."""

    @property
    def is_lost(self) -> bool:
        """A fixed camera that merely looks past a loaded map is not."""
        return self.fault == CONTRADICTED or (bool(self.fault) and self._drift.has_odometry)

    def rides(self, frame: Frame) -> bool:
        """False for a camera that is fixed in the room, beside others on a moving base."""
        return frame.map_from_odom is not None or not self._drift.has_odometry

    def leap_to(self, told: Floats) -> Floats:
        """(3,) metres by which a `world_from_odom` shifts the whole map. Zero if some of the map must stay."""
        track, eye = self.corrector.track, self._drift.odom_from_camera[:3, 3]
        if not self._drift.has_odometry or self.loss or track.start or track.is_anchored:
            return np.zeros(3)
        return pose.apply(told, eye) - pose.apply(self.corrector.weighed, eye)

    def locate(self, frame: Frame, seen: Observation) -> Floats | None:
        """The frame's `world_from_camera` before registration, or None if it must not be fused."""
        if not self.rides(frame):
            return None if self.loss else frame.camera.world_from_camera
        drift, told = self._drift, np.eye(4) if frame.map_from_odom is None else frame.map_from_odom
        if self.told is None or drift.has_odometry != (frame.map_from_odom is not None):
            self._start(told, frame.map_from_odom is not None)
        self.told, self._sensor, self._stamp = told, frame.sensor, frame.stamp
        drift.advance(frame.sensor, pose.invert(told) @ frame.camera.world_from_camera)
        follows_on = not drift.may_drift or bool(self.loss) or self._check_continuity(seen)
        self._last[frame.sensor] = seen, drift.odom_from_camera
        self._hear(told, is_witnessed=True)
        if self.loss:
            self._suspected = None
            self._recover(seen, self.loss, told)
        elif drift.may_drift and self._registrar.is_correcting:
            self._check_revisit(seen, follows_on)
        if self.loss:
            return None
        return drift.world_from_camera if self._suspected is None else self._suspected @ drift.odom_from_camera

    def correct(self, correction: Correction) -> None:
        if not self._drift.has_odometry:
            return
        self.told = correction.map_from_odom
        if correction.odom_from_camera is not None:
            self._drift.advance(self._sensor, correction.odom_from_camera)
        if correction.path and not self.loss:
            self.corrector.follow(correction.path, self.told)
        else:
            self._hear(self.told, is_witnessed=False)
        self.corrector.note_no_frame(self._stamp)

    def _start(self, told: Floats, has_odometry: bool) -> None:
        if self.told is not None:
            self.corrector.begin_track(told, is_anchored=False)
        self._drift.start(told, has_odometry)
        self.corrector.weighed = told

    def _hear(self, told: Floats, is_witnessed: bool) -> None:
        if not self.loss:
            self.corrector.weigh(told, self._find_last, is_witnessed)
        elif not np.array_equal(told, self.corrector.weighed):
            self.loss = self.loss._replace(has_jumped=self.loss.has_jumped or not self.corrector.is_small(told))
            self.corrector.weighed = told

    def _find_last(self, world_from_odom: Floats, before: float = math.inf) -> tuple[Floats, int] | None:
        seen, odom_from_camera = self._last[self._sensor]
        found = self._relocalizer.find(seen, world_from_odom @ odom_from_camera, before)
        return found and (found[0] @ pose.invert(odom_from_camera), found[1])

    def _check_continuity(self, seen: Observation) -> bool:
        """Whether a frame fits the one before it. If it does not fit the map either, it was taken somewhere else."""
        drift, least, fit = self._drift, self._relocalizer.config.contradicts, math.nan
        if self._sensor in self._last:
            last, odom_from_camera = self._last[self._sensor]
            before = Posed(last.scan, drift.world_from_odom @ odom_from_camera)
            if (fit := compare(Posed(seen.scan, drift.world_from_camera), before).fit) >= least:
                return True
        with_map = self._relocalizer.agreement_at(seen, drift.world_from_camera).fit
        if not with_map >= least:
            self.corrector.track.gap = drift.travel
            if np.fmin(fit, with_map) < least:
                self.loss = Loss(self._stamp, drift.odom_from_camera)
        return False

    def _check_revisit(self, seen: Observation, follows_on: bool) -> None:
        """Odometry may have drifted further than registration reaches, since this place was last seen."""
        drift, corrector, track = self._drift, self.corrector, self.corrector.track
        suspected, self._suspected = self._suspected, None
        if follows_on and suspected is None:
            if drift.travel - max(self._searched, track.tied) < self.config.node_gap:
                return
            agreement = self._relocalizer.agreement_at(seen, drift.world_from_camera, corrector.earlier_visits)
            if not agreement.fit < self._relocalizer.config.agrees_closely:
                return
        self._searched = drift.travel
        if (found := self._find_last(drift.world_from_odom, corrector.earlier_visits)) is None:
            return
        twist, may_have_slid = drift.offset_of(found[0]), track.is_anchored and not track.was_tied
        if not (self._is_unusual(twist) and (may_have_slid or corrector.explains(twist, track.tied))):
            return
        size = self.config.size
        if not follows_on or (suspected is not None and size(drift.offset_of(suspected) - twist) < size(twist) / 3):
            corrector.revisit(twist, found[1])
        elif suspected is None:
            self._suspected = found[0]

    def _is_unusual(self, twist: Floats) -> bool:
        """Whether an offset is more than one frame's pose errs by."""
        turn, shift = self._registrar.calibration.errors[DEPTH]
        usual = self.config.size(np.array([turn, 0, 0, shift, 0, 0]))
        least = self.config.noise if self._drift.is_estimated else self.config.overrules
        return self.config.size(twist) > max(least, self.config.jitters * usual)

    def _recover(self, seen: Observation, loss: Loss, told: Floats) -> None:
        drift, config, limits = self._drift, self.config, self._relocalizer.config
        guesses = [told] if config.size(drift.offset_of(told)) < config.small else [told, drift.world_from_odom]
        if found := next(filter(None, map(self._find_last, guesses)), None):
            self._resume(*found)
            return
        agreement = self._relocalizer.agreement_at(seen, told @ drift.odom_from_camera)
        self.fault = CONTRADICTED if agreement.fit < limits.contradicts else UNCONFIRMED
        if loss.stamp is None:
            return
        waited = [abs(self._stamp - loss.stamp) > each * NANOSECONDS for each in config.patience]
        has_stayed = sum(pose.separation(loss.odom_from_camera, drift.odom_from_camera)) < config.node_gap
        if waited[0] and has_stayed and agreement.is_cover and not loss.has_jumped:
            self._resume(drift.world_from_odom)
        elif (waited[1] or loss.has_jumped) and not agreement.fit < limits.agrees:
            self._resume(told)

    def _resume(self, world_from_odom: Floats, keyframe: int | None = None) -> None:
        """At a pose that the keyframe of that number confirms, or none does."""
        drift, corrector, twist = self._drift, self.corrector, self._drift.offset_of(world_from_odom)
        self.loss, self.fault = None, ""
        if keyframe is not None and corrector.track.last and corrector.explains(twist, corrector.track.tied):
            if self._is_unusual(twist):
                corrector.revisit(twist, keyframe)
            return
        if not (drift.has_odometry or self._is_unusual(drift.offset_of(corrector.weighed) - twist)):
            world_from_odom = corrector.weighed
        corrector.begin_track(world_from_odom, is_anchored=keyframe is not None)
