from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import room
from support.scripted import painted

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.models.mask import iou
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.renderer import render


def mapped(frames, mapper=None, **settings):
    mapper = mapper or Mapper(MapSettings(**settings), MapSnapshot("map"))
    for frame in frames:
        mapper.add(frame, frame.depth)
    return mapper


def distance_to(blocks, points):
    outside = [np.abs(points - (low + high) / 2) - (high - low) / 2 for low, high, _ in blocks]
    return np.min([np.abs(np.linalg.norm(d.clip(0), axis=1) + d.max(axis=1).clip(max=0)) for d in outside], axis=0)


def near(gaussians, centre, radius):
    return gaussians[np.linalg.norm(gaussians.means - centre, axis=1) < radius]


def shot(eye, target=(0, 0.8, 0.55), number=0):
    camera = Camera(room.INTRINSICS, pose.look_at(eye, target))
    return Frame(str(number), number, camera, *room.shoot(camera, room.furniture()))


def test_the_map_lies_on_the_room_and_renders_a_new_view():
    gaussians, new = mapped(room.frames()).snapshot().gaussians, shot((0.1, 0.1, 0.8))
    assert np.percentile(distance_to(room.furniture(), gaussians.means), 90) < 0.002
    drawn = render(CpuRaster, gaussians, new.camera).depth
    assert (drawn > 0).mean() > 0.97
    assert np.median(np.abs(drawn - new.depth)) < 0.001
    assert len(np.unique(gaussians.ids)) == len(gaussians)


def test_noise_is_averaged_away_and_a_still_camera_adds_nothing():
    rng, frame = np.random.default_rng(0), room.frames()[3]
    noisy = [
        replace(frame, depth=frame.depth + rng.normal(0, 0.003, frame.depth.shape).astype("f4")) for _ in range(25)
    ]
    once, often = mapped(noisy[:1]).snapshot(), mapped(noisy).snapshot()
    errors = [np.median(distance_to(room.furniture(), each.gaussians.means)) for each in (once, often)]
    assert errors[1] < min(errors[0], 0.001)
    assert often.size < 1.5 * once.size
    assert len(often.keyframes) == 1


def jittered(frames, rng, sigma):
    for frame in frames:
        error = pose.from_rotation(Rotation.from_rotvec(rng.normal(0, sigma, 3)).as_matrix(), rng.normal(0, sigma, 3))
        yield replace(frame, camera=replace(frame.camera, world_from_camera=frame.camera.world_from_camera @ error))


@pytest.mark.parametrize("seed", range(2))
def test_jitter_is_taken_out_of_the_poses(seed):
    frames = list(jittered(room.frames(24), np.random.default_rng(seed), 0.002))
    maps = (mapped(frames, steady_poses=steady).snapshot().gaussians for steady in (False, True))
    given, steadied = (distance_to(room.furniture(), each.means).mean() for each in maps)
    assert steadied < 0.8 * given


def test_two_passes_that_disagree_meet_halfway():
    frames = room.frames(12)
    shifted = [replace(f, camera=f.camera.moved(pose.from_rotation(np.eye(3), (0, 0.012, 0)))) for f in frames]
    snapshot = mapped(frames + shifted, keep_all_frames=True).snapshot()
    assert np.percentile(distance_to(room.furniture(), snapshot.gaussians.means - (0, 0.006, 0)), 90) < 0.002


def test_noise_does_not_grow_the_map_without_end():
    rng, sweep = np.random.default_rng(0), room.frames()
    mapper = mapped(jittered(sweep * 15, rng, 0.001))
    early = mapper.snapshot().size
    assert mapped(jittered(sweep * 30, rng, 0.001), mapper).snapshot().size < 1.2 * early


def test_a_surface_at_a_grazing_angle_is_mapped_once():
    frame = shot((0, -0.6, 0.85))
    assert mapped([frame] * 20).snapshot().size < 1.1 * mapped([frame] * 2).snapshot().size


def test_points_between_two_surfaces_are_not_mapped():
    frames = [replace(frame, depth=cv2.blur(frame.depth, (2, 2))) for frame in room.frames()]
    assert (distance_to(room.furniture(), mapped(frames).snapshot().gaussians.means) > 0.03).mean() < 0.003


