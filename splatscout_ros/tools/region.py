"""What the tools are pointed at, and how they fail."""

from typing import NamedTuple

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.keyframe import Keyframe


class Region(NamedTuple):
    keyframe: Keyframe
    box: Box
    """In the keyframe's pixels. It may be a point."""


class NoMaskError(GoalError):
    """The segmenter finds nothing in a region. A policy may try another, or let this end the goal."""

    def __init__(self, region: Region) -> None:
        super().__init__(Code.NOT_FOUND, f"the box on {region.keyframe.name} holds nothing that can be segmented")
        self.region = region
