"""A scene's mesh, and rays cast at it."""

import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from splatscout_ros.captures.folders.text_files import optional_library
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats, Ints
from splatscout_ros.geometry.camera import Camera

_EMBREE_LOCK = threading.Lock()
"""A scene is built by its first cast, which must not overlap another."""


@dataclass(frozen=True, eq=False)
class Hits:
    """What the ray through each pixel's centre meets first."""

    triangles: Ints
    """(H, W) rows of `Mesh.triangles`, or -1."""
    depth: Floats
    """(H, W) float32 metres along z, or 0."""


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Floats
    """(V, 3) float32 metres, in the file's order, with none merged."""
    triangles: Ints
    """(T, 3) rows of `vertices`."""
    colors: Bytes
    """(V, 3) RGB."""

    @classmethod
    def from_file(cls, path: Path) -> "Mesh":
        trimesh = optional_library("trimesh")
        with path.open("rb") as file:
            try:
                mesh = trimesh.load_mesh(file, file_type="ply", process=False)
                vertices, triangles = np.array(mesh.vertices, np.float32), np.array(mesh.faces, np.int32)
            except (ValueError, IndexError, KeyError) as error:
                raise BadInputError(f"{path} is not a whole PLY mesh: {error}") from None
        if not len(triangles) or triangles.min() < 0 or triangles.max() >= len(vertices):
            raise BadInputError(f"{path} has no triangles, or triangles whose vertices it lacks")
        return cls(vertices, triangles, np.array(mesh.visual.vertex_colors[:, :3]))

    def cast(self, camera: Camera) -> Hits:
        k = camera.intrinsics
        directions = pose.rotate(camera.world_from_camera, k.rays(k.pixel_centres().astype(np.float32)).reshape(-1, 3))
        origins = np.tile(camera.position.astype(np.float32), (len(directions), 1))
        with _EMBREE_LOCK:
            found = self._embree.run(origins, directions, output=1)
        triangles = found["primID"].reshape(k.height, k.width)
        # The directions have z = 1 in the camera, so the distance in their units is the depth.
        return Hits(triangles, found["tfar"].reshape(triangles.shape).astype(np.float32) * (triangles >= 0))

    @cached_property
    def _embree(self) -> Any:
        scene = optional_library("embreex.rtcore_scene").EmbreeScene(robust=True)
        optional_library("embreex.mesh_construction").TriangleMesh(scene, self.vertices, self.triangles)
        return scene
