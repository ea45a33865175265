"""Lifting by gsplat's autograd, in whole frames, as the paper's method does it."""

import time
from collections.abc import Sequence
from functools import partial

import gsplat
import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import timed
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.cuda.raster import rows_in_view, upload
from splatscout_ros.splats.gaussians import Gaussians


class Autograd:
    """`tuned` culls by the frustum first, with the product's own kernel."""

    def __init__(self, gaussians: Gaussians, tuned: bool) -> None:
        scales = torch.nn.functional.pad(upload(gaussians.scales), (0, 1))
        quats = upload(gaussians.rotations).roll(1, dims=1)
        self._shapes = [upload(gaussians.means), quats, scales, upload(gaussians.opacities)]
        self._sizes, self._tuned = scales.amax(dim=1), tuned

    def lift(self, cameras: Sequence[Camera], masks: Sequence[Tensor]) -> Ints:
        """The rows with more blending weight inside the (H, W) masks than outside."""
        balance = torch.zeros_like(self._sizes)
        for camera, mask in zip(cameras, masks, strict=True):
            rows = rows_in_view(self._shapes[0], self._sizes, camera) if self._tuned else slice(None)
            shapes = [array[rows] for array in self._shapes]
            values = balance.new_zeros(1, len(shapes[0]), 1, requires_grad=True)
            _rasterize(shapes, values, camera).backward(2.0 * mask - 1)
            balance[rows] += values.grad[0, :, 0]
        return (balance > 0).nonzero()[:, 0].cpu().numpy()

    @torch.no_grad()
    def draw(self, rows: Ints, camera: Camera) -> np.ndarray:
        values = self._sizes.new_zeros(1, len(self._sizes), 1)
        values[0, torch.from_numpy(rows)] = 1
        return (_rasterize(self._shapes, values, camera) > 0.5).cpu().numpy()


def _rasterize(shapes: list[Tensor], values: Tensor, camera: Camera) -> Tensor:
    k = camera.intrinsics
    view = upload(camera.camera_from_world[None]), upload(k.matrix[None]), k.width, k.height
    return gsplat.rasterization_2dgs(*shapes, values, *view)[0][0, ..., 0]


def _time_when_idle() -> float:
    torch.cuda.synchronize()
    return time.perf_counter()


timed_on_device = partial(timed, clock=_time_when_idle)
