"""Keyframes and parts as RViz markers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.perception.part import Part
from splatscout_ros.ros.conversions import pose_message, xyz

Color = tuple[float, float, float, float]

FRUSTUM_DEPTH, LINE_WIDTH, AXIS_LENGTH, AXIS_WIDTH, TEXT_HEIGHT = 0.06, 0.002, 0.1, 0.006, 0.04
"""Metres."""
KEYFRAME_COLOR, BOX_COLOR, TEXT_COLOR = (0.4, 0.7, 1.0, 0.8), (1.0, 0.8, 0.0, 0.35), (1.0, 1.0, 1.0, 1.0)
X_COLOR, Z_COLOR = (1.0, 0.1, 0.1, 1.0), (0.1, 0.3, 1.0, 1.0)


def keyframe_markers(cameras: Sequence[Camera], header: Header) -> Iterator[Marker]:
    """A small pyramid for each camera."""
    if cameras:
        marker = _marker(header, "keyframes", 0, Marker.LINE_LIST, (LINE_WIDTH, 0, 0), KEYFRAME_COLOR)
        marker.points = [Point(**xyz(end)) for camera in cameras for edge in _frustum(camera) for end in edge]
        yield marker


def part_markers(parts: Sequence[Part], header: Header) -> Iterator[Marker]:
    """Each part's box and label, with an arrow for each axis that its shape defines."""
    for index, part in enumerate(parts):
        box = _marker(header, "box", index, Marker.CUBE, tuple(part.size), BOX_COLOR)
        box.pose = pose_message(part.pose)
        label = _marker(header, "label", index, Marker.TEXT_VIEW_FACING, (TEXT_HEIGHT / 2, 0, TEXT_HEIGHT), TEXT_COLOR)
        label.pose.position = Point(**xyz(part.pose[:3, 3] + (0, 0, part.size.max() / 2 + TEXT_HEIGHT)))
        label.text = part.label
        yield from (box, label)
        if part.long_axis_valid:
            yield _arrow(header, "long_axis", index, part, [(0, 0, 0), (AXIS_LENGTH, 0, 0)], X_COLOR)
        if part.approach_valid:  # It ends at the part, as a gripper would.
            yield _arrow(header, "approach", index, part, [(0, 0, -AXIS_LENGTH), (0, 0, 0)], Z_COLOR)


def _frustum(camera: Camera) -> list[tuple[Floats, Floats]]:
    width, height = camera.intrinsics.width, camera.intrinsics.height
    pixels = np.array([(0, 0), (width, 0), (width, height), (0, height)], float)
    corners = list(camera.unproject(pixels, np.full(4, FRUSTUM_DEPTH)))
    return [*pairwise([*corners, corners[0]]), *((camera.position, corner) for corner in corners)]


def _arrow(header: Header, group: str, index: int, part: Part, ends: list, color: Color) -> Marker:
    marker = _marker(header, group, index, Marker.ARROW, (AXIS_WIDTH, 2 * AXIS_WIDTH, 3 * AXIS_WIDTH), color)
    marker.points = [Point(**xyz(end)) for end in pose.apply(part.pose, np.array(ends, float))]
    return marker


def _marker(header: Header, group: str, index: int, shape: int, scale: tuple[float, ...], color: Color) -> Marker:
    rgba = ColorRGBA(**dict(zip("rgba", color, strict=True)))
    return Marker(header=header, ns=group, id=index, type=shape, scale=Vector3(**xyz(np.array(scale))), color=rgba)
