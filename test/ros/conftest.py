import pytest
from support import room
from support.scripted import scripted_scout

from splatscout_ros.captures.bag_writer import write_bag


@pytest.fixture(scope="session")
def room_bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "room"
    write_bag(room.frames(), path)
    return path


@pytest.fixture(scope="session")
def room_map(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "room.map"
    scripted_scout(frames=room.frames()).save(path)
    return path
