"""YAML files, within limits that no alias or nesting can get around."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from splatscout_ros.errors import BadInputError

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 32, 100_000
INVISIBLE = {"a tab": b"\t", "a no-break space": "\N{NO-BREAK SPACE}".encode()}
"""What looks like a space, and is none to YAML."""


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInputError(f"{path} is larger than {MAX_BYTES:,} bytes, which is the limit for YAML")
    try:
        if any(depth > MAX_DEPTH or values > MAX_VALUES for depth, values in _growth(data)):
            limits = f"{MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise BadInputError(f"{path} has more than {limits}, once its aliases are written out")
        return yaml.load(data, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError) as error:  # the second for a date or an integer that cannot be one
        unseen = "".join(f"; it has {name} in it" for name, mark in INVISIBLE.items() if mark in data)
        raise BadInputError(f"{path} is not valid YAML: {' '.join(str(error).split())}{unseen}") from None


def _growth(data: bytes) -> Iterator[tuple[int, int]]:
    """The depth reached and the values so far, at each event, as if aliases were written out. Nothing is built."""
    anchors: dict[str | None, tuple[int, int]] = {}  # the height and the values of each
    opened: list[tuple[str | None, int]] = []  # each collection's anchor, and the values before it
    heights, values = [0], 0
    for event in yaml.parse(data, yaml.CSafeLoader):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            heights.append(0)
            anchors[event.anchor] = MAX_DEPTH, MAX_VALUES  # An alias inside it would never end.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), height = opened.pop(), heights.pop() + 1
            anchors[anchor] = height, values - before
        elif isinstance(event, yaml.AliasEvent):
            height, size = anchors.get(event.anchor, (0, 1))
            values += size
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        heights[-1] = max(heights[-1], height)
        yield len(opened) + height, values
