"""The chat policy against a scripted server, with a scripted Segmenter."""

import json
import socket
import threading
import time

import numpy as np
import pytest
from support import room
from support.chat_server import HANG, WRITERS, Failure, Reply, box_of, call, chat_server, images_in
from support.scripted import ColorSegmenter

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.chat.boxes import convention_for
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.grounding.traces import traces_folder
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

ANSWER = call("answer", instances=["I1"])


@pytest.fixture
def scout_for(room_map):
    def make(url, **vlm):
        values = {"model": "scripted", "base_url": url} | vlm
        settings = Settings().updated({"segmenter.views": 2} | {f"vlm.{name}": value for name, value in values.items()})
        scout = Scout(settings, segmenter=ColorSegmenter())
        scout.load(room_map)
        return scout

    return make


def segmenting(*colors, image=1, convention="xyxy_1000", **options):
    def reply(request):
        boxes = [box_of(color, images_in(request)[image - 1], convention) for color in colors]
        return call("segment", things=[{"image": f"P{image}", "box": box, "noun": "thing"} for box in boxes], **options)

    return reply


def last_words(request):
    return json.dumps(request["messages"][-2:])


def assert_is_handle(outcome):
    assert outcome.code == Code.NONE, outcome.message
    np.testing.assert_allclose(outcome.parts[0].pose[:3, 3], room.HANDLE_BOX_CENTRE, atol=0.006)


@pytest.mark.parametrize("convention", WRITERS)
def test_a_box_on_a_sheet_gives_the_part_in_two_steps(scout_for, convention):
    with chat_server(segmenting(room.RED, convention=convention), ANSWER) as server:
        outcome = scout_for(server.url, boxes=convention).ground("the handle")
    assert_is_handle(outcome)
    assert (outcome.steps, outcome.tokens) == (2, 2020)
    first, second = (request["messages"] for request in server.requests)
    assert second[: len(first)] == first
    assert [message["role"] for message in second if "base64" in json.dumps(message)] == ["user", "user"]
    assert len(list((traces_folder() / outcome.trace_id).glob("*.jpg"))) == len(images_in(server.requests[1]))


def test_a_box_on_a_zoom_maps_back(scout_for):
    def zoom(request):
        return call("zoom", regions=[{"image": "P1", "box": box_of(room.RED, images_in(request)[0])}])

    def segment(request):
        return segmenting(room.RED, image=len(images_in(request)))(request)

    with chat_server(zoom, segment, ANSWER) as server:
        assert_is_handle(scout_for(server.url).ground("the handle"))


def test_several_things_are_measured_merged_extended_and_answered(scout_for):
    script = [
        segmenting(room.RED, room.GREEN, quick=True),
        Reply([("measure", {"instances": ["I1", "I2"], "seen_from": "F1"}), ("explore", {"beside": "F1"})]),
        Reply([("merge", {"instances": ["I1", "I2"]}), ("extend", {"instance": "I1"})]),
        call("answer", instances=["I4", "I1", "I2"]),
    ]
    with chat_server(*script) as server:
        outcome = scout_for(server.url).ground("the handle and the cube")
    assert "highest to lowest: I2, I1" in json.dumps(server.requests[2])
    assert_is_handle(outcome)
    assert [part.supporting_views for part in outcome.parts] == [3, 1]  # I1 is I4 again


def test_an_instance_must_be_seen_before_it_is_the_answer(scout_for):
    def hasty(request):
        return Reply([*segmenting(room.RED)(request).calls, *ANSWER.calls])

    with chat_server(hasty, ANSWER) as server:
        assert scout_for(server.url).ground("the handle").steps == 2
    assert "before you answer" in last_words(server.requests[1])


