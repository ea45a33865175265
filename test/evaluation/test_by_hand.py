"""The other protocols, on a scene small enough to score by hand.

Two squares of 20 by 20 pixels face the camera at 1 m, with one Gaussian on each pixel: rows 0 to 399 on the left, and
400 to 799 on the right, each square's from the top down.
"""

import json
import shutil

import cv2
import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from splatscout_ros.errors import BadInputError
from splatscout_ros.mapping.store import load_map
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.io.files import write_splat

LEFT, RIGHT = list(range(400)), list(range(400, 800))
WIDTH, HEIGHT, FOCAL = 80, 40, 100


def mask(*spans, grey=255):
    """Rows 10 to 30 of each span of columns. The squares are (10, 30) and (50, 70)."""
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for first, last in spans:
        pixels[10:30, first:last] = grey
    return pixels


PHOTOGRAPH = mask((10, 30)) + mask((50, 70), grey=100)


def squares():
    rows, columns = np.hstack([np.nonzero(mask((10, 30))), np.nonzero(mask((50, 70)))])
    means = np.column_stack([(columns + 0.5 - WIDTH / 2) / FOCAL, (rows + 0.5 - HEIGHT / 2) / FOCAL, np.ones(800)])
    colors = np.repeat(PHOTOGRAPH[rows, columns, None] / 255, 3, axis=1)
    rotations = np.tile([0, 0, 0, 1], (800, 1))
    return Gaussians(means, rotations, np.full((800, 2), 0.003), np.full(800, 0.8), colors, np.arange(800))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        cv2.imwrite(str(path), content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def root(tmp_path):
    """Holds the scene `desk` as a COLMAP capture."""
    names = [f"frame_{number:05}.png" for number in (1, 2, 6)]
    for name in names:
        put(tmp_path / "data/desk/images" / name, PHOTOGRAPH)
    put(tmp_path / "data/desk/sparse/0/cameras.txt", f"1 PINHOLE {WIDTH} {HEIGHT} {FOCAL} {FOCAL} 40 20")
    lines = (f"{number} 1 0 0 0 0 0 0 1 {name}\n\n" for number, name in enumerate(names))
    put(tmp_path / "data/desk/sparse/0/images.txt", "".join(lines))
    write_splat(squares(), tmp_path / "desk.ply")
    return tmp_path / "data"


@pytest.fixture
def splat(root):
    return "--splat", root.parent / "{scene}.ply"


def label_lerf(scene, layout, frames):
    """`frames` maps a frame's number to the mask of each sentence in it."""
    for number, masks in frames.items():
        frame, objects = f"frame_{number:05}", []
        for index, (sentence, pixels) in enumerate(masks.items()):
            given = {"gt_mask": f"{frame}_{index}.png", "by category": "", "by path": f"{frame}/{index}.png"}[layout]
            objects.append({"category": f"c{index}", "sentence": [sentence, "unused"], "segmentation": given})
            put(scene / ("gt_mask" if layout == "gt_mask" else "mask") / (given or f"{frame}/c{index}.png"), pixels)
        document = {"gt_mask": f"{frame}.json", "by category": f"test_json/{frame}.json"}
        put(scene / "json" / document.get(layout, f"test_json/q{number}.json"), {"object": objects})


@pytest.mark.parametrize(
    ("benchmark", "layout"),
    [("ref-lerf", "gt_mask"), ("ref-lerf", "by category"), ("gr-lerf", "gt_mask"), ("causal-lerf", "by path")],
)
def test_lerf_averages_over_pairs_with_strict_thresholds(evaluate, root, splat, benchmark, layout):
    first = {"left": mask((10, 30), grey=11) + mask((50, 70), grey=10), "both": mask((10, 30), (50, 70))}
    label_lerf(root / "desk", layout, {2: first | {"unanswered": mask((10, 30))}, 6: {"left": mask((10, 15))}})
    answers = {"desk/left": {"gaussians": LEFT}, "desk/both": {"gaussians": RIGHT}}
    result = evaluate(benchmark, root, root, *splat, answers=answers)
    ious = {record["text"]: record["ious"] for record in result["records"]}
    assert ious == {"left": {"frame_00002": 1, "frame_00006": 0.25}, "both": {"frame_00002": 0.5}}
    assert [result["miou"], result["acc25"], result["acc50"]] == pytest.approx([1.75 / 3, 2 / 3, 1 / 3])


def test_lerf_test_frames_never_reach_the_map(evaluate, root, splat, tmp_path):
    label_lerf(root / "desk", "gt_mask", {2: {"left": mask((10, 30))}, 6: {"left": mask((10, 30))}})
    options = "--maps", tmp_path / "maps", "--set=map.keep_all_frames=true"
    evaluate("gr-lerf", root, root, *splat, *options, answers={"desk/left": {"gaussians": LEFT}})
    (built,) = (tmp_path / "maps").glob("*.map")
    assert [keyframe.name for keyframe in load_map(built).keyframes] == ["frame_00001"]


def test_ref_lerf_scores_only_the_published_test_frames(evaluate, root):
    label_lerf((root / "desk").rename(root / "ramen"), "gt_mask", {2: {"left": mask()}, 6: {"left": mask((10, 30))}})
    answers = {"ramen/left": {"gaussians": LEFT}}
    result = evaluate("ref-lerf", root, root, "--splat", root.parent / "desk.ply", answers=answers)
    assert result["records"][0]["ious"] == {"frame_00006": 1}


def test_lerf_zero_target_queries(evaluate, root, splat):
    label_lerf(root / "desk", "gt_mask", {2: {"a cat": mask(), "a dog": mask()}})
    answers = {"desk/a cat": {"gaussians": []}, "desk/a dog": {"gaussians": LEFT}}
    result = evaluate("gr-lerf", root, root, *splat, answers=answers)
    assert [(record["text"], record["iou"]) for record in result["records"]] == [("a dog", 0), ("a cat", 1)]
    assert result["false_positives"]["share"] == 0.5


def test_soft_weights_count_above_a_half(evaluate, root, splat):
    label_lerf(root / "desk", "gt_mask", {2: {"both": mask((10, 30), (50, 70))}})
    weights = dict.fromkeys(LEFT, 0.6) | dict.fromkeys(RIGHT, 0.4)
    assert evaluate("gr-lerf", root, root, *splat, answers={"desk/both": {"weights": weights}})["miou"] == 0.5


def test_the_rest_of_the_map_hides_an_answer(evaluate, root, splat):
    front = squares()
    behind = Gaussians(**front[:400].arrays() | {"means": front.means[:400] * 2})
    write_splat(Gaussians.concatenate([front, behind]), root.parent / "desk.ply")
    label_lerf(root / "desk", "gt_mask", {2: {"left": mask((10, 30))}})
    answers = {"desk/left": {"gaussians": list(range(800, 1200))}}
    assert evaluate("gr-lerf", root, root, *splat, answers=answers)["miou"] == 0


def test_indices_are_the_splat_files_even_past_a_dropped_gaussian(evaluate, root, splat):
    gaussians = squares()
    gaussians.means[:400] = np.nan
    gaussians.colors[600:] = 0.3
    for image in (root / "desk/images").iterdir():
        put(image, np.vstack([PHOTOGRAPH[:20], PHOTOGRAPH[20:] // 2]))
    write_splat(gaussians, root.parent / "desk.ply")
    label_lerf(root / "desk", "gt_mask", {2: {"right": mask((50, 70))}})
    assert evaluate("gr-lerf", root, root, *splat, answers={"desk/right": {"gaussians": [0, *RIGHT]}})["miou"] == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"gaussians": [800]}, "there are 800"),
        ({"gaussians": [-1]}, "greater than or equal to 0"),
        ({"gaussians": [True, False]}, "valid integer"),
        ({"weights": {"3": 2}}, "less than or equal to 1"),
        ({"gaussians": [1], "vertices": [1]}, "more than one of"),
        ({"gausians": [1]}, "none of"),
        ({"vertices": [1]}, "no mesh"),
    ],
)
def test_a_bad_answer_is_named(evaluate, root, splat, answer, message):
    label_lerf(root / "desk", "gt_mask", {2: {"left": mask((10, 30))}})
    with pytest.raises(BadInputError, match=message):
        evaluate("gr-lerf", root, root, *splat, answers={"desk/left": answer})


