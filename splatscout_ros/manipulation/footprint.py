"""The room that a loose thing takes up, and the gripper's pose for putting it down."""

import itertools
from dataclasses import dataclass

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.part import Part
from splatscout_ros.sensors.gate import check_pose

CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
ASKEW = np.array([0.8, 0.53, 0.28])  # in a part's axes: no likely length lies across it, so its sign is steady
BESIDE = 0.06  # metres about a thing, in which the surface that it stands on is sought
UNSEEN_FOOT = 0.06  # metres by which that may lie from the bottom of its box
LEVEL = 0.9  # the least Z of that surface's normal
LAYER = 0.006  # metres: its thickness in the map
LEAST_SUPPORT = 30  # points
DROP = 0.01  # metres


@dataclass(frozen=True, eq=False)
class Footprint:
    pose: Floats
    """(4, 4) the middle of the thing's base, with +Z up and +X along its length."""
    size: Floats
    """(3,) length, width and height in metres."""


def footprint(part: Part) -> Footprint:
    """Of a part with its parent, as it stands. It needs only what messages carry, in any frame whose +Z is up."""
    whole = part.parent or part
    points = part.cloud.points.astype(float)
    if part.parent:
        points = np.vstack([points, pose.apply(whole.pose, CORNERS * whole.size)])
    sides = (whole.pose[:3, :3] * whole.size).T * (1, 1, 0)
    along = pose.unit(sides[np.linalg.norm(sides, axis=1).argmax()])
    if np.ptp(points @ (across := np.cross((0, 0, 1), along))) > np.ptp(points @ along):
        along = across
    along = along if along @ pose.rotate(whole.pose, ASKEW) > 0 else -along
    axes = np.column_stack([along, np.cross((0, 0, 1), along), (0, 0, 1)])
    low, high = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
    low[2] = min(_support_height(part, axes, low, high), high[2])
    return Footprint(pose.from_rotation(axes, axes @ np.append((low + high)[:2] / 2, low[2])), high - low)


def release_pose(part: Part, grasp_pose: Floats, place: Floats, drop: float = DROP) -> Floats:
    """(4, 4) of a gripper that took a part at (4, 4) `grasp_pose`, when the thing is `drop` metres above a `place`.

    `part` is as it was found, before it was lifted, and all three are in one frame whose +Z is up.
    """
    grasp_pose, place = np.asarray(grasp_pose, float), np.asarray(place, float)
    check_pose(grasp_pose, "the grasp")
    check_pose(place, "the place")
    if place[2, 2] < LEVEL:
        raise BadInputError("the place is not level; ask for it in a frame whose +Z is up")
    if not 0 <= drop < np.inf:
        raise BadInputError(f"the drop must be finite and not negative, not {drop}")
    return place @ pose.from_rotation(np.eye(3), (0, 0, drop)) @ pose.invert(footprint(part).pose) @ grasp_pose


def _support_height(part: Part, axes: Floats, low: Floats, high: Floats) -> float:
    """Of the level surface beside a box's bottom, which is better seen than the thing's own foot. Else the bottom's."""
    points, normals = part.scene_cloud.points @ axes, part.scene_cloud.normals
    beyond = np.maximum(low - points, points - high)[:, :2].max(axis=1)
    is_beside = (beyond > 0) & (beyond < BESIDE) & (np.abs(normals[:, 2]) > LEVEL)
    heights = np.sort(points[is_beside & (np.abs(points[:, 2] - low[2]) < UNSEEN_FOOT), 2])
    ends = np.searchsorted(heights, heights + LAYER)
    counts = ends - np.arange(len(heights))
    if counts.max(initial=0) < LEAST_SUPPORT:
        return float(low[2])
    return float(np.median(heights[counts.argmax() : ends[counts.argmax()]]))
