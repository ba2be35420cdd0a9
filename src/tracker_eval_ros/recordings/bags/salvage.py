"""Walking a bag file from its start, for those that a crash left without an index.

rosbags opens only whole files. Each scan here ends quietly at the first record that is not whole.
"""

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from io import SEEK_CUR, BytesIO
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import pyarrow as pa
from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import Header, RecordType, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import read_exact, read_string

# Topic, type, record time and, if the topic is wanted, the message.
Found: TypeAlias = tuple[str, str, int, bytes]
_Topics: TypeAlias = dict[int, tuple[str, str]]

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6
_BROKEN = (rosbag1.ReaderError, rosbag2.ReaderError, struct.error, LookupError, ValueError)


def inflate(source: Any, compression: str) -> Iterator[bytes]:
    """As much as can be had from a zstd, lz4 or bz2 stream, in pieces."""
    with suppress(OSError), pa.CompressedInputStream(source, compression) as stream:
        while piece := stream.read(2**14):
            yield piece


def _inflated(data: bytes, compression: str) -> BinaryIO:
    return BytesIO(b"".join(inflate(pa.BufferReader(data), compression)))


def _unpack(stream: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _mcap_records(
    stream: BinaryIO, types: dict[int, str], topics: _Topics, wanted: Collection[str]
) -> Iterator[Found]:
    while opening := stream.read(9):
        kind, size = struct.unpack("<BQ", opening)
        if not kind or size >= 2**32:
            return
        end = stream.tell() + size
        if kind == _SCHEMA:
            (schema,) = _unpack(stream, "<H")
            types[schema] = read_string(stream)
        elif kind == _CHANNEL:
            channel, schema = _unpack(stream, "<HH")
            topics[channel] = read_string(stream), types.get(schema, "")
        elif kind == _MESSAGE:
            channel, time = _unpack(stream, "<H4xQ8x")
            topic, name = topics[channel]
            yield topic, name, time, read_exact(stream, size - 22) if topic in wanted else b""
        elif kind == _CHUNK:
            stream.seek(28, SEEK_CUR)
            compression = read_string(stream)
            stream.seek(8, SEEK_CUR)
            if not compression:
                continue  # its records follow as they are
            records = _inflated(stream.read(end - stream.tell()), compression)
            yield from _mcap_records(records, types, topics, wanted)
        stream.seek(end)


def scan_mcap(path: Path, wanted: Collection[str]) -> Iterator[Found]:
    with path.open("rb") as stream, suppress(*_BROKEN):
        if stream.read(len(MCAP_MAGIC)) == MCAP_MAGIC:
            yield from _mcap_records(stream, {}, {}, wanted)


def _ros1_records(stream: BinaryIO, topics: _Topics, wanted: Collection[str]) -> Iterator[Found]:
    while stream.read(1):
        stream.seek(-1, SEEK_CUR)
        header = Header.read(stream)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            name = Header.read(stream).get_string("type").replace("/", "/msg/")
            topics[header.get_uint32("conn")] = header.get_string("topic"), name
            continue
        size = read_uint32(stream)
        end = stream.tell() + size
        if kind == RecordType.MSGDATA:
            topic, name = topics[header.get_uint32("conn")]
            data = read_bytes(stream, size) if topic in wanted else b""
            yield topic, name, header.get_time("time"), data
        elif kind == RecordType.CHUNK:
            if (compression := header.get_string("compression")) == "none":
                continue  # its records follow as they are
            # The chunk that was open at the crash still has a size of 0.
            records = _inflated(stream.read(size or -1), compression)
            yield from _ros1_records(records, topics, wanted)
            end = stream.tell()
        stream.seek(end)


def scan_ros1(path: Path, wanted: Collection[str]) -> Iterator[Found]:
    with path.open("rb") as stream, suppress(*_BROKEN):
        if stream.read(len(ROS1_MAGIC)) == ROS1_MAGIC:
            yield from _ros1_records(stream, {}, wanted)


def has_log(path: Path) -> bool:
    """Whether messages still wait in a database's write-ahead log, which rosbags passes over."""
    log = path.with_name(path.name + "-wal")
    return log.is_file() and log.stat().st_size > 0


def whole_pages(path: Path) -> int:
    """The bytes of a database that are whole pages. SQLite would fill up the rest with zeros."""
    with path.open("rb") as stream:
        page = int.from_bytes(stream.read(18)[16:], "big")
    size = path.stat().st_size
    return size - size % (page if page >= 512 else 2**16)


def scan_sqlite(path: Path, wanted: Collection[str]) -> Iterator[Found]:
    address = f"{path.absolute().as_uri()}?{'mode=ro' if has_log(path) else 'immutable=1'}"
    with (
        suppress(sqlite3.DatabaseError, KeyError),
        closing(sqlite3.connect(address, uri=True)) as db,
    ):
        db.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than its header says
        topics = {row[0]: row[1:] for row in db.execute("SELECT id, name, type FROM topics")}
        ids = ",".join(str(int(key)) for key, (topic, _) in topics.items() if topic in wanted)
        data = f"CASE WHEN topic_id IN ({ids}) THEN data ELSE x'' END"
        for key, time, message in db.execute(f"SELECT topic_id, timestamp, {data} FROM messages"):
            yield *topics[key], time, message


SCANS = {"mcap": scan_mcap, "bag": scan_ros1, "db3": scan_sqlite}
