"""Settings of the path from camera messages and capture files to frames."""

from typing import Any, Literal

from pydantic import Field, field_validator

from splatscout_ros.settings.section import Section

Role = Literal["color", "color_info", "depth", "depth_info", "mask"]
MAX_PIXELS = 64_000_000


class SensorSettings(Section):
    map_frame: str = Field(default="map", min_length=1)
    """The fixed TF frame in which the map is kept. Its +Z should point up."""
    odom_frame: str = ""
    """The frame that loop closures move against `map_frame`. Empty means the one with "odom" in its name, if any."""
    shift_tolerance: float = Field(default=0.005, ge=0, le=10)
    """Corrections to odometry count once they have moved what the camera sees this far, in metres."""
    cameras: list[str] = Field(default=[""], min_length=1, max_length=16)
    """One prefix for each camera, put before each relative topic name. With `--set`, separate them by commas."""
    color_topic: str = Field(default="color/image", min_length=1)
    """The colour images, raw or compressed."""
    color_info_topic: str = Field(default="color/camera_info", min_length=1)
    """Their calibration."""
    depth_topic: str = Field(default="depth/image", min_length=1)
    """The depth images, raw or compressedDepth."""
    depth_info_topic: str = Field(default="depth/camera_info", min_length=1)
    """Their calibration."""
    mask_topic: str = ""
    """Optional images that are not zero where the robot sees itself. If set, a frame with no mask is dropped."""
    description_topic: str = "robot_description"
    """The URDF by which the robot is filtered out of the depth. Empty turns that off."""
    robot_padding: float = Field(default=0.02, ge=0, le=0.5)
    """Depth within this many metres of a link, plus three deviations of its noise, is taken for the robot."""
    mesh_folders: list[str] = Field(default=[""], max_length=16)
    """Where else to look for the URDF's meshes, if their package is not installed. With `--set`, use commas."""
    path_topic: str = "mapPath"
    """A SLAM system's optimised `nav_msgs/Path`. The default also finds `/rtabmap/mapPath`. Empty turns it off."""
    color_frame: str = ""
    """The TF frame of the colour images, in place of their header's. `{camera}` stands for the camera's prefix."""
    depth_frame: str = ""
    """Likewise for the depth images."""
    body_axes: bool = False
    """The images' TF frames have x forward and z up, as in some simulators, where an optical frame has z forward."""
    camera_axes: Literal["opengl", "opencv"] = "opengl"
    """Of the poses in a transforms.json. OpenGL's camera looks along -z with y up, and OpenCV's along z with y down."""
    up_axis: Literal["", "x", "y", "z", "-x", "-y", "-z"] = ""
    """The axis of a capture's world that is up, which the map turns to +Z. Empty means z, and that this is checked."""
    rectified: Literal["by_name", "neither", "color", "depth", "both"] = "by_name"
    """Which images are already free of distortion. `by_name` means those with "rect" in their topic's name."""
    depth_scale: float = Field(default=0.0, ge=0, le=1000)
    """Metres in one unit of depth. Zero means the format's own: in ROS, millimetres if integer and metres if float."""
    pair_tolerance: float = Field(default=0.035, ge=0, le=1)
    """The most that the stamps of a colour image and its depth may differ, in seconds."""
    max_tf_gap: float = Field(default=0.5, gt=0, le=60)
    """A moving frame's pose is not interpolated between transforms farther apart than this, in seconds."""
    queue_size: int = Field(default=60, ge=2, le=2000)
    """Images kept on each topic while they wait for a partner, for TF or for the mapper. The oldest is dropped."""
    max_pixels: int = Field(default=MAX_PIXELS, ge=1, le=200_000_000)
    """Larger images are refused, before they are decoded."""
    video_interval: float = Field(default=0.2, ge=0, le=60)
    """ScanNet++ video gives one frame this often, in seconds, and more when it moves fast. Zero keeps them all."""

    @field_validator("cameras", "mesh_folders", mode="before")
    @classmethod
    def _split_commas(cls, value: Any) -> Any:
        return [prefix.strip() for prefix in value.split(",")] if isinstance(value, str) else value

    def topics(self, camera: str = "") -> dict[Role, str]:
        """The topic of each role in use, for one of `cameras`."""
        names: dict[Role, str] = {
            "color": self.color_topic,
            "color_info": self.color_info_topic,
            "depth": self.depth_topic,
            "depth_info": self.depth_info_topic,
            "mask": self.mask_topic,
        }
        prefix = f"{camera.rstrip('/')}/" if camera else ""
        return {role: name if name.startswith("/") else prefix + name for role, name in names.items() if name}
