"""One map snapshot with its renderer: what the Navigator, the Lifter and the scorer all look through."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.submaps.submap import Submap, bounds_of, gaps_to
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.culling import rows_in_view, rows_within
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import SOLID, Raster, Renderer, render_mask
from splatscout_ros.splats.vectors import dot, kernel, moved, normalized, quaternion_axes, turned

KEPT_SIGHTS = 32
NEIGHBOURHOOD = 0.5  # metres
FULLY_VISIBLE = 0.12  # share of its own integral that a Gaussian keeps among the neighbours on its surface


@dataclass(frozen=True, eq=False)
class Sight:
    """The map's Gaussians as one crop shows them. Arrays run over `raster.rows`."""

    raster: Raster
    weight: Floats
    """(M,) pixels that each Gaussian accounts for."""
    visibility: Floats
    """(M,) from 0, hidden, to 1."""

    def shares(self, *sets: Ints) -> Floats:
        """(S, H, W) how much of each pixel each set of the map's rows makes up."""
        members = np.stack([np.isin(self.raster.rows, rows, kind="table") for rows in sets], axis=1)
        return np.moveaxis(self.raster.composite(members.astype(np.float32)), 2, 0)

    def outline(self, rows: Ints) -> Bools:
        return self.shares(rows)[0] > SOLID


class Scene:
    """A `partial` one holds only the submaps that it has been asked to `include`, or all of them if none."""

    def __init__(self, snapshot: MapSnapshot, renderer: Renderer, partial: bool = False) -> None:
        self.snapshot, self.keyframes, self.renderer = snapshot, snapshot.keyframes, renderer
        self._submaps: tuple[Submap, ...] = () if partial else snapshot.submaps
        self._contents: tuple[np.ndarray, Gaussians] | None = None
        self._sight = lru_cache(KEPT_SIGHTS)(lambda gaussians, crop: _look(renderer, gaussians, crop))
        self._last_around: Scene | None = None

    def include(self, points: Floats, margin: float = NEIGHBOURHOOD) -> None:
        """Add the submaps within `margin` of the box about (N, 3) points. The rows so far keep their meaning."""
        if new := [each for each in self._submaps_near(points, margin) if each not in self._submaps]:
            self._submaps, self._contents = (*self._submaps, *new), None
            self._sight.cache_clear()

    def include_view(self, keyframe: Keyframe) -> None:
        self.include(np.vstack([keyframe.depth_camera.surface(keyframe.thumbnail), keyframe.camera.position]))

    def around(self, points: Floats) -> "Scene":
        """A scene of only the submaps about (N, 3) points."""
        submaps = self._submaps_near(points, NEIGHBOURHOOD)
        if not self._last_around or self._last_around._submaps != submaps:
            self._last_around = Scene(self.snapshot, self.renderer, partial=True)
            self._last_around._submaps = submaps
        return self._last_around

    @property
    def records(self) -> np.ndarray:
        """(N,) in the order of `gaussians`."""
        return self._loaded()[0]

    @property
    def gaussians(self) -> Gaussians:
        return self._loaded()[1]

    @cached_property
    def accuracy(self) -> Accuracy:
        """Of the usual keyframe hereabouts."""
        return Accuracy.median([keyframe.accuracy for each in self._submaps for keyframe in each.keyframes])

    @cached_property
    def heights(self) -> Floats:
        """(2,) of its lowest and its highest surfaces."""
        return np.percentile(self.gaussians.means[::50, 2], [1, 99])

    def sight(self, crop: Crop) -> Sight:
        return self._sight(self.gaussians, crop)

    def _loaded(self) -> tuple[np.ndarray, Gaussians]:
        if self._contents is None:
            self._submaps = self._submaps or self.snapshot.submaps
            self._contents = self.snapshot.contents(self._submaps)
        return self._contents

    def _submaps_near(self, points: Floats, margin: float) -> tuple[Submap, ...]:
        return tuple(compress(self.snapshot.submaps, gaps_to(self.snapshot.submaps, bounds_of(points)) <= margin))

    def shown(self, crops: Sequence[Crop], rows: Ints) -> Floats:
        """(2, V, N) the weight and the visibility of the map's ascending `rows` in each crop; 0 out of view."""
        shown = np.zeros((2, len(crops), len(rows)), np.float32)

        def fill(view: int) -> None:
            sight = self.sight(crops[view])
            _pick(sight.raster.rows, (sight.weight, sight.visibility), rows, (shown[0, view], shown[1, view]))

        self._loaded()  # once, and not by each thread
        each_at_once(fill, range(len(crops)))
        return shown

    def near(self, points: Floats, margin: float) -> Ints:
        """The rows within `margin` of the box around (N, 3) `points`."""
        return rows_within(self.gaussians, points.min(axis=0) - margin, points.max(axis=0) + margin)

    def draw(self, selection: Selection, camera: Camera) -> Bools:
        """(H, W) pixels that show a selection, with the rest of the map in place to hide it."""
        rows = rows_in_view(self.gaussians, camera)
        rest = self.gaussians[rows[~np.isin(rows, selection.rows, kind="table")]]
        together = Gaussians.concatenate([selection.gaussians, rest])
        return render_mask(self.renderer, together, np.arange(len(together)) < len(selection.gaussians), camera)


def _look(renderer: Renderer, gaussians: Gaussians, crop: Crop) -> Sight:
    camera = crop.camera
    raster = renderer(gaussians, camera)
    weight = raster.accumulate(np.ones((*crop.size[::-1], 1), np.float32)).ravel()
    shapes = gaussians.means, gaussians.rotations, gaussians.scales, gaussians.opacities
    view = camera.camera_from_world, float(camera.intrinsics.fx)
    return Sight(raster, weight, _visibility(shapes, raster.rows, weight, *view))


@kernel
def _pick(seen: Ints, values: tuple, rows: Ints, picked: tuple) -> None:
    """Copy two arrays of `values` on the rows `seen` to two on `rows`, where they meet. Both sets of rows ascend."""
    at = 0
    for index, row in enumerate(rows):
        while at < len(seen) and seen[at] < row:
            at += 1
        if at < len(seen) and seen[at] == row:
            picked[0][index], picked[1][index] = values[0][at], values[1][at]


@kernel
def _visibility(shapes: tuple, rows: Ints, weight: Floats, camera_from_world: Floats, focal: float) -> Floats:
    """(M,) each Gaussian's weight against what it would have in the open."""
    means, rotations, scales, opacities = shapes
    visibility = np.empty(len(rows), np.float32)
    for index, row in enumerate(rows):
        point = moved(camera_from_world, (means[row, 0], means[row, 1], means[row, 2]))
        normal = quaternion_axes(rotations[row, 0], rotations[row, 1], rotations[row, 2], rotations[row, 3])[2]
        facing = abs(dot(turned(camera_from_world, normal), normalized(point)))
        area = scales[row, 0] * scales[row, 1] * facing * (focal / point[2]) ** 2
        visibility[index] = min(weight[index] / (FULLY_VISIBLE * 2 * np.pi * opacities[row] * area + 1e-6), 1)
    return visibility
