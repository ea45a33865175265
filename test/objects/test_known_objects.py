"""Objects that last, with scripted stand-ins for SAM and the VLM."""

import re
import threading
from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.objects import LOW_HANDLE, TOP_HANDLE, first_sweep, listed, one, scout_of, show

from splatscout_ros.errors import Code, DamagedMapError, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.frame import Correction
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.mapping.store import load_map


@pytest.fixture
def scout():
    return scout_of()


def test_one_thing_has_one_id_and_twins_have_two(scout):
    top, low = scout.ground("handles").parts
    assert re.fullmatch(r"handles_\d+", top.id)
    assert len({top.id, low.id, top.parent_id, low.parent_id}) == 4
    assert one(scout.ground("the low handle")).id == low.id
    drawer = one(scout.ground("top drawer"))
    assert drawer.id == top.parent_id
    known = listed(scout)
    assert known.keys() == {top.id, low.id, top.parent_id, low.parent_id} - {""}
    assert (known[low.id].names, known[top.id].parent_id) == (("the low handle", "handles"), drawer.id)
    np.testing.assert_allclose(known[low.id].pose[:3, 3], LOW_HANDLE, atol=0.005)
    assert known[drawer.id].joint.type == known[top.id].joint.type == "prismatic"


@pytest.mark.parametrize("order", [1, -1])
def test_a_part_is_linked_to_its_whole_whichever_is_found_first(scout, order):
    ids = [one(scout.ground(query)).id for query in ["top handle", "top drawer", "cabinet"][::order]][::order]
    assert [listed(scout)[each].parent_id for each in ids] == [*ids[1:], ""]
    assert one(scout.ground("top drawer")).parent_id == scout.part(ids[1]).parent_id == ids[2]


def test_objects_are_saved_and_only_what_changed_is_written(scout, tmp_path):
    path, handle = tmp_path / "a.map", one(scout.ground("top handle"))
    scout.save(path)
    version, size = scout.version(), path.stat().st_size
    scout.save(path)
    assert (scout.version(), path.stat().st_size) < (version, size + 5000)
    cube = one(scout.ground("cube"))
    assert scout.version() != version
    start = path.read_bytes()[512:]
    scout.save(path)
    assert path.read_bytes()[512:].startswith(start)

    again = scout_of(path)
    assert not any(page.is_in_memory for pages in load_map(path).objects.objects.values() for page in pages)
    assert listed(again).keys() == {handle.id, handle.parent_id, cube.id}
    assert again.part(handle.id).summary() == handle.summary()
    np.testing.assert_array_equal(again.part(handle.id).scene_cloud.points, handle.scene_cloud.points)
    assert one(again.ground("the top handle")).id == handle.id
    for each in (handle.id, handle.parent_id):
        assert one(again.refresh(each)).id == each


def test_an_id_is_never_given_to_another_thing(scout, tmp_path):
    forgotten = one(scout.ground("cube")).id
    scout.forget(forgotten)
    assert (scout.objects(), scout.refresh(forgotten).code) == ((), Code.INVALID_GOAL)
    with pytest.raises(GoalError, match=forgotten):
        scout.forget(forgotten)
    scout.save(path := tmp_path / "a.map")
    unsaved = [one(scout_of(path).ground("cube")).id for _ in range(2)]  # as if each process had been killed
    scout.reset()
    show(scout)
    assert len({forgotten, *unsaved}) == 3
    assert one(scout.ground("cube")).id != forgotten


@pytest.mark.parametrize("page", [0, 1])
def test_a_damaged_object_is_named_and_can_be_forgotten(scout, tmp_path, page):
    cube = one(scout.ground("cube")).id
    scout.save(path := tmp_path / "a.map")
    data = bytearray(path.read_bytes())
    data[load_map(path).objects.objects[cube][page].home[1] + 200] ^= 1
    path.write_bytes(data)
    again = scout_of(path)
    with pytest.raises(DamagedMapError, match=f"a.map is damaged.*{cube}"):
        again.part(cube)
    assert again.refresh(cube).code == Code.MAP_NOT_READY
    again.forget(cube)
    assert one(again.ground("cube")).id != cube


