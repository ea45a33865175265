"""The renderer's CPU back end, in Numba: Gaussians are binned into tiles, and threads share the tiles."""

import math
from collections.abc import Callable

import numpy as np

from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.splats.cpu.blending import INDEX_BITS, TILE, blender
from splatscout_ros.splats.culling import rows_in_view
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import FILTER_PRECISION, MIN_ALPHA, THREADED_FROM
from splatscout_ros.splats.threads import on_each_core, portion
from splatscout_ros.splats.vectors import cross, dot, inline, kernel, moved, quaternion_axes, scaled, turned

# A Gaussian in the image. A pixel (dx, dy) from its centre lies at (u, v) / w standard deviations in its plane,
# where u = ux dx + uy dy, v = vx dx + vy dy and w = wx dx + wy dy + w0.
_FLOATS = ("x", "y", "ux", "uy", "vx", "vy", "wx", "wy", "w0", "opacity", "limit", "depth")
_SPLAT = np.dtype([(name, np.float32) for name in _FLOATS] + [(name, np.int32) for name in ("x0", "y0", "x1", "y1")])


class CpuRaster:
    """A `Raster`. The class itself is the `Renderer`."""

    def __init__(self, gaussians: Gaussians, camera: Camera) -> None:
        self.rows = rows_in_view(gaussians, camera)
        k = camera.intrinsics
        self._size = k.height, k.width
        self._threaded = len(self.rows) > THREADED_FROM
        self._splats = np.empty(len(self.rows), _SPLAT)
        shapes = gaussians.means, gaussians.rotations, gaussians.scales, gaussians.opacities
        view = k.matrix @ camera.camera_from_world[:3], k.width, k.height
        columns = math.ceil(k.width / TILE)

        def project(*share: int) -> Ints:
            counts = np.zeros(columns * math.ceil(k.height / TILE), np.int64)
            _project(shapes, self.rows, view, self._splats, share)
            _bin(self._splats, columns, counts, None, share)
            return counts

        counts = np.array(on_each_core(project, self._threaded))
        self._starts = np.append(0, counts.sum(axis=0).cumsum())
        self._members = np.empty(self._starts[-1], np.int64)
        cursors = self._starts[:-1] + counts.cumsum(axis=0) - counts
        on_each_core(
            lambda *share: _bin(self._splats, columns, cursors[share[0]], self._members, share), self._threaded
        )
        on_each_core(self._sort_tiles, self._threaded)

    def composite(self, values: Floats) -> Floats:
        image = np.empty((*self._size, values.shape[1]), np.float32)
        self._blend(blender(values.shape[1], adjoint=False), np.ascontiguousarray(values, np.float32), image)
        return image

    def accumulate(self, image: Floats) -> Floats:
        # A sum for each tile and Gaussian, so that no two threads write to one place.
        totals = np.zeros((image.shape[2], len(self.rows)), np.float32)
        for channel, total in enumerate(totals):
            sums = np.zeros((len(self._members), 1), np.float32)
            self._blend(blender(1, adjoint=True), sums, np.ascontiguousarray(image[..., channel, None], np.float32))
            _collect(self._members, sums, total)
        return totals.T

    def _sort_tiles(self, share: int, shares: int) -> None:
        # Each member's depth is in its upper half, so NumPy's vectorised integer sort orders a tile front to back.
        for start, stop in zip(self._starts[share:-1:shares], self._starts[share + 1 :: shares], strict=True):
            self._members[start:stop].sort()

    def _blend(self, blend: Callable, values: Floats, image: Floats) -> None:
        tiles = self._splats, self._starts, self._members
        on_each_core(lambda *share: blend(tiles, values, image, share), self._threaded)


@kernel
def _project(shapes: tuple, rows: Ints, view: tuple, splats: np.ndarray, share: tuple[int, int]) -> None:
    means, rotations, scales, opacities = shapes
    projection, width, height = view
    for index in portion(len(rows), share):
        row, splat = rows[index], splats[index]
        tangent, bitangent, _ = quaternion_axes(
            rotations[row, 0], rotations[row, 1], rotations[row, 2], rotations[row, 3]
        )
        a = turned(projection, scaled(tangent, scales[row, 0]))
        b = turned(projection, scaled(bitangent, scales[row, 1]))
        centre = moved(projection, (means[row, 0], means[row, 1], means[row, 2]))
        x, y, depth = centre[0] / centre[2], centre[1] / centre[2], centre[2]
        a, b = (a[0] - x * a[2], a[1] - y * a[2], a[2]), (b[0] - x * b[2], b[1] - y * b[2], b[2])
        w = cross(a, b)
        gain = 1 / (math.sqrt(dot(w, w)) + 1e-30)  # keeps the squares in `_alpha` inside float32's range
        splat.x, splat.y, splat.depth, splat.opacity = x, y, depth, opacities[row]
        splat.ux, splat.uy = b[1] * depth * gain, -b[0] * depth * gain
        splat.vx, splat.vy = -a[1] * depth * gain, a[0] * depth * gain
        splat.wx, splat.wy, splat.w0 = scaled(w, gain)
        splat.limit = limit = 2 * math.log(max(opacities[row] / MIN_ALPHA, 1.0))
        splat.x0, splat.x1 = _span(x, (a[0], b[0]), (a[2], b[2], depth), limit, width)
        splat.y0, splat.y1 = _span(y, (a[1], b[1]), (a[2], b[2], depth), limit, height)


@inline
def _span(centre: float, across: tuple, along: tuple, limit: float, size: int) -> tuple[int, int]:
    """The pixels, along one axis, that the projection of a Gaussian's rim at `limit` squared deviations encloses."""
    scale = along[2] ** 2 - limit * (along[0] ** 2 + along[1] ** 2)
    if scale <= 0:  # the rim crosses the camera's plane
        return 0, size
    shift = -limit * (across[0] * along[0] + across[1] * along[1]) / scale
    half = math.sqrt(shift**2 + limit * (across[0] ** 2 + across[1] ** 2) / scale)
    least = math.sqrt(limit / FILTER_PRECISION)
    low, high = centre + min(shift - half, -least), centre + max(shift + half, least)
    return math.ceil(min(max(low - 0.5, 0), size)), math.floor(min(max(high + 0.5, 0), size))


@kernel
def _bin(splats: np.ndarray, columns: int, cursors: Ints, members: Ints | None, share: tuple[int, int]) -> None:
    """Advance each tile's cursor over its members, and write them if asked: depth bits above, the index below."""
    for index in portion(len(splats), share):
        splat = splats[index]
        if splat.x0 >= splat.x1 or splat.y0 >= splat.y1:
            continue
        for row in range(splat.y0 // TILE, (splat.y1 - 1) // TILE + 1):
            for tile in range(row * columns + splat.x0 // TILE, row * columns + (splat.x1 - 1) // TILE + 1):
                if members is not None:
                    members[cursors[tile]] = np.int64(np.float32(splat.depth).view(np.int32)) << 32 | index
                cursors[tile] += 1


@kernel
def _collect(members: Ints, sums: Floats, totals: Floats) -> None:
    for member in range(len(members)):
        totals[members[member] & INDEX_BITS] += sums[member, 0]
