"""Pulls and their fronts in an analytic run of furniture, with scripted boxes in place of a detector's."""

from dataclasses import replace

import numpy as np
import pytest
from support import fronts as furniture
from support.tagging import described

from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded import colors, fronts
from splatscout_ros.grounding.embedded.calibration import Calibration
from splatscout_ros.grounding.embedded.candidates import Candidate, Detection
from splatscout_ros.grounding.embedded.pulls import pulls_about
from splatscout_ros.grounding.embedded.scoring import Scorer
from splatscout_ros.tools.map_tools import MapTools

CALIBRATION = Calibration(unverified={"logit": 1.0})


def boxed(block):
    points, _, view = furniture.seen(block)
    box = Box.around_points(view.camera.project(points)[0])
    return Detection(view, box, 0, points, float(np.linalg.norm(block[1] - block[0])))


def revised(sentence, *candidates):
    found = fronts.with_pulls(described(sentence), candidates, [], MapTools(furniture.scene(), None, 1))
    for each in found:
        each.evidence = {"logit": -3}
    return found


def at(name, candidates):
    centre = np.mean(furniture.pull(name)[:2], axis=0)
    [found] = [each for each in candidates if np.linalg.norm(each.centre - centre) < 0.03]
    return found


def outlined(candidate):
    candidate.front = fronts.front_of(candidate.pull.points, candidate.clearest, furniture.scene())
    return candidate


def test_two_pulls_that_boxes_mixed_are_parted():
    mixed = Candidate([boxed(furniture.pull(name)) for name in ("left door", "right door")])
    found = revised("the knob of the door", mixed)
    bar, knob = at("left door", found), at("right door", found)
    assert len(bar.detections) == len(knob.detections) == 1
    assert knob.by_shape > CALIBRATION.threshold
    assert bar.by_shape == 0


def test_a_pull_that_has_no_box_is_found_but_is_less_sure():
    found = revised("the handle of the door", Candidate([boxed(furniture.pull("right door"))]))
    assert 0 < at("left door", found).by_shape < CALIBRATION.threshold


def test_a_shape_does_not_vouch_for_an_adjective():
    assert (
        at("drawer", revised("the wooden handle of the drawer", Candidate([boxed(furniture.pull("drawer"))]))).by_shape
        == 0
    )


def test_the_handle_of_a_loose_thing_is_left_to_the_detector():
    handle = Candidate([boxed(furniture.JUG_HANDLE)])
    [found] = [each for each in revised("the handle of the jug", handle) if each.detections == handle.detections]
    assert not found.pull


def test_rough_depth_shows_no_pulls():
    seen = boxed(furniture.pull("drawer"))
    rough = replace(seen.keyframe, accuracy=replace(seen.keyframe.accuracy, misfit=0.02))
    assert pulls_about([(seen.centre, seen.keyframe)], furniture.scene())
    assert not pulls_about([(seen.centre, rough)], furniture.scene())


@pytest.fixture(scope="module")
def handles():
    names = "drawer", "left door", "front leaf"
    found = revised("the handle of the door", *(Candidate([boxed(furniture.pull(name))]) for name in names))
    return {name: outlined(at(name, found)) for name in names}


@pytest.mark.parametrize(
    ("whole", "fitting"),
    [
        ("drawer", {"drawer"}),
        ("grey door", {"left door", "front leaf"}),
        ("door of the turquoise cabinet", set()),
        ("cabinet", {"drawer", "left door", "front leaf"}),
    ],
)
def test_a_front_must_have_the_named_kind_and_colour(handles, whole, fitting):
    thing = described(f"the handle of the {whole}")
    assert {name for name, each in handles.items() if fronts.fit(thing, each) > 0.5} == fitting


def test_a_loose_box_holds_its_neighbours_handle_but_not_its_door(handles):
    grid = np.mgrid[0.8:1.4:0.05, 0:0.01, 0.1:0.85:0.05].reshape(3, -1).T
    view = handles["left door"].clearest.keyframe
    whole = Candidate([Detection(view, Box.around_points(view.camera.project(grid)[0]), 0, grid, 0.95)], {"logit": 3})

    def score(handle):
        scorer = Scorer(CALIBRATION, np.eye(4), None, {"handle": [handle], "fridge": [whole]})
        return scorer.verdict(described("the handle of the fridge")).ranking[handle]

    assert score(handles["left door"]) < score(replace(handles["left door"], front=None)) / 2


@pytest.mark.parametrize("has_outline", [True, False])
def test_a_lifted_door_handle_is_not_passed_as_a_drawers(has_outline, monkeypatch):
    if not has_outline:
        monkeypatch.setattr(fronts, "find_panel", lambda *_: None)
    thing, pulls = described("the handle of the drawer"), (boxed(furniture.pull(n)) for n in ("left door", "drawer"))
    assert [fronts.is_of_another_kind(thing, each.points, each, furniture.scene()) for each in pulls] == [True, False]


def test_wood_is_not_orange():
    pine, paint = np.array([[[169, 140, 109]], [[250, 125, 35]]], np.uint8)
    assert colors.fit("orange cabinet", pine) < 0.3 < 0.9 < colors.fit("orange cabinet", paint)
