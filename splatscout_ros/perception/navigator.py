"""Chooses keyframes to look at: over the whole room, beside a keyframe, or of one thing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.splats.cloud import cell_keys

CELL = 0.15  # metres
CLEAR_DETAIL = 0.004  # metres to a pixel: a surface shown coarser than this counts as only partly seen
FLOOR_WEIGHT = 0.25  # of a level surface at the bottom or top of the room, where few things are
NEIGHBOUR_OVERLAP = 0.2, 0.7  # Jaccard
LEAST_SEEN = 0.3  # share of a thing that a view of it shows
SAME_DIRECTION = np.radians(25)
SAMPLES = 150

_surfaces: WeakKeyDictionary[Keyframe, tuple[Ints, Floats, Floats]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class View:
    """A keyframe that shows a thing."""

    keyframe: Keyframe
    box: Box
    """Where the thing projects, in the keyframe's pixels."""
    quality: float
    """Grows with the share of the thing that shows and with how finely and sharply it does."""
    direction: Floats
    """(3,) unit vector from the thing to the camera."""


class Navigator:
    def __init__(self, keyframes: Sequence[Keyframe]) -> None:
        self.keyframes = keyframes

    def overview(self, count: int, shown: Collection[Keyframe] = ()) -> tuple[list[Keyframe], float]:
        """Up to `count` keyframes that add most to those `shown`, and the share of the room that all of them cover."""
        table, chosen = self._table, list[Keyframe]()
        seen = np.zeros(table.shape[1])
        for row, keyframe in enumerate(self.keyframes):
            if keyframe in shown:
                seen = np.maximum(seen, table[[row]].toarray()[0])
        for _ in range(count):
            news = np.maximum(table.data - seen[table.indices], 0)
            gains = sparse.csr_array((news, table.indices, table.indptr), table.shape).sum(axis=1)
            if gains.max() <= 0:
                break
            chosen.append(self.keyframes[gains.argmax()])
            seen = np.maximum(seen, table[[gains.argmax()]].toarray()[0])
        return chosen, float(seen.sum() / max(table.max(axis=0).sum(), 1e-9))

    def neighbours(self, keyframe: Keyframe, count: int) -> list[Keyframe]:
        """Keyframes that show some of what `keyframe` does and something more, each unlike the others."""
        shows = (self._table > 0).astype(np.float32)
        sizes = shows.sum(axis=1)

        def overlap(row: int) -> Floats:
            shared = shows @ shows[[row]].toarray()[0]
            return shared / np.maximum(sizes + sizes[row] - shared, 1)

        likeness = overlap(self.keyframes.index(keyframe))
        fits = (likeness >= NEIGHBOUR_OVERLAP[0]) & (likeness <= NEIGHBOUR_OVERLAP[1])
        chosen: list[Keyframe] = []
        while fits.any() and len(chosen) < count:
            row = int(np.where(fits, likeness, np.inf).argmin())
            chosen.append(self.keyframes[row])
            likeness, fits[row] = np.maximum(likeness, overlap(row)), False
        return chosen

    def views(self, points: Floats, count: int, used: Sequence[Keyframe] = ()) -> list[View]:
        """Up to `count` good views of (N, 3) `points`, spread in angle among themselves and from those `used`."""
        points = points[np.linspace(0, len(points) - 1, min(len(points), SAMPLES)).astype(int)]
        centre = points.mean(axis=0)
        facing = (keyframe for keyframe in self._facing(points) if keyframe not in used)
        views = [view for keyframe in facing if (view := self._view(keyframe, points, centre))]
        taken = [pose.unit(keyframe.camera.position - centre) for keyframe in used]
        chosen: list[View] = []
        while views and len(chosen) < count:
            chosen.append(max(views, key=lambda view: view.quality * _novelty(view.direction, taken)))
            views.remove(chosen[-1])
            taken.append(chosen[-1].direction)
        return chosen

    def _facing(self, points: Floats) -> list[Keyframe]:
        """The keyframes in whose field enough of `points` lie, found for all of them at once."""
        projected = self._projections[:, :, :3] @ points.T + self._projections[:, :, 3:]
        inside = ((projected[:, :2] > 0) & (projected[:, :2] < projected[:, 2:])).all(axis=1)
        return [self.keyframes[row] for row in np.flatnonzero(inside.mean(axis=1) >= LEAST_SEEN).tolist()]

    def _view(self, keyframe: Keyframe, points: Floats, centre: Floats) -> View | None:
        seen = keyframe.sees(points)
        if seen.mean() < LEAST_SEEN:
            return None
        camera = keyframe.camera
        pixels, depth = camera.project(points[seen])
        box = Box.around_points(pixels)
        framed = box.padded(0.1 * max(box.width, box.height) + 4)
        whole = 1.0 if framed.intersection(camera.intrinsics.box) == framed else 0.6
        sharp = min(keyframe.sharpness / self._usual_sharpness, 1) ** 0.3
        quality = seen.mean() ** 2 * whole * sharp * camera.intrinsics.fx / np.median(depth)
        return View(keyframe, box, float(quality), pose.unit(camera.position - centre))

    @cached_property
    def _projections(self) -> Floats:
        """(K, 3, 4) from the world to each picture, scaled so that the picture spans 0 to 1."""
        cameras = (keyframe.camera.resized(1, 1) for keyframe in self.keyframes)
        return np.array([camera.intrinsics.matrix @ camera.camera_from_world[:3] for camera in cameras])

    @cached_property
    def _usual_sharpness(self) -> float:
        return float(np.median([keyframe.sharpness for keyframe in self.keyframes])) + 1e-9

    @cached_property
    def _table(self) -> sparse.csr_array:
        """(keyframes, cells): how much it is worth to see each cell of surface in each keyframe."""
        keys, clarity, heights = zip(*map(_surface, self.keyframes), strict=True)
        cells, columns = np.unique(np.concatenate(keys), return_inverse=True)
        height = np.concatenate(heights)
        bottom, top = np.percentile(height, [2, 98]) if len(height) else (0, 0)
        worth = np.concatenate(clarity) * np.where((height < bottom + CELL) | (height > top - CELL), FLOOR_WEIGHT, 1)
        starts = np.cumsum([0, *map(len, keys)])
        return sparse.csr_array((worth, columns, starts), (len(keys), max(len(cells), 1)))


def _surface(keyframe: Keyframe) -> tuple[Ints, Floats, Floats]:
    """The cells that a keyframe shows, how clearly, and their heights. Kept for as long as the keyframe lives."""
    if keyframe not in _surfaces:
        points = keyframe.sketch_camera.surface(keyframe.sketch)
        keys, first = np.unique(cell_keys(points, CELL), return_index=True)
        detail = keyframe.sketch[keyframe.sketch > 0][first] / keyframe.camera.intrinsics.fx
        _surfaces[keyframe] = keys, np.minimum(CLEAR_DETAIL / detail, 1) ** 2, points[first, 2]
    return _surfaces[keyframe]


def _novelty(direction: Floats, taken: Sequence[Floats]) -> float:
    nearest = min((np.arccos(np.clip(direction @ other, -1, 1)) for other in taken), default=np.pi)
    return float(0.15 + min(nearest / SAME_DIRECTION, 1) + 0.3 * nearest)
