"""The examples that move an arm, on a scripted node, with a scripted move_group whose moves the camera then shows."""

import runpy
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ros.harness import running_node
from std_srvs.srv import Trigger
from support import moveit, room

from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import Code, GoalError, SplatScoutError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.conversions import pose_from

EXAMPLES = Path(__file__).parents[2] / "examples"
STRAIGHT = "compute_cartesian_path"
CUBE_CENTRE, ON_THE_CABINET = np.array([0.15, 0.9, 0.725]), (-0.15, 0.95, 0.7)
WITH_SMALL_CUBE = [*room.furniture(cube=False), room.block(CUBE_CENTRE, (0.05, 0.05, 0.05), room.GREEN)]
DOOR = [
    room.block((-0.05, 0.81, 0.38), (0.4, 0.02, 0.6), (70, 100, 220)),
    room.block((0.1, 0.765, 0.55), (0.016, 0.016, 0.16), room.RED),
    *(room.block((0.1, 0.785, z), (0.012, 0.03, 0.012), room.RED) for z in (0.48, 0.62)),
]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with running_node(tmp_path_factory.mktemp("node")) as peer, Client() as client:
        yield peer, client


@pytest.fixture
def client(node):
    assert node[0].call(Trigger, "reset_map").success
    return node[1]


@pytest.fixture
def show(node, tmp_path):
    def play(frames):
        write_bag(frames, tmp_path / frames[0].name)
        node[0].play(tmp_path / frames[0].name)

    return play


@pytest.fixture
def arm(monkeypatch):
    """It keeps what it has `sent`, and the fingertips' `paths`. Those are free to its `fraction`."""
    moveit.install(monkeypatch)
    monkeypatch.syspath_prepend(EXAMPLES)
    names = runpy.run_path(EXAMPLES / "arm.py")
    monkeypatch.setitem(sys.modules, "arm", SimpleNamespace(**names | {"FRAME": "map"}))
    monkeypatch.setitem(names["find_one"].__globals__, "FRAME", "map")

    class Arm(names["Arm"]):
        def __init__(self):
            self.sent, self.paths, self.fraction, self.on_request = [], [], 1.0, lambda name, request: None

        def _call(self, kind, name, request):
            self.sent.append(name)
            if name == STRAIGHT:
                self.paths.append(
                    [pose_from(each) @ names["shift"](names["HAND_LENGTH"]) for each in request.waypoints]
                )
            self.on_request(name, request)
            return SimpleNamespace(success=True, fraction=self.fraction, solution=None)

        _act = _call

    return Arm()


def example(number, name):
    return runpy.run_path(next(EXAMPLES.glob(f"{number:02}_*.py")))[name]


def test_a_pick_closes_on_the_best_grasp_and_then_lifts(client, show, arm):
    show(room.frames(blocks=WITH_SMALL_CUBE))
    example(3, "pick")(client, arm, "the cube")
    scene, plan, straight = ["apply_planning_scene"], ["move_action"], [STRAIGHT, "execute_trajectory"]
    assert arm.sent == scene + 2 * plan + scene + straight + plan + scene + straight
    (closing,), (lifted,) = arm.paths
    assert closing == pytest.approx(grasp_pose(client.find("the cube")[0]), abs=1e-6)
    assert lifted[:3, 3] - closing[:3, 3] == pytest.approx((0, 0, 0.1))

    arm.sent, arm.fraction = [], 0.6
    with pytest.raises(SplatScoutError, match="60%"):
        example(3, "pick")(client, arm, "the cube")
    assert "execute_trajectory" not in arm.sent


def test_a_drawer_is_pulled_straight_out_and_never_swung_or_lifted(client, show, arm):
    show(room.frames())
    for refusing in example(5, "open_door"), example(3, "pick"):
        with pytest.raises(SplatScoutError, match=r"not a hinge|on a drawer"):
            refusing(client, arm, "the handle")
    assert not arm.sent
    example(4, "open_drawer")(client, arm, "the handle")
    _, pull, _ = arm.paths
    assert pull[0][:3, 3] == pytest.approx(room.HANDLE_CENTRE, abs=0.03)
    assert pull[-1][:3, 3] - pull[0][:3, 3] == pytest.approx((0, -0.15, 0), abs=0.005)


def test_a_door_is_swung_about_its_hinge(client, show, arm):
    def follow_the_hand(name, request):
        if name == STRAIGHT and len(arm.paths) == 3:  # It has let go of the door, which is now ajar.
            show(room.door_frames(20, first=8, door=DOOR))

    show(room.door_frames(0, door=DOOR))
    arm.on_request = follow_the_hand
    example(5, "open_door")(client, arm, "the handle")
    for swing, (start, end) in zip(arm.paths[1::3], [(0, 20), (20, 60)], strict=True):
        held = room.door_swing(end) @ pose.invert(room.door_swing(start)) @ swing[0]
        assert np.less(pose.separation(held, swing[-1]), (0.015, np.radians(3))).all()


def test_a_thing_is_put_down_on_a_free_spot(client, show, arm):
    show(room.frames(blocks=WITH_SMALL_CUBE))
    (top,) = client.find(Goal(region=Volume.at(ON_THE_CABINET)))
    example(6, "pick_and_place")(client, arm, "the cube", top.id)
    (taken,), _, (released,), _ = arm.paths
    cube = pose.apply(released @ pose.invert(taken), CUBE_CENTRE)
    assert cube[2] == pytest.approx(CUBE_CENTRE[2] + 0.005, abs=0.005)
    assert abs(cube[0]) < 0.31
    assert 0.86 < cube[1] < 1.26


def test_a_stale_handle_is_looked_at_until_it_is_found(node, client, show, arm, capsys, request):
    def take_a_frame(name, request):
        target = request.request.goal_constraints[0].position_constraints[0].constraint_region.primitive_poses[0]
        camera = Camera(room.INTRINSICS, pose_from(target))
        show([Frame(str(stamp := time.time_ns()), stamp, camera, *room.shoot(camera, room.furniture()))])

    an_hour_ago = time.time_ns() - 3600 * 10**9
    show([replace(frame, stamp=an_hour_ago + frame.stamp) for frame in room.frames()])
    assert node[0].set("goal.max_age", 1800.0).successful
    request.addfinalizer(lambda: node[0].set("goal.max_age", 0.0))
    assert client.ground("the handle").code == Code.STALE
    arm.on_request = take_a_frame
    example(7, "look_until_sure")(client, arm, "the handle")
    position = capsys.readouterr().out.partition("[")[2].partition("]")[0]
    assert np.array(position.split(), float) == pytest.approx(room.HANDLE_BOX_CENTRE, abs=0.01)
    with pytest.raises(GoalError, match="scripted failure"):
        example(7, "look_until_sure")(client, arm, "NOT_FOUND")
