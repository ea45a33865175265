"""Puts a scout back as it was before a view was added."""

from dataclasses import replace
from pathlib import Path

from splatscout_ros.scout import Scout


def resume(scout: Scout, path: Path) -> None:
    """Load a map, and show it one of its own newest images: until a frame confirms the pose, none is fused."""
    scout.load(path)
    for keyframe in sorted(scout.snapshot().keyframes, key=lambda each: -each.stamp):
        scout.add(replace(keyframe.frame(), name="resumed"))
        if not scout.localization().fault:
            return
