from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.scripted import ColorSegmenter, painted, scripted_scout

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask, iou
from splatscout_ros.objects.identity import Surface, likeness
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.lifting import outlines, surfaces, votes
from splatscout_ros.perception.lifting.lifter import VotingLifter
from splatscout_ros.perception.lifting.propagation import MaskPropagator
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.splats import threads
from splatscout_ros.splats.cpu.raster import CpuRaster


def scene_of(frames):
    return Scene(scripted_scout(frames=frames).snapshot(), CpuRaster)


@pytest.fixture(scope="module")
def scene():
    return scene_of(room.frames())


def masks_of(scene, color, keyframes=None):
    masks = []
    for keyframe in keyframes or scene.keyframes[1::2]:
        crop = Crop.around(keyframe, Box.around_mask(painted(keyframe.color(), color)))
        masks.append(Mask(crop, painted(crop.color(), color)))
    return masks


def score(scene, selection, color, blocks=None):
    camera = room.cameras(5)[1].resized(640, 480)
    return iou(scene.draw(selection, camera), painted(room.shoot(camera, blocks or room.furniture())[0], color))


def on_the_drawer(selection):
    """The share of a handle's Gaussians that lie on the face behind it, away from its posts."""
    x, y, _ = selection.gaussians.means.T
    return np.mean((y > 0.79) & (np.abs(x) < 0.05))


@pytest.mark.parametrize(("color", "least"), [(room.RED, 0.8), (room.GREEN, 0.9)])
def test_true_masks_give_the_thing_in_a_new_view(scene, color, least):
    assert score(scene, VotingLifter()(scene, masks_of(scene, color)), color) > least


def test_a_bad_mask_and_a_wrong_pose_do_not_spoil_it(scene):
    masks = masks_of(scene, room.RED, scene.keyframes[1:7])
    masks[0] = replace(masks[0], pixels=np.ones_like(masks[0].pixels))
    masks[1] = replace(masks[1], pixels=np.roll(masks[1].pixels, 6, axis=0))
    selection = VotingLifter()(scene, masks)
    assert score(scene, selection, room.RED) > 0.75
    assert on_the_drawer(selection) < 0.01


def test_an_occluder_takes_nothing_away_and_is_not_taken():
    blocks = [*room.furniture(), room.block((0, 0.6, 0.5), (0.03, 0.03, 1), (90, 90, 90))]
    scene = scene_of(room.frames(blocks=blocks))
    selection = VotingLifter()(scene, masks_of(scene, room.RED))
    assert selection.gaussians.means[:, 1].min() > 0.74
    assert score(scene, selection, room.RED, blocks) > 0.7


def test_an_empty_mask_lifts_nothing(scene):
    mask = masks_of(scene, room.RED)[0]
    assert len(VotingLifter()(scene, [replace(mask, pixels=mask.pixels & False)] * 2).gaussians) == 0


def test_a_painted_edge_is_kept_to_and_the_selection_can_be_recovered(scene):
    masks = []
    for keyframe in scene.keyframes[2:5]:
        crop = Crop.whole(keyframe)
        x, y, z = np.moveaxis(crop.camera.unproject(crop.camera.intrinsics.pixel_centres(), crop.depth), -1, 0)
        masks.append(Mask(crop, (np.hypot(x - 0.17, z - 0.5) < 0.05) & (y < 0.81)))
    selection = VotingLifter()(scene, masks)
    assert len(selection.rows) > 20
    assert np.hypot(*(selection.gaussians.means[:, ::2] - (0.17, 0.5)).T).max() < 0.055
    recovered = Selection.of_union(scene.gaussians, [selection.gaussians])
    np.testing.assert_array_equal(recovered.rows, selection.rows)
    np.testing.assert_array_equal(recovered.gaussians.means, selection.gaussians.means)


def test_threads_do_not_change_the_answer(scene, monkeypatch):
    masks = masks_of(scene, room.GREEN)
    monkeypatch.setattr(threads, "WORKERS", 1)
    alone = VotingLifter()(scene, masks)
    monkeypatch.setattr(threads, "WORKERS", 7)
    monkeypatch.setattr(votes, "THREADED_SUMS_FROM", 0)
    for module in (votes, surfaces, outlines):
        monkeypatch.setattr(module, "THREADED_FROM", 0)
    shared = VotingLifter()(scene, masks)
    np.testing.assert_array_equal(shared.rows, alone.rows)
    np.testing.assert_allclose(shared.gaussians.means, alone.gaussians.means, atol=1e-6)


def test_rows_out_of_view_are_not_shown(scene):
    crops = [mask.crop for mask in masks_of(scene, room.RED)]
    rows, expected = np.arange(0, len(scene.gaussians), 3), np.zeros((2, len(crops), len(scene.gaussians)))
    for view, sight in enumerate(map(scene.sight, crops)):
        expected[:, view, sight.raster.rows] = sight.weight, sight.visibility
    np.testing.assert_array_equal(scene.shown(crops, rows), expected[..., rows])
    assert scene.shown(crops, rows[:0]).shape == (2, len(crops), 0)


