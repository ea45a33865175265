"""The synthetic scene in ScanNet++'s layout, against the values that came with it."""

import json
import shutil
import zlib
from dataclasses import astuple

import cv2
import lz4.block
import numpy as np
import pytest

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.captures.scannetpp import ScanNetPPScene
from splatscout_ros.captures.scannetpp.depth_file import depth_frames
from splatscout_ros.errors import BadInputError
from splatscout_ros.settings.sensor import SensorSettings

for library in ("av", "trimesh", "embreex"):
    pytest.importorskip(library)

SETTINGS = SensorSettings()


@pytest.fixture
def root(test_data):
    return test_data / "scannetpp-tiny"


@pytest.fixture
def expected(root):
    return json.loads((root / "expected.json").read_text())


@pytest.fixture
def folder(root, expected, tmp_path):
    """A copy that a test may damage."""
    return shutil.copytree(root / "data" / expected["scene_id"], tmp_path / "scene", copy_function=shutil.copyfile)


def by_name(capture):
    return {frame.name: frame for frame in capture}


def assert_projects(camera, expected, kind):
    pixels, _ = camera.project(np.array([vertex["xyz"] for vertex in expected["vertices"]]))
    np.testing.assert_allclose(pixels, [vertex["pixel"][kind] for vertex in expected["vertices"]], atol=0.01)


