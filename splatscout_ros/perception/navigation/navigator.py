"""Chooses keyframes to look at: over the whole room, beside a keyframe, or of one thing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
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
DETAIL_WORTH = 1.5  # the power of its pixels to the metre that a view is worth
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


class Navigator:
    def __init__(self, keyframes: Sequence[Keyframe]) -> None:
        self.keyframes = keyframes

    def within(self, point: Floats, reach: float) -> "Navigator":
        """Among the keyframes that were taken within `reach` metres of a (3,) point."""
        return Navigator(list(compress(self.keyframes, np.linalg.norm(self._positions - point, axis=1) < reach)))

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

    def views(
        self, points: Floats, count: int, used: Sequence[Keyframe] = (), beside: Keyframe | None = None
    ) -> list[View]:
        """Up to `count` good views of (N, 3) `points`, spread in angle among themselves and from those `used`.

        With `beside`, they are near that keyframe's direction.
        """
        points = points[np.linspace(0, len(points) - 1, min(len(points), SAMPLES)).astype(int)]
        centre = points.mean(axis=0)
        ceilings, directions = self._ceilings(points), pose.unit(self._positions - centre)
        nearness = 1.0 if beside is None else (directions @ pose.unit(beside.camera.position - centre)).clip(0) ** 12
        spent = np.array([keyframe in used for keyframe in self.keyframes])
        taken = [pose.unit(keyframe.camera.position - centre) for keyframe in used]
        views: dict[int, View | None] = {}
        chosen: list[View] = []
        # A keyframe is examined only once its ceiling leads; from then on it competes with its true quality.
        while len(chosen) < count:
            worth = np.where(spent, 0, ceilings * nearness * _novelty(directions, taken))
            while worth.max() > 0 and (row := int(worth.argmax())) not in views:
                views[row] = view = self._view(self.keyframes[row], points)
                quality = view.quality if view else 0.0
                worth[row], ceilings[row] = worth[row] * quality / ceilings[row], quality
            if worth.max() <= 0 or not (view := views[row]):
                break
            chosen.append(view)
            taken.append(directions[row])
            spent[row] = True
        return chosen

    def _ceilings(self, points: Floats) -> Floats:
        """(K,) the most quality that each keyframe's view of `points` can have, were nothing in the way."""
        projected = self._projections[:, :, :3] @ points.T + self._projections[:, :, 3:]
        inside = ((projected[:, :2] > 0) & (projected[:, :2] < projected[:, 2:])).all(axis=1)
        share, nearest = inside.mean(axis=1), np.where(inside, projected[:, 2], np.inf).min(axis=1)
        return (share >= LEAST_SEEN) * share**2 * (self._focals / nearest) ** DETAIL_WORTH

    def _view(self, keyframe: Keyframe, points: Floats) -> View | None:
        seen = keyframe.sees(points)
        if seen.mean() < LEAST_SEEN:
            return None
        camera = keyframe.camera
        pixels, depth = camera.project(points[seen])
        box = Box.around_points(pixels)
        framed = box.padded(0.1 * max(box.width, box.height) + 4)
        whole = 1.0 if framed.lies_in(camera.intrinsics.box) else 0.6
        sharp = min(keyframe.sharpness / self._usual_sharpness[keyframe.submap], 1) ** 0.3
        quality = seen.mean() ** 2 * whole * sharp * (camera.intrinsics.fx / np.median(depth)) ** DETAIL_WORTH
        return View(keyframe, box, float(quality))

    @cached_property
    def _positions(self) -> Floats:
        return np.array([keyframe.camera.position for keyframe in self.keyframes])

    @cached_property
    def _focals(self) -> Floats:
        return np.array([keyframe.camera.intrinsics.fx for keyframe in self.keyframes])

    @cached_property
    def _projections(self) -> Floats:
        """(K, 3, 4) from the world to each image, scaled so that the image spans 0 to 1."""
        return np.array([keyframe.unit_projection for keyframe in self.keyframes])

    @cached_property
    def _usual_sharpness(self) -> dict[int, float]:
        """In each submap, since it depends on what there is to see."""
        submaps, sharpness = np.array([(each.submap, each.sharpness) for each in self.keyframes]).T
        return {int(each): float(np.median(sharpness[submaps == each])) + 1e-9 for each in np.unique(submaps)}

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
        points = keyframe.depth_camera.surface(keyframe.thumbnail)
        keys, first = np.unique(cell_keys(points, CELL), return_index=True)
        detail = keyframe.thumbnail[keyframe.thumbnail > 0][first] / keyframe.camera.intrinsics.fx
        _surfaces[keyframe] = keys, np.minimum(CLEAR_DETAIL / detail, 1) ** 2, points[first, 2]
    return _surfaces[keyframe]


def _novelty(directions: Floats, taken: Sequence[Floats]) -> Floats:
    """(K,) for (K, 3) unit `directions`."""
    nearest = np.arccos((directions @ np.reshape(taken, (-1, 3)).T).max(axis=1, initial=-1).clip(-1, 1))
    return 0.15 + np.minimum(nearest / SAME_DIRECTION, 1) + 0.3 * nearest
