"""Frames as a standard rosbag2: MCAP storage, Jazzy's messages, REP 103 axes and REP 118 depth."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.sensors.images import DEPTH_HEADER, MILLIMETRE, SATURATED_DEPTH
from splatscout_ros.sensors.lens import BODY_FROM_OPTICAL

BODY_FRAME, OPTICAL_FRAME = "camera_link", "camera_optical_frame"
JAZZY_BAG_VERSION: Final = 9


def write_bag(
    frames: Iterable[Frame | Correction], path: Path, raw: bool = False, jpeg_quality: int = 95, map_frame: str = "map"
) -> int:
    """Write a new bag folder, whole or not at all, and return how many frames it holds.

    Colour is JPEG and depth is PNG unless `raw`. A stamp that does not advance is moved just past the one before.
    """
    _refuse_existing(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with Writer(draft, version=JAZZY_BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
            count = _write_frames(writer, frames, raw, jpeg_quality, map_frame)
        if not count:
            raise BadInputError("there are no frames to write")
        _refuse_existing(path)
        draft.rename(path)
    return count


def _refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise BadInputError(f"{path} exists already; choose another name or remove it")


def _write_frames(writer: Writer, frames: Iterable[Frame | Correction], raw: bool, quality: int, map_frame: str) -> int:
    connections: dict[str, Connection] = {}
    count, bag_time, corrections = 0, 0, set()
    for frame in frames:
        if frame.map_from_odom is not None:
            corrections.add(frame.map_from_odom.tobytes())
        if isinstance(frame, Correction) or len(corrections) > 1:
            raise BadInputError("this capture has corrections, which only its own TF tree can hold; use it as it is")
        # TF holds one pose for each instant, so frames of two cameras or two laps must not share a stamp.
        bag_time = max(frame.stamp, bag_time + 1)
        frame = replace(frame, stamp=bag_time)
        for topic, message in [*_transforms(frame, map_frame, first=not count), *_images(frame, raw, quality)]:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=messages.TYPES, offered_qos_profiles=[_qos(topic)]
                )
            writer.write(connections[topic], bag_time, messages.TYPES.serialize_cdr(message, message.__msgtype__))
        count += 1
    return count


def _transforms(frame: Frame, map_frame: str, first: bool) -> Iterator[tuple[str, Any]]:
    if first:
        yield "/tf_static", messages.transform(frame.stamp, BODY_FRAME, OPTICAL_FRAME, BODY_FROM_OPTICAL)
    map_from_body = frame.camera.world_from_camera @ pose.invert(BODY_FROM_OPTICAL)
    yield "/tf", messages.transform(frame.stamp, map_frame, BODY_FRAME, map_from_body)


def _images(frame: Frame, raw: bool, quality: int) -> Iterator[tuple[str, Any]]:
    header, intrinsics = messages.header(frame.stamp, OPTICAL_FRAME), frame.camera.intrinsics
    yield "/color/camera_info", messages.camera_info(header, intrinsics)
    if raw:
        yield "/color/image", messages.image(header, frame.color, "rgb8")
    else:
        bgr = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
        yield "/color/image/compressed", messages.compressed(header, "rgb8; jpeg compressed bgr8", jpeg.tobytes())
    if frame.depth is None:
        return
    yield "/depth/camera_info", messages.camera_info(header, intrinsics.resized(*frame.depth.shape[::-1]))
    depth = _millimetres(frame.depth)
    if raw:
        yield "/depth/image", messages.image(header, depth, "16UC1")
    else:
        data = DEPTH_HEADER.pack(0, 0, 0) + cv2.imencode(".png", depth, [cv2.IMWRITE_PNG_COMPRESSION, 3])[1].tobytes()
        yield "/depth/image/compressedDepth", messages.compressed(header, "16UC1; compressedDepth png", data)


def _millimetres(depth: Floats) -> np.ndarray:
    """(H, W) uint16, with 0 for depth too far for the type."""
    units = np.rint(depth / MILLIMETRE)
    return np.where(units < SATURATED_DEPTH, units, 0).astype("<u2")


def _qos(topic: str) -> Qos:
    """Reliable, since best effort loses large images; and latched for static transforms."""
    durability = QosDurability.TRANSIENT_LOCAL if topic == "/tf_static" else QosDurability.VOLATILE
    forever = QosTime(9223372036, 854775807)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=100 if topic == "/tf" else 10,
        reliability=QosReliability.RELIABLE,
        durability=durability,
        deadline=forever,
        lifespan=forever,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=forever,
        avoid_ros_namespace_conventions=False,
    )
