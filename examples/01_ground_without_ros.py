"""Map a capture and find a part in it, with no ROS: python 01_ground_without_ros.py CAPTURE "SENTENCE"."""

import sys
from pathlib import Path

from splatscout_ros.captures import open_capture
from splatscout_ros.scout import Scout

scout = Scout()
for frame in open_capture(Path(sys.argv[1]), scout.settings.sensor):
    scout.add(frame)
outcome = scout.ground(sys.argv[2])
for part in outcome.parts:
    print(part.label, "at", part.pose[:3, 3].round(3), "with", len(part.cloud), "points")
sys.exit(0 if outcome.parts else f"{outcome.code.name}: {outcome.message}")
