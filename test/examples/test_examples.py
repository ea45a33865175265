"""The examples that need no arm, with the scripted stand-ins for SAM and the VLM."""

import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ros.harness import PATIENCE, running_node
from support import room
from support.handle import found_handle
from support.scripted import ColorSegmenter, ScriptedPolicy, scripted_scout

from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import Code
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.grounding.toolkit import Toolkit

ROOT = Path(__file__).parents[2]
WITHOUT_ROS, TASK = map(str, sorted((ROOT / "examples").glob("0[12]*.py")))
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
