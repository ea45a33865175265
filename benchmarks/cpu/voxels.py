"""The peer for fusing and rendering: Open3D's truncated signed distance field in hashed blocks of voxels."""

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.splats.threads import WORKERS

VOXEL = 0.005  # metres
BLOCK = 8  # voxels along a side
CAPACITY = 200_000  # blocks, enough that the hash table never grows while it is timed
TRUNCATION = 4.0  # voxels. With Open3D's defaults, 16 and 8, the grid is slower, larger and less exact
LAYOUT = {"tsdf": (o3d.core.float32, 1), "weight": (o3d.core.uint16, 1), "color": (o3d.core.uint16, 3)}
"""The more compact of the two that Open3D takes."""


class Voxels:
    def __init__(self, max_range: float) -> None:
        o3d.utility.set_max_threads(WORKERS)
        o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
        types, channels = zip(*LAYOUT.values(), strict=True)
        self._grid = o3d.t.geometry.VoxelBlockGrid(list(LAYOUT), types, [[n] for n in channels], VOXEL, BLOCK, CAPACITY)
        self._options = {"depth_scale": 1000.0, "depth_max": max_range, "trunc_voxel_multiplier": TRUNCATION}

    @staticmethod
    def prepared(frame: Frame) -> tuple:
        """The arguments of `add`. Integration rounds pixel positions down, so it takes our principal point."""
        images = np.rint(frame.depth * 1000).astype(np.uint16), np.ascontiguousarray(frame.color)
        view = Tensor(frame.camera.intrinsics.matrix), Tensor(frame.camera.camera_from_world)
        return *(o3d.t.geometry.Image(Tensor(image)) for image in images), *view

    def add(self, depth: object, color: object, *view: Tensor) -> None:
        blocks = self._grid.compute_unique_block_coordinates(depth, *view, **self._options)
        self._grid.integrate(blocks, depth, color, *view, **self._options)

    @property
    def bytes(self) -> int:
        """Of the blocks in use alone."""
        return self._grid.hashmap().size() * BLOCK**3 * sum(kind.byte_size() * n for kind, n in LAYOUT.values())

    def render(self, camera: Camera) -> tuple[Floats, Floats]:
        """(H, W, 3) colour and (H, W) metres, 0 where a ray meets nothing. One sighting makes a surface, as in ours."""
        k, table = camera.intrinsics, self._grid.hashmap()
        matrix = k.matrix - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]  # rays go through whole pixel positions
        blocks = table.key_tensor()[: table.size()]
        view = Tensor(matrix), Tensor(camera.camera_from_world), k.width, k.height
        cast = self._grid.ray_cast(blocks, *view, ["depth", "color"], weight_threshold=1.0, **self._options)
        return cast["color"].numpy(), cast["depth"].numpy()[..., 0] / 1000
