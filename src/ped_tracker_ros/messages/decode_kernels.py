"""Runs the program that `layout` compiles from a definition over the bytes of a message.

Reading cannot leave the buffer: the position moves only through `_take`, which checks the end, and
a value is loaded only from the bytes that were just taken.
"""

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.jit import kernel, leaf
from ped_tracker_ros.limits import MAX_BOXES_PER_FRAME

# A decoded row. It starts with x, y, z, l, w, h, as a box does.
QX = 6
ROW_SCORE = 10
CLASS_INDEX = 11  # into the message's list of classes
FRAME_INDEX = 12
NO_HEIGHT = 13
BOX_WIDTH = 14  # what follows matters only for tracks
COV_XX, COV_XY, COV_YY, VX, VY, TRACK_WIDTH = range(14, 20)
# What follows matters only while decoding.
SECOND_X = TRACK_WIDTH
RANK, ROW_YAW, SECONDS, NANOSECONDS, FIRST_CONDITION = range(22, 27)
MAX_CONDITIONS = 3
ROW_WIDTH = FIRST_CONDITION + MAX_CONDITIONS

# A text is where it starts and ends in the message, or else NUMBER and its value.
ID, CLASS, FRAME, TEXT_WIDTH = range(0, 8, 2)
NUMBER = -1

# A line of a program is an operation and its arguments.
LINE_WIDTH = 6
# Most loads are of doubles in a block. They come first, and have a quick loop of their own.
BLOCK = 0  # alignment, bytes, and the lines at which its doubles, its other loads and none begin
ARRAY = 1  # the same, for a sequence of entries with that many bytes each
STRING = 2  # -, -, the text that it fills or -1
LOOP = 3  # -, count or -1 to read it, the line of its END, KEEP_ mode
END = 4  # -, -, the line of its LOOP, KEEP_ mode
KEEP_NOTHING, KEEP_FIRST, KEEP_BEST = range(3)
MAX_DEPTH = 16
# A load is: how to load, bytes, offset, column, whether the column is a text.
UNSIGNED, SIGNED, FLOAT, DOUBLE, SPAN = range(5)
# The first line says where the parts start: the loads come before the operations.
BEFORE, OBJECT, AFTER, CONDITIONS, FLAGS = range(5)
ROS1, HAS_SECOND, HAS_YAW = 1, 2, 4
# A condition is: column, value, whether the object is counted as unread.

# A summary has these entries, then the texts of the classes, then those of the frames.
STATUS, STAMP, FRAME_START, FRAME_END, UNREAD, IN_PIXELS, CLASS_COUNT, SUMMARY_WIDTH = range(8)
WHOLE, BROKEN, TOO_MANY = 0, -1, -2
MAX_TRAILING_PADDING = 7
MAX_PIXEL_DEPTH = 0.011  # an OAK-D gives each box in pixels a depth of 0.01
MIN_PIXEL_SIDE = 3.0
MAX_FOOTPRINT_M = 20.0


@leaf
def _take(length: int, position: int, size: int, alignment: int) -> int:
    """The position after a field, or BROKEN."""
    end = position + size + ((4 - position) & (alignment - 1))
    return end if end <= length else BROKEN


@leaf
def _bits(data: bytes, start: int, size: int) -> np.uint64:
    value = np.uint64(0)
    for byte in range(size):
        value |= np.uint64(data[np.uint64(start + byte)]) << np.uint64(8 * byte)
    return value


@leaf
def _load(data: bytes, block: int, load: Ints, row: Floats, text: Ints) -> None:
    how = load[0]
    size = load[1]
    start = block + load[2]
    column = np.uint64(load[3])
    if how == DOUBLE:
        row[column] = np.uint64(_bits(data, start, 8)).view(np.float64)
    elif how == FLOAT:
        row[column] = np.uint32(_bits(data, start, 4)).view(np.float32)
    elif how == SPAN:
        text[load[3]] = start
        text[load[3] + 1] = start + size
    else:
        bits = _bits(data, start, 4) if size == 4 else _bits(data, start, size)
        value = np.uint64(bits).view(np.int64)
        if how == SIGNED and size < 8 and value >> (8 * size - 1):
            value -= 1 << (8 * size)
        if load[4]:
            text[load[3]] = NUMBER
            text[load[3] + 1] = value
        else:
            row[column] = value


@leaf
def _copy_row(row: Floats, text: Ints, to_row: Floats, to_text: Ints) -> None:
    for column in range(ROW_WIDTH):
        to_row[column] = row[column]
    for column in range(TEXT_WIDTH):
        to_text[column] = text[column]


