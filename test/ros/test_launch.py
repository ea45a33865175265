"""The robot's launch file under launch_testing. It needs a built and sourced workspace."""

import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="launch and launch_testing come only with a ROS 2 installation")

import launch_testing
from launch.actions import IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription
from splatscout_ros.ros.session import Session


@pytest.mark.launch_test
def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    parameters = Path(folder.name, "unconfigured.yaml")
    parameters.write_text("/**/splatscout: {ros__parameters: {node: {autostart: false}}}")
    robot = IncludeLaunchDescription(
        PathJoinSubstitution([FindPackageShare("splatscout_ros"), "launch", "splatscout.launch.py"]),
        launch_arguments={"namespace": "arm", "params_file": str(parameters)}.items(),
    )
    return LaunchDescription([robot, launch_testing.actions.ReadyToTest()]), {"folder": folder}


class TestRunning(unittest.TestCase):
    def test_the_node_comes_up_in_its_namespace_with_its_parameters(self):
        with Session("test", peer="/arm/splatscout") as session:
            assert session.spin_until(lambda: session.status, 120)
            assert session.status.values["state"] == "unconfigured"
            assert session.spin_until(lambda: session.node.count_publishers("/arm/ground_part/_action/status"), 30)


@launch_testing.post_shutdown_test()
class TestStopped(unittest.TestCase):
    def test_it_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
