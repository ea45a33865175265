"""One posed image, as every source delivers it to the map."""

from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera

NANOSECONDS = 1_000_000_000
"""In a second."""


@dataclass(frozen=True, eq=False)
class Frame:
    name: str
    """The image's stem, or a name that the sensor path makes from the stamp."""
    stamp: int
    """Nanoseconds on the source's clock."""
    camera: Camera
    """Pinhole, at the size of `color`. Distortion has been removed."""
    color: Bytes
    """(H, W, 3) RGB."""
    depth: Floats | None
    """(h, w) float32 metres along z, with 0 where it is unknown or masked; None if the source has no depth.

    It covers exactly the field of `color`, from the same place, but may have its own resolution.
    """
    sensor: str = ""
    """Tells one camera's frames from another's. The sensor path gives the frame in the colour image's header."""
    robot: Bools | None = None
    """(h, w) where `depth` was masked, since it showed the robot itself."""
    map_from_odom: Floats | None = None
    """(4, 4) the part of the camera's pose that is localisation's correction of odometry, if it has one."""

    def moved(self, new_from_old: Floats) -> "Frame":
        """The same view in another fixed frame."""
        correction = None if self.map_from_odom is None else new_from_old @ self.map_from_odom
        return replace(self, camera=self.camera.moved(new_from_old), map_from_odom=correction)

    def corrected(self, map_from_odom: Floats | None) -> "Frame":
        """Posed by its odometry and this correction, in place of its own. Frames with the same one have no jumps."""
        if self.map_from_odom is None or map_from_odom is None:
            return self
        return self.moved(map_from_odom @ pose.invert(self.map_from_odom))

    def turned(self, turns: int) -> "Frame":
        """The same view, with its images after `np.rot90(image, turns)`."""
        images = {"color": self.color, "depth": self.depth, "robot": self.robot}
        turned = {
            name: np.ascontiguousarray(np.rot90(each, turns)) for name, each in images.items() if each is not None
        }
        return replace(self, camera=self.camera.turned(turns), **turned)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Correction:
    """What localisation says of odometry between two frames."""

    map_from_odom: Floats
    """(4, 4) as of now."""
    path: tuple[tuple[int, Floats], ...] = ()
    """From a SLAM system's optimised path: ascending stamps, each with the `map_from_odom` that was true then."""
    odom_from_camera: Floats | None = None
    """(4, 4) where odometry has the last frame's camera now, if that is known."""

    def moved(self, new_from_old: Floats) -> "Correction":
        """For another map frame."""
        path = tuple((stamp, new_from_old @ each) for stamp, each in self.path)
        return replace(self, map_from_odom=new_from_old @ self.map_from_odom, path=path)
