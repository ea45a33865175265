"""The Python API, with scripted stand-ins for SAM and the VLM."""

import threading
import time
from dataclasses import replace
from unittest.mock import MagicMock

import numpy as np
import pytest
from support import room
from support.scripted import painted, scripted_scout

from splatscout_ros.captures import Correction
from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal, Hint, State
from splatscout_ros.grounding.traces import traces_folder
from splatscout_ros.settings import Settings

FRAMES = room.frames()


@pytest.fixture
def scout():
    return scripted_scout(frames=FRAMES)


def show(scout, blocks, first=8):
    for frame in room.frames(blocks=blocks, first=first):
        scout.add(frame)


def centre(outcome):
    assert outcome.code == Code.NONE, outcome.message
    return outcome.parts[0].pose[:3, 3]


def test_a_part_has_every_field_and_is_the_same_twice(scout):
    first, second = (scout.ground(Goal("the handle", afresh=True)).parts[0] for _ in range(2))
    np.testing.assert_array_equal(first.pose, second.pose)
    np.testing.assert_allclose(first.pose[:3, 3], room.HANDLE_BOX_CENTRE, atol=0.003)
    np.testing.assert_allclose(first.pose[:3, :3], [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=0.03)
    np.testing.assert_allclose(first.size, [0.16, 0.016, 0.043], atol=0.004)
    assert (first.approach_valid, first.long_axis_valid, first.supporting_views) == (True, True, 3)
    assert min(first.mask_agreement, first.depth_support) > 0.8
    assert np.isin(first.gaussians.ids, scout.snapshot().gaussians.ids).all()
    assert len(first.scene_cloud) > 3 * len(first.cloud) > 600
    assert first.cloud.normals[:, 1].mean() < -0.3
    assert FRAMES[0].stamp <= first.last_seen <= FRAMES[-1].stamp


def test_an_operators_box_takes_the_place_of_the_policy(scout):
    hint = Hint("images/00003.jpg", Box.around_mask(painted(FRAMES[3].color, room.GREEN)))
    np.testing.assert_allclose(centre(scout.ground(Goal("anything", hints=(hint,)))), room.CUBE_CENTRE, atol=0.005)


@pytest.mark.parametrize(
    ("goal", "code"),
    [
        (Goal(" \n"), Code.INVALID_GOAL),
        (Goal("handle " * 100), Code.INVALID_GOAL),
        (Goal("handle\0 of the oven"), Code.INVALID_GOAL),
        (Goal("handle", timeout=-1), Code.INVALID_GOAL),
        (Goal("handle", context_radius=float("nan")), Code.INVALID_GOAL),
        (Goal("x", hints=(Hint("nowhere", Box(0, 0, 9, 9)),)), Code.INVALID_GOAL),
        (Goal("x", hints=(Hint("00003", Box(900, 0, 990, 9)),)), Code.INVALID_GOAL),
        (Goal("x", hints=(Hint("00003", Box(90, 90, 10, 10)),)), Code.INVALID_GOAL),
        (Goal("the unicorn"), Code.NOT_FOUND),
        (Goal("handle", timeout=1e-9), Code.TIMEOUT),
        (Goal("handle", max_age=5, now=FRAMES[-1].stamp + 6 * 10**9), Code.STALE),
        (Goal("handle", max_age=5, now=FRAMES[0].stamp - 400 * 10**9), Code.STALE),
        (Goal("handle", max_age=5), Code.NONE),
    ],
)
def test_codes(scout, goal, code):
    outcome = scout.ground(goal)
    assert (outcome.code, bool(outcome.parts), bool(outcome.message)) == (code, code == Code.NONE, code != Code.NONE)


def test_an_empty_map_and_a_cancelled_goal(scout):
    assert scripted_scout().ground("handle").code == Code.MAP_NOT_READY
    cancel = threading.Event()
    assert scout.ground("handle", lambda _: cancel.set(), cancel).code == Code.CANCELED


@pytest.mark.parametrize(("error", "code"), [(MemoryError(), Code.OUT_OF_MEMORY), (KeyError("x"), Code.UNKNOWN)])
def test_unexpected_failures_become_codes_and_the_next_goal_works(scout, error, code):
    def fail(_):
        raise error

    assert scout.ground("handle", fail).code == code
    assert scout.ground("handle").code == Code.NONE


def test_a_handle_that_the_sensor_sees_past_is_not_the_drawer_behind_it():
    bare = room.frames(blocks=room.furniture(handle=False))
    scout = scripted_scout(frames=[replace(f, depth=b.depth) for f, b in zip(FRAMES, bare, strict=True)])
    outcome = scout.ground("handle")
    np.testing.assert_allclose(centre(outcome), room.HANDLE_BOX_CENTRE, atol=0.008)
    assert outcome.parts[0].size[2] > 0.03
    assert outcome.parts[0].depth_support < 0.1


@pytest.mark.parametrize("pulled", [0.005, 0.015, 0.03, 0.07, 0.2])
def test_a_pulled_drawer_is_followed(scout, pulled):
    """At 3 cm the old bar lies within the depth's tolerance of the new front, and stays as a ridge on it."""
    part = scout.ground("handle").parts[0]
    show(scout, room.furniture(pulled))
    refreshed = scout.refresh(part.id)
    for outcome in (scout.ground("handle"), refreshed):
        np.testing.assert_allclose(centre(outcome), room.HANDLE_BOX_CENTRE - (0, pulled, 0), atol=0.005)
        assert outcome.parts[0].pose[1, 2] > np.cos(np.radians(3))
    assert refreshed.parts[0].id == part.id


def test_a_part_is_followed_after_the_clock_has_started_again():
    scout = scripted_scout(frames=room.frames(first=1000))
    part = scout.ground("handle").parts[0]
    show(scout, room.furniture(pulled=0.1))
    np.testing.assert_allclose(centre(scout.refresh(part.id)), room.HANDLE_BOX_CENTRE - (0, 0.1, 0), atol=0.005)


def test_a_handle_taken_off_is_not_found(scout):
    part = scout.ground("handle").parts[0]
    show(scout, room.furniture(handle=False))
    assert scout.ground("handle").code == scout.refresh(part.id).code == Code.NOT_FOUND


def test_a_thing_hidden_from_some_keyframes_is_found_in_the_others(scout):
    part = scout.ground("handle").parts[0]
    screen = room.block((-0.22, 0.35, 0.6), (0.4, 0.02, 0.5), (90, 90, 90))
    for frame in room.frames(blocks=[*room.furniture(), screen], first=8)[1:3] * 3:
        assert not painted(frame.color, room.RED).any()
        scout.add(frame)
    for outcome in (scout.ground("handle"), scout.refresh(part.id)):
        np.testing.assert_allclose(centre(outcome), room.HANDLE_BOX_CENTRE, atol=0.005)


def test_half_a_handle_does_not_pass_for_the_one_refreshed(scout):
    part = scout.ground("handle").parts[0]
    show(scout, [*room.furniture(), room.block((-0.15, 0.74, 0.5), (0.3, 0.01, 0.2), (90, 90, 90))])
    assert scout.refresh(part.id).code == Code.STALE


def test_a_fixed_camera_keeps_one_keyframe_from_before_someone_came_by():
    scout, camera = scripted_scout(frames=FRAMES[3:4]), FRAMES[3].camera
    for number, x in enumerate(np.linspace(-0.3, 0, 6), 8):
        someone = room.block((x, 0.35, 0.6), (0.3, 0.02, 0.6), (90, 90, 90))
        scout.add(
            Frame(str(number), FRAMES[3].stamp + number, camera, *room.shoot(camera, [*room.furniture(), someone]))
        )
    assert [keyframe.name for keyframe in scout.snapshot().keyframes] == [FRAMES[3].name, "13"]
    assert scout.ground("handle").code == Code.STALE


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (lambda scout: show(scout, room.furniture()), Code.NONE),
        (lambda scout: show(scout, room.furniture(handle=False)), Code.STALE),
        (lambda scout: show(scout, room.furniture(pulled=0.1)), Code.STALE),
        (lambda scout: show(scout, room.furniture(pulled=0.03)), Code.STALE),
        (lambda scout: scout.reset(), Code.MAP_CHANGED),
    ],
)
def test_what_happens_during_a_goal(scout, event, code):
    assert scout.ground("handle", lambda progress: progress.state == State.LIFTING and event(scout)).code == code


