"""The answer to a query, as a planner takes it."""

from dataclasses import dataclass, field, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians


@dataclass(frozen=True, eq=False)
class Grasp:
    """A hold for a parallel gripper."""

    pose: Floats
    """(4, 4) of the point between the fingertips. The gripper advances along +Z and closes along Y."""
    width: float
    """Metres of material between the fingers."""
    score: float
    """From 0 to 1. It ranks the grasps of one part."""
    opening: float = 0.0
    """Metres to which the fingers must be opened. Only that opening was checked."""

    def summary(self) -> dict[str, object]:
        return {**pose.summary(self.pose), "width": self.width, "score": self.score, "opening": self.opening}


@dataclass(frozen=True, eq=False)
class Parent:
    """The whole that a part belongs to and moves with: the drawer of a handle, or its mug."""

    id: str
    pose: Floats
    """(4, 4) centre and axes of its box. A panel's +Z points into it."""
    size: Floats
    """(3,) full side lengths of the box in metres."""
    label: str = ""
    cloud: Cloud | None = None
    """Its surface, without the part. Messages do not carry this or the label."""

    def transformed(self, new_from_old: Floats) -> "Parent":
        return replace(self, pose=new_from_old @ self.pose, cloud=self.cloud and self.cloud.transformed(new_from_old))


@dataclass(frozen=True, eq=False)
class Part:
    """One thing. Everything is in one frame, which is the map's until `transformed` is called."""

    id: str
    """Lower-case letters, digits and underscores, so it is safe as a MoveIt object name."""
    label: str
    pose: Floats
    """(4, 4) centre and axes of the box: +X is the long side and +Z the approach."""
    size: Floats
    """(3,) full side lengths of the box in metres."""
    approach_valid: bool
    long_axis_valid: bool
    scene_cloud: Cloud
    """The part with its surroundings."""
    target_indices: Ints
    """(M,) the part's rows of `scene_cloud`."""
    gaussians: Gaussians
    viewpoints: Floats
    """(V, 4, 4) optical frames of the cameras that support it, best first."""
    last_seen: int
    """The stamp, in nanoseconds, at or after which a quarter of its Gaussians were seen."""
    mask_agreement: float
    """Mean IoU of the rendered part with the masks of the supporting views."""
    depth_support: float
    """The share of the masks' pixels whose measured depth lies on the part."""
    position_error: float = 0.0
    """How far the views disagree about where it is, in metres. Expect it within twice that."""
    standoff: float = 0.0
    """Metres by which the camera measures it too far away, as it may a thin handle. Messages do not carry this."""
    odom_from_frame: Floats | None = None
    """(4, 4) takes it to the odometry frame by what the camera has seen, which is more exact than the localiser.

    None if the frames have no odometry, or the robot is lost. Messages do not carry this either.
    """
    parent: Parent | None = None
    joint: Joint = field(default_factory=Joint)
    """How the parent opens."""
    grasps: tuple[Grasp, ...] = ()
    """Best first."""

    @property
    def parent_id(self) -> str:
        return self.parent.id if self.parent else ""

    @property
    def cloud(self) -> Cloud:
        return self.scene_cloud[self.target_indices]

    @property
    def is_measured(self) -> bool:
        """Whether the camera has depth on most of it."""
        return self.depth_support > 0.5

    @property
    def supporting_views(self) -> int:
        return len(self.viewpoints)

    def transformed(self, new_from_old: Floats) -> "Part":
        return replace(
            self,
            pose=new_from_old @ self.pose,
            scene_cloud=self.scene_cloud.transformed(new_from_old),
            gaussians=self.gaussians.transformed(new_from_old),
            viewpoints=np.matmul(new_from_old, self.viewpoints),
            odom_from_frame=None if self.odom_from_frame is None else self.odom_from_frame @ pose.invert(new_from_old),
            parent=self.parent and self.parent.transformed(new_from_old),
            joint=self.joint.transformed(new_from_old),
            grasps=tuple(replace(each, pose=new_from_old @ each.pose) for each in self.grasps),
        )

    def summary(self) -> dict[str, object]:
        """The plain values that `result.json` holds for a part."""
        return {
            "id": self.id,
            "label": self.label,
            "parent_id": self.parent_id,
            **pose.summary(self.pose),
            "size": self.size.tolist(),
            "approach_valid": self.approach_valid,
            "long_axis_valid": self.long_axis_valid,
            "supporting_views": self.supporting_views,
            "mask_agreement": self.mask_agreement,
            "depth_support": self.depth_support,
            "position_error": self.position_error,
            "joint": self.joint.summary(),
            "grasps": [each.summary() for each in self.grasps],
        }
