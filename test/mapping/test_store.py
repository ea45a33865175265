import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors
from support import room
from support.scripted import scripted_scout
from support.store import contents, in_a_fork

from splatscout_ros.errors import BadInputError
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.store import format_1, load_map, save_map, saving

FORMAT_1 = Path(__file__).with_name("format-1.map")


@pytest.fixture(scope="module")
def maps():
    return [scripted_scout(frames=room.frames(count)).snapshot() for count in (2, 4)]


def test_a_map_comes_back_whole_and_can_grow(maps, tmp_path):
    save_map(maps[0], tmp_path / "new folder" / "a.map")
    assert contents(load_map(tmp_path / "new folder" / "a.map")) == contents(maps[0])
    scout = scripted_scout()
    scout.load(tmp_path / "new folder" / "a.map")
    scout.add(room.frames()[3])
    assert len(np.unique(scout.snapshot().gaussians.ids)) == scout.snapshot().size > maps[0].size


def test_gaussians_hold_the_records_fields():
    snapshot = load_map(FORMAT_1)
    again = records.from_gaussians(snapshot.gaussians, 0)
    for name in ("mean", "rotation", "scale", "opacity", "color", "id"):
        np.testing.assert_array_equal(again[name], snapshot.records[name])


def test_an_empty_map_comes_back(tmp_path):
    save_map(scripted_scout().snapshot(), tmp_path / "a.map")
    assert load_map(tmp_path / "a.map").size == 0


def test_a_map_of_format_1_still_opens_and_answers():
    """The file is never regenerated: it stands for the maps that users have saved."""
    scout = scripted_scout()
    scout.load(FORMAT_1)
    assert (scout.snapshot().size, len(scout.snapshot().keyframes)) == (12434, 3)
    np.testing.assert_allclose(scout.ground("cube").parts[0].pose[:3, 3], room.CUBE_CENTRE, atol=0.015)


def test_a_map_of_format_1_is_saved_again_whole_and_as_safetensors(tmp_path):
    save_map(load_map(FORMAT_1), tmp_path / "a.map")
    assert contents(load_map(tmp_path / "a.map")) == contents(load_map(FORMAT_1))
    with safetensors.safe_open(tmp_path / "a.map", "numpy") as new, safetensors.safe_open(FORMAT_1, "numpy") as old:
        assert (new.metadata()["version"], new.keys()) == ("2", ["index", "pages"])
        assert old.get_tensor("gaussians").tobytes() in new.get_tensor("pages").tobytes()
        images = old.get_tensor("pictures").tobytes()
    assert images == b"".join(page.read() for k in load_map(tmp_path / "a.map").keyframes for page in k.pages())


def test_what_format_1_painted_grey_is_labelled_changed():
    [frame] = room.frames(1)
    frame.color[40:80, 40:80], frame.depth[40:80, 40:80] = 128, 0
    keyframe = Keyframe.encode("", 0, frame.camera, frame.color, frame.depth)
    assert format_1.painted_out(keyframe.jpeg.read(), keyframe.measured_thumbnail).sum() == pytest.approx(100, abs=20)


def test_a_map_of_format_2_still_opens_and_answers():
    """Never regenerated either. Its cube was taken away, and its poses were registered."""
    scout = scripted_scout()
    scout.load(FORMAT_1.with_name("format-2.map"))
    first = scout.snapshot().keyframes[0]
    assert (first.sensor, first.changed.any(), bool(first.robot_png)) == ("wrist", True, True)
    np.testing.assert_allclose(scout.ground("handle").parts[0].pose[:3, 3], room.HANDLE_BOX_CENTRE, atol=0.015)
    assert not scout.ground("cube").parts


def test_any_damage_is_refused_by_name_and_leaves_the_live_map(maps, tmp_path):
    path, rng, scout = tmp_path / "a.map", np.random.default_rng(0), scripted_scout(frames=room.frames(1))
    save_map(maps[0], path)
    whole, live = path.read_bytes(), scout.snapshot()
    places = [*range(0, 320, 3), *rng.integers(0, len(whole), 15)]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in places]
    for data in [*flipped, *(whole[:at] for at in places), b""]:
        path.write_bytes(data)
        with pytest.raises(BadInputError, match=r"a\.map"):
            scout.load(path)
    assert scout.snapshot() is live


def test_a_newer_format_is_named(maps, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saving, "VERSION", 99)
        save_map(maps[0], tmp_path / "a.map")
    with pytest.raises(BadInputError, match="format 99"):
        load_map(tmp_path / "a.map")


def test_only_a_map_is_ever_replaced(maps, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path / "notes.txt", tmp_path):
        with pytest.raises(BadInputError, match="not a SplatScout map"):
            save_map(maps[0], path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_save_replaces_only_what_it_continues(tmp_path):
    path, scout = tmp_path / "a.map", scripted_scout(frames=room.frames(1))
    scout.save(tmp_path / "early.map")
    for frame in room.frames(3):
        scout.add(frame)
        assert scout.save(path) is None
    fuller, revision = path.read_bytes(), scout.snapshot().revision

    scout.load(tmp_path / "early.map")
    for frame in room.frames(1, first=9) * 5:  # It has the same id, and now a higher revision too.
        scout.add(frame)
    aside = scout.save(path)
    assert (aside.name, aside.read_bytes()) == (f"a-{scout.snapshot().map_id}-{revision}.map", fuller)

    scout.load(path)
    scout.add(room.frames()[5])
    assert scout.save(path) is None
    assert len(list(tmp_path.iterdir())) == 3


def test_branches_with_one_id_and_revision_are_all_kept(maps, tmp_path):
    save_map(maps[0], tmp_path / "start.map")
    (tmp_path / "out").mkdir()
    for frame in room.frames(3, first=9):
        scout = scripted_scout()
        scout.load(tmp_path / "start.map")
        scout.add(frame)
        scout.save(tmp_path / "out/a.map")
    assert len({load_map(path).newest_stamp for path in (tmp_path / "out").iterdir()}) == 3


def test_a_map_that_cannot_be_read_is_kept_and_a_read_only_one_is_refused(maps, tmp_path):
    path = tmp_path / "a.map"
    path.write_bytes(cut := FORMAT_1.read_bytes()[:5000])
    assert save_map(maps[0], path).read_bytes() == cut
    path.chmod(0o444)
    with pytest.raises(BadInputError, match="read-only"):
        save_map(maps[1], path, force=True)
    assert contents(load_map(path)) == contents(maps[0])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_killed_at_any_moment_a_save_leaves_the_old_map_or_the_new(maps, tmp_path):
    path, rng, wanted, seen = tmp_path / "a.map", np.random.default_rng(0), list(map(contents, maps)), set()

    def keep_saving():
        while True:
            for snapshot in maps[::-1]:
                save_map(snapshot, path, force=True)

    save_map(maps[0], path)
    for _ in range(50):
        process = in_a_fork(keep_saving)
        time.sleep(rng.uniform(0.01, 0.15))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        seen.add(wanted.index(contents(load_map(path))))
    assert seen == {0, 1}
    assert len(list(tmp_path.iterdir())) <= 2


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_full_disk_leaves_the_old_map(maps, tmp_path):
    def save_without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with pytest.raises(OSError, match="too large"):
            save_map(maps[1], tmp_path / "a.map")

    save_map(maps[0], tmp_path / "a.map")
    process = in_a_fork(save_without_room)
    process.join()
    assert process.exitcode == 0
    assert contents(load_map(tmp_path / "a.map")) == contents(maps[0])
    assert len(list(tmp_path.iterdir())) == 1