def test_a_refresh_uses_the_clock_and_the_goals_max_age(scout, monkeypatch):
    part, hour = scout.ground(Goal("handle", max_age=60)).parts[0], 3600 * 10**9
    assert scout.refresh(part.id).code == Code.NONE
    assert scout.refresh(part.id, now=FRAMES[-1].stamp + hour).code == Code.STALE
    later = time.monotonic_ns() + hour
    monkeypatch.setattr(time, "monotonic_ns", lambda: later)
    assert scout.refresh(part.id).code == Code.STALE


def test_a_part_that_was_refused_as_stale_is_not_remembered(scout, monkeypatch):
    ids = []
    monkeypatch.setattr(
        "splatscout_ros.grounding.executor.is_contradicted", lambda part, *_: ids.append(part.id) or True
    )
    assert scout.ground("handle").code == Code.STALE
    assert scout.refresh(ids[0]).code == Code.INVALID_GOAL


def test_a_refresh_follows_a_correction_that_came_while_it_waited_for_its_turn(monkeypatch):
    scout = scripted_scout(frames=[replace(frame, map_from_odom=np.eye(4)) for frame in FRAMES])
    part, shift = scout.ground("handle").parts[0], pose.from_rotation(np.eye(3), (1, 0, 0))
    monkeypatch.setattr(scout, "_goal_lock", MagicMock(__enter__=lambda _: scout.add(Correction(shift))))
    np.testing.assert_allclose(centre(scout.refresh(part.id)), part.pose[:3, 3] + (1, 0, 0), atol=0.003)


def test_a_map_of_another_frame_is_not_mixed_in(scout, tmp_path):
    scout.save(tmp_path / "a.map")
    with pytest.raises(BadInputError, match="frame 'map'"):
        scripted_scout(Settings().updated({"sensor.map_frame": "world"})).load(tmp_path / "a.map")


def test_trained_gaussians_are_adopted_only_in_the_captures_frame(scout):
    gaussians, photographs = scout.snapshot().gaussians, [replace(frame, depth=None) for frame in FRAMES]
    adopting = scripted_scout()
    adopting.adopt(gaussians, photographs)
    np.testing.assert_allclose(centre(adopting.ground("cube")), room.CUBE_CENTRE, atol=0.01)
    with pytest.raises(BadInputError, match="does not look like"):
        adopting.adopt(gaussians.transformed(pose.from_quaternion((0.3, 0, 0.3, 1), (0.3, 0, 0))), photographs)


def test_traces_stay_within_their_cap(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    scout = scripted_scout(Settings().updated({"goal.trace_megabytes": 0.06}), FRAMES)
    ids = [scout.ground(Goal("cube", afresh=True)).trace_id for _ in range(5)]
    assert 0 < sum(file.stat().st_size for file in traces_folder().glob("*/*")) <= 60_000
    assert (traces_folder() / ids[-1]).is_dir()
    assert not (traces_folder() / ids[0]).exists()
