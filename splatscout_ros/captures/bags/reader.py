"""A bag, played into the sensor path as a node would hear it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from splatscout_ros.captures.bags.recording import TF_TYPE, Recording
from splatscout_ros.captures.bags.topics import IMAGE_TYPES, INFO_TYPE, find_topics
from splatscout_ros.captures.capture import Capture, Notes
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import NANOSECONDS, Correction, Frame
from splatscout_ros.sensors.link import CONTESTED
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.sensors.synchronizer import INFO_ROLES
from splatscout_ros.settings.sensor import Role, SensorSettings

MIN_QUEUE_SIZE = 200
"""A reader has no latency to keep low, so it waits longer for TF than a node does."""

Uses = dict[str, list[tuple[str, Role]]]
"""For each topic, the cameras and roles that it serves."""


def open_bag(path: Path, settings: SensorSettings) -> Capture:
    with Recording(path) as bag:
        topics = [t for t, about in bag.connections.items() if about.msgtype in (*IMAGE_TYPES, INFO_TYPE)]
        samples = {t: message for t in topics for _, _, message in islice(bag.decoded([t]), 1)}
    try:
        found = {camera: find_topics(samples, settings, camera) for camera in settings.cameras}
    except BadInputError as error:
        raise BadInputError("; ".join([f"{path}: {error}", *bag.notes])) from None
    uses: Uses = defaultdict(list)
    for camera, roles in found.items():
        for role, topic in roles.items():
            uses[topic].append((camera, role))
    settings = settings.model_copy(update={"queue_size": max(settings.queue_size, MIN_QUEUE_SIZE)})
    count = sum(min(bag.counts[roles["color"]], bag.counts[roles["depth"]]) for roles in found.values())
    return Capture(path, partial(_play, path, settings, uses, samples), count, warnings=bag.notes)


def _play(
    path: Path, settings: SensorSettings, uses: Uses, samples: dict[str, Any], notes: Notes
) -> Iterator[Frame | Correction]:
    now = 0.0
    stream = SensorStream(settings, lambda: now)
    with Recording(path) as bag:
        tf_topics = _tf_topics(bag)
        # What a node would get latched may have been recorded long after the first image.
        for topic, roles in uses.items():
            for camera, role in roles:
                stream.name_topic(role, topic, camera)
                if role in INFO_ROLES:
                    stream.add(role, samples[topic], camera)
        statics = list(bag.decoded([topic for topic in tf_topics if topic.endswith("_static")]))
        for _, _, message in reversed(statics):
            stream.add_tf(message, static=True)
        for topic, recorded, message in bag.decoded([*uses, *tf_topics]):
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


def _tf_topics(bag: Recording) -> list[str]:
    """/tf and /tf_static, or those of a robot that keeps them in its namespace."""
    topics = [
        t for t, about in bag.connections.items() if about.msgtype == TF_TYPE and t.endswith(("/tf", "/tf_static"))
    ]
    spaces = sorted({topic.rpartition("/")[0] for topic in topics})
    if len(spaces) > 1 and spaces[0]:
        raise BadInputError(f"the bag has a TF tree in each of {', '.join(spaces)}; filter it to one robot's topics")
    return [topic for topic in topics if topic.rpartition("/")[0] == spaces[0]]
