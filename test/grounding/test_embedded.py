"""The default policy with the real models, on the demo kitchen and a real capture. They download on first use."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image

from splatscout_ros.captures import open_capture
from splatscout_ros.errors import Code
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.zero_shot import ZeroShotDetector
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.propagation import MaskPropagator
from splatscout_ros.perception.scene import Scene
from splatscout_ros.planners import grasp_pose
from splatscout_ros.ros.demo import BAG
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

# From the scene's generator.
KETTLE_HANDLE = 2.52, 3.10, 1.085
STOVE_KNOB = (3.26, 2.786, 0.828), (0.044, 0.044, 0.027)
CABINET_KNOB = (1.0165, 3.055, 1.54), (0.034, 0.034, 0.031)
MUG_HANDLE = (1.708, 1.030, 0.803), (0.073, 0.014, 0.040)
"""Centres, and sizes with the side along the approach last."""
MUG_AXIS, MUG_RADIUS = (1.65, 1.04), 0.042


@pytest.fixture(scope="module")
def scout():
    scout = Scout(Settings().updated({"segmenter.views": 3, "goal.timeout": 1200, "goal.reuse_answers": False}))
    for frame in open_capture(BAG, scout.settings.sensor):
        scout.add(frame)
    return scout


def test_a_part_is_found_however_it_is_asked_for(scout):
    first, again = scout.ground("the handle of the kettle"), scout.ground("Lift the kettle by its handle.")
    assert first.code == again.code == Code.NONE, first.message
    [part] = first.parts
    np.testing.assert_allclose(part.pose[:3, 3], KETTLE_HANDLE, atol=0.02)
    np.testing.assert_allclose(again.parts[0].pose, part.pose, atol=1e-3)
    assert part.pose[2, 2] < -0.95
    assert any("Indexing" in step.note for step in first.trace)
    assert not any("Indexing" in step.note for step in again.trace)


def from_its_box(scout, query, centre, extents):
    """The part in an upright box, which is drawn on the nearest keyframe that shows it whole."""
    corners = np.array(centre) + np.array(list(product((-0.5, 0.5), repeat=3))) * extents
    showing = [keyframe for keyframe in scout.snapshot().keyframes if keyframe.sees(corners).all()]
    keyframe = min(showing, key=lambda each: np.linalg.norm(each.camera.position - centre))
    box = Box.around_points(keyframe.camera.project(corners)[0])
    [part] = scout.ground(Goal(query, hints=(Hint(keyframe.name, box),))).parts
    return part


def assert_is_only(part, centre, size):
    np.testing.assert_allclose(part.pose[:3, 3], centre, atol=0.01)
    np.testing.assert_allclose(part.size, size, atol=0.015)


def test_the_last_knob_of_a_row_is_one_knob(scout):
    [part] = scout.ground("the rightmost knob on the stove").parts
    assert_is_only(part, *STOVE_KNOB)


def test_a_knob_has_no_door_in_it(scout):
    assert_is_only(from_its_box(scout, "the knob", CABINET_KNOB[0], (0.034, 0.031, 0.034)), *CABINET_KNOB)


def test_a_mugs_handle_has_no_rim_and_is_grasped_outside_the_mug(scout):
    part = from_its_box(scout, "the handle", MUG_HANDLE[0], (0.042, 0.02, 0.073))
    assert_is_only(part, *MUG_HANDLE)
    assert part.approach_valid
    assert np.linalg.norm(grasp_pose(part)[:2, 3] - MUG_AXIS) > MUG_RADIUS


def test_a_lift_that_fails_is_tried_from_another_view(scout, monkeypatch):
    seed, keyframes = MaskPropagator.segment, []

    def failing_once(self, keyframe, box, parent):
        keyframes.append(keyframe)
        return seed(self, keyframe, box) if len(keyframes) > 1 else None

    monkeypatch.setattr(MaskPropagator, "segment", failing_once)
    [part] = scout.ground("the handle of the kettle").parts
    np.testing.assert_allclose(part.pose[:3, 3], KETTLE_HANDLE, atol=0.02)
    assert len(keyframes) == 2


def test_what_grows_into_another_thing_is_not_returned(scout, monkeypatch):
    """A scripted lift adds a view whose mask is a whole image of other things."""
    follow = MaskPropagator.propagate

    def overgrown(self, seed, views, parent, enough):
        instance = follow(self, seed, views, enough=enough)
        crop = Crop.whole(next(each for each in self.scene.keyframes if not each.sees(instance.points).any()))
        return replace(instance, masks=(*instance.masks, Mask(crop, np.ones(crop.size[::-1], bool))))

    monkeypatch.setattr(MaskPropagator, "propagate", overgrown)
    outcome = scout.ground("the kettle")
    assert outcome.code == Code.UNSURE
    assert "seen whole" in outcome.message


def test_like_parts_must_be_lifted_alike(scout, monkeypatch):
    """A scripted measure makes the second handle ten times the first."""
    assert len(scout.ground("both handles of the pot").parts) == 2
    first = {}
    monkeypatch.setattr(Instance, "diameter", property(lambda it: 0.01 if first.setdefault(0, it) is it else 0.1))
    outcome = scout.ground("both handles of the pot")
    assert outcome.code == Code.UNSURE
    assert "far larger" in outcome.message


@pytest.mark.parametrize("query", ["the bicycle", "the yellow kettle", "the handle of the suitcase"])
def test_absent_things_are_not_found(scout, query):
    assert scout.ground(query).code == Code.NOT_FOUND


def test_a_piece_of_what_no_image_shows_whole_is_not_returned(scout):
    outcome = scout.ground("the countertop")
    assert outcome.code == Code.AMBIGUOUS
    assert outcome.candidates


def test_one_of_many_is_not_guessed(scout):
    outcome = scout.ground("the drawer handle")
    assert outcome.code in (Code.AMBIGUOUS, Code.UNSURE)
    assert not outcome.parts
    assert len(outcome.candidates) > 1


def test_a_condition_that_cannot_be_checked_is_not_dropped(scout):
    outcome = scout.ground("the kettle that is not red")
    assert (outcome.code, outcome.encodings) == (Code.UNSUPPORTED_QUERY, 0)


def test_a_detector_through_its_own_processor_agrees_with_ours(scout, test_data):
    image = np.array(Image.open(min((test_data / "tray" / "images").iterdir())).convert("RGB"))
    general = ZeroShotDetector.load(scout.settings.embedded.index_model, "cpu")
    found = [each.detect(image, "black tray") for each in (general, scout.tools.detector)]
    theirs, ours = (Box(*each.boxes[each.logits.argmax()]) for each in found)
    assert theirs.iou(ours) > 0.7


def test_a_floor_on_a_real_capture(scout, test_data):
    case, office = BENCHMARKS["sentences"].case("office", Sources(test_data, test_data)), Scout(Settings())
    office.tools = scout.tools
    for frame in case.capture(case.map_settings(office.settings, with_oracle=False)):
        office.add(frame)
    scene = Scene(office.snapshot(), office.tools.renderer)
    answers = [(query, Answer.of_outcome(office.ground(query.text), scene)) for query in case.queries]
    right = [bool(case.score(query, answer).right) for query, answer in answers if answer.code == Code.NONE]
    assert sum(right) >= 8
    assert right.count(False) <= 1
