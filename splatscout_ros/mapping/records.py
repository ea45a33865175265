"""How the map holds a Gaussian: one 64-byte record, the same in memory and on disk."""

from typing import Any

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.gaussians import Gaussians

RECORD = np.dtype(
    [
        ("mean", "<f4", (3,)),
        ("rotation", "<f4", (4,)),
        ("scale", "<f4", (2,)),
        ("opacity", "<f4"),
        ("id", "<u8"),
        ("seen", "<i8"),  # stamp of the last frame that agreed with it
        ("precision", "<f4"),  # inverse variance of its position along the line of sight, in 1 / m^2
        ("color", "u1", (3,)),
        ("streak", "i1"),  # frames in a row that agreed with it or, if negative, saw through it
    ],
    align=True,
)
type Record = Any
"""One of them, as a kernel sees it."""
_OPAQUE = np.dtype((np.void, RECORD.itemsize))  # NumPy copies these many times faster than it copies fields
_OPAQUE_FIELDS = np.dtype([(name, f"V{RECORD[name].itemsize}") for name in RECORD.names or ()])  # it has no gaps
_BLOCK = 4096  # records

ADOPTED_DEVIATION = 0.01  # metres


def join(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, _OPAQUE), *(array.view(_OPAQUE) for array in arrays)]).view(RECORD)


def take(records: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return records.view(_OPAQUE)[rows].view(RECORD)


def within(records: np.ndarray, low: Floats, high: Floats) -> np.ndarray:
    """Those whose centres lie between (3,) corners."""
    means, is_inside = records["mean"], np.ones(len(records), bool)
    for axis in range(3):
        is_inside &= (means[:, axis] >= float(low[axis])) & (means[:, axis] <= float(high[axis]))
        if not is_inside.any():
            return records[:0]
    return take(records, np.flatnonzero(is_inside))


def transformed(records: np.ndarray, new_from_old: Floats) -> np.ndarray:
    """After a rigid transform: a copy, unless that is the identity."""
    if np.array_equal(new_from_old, np.eye(4)):
        return records
    moved = join([records])
    moved["mean"] = pose.apply(new_from_old, np.ascontiguousarray(moved["mean"]))
    moved["rotation"] = pose.rotate_quaternions(new_from_old, np.ascontiguousarray(moved["rotation"]))
    return moved


def to_gaussians(records: np.ndarray) -> Gaussians:
    """A block at a time, so that the records cross from memory to the cache once and not for each field."""
    names = "mean", "rotation", "scale", "opacity", "color", "id"
    columns = [np.empty(len(records), RECORD[name]) for name in names]
    for start in range(0, len(records), _BLOCK):
        block = records[start : start + _BLOCK].view(_OPAQUE_FIELDS)
        for name, column in zip(names, columns, strict=True):
            column[start : start + _BLOCK].reshape(-1).view(block.dtype[name])[:] = block[name]
    means, rotations, scales, opacities, colors, ids = columns
    return Gaussians(means, rotations, scales, opacities, colors * np.float32(1 / 255), ids)


def from_gaussians(gaussians: Gaussians, stamp: int) -> np.ndarray:
    """Records for Gaussians that were trained elsewhere."""
    records = np.zeros(len(gaussians), RECORD)
    records["mean"], records["rotation"], records["scale"] = gaussians.means, gaussians.rotations, gaussians.scales
    records["opacity"], records["id"] = gaussians.opacities, gaussians.ids
    records["color"] = np.rint(gaussians.colors.clip(0, 1) * 255)
    records["seen"], records["precision"], records["streak"] = stamp, ADOPTED_DEVIATION**-2, 1
    return records