@pytest.mark.parametrize("reason", ["not_found", "ambiguous", "poor_geometry"])
def test_giving_up(scout_for, reason):
    with chat_server(
        segmenting(room.RED), call("give_up", reason=reason, explanation="why", candidates=["I1"])
    ) as server:
        outcome = scout_for(server.url).ground("the handle")
    assert (outcome.code.name, outcome.message) == (reason.upper(), "why")
    assert (len(outcome.parts), len(outcome.candidates)) == (0, 1)


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Reply(text='{"name": "segment"}', finish="stop"), "not a tool call"),
        (Reply(text="<think>I call answer(I1)</think>", finish="stop"), "not a tool call"),
        (call("fly"), "no such tool"),
        (Reply([("segment", '{"things": [')]), "things: Field required"),
        (call("segment", things=[{"image": "P1", "box": [1, 2], "noun": "x"}]), "things.0.box"),
        (call("segment", things=[{"image": "P9", "box": [1, 2, 30, 40], "noun": "x"}]), "no image 'P9'"),
        (call("segment", things=[{"image": "P1", "box": [300, 300, 700, 700], "noun": "x"}]), "within one tile"),
        (call("segment", things=[{"image": "P1", "box": [90, 90, 30, 40], "noun": "x"}]), "within one tile"),
        (ANSWER, "no instance 'I1'"),
    ],
)
def test_a_bad_reply_is_explained_a_few_times(scout_for, reply, told):
    with chat_server(reply) as server:
        outcome = scout_for(server.url, retries=1).ground("the handle")
    assert (outcome.code, len(server.requests)) == (Code.VLM_BAD_OUTPUT, 2)
    assert told in last_words(server.requests[1])


@pytest.mark.parametrize(("goal", "vlm"), [(Goal("x", max_steps=2), {}), (Goal("x"), {"max_tokens": 1000})])
def test_a_spent_budget_returns_candidates_and_is_not_an_absence(scout_for, goal, vlm):
    with chat_server(segmenting(room.RED), call("give_up", reason="not_found")) as server:
        outcome = scout_for(server.url, **vlm).ground(goal)
    assert (outcome.code, len(outcome.candidates)) == (Code.BUDGET_EXHAUSTED, 1)
    assert [tool["function"]["name"] for tool in server.requests[1]["tools"]] == ["answer", "give_up"]


def test_no_request_has_more_images_than_allowed(scout_for):
    with chat_server(segmenting(room.RED, image=1), call("explore"), call("give_up", reason="not_found")) as server:
        scout_for(server.url, max_pictures=2).ground("x")
    assert [len(images_in(request)) for request in server.requests] == [2, 2, 2]


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (Failure(503), Code.VLM_UNAVAILABLE, 2),
        (Failure(429, headers={"Retry-After": "0.01"}), Code.VLM_UNAVAILABLE, 2),
        (Failure(429, headers={"Retry-After": "172800"}), Code.VLM_UNAVAILABLE, 1),
        (Failure(429, {"code": "insufficient_quota", "type": "insufficient_quota"}), Code.VLM_UNAVAILABLE, 1),
        (Failure(401), Code.VLM_CONFIG, 1),
        (Failure(404), Code.VLM_CONFIG, 1),
        (Failure(400, {"code": "content_policy_violation"}), Code.VLM_REFUSED, 1),
        (Failure(400, {"code": "content_filter"}), Code.VLM_REFUSED, 1),
        (Reply(text="", finish="content_filter"), Code.VLM_REFUSED, 1),
    ],
)
def test_server_failures(scout_for, reply, code, requests):
    with chat_server(reply) as server:
        outcome = scout_for(server.url, retries=1).ground("the handle")
    assert (outcome.code, len(server.requests)) == (code, requests), outcome.message


def test_a_passing_failure_is_retried(scout_for):
    with chat_server(Failure(429, headers={"Retry-After": "0.01"}), segmenting(room.RED), ANSWER) as server:
        assert_is_handle(scout_for(server.url).ground("the handle"))


def test_an_unreachable_server(scout_for):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = scout_for(f"http://127.0.0.1:{closed.getsockname()[1]}/v1", retries=0).ground("the handle")
    assert outcome.code == Code.VLM_UNAVAILABLE


