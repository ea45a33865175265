"""Keyframes, objects and answers as RViz markers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from geometry_msgs.msg import Point, Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.objects.store import KnownObject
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
KEYFRAME_COLOR, OBJECT_COLOR, CANDIDATE_COLOR, VIEW_COLOR = (
    (100, 180, 255),
    (170, 170, 170),
    (255, 140, 0),
    (255, 0, 200),
)
VIEW_LENS = Intrinsics(4, 3, 3.0, 3.0, 2.0, 1.5)


def keyframe_markers(cameras: Sequence[Camera], header: Header) -> Iterator[Marker]:
    """A small pyramid for each camera."""
    if cameras:
        edges = [edge for camera in cameras for edge in _frustum(camera)]
        yield _marker(header, "keyframes", 0, Marker.LINE_LIST, LINE_SCALE, KEYFRAME_COLOR, edges)


def object_markers(objects: Sequence[KnownObject], header: Header) -> Iterator[Marker]:
    return _named_boxes(objects, header, "objects", OBJECT_COLOR)


def outcome_markers(outcome: Outcome, header: Header) -> Iterator[Marker]:
    """The answer or, after a failure, the candidates and the suggested views."""
    yield from part_markers(outcome.parts, header)
    yield from _named_boxes(outcome.candidates, header, "candidates", CANDIDATE_COLOR)
    for index, view in enumerate(outcome.suggested_views):
        edges = _frustum(Camera(VIEW_LENS, view))
        yield _marker(header, "suggested_views", index, Marker.LINE_LIST, LINE_SCALE, VIEW_COLOR, edges)


def part_markers(parts: Sequence[Part], header: Header) -> Iterator[Marker]:
    """Each part's outline and label."""
    for index, part in enumerate(parts):
        for lines in outline.lines(part, BOX_MARGIN):
            yield _marker(header, lines.name, index, Marker.LINE_LIST, LINE_SCALE, lines.color, lines.segments)
        yield _text(header, "label", index, outline.BOX_COLOR, part.label, _label_place(part))
        for arrow in outline.arrows(part):
            yield _marker(header, arrow.name, index, Marker.ARROW, ARROW_SCALE, arrow.color, arrow.ends)


def _named_boxes(things: Sequence[KnownObject | Part], header: Header, group: str, color: Color) -> Iterator[Marker]:
    for index, thing in enumerate(things):
        edges = outline.box_edges(thing, BOX_MARGIN / 2)
        yield _marker(header, group, 2 * index, Marker.LINE_LIST, LINE_SCALE, color, edges)
        before = pose.apply(thing.pose, np.array([0, 0, -thing.size[2] / 2 - TEXT_HEIGHT]))
        yield _text(header, group, 2 * index + 1, color, thing.id, before)


def _text(header: Header, group: str, index: int, color: Color, text: str, place: Floats) -> Marker:
    marker = _marker(header, group, index, Marker.TEXT_VIEW_FACING, TEXT_SCALE, color)
    marker.pose.position, marker.text = Point(**xyz(place)), text
    return marker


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
