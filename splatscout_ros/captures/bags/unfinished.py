"""What can still be read of a bag file whose recorder died, or whose copy was cut short. It is never changed."""

import shutil
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Collection, Generator
from contextlib import closing, suppress
from io import SEEK_CUR, BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.interfaces import Connection
from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2.storage_mcap import McapReader

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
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


class UnfinishedRos1(ros1.Reader):
    """A reader of the whole chunks of a ROS 1 bag that has no index."""

    def open(self) -> None:
        self.indexes = defaultdict(list)
        with self.path.open("rb") as file:
            if file.read(len(ROS1_MAGIC)) != ROS1_MAGIC or ros1.Header.read(file).get("encryptor"):
                raise ValueError("it is not an unencrypted ROS 1 bag of version 2.0")
            with suppress(ros1.ReaderError):
                file.seek(ros1.read_uint32(file), SEEK_CUR)
                while self._scan_record(file):
                    pass
        for index in self.indexes.values():
            index.sort()
        self.connections = [each._replace(msgcount=len(self.indexes[each.id])) for each in self.connections]
        if times := [entry.time for index in self.indexes.values() for entry in index]:
            self.chunk_infos = [ros1.ChunkInfo(0, min(times), max(times) + 1, {})]
        self.bio = self.path.open("rb")

    def _scan_record(self, file: BinaryIO) -> bool:
        """Index the next record if it is a chunk. False at the open chunk, whose length a recorder leaves at zero."""
        position, header, length = file.tell(), ros1.Header.read(file), ros1.read_uint32(file)
        if header.get_uint8("op") != ros1.RecordType.CHUNK:
            file.seek(length, SEEK_CUR)
        elif length:
            chunk = ros1.Chunk(length, file.tell(), ros1.decompressors[header.get_string("compression")])
            self.chunks[position] = chunk
            self._scan_chunk(position, chunk.decompressor(ros1.read_bytes(file, length)))
        return length > 0

    def _scan_chunk(self, position: int, data: bytes) -> None:
        self.bio = records = BytesIO(data)  # where read_connection reads
        while (offset := records.tell()) < len(data):
            header = ros1.Header.read(records)
            if header.get_uint8("op") == ros1.RecordType.CONNECTION:
                records.seek(offset)
                self.connections.append(self.read_connection())
            else:
                records.seek(ros1.read_uint32(records), SEEK_CUR)
                self.indexes[header.get_uint32("conn")].append(
                    ros1.IndexData(header.get_time("time"), position, offset)
                )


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
