"""The room that an open gripper needs, as boxes in the frame of a grasp."""

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.settings.gripper import GripperSettings

FINGER_STEP, PALM_STEP = 0.008, 0.025  # metres between the points that stand for each
INNER_MARGIN = 0.005  # metres inside each finger, since an unseen side of a thing may reach to the edge of its shadow
MOST_STEPS = 12  # along one side


def hand_boxes(gripper: GripperSettings, opening: float, approach: float = 0.0) -> Floats:
    """(3, 2, 3) low and high corners of the two fingers and the palm, which is drawn out back along the `approach`."""
    x, inner, root = gripper.finger_width / 2, opening / 2, -gripper.finger_length
    outer, wrist = inner + gripper.finger_thickness, root - gripper.palm_length - approach
    palm_x, palm_y = max(gripper.palm_thickness / 2, x), max(gripper.palm_width / 2, outer)
    return np.array(
        [
            [(-x, inner, root), (x, outer, 0)],
            [(-x, -outer, root), (x, -inner, 0)],
            [(-palm_x, -palm_y, wrist), (palm_x, palm_y, root)],
        ]
    )


def swept_points(gripper: GripperSettings, poses: Floats, openings: Floats) -> Floats:
    """(G, S, 3) points all through the space that the gripper crosses on its way to (G, 4, 4) grasps, tips first."""
    shut = hand_boxes(gripper, 0)
    shut[0, 0, 1] -= INNER_MARGIN
    finger = lattice(shut[0], FINGER_STEP)
    palm = lattice(hand_boxes(gripper, gripper.stroke, gripper.approach)[2], PALM_STEP)
    points = np.vstack([finger, finger * (1, -1, 1), palm])
    sides = np.repeat([1, -1, 0], [len(finger), len(finger), len(palm)])
    order = np.argsort(-points[:, 2], kind="stable")
    shifts = np.outer(openings / 2, sides[order])[..., None] * poses[:, None, :3, 1]
    return points[order] @ poses[:, :3, :3].mT + poses[:, None, :3, 3] + shifts


def lattice(box: Floats, step: float) -> Floats:
    """(N, 3) points about a `step` apart, that fill a box with (2, 3) low and high corners."""
    counts = np.rint((box[1] - box[0]) / step).clip(1, MOST_STEPS).astype(int) + 1
    return np.stack(np.meshgrid(*map(np.linspace, *box, counts)), axis=-1).reshape(-1, 3)
