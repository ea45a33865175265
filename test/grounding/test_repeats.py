"""A repeated question, with scripted stand-ins for SAM and the VLM."""

from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.objects import TOP_HANDLE, PatchPolicy, blocks, first_sweep, one, scout_of, show

from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.grounding.toolkit import Toolkit

GREY = 90, 90, 90


@pytest.fixture
def scout():
    return scout_of()


def is_searched(scout, goal):
    before = scout.tools.policy.calls + scout.tools.segmenter.calls
    scout.ground(goal)
    return scout.tools.policy.calls + scout.tools.segmenter.calls > before


def frames_from(eyes, target, things):
    cameras = [Camera(room.INTRINSICS, pose.look_at(eye, target)) for eye in eyes]
    return [Frame("", 0, camera, *room.shoot(camera, things)) for camera in cameras]


def test_it_calls_no_model_while_frames_show_only_what_was_known(scout):
    first = one(scout.ground("top handle"))
    assert not is_searched(scout, " top  handle")
    assert one(scout.ground("top handle")).summary() == first.summary()
    keyframes = scout.snapshot().keyframes
    middle = first_sweep()[2].camera.position / 2 + first_sweep()[3].camera.position / 2
    show(scout, [*frames_from([middle + np.array([0, 0.16, -0.03])], (0, 0.8, 0.5), blocks()), *first_sweep()])
    assert scout.snapshot().keyframes[-1].number > keyframes[-1].number
    assert not is_searched(scout, Goal("top handle", max_age=0.6))
    assert one(scout.ground("top handle")).last_seen > first.last_seen


def test_other_limits_tools_or_wishes_search_again(scout):
    cube = one(scout.ground("cube"))
    assert is_searched(scout, Goal("cube", afresh=True))
    assert is_searched(scout, Goal("cube", context_radius=0.1))
    assert not is_searched(scout, "cube")
    assert scout.ground(Goal("cube", max_age=1, now=10**12)).code == Code.STALE
    for change in ({"gripper.stroke": 0.14}, {"goal.reuse_answers": False}):
        scout.ground("cube")
        scout.settings = scout.settings.updated(change)
        assert is_searched(scout, "cube")
    scout.settings = scout.settings.updated({"goal.reuse_answers": True})
    scout.tools.policy = PatchPolicy()
    assert is_searched(scout, "cube")
    scout.forget(cube.id)
    assert is_searched(scout, "cube")


def test_a_moved_robot_matters_only_to_a_question_that_asks_for_it(scout):
    here, there = np.eye(4), pose.from_rotation(np.eye(3), (0.1, 0, 0))
    for query in ("cube", "cube on my left"):
        scout.ground(Goal(query, robot=here))
        assert not is_searched(scout, Goal(query, robot=here))
        assert is_searched(scout, Goal(query, robot=there)) == ("my" in query)


@pytest.mark.parametrize(
    "change",
    [
        {"extra": [room.block((-0.2, 0.95, 0.725), (0.05, 0.05, 0.05), room.RED)]},
        {"cube": None},
        {"cube": room.CUBE_CENTRE - (0.1, 0, 0)},
        {"pulled": 0.012},
        {"extra": [room.block((0, 0.7, 0.58), (0.02, 0.02, 0.02), GREY)]},
    ],
    ids=["a rival", "a landmark gone", "a landmark moved", "itself moved", "a grasp blocked"],
)
def test_a_change_searches_again(scout, change):
    assert one(scout.ground("top handle")).grasps
    show(scout, **change)
    assert is_searched(scout, "top handle")


def test_a_new_place_searches_again_unless_the_goal_points_elsewhere(scout):
    pointed = Goal(region=Volume.at(room.CUBE_CENTRE, (0.12, 0.12, 0.12)))
    for goal in ("cube", pointed):
        one(scout.ground(goal))
    show(scout, frames_from([(0.45, 0.23, 0.82)], (1.9, 0.3, 0), blocks()))
    assert (is_searched(scout, pointed), is_searched(scout, "cube")) == (False, True)


def test_the_answer_follows_a_correction(scout):
    scout.reset()
    show(scout, [replace(frame, map_from_odom=np.eye(4)) for frame in first_sweep()])
    scout.ground("top handle")
    scout.add(Correction(pose.from_rotation(np.eye(3), (1, 0, 0))))
    assert not is_searched(scout, "top handle")
    np.testing.assert_allclose(
        one(scout.ground("top handle")).pose[:3, 3], TOP_HANDLE + np.array([1, 0, 0]), atol=0.005
    )


def test_answers_are_saved_unless_newer_keyframes_are_unchecked(scout, tmp_path):
    def reopened():
        scout.save(tmp_path / "a.map")
        again = scout_of(tmp_path / "a.map")
        vars(again.tools)["edition"] = scout.tools.edition  # as it is for tools that the same settings name
        return again

    assert Toolkit(scout.settings).edition == Toolkit(scout.settings).edition
    scout.ground("cube")
    assert not is_searched(reopened(), "cube")
    show(scout, extra=[room.block((-0.2, 0.95, 0.74), (0.08, 0.08, 0.08), room.GREEN)])
    assert len(reopened().ground("cube").parts) == 2
