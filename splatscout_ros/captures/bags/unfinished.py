"""What can still be read of a rosbag2 file whose recorder died, or whose copy was cut short. It is never changed."""

import shutil
import sqlite3
import struct
from collections.abc import Collection, Generator
from contextlib import closing, suppress
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader

MCAP_MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")
"""An MCAP record's opcode, and the length of the rest."""
NOT_DATA = 0x00, 0x02, 0x0F
"""The zeros that a power cut leaves, the footer, and the end of the data section."""


class UnfinishedMcap(McapReader):
    """An open reader of the whole records of an MCAP file that has no summary."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.open()

    def _open(self) -> None:
        assert self.bio
        if self.bio.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
            raise ValueError("it does not start as an MCAP file does")
        self.data_start = self.data_end = len(MCAP_MAGIC)
        size = self.bio.seek(0, 2)
        while self.bio.seek(self.data_end) + RECORD_HEAD.size <= size:
            opcode, length = RECORD_HEAD.unpack(self.bio.read(RECORD_HEAD.size))
            if opcode in NOT_DATA or self.data_end + RECORD_HEAD.size + length > size:
                break
            self.data_end += RECORD_HEAD.size + length
        self.meta_scan()
        assert self.statistics
        counts = self.statistics.channel_message_counts
        self.connections = [each._replace(msgcount=counts.get(each.id, 0)) for each in self.connections]
        self.start_time, self.end_time = self.statistics.start_time, self.statistics.end_time

    def messages(
        self, connections: Collection[Connection], start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Connection, int, bytes], None, None]:
        """In the order of writing, which is nearly that of time."""
        return self.messages_scan(connections, start, stop)


def salvaged_database(path: Path, scratch: Path) -> Path:
    """A whole database in the folder `scratch`, with each table's rows up to the first that cannot be read."""
    for name in (path.name, f"{path.name}-wal"):
        if (source := path.with_name(name)).is_file():
            shutil.copyfile(source, scratch / name.replace(path.name, "copy.db3", 1))
    with closing(sqlite3.connect(scratch / "copy.db3")) as old, closing(sqlite3.connect(scratch / "whole.db3")) as new:
        old.execute("PRAGMA writable_schema=ON")  # SQLite then opens a file that is shorter than its header says.
        tables = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        for name, definition in old.execute(tables).fetchall():
            new.execute(definition)
            table = '"{}"'.format(name.replace('"', '""'))
            with suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT * FROM {table}"):
                    new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        new.commit()
    return scratch / "whole.db3"
