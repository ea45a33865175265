"""How good each hold is: against the map's errors, against the pull of a joint, and against the weight of a thing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.manipulation.antipodal import Holds
from splatscout_ros.perception.part import Part
from splatscout_ros.settings.gripper import GripperSettings

GRAVITY = 9.81


@dataclass(frozen=True)
class RankingConfig:
    """A pair is the value at which a hold is left out, and that from which it loses nothing."""

    least_engagement: float = 0.005
    """Metres by which the fingertips must pass the first contact."""
    least_error: float = 0.005
    """Metres along each axis by which the gripper may miss, however exact the part is."""
    depth: tuple[float, float] = 0.006, 0.022
    """Metres by which they pass a loose thing's surface, beyond half its `position_error`. Less may be a mere bump."""
    slope: tuple[float, float] = 0.9, 0.35
    """Of the material along the pads."""
    purity: tuple[float, float] = 0.3, 0.7
    """The part's share of what is between the fingers."""
    area: tuple[float, float] = 4e-5, 1.5e-4
    """Square metres of its surface there. Less is a flake of the map."""
    least_density: float = 100.0
    """Kilograms in a cubic metre of a thing's box, by which a large one outweighs `gripper.load`."""
    maybe_fixed: float = 0.2
    """The factor for a hold in which a thing would tip, if it is not known to be loose."""
    skirt: tuple[float, float] = 0.012, 0.4
    """The height in metres of a skirt beside the part that costs the most, and the factor for it."""
    draped: float = 0.4
    """The share of their depth by which fingers are taken to hold a handle, however its mapped sides slope."""
    cramped: float = 0.6
    """The factor for a gripper that passes close beside something."""
    friction: float = 0.6
    """Between a pad and the material."""
    off_centre: float = 0.1
    """Metres from the middle of a part at which a hold's score is halved."""


def is_loose(part: Part) -> bool:
    """Whether it would be lifted, not pulled."""
    return part.joint.type == "none"


def is_on_panel(part: Part) -> bool:
    return part.joint.moves or (not is_loose(part) and part.parent is not None and part.approach_valid)


def centre_of_mass(part: Part) -> Floats:
    """(3,) of the part with its parent, taken as a shell. The middle of its bounds makes up for the unseen side."""
    points = part.cloud.points.astype(float)
    if part.parent and part.parent.cloud:
        points = np.vstack([part.cloud.thinned(0.01).points, part.parent.cloud.thinned(0.01).points]).astype(float)
    elif part.parent:
        return part.parent.pose[:3, 3]
    return (points.mean(axis=0) + np.percentile(points, [2, 98], axis=0).mean(axis=0)) / 2


def scores(holds: Holds, poses: Floats, part: Part, gripper: GripperSettings, config: RankingConfig) -> Floats:
    """(N,) from 0, unusable, to 1, for holds at (N, 4, 4) poses."""
    gaps = (holds.opening - holds.width) / 2
    engagement = holds.engagement if is_loose(part) else np.maximum(holds.engagement, config.draped * holds.depth)
    error = np.sqrt(2) * max(part.position_error / np.sqrt(3), config.least_error)  # the chance of a margin is its erf
    score = (
        erf(np.maximum(engagement - config.least_engagement, 0) / error)
        * erf(holds.ahead / error)
        * erf(gaps / error)
        * erf(holds.overhang / error)
        * _ramp(holds.area, config.area)
        * np.interp(holds.skirt, (0, config.skirt[0]), (1, config.skirt[1]))
        * _ramp(holds.slope, config.slope)
        * _ramp(holds.purity, config.purity)
        * np.interp(holds.roomy / holds.ahead, (0, 1), (config.cramped, 1))
    )
    approaches, contacts = poses[:, :3, 2], poses[:, :3, 3] - poses[:, :3, 2] * holds.engagement[:, None] / 2
    if is_loose(part):
        score *= _ramp(holds.depth - part.position_error / 2, config.depth)
        # From above, the arm stays clear of the surface, and of whatever stands about the place where it is put down.
        return score * _balance(holds, poses, contacts, part, gripper, config) * (0.85 - 0.15 * approaches[:, 2])
    if not is_on_panel(part):  # it may be loose
        score *= np.maximum(_balance(holds, poses, contacts, part, gripper, config), config.maybe_fixed)
    aside = np.cross(contacts - part.pose[:3, 3], approaches)
    score /= 1 + np.linalg.norm(aside, axis=1) / config.off_centre
    if part.approach_valid:
        score *= np.interp(approaches @ part.pose[:3, 2], (0, 0.85, 1), (0.4, 0.7, 1))
    if part.long_axis_valid:
        score *= np.interp(np.abs(poses[:, :3, 1] @ part.pose[:3, 0]), (0, 0.5), (1, 0.3))
    return score * _against_the_pull(poses, contacts, part) if part.joint.moves else score


def _ramp(values: Floats, ends: tuple[float, float]) -> Floats:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def _balance(
    holds: Holds, poses: Floats, contacts: Floats, part: Part, gripper: GripperSettings, config: RankingConfig
) -> Floats:
    """(N,) the share of their strength that the pads have to spare, against the thing's weight and its torque."""
    mass = max(gripper.load, config.least_density * float((part.parent or part).size.prod()))
    weight, levers, friction = np.array([0, 0, -mass * GRAVITY]), centre_of_mass(part) - contacts, config.friction
    torques = np.einsum("ni,nij->nj", np.cross(levers, weight), poses[:, :3, :3])
    couple = friction * holds.width
    twist = friction * np.hypot(holds.contact_x, holds.contact_z) / 2
    arms = np.column_stack([holds.contact_z + couple, twist, holds.contact_x + couple])
    needed = np.hypot(np.linalg.norm(torques / arms, axis=1), weight[2] / (2 * friction))
    return np.maximum(1 - needed / gripper.force, 0)


def _against_the_pull(poses: Floats, contacts: Floats, part: Part) -> Floats:
    """(N,) lower where the pull runs along the pads, so that the part may slide out, and nearer to a hinge."""
    joint = part.joint
    if joint.type == "prismatic":
        pulls = np.broadcast_to(joint.axis, contacts.shape)
    else:
        pulls = np.cross(joint.axis, contacts - joint.origin)
    levers = np.linalg.norm(pulls, axis=1)
    sliding = np.abs(np.sum(pose.unit(pulls) * poses[:, :3, 0], axis=1))
    return (1 - 0.3 * sliding) * np.sqrt(levers / levers.max(initial=1e-9))
