"""Move a thing to a free spot: python 06_pick_and_place.py "the handle of the blue mug" "the table"."""

from arm import FRAME, HAND, LIFT, Arm, find_one, run, shift
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject

from splatscout_ros.planners import release_pose
from splatscout_ros.ros.client import Client


def pick_and_place(client: Client, arm: Arm, sentence: str, surface: str) -> None:
    part = find_one(client, sentence)
    spot = client.find_placement(surface, part.id, target_frame=FRAME)[0]  # First, so that no full hand is left idle.
    grasp = arm.take(part)
    arm.lift(part, grasp)
    release = release_pose(part, grasp, spot)
    arm.move_to(shift(LIFT) @ release)
    arm.follow([release])
    gone = CollisionObject(id=part.id, operation=CollisionObject.REMOVE)
    arm.change_scene(AttachedCollisionObject(link_name=HAND, object=gone))  # MoveIt leaves what is detached in its
    arm.change_scene(gone)  # world, where the fingers would touch it.
    arm.let_go(part, release)


if __name__ == "__main__":
    run(pick_and_place)
