import os
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from splatscout_ros.ros import demo
from splatscout_ros.ros.server.parameters import clock_arguments
from splatscout_ros.settings import Settings

ROOT = Path(__file__).parents[2]


def test_the_shipped_parameter_file_holds_the_defaults():
    assert Settings.from_file(ROOT / "config/splatscout.yaml") == Settings()


def test_use_sim_time_in_a_config_file_reaches_ros(tmp_path):
    (tmp_path / "sim.yaml").write_text("splatscout: {ros__parameters: {use_sim_time: true}}")
    assert "use_sim_time:=true" in clock_arguments(tmp_path / "sim.yaml")
    assert clock_arguments(ROOT / "config/splatscout.yaml") == []


@pytest.mark.parametrize(("chosen", "used"), [("rmw_zenoh_cpp", "rmw_fastrtps_cpp"), ("rmw_cyclonedds_cpp",) * 2])
def test_the_demo_runs_on_a_middleware_that_stays_on_loopback(chosen, used, monkeypatch):
    monkeypatch.setattr(os, "environ", {"RMW_IMPLEMENTATION": chosen})
    demo.isolate()
    assert (os.environ["RMW_IMPLEMENTATION"], os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"]) == (used, "LOCALHOST")


@pytest.mark.parametrize(("name", "version"), [("coverage", "7.4.4"), ("numpy", "1.26.4"), ("setuptools", "80")])
def test_a_workspace_gets_none_of_the_versions_that_break_it(name, version):
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert version not in {each.name: each.specifier for each in map(Requirement, lines)}[name]


def test_missing_messages_stop_a_command_with_the_recipe():
    script = "import sys; sys.modules['splatscout_msgs.action'] = None; import splatscout_ros.__main__"
    done = subprocess.run([sys.executable, "-c", script, "node"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "ln -s splatscout_ros/splatscout_msgs src/" in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("query", ["", 'the $HOME "it\'s" `id` $(shell id) $(error no) \\ # ; *', "--help"])
def test_make_passes_the_query_as_text(query, tmp_path):
    command = tmp_path / "splatscout"
    command.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    command.chmod(0o755)
    (tmp_path / "ready").touch()
    variables = [f"BIN={tmp_path}", f"READY={tmp_path}/ready", f"QUERY={query}"]
    done = subprocess.run(
        ["make", f"--old-file={tmp_path}/ready", "demo", *variables],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.splitlines() == (["demo", "--", query] if query else ["demo"])
