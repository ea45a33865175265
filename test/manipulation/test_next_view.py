from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.scripted import scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.manipulation.free_space import is_free
from splatscout_ros.manipulation.next_view import DEFAULT_VIEWS, WIDE_VIEWS, next_views
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.settings.mapping import MapSettings

HANDLE = room.HANDLE_CENTRE + np.outer(np.linspace(-0.08, 0.08, 20), (1, 0, 0))
CUBE = room.CUBE_CENTRE + np.outer(np.linspace(-0.04, 0.04, 20), (1, 0, 0)) - (0, 0.04, 0)
LATER = 100 * 10**9


def from_afar(blocks, first=0):
    cameras = [Camera(room.INTRINSICS, pose.look_at((x, -1.0, 0.9), (0, 0.8, 0.55))) for x in np.linspace(-0.9, 0.9, 7)]
    return [Frame(f"{n}", 10**9 + n, each, *room.shoot(each, blocks)) for n, each in enumerate(cameras, first)]


def keyframes(blocks=None, first=0):
    return [
        replace(Keyframe.encode(each.name, each.stamp, each.camera, each.color, each.depth), number=each.stamp)
        for each in from_afar(blocks or room.furniture(), first)
    ]


def shows(view, blocks, points):
    """The share of one point, or of several, that a camera there would see."""
    camera = Camera(room.INTRINSICS, view)
    measured, depth, inside = camera.sample(room.shoot(camera, blocks)[1], np.atleast_2d(points))
    return np.mean(inside & (measured > depth - 0.03))


def test_views_are_close_upright_free_and_unlike_each_other():
    seen = keyframes()
    views = np.array(next_views([HANDLE], seen, MapSettings()))
    eyes, forwards = views[:, :3, 3], views[:, :3, 2]
    assert len(views) == DEFAULT_VIEWS.count
    assert is_free(eyes, seen).all()
    assert all(shows(view, room.furniture(), room.HANDLE_CENTRE) for view in views)
    assert np.allclose(views[:, 2, 0], 0)
    assert (views[:, 2, 1] < 0).all()
    assert (np.abs(eyes[:, 2] - 0.9) < DEFAULT_VIEWS.height_slack).all()
    assert np.triu(forwards @ forwards.T, 1).max() < np.cos(DEFAULT_VIEWS.same_direction)
    assert DEFAULT_VIEWS.blind_range < np.linalg.norm(eyes[0] - room.HANDLE_CENTRE) < 1
    assert forwards[0, 1] > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_no_view_is_in_or_behind_a_post_that_has_since_appeared(seed):
    x, y = np.random.default_rng(seed).uniform((-0.1, 0.1), (0.1, 0.45))
    post = room.block((x, y, 1), (0.15, 0.15, 2), (90, 90, 90))
    blocks = [*room.furniture(), post]
    views = next_views([HANDLE], [*keyframes(), *keyframes(blocks, first=10)], MapSettings())
    assert views
    for view in views:
        assert np.linalg.norm(view[:3, 3] - view[:3, 3].clip(*post[:2])) > 0.04
        assert shows(view, blocks, HANDLE) >= 0.5


@pytest.mark.parametrize(("low", "high"), [(1.1, 5.0), (0.15, 0.5)])
def test_views_keep_within_the_range_that_is_mapped(low, high):
    views = next_views([HANDLE], keyframes(), MapSettings(min_range=low, max_range=high))
    assert views
    assert all(low < np.linalg.norm(view[:3, 3] - room.HANDLE_CENTRE) < high for view in views)


def test_where_the_camera_has_been_is_suggested_before_a_glance_from_the_side():
    close = [Keyframe.encode(each.name, each.stamp, each.camera, each.color, each.depth) for each in room.frames()]
    assert next_views([HANDLE], close, MapSettings(), WIDE_VIEWS)[0][1, 2] > 0.8


def test_a_place_that_was_measured_coarsely_still_has_a_line_of_sight():
    coarse = [replace(each, accuracy=Accuracy(depth_noise=0.02, misfit=0.02)) for each in keyframes()]
    views = next_views([HANDLE], coarse, MapSettings())
    assert views
    assert all(shows(view, room.furniture(), room.HANDLE_CENTRE) for view in views)


def test_places_near_each_other_share_a_view_and_those_apart_take_turns():
    floor = np.array([[0.75, 1.0, 0.0]])
    first, second, *_ = next_views([HANDLE, floor, CUBE], keyframes(), MapSettings())
    assert shows(first, room.furniture(), room.HANDLE_CENTRE)
    assert shows(first, room.furniture(), CUBE[10])
    assert np.allclose(Camera(room.INTRINSICS, second).project(floor)[0], (160, 120))


@pytest.mark.parametrize("places", [[], [np.zeros((0, 3))], [HANDLE + np.array([0, 2, 0])], [HANDLE + 100]])
def test_there_is_no_view_of_nothing_or_through_a_wall(places):
    assert next_views(places, keyframes(), MapSettings()) == ()


@pytest.mark.parametrize("offset", [(0, 0, 0), (500_000.0, 5_400_000.0, 300.0)], ids=["local", "UTM"])
def test_the_first_view_cures_a_stale_goal_and_a_stale_refresh(offset):
    shift = pose.from_rotation(np.eye(3), offset)
    scout = scripted_scout(frames=[each.moved(shift) for each in room.frames()])
    found = scout.ground("handle")
    assert found.suggested_views == ()
    stale = scout.ground(Goal("handle", max_age=5, now=LATER))
    refreshed = scout.refresh(found.parts[0].id, LATER, max_age=5)
    assert stale.code == refreshed.code == Code.STALE
    assert np.allclose(stale.suggested_views[0][:3, 3], refreshed.suggested_views[0][:3, 3], 0, 0.3)
    camera = Camera(room.INTRINSICS, pose.invert(shift) @ stale.suggested_views[0])
    scout.add(Frame("again", LATER, camera, *room.shoot(camera, room.furniture())).moved(shift))
    assert scout.refresh(found.parts[0].id, LATER, max_age=5).code == Code.NONE


def test_a_thing_of_which_the_map_holds_nothing_still_gets_views():
    frames = room.frames(2)
    for frame in frames:
        frame.depth[(frame.color == room.GREEN).all(axis=-1)] = 0
    rows, columns = np.nonzero((frames[0].color == room.GREEN).all(axis=-1))
    hint = Hint(frames[0].name, Box(columns.min(), rows.min(), columns.max(), rows.max()))
    outcome = scripted_scout(frames=frames).ground(Goal("cube", hints=(hint,)))
    assert outcome.code == Code.POOR_GEOMETRY
    assert Camera(room.INTRINSICS, outcome.suggested_views[0]).locate(room.CUBE_CENTRE[None])[2].all()


@pytest.mark.parametrize("query", ["NOT_FOUND", "AMBIGUOUS", "UNSURE", ""])
def test_other_failures_and_those_without_a_place_have_no_views(query):
    outcome = scripted_scout(frames=room.frames(2)).ground(query)
    assert outcome.code != Code.NONE
    assert outcome.suggested_views == ()
