"""The measures beyond the paper's, and the windows that make scoring quick."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import room
from support.scripted import painted, scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.evaluation.answer import Answer, Selected, region_of
from splatscout_ros.evaluation.baselines.one_frame import principal_box
from splatscout_ros.evaluation.baselines.paper_lifter import paper_lift
from splatscout_ros.evaluation.case import Query, Score, Target
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.evaluation.record import measure, place
from splatscout_ros.evaluation.report.summary import summarize
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting.lifter import VotingLifter
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.shape.axes import OrientedBox

X, Y, Z = np.eye(3)
BAR = Target(np.zeros(3), 0.07, approach=Z, long_axis=X)
KNOB = Target(np.zeros(3), 0.07, approach=Z)
seeds = st.integers(0, 10_000)


def box(position=(0, 0, 0), turn=(0, 0, 0), size=(0.14, 0.02, 0.03), approach=True, long_axis=True):
    rotation = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    return OrientedBox(pose.from_rotation(rotation, position), np.array(size), approach, long_axis)


@pytest.fixture(scope="module")
def scene():
    scout = scripted_scout(frames=room.frames(3))
    return Scene(scout.snapshot(), scout.tools.renderer)


def test_errors_are_in_millimetres_and_degrees():
    (placement,) = place([BAR], [box((0.003, 0.004, 0), turn=(0, 7, 0))])
    errors = placement.centre_mm, placement.approach_degrees, placement.long_axis_degrees
    assert errors == pytest.approx((5, 7, 7))


@pytest.mark.parametrize(
    ("target", "found", "usable"),
    [
        (BAR, box(turn=(0, 0, 180)), True),
        (BAR, box(turn=(180, 0, 0)), False),
        (BAR, box(turn=(0, 0, 11)), False),
        (BAR, box((0.011, 0, 0)), False),
        (BAR, box(long_axis=False), False),
        (KNOB, box(turn=(0, 0, 45), long_axis=False), True),
        (KNOB, box(approach=False), False),
    ],
)
def test_a_usable_grip(target, found, usable):
    assert place([target], [found])[0].usable == usable


def test_each_box_serves_one_target():
    targets = [BAR, Target(Y, 0.07, Z), Target(2 * Y, 0.07, Z)]
    placements = place(targets, [box((0, 2.001, 0)), box((0.002, 0, 0))])
    assert [each.centre_mm for each in placements] == [pytest.approx(2), None, pytest.approx(1)]


def record(code=Code.NONE, boxes=(), iou=0.1, role="part_target", depthless=False):
    query = Query("q", "text", role, () if role == "absent" else (BAR,), depthless)
    answer = Answer(code, boxes=boxes, costs={"steps": 2})
    return measure("ours", "room", query, answer, Score({} if iou is None else {"frame": iou}))


@pytest.mark.parametrize(
    ("boxes", "iou", "right"),
    [
        ((), 0.25, True),
        ((box((0.03, 0, 0)),), 0.1, True),
        ((box((0.04, 0, 0)),), 0.1, False),
        ((box(size=(0.5, 0.2, 0.02)),), 0.1, False),
        ((box(), box(Y)), 0.1, False),
    ],
    ids=["by IoU", "by centre", "beside it", "the drawer for its handle", "one too many"],
)
def test_the_right_instance(boxes, iou, right):
    assert record(boxes=boxes, iou=iou).right is right


def test_a_summary_by_hand():
    figures = summarize(
        [
            record(boxes=(box((0.002, 0, 0)),), iou=0.5),
            record(boxes=(box(Y),), iou=0),
            record(Code.NOT_FOUND, iou=0),
            record(Code.POOR_GEOMETRY, iou=0, depthless=True),
            record(role="absent", iou=None),
            record(Code.NOT_FOUND, role="absent", iou=None),
        ],
        by_frame=False,
    )
    assert [figures[name] for name in ("queries", "miou", "acc50", "right_instance")] == [4, 0.125, 0.25, 0.25]
    assert figures["with_depth"]["miou"] == pytest.approx(0.5 / 3)
    assert figures["wrong_successes"] == {"count": 2, "of": 3, "share": 2 / 3}
    assert figures["false_positives"]["share"] == 0.5
    assert figures["depthless"] == {"POOR_GEOMETRY": 1}
    assert [figures["grips"][name] for name in ("count", "answered", "usable")] == [3, 2, 1 / 3]
    assert figures["grips"]["centre_mm"]["median"] == pytest.approx(501)


@given(seeds)
def test_patches_score_as_whole_masks_do(seed):
    rng, masks = np.random.default_rng(seed), np.zeros((2, 12, 16), bool)
    for mask in masks:
        top, left = rng.integers(0, 10, 2)
        window = mask[top : top + rng.integers(1, 9), left : left + rng.integers(1, 9)]
        window[:] = rng.random(window.shape) < 0.7
    first, second = map(Patch.tight, masks)
    assert (first.within(Box(0, 0, 16, 12)) == masks[0]).all()
    assert first.iou(second) == (masks.all(axis=0).sum() / masks.any(axis=0).sum() if masks.any() else 1)


@given(seed=seeds)
def test_a_window_draws_what_the_whole_image_does(scene, seed):
    rng = np.random.default_rng(seed)
    selection = Selection.of_rows(scene.gaussians, scene.near(room.HANDLE_CENTRE[None], rng.uniform(0.03, 0.2)))
    eye = room.HANDLE_CENTRE + rng.uniform((-0.4, -0.6, -0.2), (0.4, -0.05, 0.3))
    camera = Camera(room.INTRINSICS, pose.look_at(eye, room.HANDLE_CENTRE + rng.normal(0, 0.15, 3))).resized(80, 60)
    windowed = Selected(scene, selection).seen(camera).within(camera.intrinsics.box)
    assert np.count_nonzero(windowed != scene.draw(selection, camera)) <= 1


def test_a_parts_gaussians_score_as_the_lifters_own_selection_does(scene):
    crops = [Crop.whole(keyframe) for keyframe in scene.keyframes]
    selection = VotingLifter()(scene, [Mask(crop, painted(crop.color(), room.RED)) for crop in crops])
    camera = room.cameras()[2]
    recovered = region_of(scene, [selection.gaussians]).seen(camera)
    assert recovered.area > 300
    assert recovered.iou(Patch.tight(scene.draw(selection, camera))) > 0.995


def test_a_gaussian_that_two_parts_share_counts_once(scene):
    region = region_of(scene, [scene.gaussians[:2], scene.gaussians[1:3]])
    assert len(region.points) == 3
    assert region.rows.tolist() == [0, 1, 2]


def test_the_papers_rule_needs_most_weight_inside_and_two_masks(scene):
    def mask_of(keyframe, *colors):
        crop = Crop.whole(keyframe)
        return Mask(crop, np.any([painted(crop.color(), color) for color in colors], axis=0))

    def lifted(*masks):
        means = paper_lift(scene, masks).gaussians.means
        return [(np.abs(means - centre).max(axis=1) < 0.09).any() for centre in (room.HANDLE_CENTRE, room.CUBE_CENTRE)]

    both = [mask_of(keyframe, room.RED, room.GREEN) for keyframe in scene.keyframes]
    assert lifted(both[0]) == lifted(*both) == [True, True]
    assert lifted(both[0], mask_of(scene.keyframes[1], room.RED)) == [True, False]


def test_principal_axes():
    points = np.mgrid[0:0.1:11j, 0:0.03:4j, 0:0.01:2j].reshape(3, -1).T
    found = principal_box(points, np.array([0.05, 1, 0.2]))
    assert found.pose[:3, 3] == pytest.approx([0.05, 0.015, 0.005])
    assert found.pose[:3, 2] == pytest.approx(-Y)
    assert found.size == pytest.approx([0.1, 0.01, 0.03])