def test_objects_follow_a_correction():
    scout = scout_of()
    scout.reset()
    show(scout, [replace(frame, map_from_odom=np.eye(4)) for frame in first_sweep()])
    handle = one(scout.ground("top handle"))
    scout.add(Correction(pose.from_rotation(np.eye(3), (1, 0, 0))))
    np.testing.assert_allclose(listed(scout)[handle.id].pose[:3, 3], TOP_HANDLE + np.array([1, 0, 0]), atol=0.005)
    assert one(scout.ground("the top handle")).id == handle.id


@pytest.mark.parametrize("pulled", [0.02, 0.15])
def test_a_pulled_drawer_and_its_handle_keep_their_ids(scout, pulled):
    top, low = scout.ground("handles").parts
    ids = listed(scout).keys()
    show(scout, pulled=pulled)
    if pulled > 0.1:
        known = listed(scout)
        np.testing.assert_allclose(known[top.id].pose[:3, 3], TOP_HANDLE - (0, pulled, 0), atol=0.01)
        assert known[top.parent_id].pose[1, 3] == pytest.approx(top.parent.pose[1, 3] - pulled, abs=0.01)
        assert known[top.id].joint.position == pytest.approx(top.joint.position + pulled, abs=0.01)
        np.testing.assert_allclose(known[low.id].pose, low.pose, atol=0.003)
    again = one(scout.ground("top handle"))
    assert (again.id, again.parent_id, listed(scout).keys()) == (top.id, top.parent_id, ids)


def test_an_observed_joint_outlasts_a_guess_from_shape(scout, monkeypatch):
    handle = one(scout.ground("top handle"))
    observed = Joint("prismatic", np.array([0.0, -1, 0]), TOP_HANDLE, 0.1, (0, 0.33), "observed")
    monkeypatch.setattr("splatscout_ros.objects.moves.observed_joint", lambda *_: observed)
    show(scout, pulled=0.1)
    assert one(scout.refresh(handle.id)).joint.source == "observed"
    monkeypatch.setattr("splatscout_ros.objects.moves.observed_joint", lambda _, after: after.joint)
    show(scout, pulled=0.16)
    joint = one(scout.ground("the top handle")).joint
    assert (joint.source, joint.limits, joint.position) == ("observed", (0, 0.33), pytest.approx(0.16, abs=0.01))


def test_a_thing_goes_when_it_is_seen_through_but_not_when_it_is_hidden(scout):
    cube, handle = (one(scout.ground(query)).id for query in ("cube", "top handle"))
    show(scout, extra=[room.block((0, 0.65, 0.58), (0.5, 0.02, 0.12), (90, 90, 90))])
    assert listed(scout).keys() >= {cube, handle}
    show(scout, cube=None)
    assert (cube in listed(scout), handle in listed(scout)) == (False, True)
    assert scout.refresh(cube).code == scout.ground(Goal("cube", object_id=cube)).code == Code.NOT_FOUND


def test_a_thing_of_another_colour_in_its_place_is_another(scout):
    cube = one(scout.ground("cube")).id
    for _ in range(2):
        show(scout, cube=None, extra=[room.block(room.CUBE_CENTRE, (0.08, 0.08, 0.08), room.RED)])
    assert one(scout.ground(Goal(region=Volume.at(room.CUBE_CENTRE, (0.1, 0.1, 0.1))))).id != cube


def test_the_list_does_not_wait_for_a_goal(scout):
    cube, during = one(scout.ground("cube")).id, []

    def look(_):
        thread = threading.Thread(target=lambda: during.extend(listed(scout)))
        thread.start()
        thread.join(10)

    scout.refresh(cube)
    scout.ground(Goal(object_id=cube), look)
    assert cube in during
