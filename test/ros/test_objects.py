"""Known objects, pointing and places, through a scripted node."""

import json

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, Pose, Quaternion, Transform, TransformStamped, Vector3
from ros.harness import running_node, splatscout
from std_msgs.msg import Header
from support import room
from support.scripted import scripted_scout
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from splatscout_msgs.msg import Region
from splatscout_msgs.srv import LoadMap
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.ros import topics
from splatscout_ros.ros.client import Client
from splatscout_ros.ros.conversions import xyz, xyz_from
from splatscout_ros.settings.gripper import GripperSettings

MAP_FROM_BENCH = pose.from_quaternion((0, 0, 0.6, 0.8), (1, 2, 0.5))
CUBE_TOP = room.CUBE_CENTRE + np.array([0, 0, 0.04])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("node") / "maps/room.map"
    path.parent.mkdir()
    scripted_scout(frames=room.frames()).save(path)
    return path


@pytest.fixture(scope="module")
def node(saved):
    with running_node(saved.parents[1], {"node.object_frames": "true"}) as peer, Client() as client:
        placed = Transform(translation=Vector3(x=1.0, y=2.0, z=0.5), rotation=Quaternion(z=0.6, w=0.8))
        bench = TransformStamped(header=Header(frame_id="map"), child_frame_id="bench", transform=placed)
        peer.node.create_publisher(TFMessage, topics.TF_STATIC, topics.LATCHED).publish(TFMessage(transforms=[bench]))
        peer.expect(lambda: peer.ask("the cube", target_frame="bench").error_code == Code.MAP_NOT_READY)
        yield peer, client


@pytest.fixture
def peer(node):
    assert node[0].call(LoadMap, "load_map", name="room.map").success
    return node[0]


@pytest.fixture
def client(node, peer):
    return node[1]


def test_found_things_are_listed_shown_published_and_forgotten(peer, client):
    markers = peer.listen(MarkerArray, "/splatscout/markers", topics.LATCHED)
    frames = peer.listen(TFMessage, topics.TF, topics.RELIABLE)

    def labels():
        return {each.text for each in markers[-1].markers if each.ns == "objects" and each.text} if markers else set()

    (handle,) = client.find("the handle", "bench")
    known = {each.id: each for each in client.objects("bench")}
    assert set(known) == {handle.id, handle.parent_id}
    assert known[handle.id].parent_id == handle.parent_id
    assert known[handle.id].pose == pytest.approx(handle.pose, abs=1e-6)
    assert handle.joint.type == known[handle.id].joint.type == "prismatic"
    assert pose.rotate(MAP_FROM_BENCH, handle.joint.axis) == pytest.approx((0, -1, 0), abs=0.03)
    assert (MAP_FROM_BENCH @ handle.grasps[0].pose)[:3, 3] == pytest.approx(room.HANDLE_CENTRE, abs=0.03)

    assert handle.grasps[0].width < handle.grasps[0].opening <= GripperSettings().stroke
    peer.expect(lambda: labels() == set(known) and frames)
    published = {each.child_frame_id: xyz_from(each.transform.translation) for each in frames[-1].transforms}
    assert published[f"splatscout/{handle.id}"] == pytest.approx(room.HANDLE_BOX_CENTRE, abs=0.01)
    assert {"parent", "joint", "grasp"} <= {each.ns for each in markers[-1].markers}
    assert {each["id"] for each in json.loads(splatscout("objects", "--json").stdout)["objects"]} == set(known)

    assert client.refresh(handle.id).parts[0].id == client.find(Goal(object_id=handle.id))[0].id == handle.id
    client.forget(handle.parent_id)
    assert [(each.id, each.parent_id) for each in client.objects()] == [(handle.id, "")]
    client.forget(handle.id)
    peer.expect(lambda: not labels())
    with pytest.raises(GoalError) as error:
        client.forget(handle.id)
    assert error.value.code == client.refresh(handle.id).code == Code.INVALID_GOAL


def test_a_region_in_any_frame_and_a_click_find_the_thing_there(peer, client):
    clicks = peer.node.create_publisher(PointStamped, topics.CLICKED_POINT, topics.RELIABLE)
    peer.expect(clicks.get_subscription_count)
    clicks.publish(PointStamped(header=Header(frame_id="map"), point=Point(**xyz(CUBE_TOP))))
    peer.expect(lambda: "a click: NONE" in peer.log)
    (cube,) = client.objects()
    assert cube.pose[:3, 3] == pytest.approx(room.CUBE_CENTRE, abs=0.015)
    there = pose.invert(MAP_FROM_BENCH) @ pose.from_rotation(np.eye(3), CUBE_TOP)
    assert client.find(Goal(region=Volume(there)), "bench")[0].id == cube.id
    assert json.loads(splatscout("send", "--region", "0.15,0.95,0.78", "--json").stdout)["parts"][0]["id"] == cube.id


@pytest.mark.parametrize(
    ("frame", "placed", "code"),
    [
        ("", Pose(position=Point(x=1.0)), Code.INVALID_GOAL),
        ("map", Pose(orientation=Quaternion(w=0.0)), Code.INVALID_GOAL),
        ("map", Pose(position=Point(x=float("nan"))), Code.INVALID_GOAL),
        ("nowhere", Pose(), Code.TF_ERROR),
    ],
)
def test_a_bad_region_is_refused(peer, frame, placed, code):
    assert peer.ask("", region=Region(header=Header(frame_id=frame), pose=placed)).error_code == code


def test_places_come_in_the_frame_that_is_asked_for(client):
    (top,) = client.find(Goal(region=Volume.at((-0.15, 0.95, 0.7))))
    spots = client.find_placement(top.id, size=(0.1, 0.1, 0.1), target_frame="bench")
    assert (MAP_FROM_BENCH @ np.array(spots))[:, 2, 3] == pytest.approx(0.7, abs=0.005)
    with pytest.raises(GoalError) as error:
        client.find_placement(top.id, size=(2, 2, 0.1))
    assert error.value.code == Code.NOT_FOUND


def test_a_stale_answer_comes_with_views(client):
    outcome = client.ground(Goal("the handle", max_age=1.0), "bench")
    assert outcome.code == Code.STALE
    view = MAP_FROM_BENCH @ outcome.suggested_views[0]
    assert view[:3, 2] @ pose.unit(room.HANDLE_CENTRE - view[:3, 3]) > 0.95
