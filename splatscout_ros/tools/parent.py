"""Finds the whole that a part belongs to."""

from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.part import Part
from splatscout_ros.tools.map_tools import MapTools


def with_parent(part: Part, instance: Instance, tools: MapTools) -> Part:
    return part
