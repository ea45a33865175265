"""Rays against a room's mesh: the source of all depth, and of visibility."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from .arrays import Floats, Indices
from .cameras import Pinhole
from .prop import Prop


class Caster:
    """Casts rays at the very triangles that are exported."""

    def __init__(self, room: Prop) -> None:
        """Index the triangles of `room`."""
        self._scene = EmbreeScene(robust=True)
        TriangleMesh(self._scene, room.vertices.astype(np.float32), room.faces.astype(np.int32))
        counts = [len(piece.faces) for piece in room.pieces]
        self._piece_of_face = np.repeat(np.arange(len(counts)), counts)

    def cast(self, origins: Floats, directions: Floats) -> tuple[Floats, Indices]:
        """Follow (N, 3) rays to the first hit: (N,) multiples of the direction, and the piece.

        A ray that leaves the room has distance infinity, and its piece means nothing.
        """
        starts = np.ascontiguousarray(np.broadcast_to(origins, directions.shape), np.float32)
        hits = self._scene.run(starts, np.ascontiguousarray(directions, np.float32), output=1)
        faces = hits["primID"]
        return np.where(faces >= 0, hits["tfar"], np.inf), self._piece_of_face[faces]

    def view(self, camera: Pinhole, world_from_camera: Floats) -> tuple[Floats, Indices]:
        """Give (H, W) depth along the optical axis in metres, and (H, W) indices of pieces."""
        directions = camera.rays().reshape(-1, 3) @ world_from_camera[:3, :3].T
        depth, pieces = self.cast(world_from_camera[:3, 3], directions)
        shape = (camera.height, camera.width)
        return np.where(np.isfinite(depth), depth, 0).reshape(shape), pieces.reshape(shape)
