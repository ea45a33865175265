"""A mobile base whose odometry drifts, and whose localiser corrects, jumps and errs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import room
from support.hall import PITCH, Base, drive, off_surface, planar, sweep
from support.scripted import scripted_scout

from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import Correction
from splatscout_ros.grounding.goal import Goal, ImageBox, State

UTM = planar(412_345.6, 5_312_345.7, 30)


def handle(scout, on_progress=None):
    outcome = scout.ground("handle", on_progress)
    assert outcome.code == Code.NONE, outcome.message
    return outcome.parts[0]


def assert_mapped_at(part, true_from_map=None, within=0.005):
    true_from_map = np.eye(4) if true_from_map is None else true_from_map
    assert np.linalg.norm((true_from_map @ part.pose)[:3, 3] - room.HANDLE_BOX_CENTRE) < within


def assert_reachable(part, base):
    """By odometry alone, and by TF."""
    assert_mapped_at(part, pose.invert(base.odom_from_map) @ part.odom_from_frame)
    assert_mapped_at(part, pose.invert(base.map_from_odom @ base.odom_from_map))


def stray(scout, bay=None, beyond=0.01):
    points = scout.snapshot().gaussians.means
    return np.mean(off_surface(points if bay is None else points[np.abs(points[:, 0] - bay * PITCH) < 1.5]) > beyond)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("hall") / "hall.map"
    Base().show(scripted_scout(), sweep()).save(path)
    return path


@pytest.fixture
def restarted(saved):
    scout = scripted_scout()
    scout.load(saved)
    return scout


@pytest.mark.parametrize("seed", range(2))
def test_a_jittering_localiser_is_averaged_and_the_arm_reaches_what_the_camera_sees(seed):
    rng, base, scout = np.random.default_rng(seed), Base(), scripted_scout()

    def go_on(poses):
        for each in poses:
            base.slip(planar(0.002, 0.001, 0.05), each[:3, 3])
            base.localise(planar(*rng.normal(0, (0.02, 0.02, 0.4))))
            scout.add(base.frame(each))

    go_on([*sweep(frames=20), *sweep(frames=20)[::-1]])
    assert stray(scout, beyond=0.015) < 0.01
    assert_reachable(handle(scout, lambda step: step.state == State.LIFTING and go_on(sweep(frames=20)[:5])), base)
    go_on(drive(0, -0.4, 0.2))
    assert_mapped_at(handle(scout), within=0.015)


def test_what_was_mapped_while_the_pose_was_right_stays_put():
    base = Base()
    scout = base.show(scripted_scout(), sweep())
    for each in drive(0, 0.5, 0.25):
        if each[0, 3] > 2:
            base.slip(planar(0.025, 0.015), each[:3, 3])
            base.localise()
        scout.add(base.frame(each))
    assert_mapped_at(handle(scout))


@pytest.mark.parametrize("drift", [0.04, 0.08])
def test_drift_a_loop_closure_and_a_revisit_leave_one_surface(drift):
    base, scout = Base(), scripted_scout()
    for each in sweep(frames=16):
        scout.add(base.frame(each))
        base.slip(planar(0.8 * drift / 16, 0.6 * drift / 16), each[:3, 3])
    base.localise()
    base.show(scout, sweep(frames=16)[::-1])
    assert stray(scout) < 0.01
    assert_reachable(handle(scout), base)


def there_and_back(base, scout, bays=2):
    """With uncorrected drift, and frames only in the bays, each seen again. Gives each frame's true correction."""
    path, last = [], sweep()[0]
    for each in [each for bay in range(bays + 1) for each in (sweep(bay) + sweep(bay)[::-1]) * 2] + [sweep(-1)[-1]]:
        metres = pose.separation(last, each)[0]
        base.slip(planar(0, 0.01 * metres, 0.02 * metres), (last := each)[:3, 3])
        scout.add(frame := base.frame(each))
        path.append((frame.stamp, pose.invert(base.odom_from_map)))
    return tuple(path)


def test_a_loop_closure_is_spread_along_the_loop_and_rooms_keep_their_shape():
    base, scout = Base(), scripted_scout()
    there_and_back(base, scout)
    before = [stray(scout, bay, 0.05) for bay in (1, 2)]
    base.localise()
    scout.add(Correction(base.map_from_odom))
    assert min(before) > 0.2
    assert [stray(scout, 0), stray(scout, 1, 0.05), stray(scout, 2, 0.05)] == pytest.approx([0, 0, 0], abs=0.02)


