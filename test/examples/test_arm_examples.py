"""The examples that move an arm, on a scripted node, with a scripted move_group whose moves the camera then shows."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ros.harness import running_node
from std_srvs.srv import Trigger
from support import moveit

from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.conversions import pose_from

EXAMPLES = Path(__file__).parents[2] / "examples"
STRAIGHT = "compute_cartesian_path"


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
