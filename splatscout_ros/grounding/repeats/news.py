"""Where a new keyframe shows something that earlier ones did not: new surface, a closer look, or a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.change import is_alike
from splatscout_ros.mapping.depth import FAR
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.placement import Ties


@dataclass(frozen=True)
class NewsConfig:
    """Pixels are those of the depth thumbnails."""

    least_pixels: int = 4
    """That hang together in a patch of news."""
    views: int = 16
    """The earlier keyframes, from the most alike on, that may account for a new one."""
    finer: float = 2.0
    """Times more detail, with which a surface is seen anew."""
    beyond: float = 2.0
    """Pixels outside an earlier image, within which nothing fits that a detector could find."""
    reach: int = 2
    """Pixels across which depth is carried into a hole, whose colour can then be compared."""
    same_view: float = 0.25
    """Metres plus radians, within which an earlier keyframe saw what is free and what is not as a new one does."""


CONFIG = NewsConfig()


@dataclass(frozen=True, eq=False)
class _View:
    keyframe: Keyframe

    @cached_property
    def color(self) -> Bytes:
        """At the thumbnail's size."""
        image = cv2.imdecode(np.frombuffer(self.keyframe.jpeg.read(), np.uint8), cv2.IMREAD_REDUCED_COLOR_4)
        return cv2.resize(image, self.keyframe.changed.shape[::-1], interpolation=cv2.INTER_AREA)

    @cached_property
    def extremes(self) -> tuple[Floats, Floats, Bytes, Bytes]:
        """The least and the greatest depth, and the darkest and the brightest colour, about each pixel."""
        depth = self.keyframe.thumbnail
        least = cv2.erode(np.where(depth > 0, depth, FAR), None)
        return least, cv2.dilate(depth, None), cv2.erode(self.color, None), cv2.dilate(self.color, None)

    def sees_through(self, camera: Camera, points: Floats, slack: Floats) -> Bools:
        """(N,) for (N, 3) points, were its depth taken by that camera."""
        where, depth, inside = camera.locate(points)
        is_measured = cv2.erode((self.keyframe.thumbnail > 0).view(np.uint8), None)[where] > 0
        beyond = self.extremes[0][where] - depth
        return inside & is_measured & (beyond > np.maximum(slack, self.keyframe.accuracy.tolerance(depth)))


class Baseline:
    """The keyframes of one instant. They follow corrections, and outlast being replaced."""

    def __init__(self, snapshot: MapSnapshot) -> None:
        self._submaps = [(each.keyframes, each.world_from_submap) for each in snapshot.submaps]

    @cached_property
    def _views(self) -> list[tuple[_View, Ties]]:
        return [
            (_View(each), Ties(((each.submap, each.number),), each.depth_camera.world_from_camera[None], its_pose))
            for keyframes, its_pose in self._submaps
            for each in keyframes
        ]

    def cameras(self, snapshot: MapSnapshot) -> list[Camera]:
        """Of their depth, in a later snapshot's world."""
        moves = ((view.keyframe.depth_camera, ties.correction(snapshot)) for view, ties in self._views)
        return [camera if move is None else camera.moved(move) for camera, move in moves]

    def news(self, keyframe: Keyframe, cameras: Sequence[Camera]) -> Floats:
        """(N, 3) the points, shown by a new keyframe or gone from it, of which the baseline knows otherwise."""
        new, camera = _View(keyframe), keyframe.depth_camera
        poses = np.array([each.world_from_camera for each in cameras])
        turns = np.arccos(np.clip(poses[:, :3, 2] @ camera.forward, -1, 1))
        apart = np.linalg.norm(poses[:, :3, 3] - camera.position, axis=1) + turns
        nearest = [(self._views[row][0], cameras[row]) for row in np.argsort(apart)[: CONFIG.views]]
        found = [_unexplained(new, nearest)]
        if apart.min() < CONFIG.same_view:
            found += [_seen_through(*nearest[0], new, camera), _seen_through(new, camera, *nearest[0])]
        return np.concatenate(found)


def _unexplained(new: _View, earlier: Sequence[tuple[_View, Camera]]) -> Floats:
    """(N, 3) the patches of its surface that no earlier view shows at their depth, in their colour and detail."""
    keyframe, camera = new.keyframe, new.keyframe.depth_camera
    measured = keyframe.thumbnail
    window = np.ones((2 * CONFIG.reach + 1,) * 2, np.uint8)
    carried = cv2.erode(np.where(measured > 0, measured, FAR), window)
    depth = np.where(measured > 0, measured, np.where(carried < FAR, carried, 0))
    is_open = (depth > 0) & ~keyframe.changed
    for view, its_camera in earlier:
        if not (is_open := _patches(is_open)).any():
            break
        own, k = depth[is_open], its_camera.intrinsics
        pixels, distance = its_camera.project(camera.surface(depth, is_open))
        clipped = pixels.clip(0, (k.width - 1e-3, k.height - 1e-3))
        where = tuple(clipped.astype(int).T[::-1])
        least, most, darkest, brightest = (each[where] for each in view.extremes)
        slack = np.maximum(keyframe.accuracy.tolerance(own), view.keyframe.accuracy.tolerance(distance))
        is_there = (distance > least - slack) & (distance < most + slack)
        is_there |= (measured[is_open] == 0) | (view.keyframe.measured_thumbnail[where] == 0)
        is_there &= (distance > 0) & (np.abs(pixels - clipped).max(axis=1) < CONFIG.beyond)
        is_fine = distance / view.keyframe.camera.intrinsics.fx < CONFIG.finer * own / keyframe.camera.intrinsics.fx
        is_same = is_alike(new.color[is_open], darkest, brightest) & ~view.keyframe.changed[where]
        is_open[is_open] = ~(is_there & is_fine & is_same)
    return camera.surface(depth, _patches(is_open))


def _seen_through(view: _View, camera: Camera, other: _View, its_camera: Camera) -> Floats:
    """(N, 3) the patches of a view's surface where another has free space."""
    depth = view.keyframe.thumbnail
    is_through = depth > 0
    slack = view.keyframe.accuracy.tolerance(depth[is_through])
    is_through[depth > 0] = other.sees_through(its_camera, camera.surface(depth), slack)
    return camera.surface(depth, _patches(is_through))


def _patches(pixels: Bools) -> Bools:
    """Without the specks."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    return pixels & (stats[:, cv2.CC_STAT_AREA] >= CONFIG.least_pixels)[labels]
