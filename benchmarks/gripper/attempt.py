"""The gripper's motion, which depends on the result alone, and the verdict on it."""

import math

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.manipulation.opening import opening_path
from splatscout_ros.perception.part import Part
from splatscout_ros.planners import grasp_pose, release_pose
from splatscout_ros.settings.gripper import GripperSettings

from . import world
from .hand import BUMP, Failure, Hand
from .trials import Result, Trial

SUCCESS, AFTER_A_TOUCH = "ok", "done after a touch"
"""The second is a failure too: the approach stopped on contact and backed off, and all else went well."""
BACK_OFF = 0.005
"""Metres."""
TRAVEL = {"prismatic": 0.15, "revolute": math.radians(60)}
"""By which a panel must truly open."""
OVERSHOOT = 1.1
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
    middle, short = np.median(part.cloud.points, axis=0), 0.0
    is_wrong = np.linalg.norm(middle - middle.clip(vertices.min(axis=0), vertices.max(axis=0))) > WRONG
    try:
        if not part.grasps:
            raise Failure("no grasp")
        if result.refusal:
            raise Failure(result.refusal)
        later = _carrying(part, result.place, gripper) if trial.surface else _opening(part)
        approach = np.array([grasp_pose(part) @ _shift(-gripper.approach), grasp_pose(part)])
        opening = part.grasps[0].opening
        hand = Hand(world.build(trial, gripper, np.concatenate([approach, later]), opening), gripper.force)
        short = _approach(hand, trial, approach)
        later = later @ _shift(-short)
        _close(hand, trial, later[0])
        if trial.surface:
            _pick_and_place(hand, trial, later)
        else:
            _open(hand, trial, part.joint, later)
    except Failure as failure:
        return "wrong part" if is_wrong else "collided on the approach" if short else str(failure)
    return AFTER_A_TOUCH if short else SUCCESS


def _opening(part: Part) -> Floats:
    if not (joint := part.joint).moves:
        raise Failure(f"joint {joint.type}")
    return opening_path(grasp_pose(part), joint, min(joint.position + OVERSHOOT * TRAVEL[joint.type], joint.limits[1]))


def _carrying(part: Part, place: Floats, gripper: GripperSettings) -> Floats:
    """(5, 4, 4): at the grasp, lifted, above the place, at it, and drawn back."""
    grasp = grasp_pose(part)
    release = release_pose(part, grasp, place)
    return np.array([grasp, _shift(LIFT) @ grasp, _shift(LIFT) @ release, release, release @ _shift(-gripper.approach)])


def _approach(hand: Hand, trial: Trial, path: Floats) -> float:
    """Gives the metres by which a contact leaves the hand short of the grasp."""
    try:
        hand.follow(path, 0.8, {"touch": (GRIPPER, (*_room(trial), *MOVING), BUMP)})
    except Failure:
        return BACK_OFF + abs(float((path[-1, :3, 3] - hand.data.qpos[:3]) @ path[-1, :3, 2]))
    return 0.0


def _close(hand: Hand, trial: Trial, grasp: Floats) -> None:
    hand.follow(grasp[None], 0.01, {})
    hand.close()
    hand.follow(grasp[None], 0.5, {"collided on closing": (GRIPPER, _room(trial), BUMP)})
    if not hand.is_holding:
        raise Failure("missed")


def _open(hand: Hand, trial: Trial, joint: Joint, path: Floats) -> None:
    true = trial.target.joint
    try:
        bumps = {"collided on the pull": (GRIPPER, _room(trial), BUMP), "hit the panel": (("hand",), MOVING, BUMP)}
        hand.follow(path, 2.0, bumps)
        if not hand.is_holding:
            raise Failure("slipped")
        if hand.data.joint("joint").qpos[0] < TRAVEL[true.type]:
            raise Failure("opened too little")
    except Failure:
        if joint.type != true.type or joint.axis @ true.axis < math.cos(math.radians(30)):
            raise Failure("wrong joint") from None
        raise


def _pick_and_place(hand: Hand, trial: Trial, path: Floats) -> None:
    """The way between the two is a motion planner's business, so the room is not solid there."""
    (grasp, lifted, above, release, away), room = path, _room(trial)
    thing = hand.data.body("carrier")
    start = hand.model.body("carrier").ipos

    def check_held() -> None:
        if not hand.is_holding:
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
    hand.model.geom("support").conaffinity = 0
    hand.model.body_conaffinity[:] = hand.model.body_conaffinity | world.HULL
    check_held()
    bumps = {"collided on putting down": (GRIPPER, room, BUMP), "put on something": (MOVING, ("world",), BUMP)}
    hand.follow(np.array([above, release]), 1.2, bumps)
    if hand.force(MOVING, ("surface",)) > PRESS:
        raise Failure("pressed down")
    hand.open()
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
