"""Chooses the renderer's back end."""

import ctypes
import logging
import sys
import threading
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import Renderer, render

NO_GPU = "this machine has no NVIDIA GPU"
WHOLE_DEVICE = threading.Lock()
"""Held to record a CUDA graph, and for gsplat's backward pass, whose wait on the device would spoil the recording."""

_log = logging.getLogger(__name__)


@cache
def choose_renderer(device: str) -> Renderer:
    """The back end for a value of `compute.device`. Its first choice of the GPU may compile for some minutes."""
    if device == "cpu":
        return CpuRaster
    if not (fault := cuda_fault()):
        from splatscout_ros.splats.cuda.raster import CudaRaster

        return CudaRaster
    if device == "cuda":
        raise BadInputError(f"compute.device is cuda, but {fault}")
    if fault != NO_GPU:
        _log.warning("rendering on the CPU, since %s", fault)
    return CpuRaster


def require_cuda(device: str, purpose: str) -> None:
    """Raise unless the CUDA back end is allowed and works. `purpose` says what needs it."""
    if fault := "compute.device is cpu" if device == "cpu" else cuda_fault():
        raise BadInputError(f"{purpose} needs an NVIDIA GPU and the extra [gpu], but {fault}")


@cache
def cuda_fault() -> str:
    """Why the CUDA back end does not work, or nothing. If it works, all its kernels have been compiled."""
    if not _has_gpu():
        return NO_GPU
    import torch

    if not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} cannot use the GPU; install a build for this driver's CUDA version"
    if not (find_spec("gsplat") and find_spec("triton")):
        return "gsplat or Triton is not installed; run: pip install 'splatscout_ros[gpu]'"
    try:
        with redirect_stdout(sys.stderr):  # gsplat reports on its compiler there, where `--json` must stay clean
            from gsplat.cuda._backend import _C
        if _C is None:
            return "gsplat finds no nvcc to compile with; install the CUDA toolkit and set CUDA_HOME"
        return "" if _draws_rightly() else "the GPU draws a test image wrongly"
    except Exception as error:  # compilers and drivers fail in many types
        first_line = str(error).strip().partition("\n")[0][:200]
        return f"the GPU's kernels do not build or run ({type(error).__name__}: {first_line})"


def _has_gpu() -> bool:
    """Asks the driver, which spares other machines the import of PyTorch."""
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) != 100  # CUDA_ERROR_NO_DEVICE
    except OSError:
        return False


def _draws_rightly() -> bool:
    from splatscout_ros.splats.cuda.raster import CudaRaster

    camera = Camera(Intrinsics(24, 24, 24, 24, 12, 12), np.eye(4))
    disc = Gaussians(*map(np.array, ([[0, 0, 1]], [[0, 0, 0, 1]], [[0.1, 0.1]], [1], [[1, 1, 1]], [0])))
    area = 2 * np.pi * (0.1 * 24) ** 2
    sums = render(CudaRaster, disc, camera).alpha.sum(), CudaRaster(disc, camera).accumulate(np.ones((24, 24, 1))).sum()
    return bool(np.allclose(sums, area, rtol=0.02))
