"""Bags that are split, compressed, cut short, without metadata, reindexed, from ROS 1, or with RVL depth."""

import shutil
import sqlite3
import struct
from contextlib import closing, suppress
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionMode, StoragePlugin
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.bags import names, on_topics, read, record
from support.sensor_scene import SECOND, START, assert_true_to_scene, millimetres, play, traffic

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags import messages
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.sensors.rvl import decode_rvl
from splatscout_ros.settings.sensor import SensorSettings

COUNT = 12
SENT = on_topics(traffic(COUNT), names(""))
any_storage = pytest.mark.parametrize("storage", list(StoragePlugin))


def file_of(bag):
    return next(file for file in bag.iterdir() if file.suffix != ".yaml")


def assert_whole(path):
    found = read(path)
    assert len(found) == COUNT
    assert_true_to_scene(found[-1])


def split(folder, storage, compression=None, pause=0):
    """Eleven files, so that the order of their names is not that of time. There is no metadata.yaml."""
    folder.mkdir()
    for number, rows in enumerate(np.array_split(range(len(SENT)), 11)):
        start = START + int(rows[0]) * 10**7 + number * pause
        file = file_of(
            record(folder.with_name(f"bag_{number}"), [SENT[row] for row in rows], storage, compression, start)
        )
        file.rename(folder / file.name)
    return folder


@any_storage
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_split_bag_without_metadata_is_read_whole(tmp_path, storage, compression):
    assert_whole(split(tmp_path / "bag", storage, compression))


def test_separate_recordings_in_one_folder_are_not_joined(tmp_path):
    with pytest.raises(BadInputError, match=r"bag_1\.mcap does not continue bag_0\.mcap"):
        read(split(tmp_path / "bag", StoragePlugin.MCAP, pause=60 * SECOND))


@pytest.mark.parametrize(
    "edit",
    [lambda text: text.replace("identifier: mcap", 'identifier: ""'), lambda text: text[:100], lambda _: ""],
    ids=["reindexed", "cut", "empty"],
)
def test_wrong_metadata_does_not_matter(tmp_path, edit):
    metadata = record(tmp_path / "bag", SENT) / "metadata.yaml"
    metadata.write_text(edit(metadata.read_text()))
    assert_whole(metadata.parent)


def test_a_listed_file_that_is_missing_is_named(tmp_path):
    metadata = record(tmp_path / "bag", SENT) / "metadata.yaml"
    metadata.write_text("rosbag2_bagfile_information: {relative_file_paths: [bag.mcap, bag_1.mcap]}")
    assert open_capture(metadata, SensorSettings()).notes == ["bag_1.mcap is listed in metadata.yaml, but is missing"]


