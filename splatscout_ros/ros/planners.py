"""A `Part` as the messages that MoveIt 2 and GPD take. `frame_id` is always the frame that the part is in."""

from typing import Any

from sensor_msgs.msg import PointCloud2
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.geometry import pose
from splatscout_ros.perception.part import Part
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.conversions import cloud_message, pose_message

GRASP_SUBFRAME = "grasp"


def collision_object(part: Part, frame_id: str) -> Any:
    """A `moveit_msgs/CollisionObject` of the part's box and its parent's. The best grasp is `<id>/grasp`."""
    try:
        from moveit_msgs.msg import CollisionObject
    except ImportError:
        raise SplatScoutError("moveit_msgs is missing; run: sudo apt install ros-$ROS_DISTRO-moveit-msgs") from None
    boxes, part_from_frame = [each for each in (part, part.parent) if each], pose.invert(part.pose)
    subframes = {GRASP_SUBFRAME: part_from_frame @ grasp_pose(part)} if part.grasps else {}
    return CollisionObject(
        header=Header(frame_id=frame_id),
        id=part.id,
        pose=pose_message(part.pose),
        primitives=[SolidPrimitive(type=SolidPrimitive.BOX, dimensions=each.size.tolist()) for each in boxes],
        primitive_poses=[pose_message(part_from_frame @ each.pose) for each in boxes],
        subframe_names=list(subframes),
        subframe_poses=[pose_message(each) for each in subframes.values()],
        operation=CollisionObject.ADD,
    )


def gpd_message(part: Part, frame_id: str) -> PointCloud2:
    """The scene cloud without `rgb`, since GPD reads normals only from a cloud of exactly six fields."""
    message = cloud_message(part.scene_cloud, Header(frame_id=frame_id))
    message.fields = [field for field in message.fields if field.name != "rgb"]
    return message