def test_indices_into_a_map_that_the_run_would_build_are_refused(evaluate, root):
    label_lerf(root / "desk", "gt_mask", {2: {"left": mask((10, 30))}})
    with pytest.raises(BadInputError, match="--splat"):
        evaluate("gr-lerf", root, root, answers={"desk/left": {"gaussians": LEFT}})


def label_points(root, count=800, name="desk_vh_clean_2.labels.ply"):
    """The objects are the left square's halves, 1 and 2, and the right square, 3. The labels are 5 and 1."""
    columns = [*squares().means.T, np.repeat([5, 1], 400), np.repeat([1, 2, 3], [200, 200, 400])]
    vertices = np.rec.fromarrays(columns, formats="f4,f4,f4,u2,u2", names="x,y,z,label,objectId")
    PlyData([PlyElement.describe(vertices[:count], "vertex")]).write(root / "desk" / name)


@pytest.mark.parametrize("kind", ["gaussians", "vertices"])
def test_gr_scannet(evaluate, root, splat, kind):
    label_points(root)
    asked = [("top", 1), ("two", [2, 3]), ("cat", -1), ("cat", None)]
    put(root / "gr-scannet_desk.json", {"gt_info": [{"label": [text, "x"], "gt_id": ids} for text, ids in asked]})
    answers = {"desk/top": {kind: LEFT}, "desk/two": {kind: RIGHT}, "desk/cat #2": {kind: [0]}}
    result = evaluate("gr-scannet", root, root, *splat, answers=answers)
    ious = {record["qid"]: record["iou"] for record in result["records"]}
    assert ious == {"desk/top": 200 / 400, "desk/two": 400 / 600, "desk/cat": 1, "desk/cat #2": 0}
    assert result["miou"] == pytest.approx(13 / 24)


