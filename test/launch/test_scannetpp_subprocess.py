"""The replay scenario on plain subprocesses, for where launch_testing is missing."""

import signal
import subprocess

import pytest
from support.replay_scenario import NO_SCENES, PATIENCE, Scenario


@pytest.mark.skipif(bool(NO_SCENES), reason=NO_SCENES)
def test_the_queries_are_answered_and_scored_and_the_node_exits_cleanly(tmp_path):
    scenario, log = Scenario(), tmp_path / "node.log"
    with log.open("w") as file:
        node = subprocess.Popen(scenario.node_command, env=scenario.environment, stdout=file, stderr=file)
    try:
        scenario.run(has_ended=lambda: node.poll() is not None and pytest.fail(log.read_text()))
        node.send_signal(signal.SIGINT)
        assert node.wait(PATIENCE) == 0, log.read_text()
        assert "Traceback" not in log.read_text()
    finally:
        node.kill()
        node.wait()