@pytest.mark.parametrize("reply", [HANG, Failure(429, headers={"Retry-After": "200"})])
def test_waiting_is_interruptible(scout_for, reply):
    cancel = threading.Event()
    with chat_server(lambda _: threading.Timer(0.2, cancel.set).start() or reply) as server:
        started = time.monotonic()
        assert scout_for(server.url).ground("the handle", cancel=cancel).code == Code.CANCELED
        assert time.monotonic() - started < 60


def test_a_hanging_server_times_out(scout_for):
    with chat_server(HANG) as server:
        assert scout_for(server.url).ground(Goal("the handle", timeout=1)).code == Code.TIMEOUT


def test_keys_go_only_where_they_belong(scout_for, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-openai")
    monkeypatch.setenv("SPLATSCOUT_API_KEY", "made-up-for-the-server")
    with chat_server(Failure(401, {"message": "bad key made-up-for-the-server"})) as server:
        outcome = scout_for(server.url).ground("the handle")
    assert "made-up-for-the-server" in json.dumps(server.headers)
    assert "made-up-for-openai" not in json.dumps(server.headers)
    assert "made-up" not in outcome.message + (traces_folder() / outcome.trace_id / "trace.json").read_text()


@pytest.mark.parametrize(
    ("model", "library", "variables"),
    [
        ("openai:gpt-x", "openai", ("OPENAI_BASE_URL", "OPENAI_API_KEY")),
        ("anthropic:claude-x", "anthropic", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")),
        ("google:gemini-x", "google.genai", ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY")),
    ],
)
def test_providers_through_their_own_protocols(scout_for, monkeypatch, model, library, variables):
    pytest.importorskip(library)
    with chat_server(segmenting(room.RED, convention=convention_for("auto", model).name), ANSWER) as server:
        monkeypatch.setenv(variables[0], server.url.removesuffix("/v1"))
        monkeypatch.setenv(variables[1], "made-up")
        assert_is_handle(scout_for("", model=model).ground("the handle"))


def test_a_model_with_no_server_is_refused_before_anything_is_sent(scout_for):
    assert scout_for("", model="qwen3-vl:8b").ground("the handle").code == Code.VLM_CONFIG


def marking(color, convention):
    return lambda request: call("mark_box", box=box_of(color, images_in(request)[-1], convention))


def test_the_probe_passes_a_model_that_sees(scout_for):
    with chat_server(marking(room.BLUE, "xyxy_1000")) as server:
        scout_for(server.url).tools.policy.prepare()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (marking(room.BLUE, "xyxy_pixels"), "set vlm.boxes to xyxy_pixels"),
        (marking(room.BLUE, "yxyx_1000"), "set vlm.boxes to yxyx_1000"),
        (marking(room.RED, "xyxy_1000"), "context is too short"),
        (call("mark_box", box=[250, 250, 750, 750]), "does not see images"),
        (Reply(text="I see nothing", finish="stop"), "tool call"),
    ],
)
def test_the_probe_names_what_is_wrong(scout_for, reply, told):
    with chat_server(reply) as server, pytest.raises(GoalError, match=told) as caught:
        scout_for(server.url).tools.policy.prepare()
    assert caught.value.code == Code.VLM_CONFIG


def test_a_goals_region_is_shown_and_nothing_outside_it_is_taken(scout_for):
    script = segmenting(room.GREEN, room.RED), ANSWER, call("answer", instances=["I2"])
    with chat_server(*script) as server:
        scout, goal = scout_for(server.url), Goal("the thing", region=Volume.at(room.HANDLE_CENTRE, (0.3, 0.1, 0.1)))
        assert_is_handle(scout.ground(goal))
        assert_is_handle(scout.ground(goal))
    assert len(server.requests) == 3
    assert "Only things there count" in json.dumps(server.requests[0])
    assert "not in the marked place" in last_words(server.requests[2])
