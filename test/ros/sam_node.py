"""The real node with the real SAM, and a scripted policy that spares loading a VLM. For tests only."""

import sys
from functools import partial

from support.scripted import ScriptedPolicy

from splatscout_ros.ros.server.process import run_node
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

if __name__ == "__main__":
    run_node(Settings(), sys.argv[1:], partial(Scout, policy=ScriptedPolicy()))
