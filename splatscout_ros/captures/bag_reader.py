"""A rosbag2, in MCAP or sqlite3, played into the sensor path as a node would hear it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader

from splatscout_ros.captures.bag_topics import INFO_TYPE, PICTURE_TYPES, find_topics
from splatscout_ros.captures.capture import NANOSECONDS, Capture, MapShift, Notes
from splatscout_ros.captures.messages import TYPES
from splatscout_ros.captures.sensors.inbox import INFO_ROLES
from splatscout_ros.captures.sensors.stream import SensorStream
from splatscout_ros.captures.sensors.tf import CONTESTED
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.settings.sensor import Role, SensorSettings

TF_TYPE = "tf2_msgs/msg/TFMessage"
MIN_QUEUE_SIZE = 200
"""A reader has no latency to keep low, so it waits longer for TF than a node does."""

Uses = dict[str, list[tuple[str, Role]]]
"""For each topic, the cameras and roles that it serves."""


def open_bag(path: Path, settings: SensorSettings) -> Capture:
    with opened(path) as reader:
        topics = [t for t, about in reader.topics.items() if about.msgtype in (*PICTURE_TYPES, INFO_TYPE)]
        samples = {t: message for t in topics for _, _, message in islice(_messages(path, reader, [t]), 1)}
        counts = {topic: about.msgcount for topic, about in reader.topics.items()}
    try:
        found = {camera: find_topics(samples, settings, camera) for camera in settings.cameras}
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from None
    uses: Uses = defaultdict(list)
    for camera, roles in found.items():
        for role, topic in roles.items():
            uses[topic].append((camera, role))
    settings = settings.model_copy(update={"queue_size": max(settings.queue_size, MIN_QUEUE_SIZE)})
    count = sum(min(counts[roles["color"]], counts[roles["depth"]]) for roles in found.values())
    return Capture(path, partial(_play, path, settings, uses, samples), count)


def _play(
    path: Path, settings: SensorSettings, uses: Uses, samples: dict[str, Any], notes: Notes
) -> Iterator[Frame | MapShift]:
    now = 0.0
    stream = SensorStream(settings, lambda: now)
    with opened(path) as reader:
        tf_topics = _tf_topics(reader)
        # What a node would get latched may have been recorded long after the first picture.
        for topic, roles in uses.items():
            for camera, role in roles:
                stream.name_topic(role, topic, camera)
                if role in INFO_ROLES:
                    stream.add(role, samples[topic], camera)
        statics = list(_messages(path, reader, [topic for topic in tf_topics if topic.endswith("_static")]))
        for _, _, message in reversed(statics):
            stream.add_tf(message, static=True)
        for topic, recorded, message in _messages(path, reader, [*uses, *tf_topics]):
            now = recorded / NANOSECONDS
            if topic in tf_topics:
                stream.add_tf(message, static=topic.endswith("_static"))
            for camera, role in uses.get(topic, ()):
                stream.add(role, message, camera)
            yield from stream.poll()
    yield from stream.finish()
    for reason, detail, count in stream.drops():
        notes.skip(reason, detail, count)
    counts = stream.counts()
    if counts.get(f"dropped: {CONTESTED}", 0) > counts["posed"]:  # The rest came before the conflict could be seen.
        raise BadInputError("; ".join([f"{path} has a broken TF tree", *notes.lines()]))


def _tf_topics(reader: Reader) -> list[str]:
    """/tf and /tf_static, or those of a robot that keeps them in its namespace."""
    topics = [t for t, about in reader.topics.items() if about.msgtype == TF_TYPE and t.endswith(("/tf", "/tf_static"))]
    spaces = sorted({topic.rpartition("/")[0] for topic in topics})
    if len(spaces) > 1 and spaces[0]:
        raise BadInputError(f"the bag has a TF tree in each of {', '.join(spaces)}; filter it to one robot's topics")
    return [topic for topic in topics if topic.rpartition("/")[0] == spaces[0]]


def _messages(path: Path, reader: Reader, topics: Iterable[str]) -> Iterator[tuple[str, int, Any]]:
    """The topic, time of recording and content of each message on `topics`."""
    connections = [connection for connection in reader.connections if connection.topic in topics]
    with blamed_on(path):
        for connection, recorded, data in reader.messages(connections) if connections else ():
            yield connection.topic, recorded, TYPES.deserialize_cdr(data, connection.msgtype)


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    with blamed_on(path):
        reader = Reader(path)
        reader.open()
    try:
        yield reader
    finally:
        reader.close()


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Damage comes up as errors of rosbags, SQLite, the decompressors and struct, which share no base class."""
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())
        raise BadInputError(
            f"{path} is damaged or unfinished ({cause}); try ros2 bag reindex or mcap recover"
        ) from None
