"""Whatever a node is asked, and however it ends, no saved map is lost."""

import os
import shutil
import signal
import time
from contextlib import closing

import numpy as np
import pytest
from ros.harness import PATIENCE, node_arguments, running_node, script
from support import room
from support.disk import full_disk
from support.scripted import scripted_scout

from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.mapping.store import load_map
from splatscout_ros.ros.server.map_folder import MapFolder
from splatscout_ros.scout import Scout
from splatscout_ros.settings.node import NodeSettings

KILLS = int(os.environ.get("SPLATSCOUT_TEST_KILLS", 3))
AUTOSAVE = {"node.map_name": "room.map", "node.autosave_period": 3600}


@pytest.fixture
def saved(tmp_path, room_map):
    (tmp_path / "maps").mkdir()
    return shutil.copy(room_map, tmp_path / "maps/room.map")


def folder_of(scout, saved, period=60):
    return MapFolder(scout, NodeSettings(map_folder=str(saved.parent), map_name=saved.name, autosave_period=period))


def test_loading_an_earlier_save_keeps_the_fuller_map(saved):
    with closing(folder_of(scout := scripted_scout(), saved)) as maps:
        maps.save("early.map")
        scout.add(room.frames(1, first=9)[0])
        assert maps.autosave() is None
        fuller = saved.read_bytes()
        maps.load("early.map")
        assert maps.autosave().read_bytes() == fuller


def test_an_object_found_in_an_unchanged_map_is_autosaved(saved):
    with closing(folder_of(scout := scripted_scout(), saved)) as maps:
        (cube,) = scout.ground("the cube").parts
        assert maps.autosave() is None
    assert [each.id for each in Scout.open(saved).objects()] == [cube.id]


def test_saving_a_new_map_under_the_autosave_name_keeps_the_old(saved, room_map):
    with closing(folder_of(scout := scripted_scout(), saved)) as maps:
        maps.reset()
        scout.add(room.frames(1)[0])
        assert maps.save("room.map")[1].read_bytes() == room_map.read_bytes()


def test_a_full_disk_after_a_reset_leaves_the_old_map_under_its_name(saved, room_map):
    with closing(folder_of(scout := scripted_scout(), saved)) as maps:
        maps.reset()
        scout.add(room.frames(1)[0])
        with full_disk(), pytest.raises(OSError, match=r"room\.map"):
            maps.autosave()
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [room_map.read_bytes()]


def test_two_nodes_cannot_own_one_file(saved):
    with closing(folder_of(scripted_scout(), saved)):
        with pytest.raises(BadInputError, match="another splatscout node"):
            folder_of(scripted_scout(), saved)
        reader = folder_of(scripted_scout(), saved, period=0)
        with pytest.raises(BadInputError, match="another splatscout node"):
            reader.save("room.map")
    assert reader.save("room.map") == (saved, None)


def test_a_hangup_ends_the_goal_and_saves_the_map(tmp_path, room_bag, request):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the node would inherit its being ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    with running_node(tmp_path, AUTOSAVE) as peer:
        peer.play(room_bag)
        result = peer.send("hang").get_result_async()
        peer.spin_until(lambda: False, 0.3)
        peer.interrupt(signal.SIGHUP)
        assert peer.result_of(result).result.error_code == Code.CANCELED
    assert len(load_map(tmp_path / "maps/room.map").keyframes) == 8


def await_scratch(scratch, node, exists):
    deadline = time.monotonic() + PATIENCE
    while scratch.exists() != exists:
        assert node.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def test_a_node_killed_while_it_autosaves_leaves_a_whole_map(tmp_path, saved):
    """Each node goes on from what the last one left, saves once, and is killed in a later save."""
    arguments = node_arguments(tmp_path, AUTOSAVE | {"node.autosave_period": 0.05})
    scratch, rng = saved.with_name(".room.map.saving"), np.random.default_rng(0)
    last, interrupted = load_map(saved), 0
    for _ in range(10 * KILLS):
        scratch.unlink(missing_ok=True)
        with script("growing_node.py", arguments, tmp_path / "node.log") as node:
            for exists in (True, False, True):
                await_scratch(scratch, node, exists)
            time.sleep(rng.uniform(0, 0.004))
            node.kill()
        now = load_map(saved)
        assert (now.map_id, now.revision > last.revision) == (last.map_id, True)
        last, interrupted = now, interrupted + scratch.exists()
        if interrupted == KILLS:
            break
    assert interrupted == KILLS
    assert [path.name for path in saved.parent.glob("*.map")] == ["room.map"]
