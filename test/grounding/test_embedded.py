"""The default policy with the real SigLIP 2 and SAM 2.1, on the demo kitchen. The models download on first use."""

import numpy as np
import pytest

from splatscout_ros.captures import open_capture
from splatscout_ros.errors import Code
from splatscout_ros.ros.demo import BAG
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

# From the scene's generator.
KETTLE_HANDLE = 2.52, 3.10, 1.085


@pytest.fixture(scope="module")
def scout():
    scout = Scout(Settings().updated({"segmenter.views": 3, "goal.timeout": 1200}))
    for frame in open_capture(BAG, scout.settings.sensor):
        scout.add(frame)
    return scout


def test_a_part_is_found_and_its_features_are_kept(scout):
    first, again = scout.ground("the handle of the kettle"), scout.ground("The kettle's handle.")
    assert first.code == again.code == Code.NONE, first.message
    [part] = first.parts
    np.testing.assert_allclose(part.pose[:3, 3], KETTLE_HANDLE, atol=0.02)
    assert part.pose[2, 2] < -0.95
    assert first.encodings > 20 > again.encodings == 0


@pytest.mark.parametrize("query", ["the bicycle", "the yellow kettle", "the handle of the suitcase"])
def test_absent_things_are_not_found(scout, query):
    assert scout.ground(query).code == Code.NOT_FOUND


def test_a_condition_that_cannot_be_checked_is_not_dropped(scout):
    outcome = scout.ground("the kettle that is not red")
    assert (outcome.code, outcome.encodings) == (Code.VLM_CONFIG, 0)
