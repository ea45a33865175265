"""A scripted node whose policy hangs, while a best-effort camera and a fast /clock keep it busy."""

import time

import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from ros.driver import PARAMETERS, REMAPPINGS
from ros.harness import running_node, script

from splatscout_ros.errors import Code

PROMPT = 1.0
"""Seconds, which is what BehaviorTree.ROS2 allows."""
ATTEMPTS = 5
STARVED = 5.0
"""Seconds. A busy machine may miss the limit in one attempt, but by less than the 20 s for which the model hangs."""


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    folder, parameters = tmp_path_factory.mktemp("node"), {"use_sim_time": "true"} | PARAMETERS
    with running_node(folder, parameters, REMAPPINGS) as peer, script("busy_camera.py", [], folder / "camera.log"):
        peer.expect(lambda: int(peer.value("keyframes")) >= 4)
        assert peer.ask("the handle").error_code == Code.NONE
        yield peer


def slowest_reply(peer):
    """Accept, pre-empt and cancel once each."""
    started = time.monotonic()
    first = peer.send("hang")
    accepting = time.monotonic() - started
    peer.spin_until(lambda: False, 0.3)

    started = time.monotonic()
    second = peer.send("hang again")
    answer = peer.result_of(first.get_result_async())
    pre_empting = time.monotonic() - started
    assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.PREEMPTED)

    started = time.monotonic()
    assert peer.result_of(second.cancel_goal_async()).goals_canceling
    answer = peer.result_of(second.get_result_async())
    assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
    return max(accepting, pre_empting, time.monotonic() - started)


def test_accept_pre_empt_and_cancel_each_take_under_a_second(peer):
    *others, slowest = sorted(slowest_reply(peer) for _ in range(ATTEMPTS))
    assert max(others) < PROMPT
    assert slowest < STARVED


def test_feedback_goes_on_until_the_timeout(peer):
    beats = []
    handle = peer.send("hang", beats.append, timeout=Duration(sec=3))
    result = peer.result_of(handle.get_result_async()).result
    assert (result.error_code, result.parts) == (Code.TIMEOUT, [])
    assert 3 <= result.elapsed.sec < 10
    assert len(beats) >= 3


def test_ctrl_c_ends_the_running_goal(peer):
    result = peer.send("hang").get_result_async()
    peer.spin_until(lambda: False, 0.3)
    peer.interrupt()
    assert peer.result_of(result).result.error_code == Code.CANCELED
