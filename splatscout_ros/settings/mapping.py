"""Settings of fusion and keyframes."""

from pydantic import Field, model_validator

from splatscout_ros.settings.section import Section


class MapSettings(Section):
    min_range: float = Field(default=0.15, ge=0, le=10)
    """Nearer depth is ignored, in metres."""
    max_range: float = Field(default=5.0, gt=0, le=100)
    """Farther depth is ignored, in metres."""
    depth_noise: float = Field(default=0.0, ge=0, le=0.1)
    """Standard deviation of the depth at 1 m, in metres. It grows with the square of the range. 0 measures it."""
    steady_poses: bool = True
    """Register the frames to each other, with no net motion. False fuses them at the poses that they come with."""
    min_spacing: float = Field(default=0.0015, ge=0.0002, le=0.1)
    """The finest distance between neighbouring Gaussians, in metres."""
    max_gaussians: int = Field(default=4_000_000, ge=1000, le=100_000_000)
    """Past this many Gaussians in memory, submaps are paged out as soon as they are out of view. None are lost."""
    max_keyframes: int = Field(default=1000, ge=2, le=100_000)
    """Past this many keyframes in one submap, the most redundant one is dropped."""
    keyframe_distance: float = Field(default=0.12, gt=0, le=10)
    """A frame this far from every similar keyframe becomes one, in metres."""
    keyframe_angle: float = Field(default=10.0, gt=0, le=180)
    """Likewise for the angle between their orientations, in degrees."""
    keep_all_frames: bool = False
    """Make every frame a keyframe, whatever `max_keyframes` says."""

    @model_validator(mode="after")
    def _leave_some_range(self) -> "MapSettings":
        if self.min_range >= self.max_range:
            raise ValueError("min_range must be less than max_range")
        return self
