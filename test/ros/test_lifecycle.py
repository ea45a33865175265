"""Scripted nodes that start, stop, and keep their maps."""

import shutil

import pytest
from ros.harness import running_node, splatscout
from std_srvs.srv import SetBool, Trigger

from splatscout_msgs.srv import LoadMap, SaveMap
from splatscout_ros.errors import Code
from splatscout_ros.mapping.store import load_map


def test_a_managed_node_serves_only_while_active(tmp_path):
    with running_node(tmp_path, {"node.autostart": "false"}, state="unconfigured") as peer:
        assert not peer.send("the handle").accepted
        assert "not configured" in peer.call(Trigger, "reset_map").message
        assert peer.set("node.map_name", "absent.map").successful
        assert not peer.transition("configure")
        assert "absent.map" in peer.log
        assert peer.set("node.map_name", "").successful
        assert peer.transition("configure")
        assert not peer.send("the handle").accepted
        assert peer.transition("activate")
        assert peer.ask("the handle").error_code == Code.MAP_NOT_READY
        assert peer.transition("deactivate")
        assert not peer.send("the handle").accepted
        peer.expect(lambda: not peer.node.count_subscribers("/color/image"))
        assert peer.transition("cleanup")


def test_the_services_stay_inside_the_map_folder_and_lose_nothing(tmp_path, room_map, room_bag):
    maps = tmp_path / "maps"
    maps.mkdir()
    shutil.copy(room_map, maps / "room.map")
    (maps / "notes.txt").write_text("mine")
    (maps / "link").symlink_to(tmp_path)
    with running_node(tmp_path, {"node.map_name": "room.map"}) as peer:
        for name in ("", "../out.map", str(tmp_path / "out.map"), "link/out.map", "notes.txt"):
            assert not peer.call(SaveMap, "save_map", name=name).success
        assert not (tmp_path / "out.map").exists()
        assert (maps / "notes.txt").read_text() == "mine"
        for name in (str(room_map), "notes.txt", "absent.map"):
            assert not peer.call(LoadMap, "load_map", name=name).success
        assert peer.call(SaveMap, "save_map", name="copies/one.map").success

        assert peer.call(Trigger, "reset_map").success
        assert "empty" in peer.call(SaveMap, "save_map", name="room.map").message
        assert peer.call(SetBool, "pause_mapping", data=True).success
        assert splatscout("play", room_bag, "--rate", 10).returncode == 0
        peer.expect(lambda: peer.value("dropped: paused") == "8")
        assert peer.ask("the handle").error_code == Code.MAP_NOT_READY

        assert peer.call(LoadMap, "load_map", name="copies/one.map").success
        result = peer.ask("the handle")
        assert (result.error_code, result.map_id) == (Code.NONE, load_map(room_map).map_id)


def test_autosave_writes_on_ctrl_c_and_sets_a_replaced_map_aside(tmp_path, room_map, room_bag):
    (tmp_path / "maps").mkdir()
    saved = shutil.copy(room_map, tmp_path / "maps/room.map")
    with running_node(tmp_path, {"node.map_name": "room.map", "node.autosave_period": 3600}) as peer:
        assert peer.call(Trigger, "reset_map").success
        assert splatscout("play", room_bag, "--rate", 10, "--clock").returncode == 0
        peer.expect(lambda: peer.value("posed") == "8")
        new_id = peer.value("map_id")
    assert load_map(saved).map_id == new_id != load_map(room_map).map_id
    (aside,) = saved.parent.glob("room-*.map")
    assert aside.read_bytes() == room_map.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["node", "--ros-args", "-p", "map.max_rnge:=3.0"], "did you mean 'map.max_range'"),
        (["node", "--ros-args", "--params-file", "absent.yaml"], "absent.yaml"),
        (["node", "--set", "node.map_name=absent.map"], "absent.map"),
        (["node", "--set", "sensor.cameras=left camera"], "left camera"),
        (["send", "the handle", "--wait", "0"], "no node serves /ground_part"),
        (["play", "absent"], "absent: No such file"),
        (["demo", "--bag", "absent"], "absent: No such file"),
    ],
)
def test_a_command_that_cannot_start_says_why(arguments, words):
    done = splatscout(*arguments)
    assert done.returncode == 2, done.stderr
    assert words in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
