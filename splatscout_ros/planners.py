"""A `Part` in the forms that planners and grasp networks take. Those that are ROS messages are in `ros.planners`."""

from dataclasses import dataclass

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.manipulation.footprint import footprint as footprint
from splatscout_ros.manipulation.footprint import release_pose as release_pose
from splatscout_ros.perception.part import Parent, Part
from splatscout_ros.perception.shape.axes import OrientedBox

LEAST_REACH, MOST_REACH = 0.02, 0.035
"""Metres that the fingertips go past the near face of a part's box."""
CLEARANCE = 0.005
"""Metres that they stay short of its far face, where the parent is, if `LEAST_REACH` allows."""


def grasp_pose(part: Part | OrientedBox) -> Floats:
    """(4, 4) for the point between the fingertips of a parallel gripper that advances along +Z and closes along Y.

    It is a part's best grasp. If the part has none, this raises POOR_GEOMETRY. A bare box gives `box_grasp_pose`.
    """
    if isinstance(part, OrientedBox):
        return box_grasp_pose(part)
    if not part.grasps:
        raise GoalError(
            Code.POOR_GEOMETRY,
            f"'{part.label}' has no grasp that fits the gripper and is clear of mapped and unseen space; "
            "look at it from closer and from other sides, or name a part of it",
        )
    return part.grasps[0].pose.copy()


def box_grasp_pose(box: Part | OrientedBox) -> Floats:
    """As `grasp_pose`, from the box alone. It is checked against nothing, and means nothing unless `approach_valid`."""
    depth = box.size[2]
    reach = np.clip(depth - CLEARANCE, LEAST_REACH, MOST_REACH)
    return box.pose @ pose.from_rotation(np.eye(3), (0, 0, reach - depth / 2))


def curobo_cuboid(part: Part | Parent) -> dict[str, object]:
    """The arguments of cuRobo's `Cuboid`, whose quaternion has w first."""
    x, y, z, w = pose.quaternion(part.pose).tolist()
    return {"name": part.id, "pose": [*part.pose[:3, 3].tolist(), w, x, y, z], "dims": part.size.tolist()}


def curobo_cuboids(part: Part) -> list[dict[str, object]]:
    """Those of the part and, if it has one, of its parent: all that moves when it is pulled or lifted."""
    return [curobo_cuboid(each) for each in (part, part.parent) if each]


@dataclass(frozen=True, eq=False)
class CameraCloud:
    """A part and its surroundings in one camera's optical frame, on which grasp networks are trained."""

    points: Floats
    """(N, 3) float32 metres: x right, y down, z forward and positive."""
    colors: Floats
    """(N, 3) float32 RGB from 0 to 1."""
    target_indices: Ints
    """(M,) the part's rows."""
    frame_from_camera: Floats
    """(4, 4), which takes the network's grasps back to the part's frame."""

    @property
    def target(self) -> Floats:
        """(M, 3) the part's points."""
        return self.points[self.target_indices]

    @property
    def limits(self) -> list[float]:
        """The part's bounds as AnyGrasp's `lims`: least x, most x, and likewise y and z."""
        return np.column_stack([self.target.min(axis=0), self.target.max(axis=0)]).ravel().tolist()


def camera_cloud(part: Part, view: int = 0) -> CameraCloud:
    """The scene cloud from one of the part's `viewpoints`. Points behind the camera are left out; hidden ones stay."""
    frame_from_camera = part.viewpoints[view]
    cloud = part.scene_cloud.transformed(pose.invert(frame_from_camera))
    ahead = cloud.points[:, 2] > 0
    rows = (np.cumsum(ahead) - 1)[part.target_indices[ahead[part.target_indices]]]
    return CameraCloud(cloud.points[ahead], cloud.colors[ahead] / np.float32(255), rows, frame_from_camera)


@dataclass(frozen=True, eq=False)
class GpdCloud:
    """The contents of GPD's `CloudIndexed`, in the part's frame."""

    rows: Floats
    """(N, 6) float32: each point of the scene cloud, then its normal."""
    indices: Ints
    """(M,) the part's rows, at which GPD samples grasps."""
    view_points: Floats
    """(V, 3) camera positions."""
    camera_source: Ints
    """(N,) for each point, the camera that its normal faces best. GPD reverses a normal that faces away from it."""


def gpd_cloud(part: Part) -> GpdCloud:
    cloud, eyes = part.scene_cloud, part.viewpoints[:, :3, 3]
    facing = [np.einsum("ij,ij->i", cloud.normals, pose.unit(eye - cloud.points)) for eye in eyes]
    return GpdCloud(np.hstack([cloud.points, cloud.normals]), part.target_indices, eyes, np.argmax(facing, axis=0))
