"""A node in a process of its own, and a peer that talks to it over DDS."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter

from splatscout_msgs.action import GroundPart
from splatscout_ros.ros import topics
from splatscout_ros.ros.player import Player
from splatscout_ros.ros.session import Session

PATIENCE = 180.0
"""Seconds. Only a failure takes this long; compiling the kernels on a busy machine takes a good part of it."""
TEST_FOLDER = Path(__file__).parents[1]


def splatscout(*arguments):
    command = [sys.executable, "-m", "splatscout_ros", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


class Peer(Session):
    def __init__(self, process, log):
        super().__init__("test", peer="/splatscout")
        self.process, self._log = process, log
        self.action = ActionClient(self.node, GroundPart, topics.ACTION, goal_service_qos_profile=topics.REQUESTS)

    @property
    def log(self):
        return self._log.read_text()

    def close(self):
        self.action.destroy()
        super().close()

    def expect(self, condition):
        self.spin_until(lambda: condition() or self.process.poll() is not None, PATIENCE)
        assert condition(), f"{self.status}\n{self.log}"

    def value(self, name):
        """A value on /diagnostics."""
        return self.status.values.get(name) if self.status else None

    def result_of(self, future):
        assert self.spin_until(future.done, PATIENCE), self.log
        return future.result()

    def send(self, query, feedback=None, **fields):
        self.expect(self.action.server_is_ready)
        return self.result_of(self.action.send_goal_async(GroundPart.Goal(query=query, **fields), feedback))

    def ask(self, query, **fields):
        return self.result_of(self.send(query, **fields).get_result_async()).result

    def call(self, service_type, name, /, **fields):
        client = self.node.create_client(service_type, f"/splatscout/{name}")
        self.expect(client.service_is_ready)
        response = self.result_of(client.call_async(service_type.Request(**fields)))
        self.node.destroy_client(client)
        return response

    def transition(self, label):
        return self.call(ChangeState, "change_state", transition=Transition(label=label)).success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def listen(self, message_type, topic, qos):
        heard = []
        self.node.create_subscription(message_type, topic, lambda message: heard.append(message), qos)
        return heard

    def play(self, bag):
        """Returns when the map has taken the last frame."""
        with Player(bag) as player:
            assert player.await_subscribers(PATIENCE), self.log
            for _ in player.play(rate=100):
                pass
            player.await_delivery()

    def interrupt(self, number=signal.SIGINT):
        """Ctrl-C or another signal, which must end the node cleanly."""
        self.process.send_signal(number)
        self.spin_until(lambda: self.process.poll() is not None, PATIENCE)
        assert self.process.returncode == 0, self.log
        assert "Traceback" not in self.log


def node_arguments(folder, parameters=None, remappings=()):
    values = {"node.map_folder": folder / "maps", "node.display_period": 0.2} | (parameters or {})
    arguments = [word for key, value in values.items() for word in ("-p", f"{key}:={value}")]
    return ["--ros-args", *arguments, *(word for rule in remappings for word in ("-r", rule))]


@contextmanager
def running_node(folder, parameters=None, remappings=(), state="active", name="scripted_node.py"):
    """A peer of a scripted node that has reached `state`. `folder` takes its log and its maps."""
    arguments, log = node_arguments(folder, parameters, remappings), folder / "node.log"
    with script(name, arguments, log) as process, Peer(process, log) as peer:
        peer.expect(lambda: peer.value("state") == state)
        yield peer
        peer.interrupt()


@contextmanager
def script(name, arguments, log):
    """One of this folder's scripts, as a process that ends with the block."""
    paths = os.pathsep.join(filter(None, [str(TEST_FOLDER), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "ROS_LOG_DIR": str(log.parent)}
    with log.open("w") as file:
        command = [sys.executable, TEST_FOLDER / "ros" / name, *arguments]
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()
