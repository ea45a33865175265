"""A submap's records in cubes of space, copied on write: a snapshot is cheap and a frame touches only what it sees."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping import records as record_arrays
from splatscout_ros.mapping.fusion import set_rotation
from splatscout_ros.splats.cloud import cell_keys
from splatscout_ros.splats.culling import frustum_planes
from splatscout_ros.splats.threads import on_each_core
from splatscout_ros.splats.vectors import kernel, moved

SIDE = 0.5  # metres
DRIFT = 0.05  # metres that fusion may move a Gaussian out of its cube
DOUBLE = 1.4  # standard deviations: the widest cube within which two Gaussians are doubles
OPAQUE = 0.98  # fainter Gaussians were trained, and need each other
TIDY_GROWTH = 1.3  # of a chunk, after which its doubles are removed


class Chunks:
    def __init__(self, records: Iterable[np.ndarray] = ()) -> None:
        self._arrays: list[np.ndarray] = []
        self._tidy_sizes: list[int] = []
        self._slots: dict[int, int] = {}
        self._centres = np.zeros((0, 3))
        self.count, self.is_edited = 0, False
        for array in records:
            self.add(array)
        self.is_edited = False
        """Since it was made or last frozen."""

    def add(self, records: np.ndarray) -> None:
        keys = cell_keys(records["mean"], SIDE)
        order = np.lexsort((records["id"], keys))
        keys, records = keys[order], record_arrays.take(records, order)
        bounds = [*np.flatnonzero(np.diff(keys, prepend=-1)), len(keys)]
        centres = []
        for start, stop in pairwise(bounds):
            slot = self._slots.setdefault(int(keys[start]), len(self._arrays))
            if slot == len(self._arrays):
                self._arrays.append(records[:0])
                self._tidy_sizes.append(stop - start)
                centres.append((np.floor(records["mean"][start] / SIDE) + 0.5) * SIDE)
            self._arrays[slot] = record_arrays.join([self._arrays[slot], records[start:stop]])
            if (size := len(self._arrays[slot])) > TIDY_GROWTH * self._tidy_sizes[slot]:
                self._arrays[slot] = _without_doubles(self._arrays[slot])
                self._tidy_sizes[slot] = len(self._arrays[slot])
                self.count -= size - self._tidy_sizes[slot]
        if centres:
            self._centres = np.vstack([self._centres, centres])
        self.count += len(records)
        self.is_edited = self.is_edited or bool(len(records))

    def edit(self, camera: Camera, max_depth: float, compact: Callable[[np.ndarray], int]) -> None:
        """Let `compact` change each chunk in view, on all cores. It returns how many records at the front to keep."""

        def edit_share(share: int, shares: int) -> int:
            removed = 0
            for slot in slots[share::shares]:
                array = self._arrays[slot]
                array = array if array.flags.writeable else record_arrays.join([array])
                self._arrays[slot] = array[: compact(array)]
                removed += len(array) - len(self._arrays[slot])
            return removed

        slots = sorted(self._in_view(camera, max_depth), key=lambda slot: len(self._arrays[slot]))
        if slots:
            self.count -= sum(on_each_core(edit_share))
            self.is_edited = True

    def deform(self, first_ids: Ints, transforms: Floats) -> None:
        """Move the records from each of (T,) ascending `first_ids` on by its (T, 4, 4) similarity."""
        turns = Rotation.from_matrix(transforms[:, :3, :3]).as_quat()

        def deform_share(share: int, shares: int) -> None:
            for slot in range(share, len(self._arrays), shares):
                if len(array := self._arrays[slot]) and array["id"][-1] >= first_ids[0]:  # the newest comes last
                    self._arrays[slot] = array = array if array.flags.writeable else record_arrays.join([array])
                    _deform(array, first_ids, transforms, turns)
                    self.is_edited = True

        on_each_core(deform_share)

    def freeze(self) -> tuple[np.ndarray, ...]:
        """The chunks as they are now. Later edits go to copies."""
        for array in self._arrays:
            array.flags.writeable = False
        self.is_edited = False
        return tuple(self._arrays)

    def _in_view(self, camera: Camera, max_depth: float) -> Ints:
        planes = frustum_planes(camera)
        distances = self._centres @ planes[:, :3].T + planes[:, 3]
        reach = np.abs(planes[:, :3]).sum(axis=1) * SIDE / 2 + DRIFT
        return np.flatnonzero((distances > -reach).all(axis=1) & (distances[:, 4] < max_depth + reach[4]))


@kernel
def _deform(records: np.ndarray, first_ids: Ints, transforms: Floats, turns: Floats) -> None:
    row = -1
    for record in records:  # in the order of their ids
        while row + 1 < len(first_ids) and first_ids[row + 1] <= record.id:
            row += 1
        if row >= 0:
            mean, q = moved(transforms[row], (record.mean[0], record.mean[1], record.mean[2])), record.rotation
            record.mean[0], record.mean[1], record.mean[2] = mean
            turn = (turns[row, 0], turns[row, 1], turns[row, 2]), turns[row, 3]
            set_rotation(record, turn, ((q[0], q[1], q[2]), q[3]))


def _without_doubles(records: np.ndarray) -> np.ndarray:
    """Less each opaque Gaussian that lies on an older one of its size. Noise would pile those up without end."""
    level = np.floor(np.log2(np.maximum(records["scale"].min(axis=1), 1e-6) * DOUBLE))
    keys = cell_keys(records["mean"] / 2 ** level[:, None], 1.0) + level.astype(np.int64) * 1009
    kept = records["opacity"] < OPAQUE
    kept[np.unique(keys, return_index=True)[1]] = True
    return record_arrays.take(records, np.flatnonzero(kept))
