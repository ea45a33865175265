"""Whole readings, on a scripted detector's boxes of things whose places are known."""

import numpy as np
import pytest
from scipy.special import logit

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.grounding.embedded.calibration import Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate, Detection
from splatscout_ros.grounding.embedded.scoring import Scorer
from splatscout_ros.grounding.embedded.sentence import parse
from splatscout_ros.mapping.keyframe import Keyframe

CAMERA = Camera(Intrinsics(640, 480, 200, 200, 320, 240), pose.look_at((0, -2.5, 1.2), (0, 0, 0.8)))
KEYFRAME = Keyframe.encode("", 0, CAMERA, np.zeros((480, 640, 3), np.uint8), np.ones((480, 640), np.float32))
CALIBRATION = Calibration(unverified={"logit": 1.0})


def block(place, size=(0.1, 0.1, 0.1), probability=0.9):
    points = place + np.random.default_rng(0).uniform(-0.5, 0.5, (150, 3)) * size
    seen = Detection(KEYFRAME, Box.around_points(CAMERA.project(points)[0]), 0, points, np.linalg.norm(size))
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
    return Scorer(CALIBRATION, robot, lambda place, candidate: 0.0, ROOM | others).verdict(parse(sentence))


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


def test_a_mug_in_another_room_is_not_the_nearest():
    assert verdict("the mug nearest the sink", mug=[block((16, 0, 0.8))]).probability < 0.1


def test_the_landmark_is_verified_along_with_the_answer():
    influence = verdict("the mug above the sink").influence
    assert influence[ROOM["sink"][0]] == influence[MUGS["over"]] == 1 > 20 * influence[MUGS["far"]]
