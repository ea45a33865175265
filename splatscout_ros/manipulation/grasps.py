"""Grasps for a parallel gripper."""

from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings.gripper import GripperSettings


def with_grasps(part: Part, scene: Scene, gripper: GripperSettings) -> Part:
    return part
