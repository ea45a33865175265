import os
import random
from pathlib import Path

import pytest
from hypothesis import settings
from support import room
from support.scripted import scripted_scout

# No test may reach another machine's ROS graph, or another run's.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(random.SystemRandom().randrange(30, 100))
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makemodule(module_path, parent):
    """launch_testing's plugin imports each module here, where a skip would take the whole folder with it."""
    try:
        return (yield)
    except pytest.skip.Exception:
        return pytest.Module.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True, scope="session")
def _private_state_folder(tmp_path_factory):
    """Keep traces and other state out of the user's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def test_data():
    """The folder of sample captures and splat files, which are not part of the repository."""
    folder = os.environ.get("SPLATSCOUT_TEST_DATA")
    if not folder:
        pytest.skip("SPLATSCOUT_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def room_bag(tmp_path_factory):
    from splatscout_ros.captures.bags.writer import write_bag  # the GPU tests run without rosbags

    path = tmp_path_factory.mktemp("bags") / "room"
    write_bag(room.frames(), path)
    return path


@pytest.fixture(scope="session")
def room_map(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "room.map"
    scripted_scout(frames=room.frames()).save(path)
    return path
