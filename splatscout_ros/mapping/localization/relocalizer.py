"""Checks a frame's pose against the keyframes, and searches about it for a better one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.localization.scans import Agreement, Posed, Scan, best_agreement, compare, search
from splatscout_ros.mapping.registration.nodes import COLOR, DEPTH
from splatscout_ros.mapping.registration.pyramid import Pyramid
from splatscout_ros.mapping.registration.registrar import Registrar, overlapping
from splatscout_ros.mapping.submaps.submap import bounds_of
from splatscout_ros.mapping.submaps.working_set import WorkingSet

DIRECTIONS = 16


class Observation(NamedTuple):
    """A frame's images, as poses are judged by them."""

    pyramid: Pyramid
    scan: Scan

    def bounds(self, world_from_camera: Floats) -> Floats:
        """The (2, 3) box about its surface and its camera."""
        points = Camera(self.scan.intrinsics, world_from_camera).surface(self.scan.depth)
        return bounds_of(np.vstack([points, world_from_camera[:3, 3]]))


@dataclass(frozen=True)
class RelocalizationConfig:
    contradicts: float = 0.3
    """The `Agreement.fit` below which a frame is of another place."""
    agrees: float = 0.6
    """The fit above which it is of the same place."""
    agrees_closely: float = 0.85
    """The fit above which no better pose is sought."""
    ample: float = 0.2
    """The share of conflicting samples from which a matching texture, as of a tiled floor, no longer counts."""
    fewer_conflicts: float = 3.0
    """A better pose has so many times fewer conflicts."""
    distinct: tuple[float, float] = 0.15, 0.01
    """A shape confirms a pose if a shift by the first, in metres, makes the second share of the samples conflict."""


class Relocalizer:
    def __init__(
        self, registrar: Registrar, submaps: WorkingSet, config: RelocalizationConfig = RelocalizationConfig()
    ) -> None:
        self._registrar, self._submaps, self.config = registrar, submaps, config

    def references(self, seen: Observation, world_from_camera: Floats, before: float = np.inf) -> list[Keyframe]:
        """The keyframes, of those numbered below `before`, that a frame from there should have most in common with."""
        self._submaps.approach(seen.bounds(world_from_camera))
        keyframes = [each for each in self._submaps.database.keyframes if each.number < before]
        return overlapping(seen.pyramid, world_from_camera, keyframes)

    def agreement(self, seen: Observation, world_from_camera: Floats, references: Sequence[Keyframe]) -> Agreement:
        scans = [Scan.of(each) for each in references]
        return best_agreement(Posed(seen.scan, world_from_camera), scans, self.config.agrees_closely)

    def find(self, seen: Observation, guess: Floats, before: float = np.inf) -> Floats | None:
        """A `world_from_camera` at or near the guess that the keyframes confirm beyond doubt, if there is one."""
        if not (references := self.references(seen, guess, before)):
            return None
        if (found := self._confirmed(seen, guess, references, self.config.agrees_closely)) is not None:
            return found
        searched = search(Posed(seen.scan, guess), [Scan.of(each) for each in references])
        there = self.references(seen, searched, before)
        conflicts = (self.agreement(seen, *each).conflicting for each in ((searched, there), (guess, references)))
        if self.config.fewer_conflicts * next(conflicts) < next(conflicts):
            return self._confirmed(seen, searched, there, self.config.agrees)
        return self._confirmed(seen, guess, references, 0.0)

    def _confirmed(
        self, seen: Observation, world_from_camera: Floats, references: Sequence[Keyframe], least_fit: float
    ) -> Floats | None:
        """The aligned pose, if the texture matches or the shape fits nowhere near. A bare wall fits anywhere."""
        for keyframe in references:
            constraints = self._registrar.align_with(keyframe, seen.pyramid, world_from_camera)
            aligned = keyframe.depth_camera.world_from_camera @ pose.invert(constraints[DEPTH].transform)
            agreement = self.agreement(seen, aligned, [keyframe])
            if not constraints[DEPTH].root.any() or agreement.fit < least_fit:
                continue
            is_plausible = agreement.fit > self.config.contradicts or agreement.conflicting < self.config.ample
            if constraints[COLOR].root.any() and is_plausible:
                return aligned
            if agreement.fit > self.config.agrees and self._is_distinct(seen, aligned, keyframe, agreement):
                return aligned
        return None

    def _is_distinct(self, seen: Observation, world_from_camera: Floats, keyframe: Keyframe, own: Agreement) -> bool:
        """Whether the frame fits the keyframe worse when it is moved any way along the floor."""
        (step, worse), old = self.config.distinct, Scan.of(keyframe)
        angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
        shifts = (pose.from_rotation(np.eye(3), (step * np.cos(a), step * np.sin(a), 0)) for a in angles)
        moved = (compare(Posed(seen.scan, shift @ world_from_camera), old) for shift in shifts)
        return all(each.conflicting > own.conflicting + worse for each in moved)
