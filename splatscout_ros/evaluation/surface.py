"""A piece of a scene's mesh, as rays find it."""

from functools import cached_property

import numpy as np

from splatscout_ros.captures.scannetpp import Mesh
from splatscout_ros.evaluation.patch import Patch, bounds_of, window_on
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera

GLANCE_SIDE = 64  # rays along the longer side of a window whose area is only estimated


class Surface:
    """The triangles that have two or more corners among `vertices`, which is PartRef's rule."""

    def __init__(self, mesh: Mesh, vertices: Ints) -> None:
        self.mesh = mesh
        self.vertices = vertices

    def seen(self, camera: Camera) -> Patch:
        """The pixels whose ray meets it before anything else."""
        window = None if self._bounds is None else window_on(self._bounds, camera)
        return Patch.tight(self._cast(camera.cropped(window)), window) if window else Patch.empty()

    def rough_area(self, camera: Camera) -> float:
        """About how many pixels `seen` has."""
        window = None if self._bounds is None else window_on(self._bounds, camera)
        if window is None:
            return 0.0
        zoom = min(GLANCE_SIDE / max(window.width, window.height), 1)
        return float(self._cast(camera.cropped(window, zoom)).mean() * window.area)

    def _cast(self, camera: Camera) -> Bools:
        hits = self.mesh.cast(camera).triangles
        return self._triangles[hits] & (hits >= 0)

    @cached_property
    def _triangles(self) -> Bools:
        chosen = np.zeros(len(self.mesh.vertices), bool)
        chosen[self.vertices] = True
        return chosen[self.mesh.triangles].sum(axis=1) >= 2

    @cached_property
    def _bounds(self) -> Floats | None:
        corners = self.mesh.vertices[self.mesh.triangles[self._triangles].ravel()]
        return bounds_of(corners) if len(corners) else None
