"""Parts and their pieces as messages, and back.

rclpy converts no numbers (an int in a float field arrives as garbage), and takes large arrays quickly only as
`array.array`, so every value is cast here.
"""

from array import array

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from splatscout_msgs import msg
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.grounding.goal import ImageBox, Volume
from splatscout_ros.objects.store import KnownObject
from splatscout_ros.perception.part import Grasp, Parent, Part
from splatscout_ros.sensors.tf import frame_name
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians

CLOUD_FIELDS = ("x", "y", "z", "rgb", "normal_x", "normal_y", "normal_z")
CLOUD_ROWS = {size: np.dtype([("point", f"<f{size}", 3), ("bgra", "u1", 4), ("normal", "<f4", 3)]) for size in (4, 8)}
"""One point, by the bytes of a coordinate. As PCL has it, `rgb` is four bytes declared as a float."""
FLOATS = {4: PointField.FLOAT32, 8: PointField.FLOAT64}


def nanoseconds(message: Time | Duration) -> int:
    return int(message.sec * NANOSECONDS + message.nanosec)


def seconds(message: Duration) -> float:
    return nanoseconds(message) / NANOSECONDS


def time_message(stamp: int) -> Time:
    whole, rest = divmod(int(stamp), NANOSECONDS)
    return Time(sec=whole, nanosec=rest)


def duration_message(span: float) -> Duration:
    """The message for `span` seconds."""
    whole, rest = divmod(round(span * NANOSECONDS), NANOSECONDS)
    return Duration(sec=whole, nanosec=rest, check_fields=True)


def header_message(frame_id: str, stamp: int) -> Header:
    return Header(frame_id=frame_id, stamp=time_message(stamp))


def xyz(values: Floats) -> dict[str, float]:
    """The fields of a Point or a Vector3, from (3,) values."""
    return dict(zip("xyz", map(float, values), strict=True))


def xyz_from(message: Point | Vector3) -> Floats:
    return np.array([message.x, message.y, message.z])


def pose_message(transform: Floats) -> Pose:
    *vector, w = map(float, pose.quaternion(transform))
    return Pose(position=Point(**xyz(transform[:3, 3])), orientation=Quaternion(**xyz(np.array(vector)), w=w))


def pose_from(message: Pose) -> Floats:
    p, q = message.position, message.orientation
    return pose.from_quaternion((q.x, q.y, q.z, q.w), (p.x, p.y, p.z))


def image_message(image: Bytes, header: Header) -> Image:
    """The message for an (H, W, 3) RGB image."""
    height, width = image.shape[:2]
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=_packed(image, "B"))


def image_from(message: Image) -> Bytes:
    """The inverse of `image_message`."""
    return np.asarray(message.data).reshape(message.height, message.width, 3)


def cloud_message(cloud: Cloud, header: Header) -> PointCloud2:
    sizes = [pose.compact(cloud.points).itemsize] * 3 + [4] * 4
    rows = np.zeros(len(cloud), CLOUD_ROWS[sizes[0]])
    rows["point"], rows["bgra"][:, :3], rows["normal"] = cloud.points, cloud.colors[:, ::-1], cloud.normals
    return PointCloud2(
        header=header,
        height=1,
        width=len(rows),
        fields=[
            PointField(name=name, offset=sum(sizes[:index]), datatype=FLOATS[sizes[index]], count=1)
            for index, name in enumerate(CLOUD_FIELDS)
        ],
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=array("B", rows.tobytes()),
        is_dense=True,
    )


def cloud_from(message: PointCloud2) -> Cloud:
    """The inverse of `cloud_message`."""
    rows = np.frombuffer(message.data, CLOUD_ROWS[message.fields[1].offset])
    return Cloud(rows["point"].copy(), rows["bgra"][:, 2::-1].copy(), rows["normal"].copy())


def gaussians_message(gaussians: Gaussians) -> msg.GaussianSubset:
    origin = gaussians.means[0].round() if gaussians.means.dtype == np.float64 else np.zeros(3)
    arrays = gaussians.arrays() | {"means": gaussians.means - origin}
    packed = {name: _packed(arrays[name], "Q" if name == "ids" else "f") for name in arrays}
    return msg.GaussianSubset(**packed, origin=Point(**xyz(origin)))


def gaussians_from(message: msg.GaussianSubset) -> Gaussians:
    shapes = {name: (-1, *empty.shape[1:]) for name, empty in Gaussians.empty().arrays().items()}
    arrays = {name: np.asarray(getattr(message, name)).reshape(shape) for name, shape in shapes.items()}
    arrays["means"] = arrays["means"] + xyz_from(message.origin)
    return Gaussians(**arrays)


def joint_message(joint: Joint) -> msg.Joint:
    return msg.Joint(
        type=joint.type,
        axis=Vector3(**xyz(joint.axis)),
        origin=Point(**xyz(joint.origin)),
        position=float(joint.position),
        limits=np.array(joint.limits, float),
        source=joint.source,
    )