def test_causal_scannet_goes_by_label_in_the_file_that_it_names(evaluate, root, splat):
    label_points(root, name="other.ply")
    put(root / "desk_text/a.json", {"file": "other.ply", "gt_info": [{"label": ["dark"], "gt_id": 1}]})
    put(root / "desk_text/b.json", {"file": "other.ply", "gt_info": [{"label": ["unused label"], "gt_id": 9}]})
    result = evaluate("causal-scannet", root, root, *splat, answers={"desk/dark": {"gaussians": RIGHT[:100]}})
    assert [record["iou"] for record in result["records"]] == [100 / 400, 1]


def test_scannet_demands_one_gaussian_for_each_point(evaluate, root, splat):
    label_points(root, count=700)
    put(root / "desk.json", {"gt_info": [{"label": ["top"], "gt_id": 1}]})
    with pytest.raises(BadInputError, match=r"each of the 700 points .* has 800"):
        evaluate("gr-scannet", root, root, *splat, answers={"desk/top": {"gaussians": LEFT}})


def test_the_lounge_averages_over_frames_and_then_queries(evaluate, root, splat):
    scene, names = root / "desk", [f"images/frame_{number:05}.png" for number in (1, 2, 6)]
    shutil.rmtree(scene / "sparse")
    frames = [{"file_path": name, "transform_matrix": np.diag([1, -1, -1, 1]).tolist()} for name in names]
    put(scene / "transforms.json", {"fl_x": FOCAL, "frames": frames, "test_filenames": names[1:]})
    put(root / "whole.png", mask((10, 30)))
    put(root / "half.png", mask((10, 20)))
    masks = {"a": {"frame_00002": "whole.png", "frame_00006": "half.png"}, "b": {"frame_00002": "whole.png"}}
    put(root / "queries.json", {"queries": [{"qid": q, "text": q, "role": "object", "masks": masks[q]} for q in masks]})
    result = evaluate("lounge", scene, root, *splat, answers={"a": {"gaussians": LEFT}, "b": {"gaussians": RIGHT}})
    assert result["miou"] == ((1 + 0.5) / 2 + 0) / 2
