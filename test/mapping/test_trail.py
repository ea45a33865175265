"""Fingers that were fused before they were learnt leave nothing in the map."""

from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.fingers import fingers, sweep

from splatscout_ros.captures import open_capture
from splatscout_ros.geometry import pose
from splatscout_ros.mapping.keyframe import Label
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings


def mapped(frames, **settings):
    scout = Scout(Settings().updated(settings))
    for frame in frames:
        scout.add(frame)
    return scout


def nearest_to_cameras(snapshot, frames):
    return min(np.linalg.norm(snapshot.gaussians.means - frame.camera.position, axis=1).min() for frame in frames)


def pose_error(snapshot, frames):
    pairs = ((each.camera, frames[each.name].camera) for each in snapshot.keyframes)
    return max(max(pose.separation(first.world_from_camera, second.world_from_camera)) for first, second in pairs)


@pytest.mark.parametrize(("count", "step", "turns"), [(12, 0.06, 0), (12, 0.06, 1), (40, 0.004, 0)])
def test_fingers_leave_no_gaussians_make_no_keyframes_and_pull_no_pose(tmp_path, count, step, turns):
    shots = sweep(count, step, fingers())
    frames = {frame.name: frame.turned(turns) for frame, _ in shots}
    mapped(frames.values()).save(tmp_path / "a.map")
    snapshot, own = Scout.open(tmp_path / "a.map").snapshot(), np.rot90(shots[0][1], turns)
    clean = mapped(frame.turned(turns) for frame, _ in sweep(count, step)).snapshot()
    assert nearest_to_cameras(snapshot, frames.values()) > 0.35
    assert len(snapshot.keyframes) <= len(clean.keyframes)
    for keyframe in snapshot.keyframes:
        labels = keyframe.labels()
        np.testing.assert_array_equal(labels == Label.ROBOT, own & (labels != Label.NO_RETURN))
        assert (labels[own] == Label.ROBOT).mean() > 0.99
        assert Label.CHANGED not in labels
        for depth in (keyframe.depth(), keyframe.thumbnail):
            assert depth[depth > 0].min() > 0.35
    assert pose_error(snapshot, frames) < pose_error(clean, frames) + 0.002


def test_only_the_frames_that_showed_the_fingers_lose_anything():
    """A second camera has mapped a rod just where the first one's fingers will be."""
    place = pose.apply(sweep(1, 0.06, first=5)[0][0].camera.world_from_camera, np.array([0.05, 0.05, 0.2]))
    rod = [*room.furniture(), room.block(place, (0.015, 0.015, 0.015), room.RED)]
    earlier = replace(sweep(1, 0.06, first=5, blocks=rod, sensor="head")[0][0], name="head", stamp=0)
    scout = mapped([earlier])
    before = scout.snapshot().gaussians
    on_rod = before.ids[np.linalg.norm(before.means - place, axis=1) < 0.02]
    for frame, _ in sweep(2, 0.06, fingers(), first=5, blocks=rod, sensor="wrist"):
        scout.add(frame)
    after = scout.snapshot()
    assert np.isin(on_rod, after.gaussians.ids).mean() > 0.5
    assert not any(keyframe.robot_png for keyframe in after.keyframes if keyframe.sensor == "head")


def test_real_fingers_leave_no_trail(test_data):
    frames = list(open_capture(test_data / "shelf", Settings().sensor))
    snapshot = mapped(frames, **{"map.min_range": 0.05}).snapshot()
    near = np.any([np.linalg.norm(snapshot.gaussians.means - f.camera.position, axis=1) < 0.15 for f in frames], axis=0)
    assert near.mean() < 0.002
    assert all((keyframe.labels() == Label.ROBOT).mean() > 0.04 for keyframe in snapshot.keyframes)
