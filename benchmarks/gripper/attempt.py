"""The gripper's motion, which depends on the box alone, and the verdict on it."""

from collections.abc import Iterator

import mujoco
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.shape.axes import OrientedBox
from splatscout_ros.planners import grasp_pose

from .world import STROKE

SUCCESS = "ok"
STANDOFF, PULL, LIFT = 0.08, 0.08, 0.12
"""Metres."""
MARGIN = 0.02
"""Metres between each open finger and the box."""
LEAST_SHARE = 0.75
"""Of the pull or the lift, by which the handle must move."""
BUMP = 10.0
"""Newtons of contact that stop the approach."""
MOVE_SECONDS, REST_SECONDS = 0.8, 0.4


def attempt(model: mujoco.MjModel, box: OrientedBox, lift: bool) -> str:
    """Approach, close, then lift or pull back. Returns `SUCCESS` or what went wrong."""
    if not box.approach_valid:
        return "no approach"
    world_from_hand, data = grasp_pose(box), mujoco.MjData(model)
    model.body("hand").pos = world_from_hand[:3, 3]
    model.body("hand").quat = np.roll(pose.quaternion(world_from_hand), 1)
    back = np.array([0.0, 0.0, -1.0])
    data.qpos[:3] = data.ctrl[:3] = STANDOFF * back
    data.qpos[3:5] = min(box.size[1] / 2 + MARGIN, STROKE / 2)
    if any(_contact_force(model, data) > BUMP for _ in _move(model, data, np.zeros(3))):
        return "collided"
    data.ctrl[3:] = 1
    mujoco.mj_step(model, data, round(MOVE_SECONDS / model.opt.timestep))
    if not _holds(model, data):
        return "missed"
    start = data.site("handle").xpos.copy()
    away = LIFT * world_from_hand[2, :3] if lift else PULL * back
    for _ in _move(model, data, away):
        pass
    moved = np.linalg.norm(data.site("handle").xpos - start)
    if not _holds(model, data) or (lift and model.geom("support").id in data.contact.geom):
        return "slipped"
    return SUCCESS if moved > LEAST_SHARE * np.linalg.norm(away) else "stuck"


def _move(model: mujoco.MjModel, data: mujoco.MjData, goal: Floats) -> Iterator[None]:
    """Step to a (3,) place in the frame of the grasp, and rest there."""
    start = data.ctrl[:3].copy()
    for time in np.arange(0, MOVE_SECONDS + REST_SECONDS, model.opt.timestep):
        data.ctrl[:3] = start + (goal - start) * np.sin(min(time / MOVE_SECONDS, 1) * np.pi / 2) ** 2
        mujoco.mj_step(model, data)
        yield


def _contact_force(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    """The sum of the normal forces on the hand."""
    on_hand = (model.body_rootid[model.geom_bodyid[data.contact.geom]] == model.body("hand").id).any(axis=1)
    rows = data.contact.efc_address[on_hand]
    return float(data.efc_force[rows[rows >= 0]].sum())


def _holds(model: mujoco.MjModel, data: mujoco.MjData) -> bool:
    """Whether both fingers touch the handle itself."""
    bodies = model.geom_bodyid[data.contact.geom]
    touching = bodies[(bodies == model.body("handle").id).any(axis=1)]
    return all(model.body(finger).id in touching for finger in ("left", "right"))
