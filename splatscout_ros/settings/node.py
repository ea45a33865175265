"""Settings that only the ROS node uses."""

from pydantic import Field, model_validator

from splatscout_ros.settings.section import Section


class NodeSettings(Section):
    autostart: bool = True
    """Configure and activate at start, with no lifecycle manager."""
    map_folder: str = Field(default="~/.ros/splatscout/maps", min_length=1)
    """The only folder in which the node reads and writes maps."""
    map_name: str = ""
    """A map in `map_folder` to load at start. With autosave it need not exist yet."""
    autosave_period: float = Field(default=0.0, ge=0, le=86_400)
    """Save a changed map as `map_name` this often, in seconds, and when the node stops. Zero turns autosave off."""
    robot_frame: str = Field(default="base_link", min_length=1)
    """The TF frame, with x forward, of "the robot" and "my left" in a sentence. The camera stands in if TF lacks it."""
    max_tf_age: float = Field(default=2.0, gt=0, le=86_400)
    """Seconds for which the transform to `target_frame` may be silent, or behind the camera, before TF_ERROR."""
    max_result_points: int = Field(default=200_000, ge=1000, le=5_000_000)
    """The most points of `scene_cloud`, and the most Gaussians, in one result. More are sampled at random."""
    max_display_points: int = Field(default=200_000, ge=1000, le=5_000_000)
    """The most points in `~/map_cloud`."""
    display_period: float = Field(default=2.0, ge=0.1, le=3600)
    """How often `~/map_cloud` follows a changing map, in seconds."""
    object_frames: bool = False
    """Publish each known object on /tf, as `splatscout/ID`."""

    @model_validator(mode="after")
    def _autosave_has_a_name(self) -> "NodeSettings":
        if self.autosave_period and not self.map_name:
            raise ValueError("autosave_period needs map_name")
        return self
