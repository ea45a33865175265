"""The replay scenario under launch_testing."""

import unittest

import pytest

pytest.importorskip("launch_testing", reason="launch and launch_testing come only with a ROS 2 installation")

import launch_testing
from launch.actions import ExecuteProcess
from support.replay_scenario import NO_SCENES, Scenario

from launch import LaunchDescription


@pytest.mark.skipif(bool(NO_SCENES), reason=NO_SCENES)
@pytest.mark.launch_test
def generate_test_description():
    scenario = Scenario()
    node = ExecuteProcess(cmd=scenario.node_command, env=scenario.environment, name="splatscout", output="screen")
    return LaunchDescription([node, launch_testing.actions.ReadyToTest()]), {"scenario": scenario, "node": node}


class TestRunning(unittest.TestCase):
    def test_the_queries_are_answered_and_scored(self, scenario, node):
        scenario.run(has_ended=lambda: node.return_code is not None)


@launch_testing.post_shutdown_test()
class TestStopped(unittest.TestCase):
    def test_the_node_exits_cleanly(self, proc_info, proc_output, node):
        launch_testing.asserts.assertExitCodes(proc_info, process=node)
        assert b"Traceback" not in b"".join(event.text for event in proc_output)
