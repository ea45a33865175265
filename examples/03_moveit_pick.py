"""Pick a thing up by a part, with a running move_group: python 03_moveit_pick.py "SENTENCE".

The constants describe MoveIt's Panda. It has not been run with MoveIt itself, so try it in simulation first.
"""

import sys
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
HAND_LENGTH, OPEN, STANDOFF, LIFT = 0.112, 0.04, 0.1, 0.1
"""Metres. The first runs from `HAND` to the fingertips, along its +Z. The fingers close along its Y."""
SPEED = 0.1
"""A share of the joints' limits."""
WAIT = 10.0
"""Seconds for each of move_group's servers to appear."""


def pick(arm: "Arm", part: Part) -> None:
    if not part.approach_valid:
        raise SplatScoutError(f"the shape of the {part.label} gives no approach")
    grasp = grasp_pose(part) @ shift(-HAND_LENGTH)
    box = collision_object(part, FRAME)
    arm.change_scene(box)
    arm.set_fingers(OPEN)
    arm.move_to(grasp @ shift(-STANDOFF))
    arm.change_scene(CollisionObject(id=part.id, operation=CollisionObject.REMOVE))  # The fingers must touch it.
    arm.move_straight(grasp)
    arm.set_fingers(0.0)
    arm.change_scene(AttachedCollisionObject(link_name=HAND, object=box, touch_links=[HAND, *FINGERS]))
    arm.move_straight(shift(LIFT) @ grasp)


def shift(along_z: float) -> Floats:
    return pose.from_rotation(np.eye(3), (0, 0, along_z))


class Arm(Session):
    """move_group's services and actions. Poses are (4, 4), of `HAND` in `FRAME`. A failed step raises."""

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

    def move_to(self, hand: Floats) -> None:
        target, link = pose_message(hand), {"header": Header(frame_id=FRAME), "link_name": HAND, "weight": 1.0}
        place = PositionConstraint(**link)
        place.constraint_region.primitives = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[0.002])]
        place.constraint_region.primitive_poses = [target]
        tolerances = {f"absolute_{axis}_axis_tolerance": 0.02 for axis in "xyz"}
        turn = OrientationConstraint(orientation=target.orientation, **link, **tolerances)
        self._plan_and_move(ARM, Constraints(position_constraints=[place], orientation_constraints=[turn]))

    def move_straight(self, hand: Floats) -> None:
        request = GetCartesianPath.Request(header=Header(frame_id=FRAME), group_name=ARM, link_name=HAND)
        request.waypoints, request.max_step, request.avoid_collisions = [pose_message(hand)], 0.005, True
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = SPEED
        request.start_state.is_diff = True
        path = self._call(GetCartesianPath, "compute_cartesian_path", request)
        if path.fraction < 1:
            raise SplatScoutError(f"only {path.fraction:.0%} of the straight path is free")
        self._act(ExecuteTrajectory, "execute_trajectory", ExecuteTrajectory.Goal(trajectory=path.solution))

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


def main(sentence: str) -> None:
    try:
        with Client() as client, Arm("pick") as arm:
            part, *others = client.find(sentence, target_frame=FRAME)
            if others:
                sys.exit("the sentence names several things")
            pick(arm, part)
    except SplatScoutError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
