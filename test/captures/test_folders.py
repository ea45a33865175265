"""transforms.json, COLMAP, TUM RGB-D and ScanNet folders of one analytic scene."""

import json
import math
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.folders import CAMERA, K, matrix_edit, read, save, transforms
from support.sensor_scene import (
    PERIOD,
    PINHOLE,
    SECOND,
    START,
    Sensor,
    assert_true_to_scene,
    frames,
    millimetres,
    world_from_optical,
)

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.folders.transforms_json import open_test_frames
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.sensors.lens import to_opencv
from splatscout_ros.settings.sensor import SensorSettings


def read_true(path, count=3, **settings):
    found, notes = read(path, **settings)
    assert len(found) == count
    assert all(np.diff([frame.stamp for frame in found]) > 0)
    for frame in found:
        assert_true_to_scene(frame)
    return notes


FORMS = {
    "clean": {},
    "no extension": {"edit": lambda e: e | {"file_path": "./" + e["file_path"].removesuffix(".png")}},
    "windows": {"edit": lambda e: e | {key: e[key].replace("/", "\\") for key in ("file_path", "depth_file_path")}},
    "per frame": {"top": CAMERA | {"fl_x": 1}, "edit": lambda e: e | CAMERA},
    "downscaled images": {"top": {key: 2.0 * value for key, value in CAMERA.items()}},
    "field of view": {
        "sensor": Sensor(Intrinsics(320, 240, 330.0, 330.0, 160.0, 120.0)),
        "top": {"camera_angle_x": 2 * math.atan(160 / 330)},
    },
    "distorted": {
        "sensor": Sensor(coefficients=(-0.3, 0.1, 0.01, -0.005, 0.0)),
        "top": CAMERA | {"k1": -0.3, "k2": 0.1, "p1": 0.01, "p2": -0.005},
    },
    "fisheye": {
        "sensor": Sensor(model="equidistant", coefficients=(-0.03, 0.01, 0.0, 0.0)),
        "top": CAMERA | {"camera_model": "OPENCV_FISHEYE", "k1": -0.03, "k2": 0.01},
    },
    "three rows": {"edit": matrix_edit(lambda m: m[:3])},
    "rounded": {"edit": matrix_edit(lambda m: m.round(3))},
    "scaled axes": {"edit": matrix_edit(lambda m: m * (1.1, 1.1, 1.1, 1))},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_transforms_json(tmp_path, form):
    assert read_true(transforms(tmp_path, **FORMS[form]) / "transforms.json") == ""


def test_test_frames_never_reach_mapping(tmp_path):
    test = {"test_filenames": ["./images/1"]}
    assert [f.name for f in read(transforms(tmp_path, top=CAMERA | test))[0]] == ["0", "2"]
    both = test | {"train_filenames": ["images\\1.png", "images/2.png"]}
    assert [f.name for f in read(transforms(tmp_path, top=CAMERA | both))[0]] == ["2"]
    assert [f.name for f in open_test_frames(tmp_path / "transforms.json", SensorSettings())] == ["1"]
    with pytest.raises(BadInputError, match="in a split"):
        read(transforms(tmp_path, top=CAMERA | {"test_filenames": ["1.png"]}))


def test_missing_and_damaged_images_are_counted(tmp_path):
    transforms(tmp_path, count=4)
    (tmp_path / "images/1.png").unlink()
    (tmp_path / "depth/2.png").write_bytes(b"")
    notes = read_true(tmp_path, count=2)
    assert "skipped 1: missing image" in notes
    assert "skipped 1: damaged image" in notes


def test_depth_units_and_masks(tmp_path):
    transforms(tmp_path, top=CAMERA | {"depth_unit_scale_factor": 0.0002}, edit=lambda e: e | {"mask_path": "m.png"})
    keep = np.full((240, 320), 255, np.uint8)
    keep[:20] = 0
    save(tmp_path / "m.png", keep)
    for frame in frames():
        save(tmp_path / f"depth/{frame.name}.png", millimetres(frame.depth * 5))
    read_true(tmp_path)
    np.testing.assert_array_equal(read(tmp_path)[0][0].depth > 0, keep > 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"edit": matrix_edit(lambda m: m * np.nan)}, "not finite"),
        ({"edit": matrix_edit(lambda m: m * (-1, 1, 1, 1))}, "mirrored"),
        ({"edit": matrix_edit(lambda m: m * (2, 1, 1, 1))}, "sheared"),
        ({"edit": matrix_edit(lambda m: (m + np.eye(4, k=3)).T)}, "transposed"),
        ({"edit": matrix_edit(np.ravel)}, "frame 0: transform_matrix"),
        ({"top": {}}, "neither fl_x nor camera_angle_x"),
        ({"top": CAMERA | {"w": 240, "h": 320}}, "is 320x240, but its camera is 240x320"),
        ({"top": CAMERA | {"camera_model": "EQUIRECTANGULAR"}}, "EQUIRECTANGULAR"),
        ({"top": CAMERA | {"depth_unit_scale_factor": 1}}, "implausible depth"),
    ],
)
def test_faults_in_transforms_json_are_named(tmp_path, options, words):
    with pytest.raises(BadInputError, match=words):
        read(transforms(tmp_path, count=1, **options))


