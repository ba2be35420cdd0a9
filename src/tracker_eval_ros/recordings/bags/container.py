"""The topics and the serialised messages of a bag, whatever its storage."""

import hashlib
import heapq
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import pyarrow as pa
from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.recordings.bags.finding import Bag, storage_of
from tracker_eval_ros.recordings.bags.salvage import SCANS, has_log, inflate, whole_pages

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_Reader: TypeAlias = rosbag1.Reader | McapReader | Sqlite3Reader
_READERS: dict[str, type[_Reader]] = {
    "bag": rosbag1.Reader,
    "mcap": McapReader,
    "db3": Sqlite3Reader,
}


def absolute(topic: str) -> str:
    """ROS 1 bags may store a name without its leading slash."""
    return "/" + topic.lstrip("/")


def misleads_sqlite(path: Path) -> bool:
    """rosbags hands SQLite a path as an unquoted URI, in which these signs have a meaning."""
    return any(sign in str(path) for sign in "?#%")


def _plain_ros1(
    reader: rosbag1.Reader, connections: list[Connection]
) -> Iterator[tuple[Connection, int, bytes]]:
    """Goes straight to each message. rosbags would read its whole chunk, lidar and all."""
    by_id = {connection.id: connection for connection in connections}
    with Path(str(reader.path)).open("rb", buffering=2048) as stream:
        for time, chunk, offset in heapq.merge(*(reader.indexes[key] for key in by_id)):
            stream.seek(reader.chunks[chunk].datapos + offset)
            while (header := Header.read(stream)).get_uint8("op") == RecordType.CONNECTION:
                Header.read(stream)
            yield by_id[header.get_uint32("conn")], time, read_bytes(stream, read_uint32(stream))


def _cause(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__


class _File:
    """One storage file: through rosbags if it is whole, else by a scan."""

    def __init__(self, path: Path, stack: ExitStack, notes: list[str]) -> None:
        self.shown, self.path, self.storage = path, path, storage_of(path)
        if path.suffix.lower() == ".zstd":
            self.path = Path(stack.enter_context(TemporaryDirectory()), path.stem)
            with path.open("rb") as source, self.path.open("wb") as copy:
                copy.writelines(inflate(source, "zstd"))
        if self.storage == "db3" and (size := whole_pages(self.path)) < self.path.stat().st_size:
            shortened = Path(stack.enter_context(TemporaryDirectory()), self.path.name)
            self.path = shutil.copyfile(self.path, shortened)
            os.truncate(self.path, size)
        self.reader: _Reader | None = None
        self.topics: dict[str, str]
        cause = "its write-ahead log was not merged"
        misread = self.storage == "db3" and misleads_sqlite(self.path)
        if not has_log(self.path) and not misread:
            cause = self._open(stack)
        if self.reader is not None:
            filled = (each for each in self.reader.connections if each.msgcount)
            self.topics = {each.topic: each.msgtype for each in filled}
            return
        self.topics = {topic: kind for topic, kind, _, _ in SCANS[self.storage](self.path, ())}
        if not self.topics:
            notes.append(f"{path}: not a bag, or cut off before its first message ({cause})")
        elif not misread:
            notes.append(f"{path}: cut off or never closed; read as far as it goes")

    def _open(self, stack: ExitStack) -> str:
        """Returns why it failed, if it did."""
        try:
            reader = _READERS[self.storage](self.path)
            reader.open()
        except PermissionError:
            raise
        except Exception as error:  # rosbags meets damage with errors of many kinds
            return _cause(error)
        stack.callback(reader.close)
        self.reader = reader
        return ""

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        wanted = {topic for topic in self.topics if absolute(topic) in topics}
        if not wanted:
            return
        if self.reader is None:
            for topic, _, time, data in SCANS[self.storage](self.path, wanted):
                if topic in wanted:
                    yield topic, time, data
            return
        connections = [each for each in self.reader.connections if each.topic in wanted]
        found: Iterator[tuple[Connection, int, bytes]] = self.reader.messages(connections)
        if isinstance(self.reader, rosbag1.Reader) and all(
            chunk.decompressor is decompressors["none"] for chunk in self.reader.chunks.values()
        ):
            found = _plain_ros1(self.reader, connections)
        try:
            for connection, time, data in found:
                yield connection.topic, time, data
        except Exception as error:
            raise InputError(f"{self.shown}: damaged: {_cause(error)}") from None


class OpenBag:
    def __init__(self, bag: Bag, stack: ExitStack, notes: list[str]) -> None:
        self.path, self.notes, damage = bag.path, notes, list[str]()
        self._files = [_File(path, stack, damage) for path in bag.files]
        self.ros1 = self._files[0].storage == "bag"
        # The type of each topic that has messages.
        self.topics = {
            absolute(topic): kind for file in self._files for topic, kind in file.topics.items()
        }
        if not self.topics:
            raise InputError(damage[0] if damage else f"{bag.path}: holds no messages")
        notes += bag.notes + damage
        self._digest = hashlib.sha256()

    def of_type(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.topics.items() if kind in kinds)

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, record time and bytes, in the order of recording."""
        for file in self._files:
            names = {topic: absolute(topic) for topic in file.topics}
            for topic, time, data in file.messages(topics):
                if not self.ros1 and data[:4] == _ZSTD_MAGIC:
                    data = b"".join(inflate(pa.BufferReader(data), "zstd"))
                self._digest.update(data)
                yield names[topic], time, data

    def checksum(self) -> str:
        """Of the messages read so far; the rest of a bag may be gigabytes."""
        return self._digest.hexdigest()


@contextmanager
def open_bag(bag: Bag, notes: list[str]) -> Iterator[OpenBag]:
    with ExitStack() as stack:
        yield OpenBag(bag, stack, notes)
