"""Finds the camera's topics in a bag that someone else recorded."""

import re
from collections.abc import Mapping
from typing import Any

from splatscout_ros.errors import BadInputError
from splatscout_ros.settings.sensor import Role, SensorSettings

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
DESCRIPTION_TYPE, PATH_TYPE = "std_msgs/msg/String", "nav_msgs/msg/Path"
TRANSPORTS = ("", "/compressedDepth", "/compressed")
"""The endings under which one image topic may have been recorded, best first."""
DEPTH_ENCODINGS = ("16UC1", "32FC1", "64FC1")
NOUNS = {"color": "colour image", "depth": "depth image", "mask": "mask image"}


def find_topics(samples: Mapping[str, Any], settings: SensorSettings, camera: str) -> dict[Role, str]:
    """The bag's topic for each role of one camera. `samples` holds the first message of each topic.

    A name that the settings give must be in the bag. One left at its default is found by type if it is not.
    """
    infos = [topic for topic, message in samples.items() if message.__msgtype__ == INFO_TYPE]
    images = [topic for topic in samples if topic not in infos]
    wanted, defaults = settings.topics(camera), SensorSettings().topics(camera)
    found: dict[Role, str] = {}
    for role in (each for each in ("mask", "color", "depth", "color_info", "depth_info") if each in wanted):
        pool = images if role in NOUNS else infos
        candidates = _named(wanted[role], pool, anywhere=wanted[role] != defaults.get(role) or bool(camera))
        if not candidates and wanted[role] == defaults.get(role):
            pool = [topic for topic in pool if f"/{camera.strip('/')}/" in topic] if camera else pool
            if role in NOUNS:
                candidates = _of_kind(role, [topic for topic in pool if topic not in found.values()], samples)
            else:
                candidates = _calibrations(found["color" if role == "color_info" else "depth"], pool, samples)
        found[role] = _only(candidates, role, wanted[role] if wanted[role] != defaults.get(role) else None, pool)
    return found


def find_optional(settings: SensorSettings, setting: str, topics: list[str], notes: list[str]) -> str | None:
    """The one of `topics` that a setting names, in any namespace. At its default, the bag need not have it."""
    name = getattr(settings, setting)
    candidates = _named(name, topics, anywhere=True) if name else []
    if len(candidates) > 1:
        notes.append(f"{' and '.join(candidates)} are ignored; choose one with --set sensor.{setting}=NAME")
    elif name and not candidates and name != getattr(SensorSettings(), setting):
        others = f"; it may name one of {', '.join(sorted(topics))}" if topics else ""
        raise BadInputError(f"sensor.{setting} is '{name}', which is not in the bag{others}")
    return candidates[0] if len(candidates) == 1 else None


def _named(name: str, topics: list[str], anywhere: bool) -> list[str]:
    """The topics of this name: at the root, or failing that in any namespace if it is relative and `anywhere`."""
    rooted = "/" + name.lstrip("/")
    exact = [topic for topic in topics if rooted in (topic, _base(topic))]
    if exact or name.startswith("/") or not anywhere:
        return _best_transports(exact)
    return _best_transports([topic for topic in topics if topic.endswith(rooted) or _base(topic).endswith(rooted)])


def _of_kind(role: Role, topics: list[str], samples: Mapping[str, Any]) -> list[str]:
    fitting = _best_transports([topic for topic in topics if _is_depth(topic, samples[topic]) == (role == "depth")])
    if role == "depth":
        return fitting
    return [topic for topic in fitting if not _encoding(samples[topic]).startswith(("mono", "8UC1"))] or fitting


def _is_depth(topic: str, message: Any) -> bool:
    encoding = _encoding(message)
    if encoding in DEPTH_ENCODINGS or topic.endswith("/compressedDepth"):
        return True
    # The name decides for 16-bit grey, and for depth squashed into JPEG, which must be refused as such.
    return "depth" in _base(topic).lower() and encoding in ("mono16", "jpeg", "png") and not re.search("rgb|col", topic)


def _encoding(message: Any) -> str:
    return str(getattr(message, "encoding", None) or getattr(message, "format", "").partition(";")[0])


def _calibrations(image: str, infos: list[str], samples: Mapping[str, Any]) -> list[str]:
    """The CameraInfo beside an image topic, or else the nearest by name among those in its TF frame."""
    beside = _base(image).rpartition("/")[0] + "/camera_info"
    if beside in infos:
        return [beside]
    frame, words = samples[image].header.frame_id, set(image.split("/"))
    shared = {t: len(words & set(t.split("/"))) for t in infos if samples[t].header.frame_id == frame}
    return [topic for topic, length in shared.items() if length == max(shared.values())]


def _base(topic: str) -> str:
    return re.sub(r"/compressed(Depth)?$", "", topic)


def _best_transports(topics: list[str]) -> list[str]:
    bases = sorted({_base(topic) for topic in topics})
    return [next(base + ending for ending in TRANSPORTS if base + ending in topics) for base in bases]


def _only(candidates: list[str], role: Role, named: str | None, others: list[str]) -> str:
    if len(candidates) == 1:
        return candidates[0]
    noun, setting = NOUNS.get(role, f"{role.removesuffix('_info')} camera_info"), f"sensor.{role}_topic"
    if candidates:
        raise BadInputError(
            f"which {noun} topic is meant: {' or '.join(candidates)}? Choose with --set {setting}=NAME, "
            "or give each camera's prefix in sensor.cameras"
        )
    raise BadInputError(
        (f"{setting} is '{named}', which is not in the bag" if named else f"no {noun} topic was found")
        + (f"; {setting} may name one of {', '.join(sorted(others))}" if others else "")
    )
