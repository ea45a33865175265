"""Subscriptions that follow their publishers: the same reliability, and the raw or the compressed form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nav_msgs.msg import Path
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage


@dataclass(frozen=True)
class Kind:
    """What an input accepts."""

    types: tuple[Any, ...]
    """Message classes. The first is assumed until a publisher appears."""
    suffixes: tuple[str, ...] = ("",)
    """Where to look, after the topic's name, in order of preference."""
    latchable: bool = False
    """Whether a message from before the subscription is still of use."""


KINDS = {
    "color": Kind((Image, CompressedImage), ("", "/compressed")),
    "depth": Kind((Image, CompressedImage), ("", "/compressedDepth", "/compressed")),
    "mask": Kind((Image, CompressedImage), ("", "/compressed")),
    "color_info": Kind((CameraInfo,), latchable=True),
    "depth_info": Kind((CameraInfo,), latchable=True),
    "tf": Kind((TFMessage,)),
    "description": Kind((String,), latchable=True),
    "path": Kind((Path,)),
}


@dataclass(frozen=True)
class Source:
    """A subscription that every current publisher of `topic` can serve."""

    topic: str
    type: Any
    reliable: bool = True
    """Best effort loses most large images, but a reliable subscriber hears nothing from a best-effort driver."""
    latched: bool = False


class Input:
    """One subscribed topic. Call its methods on the executor's thread."""

    def __init__(
        self, node: Node, topic: str, kind: Kind, depth: int, deliver: Callable[[Any], None], fallback: str = ""
    ) -> None:
        """`fallback` is taken while it has a publisher and `topic` has none."""
        self._node, self._kind, self._depth, self._deliver = node, kind, depth, deliver
        self._topic = node.resolve_topic_name(topic)
        self._names = [self._topic + suffix for suffix in kind.suffixes]
        self._names += [node.resolve_topic_name(fallback)] if fallback else []
        self.source = self._offered() or Source(self._topic, kind.types[0])
        self._subscription = self._subscribe()

    def follow_publishers(self) -> None:
        source = self._offered()
        if source and source != self.source:
            self.close()
            self.source = source
            self._subscription = self._subscribe()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def alternatives(self) -> list[str]:
        """If nobody publishes this topic, those of the same type that other nodes do publish."""
        if self._offered():
            return []
        names, own = set(map(_type_name, self._kind.types)), f"{self._node.get_fully_qualified_name()}/"
        return [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if names.intersection(types) and not topic.startswith(own) and self._node.count_publishers(topic)
        ]

    def _offered(self) -> Source | None:
        for topic in self._names:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for message_type in self._kind.types:
                if offers := [each.qos_profile for each in publishers if each.topic_type == _type_name(message_type)]:
                    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
                    latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
                    return Source(topic, message_type, reliable, latched and self._kind.latchable)
        return None

    def _subscribe(self) -> Subscription:
        source = self.source
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if source.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if source.latched else DurabilityPolicy.VOLATILE,
        )
        # rclpy's default callback would warn of each mismatch that `follow_publishers` is about to mend.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(source.type, source.topic, self._deliver, qos, event_callbacks=quiet)


def _type_name(message_type: Any) -> str:
    return f"{message_type.__module__.split('.')[0]}/msg/{message_type.__name__}"
