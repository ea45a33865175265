"""Tells a thing from the door or the table that it stands on, when its masks take in a strip of that."""

from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.perception.shape.planes import Plane, fit_plane
from splatscout_ros.splats.gaussians import Gaussians

LEAST_FLAT = 0.5  # share of the surface around a thing that makes a support
LEAST_RAISED = 0.3  # share of the thing that stands clear of it. A label or a drawer's front does not
PARALLEL = 0.7  # cosine
SAME_COLOR = 0.2


@dataclass(frozen=True, eq=False)
class Support:
    plane: Plane
    tolerance: float
    color: Floats

    @classmethod
    def under(cls, thing: Gaussians, around: Gaussians, tolerance: float, eye: Floats) -> "Support | None":
        """The plane that a thing rises from, among the Gaussians just outside its outlines."""
        plane = fit_plane(around.means, tolerance, eye)
        if not plane or plane.support < LEAST_FLAT:
            return None
        heights, areas = plane.heights(thing.means), thing.scales.prod(axis=1)
        raised, sunk = (np.average(side * heights > 2 * tolerance, weights=areas) for side in (1, -1))
        if raised < LEAST_RAISED or sunk > raised / 10:
            return None
        return cls(plane, tolerance, np.median(around.colors[np.abs(plane.heights(around.means)) < tolerance], axis=0))

    def holds(self, gaussians: Gaussians) -> Bools:
        """(N,) which Gaussians lie in it, and look like it."""
        is_in = (self.plane.heights(gaussians.means) < self.tolerance) & (
            gaussians.normals @ self.plane.normal > PARALLEL
        )
        return is_in & (np.abs(gaussians.colors - self.color).max(axis=1) < SAME_COLOR)
