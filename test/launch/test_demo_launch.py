"""How the demo's launch file ends when something is wrong. It needs a built and sourced workspace, and no model."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

pytest.importorskip("ros2launch", reason="`ros2 launch` comes only with a ROS 2 installation")

from ament_index_python import get_package_prefix


@pytest.mark.parametrize(
    ("arguments", "messages"),
    [([], ["rviz2 is not installed", "unknown setting 'node.misspelt'"]), (["rviz:=maybe"], ["invalid condition"])],
)
def test_without_rviz_it_names_the_fault_and_leaves_nothing_running(tmp_path, arguments, messages):
    parameters, log = tmp_path / "parameters.yaml", tmp_path / "launch.log"
    parameters.write_text("/**/splatscout: {ros__parameters: {node: {misspelt: 1}}}")
    command = ["ros2", "launch", "splatscout_ros", "demo.launch.py", f"params_file:={parameters}", *arguments]
    without_rviz = os.environ | {"AMENT_PREFIX_PATH": get_package_prefix("splatscout_ros"), "ROS_LOG_DIR": tmp_path}
    with log.open("w") as file:
        launch = subprocess.Popen(
            command, env=without_rviz, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )
    try:
        launch.wait(120)
        with pytest.raises(ProcessLookupError):
            os.killpg(launch.pid, 0)
        assert all(message in log.read_text() for message in messages), log.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(launch.pid, signal.SIGKILL)
        launch.wait()
