"""The gripper's path that opens or closes a drawer or a door."""

import math

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.sensors.gate import check_pose

LEAST_STEP = 1e-4  # metres
MOST_TURN = math.radians(5)  # between two poses, however near the hinge the gripper is
ROUNDING = 1e-6  # metres or radians by which a position may pass a limit


def opening_path(grasp_pose: Floats, joint: Joint, position: float, step: float = 0.01) -> Floats:
    """(N, 4, 4) poses of a gripper that holds a panel at (4, 4) `grasp_pose`, and takes it to `position`.

    `position` is counted from shut, in metres or radians, so 0 closes the panel. The poses are in the frame that the
    grasp and the joint share. The first is `grasp_pose`, and they lie at most `step` metres apart.
    """
    grasp_pose = np.asarray(grasp_pose, float)
    check_pose(grasp_pose, "the grasp")
    _check_joint(joint, position)
    if not LEAST_STEP <= step < math.inf:
        raise BadInputError(f"the step must be at least {LEAST_STEP} m and finite, not {step}")
    travel = abs(position - joint.position)
    if joint.type == "revolute":
        radius = float(np.linalg.norm(np.cross(joint.axis, grasp_pose[:3, 3] - joint.origin)))
        steps = travel * max(radius / step, 1 / MOST_TURN)
    else:
        steps = travel / step
    stops = np.linspace(joint.position, position, math.ceil(steps) + 1)
    return joint.motion(stops) @ grasp_pose


def _check_joint(joint: Joint, position: float) -> None:
    if joint.type == "none":
        raise BadInputError("the part is on nothing that opens: its joint is 'none'")
    if not joint.moves:
        raise BadInputError(
            f"the joint is '{joint.type}'; look at the whole panel and ask again, or move it a little and refresh it"
        )
    if not (np.isfinite([*joint.origin, joint.position]).all() and np.isclose(np.linalg.norm(joint.axis), 1)):
        raise BadInputError("the joint needs an axis of unit length, and a finite origin and position")
    low, high = joint.limits
    if not low - ROUNDING <= position <= high + ROUNDING:
        unit = "radians" if joint.type == "revolute" else "m"
        raise BadInputError(f"the position {position:g} is beyond the joint's limits, {low:.3f} to {high:.3f} {unit}")
