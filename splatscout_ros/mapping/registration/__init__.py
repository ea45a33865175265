"""Takes the disagreement between frames out of their poses, with no net motion: the robot's poses stay the reference.

Each frame is aligned with a few keyframes, by depth and by brightness (`alignment.py`). A pose graph over the latest
keyframes then weighs those alignments against the given poses (`graph.py`), less the faults that all frames share
(`calibration.py`).
"""
