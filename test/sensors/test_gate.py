"""Frames and files that must never reach a map, and must not take the machine down on the way."""

import json
import struct
import tracemalloc
import zlib
from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.folders import CAMERA, matrix_edit, read, transforms
from support.scripted import scripted_scout
from support.sensor_scene import play, traffic

from splatscout_ros.captures import Correction
from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import LONGEST_MESSAGE, BadInputError, Code
from splatscout_ros.geometry import pose
from splatscout_ros.settings import Settings

FRAME = room.frames(1)[0]


def posed(matrix):
    return replace(FRAME, camera=replace(FRAME.camera, world_from_camera=matrix))


def calibrated(**fields):
    return replace(FRAME, camera=replace(FRAME.camera, intrinsics=replace(room.INTRINSICS, **fields)))


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (posed(np.full((4, 4), np.nan)), "not finite"),
        (posed(np.eye(4)[:3]), "4x4"),
        (posed(np.diag([2.0, 2, 2, 1])), "scaled"),
        (posed(pose.from_rotation(np.eye(3), (1e30, 0, 0))), "from the origin"),
        (replace(FRAME, map_from_odom=np.zeros((4, 4))), "correction"),
        (Correction(np.full((4, 4), np.nan)), "not finite"),
        (calibrated(fx=1e-9), "focal lengths"),
        (calibrated(fx=0.9, fy=0.9), "in pixels"),
        (calibrated(fx=1e9, fy=1e9), "focal lengths"),
        (calibrated(cx=np.nan), "centre"),
        (calibrated(width=640, height=480), "its camera needs"),
        (replace(FRAME, color=FRAME.color / 255), "float64"),
        (replace(FRAME, stamp=1.5), "nanoseconds"),
        (replace(FRAME, depth=(FRAME.depth * 1000).astype(np.uint16)), "float metres"),
        (replace(FRAME, depth=FRAME.depth * 1000), "median depth"),
        (replace(FRAME, depth=FRAME.depth.T), "does not fit"),
        (replace(FRAME, depth=FRAME.depth[::80, ::80]), "under 16 pixels"),
    ],
)
def test_a_bad_frame_is_refused_and_the_map_goes_on(item, words, tmp_path):
    scout = scripted_scout(frames=[FRAME])
    before = scout.snapshot()
    with pytest.raises(BadInputError, match=words):
        scout.add(item)
    assert scout.snapshot() is before
    scout.save(tmp_path / "a.map")


def test_depth_may_be_float64_with_nan_and_infinity_for_unknown():
    blank, odd = FRAME.depth.copy(), FRAME.depth.astype(float)
    blank[:40], odd[:20], odd[20:40] = 0, np.nan, np.inf
    first, second = (scripted_scout(frames=[replace(FRAME, depth=depth)]).snapshot() for depth in (blank, odd))
    assert first.records.tobytes() == second.records.tobytes()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"edit": matrix_edit(lambda m: m + 1e30 * np.eye(4, k=3))}, "from the origin"),
        ({"top": CAMERA | {"fl_x": 1e-9, "fl_y": 1e-9}}, "bad calibration"),
    ],
)
def test_files_pass_the_same_gate(tmp_path, options, words):
    with pytest.raises(BadInputError, match=words):
        read(transforms(tmp_path, **options))


def test_topics_pass_the_same_gate():
    far = pose.from_rotation(np.eye(3), (1e30, 0, 0))
    found, stream = play([("tf_static", messages.transform(0, "earth", "map", far)), *traffic()], map_frame="earth")
    assert (found, stream.counts()["dropped: too far from the origin"]) == ([], 3)


def png(side):
    """A whole, black, 1-bit image."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes((side // 8 + 1) * side), 1),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def refusal(work):
    """The message, which must come with little memory used."""
    tracemalloc.start()
    try:
        with pytest.raises(BadInputError) as raised:
            work()
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
    return str(raised.value)


@pytest.mark.parametrize("name", ["images/0.png", "depth/0.png"])
@pytest.mark.parametrize("side", [8800, 17_600])
def test_a_huge_image_is_refused_undecoded(tmp_path, name, side):
    (transforms(tmp_path, count=1) / name).write_bytes(png(side))
    assert "sensor.max_pixels" in refusal(lambda: read(tmp_path))


def test_a_huge_image_on_a_topic_is_refused_whatever_its_camera_info_says():
    found, stream = play(traffic(1, pack_color=lambda header, _: messages.compressed(header, "png", png(8800))))
    assert (found, stream.counts()["dropped: image too large"]) == ([], 1)


def test_a_numpy_header_is_not_believed(tmp_path):
    transforms(tmp_path, count=1, edit=lambda entry: entry | {"depth_file_path": "0.npy"})
    with (tmp_path / "0.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (200_000,) * 2})
    assert "not a whole NumPy array" in refusal(lambda: read(tmp_path))


def test_deeply_nested_json_is_refused(tmp_path):
    (tmp_path / "transforms.json").write_text("[" * 500_000)
    assert "nested too deeply" in refusal(lambda: read(tmp_path))


def doubling(form):
    return "\n".join(["k0: &k0 {a: 1}", *(f"k{n + 1}: &k{n + 1} {form.format(f'*k{n}')}" for n in range(40))])


@pytest.mark.parametrize(
    "text",
    [
        "map: " + "{a: " * 5000,
        "map: &a {b: *a}",
        doubling("{{a: {0}, b: {0}}}"),
        doubling("{{<<: [{0}, {0}]}}"),
        doubling("[[[[{0}]]]]"),
    ],
    ids=["deep", "loop", "aliases", "merges", "deep by aliases"],
)
def test_yaml_that_never_ends_is_refused(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    assert "aliases are written out" in refusal(lambda: Settings.from_file(tmp_path / "a.yaml"))


def test_ordinary_yaml_aliases_are_read(tmp_path):
    (tmp_path / "a.yaml").write_text("other: &all\n  ros__parameters: {map.max_range: 3}\nsplatscout:\n  <<: *all\n")
    assert Settings.from_file(tmp_path / "a.yaml").map.max_range == 3


def test_a_message_quotes_no_escape_code_and_no_megabyte(tmp_path):
    nasty = "\x1b[2J\n" * 200_000
    (tmp_path / "a.yaml").write_text(json.dumps({"\x1b[2J\n" * 50: 1}))
    outcome = scripted_scout().refresh(nasty)
    assert outcome.code == Code.INVALID_GOAL
    for message in (outcome.message, refusal(lambda: Settings.from_file(tmp_path / "a.yaml"))):
        assert message.isprintable()
        assert len(message) <= LONGEST_MESSAGE