@leaf
def _run(
    data: bytes,
    position: int,
    program: Ints,
    part: int,
    rows: Floats,
    texts: Ints,
    index: int,
    loops: Ints,
) -> int:
    """Fill one row from one part of the program. Returns the position after it, or BROKEN.

    The last row of all holds a copy of it while a later entry of a list is tried.
    """
    row = rows[index]
    text = texts[index]
    padded = not program[0, FLAGS] & ROS1
    line = program[0, part]
    last_line = program[0, part + 1]
    depth = 0
    while line < last_line:
        step = program[np.uint64(line)]
        operation = step[0]
        size = step[2]
        line += 1
        if operation == END:
            keep = step[4]
            tried = keep != KEEP_NOTHING and loops[depth, 1] > 0
            if tried and not (keep == KEEP_BEST and row[RANK] > rows[-1, RANK]):
                _copy_row(rows[-1], texts[-1], row, text)
            loops[depth, 1] += 1
            if loops[depth, 1] == loops[depth, 0]:
                depth -= 1
            else:
                line = step[3] + 1
                if keep != KEEP_NOTHING:
                    _copy_row(row, text, rows[-1], texts[-1])
            continue
        count = size if operation == LOOP else 1
        if operation != BLOCK and (operation != LOOP or size < 0):
            position = _take(len(data), position, 4, 4 if padded else 1)
            if position == BROKEN:
                return BROKEN
            count = int(np.int64(_bits(data, position - 4, 4)))
        if operation == LOOP and count:
            depth += 1
            loops[depth, 0] = count
            loops[depth, 1] = 0
        elif operation == LOOP:
            line = step[3] + 1
        elif count:
            size *= count
            position = _take(len(data), position, size, step[1])
            if position == BROKEN:
                return BROKEN
            if operation != STRING:
                for number in range(step[3], step[4]):
                    load = program[np.uint64(number)]
                    bits = np.uint64(_bits(data, position - size + load[2], 8))
                    row[np.uint64(load[3])] = bits.view(np.float64)
                for number in range(step[4], step[5]):
                    load = program[np.uint64(number)]
                    if load[2] + load[1] <= size:
                        _load(data, position - size, load, row, text)
        if operation == STRING and step[3] >= 0:
            text[step[3]] = position - count
            text[step[3] + 1] = position - (padded and count > 0)
    return position


@leaf
def _use_second_position(rows: Floats, row: int) -> bool:
    """Where the box is in pixels or was left empty. Returns whether it is in pixels."""
    depth = rows[row, 5]
    side = max(rows[row, 3], rows[row, 4])
    # Without any depth, a small one could be the footprint of a car.
    least = MIN_PIXEL_SIDE if depth > 0.0 or rows[row, SECOND_X + 2] != 0.0 else MAX_FOOTPRINT_M
    in_pixels = 0.0 <= depth <= MAX_PIXEL_DEPTH and side >= least and rows[row, 2] == 0.0
    if in_pixels or (rows[row, 0] == 0.0 and rows[row, 1] == 0.0 and rows[row, 2] == 0.0):
        for axis in range(3):
            rows[row, axis] = rows[row, SECOND_X + axis]
    if in_pixels:
        for axis in range(3):
            rows[row, 3 + axis] = 0.0
        rows[row, NO_HEIGHT] = 1.0
    return bool(in_pixels)


@leaf
def _is_left_out(program: Ints, rows: Floats, row: int, summary: Ints) -> bool:
    for line in range(program[0, CONDITIONS], len(program)):
        if rows[row, program[line, 0]] == program[line, 1]:
            summary[UNREAD] += program[line, 2]
            return True
    return False


@leaf
def _fill_header(rows: Floats, texts: Ints, row: int, summary: Ints, is_own: bool) -> None:
    """What the message's own header leaves blank comes from the first object that has it."""
    stamp = int(rows[row, SECONDS]) * 1_000_000_000 + int(rows[row, NANOSECONDS])
    if stamp and (is_own or not summary[STAMP]):
        summary[STAMP] = stamp
    named = texts[row, FRAME] != texts[row, FRAME + 1]
    if named and (is_own or summary[FRAME_START] == summary[FRAME_END]):
        summary[FRAME_START] = texts[row, FRAME]
        summary[FRAME_END] = texts[row, FRAME + 1]


