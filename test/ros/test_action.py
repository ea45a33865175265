"""One scripted node, fed by `splatscout play`, and asked from other processes."""

import json
import signal
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import TransformStamped
from ros.harness import running_node, splatscout
from sensor_msgs.msg import PointCloud2
from support import room
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from splatscout_msgs.action import GroundPart
from splatscout_msgs.srv import RefreshPart
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.ros import conversions, topics
from splatscout_ros.ros.client import Client

RVIZ = yaml.safe_load((Path(__file__).parents[2] / "config/splatscout.rviz").read_text())
TOLERANCE = 0.01


@pytest.fixture(scope="module")
def peer(tmp_path_factory, room_bag):
    # A queue shorter than the bag, played at once: only the player's pacing keeps every frame.
    with running_node(tmp_path_factory.mktemp("node"), {"sensor.queue_size": 6}) as peer:
        played = splatscout("play", room_bag, "--rate", 100, "--json")
        assert played.returncode == 0, played.stderr
        assert json.loads(played.stdout)["node"]["posed"] == "8"
        yield peer


@pytest.fixture(scope="module")
def tf(peer):
    publisher = peer.node.create_publisher(TFMessage, topics.TF, topics.RELIABLE)
    peer.expect(publisher.get_subscription_count)

    def publish(child, stamp, x, wait=True):
        transform = TransformStamped(header=conversions.header_message("map", stamp), child_frame_id=child)
        transform.transform.translation.x = x
        transform.transform.rotation.z = transform.transform.rotation.w = 0.5**0.5
        publisher.publish(TFMessage(transforms=[transform]))
        assert not wait or publisher.wait_for_all_acked()
        return pose.from_quaternion((0, 0, 1, 1), (x, 0, 0))

    return publish


def centre(message):
    return conversions.pose_from(message.pose)[:3, 3]


def test_a_goal_returns_the_handle_with_feedback(peer):
    notes = []
    handle = peer.send("the handle", lambda message: notes.append(message.feedback.note))
    answer = peer.result_of(handle.get_result_async())
    assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Code.NONE)
    (part,) = answer.result.parts
    assert part.header.frame_id == part.cloud.header.frame_id == "map"
    np.testing.assert_allclose(centre(part), room.HANDLE_BOX_CENTRE, atol=TOLERANCE)
    assert answer.result.map_id == peer.value("map_id")
    peer.expect(lambda: "Lifted" in notes)


def test_the_answer_is_in_the_target_frame_at_its_latest_transform(peer, tf):
    tf("base", 2 * 10**9, 5.0)
    stamps = count(3 * 10**9)
    map_from_base = tf("base", next(stamps), 1.0)
    timer = peer.node.create_timer(0.1, lambda: tf("base", next(stamps), 1.0, wait=False))
    peer.spin_until(lambda: False, 0.5)
    result = peer.ask("the handle", target_frame="base")
    peer.node.destroy_timer(timer)
    assert result.error_code == Code.NONE, result.error_msg
    (part,) = result.parts
    assert part.header.frame_id == "base"
    assert 3 * 10**9 <= conversions.nanoseconds(part.header.stamp) < next(stamps)
    returned = conversions.part_from(part)
    for points in (returned.pose[None, :3, 3], returned.cloud.points, returned.gaussians.means):
        np.testing.assert_allclose(pose.apply(map_from_base, points).mean(axis=0), room.HANDLE_CENTRE, atol=0.03)


@pytest.mark.parametrize(
    ("query", "fields", "code", "words"),
    [
        (" ", {}, Code.INVALID_GOAL, "query"),
        ("the handle", {"timeout": Duration(sec=-1)}, Code.INVALID_GOAL, "timeout"),
        ("the handle", {"target_frame": "nowhere"}, Code.TF_ERROR, "nowhere"),
        ("the handle", {"max_age": Duration(sec=60)}, Code.STALE, ""),
        ("VLM_REFUSED", {}, Code.VLM_REFUSED, "scripted"),
    ],
)
def test_a_failure_aborts_with_its_code_and_no_part(peer, query, fields, code, words):
    answer = peer.result_of(peer.send(query, **fields).get_result_async())
    assert (answer.status, answer.result.error_code, answer.result.parts) == (GoalStatus.STATUS_ABORTED, code, [])
    assert words in answer.result.error_msg


def test_a_transform_that_has_stopped_is_refused(peer, tf):
    tf("lost", -(10**9), 0.0)
    result = peer.ask("the handle", target_frame="lost")
    assert result.error_code == Code.TF_ERROR
    assert "max_tf_age" in result.error_msg


def test_a_transform_that_stopped_with_the_camera_is_refused(peer, tf):
    tf("wrist", 2 * 10**9, 0.0)  # after the last image
    peer.spin_until(lambda: False, 2.5)
    result = peer.ask("the handle", target_frame="wrist")
    assert (result.error_code, "max_tf_age" in result.error_msg) == (Code.TF_ERROR, True)


