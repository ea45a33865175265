"""The parallel gripper for which grasps are planned."""

from pydantic import Field

from splatscout_ros.settings.section import Section


class GripperSettings(Section):
    stroke: float = Field(default=0.085, gt=0, le=1)
    """The widest gap between the fingers, in metres."""
