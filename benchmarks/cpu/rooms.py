"""The generated rooms that the tables share."""

from functools import cache

from benchmarks.room import NEAR_VIEWS, Room
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.splats.cpu.raster import CpuRaster

SIZES = 100_000, 1_000_000, 4_000_000  # Gaussians
VGA = Intrinsics(640, 480, 440.0, 440.0, 320.0, 240.0)


@cache
def room_of(size: int, lens: Intrinsics) -> Room:
    return Room(size, NEAR_VIEWS, CpuRaster, lens)
