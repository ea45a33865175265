"""The gripper's motion, which depends on the result alone, and the verdict on it."""

import math

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.manipulation.opening import opening_path
from splatscout_ros.perception.part import Part
from splatscout_ros.planners import grasp_pose, release_pose
from splatscout_ros.settings.gripper import GripperSettings

from . import world
from .hand import BUMP, Failure, Hand
from .trials import Result, Trial

SUCCESS = "ok"
TRAVEL = {"prismatic": 0.15, "revolute": math.radians(60)}
"""By which a panel must truly open."""
OVERSHOOT = 1.07
"""The travel is commanded so much larger, since the spring lags."""
LIFT, LEAST_LIFT = 0.1, 0.05
"""Metres."""
MOST_TILT = math.radians(10)
PRESS = 50.0
"""Newtons with which a thing may be pressed on the surface."""
ASTRAY = 0.05
"""Metres from the place at which a thing may come to rest."""
WRONG = 0.03
"""Metres beyond the target's bounds, from which a part's middle is on something else."""
GRIPPER, MOVING = ("hand", "left", "right"), ("carrier", "target")


def attempt(trial: Trial, result: Result, gripper: GripperSettings) -> str:
    """`SUCCESS`, or the first thing that went wrong."""
    part, vertices = result.part, trial.target.prop.vertices
    if part is None:
        return result.refusal
    middle = np.median(part.cloud.points, axis=0)
    is_wrong = np.linalg.norm(middle - middle.clip(vertices.min(axis=0), vertices.max(axis=0))) > WRONG
    try:
        if not part.grasps:
            raise Failure("no grasp")
        if result.refusal:
            raise Failure(result.refusal)
        if trial.surface:
            _pick_and_place(trial, part, result.place, gripper)
        else:
            _open(trial, part, gripper)
    except Failure as failure:
        return "wrong part" if is_wrong else str(failure)
    return SUCCESS


def _grasp(trial: Trial, part: Part, later: Floats, gripper: GripperSettings) -> Hand:
    """Approach the best grasp and close, in a world that is solid along the `later` poses too."""
    grasp = grasp_pose(part)
    approach = np.array([grasp @ _shift(-gripper.approach), grasp])
    hand = Hand(world.build(trial, gripper, np.concatenate([approach, later]), gripper.opening(part.grasps[0].width)))
    room = _room(trial)
    hand.squeeze(-gripper.force)
    hand.follow(approach, 0.6, {"collided on the approach": (GRIPPER, (*room, *MOVING), BUMP)})
    hand.squeeze(gripper.force)
    hand.follow(grasp[None], 0.5, {"collided on closing": (GRIPPER, room, BUMP)})
    if not hand.holds():
        raise Failure("missed")
    return hand


def _open(trial: Trial, part: Part, gripper: GripperSettings) -> None:
    joint, true = part.joint, trial.target.joint
    if not joint.moves:
        raise Failure(f"joint {joint.type}")
    path = opening_path(grasp_pose(part), joint, min(joint.position + OVERSHOOT * TRAVEL[joint.type], joint.limits[1]))
    hand = _grasp(trial, part, path, gripper)
    try:
        bumps = {"collided on the pull": (GRIPPER, _room(trial), BUMP), "hit the panel": (("hand",), MOVING, BUMP)}
        hand.follow(path, 2.0, bumps)
        if not hand.holds():
            raise Failure("slipped")
        if hand.data.joint("joint").qpos[0] < TRAVEL[true.type]:
            raise Failure("opened too little")
    except Failure:
        if joint.type != true.type or joint.axis @ true.axis < math.cos(math.radians(30)):
            raise Failure("wrong joint") from None
        raise


def _pick_and_place(trial: Trial, part: Part, place: Floats, gripper: GripperSettings) -> None:
    """The way between the two is a motion planner's business, so the room is not solid there."""
    grasp = grasp_pose(part)
    release = release_pose(part, grasp, place)
    lifted, above, away = _shift(LIFT) @ grasp, _shift(LIFT) @ release, release @ _shift(-gripper.approach)
    hand, room = _grasp(trial, part, np.array([lifted, above, release, away]), gripper), _room(trial)
    thing = hand.data.body("carrier")
    start = hand.model.body("carrier").ipos

    def check_held() -> None:
        if not hand.holds():
            raise Failure("slipped")
        if thing.xmat[8] < math.cos(MOST_TILT):
            raise Failure("tipped")

    hand.follow(np.array([grasp, lifted]), 0.8, {"collided on the lift": (GRIPPER, room, BUMP)})
    check_held()
    if thing.xipos[2] - start[2] < LEAST_LIFT or hand.force(MOVING, room):
        raise Failure("stuck")
    is_room = np.isin(hand.model.geom_bodyid, [hand.model.body(name).id for name in room])
    hand.model.geom_conaffinity[is_room] = 0
    hand.follow(np.array([lifted, above]), 1.5 + float(np.linalg.norm(above[:3, 3] - lifted[:3, 3])), {})
    hand.model.geom_conaffinity[is_room] = world.HAND | world.HULL
    check_held()
    bumps = {"collided on putting down": (GRIPPER, room, BUMP), "put on something": (MOVING, ("world",), BUMP)}
    hand.follow(np.array([above, release]), 1.2, bumps | {"pressed down": (MOVING, ("surface",), PRESS)})
    hand.squeeze(-gripper.force)
    hand.follow(release[None], 0.4, bumps)
    hand.follow(np.array([release, away]), 0.6, bumps)
    meant = pose.apply(release @ pose.invert(grasp), start)
    if thing.xmat[8] < math.cos(MOST_TILT) or np.linalg.norm(thing.xipos - meant) > ASTRAY:
        raise Failure("fell")
    if not hand.force(MOVING, ("surface",)):
        raise Failure("fell")


def _room(trial: Trial) -> tuple[str, ...]:
    return ("world", "surface") if trial.surface else ("world",)


def _shift(along_z: float) -> Floats:
    return pose.from_rotation(np.eye(3), (0, 0, along_z))
