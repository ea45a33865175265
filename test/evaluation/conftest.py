import json
import shutil

import pytest
from typer.testing import CliRunner

from splatscout_ros.cli import app


@pytest.fixture
def evaluate(tmp_path):
    """Runs `splatscout eval` into `tmp_path/out`, and returns its JSON. `answers` are written to a file first."""

    def run(benchmark, scenes, labels, *options, answers=None):
        if answers is not None:
            (tmp_path / "answers.json").write_text(json.dumps(answers))
            options = (*options, "--answers", tmp_path / "answers.json")
        arguments = ["eval", benchmark, "--scenes", scenes, "--labels", labels, "-o", tmp_path / "out", *options]
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def tiny(test_data):
    for library in ("av", "trimesh", "embreex"):
        pytest.importorskip(library)
    return test_data / "scannetpp-tiny"


@pytest.fixture
def tiny_copy(tiny, tmp_path):
    """A copy that a test may change."""
    copy = shutil.copytree(tiny, tmp_path / "tiny", copy_function=shutil.copyfile)
    for folder in copy.glob("**/"):
        folder.chmod(0o755)
    return copy


@pytest.fixture(scope="session")
def shared_maps(tmp_path_factory):
    return tmp_path_factory.mktemp("maps")