@any_storage
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE])
def test_a_bag_that_was_cut_short_gives_its_first_frames(tmp_path, storage, compression):
    file = file_of(bag := record(tmp_path / "bag", SENT, storage, compression))
    file.write_bytes(cut := file.read_bytes()[: file.stat().st_size * 3 // 4])
    capture = open_capture(bag, SensorSettings())
    found = list(capture)
    assert COUNT // 3 <= len(found) < COUNT
    assert_true_to_scene(found[-1])
    assert "is unfinished" in capture.notes[-1]
    assert file.read_bytes() == cut


@any_storage
def test_a_bag_cut_anywhere_is_read_or_refused_by_name(tmp_path, storage):
    file = file_of(record(tmp_path / "bag", SENT[:22], storage))
    whole, counts = file.read_bytes(), set()
    for length in [0, 5, 40, 5000, *np.random.default_rng(0).integers(len(whole), size=12), len(whole) - 1]:
        file.write_bytes(whole[:length])
        with suppress(BadInputError):
            counts.add(len(read(file)))
    assert max(counts) >= 3


def test_messages_that_are_still_in_sqlites_log_are_read(tmp_path):
    file = file_of(record(tmp_path / "live", SENT, StoragePlugin.SQLITE3))
    with closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        rows = recorder.execute("SELECT * FROM messages WHERE id > 20").fetchall()
        recorder.executescript(
            "DELETE FROM messages WHERE id > 20; PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0"
        )
        recorder.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, tmp_path / "killed")
    assert_whole(tmp_path / "killed")


def as_ros_1(value, store):
    """ROS 1's headers have a sequence number, and its CameraInfo has capitals."""
    if isinstance(value, list):
        return [as_ros_1(each, store) for each in value]
    if not hasattr(value, "__msgtype__"):
        return value
    fields = [name for name, _ in store.fielddefs[value.__msgtype__][1]]
    own = (7 if name == "seq" else as_ros_1(getattr(value, name.lower()), store) for name in fields)
    return store.types[value.__msgtype__](*own)


def ros_1_writer(path, compression):
    """Still open, with all of SENT written."""
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    writer.open()
    types = {topic: message.__msgtype__ for topic, message in SENT}
    connections = {t: writer.add_connection(t.lstrip("/"), name, typestore=store) for t, name in types.items()}
    for index, (topic, message) in enumerate(SENT):
        data = store.serialize_ros1(as_ros_1(message, store), types[topic])
        writer.write(connections[topic], START + index * 10**7, data)
    return writer


def test_a_ros_1_bag(tmp_path):
    ros_1_writer(tmp_path / "old.bag", "LZ4").close()
    assert_whole(tmp_path / "old.bag")


@pytest.mark.parametrize("compression", ["", "LZ4", "BZ2"])
def test_a_ros_1_bag_whose_recorder_was_killed_loses_only_its_open_chunk(tmp_path, compression):
    file = tmp_path / "old.bag.active"
    writer = ros_1_writer(file, compression)
    writer.write_chunk(writer.chunks[-1])
    header = rosbag1.writer.Header(compression=(compression.lower() or "none").encode(), size=bytes(4))
    header.write(writer.bio, rosbag1.reader.RecordType.CHUNK)
    writer.bio.write(bytes(4) + b"the start of its data")  # `rosbag record` fills in both lengths later
    writer.bio.close()
    left = file.read_bytes()
    assert_whole(file)
    assert "is unfinished" in open_capture(file, SensorSettings()).notes[-1]
    assert file.read_bytes() == left


@pytest.mark.parametrize("compression", ["", "LZ4"])
def test_a_ros_1_bag_cut_anywhere_gives_its_first_frames(tmp_path, compression):
    ros_1_writer(file := tmp_path / "old.bag", compression).close()
    whole = file.read_bytes()
    for length in (5, 40, 5000):
        file.write_bytes(whole[:length])
        with pytest.raises(BadInputError, match=r"old\.bag"):
            read(file)
    for share in (0.3, 0.55, 0.8, 0.99999):
        file.write_bytes(whole[: int(share * len(whole))])
        found = read(file)
        assert share * COUNT - 2 <= len(found) <= COUNT
        assert_true_to_scene(found[-1])


def rvl(pixels):
    """A slow, plain encoder."""
    numbers, last = [], 0
    runs = [list(run) for _, run in groupby([0, *pixels.ravel().tolist()], bool)]
    del runs[0][0]
    for zeros, others in zip(runs[::2], [*runs[1::2], []], strict=False):
        numbers += [len(zeros), len(others)]
        for value in others:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    digits = [[int(digit) for digit in f"{number:o}"[::-1]] for number in numbers]
    text = "".join(f"{digit + 8 * (place < len(each)):x}" for each in digits for place, digit in enumerate(each, 1))
    words = np.frombuffer(bytes.fromhex(text + "0" * (-len(text) % 8)), ">u4")
    return struct.pack("<II", *pixels.shape[::-1]) + words.astype("<u4").tobytes()


def decoded(data):
    return decode_rvl(np.frombuffer(data, np.uint8), "depth", 10_000)


def test_rvl_worked_by_hand():
    """Two zeros and two others; steps of +5 (10) and -1 (1); one zero and no other."""
    assert decoded(struct.pack("<III", 5, 1, 0x22A11100)).tolist() == [[0, 0, 5, 4, 0]]


@given(
    arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.just(0) | st.integers(0, 65535))
)
def test_rvl_gives_back_any_image(pixels):
    np.testing.assert_array_equal(decoded(rvl(pixels)), pixels)
    with pytest.raises(UnusableFrameError):
        decoded(rvl(pixels)[:-4])


@given(st.integers(0, 200), st.integers(0, 200), st.binary(max_size=60))
def test_any_bytes_are_rvl_of_the_stated_size_or_refused(width, height, body):
    with suppress(UnusableFrameError):
        assert decoded(struct.pack("<II", width, height) + body).shape == (height, width)


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_rvl_depth_on_a_topic(encoding):
    def pack(header, depth):
        values = millimetres(depth) if encoding == "16UC1" else np.rint(10_100 / depth - 1009).astype(np.uint16)
        data = struct.pack("<iff", 0, 10_100, -1009) + rvl(values)
        return messages.compressed(header, f"{encoding}; compressedDepth rvl", data)

    (frame,), _ = play(traffic(1, pack_depth=pack))
    assert_true_to_scene(frame)
