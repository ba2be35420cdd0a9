"""Boxes in another frame of reference, or at another height, than the labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import Y, Z
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.protocol.matching import match_centres

MIN_BOXES = 30
SAMPLE_FRAMES = 200
SAMPLE_BOXES = 6000
MIN_SAMPLE_FRAMES = 10
NEAR_M = 0.5
MAX_HEIGHT_OFFSET_M = 0.25


def enough_frames(boxes: BoxTable, most: int) -> int:
    """How many frames to look at. In a crowd, a few hold enough boxes to show a slip."""
    needed = SAMPLE_BOXES * np.count_nonzero(boxes.counts) // max(len(boxes), 1)
    return min(most, max(MIN_SAMPLE_FRAMES, int(needed)))


def sample_frames(labels: BoxTable, boxes: BoxTable) -> Ints:
    """Some frames in which both have boxes, spread over the sequence."""
    frames = np.flatnonzero((labels.counts > 0) & (boxes.counts > 0))
    return frames[:: max(1, len(frames) // enough_frames(boxes, SAMPLE_FRAMES))]


def near_rows(labels: BoxTable, boxes: BoxTable) -> tuple[Ints, Ints]:
    """The rows of the labels and of the boxes that pair up on the ground."""
    partners = match_centres(labels.offsets, labels.boxes, boxes.offsets, boxes.boxes, NEAR_M)
    paired = np.flatnonzero(partners != UNMATCHED)
    return paired, partners[paired]


def _mirrored(table: BoxTable, _: Floats) -> BoxTable:
    boxes = table.boxes.copy()
    boxes[:, Y] *= -1.0
    return replace(table, boxes=boxes)


_MISTAKES: dict[str, Callable[[BoxTable, Floats], BoxTable]] = {
    "they are in the world frame, but must be in the sensor frame": (
        lambda table, poses: table.transformed(poses, inverse=True)
    ),
    "they are in the sensor frame, but must be in the world frame": BoxTable.transformed,
    "their y axis is mirrored; y must point left": _mirrored,
}


def misplaced(labels: BoxTable, boxes: BoxTable, poses: Floats, label: str = "label") -> str:
    """Why `boxes` do not lie on the labels, which are in the frame that both should be in."""
    found = len(near_rows(labels, boxes)[0])
    possible = int(np.minimum(labels.counts, boxes.counts).sum())
    if possible < MIN_BOXES or found >= 0.6 * possible:
        return ""
    share = f"only {found / possible:.0%} lie on a {label}"
    for mistake, undo in _MISTAKES.items():
        if len(near_rows(labels, undo(boxes, poses))[0]) > 1.5 * found + 0.2 * possible:
            return f"{share}: {mistake}"
    if found < 0.03 * possible and possible >= 10 * MIN_BOXES:
        return f"{share}; are they of another sequence, frame, unit or time?"
    return ""


def height_errors(labels: BoxTable, boxes: BoxTable) -> Floats:
    """Box centre above label centre, for each pair that is near on the ground."""
    label_rows, rows = near_rows(labels, boxes)
    errors: Floats = boxes.boxes[rows, Z] - labels.boxes[label_rows, Z]
    return errors


def check_height(errors: list[Floats], what: str, option: str, applied: float) -> None:
    """Raises InputError if the boxes of any sequence sit systematically above or below labels."""
    pooled = np.concatenate([np.empty(0), *errors])
    for each in (pooled, *errors):
        if len(each) >= MIN_BOXES and abs(offset := float(np.median(each))) > MAX_HEIGHT_OFFSET_M:
            side = "above" if offset > 0 else "below"
            advice = f"; that lowers every score, so correct it: {option} {applied - offset:.2f}"
            if each is not pooled:
                advice = " in one sequence but not in others; take it alone with --sequences"
            raise InputError(f"{what} sit {abs(offset):.2f} m {side} the labels{advice}")