def test_a_frames_name_is_not_echoed_whole(peer):
    result = peer.ask("the handle", target_frame="\x1b[2J" * 250_000)
    assert (result.error_code, result.error_msg.isprintable()) == (Code.TF_ERROR, True)
    assert len(result.error_msg) <= 2000


def test_each_of_a_burst_of_goals_is_answered(peer):
    """The node is held while they are sent, as a busy machine would hold it."""
    peer.expect(peer.action.server_is_ready)
    peer.process.send_signal(signal.SIGSTOP)
    sent = [peer.action.send_goal_async(GroundPart.Goal(query="the handle")) for _ in range(50)]
    peer.process.send_signal(signal.SIGCONT)
    assert peer.spin_until(lambda: all(future.done() for future in sent), 30)
    codes = [peer.result_of(future.result().get_result_async()).result.error_code for future in sent]
    assert (set(codes[:-1]) <= {Code.PREEMPTED, Code.NONE}, codes[-1]) == (True, Code.NONE), peer.log


def test_refresh_finds_an_earlier_part_again(peer):
    (part,) = peer.ask("the handle").parts
    again = peer.call(RefreshPart, "refresh_part", part_id=part.id)
    assert (again.error_code, again.part.id) == (Code.NONE, part.id)
    np.testing.assert_allclose(centre(again.part), centre(part), atol=TOLERANCE)
    assert peer.call(RefreshPart, "refresh_part", part_id="never_seen").error_code == Code.INVALID_GOAL


def test_late_subscribers_get_the_clouds_and_markers(peer):
    (part,) = peer.ask("the handle").parts
    markers = peer.listen(MarkerArray, "/splatscout/markers", topics.LATCHED)
    part_clouds = peer.listen(PointCloud2, "/splatscout/part_cloud", topics.LATCHED)
    map_clouds = peer.listen(PointCloud2, "/splatscout/map_cloud", topics.LATCHED)
    peer.expect(lambda: markers and part_clouds and map_clouds)
    assert {marker.ns for marker in markers[-1].markers} >= {"keyframes", "box", "label", "long_axis", "approach"}
    assert part_clouds[-1].data == part.cloud.data
    assert map_clouds[-1].width == min(int(peer.value("gaussians")), 200_000)


@pytest.mark.parametrize("display", [each for each in RVIZ["Visualization Manager"]["Displays"] if "Topic" in each])
def test_each_rviz_display_matches_a_publisher(peer, display):
    topic = display["Topic"]
    (publisher,) = peer.node.get_publishers_info_by_topic(topic["Value"])
    assert publisher.topic_type.rpartition("/")[2] == display["Class"].rpartition("/")[2]
    assert publisher.qos_profile.reliability.name == topic["Reliability Policy"].upper()
    assert publisher.qos_profile.durability.name == topic["Durability Policy"].upper().replace(" ", "_")


def test_the_client_gives_parts_or_a_typed_error(peer):
    with Client() as client:
        assert [part.label for part in client.find("the handle and the cube")] == ["handle", "cube"]
        assert any(step.image is not None for step in client.ground("the cube").trace)
        invalid = [(goal, Code.INVALID_GOAL) for goal in (Goal("the cube", max_steps=-1), "the cube\0 on the left")]
        for goal, code in [("NOT_FOUND", Code.NOT_FOUND), *invalid]:
            with pytest.raises(GoalError) as raised:
                client.find(goal)
            assert raised.value.code == code


def test_send_writes_the_result_files(peer, tmp_path):
    done = splatscout("send", "the handle", "-o", tmp_path, "--afresh", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result == json.loads((tmp_path / "result.json").read_text())
    np.testing.assert_allclose(result["parts"][0]["position"], room.HANDLE_BOX_CENTRE, atol=TOLERANCE)
    assert (tmp_path / result["parts"][0]["gaussians"]).is_file()
    assert "Lifted" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("words", "status", "frame_id"),
    [
        (["the handle", "--set", "sensor.map_frame=not_the_nodes"], 0, "map"),
        (["the handle", "--target-frame", "nowhere"], 1, "nowhere"),
        (["NOT_FOUND"], 1, "map"),
        (["UNKNOWN"], 3, "map"),
    ],
)
def test_send_gives_a_status_and_the_frame_of_the_answer(peer, words, status, frame_id):
    done = splatscout("send", *words, "--json")
    assert (done.returncode, json.loads(done.stdout)["frame_id"]) == (status, frame_id), done.stderr


def test_parameters_are_validated_before_they_apply(peer):
    assert "greater than 0" in peer.set("goal.timeout", -1.0).reason
    assert "configured" in peer.set("map.max_range", 2.0).reason
    (part,) = peer.ask("the handle").parts
    assert peer.set("goal.max_age", 60).successful
    assert peer.call(RefreshPart, "refresh_part", part_id=part.id).error_code == Code.STALE
    assert peer.ask("the handle").error_code == Code.STALE
    assert peer.set("goal.max_age", 0).successful
