"""Builds the camera and TF messages of a bag, with no ROS installed."""

from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.lens import to_opencv

TYPES = get_typestore(Stores.ROS2_JAZZY)


def header(stamp: int, frame_id: str) -> Any:
    return _new("std_msgs/msg/Header", _new("builtin_interfaces/msg/Time", *divmod(stamp, NANOSECONDS)), frame_id)


def transform(stamp: int, parent: str, child: str, parent_from_child: Floats) -> Any:
    """A TFMessage that holds one (4, 4) transform."""
    translation = _new("geometry_msgs/msg/Vector3", *map(float, parent_from_child[:3, 3]))
    rotation = _new("geometry_msgs/msg/Quaternion", *map(float, pose.quaternion(parent_from_child)))
    body = _new("geometry_msgs/msg/Transform", translation, rotation)
    return _new(
        "tf2_msgs/msg/TFMessage", [_new("geometry_msgs/msg/TransformStamped", header(stamp, parent), child, body)]
    )


def camera_info(header: Any, intrinsics: Intrinsics) -> Any:
    """The CameraInfo of a pinhole."""
    matrix = to_opencv(intrinsics)
    return _new(
        "sensor_msgs/msg/CameraInfo",
        header=header,
        height=intrinsics.height,
        width=intrinsics.width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=_new("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    )


def image(header: Any, pixels: np.ndarray, encoding: str) -> Any:
    """The Image of an (H, W) or (H, W, C) little-endian array."""
    height, width = pixels.shape[:2]
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    return _new("sensor_msgs/msg/Image", header, height, width, encoding, 0, len(data) // height, data)


def compressed(header: Any, format_name: str, data: bytes) -> Any:
    return _new("sensor_msgs/msg/CompressedImage", header, format_name, np.frombuffer(data, np.uint8))


def _new(type_name: str, *values: Any, **named: Any) -> Any:
    return TYPES.types[type_name](*values, **named)
