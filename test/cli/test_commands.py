"""`map`, `ground` and `export` as a user runs them, with a scripted stand-in for SAM."""

import json
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.disk import full_disk
from support.folders import ROOM_CAMERA, transforms
from support.scripted import ColorSegmenter, painted, scripted_scout

from splatscout_ros import cli
from splatscout_ros.atomic import owning
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.mapping.store import load_map
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats.io.files import read_splat, write_splat
from splatscout_ros.splats.io.ply import read_tables


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Toolkit, "segmenter", ColorSegmenter())

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["splatscout", *map(str, words), "--json"])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, json.loads(capsys.readouterr().out)

    return command


@pytest.fixture
def room_map(room_map, tmp_path_factory):
    """A copy, since `ground` adds to it."""
    return shutil.copy(room_map, tmp_path_factory.mktemp("map") / room_map.name)


HANDLE_BOX = "--frame", "00003", "--box", ",".join(map(str, Box.around_mask(painted(room.frames()[3].color, room.RED))))


def test_a_map_in_utm_gives_files_that_keep_their_millimetres(run, tmp_path):
    utm = pose.from_rotation(np.eye(3), (412_345.6, 5_312_345.7, 40))
    scripted_scout(frames=[frame.moved(utm) for frame in room.frames()]).save(tmp_path / "a.map")
    assert run("export", "a.map", "-o", "a.ply")[0] == run("ground", "a.map", "handle", *HANDLE_BOX)[0] == 0
    for name in ("a.ply", "out/part-0.ply", "out/part-0.splat.ply"):
        rows = read_tables((tmp_path / name).read_bytes())["vertex"]
        points = np.column_stack([rows[axis] for axis in "xyz"]) - utm[:3, 3]
        assert np.linalg.norm(points - room.HANDLE_CENTRE, axis=1).min() < 0.01


def test_ids_last_from_one_command_to_the_next(run, room_map):
    (handle,) = run("ground", room_map, "handle", *HANDLE_BOX)[1]["parts"]
    (cube,) = run("ground", room_map, "--region", "0.15,0.95,0.78")[1]["parts"]
    for words in ("the bar", *HANDLE_BOX), ("--object", handle["id"]):
        assert run("ground", room_map, *words)[1]["parts"][0]["id"] == handle["id"]
    listed = {each["id"]: each["parent_id"] for each in run("objects", room_map)[1]["objects"]}
    assert listed == {handle["id"]: handle["parent_id"], handle["parent_id"]: "", cube["id"]: ""}
    for region in "1,2", "1,2,3,4", "a,b,c", "1,2,3,4,5,6,7,8,9":
        assert "--region takes" in run("ground", room_map, "--region", region)[1]["message"]


def test_ground_leaves_alone_a_map_that_is_not_its_to_write(run, room_map):
    before = room_map.read_bytes()
    assert run("ground", room_map, "handle", *HANDLE_BOX, "--read-only")[0] == 0
    with owning(room_map):
        assert run("ground", room_map, "handle", *HANDLE_BOX)[0] == 0
    room_map.chmod(0o444)
    assert run("ground", room_map, "handle", *HANDLE_BOX)[0] == 0
    assert room_map.read_bytes() == before


def test_a_bag_becomes_a_map_whose_export_can_be_adopted(run, room_bag, tmp_path):
    (tmp_path / "bag").symlink_to(room_bag)
    status, mapped = run("map", "bag", "-o", "a.map", "--no-index")
    assert (status, mapped["keyframes"]) == (0, 8)
    assert run("export", "a.map", "-o", "a.ply")[0] == 0
    np.testing.assert_array_equal(
        read_splat(tmp_path / "a.ply").gaussians.means, load_map(tmp_path / "a.map").gaussians.means
    )
    assert run("map", "bag", "--splat", "a.ply", "-o", "b.map", "--no-index")[1]["gaussians"] == mapped["gaussians"]
    assert run("export", "a.map", "-o", "a.ply")[0] == run("map", "bag", "-o", "a.ply")[0] == 2

    (tmp_path / "moved.json").write_text('{"transform": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], "scale": 0.5}')
    status, refused = run("map", "bag", "--splat", "a.ply", "--splat-transform", "moved.json", "-o", "c.map")
    assert (status, "does not look like" in refused["message"]) == (2, True)


def test_a_nerfstudio_splat_is_placed_through_the_applied_transform(run, room_map, tmp_path):
    applied, centring = pose.from_quaternion((-1, 0, 0, 1), (0, 0, 0)), pose.from_rotation(np.eye(3), (0, 0.5, -0.9))
    transforms(tmp_path, top=ROOM_CAMERA | {"applied_transform": applied[:3].tolist()}, shots=room.frames())
    gaussians = load_map(room_map).gaussians
    centred = gaussians.transformed(centring)
    write_splat(replace(centred, means=2 * centred.means, scales=2 * centred.scales), tmp_path / "a.ply")
    (tmp_path / "parser.json").write_text(json.dumps({"transform": (centring @ applied)[:3].tolist(), "scale": 2}))
    assert run("map", ".", "--splat", "a.ply", "--splat-transform", "parser.json", "-o", "a.map", "--no-index")[0] == 0
    np.testing.assert_allclose(load_map(tmp_path / "a.map").gaussians.means, gaussians.means, atol=1e-5)


