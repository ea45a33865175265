"""A map that is larger than what stays in memory."""

import os
import resource
import shutil
import signal
import time

import numpy as np
import pytest
import safetensors
from support import room
from support.hall import Base, drive, sweep
from support.scripted import scripted_scout
from support.store import contents, in_a_fork

from splatscout_ros.errors import Code
from splatscout_ros.mapping import pages
from splatscout_ros.mapping.store import load_map, loading, save_map


def in_memory(snapshot):
    return sum(page.size for each in snapshot.submaps for page in each.pages() if page.is_in_memory)


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """After five bays: the scout, its file, the part as it was in the first, and the memory taken in each."""
    base, scout, memory = Base(), scripted_scout(), []
    part = base.show(scout, sweep()).ground("handle").parts[0]
    for bay in range(1, 5):
        memory.append(in_memory(base.show(scout, [*drive(bay - 1, bay), *sweep(bay)]).snapshot()))
    scout.save(path := tmp_path_factory.mktemp("hall") / "hall.map")
    return scout, path, part, memory


@pytest.fixture
def reopened(hall, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "READ_AT_ONCE", 1)
    scout = scripted_scout()
    scout.load(shutil.copy(hall[1], tmp_path / "a.map"))
    return scout, tmp_path / "a.map"


def test_memory_is_flat_and_the_first_room_loses_nothing(hall):
    scout, _, part, memory = hall
    assert memory[-1] < 1.3 * memory[1] < 0.8 * sum(page.size for s in scout.snapshot().submaps for page in s.pages())
    assert not scout.snapshot().submaps[0].gaussians.is_in_memory
    again = scout.ground("handle").parts[0]
    np.testing.assert_allclose(again.pose[:3, 3], part.pose[:3, 3], atol=0.002)
    np.testing.assert_allclose(again.size, part.size, atol=0.002)
    assert len(again.gaussians) > 0.9 * len(part.gaussians)
    assert in_memory(scout.snapshot()) == memory[-1]


def test_a_picture_of_the_map_shows_all_of_it(hall):
    sample = hall[0].snapshot().sample(20_000)
    assert 10_000 < len(sample) <= 20_000
    assert set(np.rint(sample.means[:, 0] / 8)) == set(range(5))


def test_it_opens_without_being_read_and_comes_back_whole(hall, reopened):
    snapshot = reopened[0].snapshot()
    assert sum(each.keyframes.loaded is not None for each in snapshot.submaps) == 1 < len(snapshot.submaps)
    assert contents(snapshot) == contents(hall[0].snapshot())


def test_a_save_adds_only_what_changed_until_half_the_file_is_waste(reopened):
    (scout, path), base, sizes = reopened, Base(first=1000), []
    first = path.read_bytes()
    for _ in range(12):
        base.show(scout, sweep()[3:5]).save(path)
        sizes.append(path.stat().st_size)
        assert len(sizes) > 1 or path.read_bytes()[512 : len(first)] == first[512:]
    assert len(first) < sizes[0] < 1.35 * len(first)
    assert max(sizes) < 2.5 * len(first)
    assert min(np.diff(sizes)) < 0
    assert contents(load_map(path)) == contents(scout.snapshot())
    with safetensors.safe_open(path, "numpy") as file:
        assert file.keys() == ["index", "pages"]


def test_a_second_name_of_the_file_keeps_the_earlier_map(reopened):
    scout, path = reopened
    (backup := path.with_name("backup.map")).hardlink_to(path)
    before = backup.read_bytes()
    Base(first=1000).show(scout, sweep()[3:5]).save(path)
    assert backup.read_bytes() == before != path.read_bytes()


def test_damage_in_a_distant_room_is_named_when_it_is_reached(reopened):
    scout, path = reopened
    with path.open("r+b") as file:
        file.seek(scout.snapshot().submaps[0].gaussians.home[1] + 1000)
        file.write(b"damage")
    outcome = scout.ground("handle")
    assert (outcome.code, "a.map is damaged" in outcome.message) == (Code.MAP_NOT_READY, True)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_killed_at_any_moment_or_out_of_disk_an_addition_leaves_a_whole_map(tmp_path):
    scout, path, rng, states = scripted_scout(), tmp_path / "a.map", np.random.default_rng(0), []
    for frame in room.frames(6):
        scout.add(frame)
        states.append(scout.snapshot())
    wanted, seen = list(map(contents, states)), set()

    def keep_saving():
        while True:
            for snapshot in states:
                save_map(snapshot, path, force=True)

    def add_without_room():
        save_map(states[0], path, force=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size := path.stat().st_size + 100_000,) * 2)
        with pytest.raises(OSError, match="too large"):
            save_map(states[1], path)
        assert path.stat().st_size < size

    save_map(states[0], path)
    for _ in range(30):
        process = in_a_fork(keep_saving)
        time.sleep(rng.uniform(0.01, 0.15))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        seen.add(wanted.index(contents(load_map(path))))
    assert len(seen) > 2
    (process := in_a_fork(add_without_room)).join()
    assert (process.exitcode, contents(load_map(path))) == (0, wanted[0])


def test_a_full_disk_keeps_the_map_in_memory(monkeypatch, caplog):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pages._SwapFile, "append", full)
    scout = Base().show(scripted_scout(), [*sweep(), *drive(0, 4)])
    assert "stays in memory" in caplog.text
    assert scout.ground("handle").code == Code.NONE


def test_a_page_that_is_dropped_gives_its_disk_back():
    def blocks():
        return os.fstat(pages._swap_file()._file.fileno()).st_blocks * 512

    page, before = pages.Page(data := os.urandom(5_000_000)), blocks()
    page.page_out()
    assert (page.read(), blocks() >= before + len(data)) == (data, True)
    del page
    assert blocks() < before + 100_000
