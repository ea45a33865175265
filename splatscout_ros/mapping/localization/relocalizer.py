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
    correlations: tuple[float, float] = 0.3, 0.5
    """Of the brightness: below the first a frame is of another place, and above the second of this one."""
    ample: float = 0.15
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

    def agreement_at(self, seen: Observation, world_from_camera: Floats, before: float = np.inf) -> Agreement:
        """With the keyframe that it fits best, of those numbered below `before`."""
        return self._agreement(seen, world_from_camera, self._references(seen, world_from_camera, before))

    def _references(self, seen: Observation, world_from_camera: Floats, before: float = np.inf) -> list[Keyframe]:
        """The keyframes, of those numbered below `before`, that a frame from there should have most in common with."""
        self._submaps.approach(seen.bounds(world_from_camera))
        keyframes = [each for each in self._submaps.database.keyframes if each.number < before]
        return overlapping(seen.pyramid, world_from_camera, keyframes)

    def _agreement(self, seen: Observation, world_from_camera: Floats, references: Sequence[Keyframe]) -> Agreement:
        scans = [Scan.of(each) for each in references]
        return best_agreement(Posed(seen.scan, world_from_camera), scans, self.config.agrees_closely)

    def find(self, seen: Observation, guess: Floats, before: float = np.inf) -> tuple[Floats, int] | None:
        """A `world_from_camera` at or near the guess that a keyframe confirms, and its number, if there is one."""
        references = self._references(seen, guess, before)
        if not references:
            return None
        searched = search(Posed(seen.scan, guess), [Scan.of(each) for each in references])
        tries = [(guess, references), (searched, self._references(seen, searched, before))]
        given, left = (self._agreement(seen, *each).conflicting for each in tries)
        if given > max(self.config.fewer_conflicts * left, self.config.distinct[1]):
            tries.reverse()
        for start, keyframes in tries:
            for keyframe in keyframes:
                if (found := self._confirmed(seen, start, keyframe)) is not None:
                    return found, keyframe.number
        return None

    def _confirmed(self, seen: Observation, guess: Floats, keyframe: Keyframe) -> Floats | None:
        """The aligned pose, if the texture matches, or else a shape that fits nowhere near and no texture objects.

        A bare wall fits anywhere along it, and one corner of a room fits another.
        """
        config, (aligned, correlation) = self.config, self._registrar.align_with(keyframe, seen.pyramid, guess)
        if aligned is None or correlation < config.correlations[0]:
            return None
        agreement = self._agreement(seen, aligned, [keyframe])
        if correlation > config.correlations[1] and (
            agreement.fit > config.agrees or agreement.conflicting < config.ample
        ):
            return aligned
        return (
            aligned if agreement.fit > config.agrees and self._is_distinct(seen, aligned, keyframe, agreement) else None
        )

    def _is_distinct(self, seen: Observation, world_from_camera: Floats, keyframe: Keyframe, own: Agreement) -> bool:
        """Whether the frame fits the keyframe worse when it is moved any way along the floor."""
        (step, worse), old = self.config.distinct, Scan.of(keyframe)
        angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
        shifts = (pose.from_rotation(np.eye(3), (step * np.cos(a), step * np.sin(a), 0)) for a in angles)
        moved = (compare(Posed(seen.scan, shift @ world_from_camera), old) for shift in shifts)
        return all(each.conflicting > own.conflicting + worse for each in moved)
