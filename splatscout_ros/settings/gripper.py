"""The parallel gripper for which grasps are planned. The defaults are about a Robotiq 2F-85's."""

from pydantic import Field

from splatscout_ros.settings.section import Section


class GripperSettings(Section):
    stroke: float = Field(default=0.085, gt=0, le=1)
    """The widest gap between the fingers, in metres."""
    finger_length: float = Field(default=0.055, gt=0, le=0.5)
    """From the fingertips to the palm, in metres."""
    finger_width: float = Field(default=0.022, gt=0, le=0.2)
    """Of a finger's pad, along the grasp's X, in metres."""
    finger_thickness: float = Field(default=0.01, gt=0, le=0.2)
    """Of a finger, along the grasp's Y, in metres."""
    palm_length: float = Field(default=0.1, gt=0, le=0.5)
    """Of a box that holds the rest of the gripper, along the grasp's Z, in metres."""
    palm_width: float = Field(default=0.125, gt=0, le=1.5)
    """Of that box along Y, in metres."""
    palm_thickness: float = Field(default=0.075, gt=0, le=0.5)
    """Of that box along X, in metres."""
    finger_gap: float = Field(default=0.03, gt=0, le=0.5)
    """Metres between each open finger and the material, as far as the stroke allows."""
    approach: float = Field(default=0.1, ge=0, le=0.5)
    """Metres of straight approach that must be clear."""
    force: float = Field(default=100, gt=0)
    """With which each finger presses, in newtons."""
    load: float = Field(default=0.5, gt=0)
    """Kilograms that a loose thing is taken to weigh, at least. Grasps in which that would tip are left out."""

    def opening(self, width: float) -> float:
        """The gap between the fingers with which a grasp of that `width` is approached."""
        return min(width + 2 * self.finger_gap, self.stroke)
