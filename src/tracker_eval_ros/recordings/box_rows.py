"""Tracks, labels or detections in a table, on their way to the frames of a sequence."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.boxes import COLUMNS, SCORE, YAW, L, Z
from ped_tracker_ros.core.ids import id_number
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.settings import DEFAULT_CLASSES, class_set
from tracker_eval_ros.data.blocks import gather
from tracker_eval_ros.data.boxes import UNKNOWN, BoxTable
from tracker_eval_ros.data.recording import CONFIRMED, MODEL_LABELLED, Sequence
from tracker_eval_ros.protocol.scoring import find_fault
from tracker_eval_ros.recordings.bags.stamps import match_stamps
from tracker_eval_ros.recordings.tables import BLANKS, TIME_COLUMNS, Origin, Part, Table

DETECTION_COLUMNS = (("frame", *TIME_COLUMNS), ("x",), ("y",))
TRACK_COLUMNS = (DETECTION_COLUMNS[0], ("id",), *DETECTION_COLUMNS[1:])
# Every box without a measured size gets this one, from which matching by distance is chosen.
DEFAULT_SIZE_M = (0.6, 0.6, 1.7)
NO_ID = np.iinfo(np.int64).min


@dataclass(frozen=True)
class BoxRows:
    """Arrays with one entry for each row: line, frame or stamp, id, box, class, and any others."""

    origin: Origin
    arrays: dict[str, NDArray[Any]]
    classes: list[str]  # what the numbers in "class" stand for, in lower case

    def __len__(self) -> int:
        return len(self["line"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    def error(self, row: SupportsIndex, cause: str) -> InputError:
        """The error for one of these rows."""
        return self.origin.error(self["line"][row], cause)

    def take(self, rows: Bools | Ints) -> "BoxRows":
        """Only some rows."""
        if rows.dtype == np.bool_ and rows.all():
            return self
        return replace(self, arrays={name: each[rows] for name, each in self.arrays.items()})

    def having(self, **arrays: NDArray[Any]) -> "BoxRows":
        """The same rows, with these arrays added or replaced."""
        return replace(self, arrays=self.arrays | arrays)

    def of_class(self, names: Iterable[str]) -> Bools:
        """Which rows have one of these lower-case classes."""
        wanted = set(names)
        chosen: Bools = np.array([each in wanted for each in self.classes], np.bool_)[self["class"]]
        return chosen

    def table(self, frame_count: int) -> BoxTable:
        """The rows by frame, each frame keeping its order."""
        optional = {name: self.arrays.get(name) for name in ("velocities", "coasting")}
        return BoxTable.from_rows(frame_count, self["frame"], self["id"], self["box"], **optional)

    def checked_table(self, frame_count: int) -> BoxTable:
        """Of tracks or labels. Raises InputError for a bad box, or an id twice in a frame."""
        table = self.table(frame_count)
        if fault := find_fault(table):
            raise self.error(np.argsort(self["frame"], kind="stable")[fault[0]], fault[1])
        return table


def _ids(table: Table) -> Ints:
    names, indices = table.words("id")
    for index, name in enumerate(names):
        if re.fullmatch(r"\d[.,]\d{1,8}E\+\d\d", name):
            raise table.error(int((indices == index).argmax()), f"a spreadsheet rounded id {name}")
        if re.fullmatch(r"-?\d\.\d{18}e\+\d\d", name):  # as NumPy's savetxt writes any number
            names[index] = f"{float(name):f}"
    numbers = [NO_ID if name.lower() in BLANKS else id_number(name) for name in names]
    ids: Ints = np.array(numbers, np.int64)[indices]
    return ids


def _arrays(
    table: Table, box: tuple[str, ...], classes: dict[str, int], all_times: bool
) -> dict[str, NDArray[Any]]:
    given = table.columns
    boxes = np.full((len(table), 8), np.nan)
    for index, name in enumerate((*box, "score")):
        if name in given:
            boxes[:, index] = table.floats(name)
    arrays: dict[str, NDArray[Any]] = {"line": table.lines, "box": boxes}
    arrays["id"] = _ids(table) if "id" in given else np.full(len(table), NO_ID)
    words, indices = table.words("class") if "class" in given else ([""], np.zeros(len(table), int))
    names = ["" if word.lower() in BLANKS else word.lower().removesuffix(".0") for word in words]
    numbers = [classes.setdefault(name, len(classes)) for name in names]
    arrays["class"] = np.array(numbers, np.int32)[indices]
    if "source" in given:
        words, indices = table.words("source")
        for source in (MODEL_LABELLED, CONFIRMED):
            arrays[source] = np.array([word.lower() == source for word in words])[indices]
    if "frame" in given:
        arrays["frame"] = table.integers("frame")
    if (all_times or "frame" not in given) and (stamps := table.stamps()) is not None:
        arrays["stamp"] = stamps
    if "vx" in given and "vy" in given:
        arrays["velocities"] = np.column_stack([table.floats("vx"), table.floats("vy")])
    return arrays | {name: table.flags(name) for name in ("coasting", "ignore") if name in given}


def read_rows(
    part: Part,
    numbers: Iterable[str] = (),
    box: tuple[str, ...] = COLUMNS[:SCORE],
    all_times: bool = False,
) -> BoxRows:
    """All rows, with NaN for what a box lacks. Raises InputError for a cell that is unfit.

    `numbers` are further columns to keep, and `box` names the seven of the box. Stamps are kept
    beside frames only with `all_times`.
    """
    classes: dict[str, int] = {}
    arrays = gather(
        _arrays(table, box, classes, all_times) | {name: table.floats(name) for name in numbers}
        for table in part.tables
    )
    if not arrays:
        arrays = dict.fromkeys(("line", "frame", "id", "class", *numbers), np.empty(0, np.int64))
        arrays["box"] = np.empty((0, 8))
    return BoxRows(part.origin, arrays, list(classes))


def count_left_out(rows: BoxRows, keep: Bools, why: str, notes: list[str]) -> BoxRows:
    """The rows to `keep`. The others are counted in a note."""
    if count := np.count_nonzero(~keep):
        notes.append(f"{rows.origin.name}: left out {count} of {len(rows)} rows, {why}")
    return rows.take(keep)


def people_only(rows: BoxRows, classes: str, option: str, notes: list[str]) -> BoxRows:
    """The rows of the listed classes; by default, of pedestrians or of the only class number.

    A row with neither a place nor an id only says that its frame exists, and goes too. Raises
    InputError if there are rows, but none of people.
    """
    rows = rows.take((rows["id"] != NO_ID) | ~np.isnan(rows["box"][:, :Z]).all(axis=1))
    wanted = class_set(classes or DEFAULT_CLASSES)
    keep = rows.of_class(rows.classes if "all" in wanted else ["", *wanted])
    others = sorted(rows.classes[index] for index in np.unique(rows["class"][~keep]))
    listed = ", ".join(repr(name[:20]) for name in others[:8])
    if keep.any() or not others:
        return count_left_out(rows, keep, f"of the classes {listed}", notes)
    if classes or len(others) > 1 or not others[0].isdecimal():
        cause = f"no class is {min(wanted)!r}, only {listed}; name that of people with {option}"
        raise rows.error(0, cause)
    notes.append(f"{rows.origin.name}: its only class, {others[0]}, is taken as people")
    return rows


def identified(rows: BoxRows, notes: list[str]) -> BoxRows:
    """The rows whose id is not negative. Raises InputError if one has no id, or all go."""
    if (missing := rows["id"] == NO_ID).any():
        raise rows.error(missing.argmax(), "the id is missing")
    keep = rows["id"] >= 0
    if len(rows) and not keep.any():
        raise InputError(
            f"{rows.origin.name}: all {len(rows)} rows have a negative id, as detections do; "
            "each person needs an id of their own"
        )
    return count_left_out(rows, keep, "whose id is negative", notes)


def on_frames(
    rows: BoxRows, sequence: Sequence, notes: list[str], first_frame: int | None = None
) -> BoxRows:
    """The rows with the sequence's frame numbers. Raises InputError if they do not fit it.

    `first_frame` is the value of that option, for rows to which it applies.
    """
    if "frame" not in rows.arrays:
        stamps, indices = np.unique(rows["stamp"], return_inverse=True)
        joined = sequence.views is not None and sequence.views.shape[1] > 1
        matched = match_stamps(sequence.stamps, stamps, rows.origin.name, notes, joined)
        frames = np.full(len(stamps), UNKNOWN)
        frames[matched[matched != UNKNOWN]] = np.flatnonzero(matched != UNKNOWN)
        rows = rows.having(frame=frames[indices])
        return count_left_out(rows, rows["frame"] != UNKNOWN, "at no frame's time", notes)
    # That is a field of BagSequence, whose module is slow to import.
    if getattr(sequence, "renumbered", False) and "stamp" not in rows.arrays:
        raise InputError(
            f"{rows.origin.name}: frames of {sequence.name} were left out for lack of a pose, so "
            "frame numbers would not match; give times in place of frames"
        )
    first = first_frame or 0
    frames = rows["frame"] - first
    if (outside := (frames < 0) | (frames >= len(sequence))).any():
        row = outside.argmax()
        last = len(sequence) - 1 + first
        cause = f"frame {rows['frame'][row]} is not in {sequence.name}: {first} to {last}"
        if frames.min() >= 1 and frames.max() == len(sequence):
            advice = f"if frames count from {first + 1}, pass --first-frame {first + 1}"
            cause += f"; {'frames must count from 0' if first_frame is None else advice}"
        raise rows.error(row, cause)
    return rows.having(frame=frames)


def lacking_for_boxes(rows: BoxRows) -> list[str]:
    """The columns of a measured box that are absent or blank throughout, or sizes that are 0."""
    boxes = rows["box"]
    unset = np.isnan(boxes).all(axis=0)
    unset[L:YAW] |= (boxes[:, L:YAW] == 0).all(axis=0)
    return [COLUMNS[index] for index in range(Z, SCORE) if len(rows) and unset[index]]


def complete(rows: BoxRows, heights: Floats, size: Iterable[float] = DEFAULT_SIZE_M) -> None:
    """Fill in a score of 1 where none is given, and one size for all unless boxes are whole.

    `heights` is the z of a box in each frame, for a table that has none.
    """
    boxes = rows["box"]
    boxes[~np.isfinite(boxes[:, SCORE]), SCORE] = 1.0
    if lacking := lacking_for_boxes(rows):
        boxes[:, L:YAW] = tuple(size)
    if "z" in lacking:
        boxes[:, Z] = heights[rows["frame"]]
    if "yaw" in lacking:
        boxes[:, YAW] = 0.0


def person_heights(sequence: Sequence, in_world: bool) -> Floats:
    """For each frame, the z at which the detector sees the centres of people."""
    known = sequence.detections.boxes[:, Z]
    known = known[np.isfinite(known)]
    height = float(np.median(known)) if len(known) else DEFAULT_SIZE_M[2] / 2
    heights: Floats = sequence.poses[:, Z] * in_world + height
    return heights