def test_an_optimised_path_puts_each_submap_in_its_place():
    base, scout = Base(), scripted_scout()
    path = there_and_back(base, scout)
    base.localise()
    scout.add(Correction(base.map_from_odom))
    scout.add(Correction(base.map_from_odom, path))
    assert [stray(scout, bay) for bay in range(3)] == pytest.approx([0, 0, 0], abs=0.02)


def test_a_revisit_closes_the_loop_before_the_localiser_does():
    base, scout = Base(), scripted_scout()
    there_and_back(base, scout, bays=1)
    before = scout.snapshot().gaussians.means
    after = base.show(scout, sweep()[::-1]).snapshot().gaussians.means
    assert np.percentile(KDTree(before).query(after[np.abs(after[:, 0]) < 1])[0], 99) < 0.01
    assert_reachable(handle(scout), base)


def test_a_correction_leaves_distant_submaps_alone():
    base = Base()
    scout = base.show(scripted_scout(), sweep())
    for each in [*drive(0, 2), *sweep(2)]:
        base.slip(planar(0.01), each[:3, 3])
        base.localise()
        scout.add(base.frame(each))
    first = scout.snapshot().submaps[0]
    for error in (0.03, 0.3):
        base.localise(planar(error))
        base.show(scout, sweep(2)[-2:])
        assert scout.snapshot().submaps[0] is first


def test_a_goal_follows_the_pose_that_is_given_meanwhile():
    base = Base()
    base.localise(planar(2, 1, 40))
    scout = base.show(scripted_scout(), sweep())
    base.localise()
    part = handle(scout, lambda step: step.state == State.LIFTING and scout.add(Correction(base.map_from_odom)))
    assert_mapped_at(part)
    assert stray(scout) < 0.01


@pytest.mark.parametrize("wrong", [planar(1.95), planar(0, -0.8, 25), planar(50, 50), UTM])
def test_a_loaded_map_waits_for_depth_that_agrees_and_never_moves(restarted, wrong):
    base, before = Base(first=100), restarted.snapshot()
    base.localise(wrong)
    base.show(restarted, sweep()[:3])
    assert restarted.snapshot() is before
    assert "nothing is fused" in restarted.localization().fault
    part = handle(restarted)
    assert part.odom_from_frame is None
    assert restarted.ground(Goal("", image_box=ImageBox(Box(100, 100, 200, 200)))).code == Code.MAP_NOT_READY
    assert_mapped_at(part)

    base.localise()
    base.show(restarted, sweep(frames=5))
    assert restarted.snapshot().revision > before.revision
    assert not restarted.localization().fault
    np.testing.assert_array_equal(restarted.snapshot().submaps[0].world_from_submap, np.eye(4))
    assert stray(restarted) < 0.01
    assert_reachable(handle(restarted), base)


@pytest.mark.parametrize("has_odometry", [True, False])
def test_a_rough_pose_on_a_loaded_map_is_made_exact(restarted, has_odometry):
    base = Base(first=100)
    base.localise(planar(0.15, -0.15, 4))
    for frame in map(base.frame, sweep(frames=7)):
        restarted.add(frame if has_odometry else replace(frame, map_from_odom=None))
    assert restarted.snapshot().newest_stamp == frame.stamp
    assert stray(restarted) < 0.01
    assert_mapped_at(handle(restarted), pose.invert(base.map_from_odom))


def test_a_localiser_that_jumps_away_is_overruled_by_the_depth(restarted):
    base = Base(first=100)
    base.show(restarted, sweep())
    base.localise(planar(3, 0, 20))
    base.show(restarted, sweep()[::-1])
    assert stray(restarted) < 0.01
    assert_reachable(handle(restarted), base)


@pytest.mark.parametrize("frames_while_lost", [0, 4])
def test_a_kidnap_spoils_nothing(frames_while_lost):
    base = Base()
    scout, before = base.show(scripted_scout(), sweep()), sweep()[-1]
    after = sweep(3)[0] @ pose.from_twist(np.array([0, 0.3, 0, 0, 0, 0]))
    base.odom_from_map = before @ pose.invert(after)
    first = scout.snapshot()
    base.show(scout, [after, *sweep(3)][:frames_while_lost])
    assert scout.snapshot() is first
    base.localise()
    base.show(scout, [after, *sweep(3)])
    assert stray(scout, 0) < 0.01 > stray(scout, 3)
    assert_mapped_at(handle(scout))


