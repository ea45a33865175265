"""The real node with the scripted stand-ins for SAM and the VLM. Its arguments are ROS arguments. For tests only."""

import sys

from support.scripted import scripted_scout

from splatscout_ros.ros.server.process import run_node
from splatscout_ros.settings import Settings

if __name__ == "__main__":
    run_node(Settings(), sys.argv[1:], scripted_scout)
