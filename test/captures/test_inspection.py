"""Captures whose frames are each sound, but which would make a wrong map."""

from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.folders import ROOM_CAMERA, matrix_edit, read, transforms

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.agreement import HALF_TURN
from splatscout_ros.captures.bag_writer import write_bag
from splatscout_ros.captures.capture import Notes
from splatscout_ros.captures.inspection import inspected
from splatscout_ros.captures.upright import upright_from_source
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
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


@pytest.mark.parametrize("name", ["lounge", "office", "tray", "shelf", "lab"])
def test_real_captures_pass_however_the_camera_is_mounted(test_data, name):
    frames = list(open_capture(test_data / name, SensorSettings()))
    for turns in range(4):
        turned, notes = (frame.turned(turns) for frame in frames), Notes()
        assert sum(1 for _ in inspected(test_data, SensorSettings(), turned, notes)) == len(frames)
        assert notes.lines() == []
