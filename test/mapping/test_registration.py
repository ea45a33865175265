"""Registration on the analytic room, papered with a pattern so that colour has something to align by."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import room
from support.scripted import scripted_scout

from splatscout_ros.doctor.poses import check_frames
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.registration.alignment import IcpConfig, align
from splatscout_ros.mapping.registration.calibration import Calibration, fit_faults
from splatscout_ros.mapping.registration.nodes import Node
from splatscout_ros.mapping.registration.pyramid import build_pyramid, take_samples
from splatscout_ros.settings import Settings

COUNT, PERIOD = 40, 0.2
KEEP_ALL = Settings().updated({"map.keep_all_frames": True})
twists = st.lists(st.floats(-1, 1), min_size=6, max_size=6).map(np.array)


def path(seconds):
    eye = 0.6 * np.sin(0.9 * seconds), 0.0 + 0.15 * np.sin(1.7 * seconds), 0.9 + 0.25 * np.sin(2.3 * seconds)
    aim = 0.25 * np.sin(3.1 * seconds), 0.9, 0.5 + 0.1 * np.sin(2.7 * seconds)
    return Camera(room.INTRINSICS, pose.look_at(eye, aim, (0.6 * np.sin(1.3 * seconds), 0, 1)))


@cache
def shot(seconds):
    camera = path(seconds)
    color, depth = room.shoot(camera, room.furniture())
    points = camera.unproject(camera.intrinsics.pixel_centres(), depth)
    pattern = np.sin(points @ (41, 13, 23)) + np.sin(points @ (-17, 37, 29)) + np.sin(points @ (7, -31, 47))
    return (color * (0.7 + 0.1 * pattern[..., None])).astype(np.uint8), depth


def recording(hand_eye=(0,) * 6, gain=1.0, lag=0.0, wander=0.0):
    mount, phases = pose.from_twist(np.array(hand_eye, float)), np.arange(6)
    for number in range(COUNT):
        seconds = number * PERIOD
        reported = path(seconds).world_from_camera @ mount
        reported[:3, 3] += wander * np.sin(2 * np.pi * 2 * number / COUNT + phases[:3])
        camera = Camera(room.INTRINSICS, reported)
        yield Frame(str(number), round((1 + seconds) * 1e9), camera, shot(seconds + lag)[0], gain * shot(seconds)[1])


def errors(snapshot, lag=0.0):
    """Metres by which each keyframe misplaces the handle."""
    point = np.append(room.HANDLE_CENTRE, 1)
    cameras = [(k.camera, path(int(k.name) * PERIOD + lag)) for k in snapshot.keyframes]
    return np.array([np.linalg.norm((got.camera_from_world - true.camera_from_world) @ point) for got, true in cameras])


@given(twists, twists)
def test_twists_come_back_and_the_adjoint_changes_their_frame(twist, other):
    np.testing.assert_allclose(pose.twist(pose.from_twist(twist)), twist, atol=1e-9)
    a_from_b, small = pose.from_twist(other), 1e-5 * twist
    moved = a_from_b @ pose.from_twist(small) @ pose.invert(a_from_b)
    np.testing.assert_allclose(pose.twist(moved), pose.adjoint(a_from_b) @ small, atol=1e-8)


def test_true_poses_stay_and_no_fault_is_found():
    scout = scripted_scout(KEEP_ALL, recording())
    assert errors(scout.snapshot()).max() < 0.002
    assert scout.registration().faults == ()


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"wander": 0.012}, None),
        ({"hand_eye": (0.005, 0, 0.008, 0.006, 0, -0.008)}, "hand-eye"),
        ({"gain": np.float32(1.02)}, "too far"),
        ({"lag": -0.03}, "ms before its depth"),
    ],
)
def test_a_fault_is_taken_out_and_named(fault, named):
    scout = scripted_scout(KEEP_ALL, recording(**fault))
    snapshot, report = scout.snapshot(), scout.registration()
    assert np.median(errors(snapshot, fault.get("lag", 0))) < 0.004
    assert not any(keyframe.changed.any() for keyframe in snapshot.keyframes)
    assert report.misfit < 0.002
    assert any(named in words for words in report.faults) if named else report.given_misfit > 0.008
    points = snapshot.gaussians.means
    face = points[(np.abs(points - (0.17, 0.8, 0.56)) < (0.05, 0.03, 0.03)).all(axis=1)]
    assert np.percentile(np.abs(face[:, 1] - 0.8), 90) < 0.004


def test_a_gross_hand_eye_error_is_reported_and_shows_in_the_uncertainty():
    frames = list(recording(hand_eye=(0.04, 0, 0, 0, 0, 0)))
    assert scripted_scout(KEEP_ALL, frames).snapshot().accuracy.bias > 0.02
    assert [finding.level for finding in check_frames(frames, KEEP_ALL) if "hand-eye" in finding.detail] == ["warning"]


def test_jitter_in_the_given_poses_does_not_pass_for_a_depth_scale():
    rng, nodes = np.random.default_rng(0), []
    for number in range(200):
        true = path(number * 0.05).world_from_camera
        given = true @ pose.from_twist(np.append(np.zeros(3), rng.normal(0, 0.04, 3)))
        nodes.append(Node("", number, given, np.zeros(6), np.array([true, true])))
    assert fit_faults(Calibration(), nodes, False).depth_gain == pytest.approx(1, abs=0.002)


def test_a_loaded_map_does_not_move(tmp_path):
    frames = list(recording())
    scripted_scout(KEEP_ALL, frames[:20]).save(tmp_path / "a.map")
    scout = scripted_scout(KEEP_ALL)
    scout.load(tmp_path / "a.map")
    before = scout.snapshot().keyframes
    for frame in frames[20:]:
        scout.add(replace(frame, camera=frame.camera.moved(pose.from_rotation(np.eye(3), (0, 0.01, 0)))))
    assert scout.snapshot().keyframes[:20] == before
    assert np.median(errors(scout.snapshot())[20:]) < 0.003


@pytest.mark.parametrize("noise", [0.002, 0.006])
def test_the_depths_noise_is_measured(noise):
    rng = np.random.default_rng(0)
    frames = [replace(f, depth=f.depth + rng.normal(0, noise * f.depth**2).astype("f4")) for f in room.frames(3)]
    assert noise < scripted_scout(frames=frames).snapshot().accuracy.depth_noise < 2 * noise


def test_a_pose_that_is_not_finite_is_refused():
    [frame], scout = room.frames(1), scripted_scout()
    with pytest.raises(BadInputError, match="not finite"):
        scout.add(replace(frame, camera=frame.camera.moved(np.full((4, 4), np.nan))))
    assert scout.add(frame)


def test_the_kernels_follow_their_configuration():
    pyramid = build_pyramid(room.INTRINSICS, *shot(0.0))
    off = pose.from_rotation(np.eye(3), (0, 0, 0.02))
    arguments = take_samples(pyramid, np.eye(4)), pyramid, np.array([off, off]), np.full((2, 6), 0.05)
    assert abs(align(*arguments)[0].transform[2, 3]) < 0.002
    assert not align(*arguments, IcpConfig(same_surface=1e-6))[0].root.any()
