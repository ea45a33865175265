"""Replays a bag over topics, where `ros2 bag play` is absent or would outrun the map."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from rclpy.duration import Duration
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rosbags.interfaces import Connection, QosDurability
from rosgraph_msgs.msg import Clock

from splatscout_ros.captures.bags.recording import Recording
from splatscout_ros.captures.bags.topics import IMAGE_TYPES
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import time_message
from splatscout_ros.ros.session import Session, Status

CLOCK_TOPIC = "/clock"
CLOCK_PERIOD = 0.01
"""Seconds."""
STRAGGLERS = 2.0
"""Seconds allowed for the other topics' subscribers, once the first has appeared."""
DELIVERY = Duration(seconds=10)
SETTLING = 0.4
"""Seconds after the last message in which the node may still be pairing it."""
IMAGE_QOS, SMALL_QOS = QoSProfile(depth=100), QoSProfile(depth=1000)
"""Reliable, which serves best-effort subscribers too."""


class Player(Session):
    """Publishes each topic whose message type is installed. With `clock`, the bag's time goes out on /clock."""

    def __init__(self, path: Path, clock: bool = False, ros_args: Sequence[str] = ()) -> None:
        with Recording(path) as bag:
            connections = [each for each in bag.connections.values() if not (clock and each.topic == CLOCK_TOPIC)]
        super().__init__("player", ros_args=ros_args)
        self._path = path
        self._clock = self.node.create_publisher(Clock, CLOCK_TOPIC, topics.RELIABLE) if clock else None
        self._publishers: dict[str, Publisher] = {}
        self.notes = bag.notes
        for connection in connections:
            self._advertise(connection)
        self._images = {each.topic for each in connections if each.msgtype in IMAGE_TYPES}
        self.count = sum(bag.counts[topic] for topic in self._publishers)
        """Messages in one pass."""
        self._sent: Counter[str] = Counter()
        self._sent_since: Status | None = None
        if not self.count:
            self.close()
            raise BadInputError(f"{path} has no message of an installed type")

    def await_subscribers(self, timeout: float) -> bool:
        """Wait for someone to take the images, or any topic of a bag that has none."""
        wanted = [self._publishers[topic] for topic in self._images or self._publishers]
        if not self.await_startup(lambda: any(each.get_subscription_count() for each in wanted), timeout):
            return False
        everything = self._publishers.values()
        self.spin_until(lambda: self.status and all(each.get_subscription_count() for each in everything), STRAGGLERS)
        return True

    def play(self, rate: float = 1.0, paced: bool = True) -> Iterator[None]:
        """One pass, yielding after each message. If `paced`, it holds back while a splatscout node falls behind."""
        previous, due = None, time.monotonic()
        with Recording(self._path) as bag:
            for topic, stamp, data in bag.messages(self._publishers):
                due += 0.0 if previous is None else (stamp - previous) / NANOSECONDS / rate
                previous = stamp
                self._wait_until(due, stamp, rate)
                if paced and topic in self._images:
                    due += self._hold_back(topic)
                self._publishers[topic].publish(bytes(data))
                yield

    def await_delivery(self, paced: bool = True) -> None:
        """Wait until subscribers have every message and, if `paced`, a splatscout node has mapped every image."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(DELIVERY)
        if paced:
            self._await_mapper()
            self.spin_until(lambda: False, SETTLING)
            self._await_mapper()

    def _await_mapper(self) -> None:
        asked = time.monotonic()

        def is_idle() -> bool:
            status = self.status
            return not status or (status.arrival > asked and not int(status.values.get("backlog", 0)))

        self.spin_until(is_idle)

    def _advertise(self, connection: Connection) -> None:
        package, _, name = connection.msgtype.rpartition("/")
        try:
            message_type = getattr(import_module(package.replace("/", ".")), name)
        except (ImportError, AttributeError):
            self.notes.append(f"{connection.topic} is left out, since {connection.msgtype} is not installed")
            return
        offers = getattr(connection.ext, "offered_qos_profiles", ())
        if connection.topic.endswith(topics.TF_STATIC):
            qos = topics.STATIC_TRANSFORMS
        elif any(offer.durability == QosDurability.TRANSIENT_LOCAL for offer in offers):
            qos = topics.LATCHED
        else:
            qos = IMAGE_QOS if connection.msgtype in IMAGE_TYPES else SMALL_QOS
        self._publishers[connection.topic] = self.node.create_publisher(message_type, connection.topic, qos)

    def _wait_until(self, due: float, stamp: int, rate: float) -> None:
        """Spin until the monotonic time `due`, at which the bag's time is `stamp`."""
        while True:
            left = max(due - time.monotonic(), 0.0)
            if self._clock:
                self._clock.publish(Clock(clock=time_message(max(stamp - round(left * rate * NANOSECONDS), 0))))
            self.spin_until(lambda: False, min(left, CLOCK_PERIOD))
            if not left:
                return

    def _hold_back(self, topic: str) -> float:
        """Wait until the node's queue has room for an image on `topic`. Returns the seconds that it took."""

        def has_room() -> bool:
            status = self.status
            if status is not self._sent_since:
                self._sent, self._sent_since = Counter(), status
            if not status or "backlog" not in status.values:
                return True
            return int(status.values["backlog"]) + self._sent[topic] < int(status.values["queue_size"]) // 2

        started = time.monotonic()
        self.spin_until(has_room)
        self._sent[topic] += 1
        return time.monotonic() - started
