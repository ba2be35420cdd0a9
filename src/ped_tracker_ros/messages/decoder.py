"""Any type of the table, from bytes to arrays, with no Python object for each detection."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.ids import id_number
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.limits import MAX_BOXES_PER_FRAME
from ped_tracker_ros.messages.decode_kernels import (
    ID,
    NUMBER,
    ROW_WIDTH,
    TOO_MANY,
    TRACK_WIDTH,
    decode_message,
    whole_number_ids,
)
from ped_tracker_ros.messages.definitions import Definition, class_definition, class_name
from ped_tracker_ros.messages.layout import compile_layout
from ped_tracker_ros.messages.message_types import METRES_PER_UNIT, MessageType
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.messages.wire import MalformedMessageError, first_field, frame_name

NO_ID = id_number("")
_NO_TEXTS = np.empty((0, 2), np.int64)


@dataclass(slots=True)
class Objects:
    """The detections or tracks of one message, as it gives them."""

    stamp_ns: int  # 0 if it has none
    frame_id: str  # the header's, or else the first object's
    rows: Floats  # with the columns of `decode_kernels`
    classes: list[str]  # that the rows point to, in lower case
    frames: list[str]  # that the rows point to
    decoder: "Decoder"
    unread: int = 0  # objects of a kind that cannot be read
    in_pixels: bool = False
    data: bytes = b""
    texts: Ints | None = None  # where the ids are in `data`
    numbers: Ints | None = None  # the ids, once they were read

    def __len__(self) -> int:
        return len(self.rows)

    def ids(self) -> Ints:
        """Names and UUIDs become numbers by `id_number`; a missing id is NO_ID."""
        if self.numbers is None:
            texts = _NO_TEXTS if self.texts is None else self.texts
            self.numbers = np.empty(len(texts), np.int64)
            if whole_number_ids(self.data, texts, self.numbers):
                return self.numbers
            for row in np.flatnonzero(self.numbers < 0).tolist():
                start, end = texts[row, ID : ID + 2].tolist()
                text = self.data[start:end]
                if start != NUMBER:
                    name = text.hex() if self.decoder.binary_ids else text.decode(errors="replace")
                    self.numbers[row] = id_number(name)
        return self.numbers

    def drop_bytes(self, with_ids: bool) -> None:
        """Let go of the message, so that a whole bag fits in memory."""
        if with_ids:
            self.ids()
        self.data = b""
        self.texts = None

    def emptied(self, stamp_ns: int) -> "Objects":
        """A message from the same sensor in which it saw nobody."""
        rows = np.empty((0, TRACK_WIDTH))
        return Objects(stamp_ns, self.frame_id, rows, [], [], self.decoder)


@lru_cache(maxsize=1024)
def _class_name(text: bytes) -> str:
    return text.decode(errors="replace").strip().lower()


class Decoder:
    """Reads the messages of one type."""

    def __init__(self, definition: Definition, row: MessageType) -> None:
        """Raises InputError if the row names fields that the definition does not have."""
        self.name = definition.name
        self.row = row
        self._ros1 = definition.ros1
        self._metres = METRES_PER_UNIT[row.unit]
        try:
            self._program, self.binary_ids = compile_layout(definition, row)
        except InputError as error:
            raise InputError(f"{definition.name}: {error}") from None

    def decode(self, data: bytes, width: int = ROW_WIDTH) -> Objects:
        """With the first `width` columns. Raises MalformedMessageError for any other bytes."""
        first_field(data, self._ros1)
        rows, texts, summary = decode_message(data, self._program, self._metres, width)
        status, stamp, start, end, unread, in_pixels, class_count, *spans = summary.tolist()
        if status == TOO_MANY:
            raise MalformedMessageError(
                f"a message has over {MAX_BOXES_PER_FRAME} boxes, the limit"
            )
        if status:
            raise MalformedMessageError(f"a {self.name} is cut off, or has another layout")
        frame_id = frame_name(data[start:end])
        classes = []
        frames = []
        for at in range(0, len(spans), 2):
            start = spans[at]
            end = spans[at + 1]
            if at >= 2 * class_count:
                frames.append(frame_name(data[start:end]) or frame_id)
            else:
                classes.append(str(end) if start == NUMBER else _class_name(data[start:end]))
        pixels = in_pixels == 1
        return Objects(stamp, frame_id, rows, classes, frames, self, unread, pixels, data, texts)


def decoder_for_class(message_class: Any, settings: InputSettings | None = None) -> Decoder:
    """For an installed type. Raises InputError if no table describes it."""
    row = (settings or InputSettings()).config.message_type(class_name(message_class))
    return Decoder(class_definition(message_class), row)