def colmap(folder, sensor=PINHOLE, model="PINHOLE", extra=""):
    sparse, lines = folder / "sparse/0", []
    sparse.mkdir(parents=True)
    for number, frame in enumerate(frames(3, sensor), 1):
        save(folder / f"images/{frame.name}.png", frame.color)
        values = [*np.roll(pose.quaternion(frame.camera.camera_from_world), 1), *frame.camera.camera_from_world[:3, 3]]
        lines.append(f"{number} {' '.join(map(str, values))} 1 {frame.name}.png\n\n")
    (sparse / "images.txt").write_text("".join(lines))
    (sparse / "cameras.txt").write_text(f"1 {model} {K.width} {K.height} {K.fx} {K.fy} {K.cx} {K.cy}{extra}\n")
    (sparse / "points3D.txt").write_text("")
    return sparse


def assert_colmap_is_true(folder):
    for frame, truth in zip(read(folder)[0], frames(), strict=True):
        assert frame.depth is None
        assert_true_to_scene(replace(frame, depth=truth.depth))


@pytest.mark.parametrize(
    ("model", "sensor"),
    [
        ("OPENCV", Sensor(coefficients=(-0.3, 0.1, 0.01, -0.005))),
        ("OPENCV_FISHEYE", Sensor(model="equidistant", coefficients=(-0.03, 0.01, 0.0, 0.0))),
    ],
)
def test_colmap_text_and_binary(tmp_path, model, sensor):
    pycolmap = pytest.importorskip("pycolmap")
    sparse = colmap(tmp_path, sensor, model, "".join(f" {value}" for value in sensor.coefficients))
    assert_colmap_is_true(tmp_path)
    pycolmap.Reconstruction(sparse).write_binary(sparse)
    for text in sparse.glob("*.txt"):
        text.unlink()
    assert_colmap_is_true(sparse)
    (sparse / "images.bin").write_bytes((sparse / "images.bin").read_bytes()[:100])
    with pytest.raises(BadInputError, match="not a whole COLMAP model"):
        read(tmp_path)


@pytest.mark.parametrize("between", ["\n", "\r\n\r\n", "\n1.5 2.5 -1 3 4 7\n"])
def test_colmap_text_with_or_without_its_lines_of_points(tmp_path, between):
    path = colmap(tmp_path) / "images.txt"
    path.write_text(between.join(path.read_text().strip().split("\n\n")))
    assert_colmap_is_true(tmp_path)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    (tmp_path / "cameras.bin").touch()
    with pytest.raises(BadInputError, match=r'pip install "splatscout_ros\[datasets\]"'):
        read(tmp_path)


def tum(folder):
    """Depth comes 20 ms after colour, and poses at neither's stamps."""
    lines = {"rgb": [], "depth": [], "groundtruth": []}
    for frame in frames():
        late = frame.stamp + PERIOD // 5
        save(folder / f"rgb/{frame.name}.png", frame.color)
        save(folder / f"depth/{frame.name}.png", millimetres(PINHOLE.shoot(world_from_optical(late))[1] * 5))
        lines["rgb"].append(f"{frame.stamp / SECOND} rgb/{frame.name}.png")
        lines["depth"].append(f"{late / SECOND} depth/{frame.name}.png")
    for stamp in range(START - PERIOD, START + 4 * PERIOD, PERIOD * 7 // 10):
        truth = world_from_optical(stamp)
        lines["groundtruth"].append(" ".join(map(str, [stamp / SECOND, *truth[:3, 3], *pose.quaternion(truth)])))
    for name, rows in lines.items():
        (folder / f"{name}.txt").write_text("\n".join(["# a comment", *rows, ""]))
    (folder / "calibration.txt").write_text(f"{K.fx} {K.fy} {K.cx - 0.5} {K.cy - 0.5}")
    return folder


def test_tum(tmp_path):
    assert read_true(tum(tmp_path)) == ""
    with (tmp_path / "rgb.txt").open("a") as file:
        file.write("200.0 rgb/late.png\r\n")
    assert "skipped 1: no depth" in read_true(tmp_path)
    (tmp_path / "calibration.txt").unlink()
    with pytest.raises(BadInputError, match=r"calibration\.txt"):
        read(tmp_path)
    (tmp_path / "groundtruth.txt").write_text("100,0 0,1 0 0 0 0 0 1")
    with pytest.raises(BadInputError, match=r"groundtruth\.txt, line 1"):
        read(tmp_path)


def test_scannet(tmp_path):
    depth_sensor = Sensor(Intrinsics(240, 200, 240.0, 240.0, 121.0, 99.0))
    for folder in ("pose", "intrinsic"):
        (tmp_path / folder).mkdir()
    for kind, sensor in (("color", PINHOLE), ("depth", depth_sensor)):
        np.savetxt(tmp_path / f"intrinsic/intrinsic_{kind}.txt", pose.from_rotation(to_opencv(sensor.intrinsics), 0))
    for number, frame in zip((9, 10, 11), frames(), strict=True):
        save(tmp_path / f"color/{number}.jpg", frame.color)
        save(tmp_path / f"depth/{number}.png", millimetres(depth_sensor.shoot(frame.camera.world_from_camera)[1]))
        np.savetxt(tmp_path / f"pose/{number}.txt", frame.camera.world_from_camera)
    np.savetxt(tmp_path / "pose/11.txt", np.full((4, 4), -np.inf))
    assert "skipped 1: bad pose" in read_true(tmp_path, count=2)


def test_what_is_not_a_capture(tmp_path):
    for path, words in ((tmp_path / "absent", "No such file"), (tmp_path, "not a capture")):
        with pytest.raises(BadInputError, match=words):
            read(path)


def test_the_lounge_gives_its_training_frames_only(test_data):
    lists = json.loads((test_data / "lounge/transforms.json").read_text())
    found = [f"images/{frame.name}.jpg" for frame in open_capture(test_data / "lounge", SensorSettings())]
    assert found == lists["train_filenames"]
