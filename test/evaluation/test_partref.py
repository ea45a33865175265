"""PartRef's protocol, on the synthetic scene in ScanNet++'s layout."""

import json

import numpy as np
import pytest

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.answers_file import AnswersFile, read_answers
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.benchmarks.partref import PartRefCase, box_iou
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.evaluation.surface import Surface
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats.renderer import render

SCENE = "5a17e00000"
BALL, HANDLE, LID, BOTH = "q0b91195b5a", "qe5d099fd48", "q6b4503707a", "q5082db5f66"


def case_of(root):
    return PartRefCase(SCENE, Sources(root, root / "partref"))


@pytest.fixture(scope="module")
def case(tiny):
    return case_of(tiny)


@pytest.fixture(scope="module")
def truth(case):
    return {query.qid: {"vertices": np.concatenate(query.vertices).tolist()} for query in case.queries}


def by_qid(result):
    return {record["qid"]: record for record in result["records"]}


def edit_queries(root, change):
    path = root / "partref" / "queries" / f"{SCENE}.json"
    document = json.loads(path.read_text())
    change(document["queries"])
    path.write_text(json.dumps(document))


def test_true_masks_have_the_expected_sizes(tiny, case):
    expected = {each["qid"]: each["pixels"] for each in json.loads((tiny / "expected.json").read_text())["queries"]}
    assert [query.qid for query in case.queries] == list(expected)
    for query in case.queries:
        areas = {name: patch.area for name, patch in case.truth(query).items()}
        assert areas == pytest.approx(expected[query.qid], abs=1)


def test_a_triangle_needs_two_corners(case):
    mesh, camera = case.scan.mesh, case.scan.dslr.camera("DSC00011")
    hits = mesh.cast(camera).triangles
    triangle = np.bincount(hits[hits >= 0]).argmax()
    one, two = (Surface(mesh, mesh.triangles[triangle, :count]).seen(camera) for count in (1, 2))
    assert one.area == 0
    assert two.within(camera.intrinsics.box)[hits == triangle].all()


@pytest.mark.parametrize("benchmark", ["partref", "partref-boxes"])
def test_the_true_vertices_score_one(evaluate, tiny, truth, benchmark):
    result = evaluate(benchmark, tiny, tiny / "partref", answers=truth)
    assert [result[name] for name in ("miou", "acc25", "acc50", "queries")] == [1, 1, 1, 4]
    assert not result["depth_from_mesh"]


def test_empty_and_missing_answers_score_zero_and_blocked_ones_leave_the_mean(evaluate, tiny, truth):
    answers = {BALL: {"vertices": []}, LID: {"blocked": True}, BOTH: truth[BOTH]}
    result = evaluate("partref", tiny, tiny / "partref", answers=answers)
    assert {qid: record["iou"] for qid, record in by_qid(result).items()} == {BALL: 0, HANDLE: 0, BOTH: 1}
    assert result["miou"] == pytest.approx(1 / 3)
    assert result["roles"]["multi"]["miou"] == 1


def test_a_query_that_a_content_filter_blocked_leaves_the_mean(evaluate, tiny, truth, monkeypatch):
    answers = {BALL: truth[BALL], LID: {"blocked": "content_filter"}}
    answer, refused = AnswersFile.answer, Answer(Code.VLM_REFUSED)
    monkeypatch.setattr(AnswersFile, "answer", lambda *given: answer(*given) if given[2].qid in answers else refused)
    result = evaluate("partref", tiny, tiny / "partref", answers=answers)
    assert (result["queries"], result["miou"], result["errors"]["VLM_REFUSED"]) == (1, 1, 2)


def test_weights_may_be_pairs(tmp_path):
    (tmp_path / "a.json").write_text(
        '{"a": {"weights": [[16, 0.9], [23, 0.4]]}, "b": {"weights": {"16": 0.9, "23": 0.4}}}'
    )
    (file,) = read_answers([tmp_path / "a.json"], BENCHMARKS["partref"])
    assert file.entries["a"].weights == file.entries["b"].weights == {16: 0.9, 23: 0.4}


def test_a_neighbouring_part_scores_near_zero(evaluate, tiny, truth):
    lid_alone = sorted(set(truth[LID]["vertices"]) - set(truth[HANDLE]["vertices"]))
    result = evaluate("partref", tiny, tiny / "partref", "--query", HANDLE, answers={HANDLE: {"vertices": lid_alone}})
    assert result["miou"] < 0.01
    assert result["wrong_successes"] == {"count": 1, "of": 1, "share": 1}


def test_frames_are_averaged_past_the_pixel_floor_without_anonymised_pixels(evaluate, tiny, truth):
    """From expected.json: the handle has 1248, 598 and 140 pixels, within the lid's 13574, 4242 and 1345."""
    records = by_qid(evaluate("partref", tiny, tiny / "partref", answers={HANDLE: truth[LID], LID: truth[HANDLE]}))
    assert records[HANDLE]["iou"] == pytest.approx((1248 / 13574 + 598 / 4242) / 2, abs=3e-4)
    assert records[LID]["iou"] == pytest.approx((1248 / 13574 + 598 / 4242 + 140 / 1345) / 3, abs=3e-4)


