"""Each example, with the scripted stand-ins for SAM and the VLM, and a scripted move_group."""

import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ros.harness import PATIENCE, running_node
from support import moveit, room
from support.handle import found_handle
from support.scripted import ColorSegmenter, ScriptedPolicy, scripted_scout

from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import Code, SplatScoutError
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.conversions import pose_from

ROOT = Path(__file__).parents[2]
WITHOUT_ROS, TASK, PICK = map(str, sorted((ROOT / "examples").glob("0*.py")))
RETRIED = {Code.TIMEOUT, Code.BUDGET_EXHAUSTED, Code.MAP_CHANGED, Code.VLM_UNAVAILABLE, Code.VLM_BAD_OUTPUT}
LOOKS = {
    Code.NOT_FOUND: "elsewhere",
    Code.MAP_NOT_READY: "elsewhere",
    Code.STALE: "again",
    Code.POOR_GEOMETRY: "closer",
    Code.UNSURE: "closer",
}


def test_grounding_without_ros(tmp_path, monkeypatch, capsys):
    write_bag(room.frames(), tmp_path / "room")
    monkeypatch.setattr(Toolkit, "policy", ScriptedPolicy())
    monkeypatch.setattr(Toolkit, "segmenter", ColorSegmenter())
    monkeypatch.setattr(sys, "argv", [WITHOUT_ROS, str(tmp_path / "room"), "the handle"])
    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(WITHOUT_ROS)
    position = capsys.readouterr().out.partition("[")[2].partition("]")[0]
    assert np.array(position.split(), float) == pytest.approx(room.HANDLE_BOX_CENTRE, abs=0.01)


def test_the_task_asks_a_running_node(tmp_path):
    (tmp_path / "maps").mkdir()
    scripted_scout(frames=room.frames()).save(tmp_path / "maps/room.map")
    with running_node(tmp_path, {"node.map_name": "room.map"}):
        done = subprocess.run([sys.executable, TASK, "the handle"], capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout.startswith("Grasp the handle at"), done.stderr


@pytest.mark.parametrize("code", [code for code in Code if code], ids=lambda code: code.name)
def test_the_task_acts_on_each_failure_and_never_on_a_candidate(code, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    task, looks, part = runpy.run_path(TASK), [], found_handle()
    outcomes = [Outcome(code, "why", candidates=(replace(part, id="wrong"),)), Outcome(Code.NONE, parts=(part,))]
    client = SimpleNamespace(ground=lambda goal, frame: outcomes.pop(0))
    if code in RETRIED or code in LOOKS:
        assert task["locate"](client, "the handle", "", looks.append) is part
    else:
        with pytest.raises(task["TaskError"], match="why"):
            task["locate"](client, "the handle", "", looks.append)
    assert looks == ([LOOKS[code]] if code in LOOKS else [])


def scripted_pick(monkeypatch, fraction):
    """The example's names, an arm whose straight paths are free to that `fraction`, and what the arm has sent."""
    moveit.install(monkeypatch)
    example, sent = runpy.run_path(PICK), []

    class Arm(example["Arm"]):
        def __init__(self):
            pass

        def _call(self, kind, name, request):
            sent.append((name, request))
            return SimpleNamespace(success=True, fraction=fraction, solution=None)

        _act = _call

    return example, Arm(), sent


def test_the_pick_brings_the_fingertips_to_the_grasp_and_then_lifts(monkeypatch):
    example, arm, sent = scripted_pick(monkeypatch, 1.0)
    example["pick"](arm, found_handle())
    scene, plan, straight = ["apply_planning_scene"], ["move_action"], ["compute_cartesian_path", "execute_trajectory"]
    assert [name for name, _ in sent] == scene + 2 * plan + scene + straight + plan + scene + straight
    closing, lifted = (pose_from(request.waypoints[0]) for name, request in sent if name == straight[0])
    assert closing[:3, 3] + example["HAND_LENGTH"] * closing[:3, 2] == pytest.approx(grasp_pose(found_handle())[:3, 3])
    assert lifted[:3, 3] - closing[:3, 3] == pytest.approx((0, 0, 0.1))


def test_the_pick_does_not_start_down_a_blocked_path(monkeypatch):
    example, arm, sent = scripted_pick(monkeypatch, 0.6)
    with pytest.raises(SplatScoutError, match="60%"):
        example["pick"](arm, found_handle())
    assert "execute_trajectory" not in dict(sent)
