"""The start of a map's file, which says where its tensors lie.

The bytes go straight between the file and the map, since the safetensors library takes only whole tensors.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from splatscout_ros.errors import BadInputError
from splatscout_ros.mapping.records import RECORD

FORMAT = "splatscout-map"
VERSION = 2
TENSORS = {1: ("gaussians", "index", "pictures"), 2: ("pages", "index")}
"""Of each format, in the order of the file."""
WORD = 8  # bytes that give the header's length
SECTOR = 512  # bytes, which a disk writes whole or not at all. The header fills one
DAMAGE = LookupError, OverflowError, RecursionError, TypeError, ValueError


class Header(NamedTuple):
    version: int
    sizes: Sequence[int]
    """Of the tensors, in bytes."""
    checksums: str
    start: int = SECTOR
    """Of the first tensor."""

    @property
    def end(self) -> int:
        return self.start + sum(self.sizes)

    @property
    def index_place(self) -> tuple[int, int]:
        """The offset and the size of that tensor."""
        return self.start + self.sizes[0], self.sizes[1]

    def encode(self) -> bytes:
        text = json.dumps(self._fields_of_file(), separators=(",", ":")).encode()
        return (SECTOR - WORD).to_bytes(WORD, "little") + text.ljust(SECTOR - WORD)

    @classmethod
    def read(cls, file: BinaryIO) -> "Header":
        """Raises one of `DAMAGE`. Bytes after the last tensor are those of a save that was cut short."""
        length = int.from_bytes(os.pread(file.fileno(), WORD, 0), "little")
        fields = json.loads(os.pread(file.fileno(), min(length, SECTOR), WORD).decode())
        metadata = fields["__metadata__"]
        if (version := int(metadata["version"])) > max(TENSORS):
            raise BadInputError(f"{file.name} has map format {metadata['version']}; upgrade splatscout_ros to open it")
        sizes = [int(stop - start) for start, stop in (fields[name]["data_offsets"] for name in TENSORS[version])]
        header = cls(version, sizes, str(metadata["crc32"]), WORD + length)
        if fields != header._fields_of_file() or min(sizes) < 0 or header.end > os.fstat(file.fileno()).st_size:
            raise ValueError("its header does not fit its contents")
        return header

    def _fields_of_file(self) -> dict[str, Any]:
        metadata = {"format": FORMAT, "version": str(self.version), "crc32": self.checksums}
        fields: dict[str, Any] = {"__metadata__": metadata}
        start = 0
        for name, size in zip(TENSORS[min(self.version, max(TENSORS))], self.sizes, strict=True):
            shape = [size // RECORD.itemsize, RECORD.itemsize] if name == "gaussians" else [size]
            fields[name] = {"dtype": "U8", "shape": shape, "data_offsets": [start, start + size]}
            start += size
        return fields


def is_map(path: Path) -> bool:
    """Whether the file starts as a map does. A damaged map still counts, so it can be named and replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"format":{json.dumps(FORMAT)}'.encode() in file.read(SECTOR)[WORD:].partition(b"}")[0]