@pytest.mark.parametrize("encoding", [None, "depth_deflate_frames.bin", "depth_deflate_stream.bin"])
def test_iphone(root, folder, expected, encoding):
    if encoding:
        shutil.copyfile(root / "depth-encodings" / encoding, folder / "iphone/depth.bin")
    capture = open_capture(folder, SETTINGS)
    found = by_name(capture)
    assert (len(found), capture.count, capture.notes, capture.depth_from_mesh) == (12, 12, [], False)
    camera = found[expected["projected_in"]["iphone"]].camera
    assert_projects(camera, expected, "iphone")
    np.testing.assert_allclose(camera.resized(256, 192).intrinsics.matrix, expected["depth_intrinsic"]["frame_000007"])
    for sample in expected["depth"]:
        assert found[sample["frame"]].depth[sample["row"], sample["column"]] * 1000 == pytest.approx(
            sample["mm"], abs=0.51
        )
    x0, y0, x1, y1 = expected["anonymised"]["frame_000005"]
    assert np.abs(found["frame_000005"].color[y0:y1, x0:x1].mean(axis=(0, 1)) - (255, 0, 255)).max() < 10
    patch = np.s_[y0 // 2 : y1 // 2, x0 // 2 : x1 // 2]
    assert not found["frame_000005"].depth[patch].any()
    assert found["frame_000004"].depth[patch].any()


@pytest.mark.parametrize("fisheye", [False, True])
def test_dslr(folder, expected, fisheye):
    official = ScanNetPPScene(folder).dslr.view("DSC00005")
    if fisheye:
        shutil.rmtree(folder / "dslr/resized_undistorted_images")
    capture = open_capture(folder, SETTINGS, "dslr")
    found = by_name(capture)
    assert list(found) == [f"DSC{number:05}" for number in (1, 2, 4, 5, 6, 7, 8, 9, 10)]
    assert capture.notes == ["skipped 1: marked is_bad (DSC00003)", "skipped 1: no pose (DSC00014)"]
    assert capture.depth_from_mesh
    frame = found[expected["projected_in"]["undistorted"]]
    assert_projects(frame.camera, expected, "undistorted")
    assert np.abs(frame.color.astype(int) - official.color).mean() < 3


def test_the_fisheye_lens_fetches_each_vertex_from_its_expected_pixel(folder, expected):
    shutil.rmtree(folder / "dslr/resized_undistorted_images")
    columns, rows = np.meshgrid(np.arange(438), np.arange(292))
    for vertex in expected["vertices"]:
        x, y = vertex["pixel"]["fisheye"]
        spot = 255 * np.exp(-((columns + 0.5 - x) ** 2 + (rows + 0.5 - y) ** 2) / 8)
        cv2.imencode(".png", spot.astype(np.uint8))[1].tofile(folder / "dslr/resized_images/DSC00005.JPG")
        seen = ScanNetPPScene(folder).dslr.view("DSC00005").color[..., 0]
        centre = [np.average(grid + 0.5, weights=seen) for grid in (columns, rows)]
        np.testing.assert_allclose(centre, vertex["pixel"]["undistorted"], atol=0.2)


def test_mesh_groups_and_true_masks(root, folder, expected):
    scene = ScanNetPPScene(folder)
    assert (len(scene.mesh.vertices), len(scene.mesh.triangles)) == (expected["n_vertices"], expected["n_faces"])
    for vertex in expected["vertices"]:
        np.testing.assert_allclose(scene.mesh.vertices[vertex["index"]], vertex["xyz"], atol=1e-6)
    not_objects = "remove", "split", "object", "structure", "unknown"
    assert [group.label for group in scene.groups.values() if group.label.lower() in not_objects] == ["SPLIT"]
    parts = json.loads((root / f"partref/anno/{expected['scene_id']}/parts.json").read_text())["parts"]
    parts = {part["part_id"]: part["vert_indices"] for part in parts}
    queries = json.loads((root / f"partref/queries/{expected['scene_id']}.json").read_text())["queries"]
    views = [(view, scene.mesh.cast(view.camera).triangles) for view in scene.test_views()]
    for query, truth in zip(queries, expected["queries"], strict=True):
        targets = [
            scene.groups[t["obj_id"]].vertices if t["kind"] == "obj" else parts[t["part_id"]] for t in query["targets"]
        ]
        inside = np.append(np.isin(scene.mesh.triangles, np.concatenate(targets)).sum(axis=1) >= 2, False)
        assert {v.name: inside[hit].sum() for v, hit in views} == pytest.approx(truth["pixels_ignoring_mask"], abs=1)
        assert {v.name: (inside[hit] & v.keep).sum() for v, hit in views} == pytest.approx(truth["pixels"], abs=1)


@pytest.mark.parametrize("stream", ["iphone", "dslr"])
def test_the_scene_as_a_bag_lies_on_its_mesh(folder, tmp_path, stream):
    count = write_bag(open_capture(folder, SETTINGS, stream), tmp_path / "bag")
    found, mesh = list(open_capture(tmp_path / "bag", SETTINGS)), ScanNetPPScene(folder).mesh
    assert len(found) == count
    for frame in found:
        truth = mesh.cast(frame.camera.resized(*frame.depth.shape[::-1])).depth
        assert np.percentile(np.abs(frame.depth - truth)[frame.depth > 0], 99) < 0.001


def test_a_path_inside_the_scene_is_read_in_the_mesh_frame(folder):
    inner = next(iter(open_capture(folder / "dslr/nerfstudio/transforms.json", SETTINGS))).camera
    whole = next(iter(open_capture(folder, SETTINGS, "dslr"))).camera
    np.testing.assert_array_equal(inner.world_from_camera, whole.world_from_camera)
    assert astuple(inner.intrinsics) == astuple(whole.intrinsics)


def test_a_still_camera_is_thinned_by_time(folder):
    path = folder / "iphone/pose_intrinsic_imu.json"
    entries = json.loads(path.read_text())
    still = entries["frame_000000"]["aligned_pose"]
    path.write_text(json.dumps({name: entry | {"aligned_pose": still} for name, entry in entries.items()}))
    assert list(by_name(open_capture(folder, SensorSettings(video_interval=0.1)))) == ["frame_000000", "frame_000006"]
    assert len(by_name(open_capture(folder, SensorSettings(video_interval=0)))) == 12


def test_truncated_depth_gives_the_frames_before_the_cut(folder):
    path = folder / "iphone/depth.bin"
    path.write_bytes(path.read_bytes()[:150_000])
    capture = open_capture(folder, SETTINGS)
    assert 4 < len(list(capture)) < 8
    assert "files end early" in " ".join(capture.notes)


@pytest.mark.parametrize("name", ["iphone/rgb.mkv", "iphone/depth.bin", "scans/mesh_aligned_0.05.ply"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_bytes(b"\xff" * 4000)
    with pytest.raises(BadInputError, match=name):
        list(open_capture(folder, SETTINGS, "iphone" if "iphone" in name else "dslr"))


@pytest.mark.parametrize("shape", [(192, 256), (480, 640)])
@pytest.mark.parametrize("dtype", ["<u2", "<f4"])
def test_framed_depth_has_the_size_of_its_blocks(tmp_path, shape, dtype):
    depth = np.random.default_rng(0).integers(500, 3000, shape).astype(dtype)
    data = depth.tobytes()
    block = lz4.block.compress(data, store_size=False) if dtype == "<u2" else zlib.compress(data)[2:-4]
    (tmp_path / "depth.bin").write_bytes((len(block).to_bytes(4, "little") + block) * 2)
    np.testing.assert_array_equal([load() for load in depth_frames(tmp_path / "depth.bin", 4 / 3)], [depth, depth])