def test_ground_writes_its_files_and_text_stays_text(run, room_map, tmp_path):
    status, result = run("ground", room_map, "<script>alert(1)</script> ../handle", *HANDLE_BOX, "-o", "found")
    assert (status, result["error"]) == (0, "NONE")
    assert result == json.loads((tmp_path / "found/result.json").read_text())
    [part] = result["parts"]
    np.testing.assert_allclose(part["position"], room.HANDLE_BOX_CENTRE, atol=0.004)
    assert np.abs(read_splat(tmp_path / "found" / part["gaussians"]).gaussians.means - part["position"]).max() < 0.1
    assert (tmp_path / "found" / part["cloud"]).stat().st_size > 1000
    page = (tmp_path / "found/report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/jpeg") == 3

    assert run("ground", room_map, " ", "-o", "found")[1]["error"] == "INVALID_GOAL"
    assert not list((tmp_path / "found").glob("*.ply"))


def test_results_never_replace_other_files(run, room_map, tmp_path):
    (tmp_path / "result.json").write_text("mine")
    assert run("ground", room_map, "handle", *HANDLE_BOX, "-o", ".")[0] == 2
    assert (tmp_path / "result.json").read_text() == "mine"


def test_results_replace_only_what_the_last_result_names(run, room_map, tmp_path):
    assert run("ground", room_map, "handle", *HANDLE_BOX)[0] == 0
    shutil.copy(tmp_path / "out/part-0.ply", tmp_path / "out/part-4711.ply")
    assert run("ground", room_map, " ")[1]["error"] == "INVALID_GOAL"
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"part-4711.ply", "report.html", "result.json"}

    (tmp_path / "out/part-0.ply").write_text("mine")
    assert "not an earlier result" in run("ground", room_map, "handle", *HANDLE_BOX)[1]["message"]
    assert (tmp_path / "out/part-0.ply").read_text() == "mine"


def test_a_map_is_replaced_only_by_force_and_never_if_it_is_read_only(run, room_bag, room_map, tmp_path):
    path, command = shutil.copy(room_map, tmp_path / "a.map"), ("map", room_bag, "-o", "a.map", "--no-index")
    assert "--force" in run(*command)[1]["message"]
    path.chmod(0o444)
    assert "read-only" in run(*command, "--force")[1]["message"]
    assert path.read_bytes() == room_map.read_bytes()
    path.chmod(0o640)
    assert run(*command, "--force")[0] == 0
    assert (load_map(path).map_id != load_map(room_map).map_id, path.stat().st_mode & 0o777) == (True, 0o640)
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_leaves_the_earlier_export_and_results(run, room_map, tmp_path):
    commands = ("export", room_map, "-o", "a.ply", "--force"), ("ground", room_map, "handle", *HANDLE_BOX)
    assert [run(*command)[0] for command in commands] == [0, 0]
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with full_disk():
        assert [run(*command)[0] for command in (*commands, ("export", room_map, "-o", "b.ply"))] == [2, 2, 2]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_failures_give_a_code_and_a_status(run, room_map, tmp_path):
    Scout().save(tmp_path / "empty.map")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        vlm = "--model", "m", "--base-url", f"http://127.0.0.1:{closed.getsockname()[1]}/v1", "--set", "vlm.retries=0"
        cases = [
            (("ground", room_map, ""), 2, "INVALID_GOAL"),
            (("ground", "empty.map", "handle"), 1, "MAP_NOT_READY"),
            (("ground", room_map, "handle", *vlm), 1, "VLM_UNAVAILABLE"),
            (("ground", "missing.map", "handle"), 2, "BAD_INPUT"),
            (("ground", room_map, "handle", "--config", "missing.yaml"), 2, "BAD_INPUT"),
            (("ground", room_map, "handle", "--box", "1,2,3,4"), 2, "BAD_INPUT"),
            (("ground", room_map, "handle", "--frame", "00003", "--box", "1,2,3"), 2, "BAD_INPUT"),
            (("map", "missing", "-o", "a.map"), 2, "BAD_INPUT"),
        ]
        for words, status, error in cases:
            ended, result = run(*words)
            assert (ended, result["error"]) == (status, error), words
            assert result["message"].count("\n") == 0


def test_the_result_names_the_frame_of_its_map(run, tmp_path):
    scripted_scout(Settings().updated({"sensor.map_frame": "world"}), room.frames()).save(tmp_path / "a.map")
    status, result = run("ground", "a.map", "handle", *HANDLE_BOX)
    assert (status, result["frame_id"]) == (0, "world")


@pytest.mark.parametrize("method", ["open", "ground"])
def test_an_unexpected_failure_has_its_own_status(run, room_map, monkeypatch, method):
    monkeypatch.setattr(Scout, method, lambda *_: 1 / 0)
    status, result = run("ground", room_map, "handle")
    assert (status, result["error"]) == (3, "UNKNOWN")
    assert "ZeroDivisionError" in result["message"]


def test_help_loads_no_heavy_library():
    program = "import sys, splatscout_ros.cli; print({'torch', 'numba', 'cv2', 'rclpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
