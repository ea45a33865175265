"""A parent as a part of its own, and a known whole as a parent."""

from dataclasses import dataclass, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.perception.lifting.surfaces import tree_of
from splatscout_ros.perception.part import Parent, Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import CARVED_ID
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class FamilyConfig:
    on_surface: float = 0.005
    """Metres within which a point is of a cloud's surface."""
    carrier: float = 0.12
    """Metres about a part without a parent, within which the map is taken to move with it."""
    spacing: float = 0.006
    """Metres between the points of a parent's surroundings."""
    context: float = 0.1
    """Metres that those reach beyond it."""


CONFIG = FamilyConfig()


def surface_of(parent: Parent, child: Part) -> Cloud:
    """A whole includes its part."""
    if parent.cloud is not None:
        return Cloud.concatenate([parent.cloud, child.cloud])
    is_own = is_in_box(child.scene_cloud.points, parent.pose, parent.size + 2 * CONFIG.on_surface)
    is_own[child.target_indices] = True
    return child.scene_cloud[is_own]


def as_part(parent: Parent, child: Part, scene: Scene) -> Part:
    """It has its child's views and evidence, and no grasps."""
    cloud = surface_of(parent, child)
    scene.include(cloud.points, CONFIG.context)
    near = scene.gaussians[scene.near(cloud.points, CONFIG.context)]
    is_own = _is_on(near.means, cloud)
    around = Cloud.from_gaussians(near[~is_own]).thinned(CONFIG.spacing)
    return replace(
        child,
        id="",
        label=parent.label or "parent",
        pose=parent.pose,
        size=parent.size,
        approach_valid=child.approach_valid and child.joint.moves,
        long_axis_valid=False,
        scene_cloud=Cloud.concatenate([cloud, around]),
        target_indices=np.arange(len(cloud)),
        gaussians=near[is_own],
        standoff=0.0,
        depth_support=1.0 if (child.gaussians.ids == CARVED_ID).all() else child.depth_support,
        parent=None,
        grasps=(),
    )


def as_parent(whole: Part, child: Part) -> Parent:
    return Parent(whole.id, whole.pose, whole.size, whole.label, whole.cloud[~_is_on(whole.cloud.points, child.cloud)])


def rest_of(part: Part) -> Part:
    """What carries it, as a part: its parent, or else the surface close about it."""
    around = part.scene_cloud[np.delete(np.arange(len(part.scene_cloud)), part.target_indices)]
    if part.parent and part.parent.cloud is not None:
        is_own = _is_on(around.points, part.parent.cloud)
    else:
        is_own = _is_on(around.points, part.cloud, CONFIG.carrier)
    size = part.size + 2 * CONFIG.carrier
    return replace(part, size=size, scene_cloud=around, target_indices=np.flatnonzero(is_own), parent=None)


def is_in_box(points: Floats, centre: Floats, size: Floats) -> Bools:
    """(N,) for (N, 3) points, and a box's (4, 4) pose and (3,) sides."""
    return np.asarray((np.abs(pose.apply(pose.invert(centre), points)) <= size / 2).all(axis=1))


def _is_on(points: Floats, cloud: Cloud, gap: float = CONFIG.on_surface) -> Bools:
    return np.isfinite(tree_of(cloud.points).query(points, distance_upper_bound=gap)[0])
