"""Keyframes and parts as RViz markers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from geometry_msgs.msg import Point, Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.perception.part import Part
from splatscout_ros.ros.conversions import xyz
from splatscout_ros.viz import outline

Color = tuple[int, int, int]

FRUSTUM_DEPTH, LINE_WIDTH, ARROW_WIDTH, TEXT_HEIGHT = 0.06, 0.002, 0.006, 0.04
"""Metres."""
BOX_MARGIN = 0.006
"""Metres by which the box is drawn outside the part, whose points RViz draws wide enough to bury it."""
LINE_SCALE, ARROW_SCALE = (LINE_WIDTH, 0, 0), (ARROW_WIDTH, 2 * ARROW_WIDTH, 3 * ARROW_WIDTH)
TEXT_SCALE = (TEXT_HEIGHT / 2, 0, TEXT_HEIGHT)
"""The first is the width of a space."""
KEYFRAME_COLOR = (100, 180, 255)


def keyframe_markers(cameras: Sequence[Camera], header: Header) -> Iterator[Marker]:
    """A small pyramid for each camera."""
    if cameras:
        edges = [edge for camera in cameras for edge in _frustum(camera)]
        yield _marker(header, "keyframes", 0, Marker.LINE_LIST, LINE_SCALE, KEYFRAME_COLOR, edges)


def part_markers(parts: Sequence[Part], header: Header) -> Iterator[Marker]:
    """Each part's box and label, with an arrow for each axis that its shape defines."""
    for index, part in enumerate(parts):
        edges = outline.box_edges(part, BOX_MARGIN)
        yield _marker(header, "box", index, Marker.LINE_LIST, LINE_SCALE, outline.BOX_COLOR, edges)
        label = _marker(header, "label", index, Marker.TEXT_VIEW_FACING, TEXT_SCALE, outline.BOX_COLOR)
        label.pose.position = Point(**xyz(_label_place(part)))
        label.text = part.label
        yield label
        for arrow in outline.arrows(part):
            yield _marker(header, arrow.name, index, Marker.ARROW, ARROW_SCALE, arrow.color, arrow.ends)


def _label_place(part: Part) -> Floats:
    """Above the part, and towards its best viewpoint, since a worktop or a shelf often lies right over it."""
    centre, reach = part.pose[:3, 3], part.size.max() / 2 + TEXT_HEIGHT
    return centre + reach * (pose.unit(part.viewpoints[0, :3, 3] - centre) + np.array([0, 0, 1]))


def _frustum(camera: Camera) -> list[tuple[Floats, Floats]]:
    width, height = camera.intrinsics.width, camera.intrinsics.height
    pixels = np.array([(0, 0), (width, 0), (width, height), (0, height)], float)
    corners = list(camera.unproject(pixels, np.full(4, FRUSTUM_DEPTH)))
    return [*pairwise([*corners, corners[0]]), *((camera.position, corner) for corner in corners)]


def _marker(
    header: Header, group: str, index: int, shape: int, scale: tuple[float, ...], color: Color, points: ArrayLike = ()
) -> Marker:
    red, green, blue = (channel / 255 for channel in color)
    return Marker(
        header=header,
        ns=group,
        id=index,
        type=shape,
        scale=Vector3(**xyz(np.array(scale))),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        points=[Point(**xyz(point)) for point in np.reshape(points, (-1, 3))],
    )