def test_a_cover_before_a_standing_robot_is_mapped_after_a_while():
    base = Base()
    scout, frame = base.show(scripted_scout(), sweep()[:4]), base.frame(sweep()[3])
    color, depth = room.shoot(frame.camera, [room.block((0, 0.38, 0.6), (3, 0.02, 2), (90, 90, 90))])
    covered = [replace(frame, stamp=frame.stamp + s * 10**9, color=color, depth=depth) for s in (0, 1, 7)]
    assert [scout.add(each) for each in covered] == [False, False, True]


def test_a_drawer_that_is_pulled_is_not_taken_for_drift():
    base = Base()
    scout = base.show(scripted_scout(), [*sweep(), *sweep()[::-1]] * 3)
    base.show(scout, sweep(), pulled=0.1)
    assert_mapped_at(handle(scout), planar(0, 0.1))


@pytest.mark.parametrize("given", ["at once", "with a frame", "between frames"])
def test_a_map_in_utm_is_as_exact_as_any(given, tmp_path):
    base, scout, is_given_late = Base(), scripted_scout(), given != "at once"
    base.show(scout, sweep()[: 4 * is_given_late])
    base.localise(UTM)
    if given == "between frames":
        scout.add(Correction(base.map_from_odom))
    base.show(scout, sweep()[4 * is_given_late :]).save(tmp_path / "a.map")
    scout.load(tmp_path / "a.map")
    near = (part := handle(scout)).transformed(pose.invert(UTM))
    assert_mapped_at(near)
    for points in (near.cloud.points, near.gaussians.means):
        assert points.dtype == np.float32
        assert np.percentile(off_surface(points), 90) < 0.002
    assert part.cloud.points.dtype == part.gaussians.means.dtype == np.float64


def test_a_frame_too_far_from_the_rest_is_refused():
    scout, frame = scripted_scout(frames=room.frames(2)), room.frames(2)[0]
    with pytest.raises(BadInputError, match="from where the map began"):
        scout.add(frame.moved(UTM))
    assert scout.snapshot().origin == (0, 0, 0)


def test_a_view_that_the_robot_blocks_never_replaces_a_clear_one():
    clear = room.frames()[3]
    scout, arm = scripted_scout(frames=[clear]), np.zeros(clear.depth.shape, bool)
    arm[100:, 100:220] = True
    for number in range(8, 14):
        color, depth = room.shoot(clear.camera, room.furniture(cube=number % 4 < 2))
        color[arm], depth[arm] = 255, 0
        scout.add(replace(clear, name=str(number), stamp=clear.stamp + number, color=color, depth=depth, robot=arm))
    assert [each.name == clear.name for each in scout.snapshot().keyframes] == [True, False]
    np.testing.assert_allclose(handle(scout).pose[:3, 3], room.HANDLE_CENTRE, atol=0.01)  # one view shows no posts


@pytest.mark.parametrize("is_first", [True, False])
def test_a_camera_on_the_wall_keeps_its_pose_beside_one_on_the_base(is_first):
    base, scout = Base(), scripted_scout()
    fixed = replace(base.frame(sweep()[3]), sensor="wall", map_from_odom=None)
    base.odom_from_map = planar(3, 1, 70)
    base.localise()
    for frame in map(base.frame, sweep()):
        for each in (fixed, frame) if is_first else (frame, fixed):
            scout.add(replace(each, stamp=frame.stamp))
    assert stray(scout) < 0.01
    assert_reachable(handle(scout), base)


def test_a_robot_that_drives_on_without_frames_is_still_followed():
    base = Base()
    scout = base.show(scripted_scout(), sweep())
    for each in drive(0, 3):
        base.slip(planar(0.01, 0.005), each[:3, 3])
        base.localise()
        scout.add(Correction(base.map_from_odom, odom_from_camera=base.odom_from_map @ each))
    assert_mapped_at(part := handle(scout))
    assert_mapped_at(part, pose.invert(base.odom_from_map) @ part.odom_from_frame, within=0.03)


def test_a_revisit_that_shows_the_localisers_own_error_bends_no_other_room():
    base = Base()
    scout = base.show(scripted_scout(), sweep())
    for number, each in enumerate([*drive(0, 1), *sweep(1), *drive(1, 0)]):
        base.localise(planar(0, 0.01 * (-1) ** number + 0.09 * (number > 32)))
        if abs(each[0, 3] - PITCH) < 0.6:
            scout.add(base.frame(each))
        else:
            scout.add(Correction(base.map_from_odom, odom_from_camera=each))
    base.show(scout, sweep()[::-1])
    assert stray(scout, 0) < 0.01 > stray(scout, 1, beyond=0.02)