def joint_from(message: msg.Joint) -> Joint:
    axis, origin, (low, high) = xyz_from(message.axis), xyz_from(message.origin), message.limits.tolist()
    return Joint(message.type, axis, origin, message.position, (low, high), message.source)


def part_message(part: Part, header: Header) -> msg.Part:
    return msg.Part(
        header=header,
        id=part.id,
        label=part.label,
        pose=pose_message(part.pose),
        size=Vector3(**xyz(part.size)),
        approach_valid=bool(part.approach_valid),
        long_axis_valid=bool(part.long_axis_valid),
        cloud=cloud_message(part.cloud, header),
        scene_cloud=cloud_message(part.scene_cloud, header),
        target_indices=_packed(part.target_indices, "I"),
        gaussians=gaussians_message(part.gaussians),
        viewpoints=[pose_message(viewpoint) for viewpoint in part.viewpoints],
        last_seen=time_message(part.last_seen),
        supporting_views=part.supporting_views,
        mask_agreement=float(part.mask_agreement),
        depth_support=float(part.depth_support),
        position_error=float(part.position_error),
        parent_id=part.parent_id,
        parent_pose=pose_message(part.parent.pose) if part.parent else Pose(),
        parent_size=Vector3(**xyz(part.parent.size)) if part.parent else Vector3(),
        joint=joint_message(part.joint),
        grasps=[_grasp_message(each) for each in part.grasps],
    )


def part_from(message: msg.Part) -> Part:
    parent = Parent(message.parent_id, pose_from(message.parent_pose), xyz_from(message.parent_size))
    return Part(
        id=message.id,
        label=message.label,
        pose=pose_from(message.pose),
        size=xyz_from(message.size),
        approach_valid=message.approach_valid,
        long_axis_valid=message.long_axis_valid,
        scene_cloud=cloud_from(message.scene_cloud),
        target_indices=np.asarray(message.target_indices, np.int64),
        gaussians=gaussians_from(message.gaussians),
        viewpoints=np.reshape([pose_from(viewpoint) for viewpoint in message.viewpoints], (-1, 4, 4)),
        last_seen=nanoseconds(message.last_seen),
        mask_agreement=message.mask_agreement,
        depth_support=message.depth_support,
        position_error=message.position_error,
        parent=parent if parent.id else None,
        joint=joint_from(message.joint),
        grasps=tuple(Grasp(pose_from(each.pose), each.width, each.score, each.opening) for each in message.grasps),
    )


def object_message(known: KnownObject, frame_from_map: Floats) -> msg.KnownObject:
    return msg.KnownObject(
        id=known.id,
        parent_id=known.parent_id,
        names=list(known.names),
        pose=pose_message(frame_from_map @ known.pose),
        size=Vector3(**xyz(known.size)),
        joint=joint_message(known.joint.transformed(frame_from_map)),
        last_seen=time_message(known.last_seen),
    )


def object_from(message: msg.KnownObject) -> KnownObject:
    return KnownObject(
        id=message.id,
        parent_id=message.parent_id,
        names=tuple(message.names),
        pose=pose_from(message.pose),
        size=xyz_from(message.size),
        joint=joint_from(message.joint),
        last_seen=nanoseconds(message.last_seen),
    )


def region_message(volume: Volume | None, frame_id: str) -> msg.Region:
    if volume is None:
        return msg.Region()
    size = Vector3(**xyz(volume.size))
    return msg.Region(header=Header(frame_id=frame_id), pose=pose_message(volume.pose), size=size)


def volume_from(message: msg.Region) -> Volume | None:
    """In the message's own frame. None if the goal left it unset."""
    if message == msg.Region():
        return None
    if not message.header.frame_id:
        raise GoalError(Code.INVALID_GOAL, "the region needs a frame_id")
    try:
        return Volume(pose_from(message.pose), xyz_from(message.size))
    except ValueError:
        raise GoalError(Code.INVALID_GOAL, "the region's orientation is no quaternion; w = 1 is no turn") from None


def image_box_message(image_box: ImageBox | None) -> msg.ImageBox:
    if image_box is None:
        return msg.ImageBox()
    edges = {name: float(edge) for name, edge in zip(Box._fields, image_box.box, strict=True)}
    return msg.ImageBox(header=header_message(image_box.frame_id, image_box.stamp), **edges)


def image_box_from(message: msg.ImageBox) -> ImageBox | None:
    """None if the goal left it unset."""
    box = Box(message.x0, message.y0, message.x1, message.y1)
    image_box = ImageBox(box, frame_name(message.header.frame_id), nanoseconds(message.header.stamp))
    return image_box if any(box) or image_box.frame_id or image_box.stamp else None


def _grasp_message(grasp: Grasp) -> msg.Grasp:
    numbers = {"width": float(grasp.width), "opening": float(grasp.opening), "score": float(grasp.score)}
    return msg.Grasp(pose=pose_message(grasp.pose), **numbers)


def _packed(values: np.ndarray, typecode: str) -> array:
    return array(typecode, values.astype(typecode, copy=False).tobytes())
