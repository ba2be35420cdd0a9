"""The text of the KITTI and JRDB benchmarks, which has the same columns in two orders.

Both give a box in a camera's frame: X right, Y down to the box's bottom, and Z ahead.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import SCORE
from tracker_eval_ros.data.blocks import row_blocks
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.recordings.box_rows import BoxRows, count_left_out, read_rows
from tracker_eval_ros.recordings.text_tables import read_headerless

IMAGE_BOX = ("left", "top", "right", "bottom")
# The seven values of the box are read as they stand, and put in order afterwards.
BOX_VALUES = tuple(f"value {place} of the box" for place in range(1, 8))
_ROW = ("frame", "id", "class", "truncation", "occlusion", "alpha", *IMAGE_BOX, *BOX_VALUES)
TRACKING_LAYOUTS = (_ROW, (*_ROW, "score"))
TRACKING_FORM = "frame, id, class, 7 values for the image, 7 for the box, and maybe a score"
DETECTION_LAYOUT = ("frame", "class", *IMAGE_BOX, "score", *BOX_VALUES, "alpha")

MAX_PERSON_SIZE_M = 2.5
_JRDB_LINE = f"%d %d pedestrian 0 0 -1 -1 -1 -1 -1{' %.6f' * 8}\n"


def read_tracking_text(path: Path, numbers: Iterable[str] = ()) -> BoxRows:
    """The rows of either benchmark, for `from_kitti` or `from_jrdb`. Raises InputError."""
    return read_rows(read_headerless(path, TRACKING_LAYOUTS, TRACKING_FORM), numbers, BOX_VALUES)


def on_kept_frames(rows: BoxRows, numbers: Ints, first_frame: int, notes: list[str]) -> BoxRows:
    """For a sequence that has kept only the frames with these `numbers`."""
    kept = np.isin(rows["frame"] - first_frame, numbers)
    rows = count_left_out(rows, kept, "in frames that the recording has left out", notes)
    return rows.having(frame=np.searchsorted(numbers, rows["frame"] - first_frame))


def from_kitti(boxes: Floats) -> None:
    """Turn h, w, l, X, Y, Z, ry into sensor-frame boxes, in place."""
    for rows in row_blocks(len(boxes)):
        h, w, l, right, bottom, ahead, ry = boxes[rows, :SCORE].T
        box = [ahead, -right, h / 2 - bottom, l, w, h, -ry - np.pi / 2]
        boxes[rows, :SCORE] = np.column_stack(box)


def from_jrdb(boxes: Floats, size_order: str) -> None:
    """Turn X, Y, Z, w, h, l, ry into sensor-frame boxes, in place: the inverse of `jrdb_text`."""
    for rows in row_blocks(len(boxes)):
        right, bottom, ahead, w, h, l, ry = boxes[rows, :SCORE].T
        sizes = [w, l, h] if size_order == "lhw" else [l, w, h]
        boxes[rows, :SCORE] = np.column_stack([ahead, -right, h / 2 - bottom, *sizes, ry])


def _are_sizes(values: Floats, height: int) -> bool:
    fit = ((values > 0) & (values <= MAX_PERSON_SIZE_M)).all(axis=1)
    return bool(np.mean(fit & (values.argmax(axis=1) == height)) > 0.8)


def column_order(people: BoxRows) -> str:
    """Either kitti or jrdb, by where the sizes of people stand. Empty if that does not tell."""
    if not len(people):
        return ""
    kitti = _are_sizes(people["box"][:, :3], 0)
    jrdb = _are_sizes(people["box"][:, 3:6], 1)
    return "" if kitti == jrdb else "kitti" if kitti else "jrdb"


def jrdb_text(tracks: BoxTable, sequence: Sequence) -> Iterable[str]:
    """World-frame tracks as the JRDB toolkit's evaluator reads them, some lines at a time."""
    boxes = tracks.transformed(sequence.poses, inverse=True).boxes
    frames = sequence.source_numbers(tracks.frames)
    order = np.lexsort((tracks.ids, frames))
    for rows in (order[block] for block in row_blocks(len(order))):
        x, y, z, l, w, h, yaw, score = boxes[rows].T
        box = (-y, h / 2 - z, x, w, h, l, yaw % (2 * np.pi), score)
        columns = (each.tolist() for each in (frames[rows], tracks.ids[rows], *box))
        yield "".join(_JRDB_LINE % each for each in zip(*columns, strict=True))
