"""Space that a camera has seen through, and that nothing is known to have entered since."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.mapping.depth import FAR, edge_window
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.splats.vectors import Vector, added, inline, kernel, moved, scaled

FREE_TO, LEAST, SURFACE = range(3)
"""The layers of a view: the depth up to which it is free, the least depth about each pixel, and what is still there."""


@dataclass(frozen=True)
class FreeSpaceConfig:
    farthest: float = 6.0
    """Metres from a camera, beyond which its rays are too far apart to count."""
    thickness: float = 0.4
    """Metres behind a new surface that the thing it belongs to is taken to fill."""
    detailed_views: int = 8
    """Keyframes that are read at full resolution for a close look at one place."""
    coarse_views: int = 40
    """Others whose thumbnails are read for it."""


DEFAULT_SPACE = FreeSpaceConfig()


class FreeSpace:
    """What some keyframes show to be empty. A pixel without depth, or on the robot, shows nothing.

    A thumbnail frees a point only if the rays all about it go past by more than the keyframe's accuracy, and may miss
    a thing that is thinner than its pixels. A `detailed` keyframe frees each ray right up to its measured surface, so
    whoever goes that close must keep clear of the map's own surfaces too.
    """

    def __init__(
        self,
        keyframes: Collection[Keyframe],
        detailed: Collection[Keyframe] = (),
        config: FreeSpaceConfig = DEFAULT_SPACE,
    ) -> None:
        newest_first = sorted({*keyframes, *detailed}, key=attrgetter("number", "stamp"), reverse=True)
        fine = dict(zip(detailed, each_at_once(lambda each: _layers(each, True), detailed), strict=True))
        images = [fine[each] if each in fine else _layers(each, False) for each in newest_first]
        sizes = np.array([image.shape[1::-1] for image in images], np.int64).reshape(-1, 2)
        cameras = [each.depth_camera.resized(*size) for each, size in zip(newest_first, sizes.tolist(), strict=True)]
        self._views = (
            np.concatenate([np.empty((0, 3), np.float32), *(image.reshape(-1, 3) for image in images)]),
            np.column_stack([sizes, np.cumsum(sizes.prod(axis=1)) - sizes.prod(axis=1)]),
            np.reshape([each.intrinsics.matrix @ each.camera_from_world[:3] for each in cameras], (-1, 3, 4)),
            np.reshape([each.position for each in cameras], (-1, 3)),
            np.reshape([each.accuracy.gate for each in newest_first], (-1, 3)),
        )
        self._detailed = np.flatnonzero([each in fine for each in newest_first])
        self._limits = config.farthest, config.thickness

    @classmethod
    def about(
        cls, centre: Floats, radius: float, keyframes: Sequence[Keyframe], config: FreeSpaceConfig = DEFAULT_SPACE
    ) -> "FreeSpace":
        """For a close look within `radius` of a (3,) place: from near by, from many sides, and lately."""
        facing = _facing(centre, radius, keyframes, config.farthest)
        showing = [each for each in facing if each.sees(centre[None])[0]] or facing
        coarse = [*_spread(centre, facing, config.coarse_views), *facing[-config.detailed_views :]]
        return cls(coarse, _spread(centre, showing, config.detailed_views), config)

    def holds(self, points: Floats) -> Bools:
        """(G,) whether all of each group of (G, S, 3) points are free."""
        return _holds(np.ascontiguousarray(points, float), self._views, self._limits)

    def doubts(self, points: Floats) -> Bools:
        """(N,) which of (N, 3) mapped points more of the detailed keyframes see past than measure."""
        return _votes(np.ascontiguousarray(points, float), self._views, self._detailed) < 0


def is_free(points: Floats, keyframes: Sequence[Keyframe], config: FreeSpaceConfig = DEFAULT_SPACE) -> Bools:
    """(N,) which of (N, 3) points some keyframe has seen well past, with no newer one showing a thing there."""
    if not len(points):
        return np.zeros(0, bool)
    centre = points.mean(axis=0)
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    return FreeSpace(_facing(centre, radius, keyframes, config.farthest), config=config).holds(points[:, None])


def _facing(centre: Floats, radius: float, keyframes: Sequence[Keyframe], farthest: float) -> list[Keyframe]:
    """Those whose field of view a ball may reach into."""
    poses = np.reshape([each.camera.world_from_camera for each in keyframes], (-1, 4, 4))
    lenses = (each.camera.intrinsics for each in keyframes)
    corners = [np.hypot(max(k.cx, k.width - k.cx) / k.fx, max(k.cy, k.height - k.cy) / k.fy) for k in lenses]
    offsets = centre - poses[:, :3, 3]
    distances = np.linalg.norm(offsets, axis=1)
    aside = np.arccos(np.sum(pose.unit(offsets) * poses[:, :3, 2], axis=1).clip(-1, 1)) - np.arctan(corners)
    is_facing = (distances * np.sin(aside.clip(0, np.pi / 2)) <= radius) & (distances < farthest + radius)
    return [keyframes[row] for row in np.flatnonzero(is_facing).tolist()]


def _spread(centre: Floats, keyframes: Sequence[Keyframe], count: int) -> list[Keyframe]:
    """At most `count`, each of which looks at a place from a new direction and from close by."""
    if len(keyframes) <= count:
        return list(keyframes)
    offsets = np.array([each.camera.position for each in keyframes]) - centre
    sights, nearness = pose.unit(offsets), 1 / (np.linalg.norm(offsets, axis=1) + 1e-3)
    novelty, chosen = np.ones(len(keyframes)), []
    for _ in range(count):
        chosen.append(best := int(np.argmax(np.sqrt(novelty) * nearness)))
        novelty = np.minimum(novelty, np.linalg.norm(sights - sights[best], axis=1) + 1e-6)
        novelty[best] = 0
    return [keyframes[row] for row in chosen]


def _layers(keyframe: Keyframe, is_detailed: bool) -> Floats:
    """(h, w, 3) metres. What has since gone still bounds the space that the keyframe saw through."""
    measured = keyframe.measured_depth() if is_detailed else keyframe.measured_thumbnail
    depth = measured * np.float32(keyframe.depth_scale)
    size, accuracy = depth.shape[::-1], keyframe.accuracy
    window = edge_window(accuracy, keyframe.depth_camera.resized(*size)) if is_detailed else None
    least = cv2.erode(np.where(depth > 0, depth, FAR), window) * (depth > 0)
    surface = depth
    if keyframe.changed.any():
        surface = depth * (
            cv2.resize(keyframe.changed.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) == 0
        )
    return cv2.merge([depth if is_detailed else (least - accuracy.tolerance(least)).astype(np.float32), least, surface])


@inline
def _pixel(views: tuple, view: int, point: Vector) -> tuple[int, float]:
    """A point's row of the views' pixels, or -1 if it is out of view, and its depth."""
    shapes = views[1]
    x, y, depth = moved(views[2][view], point)
    if depth > 0 and 0 <= x < shapes[view, 0] * depth and 0 <= y < shapes[view, 1] * depth:
        row, column = min(int(y / depth), shapes[view, 1] - 1), min(int(x / depth), shapes[view, 0] - 1)
        return shapes[view, 2] + row * shapes[view, 0] + column, depth
    return -1, depth


@inline
def _tolerance(gates: Floats, view: int, depth: float) -> float:
    return gates[view, 0] + depth * (gates[view, 1] + depth * gates[view, 2])


@kernel
def _holds(groups: Floats, views: tuple, limits: tuple[float, float]) -> Bools:
    """From the newest view back. One that saw through what a newer one shows just before a point is out of date."""
    (pixels, _, _, eyes, gates), (farthest, thickness) = views, limits
    holds = np.ones(len(groups), np.bool_)
    for group in range(len(groups)):
        for index in range(groups.shape[1]):
            point = groups[group, index, 0], groups[group, index, 1], groups[group, index, 2]
            is_free, cover, behind, slack = False, point, thickness, 0.0
            for view in range(len(eyes)):
                at, depth = _pixel(views, view, point)
                if at < 0 or depth > farthest:
                    continue
                if depth < pixels[at, FREE_TO]:
                    there, distance = _pixel(views, view, cover)
                    is_free = behind == thickness or there < 0
                    is_free = is_free or pixels[there, LEAST] - distance < slack + _tolerance(gates, view, distance)
                    if is_free:
                        break
                elif pixels[at, SURFACE] > 0 and -_tolerance(gates, view, depth) < depth - pixels[at, SURFACE] < behind:
                    share, eye = pixels[at, SURFACE] / depth, (eyes[view, 0], eyes[view, 1], eyes[view, 2])
                    cover = added(scaled(point, share), scaled(eye, 1 - share))
                    behind, slack = depth - pixels[at, SURFACE], _tolerance(gates, view, depth)
            if not is_free:
                holds[group] = False
                break
    return holds


@kernel
def _votes(points: Floats, views: tuple, voters: Ints) -> Ints:
    """(N,) the views that measure each point, less those that see past it."""
    votes = np.zeros(len(points), np.int64)
    for view in voters:
        for index in range(len(points)):
            at, depth = _pixel(views, view, (points[index, 0], points[index, 1], points[index, 2]))
            if at >= 0 and views[0][at, SURFACE] > 0:
                past = (views[0][at, SURFACE] - depth) / _tolerance(views[4], view, depth)
                votes[index] += -1 if past > 1 else int(past > -1)
    return votes
