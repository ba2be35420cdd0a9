"""The messages that give poses, as bytes: Odometry, TFMessage and PoseStamped."""

import struct
from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from ped_tracker_ros.messages.wire import MalformedMessageError, Writer, first_field, frame_name

_HEADER = struct.Struct("<iII")
_LENGTH = struct.Struct("<I")
_POSE = struct.Struct("<7d")
_COVARIANCE_AND_TWIST = bytes(8 * (36 + 6 + 36))


class Source(IntEnum):
    """The kinds of topic that give poses."""

    STATIC = auto()
    TF = auto()
    ODOMETRY = auto()
    POSE = auto()  # PoseStamped or PoseWithCovarianceStamped


class Transform(NamedTuple):
    """Where `child` is in `parent`."""

    stamp_ns: int
    parent: str
    child: str
    pose: Sequence[float]  # x, y, z, qx, qy, qz, qw


def _read(data: bytes, position: int, count: int, ros1: bool, has_child: bool) -> list[Transform]:
    """Without a `Reader`, which would take three times as long for what comes at 100 Hz."""
    transforms = []
    padding = 0 if ros1 else 7
    child = ""
    try:
        for _ in range(count):
            position += 4 * ros1  # past the sequence number
            seconds, nanoseconds, length = _HEADER.unpack_from(data, position)
            position += _HEADER.size + length
            parent = frame_name(data[position - length : position])
            if has_child:
                position += -position & padding & 3
                (length,) = _LENGTH.unpack_from(data, position)
                position += _LENGTH.size + length
                child = frame_name(data[position - length : position])
            position += (4 - position) & padding
            pose = _POSE.unpack_from(data, position)
            position += _POSE.size
            transforms.append(Transform(seconds * 10**9 + nanoseconds, parent, child, pose))
    except struct.error:
        raise MalformedMessageError("a message is cut off, or of another type") from None
    return transforms


def decode_transforms(source: Source, data: bytes, ros1: bool = False) -> list[Transform]:
    """Of any topic that gives poses. A bare pose has no child. Raises MalformedMessageError."""
    position = first_field(data, ros1)
    if source is Source.ODOMETRY or source is Source.POSE:
        return _read(data, position, 1, ros1, source is Source.ODOMETRY)
    count = int.from_bytes(data[position : position + 4], "little")
    return _read(data, position + 4, count, ros1, True)


def _write(writer: Writer, transform: Transform) -> Writer:
    writer.header(transform.stamp_ns, transform.parent).string(transform.child)
    return writer.put(_POSE.pack(*transform.pose), 8)


def encode_odometry(transform: Transform) -> bytes:
    """The twist and the covariances are zero."""
    return _write(Writer(), transform).put(_COVARIANCE_AND_TWIST).finish()


def encode_tf(transform: Transform) -> bytes:
    """A TFMessage with one link."""
    return _write(Writer().count(1), transform).finish()
