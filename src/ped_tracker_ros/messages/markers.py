"""Tracks for rviz as visualization_msgs/MarkerArray bytes. Coasting boxes are thin and orange."""

import struct
from collections import deque

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import YAW, H, L, Z
from ped_tracker_ros.interface.tracker import Tracks
from ped_tracker_ros.messages.wire import Writer

TRAIL_STEPS = 30
LIFETIME_NS = 10**9  # so that a stalled tracker's markers vanish
SEEN = (0.0, 0.62, 0.45, 1.0)
COASTING = (0.9, 0.62, 0.0, 0.7)
TRAIL = (0.34, 0.71, 0.91, 0.8)
WHITE = (1.0, 1.0, 1.0, 1.0)

_LINE_LIST = 5
_TEXT = 9
_ADD = 0
DELETE_ALL = 3
_NO_POINTS = np.empty((0, 3))
_NUMBER = struct.Struct("<I")
_POSITION = struct.Struct("<3d")
_LOOK = struct.Struct("<10d4f")  # pose, scale and colour
_CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_EDGES = _CORNERS[[end for a in range(8) for bit in (1, 2, 4) if a & bit for end in (a - bit, a)]]


def outlines(boxes: Floats) -> Floats:
    """For each box, the two ends of each of its edges."""
    ends = _EDGES * boxes[:, None, L : H + 1]
    turned = (ends[..., 0] + 1j * ends[..., 1]) * np.exp(1j * boxes[:, None, YAW])
    points: Floats = np.stack([turned.real, turned.imag, ends[..., 2]], -1) + boxes[:, None, :3]
    return points


class Markers:
    """One MarkerArray, in the layout of Humble and later."""

    def __init__(self, stamp_ns: int, frame_id: str) -> None:
        self._header = (stamp_ns, frame_id)
        self._writer = Writer().count(0)
        self._count = 0

    def add(
        self,
        namespace: str,
        size: float,
        colour: tuple[float, ...],
        lines: Floats = _NO_POINTS,
        action: int = _ADD,
    ) -> None:
        """A list of lines of this width."""
        self._write(namespace, size, colour, lines, "", action)

    def add_texts(
        self,
        namespace: str,
        size: float,
        colour: tuple[float, ...],
        texts: list[str],
        positions: Floats,
    ) -> None:
        """Texts of this height. One that is laid out like an earlier one is a copy of that one."""
        data = self._writer.data
        written: dict[tuple[int, int], tuple[bytes, int, int, int]] = {}
        for text, position in zip(texts, positions.tolist(), strict=True):
            encoded = text.encode()
            start = len(data)
            if (key := (start % 8, len(encoded))) not in written:
                number, place, words = self._write(namespace, size, colour, _NO_POINTS, text, _ADD)
                written[key] = (bytes(data[start:]), number - start, place - start, words - start)
            else:
                data += written[key][0]
                self._count += 1
            _, number, place, words = written[key]
            _NUMBER.pack_into(data, start + number, self._count - 1)
            _POSITION.pack_into(data, start + place, *position)
            data[start + words : start + words + len(encoded)] = encoded

    def _write(
        self,
        namespace: str,
        size: float,
        colour: tuple[float, ...],
        lines: Floats,
        text: str,
        action: int,
    ) -> tuple[int, int, int]:
        """One marker at the origin. Returns where its id, its position and its text are."""
        writer = self._writer.header(*self._header).string(namespace).count(self._count)
        number = len(writer.data) - _NUMBER.size
        writer.count(_TEXT if text else _LINE_LIST).count(action)
        scale = (0.0, 0.0, size) if text else (size, 0.0, 0.0)
        writer.put(_LOOK.pack(0, 0, 0, 0, 0, 0, 1, *scale, *colour), 8)
        place = len(writer.data) - _LOOK.size
        writer.stamp(LIFETIME_NS).put(b"\0").count(lines.size // 3)
        if lines.size:
            writer.put(lines.tobytes(), 8)
        writer.count(0).string("").header(0, "").string("").count(0).count(0)  # colours, texture
        words = len(writer.data) + _NUMBER.size
        writer.string(text).string("").string("").count(0).put(b"\0")  # mesh
        self._count += 1
        return number, place, words

    def finish(self) -> bytes:
        """The serialised message."""
        _NUMBER.pack_into(self._writer.data, 4, self._count)
        return self._writer.finish()


class MarkerPainter:
    """Draws frame after frame, and keeps the trails between them."""

    def __init__(self) -> None:
        self._trails: deque[Floats] = deque(maxlen=TRAIL_STEPS)
        self._previous: tuple[Ints, Floats] | None = None

    def clear(self) -> None:
        """Forget the trails."""
        self._trails.clear()
        self._previous = None

    def paint(self, stamp_ns: int, frame_id: str, tracks: Tracks) -> bytes:
        """Boxes, velocities, trails and ids, in place of all earlier markers."""
        boxes = tracks.boxes
        upward = np.eye(3)[Z]
        feet = boxes[:, :3] - upward * boxes[:, H, None] / 2
        if self._previous is not None:
            _, before, now = np.intersect1d(self._previous[0], tracks.ids, return_indices=True)
            self._trails.append(np.stack([self._previous[1][before], feet[now]], 1))
        self._previous = (tracks.ids, feet)
        ahead = boxes[:, :3] + np.pad(np.nan_to_num(tracks.velocities), ((0, 0), (0, 1)))

        markers = Markers(stamp_ns, frame_id)
        markers.add("", 0.0, WHITE, action=DELETE_ALL)
        for namespace, width, colour, lines in (
            ("boxes", 0.04, SEEN, outlines(boxes[~tracks.coasting])),
            ("coasting", 0.02, COASTING, outlines(boxes[tracks.coasting])),
            ("velocities", 0.04, WHITE, np.stack([boxes[:, :3], ahead], 1)),
            ("trails", 0.03, TRAIL, np.concatenate([np.empty((0, 2, 3)), *self._trails])),
        ):
            if len(lines):
                markers.add(namespace, width, colour, lines)
        above = boxes[:, :3] + upward * (boxes[:, H, None] / 2 + 0.25)
        markers.add_texts("ids", 0.3, WHITE, list(map(str, tracks.ids.tolist())), above)
        return markers.finish()
