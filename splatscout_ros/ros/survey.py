"""What reaches a node from its camera, or would reach one. It takes no part in the graph but to listen."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rclpy.node import Node, NodeNameNonExistentError
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible

from splatscout_ros.captures import Correction
from splatscout_ros.captures.bags.topics import IMAGE_TYPES
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.ros import topics
from splatscout_ros.ros.server.feed import Feed
from splatscout_ros.ros.session import Session
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

FRAME_GAP = 200_000_000
"""Nanoseconds between the frames that are kept for registration."""
MOST_FRAMES = 150
DISCOVERY = 3.0
"""Seconds allowed for a running node's status to arrive."""


@dataclass(frozen=True)
class Survey:
    state: str
    """The node's place in its lifecycle, or empty if it does not run."""
    paused: bool
    received: int
    posed: int
    problems: Sequence[str]
    best_effort: Sequence[str]
    """Image topics with such a publisher."""
    volatile_static: Sequence[str]
    """Nodes whose /tf_static cannot reach a reliable, transient-local subscriber."""
    misfit: str
    calibration: Sequence[str]
    """What the node's registration reports, like `misfit`."""
    frames: Sequence[Frame | Correction] = ()
    """What was heard in the place of a node."""


def survey(settings: Settings, node: str, seconds: float, ros_args: Sequence[str]) -> Survey:
    """From the status of the node with that full name or, if there is none, from `seconds` of listening."""
    name = "/" + node.lstrip("/")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+", name, re.ASCII):
        raise BadInputError(f"--node takes a name such as /arm/splatscout, not '{node}'")
    with Session("doctor", name, ros_args) as session:
        # The camera is spared a second subscriber if the node is found at once. On a busy machine it is found later.
        session.spin_until(lambda: session.status, DISCOVERY)
        feed = Feed(session.node, Scout(settings), settings.sensor)
        frames: list[Frame | Correction] = []
        session.spin_until(lambda: session.status or _listen(feed, frames), seconds)
        if status := session.status:
            problems = [] if status.message == status.values["state"] else [status.message]
            return _survey(session.node, name, status.values, problems)
        heard = _survey(session.node, session.node.get_fully_qualified_name(), feed.counts(), feed.problems())
        return replace(heard, frames=frames)


def _listen(feed: Feed, frames: list[Frame | Correction]) -> bool:
    """Decode and pose what has arrived, and map none of it. There is always more to wait for."""
    feed.subscribe()
    for item in feed.stream.poll():
        last = frames[-1] if frames else None
        if not (isinstance(item, Frame) and isinstance(last, Frame) and 0 <= item.stamp - last.stamp < FRAME_GAP):
            frames += [item] if len(frames) < MOST_FRAMES else []
    return False


def _survey(node: Node, subscriber: str, values: Mapping[str, str | int], problems: Sequence[str]) -> Survey:
    namespace, _, name = subscriber.rpartition("/")
    try:
        subscribed = node.get_subscriber_names_and_types_by_node(name, namespace or "/")
    except NodeNameNonExistentError:
        subscribed = []
    best_effort = {
        topic
        for topic, types in subscribed
        for publisher in node.get_publishers_info_by_topic(topic)
        if types[0] in IMAGE_TYPES and publisher.qos_profile.reliability != ReliabilityPolicy.RELIABLE
    }
    volatile_static = {
        each.node_name
        for each in node.get_publishers_info_by_topic(node.resolve_topic_name(topics.TF_STATIC))
        if qos_check_compatible(each.qos_profile, topics.STATIC_TRANSFORMS)[0] == QoSCompatibility.ERROR
    }
    return Survey(
        state=str(values.get("state", "")),
        paused=values.get("paused") == "True",
        received=int(values.get("received", 0)),
        posed=int(values.get("posed", 0)),
        problems=problems,
        best_effort=sorted(best_effort),
        volatile_static=sorted(volatile_static),
        misfit=str(values.get("misfit", "")),
        calibration=list(filter(None, str(values.get("calibration", "")).split("; "))),
    )