@leaf
def _is_same_text(data: bytes, start: int, end: int, other_start: int, other_end: int) -> bool:
    if start == NUMBER or other_start == NUMBER:
        return start == other_start and end == other_end
    if end - start != other_end - other_start:
        return False
    while end - start >= 8:
        if _bits(data, start, 8) != _bits(data, other_start, 8):
            return False
        start += 8
        other_start += 8
    while start < end:
        if data[np.uint64(start)] != data[np.uint64(other_start)]:
            return False
        start += 1
        other_start += 1
    return True


@leaf
def _list_texts(
    data: bytes, texts: Ints, text: int, rows: Floats, column: int, summary: Ints, first: int
) -> int:
    """List each different text once, from `first` on, and give each row its index in that list."""
    last = first
    for row in range(len(rows)):
        start = texts[row, text]
        end = texts[row, text + 1]
        at = first
        while at < last and not _is_same_text(data, start, end, summary[at], summary[at + 1]):
            at += 2
        if at == last:
            summary[at] = start
            summary[at + 1] = end
            last += 2
        rows[row, column] = (at - first) >> 1
    return last


@kernel
def decode_message(
    data: bytes, program: Ints, metres: float, width: int
) -> tuple[Floats, Ints, Ints]:
    """The rows with `width` columns, their texts and a summary. The unit is `metres` long."""
    flags = program[0, FLAGS]
    loops = np.empty((MAX_DEPTH + 1, 2), np.int64)
    own_rows = np.zeros((2, ROW_WIDTH))
    own_texts = np.zeros((2, TEXT_WIDTH), np.int64)
    position = _run(data, 0 if flags & ROS1 else 4, program, BEFORE, own_rows, own_texts, 0, loops)
    count = int(own_rows[0, RANK])  # the last load before the objects is their number
    status = TOO_MANY if position != BROKEN and count > MAX_BOXES_PER_FRAME else WHOLE
    count = 0 if status == TOO_MANY or position == BROKEN else count

    rows = np.zeros((count + 1, ROW_WIDTH))
    texts = np.zeros((count + 1, TEXT_WIDTH), np.int64)
    summary = np.zeros(SUMMARY_WIDTH + 4 * count, np.int64)
    kept = 0
    for _ in range(count):
        rows[kept, ROW_SCORE] = 1.0
        position = _run(data, position, program, OBJECT, rows, texts, kept, loops)
        if position == BROKEN:
            break
        _fill_header(rows, texts, kept, summary, False)
        if _is_left_out(program, rows, kept, summary):
            rows[kept] = 0.0
            texts[kept] = 0
            continue
        if flags & HAS_SECOND and _use_second_position(rows, kept):
            summary[IN_PIXELS] = 1
        if flags & HAS_YAW:
            rows[kept, QX + 2] = np.sin(rows[kept, ROW_YAW] / 2.0)
            rows[kept, QX + 3] = np.cos(rows[kept, ROW_YAW] / 2.0)
        if metres != 1.0:
            for column in (0, 1, 2, 3, 4, 5, VX, VY):
                rows[kept, column] *= metres
            for column in (COV_XX, COV_XY, COV_YY):
                rows[kept, column] *= metres * metres
        kept += 1

    if position != BROKEN:
        position = _run(data, position, program, AFTER, own_rows, own_texts, 0, loops)
    if status == WHOLE and (position == BROKEN or len(data) - position > MAX_TRAILING_PADDING):
        status = BROKEN
    summary[STATUS] = status
    _fill_header(own_rows, own_texts, 0, summary, True)
    found = rows[:kept]
    middle = _list_texts(data, texts, CLASS, found, CLASS_INDEX, summary, SUMMARY_WIDTH)
    end = _list_texts(data, texts, FRAME, found, FRAME_INDEX, summary, middle)
    summary[CLASS_COUNT] = (middle - SUMMARY_WIDTH) // 2
    if width < ROW_WIDTH:
        found = np.empty((kept, width))
        for row in range(kept):
            for column in range(width):
                found[row, column] = rows[row, column]
    return found, texts[:kept], summary[:end]


@kernel
def whole_number_ids(data: bytes, texts: Ints, ids: Ints) -> bool:
    """Fill in each id that is a number or plain digits, and -1 for others. Whether none is < 0."""
    are_all = True
    for row in range(len(texts)):
        ids[row] = -1
        start = texts[row, ID]
        end = texts[row, ID + 1]
        if start == NUMBER:
            ids[row] = end
        elif 0 < end - start <= 18:
            value = 0
            for position in range(start, end):
                digit = data[position] - 48
                value = 10 * value + digit if value >= 0 and 0 <= digit <= 9 else -1
            ids[row] = value
        are_all &= ids[row] >= 0
    return are_all
