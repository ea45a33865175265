"""One scripted node, into which bags of a changing room are played."""

from dataclasses import replace

import numpy as np
import pytest
from ros.harness import PATIENCE, running_node
from std_srvs.srv import Trigger
from support import room
from support.scripted import painted

from splatscout_msgs.srv import LoadMap, RefreshPart, SaveMap
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.mapping.store import load_map
from splatscout_ros.ros.conversions import pose_from
from splatscout_ros.ros.player import Player
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.renderer import render


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    return tmp_path_factory.mktemp("node") / "maps"


@pytest.fixture(scope="module")
def node(maps):
    with running_node(maps.parent) as peer:
        yield peer


@pytest.fixture
def peer(node):
    assert node.call(Trigger, "reset_map").success
    return node


@pytest.fixture
def show(peer, tmp_path):
    def play(frames):
        bag = tmp_path / frames[0].name
        write_bag(frames, bag)
        peer.play(bag)

    return play


def found(peer, query):
    result = peer.ask(query)
    assert result.error_code == Code.NONE, result.error_msg
    return result.parts[0]


def refresh(peer, part):
    return peer.call(RefreshPart, "refresh_part", part_id=part.id)


def saved(peer, maps):
    assert peer.call(SaveMap, "save_map", name="now.map").success
    return load_map(maps / "now.map")


def assert_is_the_handle(part, degrees=0):
    """Within 10 mm and 5 degrees of where a door that is so far open has it."""
    swing, placed = room.door_swing(degrees), pose_from(part.pose)
    assert np.linalg.norm(placed[:3, 3] - pose.apply(swing, room.HANDLE_BOX_CENTRE)) < 0.01
    assert placed[:3, 2] @ swing[:3, 1] > np.cos(np.radians(5))


def test_frames_that_prove_to_be_misread_give_no_answer_and_no_autosave(tmp_path):
    write_bag((replace(frame, depth=4 * frame.depth) for frame in room.frames()), tmp_path / "bag")
    with running_node(tmp_path, {"node.map_name": "room.map", "node.autosave_period": 3600}) as peer:
        peer.play(tmp_path / "bag")
        result = peer.ask("the handle")
    assert (result.error_code, "sensor.depth_scale" in result.error_msg) == (Code.MAP_NOT_READY, True)
    assert not (tmp_path / "maps/room.map").exists()


def test_a_door_opened_mid_bag_gives_the_new_pose_and_leaves_no_ghost(peer, show, maps):
    show(room.door_frames(0) + room.door_frames(25, first=8))
    part = found(peer, "the handle")
    assert_is_the_handle(part, 25)

    snapshot, handle = saved(peer, maps), pose.apply(room.door_swing(25), room.HANDLE_CENTRE)
    for keyframe in snapshot.keyframes:
        drawn = render(CpuRaster, snapshot.gaussians, keyframe.camera)
        for color, depth in [(drawn.color * 255, drawn.depth), (keyframe.color(), keyframe.depth())]:
            red = keyframe.camera.surface(depth, painted(color, room.RED))
            assert np.mean(np.linalg.norm(red - handle, axis=1) > 0.1) < 0.05

    show(room.door_frames(10, first=16))
    assert_is_the_handle(refresh(peer, part).part, 10)


def test_a_thing_taken_away_is_not_found(peer, show):
    show(room.frames())
    cube = found(peer, "the cube")
    show(room.frames(blocks=room.furniture(cube=False), first=8))
    assert peer.ask("the cube").error_code == refresh(peer, cube).error_code == Code.NOT_FOUND


def test_a_hidden_thing_stays_and_is_stale_until_it_shows_again(peer, show, maps):
    show(room.frames())
    part = found(peer, "the handle")
    show(room.frames(blocks=[*room.furniture(), room.SCREEN], first=8))
    assert np.isin(part.gaussians.ids, saved(peer, maps).gaussians.ids).all()
    hidden = peer.ask("the handle")
    assert hidden.error_code == refresh(peer, part).error_code == Code.STALE
    assert "in front of" in hidden.error_msg

    show(room.frames(first=16))
    assert_is_the_handle(found(peer, "the handle"))
    assert_is_the_handle(refresh(peer, part).part)


def test_a_goal_sent_while_the_node_maps_is_answered_as_on_the_saved_map(peer, show, maps, tmp_path):
    show(room.frames())
    revision = saved(peer, maps).revision
    write_bag(room.frames(first=8), tmp_path / "more")
    with Player(tmp_path / "more") as player:
        assert player.await_subscribers(PATIENCE)
        notes = []
        goal = peer.send("the handle, slowly", lambda message: notes.append(message.feedback.note))
        peer.expect(lambda: "Scripted" in notes)
        for _ in player.play(rate=100):
            pass
    live = peer.result_of(goal.get_result_async()).result
    assert live.map_revision == revision < int(peer.value("map_revision"))

    assert peer.call(LoadMap, "load_map", name="now.map").success
    (first,), second = live.parts, found(peer, "the handle")
    assert (first.pose, first.size, first.gaussians) == (second.pose, second.size, second.gaussians)
    assert first.scene_cloud.data == second.scene_cloud.data
