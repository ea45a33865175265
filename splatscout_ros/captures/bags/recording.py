"""A recording's storage files as one stream of ROS 2 messages. metadata.yaml is not needed, and is often wrong."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection

from splatscout_ros.captures.bags.messages import TYPES
from splatscout_ros.captures.bags.topics import DESCRIPTION_TYPE, IMAGE_TYPES, INFO_TYPE, PATH_TYPE
from splatscout_ros.captures.bags.unfinished import UnfinishedMcap, UnfinishedRos1, salvaged_database
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.settings.yaml_file import read_yaml

ENDINGS = ".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active"
TF_TYPE = "tf2_msgs/msg/TFMessage"
READ_TYPES = *IMAGE_TYPES, INFO_TYPE, TF_TYPE, DESCRIPTION_TYPE, PATH_TYPE
ROS1_TYPES = {name: name for name in READ_TYPES} | {"tf/msg/tfMessage": TF_TYPE}
"""Those that are read from a ROS 1 bag. Their fields are the same in ROS 2."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
"""No CDR message starts so."""
LONGEST_SEAM = 5 * NANOSECONDS
"""Between the end of one file of a split recording and the start of the next."""


def storage_files(path: Path) -> list[Path]:
    """The bag file that `path` is, or those in it."""
    return [file for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.name.endswith(ENDINGS)]


class Recording(ExitStack):
    """Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.notes: list[str] = []
        """What was lost of the recording."""
        with ExitStack() as undo:
            undo.push(self)
            self._readers = self._open_all()
            undo.pop_all()
        self.connections: dict[str, Connection] = {}
        """One for each topic, with its ROS 2 type."""
        self.counts: Counter[str] = Counter()
        for reader in self._readers:
            for connection in _connections(reader).values():
                self.connections.setdefault(connection.topic, connection)
                self.counts[connection.topic] += connection.msgcount

    def messages(self, topics: Container[str]) -> Iterator[tuple[str, int, bytes]]:
        """The topic, time of recording and CDR bytes of each message on `topics`."""
        with _blamed_on(self._path):
            for reader in self._readers:
                wanted = {key: each for key, each in _connections(reader).items() if each.topic in topics}
                own = [each for each in reader.connections if each.id in wanted]
                for connection, recorded, data in reader.messages(own) if own else ():
                    if isinstance(reader, rosbag1.Reader):
                        data = TYPES.ros1_to_cdr(data, wanted[connection.id].msgtype)
                    elif data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
                        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield wanted[connection.id].topic, recorded, data

    def decoded(self, topics: Container[str]) -> Iterator[tuple[str, int, Any]]:
        """Likewise, with each message as an object."""
        for topic, recorded, data in self.messages(topics):
            with _blamed_on(self._path):
                message = TYPES.deserialize_cdr(data, self.connections[topic].msgtype)
            yield topic, recorded, message

    def _open_all(self) -> list[Any]:
        self._path.stat()  # A missing bag is named as missing, not as damaged.
        listed, present = _listed(self._path), {file.name: file for file in storage_files(self._path)}
        for name in [name for name in present if f"{name}.zstd" in present]:  # A player or a recorder left a twin.
            del present[name if f"{name}.zstd" in listed else f"{name}.zstd"]
        found = {name.removesuffix(".zstd") for name in present}
        missing = [name for name in listed if name.removesuffix(".zstd") not in found]
        self.notes += [f"{name} is listed in metadata.yaml, but is missing" for name in missing]
        readers = []
        for file in present.values():
            with _blamed_on(file):
                if (reader := self._open(file)) and any(each.msgcount for each in reader.connections):
                    readers.append((file, reader))
        if not readers:
            raise BadInputError("; ".join([f"{self._path} is not a bag with a whole message in it", *self.notes]))
        readers.sort(key=lambda each: each[1].end_time)
        for (first, before), (second, after) in pairwise(readers):
            if abs(after.start_time - before.end_time) > LONGEST_SEAM and not {first.name, second.name} <= set(listed):
                raise BadInputError(f"{second} does not continue {first.name}; name one recording's file or folder")
        return [reader for _, reader in readers]

    def _open(self, file: Path) -> Any:
        """An open reader, or None for a file that was only just begun."""
        plain = self._decompressed(file) if file.suffix == ".zstd" else file
        unfinished = f"{file.name} is unfinished, and is read as far as it is whole"
        if not plain.stat().st_size:
            self.notes.append(f"{file.name} is empty")
            return None
        if plain.suffix not in (".mcap", ".db3"):
            with suppress(rosbag1.ReaderError):
                return self.enter_context(rosbag1.Reader(plain))
            self.notes.append(unfinished)
            return self.enter_context(UnfinishedRos1(plain))
        log = plain.with_name(f"{plain.name}-wal")
        if not (log.is_file() and log.stat().st_size):  # rosbags would pass over what is still in SQLite's log.
            with suppress(rosbag2.ReaderError, OSError):
                return self.enter_context(rosbag2.Reader(plain))
        self.notes.append(unfinished)
        if plain.suffix == ".mcap":
            return self.enter_context(closing(UnfinishedMcap(plain)))
        return self.enter_context(rosbag2.Reader(salvaged_database(plain, self._scratch())))

    def _decompressed(self, file: Path) -> Path:
        plain = self._scratch() / file.stem
        with zstandard.open(file) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
        return plain

    def _scratch(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))


def _connections(reader: Any) -> dict[int, Connection]:
    if not isinstance(reader, rosbag1.Reader):
        return {each.id: each for each in reader.connections}
    known = (each for each in reader.connections if each.msgtype in ROS1_TYPES)
    return {
        each.id: each._replace(topic=f"/{each.topic.lstrip('/')}", msgtype=ROS1_TYPES[each.msgtype]) for each in known
    }


def _listed(folder: Path) -> list[str]:
    """The files that metadata.yaml names, if it can be read."""
    try:
        names = read_yaml(folder / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(name).name for name in names]
    except (BadInputError, LookupError, OSError, TypeError):
        return []


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    """Damage comes up as errors of rosbags, SQLite, the decompressors and struct, which share no base class."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        remedy = "rosbag reindex" if ".bag" in path.suffixes else "mcap recover, or sqlite3's .recover"
        raise BadInputError(f"{path} is damaged or unfinished ({error}); try {remedy}") from None
