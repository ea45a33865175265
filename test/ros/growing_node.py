"""The scripted node, whose map changes all the time with no camera. Its arguments are ROS arguments. For tests only."""

import sys
from itertools import cycle

from support import room
from support.scripted import scripted_scout

from splatscout_ros.ros.server.process import run_node
from splatscout_ros.ros.server.threads import Repeater
from splatscout_ros.settings import Settings


def growing_scout(settings):
    scout, frames = scripted_scout(settings), cycle(room.frames(2))
    scout.tools.policy.prepare = lambda: Repeater(lambda: scout.add(next(frames)), 0.01, sys.exit)
    return scout


if __name__ == "__main__":
    run_node(Settings(), sys.argv[1:], growing_scout)
