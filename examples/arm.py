"""An arm behind a running move_group, for the examples beside this file.

The constants describe MoveIt's Panda, for which the node needs `gripper.stroke: 0.08`. It has not been run with MoveIt
itself, so try it in simulation first.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from moveit_msgs.action import ExecuteTrajectory, MoveGroup
from moveit_msgs.msg import (
    AttachedCollisionObject,
    CollisionObject,
    Constraints,
    JointConstraint,
    MoveItErrorCodes,
    OrientationConstraint,
    PositionConstraint,
)
from moveit_msgs.srv import ApplyPlanningScene, GetCartesianPath
from rclpy.action import ActionClient
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.perception.part import Part
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.conversions import pose_message
from splatscout_ros.ros.planners import collision_object
from splatscout_ros.ros.session import Session

FRAME, ARM, GRIPPER, HAND = "panda_link0", "panda_arm", "hand", "panda_hand"
FINGERS, FINGER_JOINT = ["panda_leftfinger", "panda_rightfinger"], "panda_finger_joint1"
HAND_LENGTH, STANDOFF, LIFT = 0.112, 0.1, 0.1
"""Metres. The first runs from `HAND` to the fingertips, along its +Z. The fingers close along its Y."""
SPEED = 0.1
"""A share of the joints' limits."""
WAIT = 10.0
"""Seconds for each of move_group's servers to appear."""


def shift(along_z: float) -> Floats:
    return pose.from_rotation(np.eye(3), (0, 0, along_z))


class Arm(Session):
    """move_group's services and actions. Poses are (4, 4), of the point between the fingertips in `FRAME`.

    A failed step raises.
    """

    def take(self, part: Part) -> Floats:
        """Close the fingers on a part by its best grasp, which is returned."""
        grasp = grasp_pose(part)
        self.change_scene(collision_object(part, FRAME))
        self.set_fingers(part.grasps[0].opening / 2)
        self.move_to(grasp @ shift(-STANDOFF))
        self.change_scene(CollisionObject(id=part.id, operation=CollisionObject.REMOVE))  # The fingers must touch it.
        self.follow([grasp])
        self.set_fingers(0.0)
        return grasp

    def lift(self, part: Part, grasp: Floats) -> None:
        """Raise what was taken. From now on the planner keeps all of it clear, a handle's mug too."""
        whole = collision_object(part, FRAME)
        self.change_scene(AttachedCollisionObject(link_name=HAND, object=whole, touch_links=[HAND, *FINGERS]))
        self.follow([shift(LIFT) @ grasp])

    def let_go(self, part: Part, where: Floats) -> None:
        self.set_fingers(part.grasps[0].opening / 2)
        self.follow([where @ shift(-STANDOFF)])

    def change_scene(self, thing: CollisionObject | AttachedCollisionObject) -> None:
        request = ApplyPlanningScene.Request()
        scene = request.scene
        scene.is_diff = scene.robot_state.is_diff = True
        is_held = isinstance(thing, AttachedCollisionObject)
        (scene.robot_state.attached_collision_objects if is_held else scene.world.collision_objects).append(thing)
        if not self._call(ApplyPlanningScene, "apply_planning_scene", request).success:
            raise SplatScoutError("move_group refused the change to its scene")

    def set_fingers(self, position: float) -> None:
        joint = JointConstraint(joint_name=FINGER_JOINT, position=position, weight=1.0)
        joint.tolerance_above = joint.tolerance_below = 0.001
        self._plan_and_move(GRIPPER, Constraints(joint_constraints=[joint]))

    def move_to(self, fingertips: Floats) -> None:
        self.move_link(HAND, fingertips @ shift(-HAND_LENGTH))

    def move_link(self, name: str, goal: Floats) -> None:
        target, link = pose_message(goal), {"header": Header(frame_id=FRAME), "link_name": name, "weight": 1.0}
        place = PositionConstraint(**link)
        place.constraint_region.primitives = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.002])]
        place.constraint_region.primitive_poses = [target]
        tolerances = {f"absolute_{axis}_axis_tolerance": 0.02 for axis in "xyz"}
        turn = OrientationConstraint(orientation=target.orientation, **link, **tolerances)
        self._plan_and_move(ARM, Constraints(position_constraints=[place], orientation_constraints=[turn]))

    def follow(self, path: Iterable[Floats]) -> None:
        """In straight lines, and not at all unless the whole path is free."""
        request = GetCartesianPath.Request(header=Header(frame_id=FRAME), group_name=ARM, link_name=HAND)
        request.waypoints = [pose_message(each @ shift(-HAND_LENGTH)) for each in path]
        request.max_step, request.avoid_collisions = 0.005, True
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = SPEED
        request.start_state.is_diff = True
        plan = self._call(GetCartesianPath, "compute_cartesian_path", request)
        if plan.fraction < 1:
            raise SplatScoutError(f"only {plan.fraction:.0%} of the path is free")
        self._act(ExecuteTrajectory, "execute_trajectory", ExecuteTrajectory.Goal(trajectory=plan.solution))

    def _plan_and_move(self, group: str, constraints: Constraints) -> None:
        goal = MoveGroup.Goal()
        request = goal.request
        request.group_name, request.goal_constraints, request.allowed_planning_time = group, [constraints], 5.0
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = SPEED
        request.start_state.is_diff = True
        self._act(MoveGroup, "move_action", goal)

    def _call(self, kind: type, name: str, request: Any) -> Any:
        client = self.node.create_client(kind, name)
        if not client.wait_for_service(WAIT):
            raise SplatScoutError(f"nothing serves {name}; is move_group running?")
        return self._result(client.call_async(request))

    def _act(self, kind: type, name: str, goal: Any) -> None:
        client = ActionClient(self.node, kind, name)
        if not client.wait_for_server(WAIT) or not (handle := self._result(client.send_goal_async(goal))).accepted:
            raise SplatScoutError(f"{name} did not take the goal")
        try:
            code = self._result(handle.get_result_async()).result.error_code.val
        except KeyboardInterrupt:
            self._result(handle.cancel_goal_async())
            raise
        client.destroy()
        if code != MoveItErrorCodes.SUCCESS:
            raise SplatScoutError(f"{name} failed with the MoveIt error code {code}")

    def _result(self, future: Any) -> Any:
        self.spin_until(future.done)
        return future.result()


def find_one(client: Client, sentence: str) -> Part:
    part, *others = client.find(sentence, target_frame=FRAME)
    if others:
        raise SplatScoutError("the sentence names several things")
    return part


def run(task: Callable[..., None]) -> None:
    """Call `task` with a client, an arm and the command's arguments."""
    try:
        with Client() as client, Arm("arm") as arm:
            task(client, arm, *sys.argv[1:])
    except SplatScoutError as error:
        sys.exit(str(error))
