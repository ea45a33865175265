"""The renderer's CUDA back end. gsplat sorts the Gaussians into tiles and composites them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import gsplat
import numpy as np
import torch
from torch import Tensor
from triton import cdiv

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.cuda import kernels
from splatscout_ros.splats.culling import FILTER_MARGIN, frustum_planes
from splatscout_ros.splats.gaussians import Gaussians

DEVICE = "cuda"
TILE, BLOCK = kernels.TILE.value, kernels.BLOCK.value


class Projection(NamedTuple):
    """M Gaussians in an image."""

    transforms: Tensor
    """(M, 3, 3) from standard deviations in a Gaussian's plane to homogeneous pixel positions."""
    centres: Tensor
    """(M, 2) pixel positions."""
    depths: Tensor
    """(M,) of the centres, in metres."""
    opacities: Tensor
    """(M,)."""
    middles: Tensor
    """(M, 2) of the boxes of pixels that they may touch."""
    radii: Tensor
    """(M, 2) int32 half sides of those boxes; 0 for none."""


class Tiles:
    """Projected Gaussians, sorted into the tiles of an image. There must be at least one."""

    def __init__(self, splats: Projection, k: Intrinsics) -> None:
        self._splats, self._size = splats, (k.width, k.height)
        grid = cdiv(k.width, TILE), cdiv(k.height, TILE)
        _, keys, self._members = gsplat.isect_tiles(
            splats.middles[None], splats.radii[None], splats.depths[None], TILE, *grid
        )
        self._starts = gsplat.isect_offset_encode(keys, 1, *grid)

    def composite(self, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(M, C) values as an (H, W, C) image, its (H, W) alpha, and the (H, W) distortion of the last channel.

        It is differentiable if C is a power of two: gsplat pads other counts with memory that it does not clear.
        """
        splats, unused = self._splats, values.new_zeros(1, len(values), 3)
        shapes = splats.centres[None], splats.transforms[None], values[None], splats.opacities[None]
        image, alpha, _, distortion, _ = gsplat.rasterize_to_pixels_2dgs(
            *shapes, unused, unused[..., :2], *self._size, TILE, self._starts, self._members, distloss=True
        )
        return image[0], alpha[0, ..., 0], distortion[0, ..., 0]

    def accumulate(self, image: Tensor) -> Tensor:
        """(M, C) sums of an (H, W, C) image by blending weight."""
        splats, channels = self._splats, image.shape[2]
        sums = image.new_zeros(len(splats.depths), channels)
        tiles = splats.transforms, splats.centres, splats.opacities, self._starts, self._members
        if total := len(self._members):
            kernels.accumulate[(self._starts.numel(),)](*tiles, image, sums, total, *self._size, channels, num_warps=8)
        return sums


class CudaRaster:
    """A `Raster`. The class itself is the `Renderer`. A set of Gaussians stays on the device while it lives."""

    def __init__(self, gaussians: Gaussians, camera: Camera) -> None:
        *shapes, sizes = _resident(gaussians)
        rows, self._intrinsics = rows_in_view(shapes[0], sizes, camera), camera.intrinsics
        self.rows = rows.cpu().numpy()
        self._tiles = Tiles(_project(shapes, rows, camera), camera.intrinsics) if len(rows) else None

    def composite(self, values: Floats) -> Floats:
        if self._tiles is None:
            return np.zeros((self._intrinsics.height, self._intrinsics.width, values.shape[1]), np.float32)
        return self._tiles.composite(upload(values))[0].cpu().numpy()

    def accumulate(self, image: Floats) -> Floats:
        if self._tiles is None:
            return np.zeros((0, image.shape[2]), np.float32)
        return self._tiles.accumulate(upload(image)).cpu().numpy()


def upload(array: np.ndarray) -> Tensor:
    """A contiguous float32 copy on the device."""
    return torch.from_numpy(np.require(array, np.float32, ("C", "W"))).to(DEVICE)


def rows_in_view(means: Tensor, sizes: Tensor, camera: Camera) -> Tensor:
    """As `culling.rows_in_view`, for (N, 3) `means` and the (N,) larger scales."""
    inside = means.new_empty(len(means), dtype=torch.bool)
    if count := len(means):
        kernels.cull[(cdiv(count, BLOCK),)](means, sizes, upload(frustum_planes(camera, FILTER_MARGIN)), inside, count)
    return inside.nonzero()[:, 0]


_uploads: WeakKeyDictionary[Gaussians, tuple[Tensor, ...]] = WeakKeyDictionary()


def _resident(gaussians: Gaussians) -> tuple[Tensor, ...]:
    """Means, rotations, scales, opacities and the larger scales."""
    if gaussians not in _uploads:
        shapes = tuple(map(upload, (gaussians.means, gaussians.rotations, gaussians.scales, gaussians.opacities)))
        _uploads[gaussians] = *shapes, shapes[2].amax(dim=1)
    return _uploads[gaussians]


def _project(shapes: list[Tensor], rows: Tensor, camera: Camera) -> Projection:
    count, k = len(rows), camera.intrinsics
    floats = (shapes[0].new_empty(count, *shape) for shape in ((3, 3), (2,), (), (), (2,)))
    splats = Projection._make([*floats, rows.new_empty(count, 2, dtype=torch.int32)])
    projection = upload(k.matrix @ camera.camera_from_world[:3])
    kernels.project[(cdiv(count, BLOCK),)](*shapes, rows, projection, *splats, count, k.width, k.height)
    return splats
