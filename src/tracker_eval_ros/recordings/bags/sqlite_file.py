"""Reads rosbag2's sqlite3 files of every version, also those that a crash has left."""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ped_tracker_ros.messages.definitions import full_name
from tracker_eval_ros.recordings.bags.storage import Channel, Message, Span, Spans

_DEFINITIONS = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"


def _connect(path: Path) -> tuple[sqlite3.Connection, bool]:
    """Without writing to it. Also whether messages still wait in its write-ahead log."""
    log = path.with_name(path.name + "-wal")
    has_log = log.is_file() and log.stat().st_size > 0
    address = f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    return sqlite3.connect(address, uri=True), has_log


class SqliteFile:
    """A `StorageFile`."""

    def __init__(self, path: Path) -> None:
        self._stack = ExitStack()
        with path.open("rb") as stream:
            header = stream.read(32)
        page = int.from_bytes(header[16:18], "big")
        page = page if page >= 512 else 2**16
        size = path.stat().st_size
        if size % page:  # SQLite would fill up the last page with zeros
            copy = Path(self._stack.enter_context(TemporaryDirectory()), path.name)
            path = shutil.copyfile(path, copy)
            os.truncate(path, size - size % page)
        self._db, has_log = _connect(path)
        self._stack.callback(self._db.close)
        self.is_whole = not has_log and size >= page * int.from_bytes(header[28:], "big")
        self.channels: dict[str, Channel] = {}
        self._topics: dict[int, str] = {}
        try:
            self._read_channels()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self.is_whole = False

    def close(self) -> None:
        """Release the file."""
        self._stack.close()

    def _read_channels(self) -> None:
        self._db.execute("PRAGMA writable_schema = ON")  # accepts a file that is too short
        definitions = {}
        with suppress(sqlite3.DatabaseError):  # before Iron there are none
            for kind, encoding, text in self._db.execute(_DEFINITIONS):
                if encoding in ("ros2msg", "ros2idl"):
                    definitions[kind] = (str(text), encoding == "ros2idl")
        rows = {row[0]: row[1:] for row in self._db.execute("SELECT id, name, type FROM topics")}
        # Not DISTINCT: sqlite3 reads one row ahead, so a cut would also cost the last topic.
        for (key,) in self._db.execute("SELECT topic_id FROM messages"):
            if key in rows:
                topic, kind = map(str, rows.pop(key))
                self._topics[key] = topic
                self.channels[topic] = Channel(full_name(kind), *definitions.get(kind, ()))
                if not rows:
                    break

    def messages(self, topics: Collection[str], spans: Spans = None) -> Iterator[Message]:
        """In the order of the file."""
        keys = [key for key, topic in self._topics.items() if topic in topics]
        marks = ",".join("?" * len(keys))
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({marks})"
        query += "" if spans is None else " AND timestamp BETWEEN ? AND ?"
        parts = (
            self._db.execute(query, [*keys, *span]) for span in ([()] if spans is None else spans)
        )
        with suppress(*() if self.is_whole else (sqlite3.DatabaseError,)):
            for key, time, data in chain.from_iterable(parts):
                if not isinstance(time, int) or not isinstance(data, bytes):
                    raise sqlite3.DatabaseError("a row holds no message")
                yield self._topics[key], time, data


def time_span(path: Path) -> Span | None:
    """The first and the last record time, if the file has messages."""
    query = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
    with suppress(sqlite3.DatabaseError, TypeError), closing(_connect(path)[0]) as db:
        first, last = db.execute(query).fetchone()
        return int(first), int(last)
    return None