def test_a_close_view_replaces_coarse_gaussians():
    mapper = mapped([shot((0, -1.2, 0.6))])
    before = near(mapper.snapshot().gaussians, (0.15, 0.8, 0.55), 0.04)
    after = near(mapped([shot((0, 0.3, 0.6), number=1)], mapper).snapshot().gaussians, (0.15, 0.8, 0.55), 0.04)
    assert len(after) > 5 * len(before) > 0
    assert not np.isin(before.ids, after.ids).any()


def test_a_snapshot_does_not_change():
    mapper = mapped(room.frames(2))
    snapshot = mapper.snapshot()
    copies = [each.gaussians.read() for each in snapshot.submaps]
    mapped(room.frames(3, room.furniture(pulled=0.1), first=2), mapper)
    assert [each.gaussians.read() for each in snapshot.submaps] == copies
    assert mapper.snapshot().revision == snapshot.revision + 3


def test_a_thing_taken_away_leaves_the_map_and_the_keyframes():
    mapper = mapped(room.frames())
    assert len(near(mapper.snapshot().gaussians, np.add(room.CUBE_CENTRE, (0, 0, 0.02)), 0.055)) > 100
    snapshot = mapped(room.frames(blocks=room.furniture(cube=False), first=8)[2:6], mapper).snapshot()
    assert len(near(snapshot.gaussians, np.add(room.CUBE_CENTRE, (0, 0, 0.02)), 0.055)) == 0
    shown = np.mean([painted(frame.color, room.GREEN).sum() for frame in room.frames()])
    assert max(painted(keyframe.color(), room.GREEN).sum() for keyframe in snapshot.keyframes) < 0.05 * shown


def test_a_thing_merely_hidden_stays():
    mapper, screen = mapped(room.frames()), room.block((0, 0.6, 0.6), (0.9, 0.02, 0.6), (90, 90, 90))
    before = near(mapper.snapshot().gaussians, room.HANDLE_CENTRE, 0.09)
    after = mapped(room.frames(blocks=[*room.furniture(), screen], first=8), mapper).snapshot()
    kept, camera = after.gaussians[np.isin(after.gaussians.ids, before.ids)], room.cameras()[3]
    assert iou(*(render(CpuRaster, each, camera).alpha > 0.5 for each in (before, kept))) > 0.97


def test_a_blurred_keyframe_gives_way_to_a_sharp_one():
    sharp = room.frames()[0]
    blurred = replace(sharp, name="blurred", color=cv2.blur(sharp.color, (7, 7)))
    for frames in ([blurred, sharp], [sharp, blurred]):
        assert [keyframe.name for keyframe in mapped(frames).snapshot().keyframes] == [sharp.name]


def test_past_its_caps_the_map_loses_only_redundant_keyframes():
    frames = [*room.frames(), shot((0, 0.8, 1.2), (0, -1, 0), 99)]
    snapshot = mapped(frames, max_gaussians=8000, max_keyframes=3).snapshot()
    assert snapshot.size == pytest.approx(mapped(frames).snapshot().size, rel=0.03)
    assert len(snapshot.keyframes) == 3
    assert snapshot.keyframes[-1].name == "99"
    assert (snapshot.gaussians.means[:, 1] < -0.5).any()
    assert (render(CpuRaster, snapshot.gaussians, room.cameras()[3]).depth > 0).mean() > 0.9


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -np.inf, 0.05, 65.535])
def test_unknown_or_out_of_range_depth_neither_adds_nor_removes(value):
    mapper, frame = mapped(room.frames(2)), room.frames(2)[0]
    before = mapper.snapshot().records.tobytes()
    assert (
        mapped([replace(frame, depth=np.full_like(frame.depth, value))] * 3, mapper).snapshot().records.tobytes()
        == before
    )


def test_after_the_localiser_jumps_no_surface_is_doubled():
    frames = [replace(frame, map_from_odom=np.eye(4)) for frame in room.frames()]
    shift, mapper = pose.from_quaternion((0, 0, 0.03, 1), (0.5, 0.8, 0)), mapped(frames)
    size = mapper.snapshot().size
    snapshot = mapped([frame.moved(shift) for frame in frames[::-1]], mapper).snapshot()
    assert snapshot.size < 1.15 * size
    assert (
        np.percentile(distance_to(room.furniture(), pose.apply(pose.invert(shift), snapshot.gaussians.means)), 90)
        < 0.002
    )
    assert len(snapshot.keyframes) == 8
