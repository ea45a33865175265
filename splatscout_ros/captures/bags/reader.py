"""A bag, played into the sensor path as a node would hear it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from splatscout_ros.captures.bags.recording import TF_TYPE, Recording
from splatscout_ros.captures.bags.topics import (
    DESCRIPTION_TYPE,
    IMAGE_TYPES,
    INFO_TYPE,
    PATH_TYPE,
    find_optional,
    find_topics,
)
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
        optional = {
            setting: find_optional(settings, setting, _of_type(bag, msgtype), bag.notes) or ""
            for setting, msgtype in (("description_topic", DESCRIPTION_TYPE), ("path_topic", PATH_TYPE))
        }
    except BadInputError as error:
        raise BadInputError("; ".join([f"{path}: {error}", *bag.notes])) from None
    uses: Uses = defaultdict(list)
    for camera, roles in found.items():
        for role, topic in roles.items():
            uses[topic].append((camera, role))
    folder = path.absolute() if path.is_dir() else path.absolute().parent
    mesh_folders = [*settings.mesh_folders, str(folder), str(folder.parent)]
    queue_size = max(settings.queue_size, MIN_QUEUE_SIZE)
    settings = settings.model_copy(update=optional | {"queue_size": queue_size, "mesh_folders": mesh_folders})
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
        for _, _, message in islice(bag.decoded([settings.description_topic]), 1):
            stream.add_description(message)
        others = {settings.description_topic: stream.add_description, settings.path_topic: stream.add_path}
        for topic, recorded, message in bag.decoded([*uses, *tf_topics, *others]):
            now = recorded / NANOSECONDS
            if topic in tf_topics:
                stream.add_tf(message, static=topic.endswith("_static"))
            elif topic in others:
                others[topic](message)
            for camera, role in uses.get(topic, ()):
                stream.add(role, message, camera)
            yield from stream.poll()
    yield from stream.finish()
    for reason, detail, count in stream.drops():
        notes.skip(reason, detail, count)
    notes.warnings += stream.warnings()
    counts = stream.counts()
    if counts.get(f"dropped: {CONTESTED}", 0) > counts["posed"]:  # The rest came before the conflict could be seen.
        raise BadInputError("; ".join([f"{path} has a broken TF tree", *notes.lines()]))


def _of_type(bag: Recording, msgtype: str) -> list[str]:
    return [topic for topic, about in bag.connections.items() if about.msgtype == msgtype]


def _tf_topics(bag: Recording) -> list[str]:
    """/tf and /tf_static, or those of a robot that keeps them in its namespace."""
    topics = [topic for topic in _of_type(bag, TF_TYPE) if topic.endswith(("/tf", "/tf_static"))]
    spaces = sorted({topic.rpartition("/")[0] for topic in topics})
    if len(spaces) > 1 and spaces[0]:
        raise BadInputError(f"the bag has a TF tree in each of {', '.join(spaces)}; filter it to one robot's topics")
    return [topic for topic in topics if topic.rpartition("/")[0] == spaces[0]]