def test_inactive_unresolved_and_unseen_queries_leave_the_mean(evaluate, tiny_copy, truth):
    def change(queries):
        queries[0]["status"] = "dropped"
        queries[3]["status"] = "Active "
        queries[1]["targets"][0]["part_id"] = "no_such_part"
        queries[2]["targets"] = [{"kind": "vertices", "vertices": [0]}]
        queries.append({"qid": "none", "text": "a cat", "role": "absent", "status": "active", "targets": []})

    edit_queries(tiny_copy, change)
    result = evaluate("partref", tiny_copy, tiny_copy / "partref", answers=truth | {"none": truth[BALL]})
    assert (result["queries"], result["miou"]) == (1, 1)
    assert result["false_positives"] == {"count": 1, "of": 1, "share": 1}
    assert all(word in note for word, note in zip(("'dropped'", HANDLE, LID), result["notes"], strict=True))


def test_a_target_may_be_an_articulate3d_part(evaluate, tiny_copy, truth):
    edit_queries(tiny_copy, lambda queries: queries[1].update(targets=[{"kind": "a3part", "part_id": 7}]))
    annotations = [{"partId": "7", "label": "handle.1", "vertIndices": truth[HANDLE]["vertices"]}]
    (folder := tiny_copy / "partref" / "articulate3d").mkdir()
    (folder / f"{SCENE}_parts.json").write_text(json.dumps({"data": {"annotations": annotations}}))
    assert evaluate("partref", tiny_copy, tiny_copy / "partref", "--query", HANDLE, answers=truth)["miou"] == 1


def test_labels_of_another_mesh_are_refused(evaluate, tiny_copy):
    path = tiny_copy / "partref" / "anno" / SCENE / "parts.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"n_vertices": 5}))
    with pytest.raises(BadInputError, match="a mesh of 5 vertices"):
        evaluate("partref", tiny_copy, tiny_copy / "partref", answers={})


def test_box_iou_by_hand():
    cube = np.array([[0.0, 0, 0], [2, 2, 2]])
    assert box_iou(cube, cube + np.array([1, 0, 0])) == pytest.approx(4 / 12)
    assert box_iou(cube, cube + 1) == pytest.approx(1 / 15)
    assert box_iou(cube, cube + np.array([3, 3, 0])) == 0


def test_oracles_look_from_where_the_image_was_really_taken(tiny_copy):
    scout, before = Scout(), case_of(tiny_copy)
    scout.add(frame := next(iter(before.capture(Settings()))))
    (reported,) = before.true_boxes(before.queries[1], scout.snapshot().keyframes)
    really = frame.camera.world_from_camera.copy()
    really[:3, 3] += 0.02 * really[:3, 0]
    (before.folder / "iphone" / "true_poses.json").write_text(json.dumps({frame.name: really.tolist()}))
    after = case_of(tiny_copy)
    (true,) = after.true_boxes(after.queries[1], scout.snapshot().keyframes)
    _, (depth,) = frame.camera.project(after.queries[1].targets[0].centre[None])
    shift = np.subtract(true.box.centre, reported.box.centre)
    assert shift == pytest.approx([-0.02 * frame.camera.intrinsics.fx / depth, 0], abs=1.5)


@pytest.mark.parametrize("stream", ["iphone", "dslr"])
def test_the_bag_replayed_gives_a_map_that_lies_on_the_mesh(case, tmp_path, stream):
    scout = Scout()
    write_bag(open_capture(case.folder, scout.settings.sensor, stream), tmp_path / "bag")
    for frame in open_capture(tmp_path / "bag", scout.settings.sensor):
        scout.add(frame)
    for camera in map(case.scan.dslr.camera, case.scan.dslr.test):
        drawn, true = (
            render(scout.tools.renderer, scout.snapshot().gaussians, camera).depth,
            case.scan.mesh.cast(camera),
        )
        both = (drawn > 0) & (true.depth > 0)
        errors = np.abs(drawn - true.depth)[both]
        assert both.sum() > 0.5 * np.count_nonzero(true.depth)
        assert np.median(errors) < 0.001
        assert np.percentile(errors, 90) < 0.005


def test_true_masks_through_every_lifter(evaluate, tiny, shared_maps):
    lifters = [f"--lifter={name}" for name in ("ours", "paper", "paper-thorough")]
    options = ["--oracle=masks", *lifters, "--baseline=one-frame", "--query", HANDLE, "--maps", shared_maps]
    result = evaluate("partref", tiny, tiny / "partref", *options, "--set=segmenter.views=3")
    assert list(result["variants"]) == ["ours", "paper", "paper-thorough", "one-frame"]
    for figures in result["variants"].values():
        assert figures["miou"] > 0.7
        assert not figures["depth_from_mesh"]
    traces = {record["variant"]: record["trace_id"] for record in result["records"]}
    assert traces["paper"] == traces["ours"] != traces["paper-thorough"]


def test_figures_on_mesh_depth_are_marked(evaluate, tiny, shared_maps, tmp_path):
    options = ["--oracle=masks", "--stream=dslr", "--query", BALL, "--maps", shared_maps, "--set=segmenter.views=2"]
    assert evaluate("partref", tiny, tiny / "partref", *options)["depth_from_mesh"]
    table = (tmp_path / "out" / "table.md").read_text()
    assert "ours *" in table
    assert "cast from the mesh" in table
