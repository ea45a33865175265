"""The simulated gripper. It floats, drawn towards its commanded pose by a spring, as under impedance control."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from splatscout_ros.geometry.arrays import Floats

STIFFNESS, DAMPING = 3000.0, 150.0
"""N/m and N s/m."""
TURN_STIFFNESS, TURN_DAMPING = 60.0, 2.0
"""N m/rad and N m s/rad."""
REST_SECONDS = 0.3
LAST_STEPS = 20
BUMP = 1.0
"""Newtons of contact that count as a collision."""

Contacts = tuple[tuple[str, ...], tuple[str, ...], float]
"""Bodies, other bodies, and the force between them that is too much."""


class Failure(Exception):
    """Its message is the cause."""


class Hand:
    def __init__(self, model: mujoco.MjModel, squeeze: float) -> None:
        self.model, self.data, self._squeeze = model, mujoco.MjData(model), squeeze
        self.open()
        self.data.qpos[7:9] = model.joint("left").range[1]
        self.is_holding = False
        """Whether both fingers pressed on the target itself as the last motion ended."""
        mujoco.mj_forward(model, self.data)

    def follow(self, path: Floats, seconds: float, forbidden: dict[str, Contacts]) -> None:
        """Move smoothly through (N, 4, 4) poses, and rest. A forbidden contact raises `Failure` with its key."""
        path = path if len(path) > 1 else path[[0, 0]]
        times, knots = np.arange(0, seconds + REST_SECONDS, self.model.opt.timestep), np.linspace(0, 1, len(path))
        shares = np.sin(np.minimum(times / seconds, 1) * np.pi / 2) ** 2
        places = np.column_stack([np.interp(shares, knots, axis) for axis in path[:, :3, 3].T])
        turns = Slerp(knots, Rotation.from_matrix(path[:, :3, :3]))(shares).as_quat(scalar_first=True)
        data, error, grip = self.data, np.zeros(3), np.zeros(2)
        for step, (place, turn) in enumerate(zip(places, turns, strict=True)):
            mujoco.mju_subQuat(error, turn, data.qpos[3:7])
            data.qfrc_applied[:3] = STIFFNESS * (place - data.qpos[:3]) - DAMPING * data.qvel[:3]
            data.qfrc_applied[3:6] = TURN_STIFFNESS * error - TURN_DAMPING * data.qvel[3:6]
            mujoco.mj_step(self.model, data)
            for cause, (bodies, others, limit) in forbidden.items() if data.ncon and step % 2 else ():
                if self.force(bodies, others) > limit:
                    raise Failure(cause)
            if step >= len(times) - LAST_STEPS:
                grip += [self.force((finger,), ("target",)) / LAST_STEPS for finger in ("left", "right")]
        self.is_holding = bool(grip.min() > BUMP)

    def open(self) -> None:
        self.data.ctrl[:] = self._squeeze

    def close(self) -> None:
        self.data.ctrl[:] = -self._squeeze

    def force(self, bodies: tuple[str, ...], others: tuple[str, ...]) -> float:
        """The sum of the normal forces between two sets of bodies."""
        sides = np.zeros(self.model.nbody, int)
        for side, names in enumerate((bodies, others), 1):
            sides[[self.model.body(name).id for name in names]] = side
        contact = self.data.contact
        rows = contact.efc_address[sides[self.model.geom_bodyid[contact.geom]].sum(axis=1) == 3]
        return float(self.data.efc_force[rows[rows >= 0]].sum())
