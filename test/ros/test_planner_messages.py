import sys
from dataclasses import replace

import numpy as np
import pytest
from support import moveit
from support.handle import found_handle

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.planners import gpd_cloud, grasp_pose
from splatscout_ros.ros.conversions import pose_from
from splatscout_ros.ros.planners import collision_object, gpd_message


def test_a_collision_object_places_its_box_and_subframe_by_its_own_pose(monkeypatch):
    moveit.install(monkeypatch)
    part = found_handle()
    thing = collision_object(part, "base_link")
    assert (thing.header.frame_id, thing.id, thing.subframe_names) == ("base_link", part.id, ["grasp"])
    assert list(thing.primitives[0].dimensions) == pytest.approx(part.size)
    assert np.allclose(pose_from(thing.pose) @ pose_from(thing.primitive_poses[0]), part.pose)
    assert np.allclose(pose_from(thing.pose) @ pose_from(thing.subframe_poses[0]), grasp_pose(part))
    assert not collision_object(replace(part, grasps=()), "base_link").subframe_names


def test_a_collision_object_holds_the_whole_parent(monkeypatch):
    moveit.install(monkeypatch)
    part = found_handle()
    thing = collision_object(part, "base_link")
    assert list(thing.primitives[1].dimensions) == pytest.approx(part.parent.size)
    assert np.allclose(pose_from(thing.pose) @ pose_from(thing.primitive_poses[1]), part.parent.pose)


def test_missing_moveit_messages_are_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "moveit_msgs.msg", None)
    with pytest.raises(SplatScoutError, match="apt install"):
        collision_object(found_handle(), "map")


def test_gpd_reads_six_fields_with_the_normals_last():
    message = gpd_message(found_handle(), "map")
    assert [field.name for field in message.fields] == ["x", "y", "z", "normal_x", "normal_y", "normal_z"]
    words = np.frombuffer(message.data, "<f4").reshape(message.width, message.point_step // 4)
    assert np.array_equal(words[:, [field.offset // 4 for field in message.fields]], gpd_cloud(found_handle()).rows)
