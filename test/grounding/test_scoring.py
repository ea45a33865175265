"""Whole readings, on a scripted detector's boxes of things whose places are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import logit
from support.tagging import described

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.grounding.embedded import spatial
from splatscout_ros.grounding.embedded.calibration import Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate, Detection
from splatscout_ros.grounding.embedded.scoring import Scorer
from splatscout_ros.mapping import records
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.perception.scene import Scene
from splatscout_ros.splats.gaussians import Gaussians

CAMERA = Camera(Intrinsics(640, 480, 200, 200, 320, 240), pose.look_at((0, -2.5, 1.2), (0, 0, 0.8)))
KEYFRAME = Keyframe.encode("", 0, CAMERA, np.zeros((480, 640, 3), np.uint8), np.ones((480, 640), np.float32))
CALIBRATION = Calibration(unverified={"logit": 1.0}, verified={"logit": 1.0})


def keyframe(eye, target):
    return replace(KEYFRAME, camera=Camera(CAMERA.intrinsics, pose.look_at(eye, target)))


def block(place, size=(0.1, 0.1, 0.1), probability=0.9, view=KEYFRAME):
    points = place + np.random.default_rng(0).uniform(-0.5, 0.5, (150, 3)) * size
    seen = Detection(view, Box.around_points(view.camera.project(points)[0]), 0, points, np.linalg.norm(size))
    return Candidate([seen], {"logit": logit(probability)})


MUGS = {
    "left": block((-0.25, 0, 0.77)),
    "right": block((0.7, 0, 0.77)),
    "under": block((0.3, 0, 0.05)),
    "over": block((0, 0, 1.6)),
    "far": block((3, 0, 0.77)),
}
HANDLES = {f"h{row}": block((-2, -0.02, 0.8 - 0.2 * row), (0.12, 0.02, 0.02)) for row in range(5)}
ROOM = {
    "mug": [*MUGS.values()],
    "handle": [*HANDLES.values()],
    "drawer": [block((-2, 0, 0.4), (0.5, 0.01, 1.0))],
    "table": [block((0, 0, 0.7), (1.6, 0.8, 0.04))],
    "sink": [block((0, 0, 0.8), (0.2, 0.2, 0.16))],
    "lamp": [block((1.0, 0, 0.8))],
    "bicycle": [block((1, 1, 0.3), probability=0.002)],
    "kettle": [],
}


def verdict(sentence, robot=CAMERA.body, **others):
    return Scorer(CALIBRATION, robot, lambda place, candidate: 0.0, ROOM | others).verdict(described(sentence))


def answer(sentence, **options):
    found, names = verdict(sentence, **options), {each: name for name, each in (MUGS | HANDLES).items()}
    return " ".join(sorted(map(names.get, found.answer))) if found.probability >= CALIBRATION.threshold else ""


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("the mugs on the table", "left right"),
        ("the mug under the table", "under"),
        ("the mug above the sink", "over"),
        ("the mug nearest the sink", "left"),
        ("the mug farthest from the sink", "far"),
        ("the mug next to the lamp and on the table", "right"),
        ("the mug left of the sink", "left"),
        ("the mug between the sink and the lamp", "right"),
        ("the leftmost mug", "left"),
        ("the top handle", "h0"),
        ("the second handle from the top", "h1"),
        ("the middle handle", "h2"),
        ("the handle of the bottom drawer", "h4"),
        ("the mug on my left", "left"),
    ],
)
def test_relations_and_ranks_choose(sentence, expected):
    assert answer(sentence) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "the kettle",
        "the bicycle",
        "the mug next to the kettle",
        "the mug nearest the bicycle",
        "the sixth handle from the top",
        "the handle of the table",
        "the mug on the floor",
        "the two sinks",
    ],
)
def test_no_condition_is_dropped(sentence):
    assert verdict(sentence).probability < CALIBRATION.threshold


def test_the_means_one_and_a_means_any():
    assert not answer("the mug")
    assert not answer("the mug on the table")
    assert answer("a mug on the table") in ("left", "right")


def test_a_poor_match_is_not_answered_for_want_of_a_better():
    assert verdict("the mug", mug=[block((0, 0, 1), probability=0.15)]).probability < CALIBRATION.threshold


def test_a_close_call_is_not_answered():
    assert not answer("the mug nearest the sink", mug=[MUGS["left"], block((0.25, 0, 0.77))])


def test_the_robot_is_where_the_goal_says():
    assert answer("the mug nearest the robot", robot=pose.look_at((3.5, 0, 0.8), (0, 0, 0.8))) == "far"


def test_two_boxes_of_one_thing_are_one_answer():
    assert answer("the mug", mug=[MUGS["left"], block((-0.24, 0, 0.78), (0.12, 0.1, 0.12), 0.8)]) == "left"


def test_a_box_at_the_depth_of_what_stands_before_it_is_no_second_thing():
    mug = block((0, 0.4, 0.74), probability=0.88, view=keyframe((0.8, 0.4, 1.2), (0, 0.4, 0.74)))
    on_its_ray, aside = block((0, 0, 0.8)), block((0.5, 0, 0.8))
    found = verdict("the mug", mug=[on_its_ray, mug])
    assert found.answer == [mug]
    assert found.probability > CALIBRATION.threshold > verdict("the mug", mug=[aside, mug]).probability


@pytest.mark.parametrize("measured", [0.2, 1.0])
def test_a_box_with_little_depth_may_be_of_a_thing_far_behind(measured):
    eye, near = CAMERA.position, np.array([0, 0, 0.8])
    behind = eye + 1.8 * (near - eye)
    sofa = block(behind, (0.9, 0.9, 0.9), view=keyframe(behind + np.array([2, 0, 0.4]), behind))
    ghost = block(near, (0.5, 0.5, 0.5))
    ghost.detections = [replace(ghost.detections[0], measured=measured)]
    assert (verdict("the sofa", sofa=[ghost, sofa]).probability > CALIBRATION.threshold) == (measured < 1)


def test_surroundings_tell_apart_the_parts_in_a_loose_box():
    own, other = (block((x, -0.02, 0.5), (0.12, 0.02, 0.02)) for x in (-0.2, 0.3))
    pools = {"handle": [other, own], "dishwasher": [block((0, 0, 0.4), (1, 0.01, 0.7))]}
    assert verdict("the handle of the dishwasher", **pools).probability < CALIBRATION.threshold
    for handle, likeness in ((own, 0.9), (other, 0.1)):
        handle.is_verified, handle.surroundings = True, {"dishwasher": (1, likeness)}
    found = verdict("the handle of the dishwasher", **pools)
    assert found.answer == [own]
    assert found.probability > CALIBRATION.threshold


def test_a_condition_that_many_parts_of_the_whole_meet_is_taken_to_be_about_the_part():
    handles = [block((x, -0.02, 0.5), (0.12, 0.02, 0.02)) for x in (-1.2, -0.6, 0, 0.6, 1.2)]
    found = verdict(
        "the handle of the cabinet under the sink", handle=handles, cabinet=[block((0, 0, 0.4), (3, 0.01, 0.7))]
    )
    assert found.answer == [handles[2]]
    assert found.probability > CALIBRATION.threshold


def test_the_handles_of_other_things_do_not_outweigh_that_of_a_sure_whole():
    others = [block((x, 1, 1.5), (0.1, 0.02, 0.02)) for x in np.arange(-2, 2, 0.4)]
    own = block((0.03, 0, 0.8), (0.02, 0.02, 0.06), 0.7)
    found = verdict("the handle of the mug", handle=[own, *others], mug=[block((0, 0, 0.8), probability=0.98)])
    assert found.answer == [own]
    assert found.probability > CALIBRATION.threshold


def test_things_on_opposite_sides_of_a_room_have_no_left_and_right():
    places = (1, 1.5, 0.8), (0, -1.5, 0.8)
    mugs = [block(place, view=keyframe((0, 0, 1.2), place)) for place in places]
    assert verdict("the right mug", mug=mugs).probability < CALIBRATION.threshold
    assert verdict("the left mug", mug=mugs).probability < CALIBRATION.threshold


def test_a_corner_takes_two_walls():
    grid = np.mgrid[0:3:0.03, 0:2:0.03].reshape(2, -1).T
    means = np.concatenate([np.insert(grid, 0, 0, axis=1), np.insert(grid, 1, 0, axis=1)])
    turns = Rotation.from_rotvec([(0, np.pi / 2, 0), (-np.pi / 2, 0, 0)]).as_quat().repeat(len(grid), axis=0)
    ones = np.ones_like(means)
    walls = Gaussians(means, turns, 0.02 * ones[:, :2], ones[:, 0], ones, np.arange(len(means)))
    scene = Scene(MapSnapshot("map").holding(records.from_gaussians(walls, 0), ()), None)
    corner, wall, middle, outside = (
        spatial.is_at("corner", block((x, y, 0.8)), scene) for x, y in [(0.3, 0.3), (0.3, 2), (2, 2), (-0.3, -0.3)]
    )
    assert corner > 0.8
    assert max(wall, middle, outside) < 0.05


def test_a_mug_in_another_room_is_not_the_nearest():
    assert verdict("the mug nearest the sink", mug=[block((16, 0, 0.8))]).probability < 0.1


def test_the_landmark_is_verified_along_with_the_answer():
    influence = verdict("the mug above the sink").influence
    assert influence[ROOM["sink"][0]] == influence[MUGS["over"]] == 1 > 20 * influence[MUGS["far"]]
