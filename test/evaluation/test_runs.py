"""The runner, on the analytic room with scripted stand-ins for SAM and the VLM."""

import json

import cv2
import numpy as np
import pytest
from support import room
from support.chat_server import call, chat_server
from support.scripted import THINGS, ColorSegmenter, ScriptedPolicy, painted, scripted_scout

from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation import keys
from splatscout_ros.grounding.toolkit import Toolkit

HOSTILE = "the <script>alert(1)</script> | bicycle"


@pytest.fixture
def scene(tmp_path):
    """The room as a `transforms.json` capture with labels. Its third frame is the test frame."""
    folder, frames = tmp_path / "room", room.frames(4)
    folder.mkdir()
    entries = []
    for frame in frames:
        cv2.imwrite(str(folder / f"{frame.name}.png"), frame.color[..., ::-1])
        cv2.imwrite(str(folder / f"d{frame.name}.png"), np.rint(frame.depth * 1000).astype(np.uint16))
        matrix = (frame.camera.world_from_camera * (1, -1, -1, 1)).tolist()
        entries.append({"file_path": frame.name, "depth_file_path": f"d{frame.name}.png", "transform_matrix": matrix})
    (folder / "transforms.json").write_text(json.dumps({"fl_x": 300, "frames": entries, "test_filenames": ["00002"]}))
    queries = [{"qid": "../none", "text": HOSTILE, "role": "absent"}]
    for name, color in THINGS.items():
        cv2.imwrite(str(folder / f"{name}.png"), painted(frames[2].color, color) * np.uint8(255))
        hint = {"frame": "00001", "box": cv2.boundingRect(painted(frames[1].color, color).view(np.uint8))}
        hint["box"] = np.cumsum(np.reshape(hint["box"], (2, 2)), axis=0).ravel().tolist()
        queries.append(
            {"qid": name, "text": name, "role": "object", "masks": {"00002": f"{name}.png"}, "hints": [hint]}
        )
    (folder / "queries.json").write_text(json.dumps({"queries": queries}))
    return folder


@pytest.fixture
def asked(monkeypatch):
    """Puts the stand-ins in every toolkit, and lists the queries that reach the policy."""

    class Counting(ScriptedPolicy):
        def __call__(self, context):
            queries.append(context.query)
            if context.query in faults:
                raise faults.pop(context.query)
            return super().__call__(context)

    class Queries(list):
        faults = None

    queries, faults = Queries(), {}
    queries.faults = faults
    monkeypatch.setattr(Toolkit, "policy", Counting())
    monkeypatch.setattr(Toolkit, "segmenter", ColorSegmenter())
    return queries


@pytest.fixture
def run(evaluate, scene, asked):
    return lambda *options: evaluate("lounge", scene, scene, *options)


def test_a_run_writes_json_a_table_and_images_worst_first(run, tmp_path):
    result, out = run(), tmp_path / "out"
    assert (result["queries"], result["acc50"], result["false_positives"]["count"]) == (2, 1, 0)
    assert json.loads((out / "results.json").read_text()) == result
    assert f"{result['miou']:.3f}" in (out / "table.md").read_text()
    worst, best, _ = result["records"]
    assert worst["iou"] <= best["iou"]
    assert cv2.imread(str(out / worst["image"])) is not None
    page = (out / "report.html").read_text()
    assert page.index(f"<strong>{worst['text']}") < page.index(f"<strong>{best['text']}")
    assert (page.count("<img"), page.count("<script"), page.count("&lt;script")) == (2, 0, 1)


def test_an_interrupted_run_resumes(run, asked):
    asked.faults["cube"] = KeyboardInterrupt()
    with pytest.raises(AssertionError, match="handle"):
        run()
    assert run()["queries"] == 2
    assert asked == [HOSTILE, "handle", "cube", "cube"]
    assert run()["queries"] == 2
    assert len(asked) == 4


def test_a_passing_fault_scores_zero_and_is_tried_again(run, asked):
    asked.faults["cube"] = MemoryError()
    assert run("--query=cube")["miou"] == 0
    assert run("--query=cube")["miou"] > 0.5


def test_nothing_stale_is_reused(run, asked, scene, tmp_path, monkeypatch):
    def after(*options):
        run("--query=cube", *options)
        return len(asked), {path.name for path in (tmp_path / "out/kept/maps").glob("*.map")}

    goals, maps = after()
    assert after("--set=segmenter.views=2") == (goals + 1, maps)
    goals, maps = after("--set=map.min_spacing=0.004")
    assert (goals, len(maps)) == (3, 2)
    monkeypatch.setitem(keys._source(), "perception/lifting/lifter.py", "changed")
    assert after() == (4, maps)
    monkeypatch.setitem(keys._source(), "mapping/fusion.py", "changed")
    goals, rebuilt = after()
    assert (goals, len(rebuilt), len(rebuilt & maps)) == (5, 2, 1)
    cv2.imwrite(str(scene / "cube.png"), cv2.imread(str(scene / "handle.png")))
    assert run("--query=cube")["miou"] == 0


def test_a_supplied_map_is_used_as_it_is(run, tmp_path):
    scripted_scout(frames=room.frames(3, room.furniture(cube=False))).save(tmp_path / "maps/room.map")
    assert run("--query=cube", "--maps", tmp_path / "maps")["errors"] == {"NOT_FOUND": 1}
    assert [path.name for path in (tmp_path / "maps").iterdir()] == ["room.map"]


def test_box_hints_need_no_vlm_and_the_papers_lifter_no_more_masks(run, asked, monkeypatch):
    crops, segment = [], ColorSegmenter.segment
    monkeypatch.setattr(ColorSegmenter, "segment", lambda *given: crops.append(given[1]) or segment(*given))
    run("--oracle=boxes", "--set=goal.timeout=299")
    alone = len(crops)
    result = run("--oracle=boxes", "--lifter=ours", "--lifter=paper")
    assert (len(crops), asked) == (2 * alone, [])
    assert [figures["acc50"] for figures in result["variants"].values()] == [1, 1]
    assert result["false_positives"]["of"] == 0


def test_chat_models_side_by_side(evaluate, scene, monkeypatch):
    monkeypatch.setattr(Toolkit, "segmenter", ColorSegmenter())
    probed, gave_up = call("mark_box", box=[688, 100, 938, 400]), call("give_up", reason="not_found")
    with chat_server(probed, gave_up, probed, gave_up) as server:
        options = "--model=first", "--model=org/second", "--base-url", server.url, "--query=cube"
        result = evaluate("lounge", scene, scene, *options)
    assert [figures["errors"] for figures in result["variants"].values()] == [{"NOT_FOUND": 1}] * 2
    assert {request["model"] for request in server.requests} == set(result["variants"]) == {"first", "org/second"}
    assert result["costs"]["tokens"]["mean"] == 1010
    assert server.url not in json.dumps(result)


def test_a_folder_of_other_files_is_left_alone(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.json").write_text("mine")
    with pytest.raises(BadInputError, match="left as it is"):
        run()
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scene=attic", "no labels for the scene 'attic'"),
        ("--query=kettle", "'kettle'"),
        ("--oracle=masks", "no true masks"),
        ("--baseline=one-frame", "needs --oracle"),
        ("--tools=paper", "need --model"),
        ("--oracle=boxes --model=m", "cannot go with --model"),
        ("--oracle=boxes --answers=a.json", "grounds nothing"),
    ],
)
def test_options_that_cannot_work_are_refused_before_anything_is_written(run, tmp_path, options, message):
    with pytest.raises(BadInputError, match=message):
        run(*options.split())
    assert not (tmp_path / "out").exists()
