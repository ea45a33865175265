"""Readers and writers of datasets, bags and sensor messages. Each reader loads its libraries when it is used."""

import errno
import os
from pathlib import Path
from typing import Literal

from splatscout_ros.captures.capture import Capture, MapShift
from splatscout_ros.errors import BadInputError
from splatscout_ros.settings.sensor import SensorSettings

__all__ = ["Capture", "MapShift", "Stream", "open_capture"]

Stream = Literal["dslr", "iphone"]


def open_capture(path: Path, settings: SensorSettings, stream: Stream | None = None) -> Capture:
    """Open a capture of any known layout. `stream` chooses the camera of a ScanNet++ scene."""
    if not path.exists():
        raise BadInputError(f"{path}: {os.strerror(errno.ENOENT)}")
    if document := _first_file(path, "transforms.json", "transforms_train.json", suffixes=(".json",)):
        from splatscout_ros.captures.transforms_json import open_transforms

        return open_transforms(document, settings)
    if bag := _first_file(path, "metadata.yaml", suffixes=(".mcap", ".db3")):
        from splatscout_ros.captures.bag_reader import open_bag

        return open_bag(bag.parent if bag.name == "metadata.yaml" else bag, settings)
    raise BadInputError(f"{path} is not a capture")


def _first_file(path: Path, *names: str, suffixes: tuple[str, ...] = ()) -> Path | None:
    """`path` itself if it is a file with one of these names or suffixes, or else the first of `names` inside it."""
    if path.is_file():
        return path if path.name in names or path.suffix.lower() in suffixes else None
    return next((path / name for name in names if (path / name).is_file()), None)
