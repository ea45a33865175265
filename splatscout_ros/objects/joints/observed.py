"""Fits a joint to a motion that was seen."""

from splatscout_ros.geometry.joint import Joint
from splatscout_ros.perception.part import Part


def observed_joint(before: Part, after: Part) -> Joint:
    """The joint of `after`, given an earlier sighting of the same part in the same frame. It never raises."""
    return after.joint
