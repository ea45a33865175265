"""Decodes, undistorts, registers and masks the messages of one frame."""

from collections.abc import Mapping
from dataclasses import replace

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.geometry.reprojection import register
from splatscout_ros.sensors import decode, images
from splatscout_ros.sensors.gate import check_frame, check_size
from splatscout_ros.sensors.lens import Lens
from splatscout_ros.sensors.self_filter.masking import MaskConfig, robot_mask
from splatscout_ros.sensors.self_filter.robot import PosedLinks
from splatscout_ros.sensors.synchronizer import Bundle
from splatscout_ros.sensors.tf import frame_name
from splatscout_ros.settings.sensor import Role, SensorSettings


def assemble(
    name: str,
    bundle: Bundle,
    map_from_color: Floats,
    map_from_depth: Floats,
    links: PosedLinks,
    topics: Mapping[Role, str],
    settings: SensorSettings,
) -> tuple[Frame, Lens]:
    """The frame of a complete bundle and its colour's lens, given the (4, 4) poses of its two optical frames.

    The robot's `links` are posed in the depth's optical frame.
    """
    for role in ("color_info", "depth_info"):
        check_size(bundle[role].message.width, bundle[role].message.height, topics[role], settings.max_pixels)
    raw_depth = decode.depth(bundle["depth"].message, settings.depth_scale, topics["depth"], settings.max_pixels)
    color = decode.color(bundle["color"].message, topics["color"], settings.max_pixels)
    color_lens = decode.lens(
        bundle["color_info"].message, color, _is_rectified("color", topics, settings), topics["color_info"]
    )
    depth_lens = decode.lens(
        bundle["depth_info"].message, raw_depth, _is_rectified("depth", topics, settings), topics["depth_info"]
    )
    camera = Camera(color_lens.pinhole, map_from_color)
    measured, depth_camera = depth_lens.undistort_depth(raw_depth), Camera(depth_lens.pinhole, map_from_depth)
    depth = whole = register(measured, depth_camera, camera)
    if "mask" in bundle and _is_on_depth(bundle):
        depth = register(
            _masked(measured, bundle, depth_lens, topics["mask"], settings.max_pixels), depth_camera, camera
        )
    elif "mask" in bundle:
        depth = _masked(whole, bundle, color_lens, topics["mask"], settings.max_pixels)
    robot = (whole > 0) & (depth == 0) if "mask" in bundle else None
    sensor = frame_name(bundle["color"].message.header.frame_id)
    frame = Frame(name, bundle["color"].stamp, camera, color_lens.undistort_color(color), depth, sensor, robot)
    check_frame(frame, settings.max_pixels)
    if links:
        color_from_depth = camera.camera_from_world @ map_from_depth
        posed = ((field, color_from_depth @ depth_from_link) for field, depth_from_link in links)
        body = robot_mask(whole, camera.intrinsics, posed, MaskConfig(settings.robot_padding))
        frame = replace(frame, depth=depth * ~body, robot=body if robot is None else body | robot)
    return frame, color_lens


def _is_rectified(role: Role, topics: Mapping[Role, str], settings: SensorSettings) -> bool:
    if settings.rectified == "by_name":
        if role == "color" and "image_rect_raw" in topics[role]:  # A RealSense D405's is distorted all the same.
            return False
        return any(word in ("rect", "rectified") for word in topics[role].replace("/", "_").split("_"))
    return settings.rectified in (role, "both")


def _is_on_depth(bundle: Bundle) -> bool:
    """A mask lies over the colour image, unless its header names the depth camera alone."""
    mask, depth, color = (bundle[role].message.header.frame_id for role in ("mask", "depth", "color"))
    return bool(mask == depth != color)


def _masked(depth: Floats, bundle: Bundle, lens: Lens, topic: str, max_pixels: int) -> Floats:
    keep = decode.mask(bundle["mask"].message, topic, max_pixels)
    return images.masked(depth, lens.fitted(keep, topic).undistort_mask(keep))
