"""What the demo replays and asks, and a node in a process of its own. Launch files import this, so it stays light."""

import ctypes
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from splatscout_ros.errors import SplatScoutError

BAG = Path(__file__).parents[1] / "demo" / "kitchen"
QUERY = "the handle of the kettle"
NODE_OVERRIDES = ("--set=node.autostart=true", "--set=node.map_name=", "--set=node.autosave_period=0")
"""These outrank a parameter file, so that the demo's frames never reach a robot's saved map."""
CONFINABLE = "rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp"
"""The middlewares that keep to the discovery range. Zenoh ignores it."""

SPARE_DOMAINS = range(215, 233)
"""Seldom used, and their ports lie above those that Linux hands out."""
FIRST_PORT, PORTS_PER_DOMAIN = 7410, 250
"""DDS gives the first participant of domain `d` the UDP port 7410 + 250 d."""
PR_SET_PDEATHSIG = 1
STOP_PATIENCE = 10.0
"""Seconds."""


def loopback_only() -> dict[str, str]:
    """The environment variables that keep ROS 2 on this machine."""
    values = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    chosen = os.environ.get("RMW_IMPLEMENTATION")
    return values | ({"RMW_IMPLEMENTATION": CONFINABLE[0]} if chosen and chosen not in CONFINABLE else {})


def isolate() -> None:
    """Keep this process and its children on loopback, in a ROS domain that nothing else here is using."""
    for domain in random.sample(SPARE_DOMAINS, len(SPARE_DOMAINS)):
        with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
            probe.bind(("127.0.0.1", FIRST_PORT + PORTS_PER_DOMAIN * domain))
            os.environ.update(loopback_only(), ROS_DOMAIN_ID=str(domain))
            return
    raise SplatScoutError("every spare ROS domain is in use")


@contextmanager
def node_process(arguments: Sequence[str]) -> Iterator[subprocess.Popen]:
    """`splatscout node` with these arguments. It ends with the block, or with this process however that ends."""
    command = [sys.executable, "-m", "splatscout_ros", "node", *arguments, *NODE_OVERRIDES]
    die_with_parent = partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGTERM))
    process = subprocess.Popen(
        [*command, "--ros-args", "--log-level", "error"], stdout=sys.stderr, preexec_fn=die_with_parent
    )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(STOP_PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
