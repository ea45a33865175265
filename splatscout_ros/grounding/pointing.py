"""Turns a box on a camera image into one on a keyframe."""

from collections.abc import Sequence

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.grounding.goal import Hint, ImageBox
from splatscout_ros.grounding.located import LocatedError
from splatscout_ros.mapping.frame_log import REMEMBERED, LoggedFrame
from splatscout_ros.mapping.keyframe import HIDDEN_BY, Keyframe

LEAST_AREA = 4  # pixels
GONE = 0.8
LEAST_SHOWN = 0.7  # share of the boxed surface that a keyframe must show in the same place
WIDEST = np.radians(30)  # between the two lines of sight. A box says little of a thing's other sides


def check_box(box: Box, intrinsics: Intrinsics) -> None:
    """Refuse all but a box that lies mostly in the image, or a point in it."""
    inside = box.intersection(intrinsics.box)
    if not (
        np.isfinite(box).all() and (inside == box if box.is_point else inside.area >= max(box.area / 2, LEAST_AREA))
    ):
        size = f"{intrinsics.width}x{intrinsics.height}"
        raise GoalError(Code.INVALID_GOAL, f"the box must be X0,Y0,X1,Y1 in pixels of the {size} image, X0<X1, Y0<Y1")


def is_gone(box: Box, keyframe: Keyframe) -> bool:
    """Whether nearly all of a box on a keyframe is labelled changed."""
    whole = keyframe.depth_camera.intrinsics.box
    cells = box.mapped(keyframe.camera.intrinsics.box, whole).padded(0.01).whole_pixels().intersection(whole)
    return bool(keyframe.changed[cells.slices].mean() > GONE)


def hint_of(image_box: ImageBox, frame: LoggedFrame | None, keyframes: Sequence[Keyframe]) -> Hint:
    """On the image itself if that is a keyframe, and else on the keyframe that is most like the logged `frame`."""
    sensor, stamp = (frame.sensor, frame.stamp) if frame else (image_box.frame_id, image_box.stamp)
    for keyframe in reversed(keyframes):
        if sensor in ("", keyframe.sensor) and stamp == keyframe.stamp:
            return Hint(keyframe.name, image_box.box)
    if frame is None:
        cameras = ", ".join(sorted({repr(keyframe.sensor) for keyframe in keyframes}))
        raise GoalError(
            Code.INVALID_GOAL,
            f"image_box names no keyframe, nor any of the last {REMEMBERED} frames that were mapped; give the "
            f"colour image's own header (the map's cameras are {cameras})",
        )
    if frame.camera is None:
        cause = "that image is not in the map, since no depth had confirmed the robot's pose"
        raise GoalError(Code.MAP_NOT_READY, f"{cause}; see /diagnostics, and box it in a later image")
    check_box(image_box.box, frame.camera.intrinsics)
    return _carried(image_box.box.intersection(frame.camera.intrinsics.box), frame.camera, frame.thumbnail, keyframes)


def _carried(box: Box, camera: Camera, thumbnail: Floats, keyframes: Sequence[Keyframe]) -> Hint:
    points = _surface_in(box, camera, thumbnail)
    x0, y0, x1, y1 = box
    depth = np.percentile(camera.project(points)[1], 30)
    corners = camera.unproject(np.array([[x0, y0], [x1, y0], [x0, y1], [x1, y1]]), np.full(4, depth))
    centre, costs = corners.mean(axis=0), {}
    for keyframe in keyframes:
        sights = pose.unit(np.array([keyframe.camera.position, camera.position]) - centre)
        if (angle := np.arccos(np.clip(sights[0] @ sights[1], -1, 1))) > WIDEST:
            continue
        measured, distance, _ = keyframe.depth_camera.sample(keyframe.thumbnail, points)
        is_shown = (measured > 0) & (np.abs(measured - distance) < HIDDEN_BY / 2 * (1 + distance))
        pixels, distances = keyframe.camera.project(corners)
        there = Box.around_points(pixels[:1] if box.is_point else pixels)
        if is_shown.mean() >= LEAST_SHOWN and distances.min() > 0:
            zoom = depth / distances.mean() * keyframe.camera.intrinsics.fx / camera.intrinsics.fx
            inside = there.intersection(keyframe.camera.intrinsics.box)
            if inside == there or inside.area > 0.9 * there.area:
                looseness = abs(np.log((inside.area + 1) / (box.area * zoom**2 + 1)))
                costs[Hint(keyframe.name, inside)] = angle + looseness / 2 + abs(np.log(zoom)) / 4
    if not costs:
        message = "no keyframe shows the boxed place as that image did; box it in a newer image"
        raise LocatedError(Code.STALE, message, [points])
    return min(costs, key=costs.__getitem__)


def _surface_in(box: Box, whole: Camera, thumbnail: Floats) -> Floats:
    """(N, 3) what a frame measured in a box or, if that is next to nothing, around it."""
    camera = whole.resized(*thumbnail.shape[::-1])
    small = box.mapped(whole.intrinsics.box, camera.intrinsics.box)
    for margin in (1, 3):
        where = np.zeros(thumbnail.shape, bool)
        where[small.padded(margin).whole_pixels().intersection(camera.intrinsics.box).slices] = True
        if len(points := camera.surface(thumbnail, where)) >= LEAST_AREA:
            return points
    raise GoalError(Code.POOR_GEOMETRY, "that image has no depth in or near the box; look closer")