def test_the_tally_sums_up_the_views(scene):
    masks, rng = masks_of(scene, room.RED), np.random.default_rng(0)
    points = scene.gaussians.means[scene.near(room.HANDLE_CENTRE[None], 0.3)]
    cast = votes.Votes.cast(masks, points, rng.uniform(-0.3, 1, (len(masks), len(points))).clip(0))
    distance, weight, measured, tally = np.nan_to_num(cast.distance), cast.weight, cast.measured, cast.tally
    assert np.isnan(cast.distance).any()
    expected = votes.Tally(
        total=weight.sum(axis=0),
        balance=np.average((distance / votes.OUTLINE_DOUBT).clip(-1, 1), 0, weight + 1e-20) * weight.any(axis=0),
        is_deep=((distance > votes.OUTLINE_DOUBT) & (weight > votes.LEAST_WEIGHT)).any(axis=0),
        sightings=((distance > 0) & (weight > 0)).sum(axis=0),
        confirmations=((distance > 0) & measured).sum(axis=0),
        outside=np.max(-distance, axis=0, initial=0),
        measured_outside=np.max(-distance * measured, axis=0, initial=0),
    )
    np.testing.assert_allclose(tally, expected, atol=1e-5)


def test_a_part_is_confined_to_its_parent(scene):
    propagator = MaskPropagator(scene, Navigator(scene.keyframes), ColorSegmenter(), VotingLifter(), lambda: None)
    handle, cube = (propagator.lift("", masks_of(scene, color)) for color in (room.RED, room.GREEN))
    keyframe = scene.keyframes[3]
    box = Box.around_mask(painted(keyframe.color(), room.RED))
    assert propagator.segment(keyframe, box, handle).area > 500
    assert propagator.segment(keyframe, box, cube) is None


def test_views_are_added_only_while_they_surprise(scene):
    propagator = MaskPropagator(scene, Navigator(scene.keyframes), ColorSegmenter(), VotingLifter(), lambda: None)
    seed = propagator.lift("", masks_of(scene, room.GREEN)[:1])
    early, late = propagator.propagate(seed, 6, enough=0.7), propagator.propagate(seed, 6)
    assert (len(early.masks), len(late.masks)) == (3, 6)
    np.testing.assert_allclose(early.centre, late.centre, atol=0.005)


def test_what_a_polished_thing_mirrors_is_not_part_of_it():
    frame = room.frames()[4]
    mirroring = painted(frame.color, room.GREEN)
    mirroring[: int(np.percentile(np.nonzero(mirroring)[0], 70))] = False
    scene = scene_of([replace(frame, depth=frame.depth + np.float32(0.25) * mirroring)])
    cube = VotingLifter()(scene, masks_of(scene, room.GREEN, scene.keyframes))
    assert len(cube.gaussians) > 50
    assert np.abs(cube.gaussians.means - room.CUBE_CENTRE).max() < 0.05


def test_surface_strewn_behind_a_thing_makes_it_unusable(scene):
    propagator = MaskPropagator(scene, Navigator(scene.keyframes), ColorSegmenter(), VotingLifter(), lambda: None)
    handle, cube = (propagator.lift("", masks_of(scene, color)) for color in (room.RED, room.GREEN))
    wall = scene.near(np.array([[0.5, 1.3, 0.3]]), 0.1)
    strewn = replace(cube, selection=Selection.of_rows(scene.gaussians, np.union1d(cube.selection.rows, wall)))
    assert geometry_fault(cube) == geometry_fault(propagator.merge([handle, cube])) == ""
    assert "scattered" in geometry_fault(strewn)


def test_a_carved_thing_overlaps_itself_and_nothing_else(scene):
    propagator = MaskPropagator(scene, Navigator(scene.keyframes), ColorSegmenter(), VotingLifter(), lambda: None)
    handle, cube = (propagator.lift("", masks_of(scene, color)) for color in (room.RED, room.GREEN))
    carved = replace(handle, selection=Selection(handle.selection.gaussians, np.zeros(0, int)))
    carved, handle, cube = map(Surface.of, (carved, handle, cube))
    assert likeness(carved, carved) == likeness(carved, handle) == likeness(handle, carved) == 1
    assert likeness(carved, cube) == 0


def test_the_navigator_covers_the_room_and_spreads_its_views(scene):
    navigator = Navigator(scene.keyframes)
    first, coverage = navigator.overview(2)
    more, full = navigator.overview(20, first)
    assert 0.4 < coverage < full == pytest.approx(1)
    assert not set(first) & set(more)
    assert scene.keyframes[3] not in navigator.neighbours(scene.keyframes[3], 3) != []
    views = navigator.views(room.HANDLE_CENTRE + np.linspace(-0.05, 0.05, 9)[:, None] * (1, 0, 0), 2)
    directions = [pose.unit(view.keyframe.camera.position - room.HANDLE_CENTRE) for view in views]
    assert directions[0] @ directions[1] < np.cos(np.radians(25))
    assert navigator.views(np.array([[0, 1.1, 0.3]]), 2) == []  # inside the cabinet
