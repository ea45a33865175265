"""The typed tools with a scripted Segmenter, and the manual's own examples of using them."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import room
from support.scripted import painted, scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry.box import Box
from splatscout_ros.perception.scene import Scene
from splatscout_ros.scout import Scout
from splatscout_ros.tools.map_tools import MapTools
from splatscout_ros.tools.region import NoMaskError, Region

MANUAL = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.fixture(scope="module")
def tools():
    scout = scripted_scout(frames=room.frames())
    return MapTools(Scene(scout.snapshot(), scout.tools.renderer), scout.tools, views=3)


def region_of(tools, color):
    keyframe = tools.scene.keyframes[3]
    return Region(keyframe, Box.around_mask(painted(keyframe.color(), color)))


def test_a_failure_carries_its_region(tools):
    cube, region = tools.segment(region_of(tools, room.GREEN), "cube"), region_of(tools, room.RED)
    with pytest.raises(NoMaskError) as caught:
        tools.segment(region, "handle", parent=cube)
    assert (caught.value.region, caught.value.code) == (region, Code.NOT_FOUND)


def test_an_instance_is_extended_by_views_or_by_a_region(tools):
    handle = tools.propagate(tools.segment(region_of(tools, room.RED), "handle"))
    assert (len(handle.masks), len(tools.extend(handle).masks)) == (3, 5)
    assert tools.extend(handle, region_of(tools, room.GREEN)).pieces == 2


def test_a_zoom_shows_the_same_thing_from_elsewhere(tools):
    crops = tools.zoom(region_of(tools, room.GREEN), 2)
    assert len({crop.keyframe for crop in crops}) == 3
    assert all(painted(crop.color(), room.GREEN).mean() > 0.1 for crop in crops)


def test_the_manuals_policy_and_segmenter_find_a_thing():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)), names)
    scout = Scout(policy=names["MiddlePolicy"](), segmenter=names["FloodSegmenter"]())
    for frame in room.frames():
        scout.add(frame)
    [part] = scout.ground("it").parts
    newest = max(scout.snapshot().keyframes, key=lambda each: each.stamp)
    pixels = newest.camera.project(part.cloud.points)[0]
    assert part.supporting_views > 1
    assert np.linalg.norm(pixels - newest.camera.intrinsics.box.centre, axis=1).min() < 5
