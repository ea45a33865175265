"""Keeps the map as frames arrive."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.mapping import change, fusion
from splatscout_ros.mapping.accuracy import Accuracy, AccuracyEstimator
from splatscout_ros.mapping.depth import cleaned, in_range, measure
from splatscout_ros.mapping.frame_log import FrameLog
from splatscout_ros.mapping.keyframe import Keyframe, thumbnail_of
from splatscout_ros.mapping.localization.localizer import Localizer
from splatscout_ros.mapping.localization.relocalizer import Observation
from splatscout_ros.mapping.localization.scans import Scan
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH, Node
from splatscout_ros.mapping.registration.pyramid import build_pyramid
from splatscout_ros.mapping.registration.registrar import Registered, Registrar
from splatscout_ros.mapping.snapshot import MapSnapshot, origin_near
from splatscout_ros.mapping.submaps.working_set import WorkingSet
from splatscout_ros.mapping.trail import Insertion, Trail, label_keyframes
from splatscout_ros.sensors.self_filter.learning import FixtureFilter
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.threads import side_by_side

WIDEST = 10_000.0  # metres from a map's origin. Gaussians are float32, whose steps are a millimetre there


class Mapper:
    """Continues from a snapshot. Not thread-safe, but its snapshots are."""

    def __init__(self, settings: MapSettings, start: MapSnapshot) -> None:
        self._settings, self._state = settings, start
        self._current = True  # whether `_state` holds the submaps as they are
        self._submaps = WorkingSet(settings, start.submaps)
        self.registrar = Registrar(settings.steady_poses)
        self.localizer = Localizer(self.registrar, self._submaps, self._move)
        self._corrector, self.log = self.localizer.corrector, FrameLog()
        self._without_fixtures, self._trail = FixtureFilter(), Trail()
        self._turns: dict[str, int] = {}
        self._estimator = AccuracyEstimator(settings.depth_noise)

    def snapshot(self) -> MapSnapshot:
        if not self._current:
            self._state, self._current = replace(self._state, submaps=self._submaps.freeze()), True
        return self._state

    def add(self, frame: Frame, depth: Floats) -> bool:
        """Register and fuse `frame` with `depth` as its depth, and say whether it became a keyframe."""
        # Pixels are taken in order, so a camera is first turned as if mounted upright: its map is then the same.
        turns = self._turns.setdefault(frame.sensor, frame.camera.turns_to_upright)
        frame, depth, learnt = self._without_fixtures(self._in_world(frame), depth)
        if learnt:
            self._trail.erase(learnt, self._submaps)
            label_keyframes(learnt, self._submaps.database, self.registrar, turns)
        frame = frame.turned(turns)
        depth = in_range(np.ascontiguousarray(np.rot90(depth, turns)), self._settings)
        k = frame.camera.intrinsics.resized(*depth.shape[::-1])
        noise = self._estimator.depth_noise(depth, k.fx)
        measured = cleaned(depth, k.fx, noise)
        small = thumbnail_of(measured) / np.float32(self.registrar.calibration.depth_gain)
        scan = Scan(k.resized(*small.shape[::-1]), small, Accuracy(noise, self._estimator.misfit(None)))
        seen = Observation(build_pyramid(frame.camera.intrinsics, frame.color, measured), scan)
        if (world_from_camera := self.localizer.locate(frame, seen)) is None:
            held = replace(frame.camera, world_from_camera=self.registrar.drift.world_from_camera)
            self.log.hold(replace(frame, camera=held, depth=measured), self._corrector.epoch)
            self._leave_behind()
            return False
        self._submaps.approach(bounds := seen.bounds(world_from_camera))
        frame = replace(frame, camera=Camera(frame.camera.intrinsics, world_from_camera))
        keyframes, rides = self._submaps.database.keyframes, self.localizer.rides(frame)
        registered = self.registrar.register(frame, seen.pyramid, keyframes, self._state.revision + 1, rides)
        registered.node.submap = self._submaps.home_of(registered.node, self._corrector.track.last is not None)
        accuracy = Accuracy(noise, self._estimator.misfit(registered.misfit), self.registrar.uncertainty)
        is_kept = self._fuse(frame, measured, registered, accuracy, bounds)
        if rides:
            self._corrector.note(registered.node, is_kept)
        self._optimize({registered.node: np.eye(4)} if is_kept else {})
        self._leave_behind()
        return is_kept

    def correct(self, correction: Correction) -> None:
        self._follow_leap(correction.map_from_odom)
        self.localizer.correct(correction.moved(pose.invert(self._state.frame_from_world)))
        if self._optimize({}):
            self._changed()

    def localization(self) -> Localization:
        localizer, drift, errors = self.localizer, self.registrar.drift, self.registrar.calibration.errors[DEPTH]
        told = np.eye(4) if localizer.told is None else localizer.told
        beliefs = told, drift.world_from_odom, drift.is_estimated, drift.has_odometry
        recent = self.log.recent(self._corrector.epoch)
        return Localization(*beliefs, localizer.fault, localizer.is_lost, recent, drift.eye, errors)

    def rewrite(self, number: int, edit: Callable[[np.ndarray, int], tuple[np.ndarray, int]]) -> None:
        """Replace a submap's records in the world, and the next unused id, with what `edit` makes of them."""
        self.snapshot()
        self._changed(next_id=self._submaps.rewrite(number, edit, self._state.next_id))

    def _follow_leap(self, map_from_odom: Floats | None) -> None:
        """The map's origin goes with a localiser that first gives its pose in UTM."""
        if map_from_odom is not None:
            leap = self.localizer.leap_to(pose.invert(self._state.frame_from_world) @ map_from_odom)
            if np.abs(leap).max() > pose.FAR:
                self._changed(origin=tuple((self._state.origin + leap).tolist()))

    def _in_world(self, frame: Frame) -> Frame:
        """A map's origin is near its first frame."""
        if not self._submaps.submaps:
            self._state = replace(self._state, origin=origin_near(frame.camera.position))
        self._follow_leap(frame.map_from_odom)
        distance = np.abs(frame.camera.position - self._state.origin).max()
        if distance > WIDEST and not self.localizer.loss:
            raise UnusableFrameError(
                "too far from the map",
                f"the frame {frame.name} is {distance:.3g} m from where the map began, and a map keeps its precision "
                f"only within {WIDEST:g} m; give poses in metres, or start another map",
            )
        return frame.moved(pose.invert(self._state.frame_from_world)) if any(self._state.origin) else frame

    def _fuse(self, frame: Frame, measured: Floats, registered: Registered, accuracy: Accuracy, bounds: Floats) -> bool:
        node, database, turns = registered.node, self._submaps.database, self._turns[frame.sensor]
        frame = replace(frame, camera=replace(frame.camera, world_from_camera=node.poses[COLOR]))
        depth = measured / np.float32(self.registrar.calibration.depth_gain)
        camera = Camera(frame.camera.intrinsics.resized(*depth.shape[::-1]), node.poses[DEPTH])
        from_depth = replace(frame, camera=Camera(frame.camera.intrinsics, node.poses[DEPTH]), depth=depth)
        seen = measure(frame, depth, camera, accuracy, self._settings.min_spacing)
        covered, vanished = np.zeros((2, *depth.shape), bool), np.zeros((3, *depth.shape), np.float32)

        def update(local: Camera, chunk: np.ndarray) -> int:
            return fusion.update_surfels(chunk, seen.from_(local), covered, vanished)

        def grow() -> int:
            new = fusion.insert_surfels(seen, covered, self._state.next_id)
            self._submaps.add(node.submap, new, bounds, node.number)
            return len(new)

        def photograph() -> bool:
            gone, age = change.gone_surfaces(vanished, camera)
            database.recall(witness := change.Witness(seen, camera, accuracy))
            if len(gone):
                database.forget(gone, frame.stamp - round(age * 1e9), witness)
            as_seen = from_depth.turned(-turns), np.ascontiguousarray(np.rot90(measured, -turns))
            if is_kept := database.offer(*as_seen, accuracy, len(gone) > 0, node.number, node.submap):
                self.registrar.keep(registered, database.keyframes)
            return is_kept

        self._submaps.edit(camera, float(depth.max()) * 1.1, update)
        added, is_kept = side_by_side(grow, photograph)
        owner = node if is_kept else registered.nearest or node
        self.log.add(frame.turned(-turns), np.rot90(depth, -turns), owner)
        self.log.note(from_depth, owner, self.registrar.odometry_of(node), self._corrector.epoch)
        if added:
            self._submaps.tie(self._state.next_id, owner)
        local, first = self._submaps.local(node.submap, camera.turned(-turns)), self._state.next_id
        self._trail.add(Insertion(frame.sensor, frame.stamp, node.submap, local, range(first, first + added)))
        self._changed(newest_stamp=frame.stamp, next_id=self._state.next_id + added)
        return is_kept

    def _optimize(self, unposed: Mapping[Node, Floats]) -> bool:
        """Pose the keyframes of `unposed`, or all the latest with their Gaussians if that is due, and say if so."""
        if corrections := self.registrar.optimize():
            self._submaps.move({}, corrections)
        if corrections or unposed:
            self._submaps.database.update(partial(self._posed, corrections or unposed))
        return bool(corrections)

    def _move(self, submaps: Mapping[int, Floats], nodes: Mapping[Node, Floats]) -> None:
        self.registrar.move(submaps, nodes)
        self._submaps.move(submaps, nodes)
        self._submaps.database.update(partial(self._posed, nodes))
        self._changed()

    def _posed(self, moved: Mapping[Node, Floats], keyframe: Keyframe) -> Keyframe:
        if (node := self.registrar.nodes.get(keyframe.name)) is None or node not in moved:
            return keyframe
        keyframe = replace(keyframe, accuracy=replace(keyframe.accuracy, bias=self.registrar.uncertainty))
        back = Camera(keyframe.camera.intrinsics, np.eye(4)).turned(-self._turns[node.sensor]).world_from_camera
        scale = 1 / self.registrar.calibration.depth_gain
        return keyframe.posed(node.poses[DEPTH] @ back, node.poses[COLOR] @ back, scale)

    def _leave_behind(self) -> None:
        if left := self._submaps.leave_behind():
            self.registrar.freeze(left)

    def _changed(self, **fields: Any) -> None:
        # The old snapshot's submaps are let go, so that copies made on write do not double the memory.
        self._state = replace(self._state, revision=self._state.revision + 1, submaps=(), **fields)
        self._current = False
