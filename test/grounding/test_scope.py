"""Goals that name an object, a candidate or a region, with scripted stand-ins for SAM and the VLM."""

import numpy as np
import pytest
from support import room
from support.objects import LOW_HANDLE, TOP_HANDLE, listed, one, scout_of

from splatscout_ros.errors import Code
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint, Volume

POINT = Volume.at(TOP_HANDLE - (0, 0.021, 0))


@pytest.fixture(scope="module")
def scout():
    return scout_of()


def test_a_candidate_is_no_object_until_it_is_chosen(tmp_path):
    scout = scout_of()
    top, low = scout.ground("which handle").candidates
    assert (scout.objects(), top.id != low.id) == ((), True)
    assert [each.id for each in scout.ground("which handle").candidates] == [top.id, low.id]
    scout.save(tmp_path / "a.map")
    scout = scout_of(tmp_path / "a.map")
    chosen = one(scout.ground(Goal(object_id=low.id)))
    assert (chosen.id, chosen.supporting_views, listed(scout).keys() - {chosen.parent_id}) == (low.id, 3, {low.id})
    np.testing.assert_allclose(chosen.pose[:3, 3], LOW_HANDLE, atol=0.005)
    assert one(scout.ground("top handle")).id == top.id


def test_a_chosen_candidate_must_pass_the_checks_on_geometry(monkeypatch):
    scout = scout_of()
    candidate = scout.ground("which handle").candidates[0]
    monkeypatch.setattr("splatscout_ros.perception.describe.LEAST_AGREEMENT", 1.0)
    assert (scout.ground(Goal(object_id=candidate.id)).code, scout.objects()) == (Code.POOR_GEOMETRY, ())


def test_a_query_is_searched_on_an_object_or_in_a_region(scout):
    drawer = one(scout.ground("low drawer"))
    for goal in (Goal("handle", object_id=drawer.id), Goal("handle", region=Volume.at(LOW_HANDLE, (0.3, 0.2, 0.1)))):
        np.testing.assert_allclose(one(scout.ground(goal)).pose[:3, 3], LOW_HANDLE, atol=0.005)
    np.testing.assert_allclose(one(scout.ground(Goal("handle", region=POINT))).pose[:3, 3], TOP_HANDLE, atol=0.005)
    assert scout.ground(Goal("cube", object_id=drawer.id)).code == Code.NOT_FOUND


def test_a_region_alone_gives_the_thing_there(scout):
    handle, cube = one(scout.ground("top handle")), one(scout.ground("cube"))
    clicked = one(scout.ground(Goal(region=POINT)))
    assert (clicked.id, clicked.label) == (handle.id, "top handle")
    assert one(scout.ground(Goal(region=Volume.at(room.CUBE_CENTRE, (0.2, 0.2, 0.2))))).id == cube.id


@pytest.mark.parametrize(
    ("goal", "code", "words"),
    [
        (Goal(object_id="handle_99"), Code.INVALID_GOAL, "handle_99"),
        (Goal("handle", object_id="drawer_99"), Code.INVALID_GOAL, "drawer_99"),
        (Goal(object_id="handle_1", region=POINT), Code.INVALID_GOAL, "both"),
        (Goal("x", hints=(Hint("00003", Box(0, 0, 9, 9)),), region=POINT), Code.INVALID_GOAL, "both"),
        (Goal(region=Volume.at((np.nan, 0, 0))), Code.INVALID_GOAL, "finite"),
        (Goal(region=Volume(np.eye(4) * 2)), Code.INVALID_GOAL, "scaled"),
        (Goal(region=Volume.at(TOP_HANDLE, (np.inf, 1, 1))), Code.INVALID_GOAL, "size"),
        (Goal(region=Volume.at(TOP_HANDLE, (-1, 1, 1))), Code.INVALID_GOAL, "size"),
        (Goal(region=Volume.at((0, 0.4, 0.5))), Code.NOT_FOUND, "no surface"),
        (Goal("handle", region=Volume.at((900, 0, 0), (1, 1, 1))), Code.NOT_FOUND, "no surface"),
        (Goal(), Code.INVALID_GOAL, "empty"),
    ],
)
def test_codes(scout, goal, code, words):
    outcome = scout.ground(goal)
    assert (outcome.code, words in outcome.message) == (code, True), outcome.message
