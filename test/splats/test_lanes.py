import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.cpu import blending, raster
from splatscout_ros.splats.cpu.lanes import LANES, counting, load, store, total
from splatscout_ros.splats.gaussians import Gaussians

checked = numba.njit(boundscheck=True, error_model="numpy")


@checked
def read(array, start):
    return total(load(array, start))


@checked
def write(array, start):
    store(array, start, counting(0))


@pytest.mark.parametrize("access", [read, write])
@pytest.mark.parametrize("array", [np.zeros(32), np.zeros(32, np.int32), np.zeros(32, np.float32)[::2]])
def test_only_contiguous_float32_compiles(access, array):
    with pytest.raises(TypingError, match="contiguous float32"):
        access(array, 0)


def test_a_read_only_array_is_not_written():
    with pytest.raises(TypingError, match="read-only"):
        write(np.frombuffer(bytes(64), np.float32), 0)


@pytest.mark.parametrize("access", [read, write])
@pytest.mark.parametrize("start", [-1, LANES + 1, 2 * LANES])
def test_bounds_are_checked_when_numba_checks_its_own(access, start):
    array = np.zeros((4, LANES), np.float32)[1:3]
    write(array, LANES)
    assert read(array, LANES) == sum(range(LANES))
    with pytest.raises(IndexError):
        access(array, start)


def test_blending_stays_in_bounds_from_every_pixel_of_a_tile(monkeypatch):
    monkeypatch.setattr(raster, "blender", lambda *kind, **named: checked(blending.blender(*kind, **named).py_func))
    side = blending.TILE + 3
    camera = Camera(Intrinsics(width=side, height=side, fx=1, fy=1, cx=0, cy=0), np.eye(4))
    count = (side + 4) ** 2
    means = np.column_stack([np.indices((side + 4, side + 4)).reshape(2, -1).T - 1.5, np.ones(count)])
    rotations, scales = np.tile([0, 0, 0, 1.0], (count, 1)), np.full((count, 2), 0.5)
    gaussians = Gaussians(means, rotations, scales, np.full(count, 0.5), np.ones((count, 3)), np.arange(count))
    seen = raster.CpuRaster(gaussians, camera)
    image = seen.composite(np.ones((len(seen.rows), 1)))
    assert image.min() > 0.5
    assert seen.accumulate(np.ones_like(image)).sum() == pytest.approx(image.sum(), rel=1e-4)
