"""Captures whose frames are each sound, but which would make a wrong map."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import room
from support.folders import ROOM_CAMERA, matrix_edit, read, transforms

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.captures.capture import Notes
from splatscout_ros.captures.inspection import inspected
from splatscout_ros.captures.upright import upright_from_source
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.agreement import HALF_TURN, View
from splatscout_ros.settings.sensor import SensorSettings

FRAMES = room.frames()


def folder(path, change=lambda matrix: matrix, top=ROOM_CAMERA):
    return transforms(path, top=top, edit=matrix_edit(change), shots=FRAMES)


def assert_is_the_room(frames):
    for frame, truth in zip(frames, FRAMES, strict=True):
        np.testing.assert_allclose(frame.camera.world_from_camera, truth.camera.world_from_camera, atol=1e-6)
        np.testing.assert_allclose(frame.depth, truth.depth, atol=0.001)


def test_opencv_cameras_are_refused_until_they_are_stated(tmp_path):
    with pytest.raises(BadInputError, match=r"OpenGL and OpenCV.*sensor\.camera_axes"):
        read(folder(tmp_path, lambda matrix: matrix @ HALF_TURN))
    assert_is_the_room(read(tmp_path, camera_axes="opencv")[0])


@pytest.mark.parametrize("axis", ["y", "-y", "x", "-z"])
def test_another_up_axis_is_refused_until_it_is_stated(tmp_path, axis):
    with pytest.raises(BadInputError, match=f"sensor.up_axis={axis} "):
        read(folder(tmp_path, lambda matrix: upright_from_source(axis).T @ matrix))
    assert_is_the_room(read(tmp_path, up_axis=axis)[0])
    assert len(read(tmp_path, up_axis="z")[0]) == len(FRAMES)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pose.invert, "inverted"),
        (lambda matrix: pose.from_rotation(matrix[:3, :3], 100 * matrix[:3, 3]), "centimetres"),
        (lambda matrix: pose.from_rotation(matrix[:3, :3], 3 * matrix[:3, 3]), "frames disagree"),
    ],
)
def test_other_misread_poses_are_named(tmp_path, change, words):
    with pytest.raises(BadInputError, match=words):
        read(folder(tmp_path, change))


def test_a_wrong_unit_of_depth_is_named(tmp_path):
    write_bag((replace(frame, depth=10 * frame.depth) for frame in FRAMES), tmp_path / "bag")
    with pytest.raises(BadInputError, match=r"sensor\.depth_scale \(0\.0001 "):
        read(tmp_path / "bag")
    assert_is_the_room(read(tmp_path / "bag", depth_scale=0.0001)[0])


@pytest.mark.parametrize("step", [0.2, 0.5])
def test_a_sparse_scan_of_a_flat_table_is_not_taken_for_a_wrong_unit(tmp_path, step):
    cameras = [Camera(room.INTRINSICS, pose.from_rotation(HALF_TURN[:3, :3], (step * n, 0, 0.25))) for n in range(8)]
    noise = np.random.default_rng(0).normal(0, 0.0005, (8, 240, 320))
    frames = [replace(FRAMES[0], camera=camera, depth=0.25 + each) for camera, each in zip(cameras, noise, strict=True)]
    assert len(list(inspected(tmp_path, SensorSettings(), frames, Notes()))) == 8


def test_a_long_capture_is_refused_before_it_is_all_read(tmp_path):
    misread = (replace(frame, depth=10 * frame.depth) for frame in (FRAMES + FRAMES[-2:0:-1]) * 20)
    with pytest.raises(BadInputError, match="depth_scale"):
        list(inspected(tmp_path, SensorSettings(), misread, Notes()))
    assert len(list(misread)) > 200


def inspect(frames, up="z", gain=1.0, **settings):
    """How many frames pass, in a world whose axis `up` is up, and with depth `gain` times as far as it is."""
    turn, notes = upright_from_source(up).T, Notes()
    misread = (replace(frame, camera=frame.camera.moved(turn), depth=gain * frame.depth) for frame in frames)
    count = sum(1 for _ in inspected(Path("capture"), SensorSettings(**settings), misread, notes))
    assert notes.lines() == []
    return count


def assert_pass_however_mounted(frames):
    for turns in range(4):
        assert inspect(frame.turned(turns) for frame in frames) == len(frames)


def assert_unit_is_named(frames, gain):
    with pytest.raises(BadInputError, match=rf"sensor\.depth_scale \({0.001 / gain:g} "):
        inspect(frames, gain=gain)


def scan(blocks, *sights):
    """Small frames, each from an eye towards a target."""
    cameras = (Camera(room.INTRINSICS.resized(120, 90), pose.look_at(*sight)) for sight in sights)
    return [Frame(str(n), n, camera, *room.shoot(camera, blocks)) for n, camera in enumerate(cameras)]


def blocks_of(*centres_and_sizes):
    return [room.block(centre, size, room.BLUE) for centre, size in centres_and_sizes]


WALL = blocks_of(((0, 0.55, 1), (8, 0.1, 8)), ((0, 0.47, 1), (0.1, 0.06, 0.15)), ((0.2, 0.47, 1.1), (0.2, 0.06, 0.1)))
SHELVES = WALL[:1] + blocks_of(*(((0, 0.35, z), (2, 0.3, 0.02)) for z in (0.7, 1.05, 1.4, 1.75)))
TABLE = blocks_of(((0, 0, -0.02), (2, 2, 0.04)), ((0, 0, 0.04), (0.06, 0.06, 0.08)))
HALL = blocks_of(((0, 0, -0.05), (50, 30, 0.1)), ((0, 0, 9), (50, 30, 0.1)), ((25, 0, 4), (0.1, 30, 10)))
STEPS = np.linspace(-0.3, 0.3, 7)
SCANS = {
    "along a wall": scan(WALL, *(((x, 0, 1), (x, 0.5, 1)) for x in STEPS)),
    "aslant to a wall": scan(WALL, *(((x - 0.4, 0, 1), (x, 0.5, 1)) for x in STEPS)),
    "up at shelves": scan(SHELVES, *(((x, -0.2, 0.8), (x, 0.3, 1.2)) for x in STEPS)),
    "20 cm over a table": scan(TABLE, *(((x / 10, 0, 0.2), (x / 10, 1e-4, 0)) for x in STEPS)),
    "through a hall": scan(HALL, *(((10 * x - 15, 0, 1.5), (25, 20 * x, 1.5)) for x in STEPS)),
    "fixed in a hall": scan(HALL, ((-15, 0, 1.5), (25, 0, 1.5))),
}


@pytest.mark.parametrize("name", SCANS)
def test_scans_that_show_little_of_up_or_of_scale_pass(name):
    assert_pass_however_mounted(SCANS[name])


@pytest.mark.parametrize("gain", [0.2, 5, 10])
@pytest.mark.parametrize("name", ["along a wall", "20 cm over a table"])
def test_a_wrong_unit_is_named_from_what_stands_out_of_a_plane(name, gain):
    assert_unit_is_named(SCANS[name], gain)


def test_views_before_a_loop_closure_move_with_the_map(tmp_path):
    """Unmoved, the later views would be five times as far from the earlier ones as they are."""
    early, late = (scan(WALL, *[((x, 0, 1), (x, 0.5, 1))] * 3) for x in (0, 0.02))
    shift = pose.from_rotation(np.eye(3), (0.08, 0, 0))
    items = [*(replace(each, map_from_odom=np.eye(4)) for each in early)]
    items += [replace(each, map_from_odom=np.eye(4)).moved(shift) for each in late]
    assert len(list(inspected(tmp_path, SensorSettings(), items, Notes()))) == len(items)


@pytest.fixture(scope="module")
def real(test_data):
    """The frames of a real capture, made small."""

    def small(frame):
        camera, depth = View.of(frame, frame.depth)
        return replace(frame, camera=camera, color=np.zeros((*depth.shape, 3), np.uint8), depth=depth)

    return cache(lambda name: [small(frame) for frame in open_capture(test_data / name, SensorSettings())])


@pytest.mark.parametrize("name", ["lounge", "office", "tray", "shelf", "lab"])
def test_real_captures_pass_however_the_camera_is_mounted(test_data, name):
    frames = list(open_capture(test_data / name, SensorSettings()))
    for turns in range(4):
        turned, notes = (frame.turned(turns) for frame in frames), Notes()
        assert sum(1 for _ in inspected(test_data, SensorSettings(), turned, notes)) == len(frames)
        assert notes.lines() == []


@pytest.mark.parametrize(
    ("name", "axis"),
    [(name, axis) for name in ("office", "tray") for axis in ("y", "-y", "x")] + [("lab", "y"), ("lab", "x")],
)
def test_another_up_axis_is_noticed_from_a_camera_that_rolls_or_is_fixed(real, name, axis):
    with pytest.raises(BadInputError, match=f"sensor.up_axis={axis} "):
        inspect(real(name), axis)
    assert inspect(real(name), axis, up_axis=axis) == inspect(real(name), axis, up_axis="z") == len(real(name))


@pytest.mark.parametrize("gain", [0.1, 0.2, 5, 10])
def test_a_wrong_unit_is_named_though_the_camera_mostly_turns(real, gain):
    assert_unit_is_named(real("office"), gain)


@pytest.mark.parametrize("gain", [5, 10])
def test_a_fixed_camera_that_would_see_too_far_is_refused_until_the_unit_is_stated(real, gain):
    with pytest.raises(BadInputError, match=r"above the floor.*sensor\.depth_scale"):
        inspect(real("lab"), gain=gain)
    assert inspect(real("lab"), gain=gain, depth_scale=0.001) == len(real("lab"))
