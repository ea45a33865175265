"""The paper's tool set and the ablations, against a scripted server and a scripted Segmenter."""

import json

import numpy as np
import pytest
from support import room
from support.chat_server import Reply, box_of, call, chat_server, images_in
from support.scripted import scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.evaluation.baselines.paper_tools import chat_policy
from splatscout_ros.settings.grounding import VlmSettings

ANSWER = call("answer", instances=["I1"])


@pytest.fixture(scope="module")
def scout():
    return scripted_scout(frames=room.frames(4))


def ground(scout, script, kind, ablate=None):
    with chat_server(*script) as server:
        scout.tools.policy = chat_policy(VlmSettings(model="scripted", base_url=server.url), kind, ablate)
        outcome = scout.ground("the cube")
    assert outcome.code == Code.NONE, outcome.message
    np.testing.assert_allclose(outcome.parts[0].pose[:3, 3], room.CUBE_CENTRE, atol=0.02)
    return server.requests


def cube(request):
    return {"image": "P1", "box": box_of(room.GREEN, images_in(request)[0]), "noun": "cube"}


def test_the_papers_tools_take_one_call_to_a_step(scout):
    script = [
        Reply([("overview", {}), ("overview", {})]),
        lambda request: call("segment", **cube(request)),
        call("views_of", group="G1"),
        call("lift", group="G1", thorough=True),
        ANSWER,
    ]
    requests = ground(scout, script, "paper")
    assert (len(requests), len(images_in(requests[0]))) == (5, 0)
    assert "this call was skipped" in json.dumps(requests[1])


@pytest.mark.parametrize(
    ("ablate", "can_explore", "is_shown"),
    [("one-look", False, False), ("no-exploration", False, True), ("no-lifting-feedback", True, False)],
)
def test_each_ablation_takes_its_channel_away(scout, ablate, can_explore, is_shown):
    first, second = ground(scout, [lambda request: call("segment", things=[cube(request)]), ANSWER], "ours", ablate)
    assert ("explore" in [tool["function"]["name"] for tool in first["tools"]]) == can_explore
    assert (len(images_in(second)) > len(images_in(first))) == is_shown
