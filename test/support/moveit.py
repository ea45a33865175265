"""A stand-in for the pieces of moveit_msgs 2.6 that this project fills in. Any other field is refused."""

import sys
from copy import deepcopy
from dataclasses import field, make_dataclass
from functools import partial
from types import SimpleNamespace


def message(name, plain="", /, **nested):
    fields = [(key, object, None) for key in plain.split()]
    fields += [(key, object, field(default_factory=partial(deepcopy, value))) for key, value in nested.items()]
    return make_dataclass(name, fields, slots=True)


SCALING = "max_velocity_scaling_factor max_acceleration_scaling_factor"
TOLERANCES = " ".join(f"absolute_{axis}_axis_tolerance" for axis in "xyz")
STATE = message("RobotState", "is_diff", attached_collision_objects=[])()
SCENE = message("PlanningScene", "is_diff", robot_state=STATE, world=message("World", collision_objects=[])())()
PLAN = message("MotionPlanRequest", f"group_name goal_constraints allowed_planning_time {SCALING}", start_state=STATE)()
REGION = message("BoundingVolume", "primitives primitive_poses")()

msg = SimpleNamespace(
    CollisionObject=message(
        "CollisionObject", "header id pose primitives primitive_poses subframe_names subframe_poses operation"
    ),
    AttachedCollisionObject=message("AttachedCollisionObject", "link_name object touch_links"),
    Constraints=message("Constraints", "joint_constraints position_constraints orientation_constraints"),
    JointConstraint=message("JointConstraint", "joint_name position tolerance_above tolerance_below weight"),
    OrientationConstraint=message("OrientationConstraint", f"header link_name orientation weight {TOLERANCES}"),
    PositionConstraint=message("PositionConstraint", "header link_name weight", constraint_region=REGION),
    MoveItErrorCodes=SimpleNamespace(SUCCESS=1),
)
msg.CollisionObject.ADD, msg.CollisionObject.REMOVE = b"\x00", b"\x01"
srv = SimpleNamespace(
    ApplyPlanningScene=SimpleNamespace(Request=message("Request", scene=SCENE)),
    GetCartesianPath=SimpleNamespace(
        Request=message(
            "Request", f"header group_name link_name waypoints max_step avoid_collisions {SCALING}", start_state=STATE
        )
    ),
)
action = SimpleNamespace(
    MoveGroup=SimpleNamespace(Goal=message("Goal", request=PLAN)),
    ExecuteTrajectory=SimpleNamespace(Goal=message("Goal", "trajectory")),
)


def install(monkeypatch):
    for suffix, module in {"": SimpleNamespace(), ".msg": msg, ".srv": srv, ".action": action}.items():
        monkeypatch.setitem(sys.modules, f"moveit_msgs{suffix}", module)
