"""Labels from CSV, for any DATA, and which frames a label file speaks for."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Ints
from ped_tracker_ros.core.boxes import SCORE
from ped_tracker_ros.core.poses import poses_at
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.settings import DEFAULT_CLASSES
from tracker_eval_ros.data.boxes import UNKNOWN, BoxTable
from tracker_eval_ros.data.recording import CONFIRMED, MODEL_LABELLED, Reading, Sequence
from tracker_eval_ros.protocol.ignoring import ignore_labels
from tracker_eval_ros.recordings import box_rows
from tracker_eval_ros.recordings.bags.stamps import check_overlap, missed_frames, period
from tracker_eval_ros.recordings.box_rows import TRACK_COLUMNS, BoxRows
from tracker_eval_ros.recordings.folders import checksum, child, file_of, files_by_stem
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.recordings.slips.checks import slip_error
from tracker_eval_ros.recordings.slips.place import misplaced, sample_frames
from tracker_eval_ros.recordings.slips.shape import in_degrees
from tracker_eval_ros.recordings.tables import Part, Required, parts_for
from tracker_eval_ros.recordings.text_tables import CSV_ENDINGS, read_csv

MIN_DOUBTFUL_GAP_S = 2.0
# So few frames, so far apart, are too little to score on. They correct model labels instead.
FEW_FRAMES, FEW_GAP_S = 100, 0.3


def _unlabelled_gaps(sequence: Sequence, listed: Ints, what: str, min_score: float) -> list[slice]:
    """Of the gaps in a file that does not list its empty frames, those that are not empty."""
    assert sequence.labels is not None
    people = sequence.labels.counts
    seen = sequence.detections.where(sequence.detections.boxes[:, SCORE] >= min_score).counts > 0
    gaps = [slice(0, listed[0]), slice(listed[-1] + 1, len(sequence))]
    for place in np.flatnonzero(np.diff(listed) > 1):
        before, after = listed[place : place + 2]
        gap = slice(before + 1, after)
        seconds = (sequence.stamps[after] - sequence.stamps[before]) / 1e9
        if max(people[before], people[after]) > 1:  # people do not all leave or come at once
            gaps.append(gap)
        elif seconds > MIN_DOUBTFUL_GAP_S and seen[gap].mean() > 0.8:
            raise InputError(
                f"{what}: has nothing for frames {gap.start} to {gap.stop - 1}, in which the "
                "detector sees somebody; pass --unlisted-frames empty or unlabelled"
            )
    return gaps


def labelled_frames(
    sequence: Sequence, listed: Ints, what: str, options: ReadOptions
) -> Bools | None:
    """Which frames were labelled, from the sorted ones that the file lists. None: all.

    Raises InputError if there are none, or if a long gap could be either empty or unlabelled.
    """
    assert sequence.labels is not None
    if options.unlisted_frames == "empty" or len(listed) == len(sequence):
        return None
    if not len(listed):
        raise InputError(
            f"{what}: lists no frame; if nobody is there, pass --unlisted-frames empty"
        )
    steps = np.diff(listed)
    every_nth = len(steps) >= 5 and np.median(steps) >= 2
    lists_empty_frames = (sequence.labels.counts[listed] == 0).any()
    labelled = np.zeros(len(sequence), np.bool_)
    if not (options.unlisted_frames or every_nth or lists_empty_frames):
        labelled[:] = True
        for gap in _unlabelled_gaps(sequence, listed, what, options.min_score):
            labelled[gap] = False
    labelled[listed] = True
    return None if labelled.all() else labelled


def in_sensor_frame(
    table: BoxTable, sequence: Sequence, in_world: bool, what: str, options: ReadOptions
) -> BoxTable:
    """Boxes from a CSV file. Raises InputError for yaw in degrees, which turning would hide."""
    if not options.allow_slips and (cause := in_degrees(table.boxes)):
        raise slip_error(what, cause)
    return table.transformed(sequence.poses, inverse=True) if in_world else table


def with_labels(
    sequence: Sequence, rows: BoxRows, in_world: bool, options: ReadOptions, notes: list[str]
) -> Sequence:
    """`sequence` with these labels in place of any others. Raises InputError if they are unfit."""
    what = rows.origin.name
    rows = box_rows.on_frames(rows, sequence, notes)
    listed = np.unique(rows["frame"])
    classes = f"{DEFAULT_CLASSES},{options.classes}" if options.classes else ""
    rows = box_rows.people_only(rows, classes, "--classes", notes)
    if "ignore" in rows.arrays:  # such a person needs no id
        nameless = rows["ignore"] & (rows["id"] < 0)
        unused = np.setdiff1d(np.arange(len(rows) + 1), rows["id"][~nameless])
        rows["id"][nameless] = unused[: np.count_nonzero(nameless)]
    rows = box_rows.identified(rows, notes)
    if lacking := box_rows.lacking_for_boxes(rows):
        notes.append(f"{what}: has no {', '.join(lacking)}, so all labels get one size")
    box_rows.complete(rows, box_rows.person_heights(sequence, in_world))
    rows = rows.take(np.argsort(rows["frame"], kind="stable"))
    rows["box"][:, SCORE] = 1.0
    read = replace(rows.checked_table(len(sequence)), velocities=None, coasting=None)
    labels = in_sensor_frame(read, sequence, in_world, what, options)
    sequence = replace(sequence, labels=labels, ignored=None)
    sequence = replace(sequence, labelled=labelled_frames(sequence, listed, what, options))
    return ignore_labels(sequence, rows.arrays.get("ignore", np.zeros(len(rows), np.bool_)))


def csv_parts(
    path: Path, names: list[str], required: Required, kind: str, reading: Reading
) -> list[Part]:
    """Each sequence's rows, from one file or a folder. Raises InputError if one has none."""
    if not path.is_dir():
        parts = parts_for(read_csv(path, required), names)
        reading.checksums |= dict.fromkeys((f"{kind}/{name}" for name in names), checksum(path))
        return parts
    files = files_by_stem(path, CSV_ENDINGS)
    parts = []
    for name in names:
        if (file := file_of(files, name)) is None:
            raise InputError(
                f"{path}: no {name}.csv; add it, or leave the sequence out with --sequences"
            )
        parts += csv_parts(file, [name], required, kind, reading)
    return parts


def _with_silent_frames(sequence: Sequence, rows: BoxRows, notes: list[str]) -> Sequence:
    """With an empty frame at each labelled time at which the detector sent nothing.

    Otherwise the misses of a detector that is silent when it sees nobody would not be scored.
    """
    if "stamp" not in rows.arrays:
        return sequence
    known = sequence.stamps
    labelled = np.unique(rows["stamp"])
    check_overlap(known, labelled, rows.origin.name)
    if not len(missed := missed_frames(known, labelled, period(known))):
        return sequence
    notes.append(f"{sequence.name}: no detections came at {len(missed)} labelled times")
    stamps = np.union1d(known, missed)
    nearest = np.searchsorted(known, stamps).clip(max=len(known) - 1)
    own = np.where(known[nearest] == stamps, nearest, UNKNOWN)
    return replace(
        sequence,
        stamps=stamps,
        poses=poses_at(stamps.clip(known[0], known[-1]), known, sequence.poses, int(np.ptp(known))),
        detections=sequence.detections.at_frames(own),
        views=None if sequence.views is None else sequence.views[nearest],
        numbers=None,
    )


def _check_frame(sequence: Sequence, what: str, in_world: bool) -> None:
    """Labels that are off the detections would otherwise be blamed on the detector."""
    assert sequence.labels is not None
    frames = sample_frames(sequence.detections, sequence.labels)
    poses = sequence.poses[frames]
    tables = [each.at_frames(frames) for each in (sequence.detections, sequence.labels)]
    detections, labels = (each.transformed(poses) if in_world else each for each in tables)
    if cause := misplaced(detections, labels, poses, "detection"):
        raise slip_error(f"{what}: the labels", f"{cause}; see --labels-frame")


def _without_model_labels(rows: BoxRows, notes: list[str]) -> BoxRows:
    """Of rows on their frames. Raises InputError for a frame that is confirmed in part."""
    if (inferred := rows.arrays.get(MODEL_LABELLED)) is None or not inferred.any():
        return rows
    if (mixed := inferred & np.isin(rows["frame"], rows["frame"][~inferred])).any():
        cause = f"is {MODEL_LABELLED}, and other rows of its frame are not; confirm all or none"
        raise rows.error(mixed.argmax(), cause)
    if rows["id"][inferred].max() >= 0:
        notes.append(f"{rows.origin.name}: its {MODEL_LABELLED} rows do not count as true")
    return rows.take(~inferred)


def _are_few(sequences: list[Sequence], tables: list[BoxRows]) -> bool:
    listed = [np.unique(rows["frame"]) for rows in tables]
    count = sum(map(len, listed))
    if count == sum(map(len, sequences)):
        return False
    if any(rows[CONFIRMED].any() for rows in tables if CONFIRMED in rows.arrays):
        return True
    gaps = [np.diff(each.stamps[frames]) for each, frames in zip(sequences, listed, strict=True)]
    steps = np.concatenate([np.diff(frames) for frames in listed])
    if not 5 <= len(steps) < FEW_FRAMES:
        return False
    return bool(np.median(np.concatenate(gaps)) >= FEW_GAP_S * 1e9 and np.median(steps) >= 3)


def read_labels(reading: Reading, options: ReadOptions) -> None:
    """Give each sequence the labels of `--labels`. Raises InputError if they do not fit it."""
    path = Path(options.labels).expanduser()
    path = child(path, "labels") or path  # as `pedeval label` lays out its folder
    sequences = [each for each in reading.sequences if len(each)]
    parts = csv_parts(path, [each.name for each in sequences], TRACK_COLUMNS, "labels", reading)
    in_world = options.labels_frame != "sensor"
    reading.sequences = [each for each in reading.sequences if not len(each)]
    tables = []
    has_model_labels = False
    for index, part in enumerate(parts):
        rows = box_rows.read_rows(part)
        sequences[index] = _with_silent_frames(sequences[index], rows, reading.notes)
        rows = box_rows.on_frames(rows, sequences[index], reading.notes)
        tables.append(_without_model_labels(rows, reading.notes))
        has_model_labels |= len(tables[-1]) < len(rows)
    if has_model_labels and not any(map(len, tables)):
        reading.sequences += [each.without_labels() for each in sequences]
        reading.few_labels = False
        return
    reading.few_labels = has_model_labels or _are_few(sequences, tables)
    if reading.few_labels:
        options = replace(options, unlisted_frames="unlabelled")
    for sequence, rows in zip(sequences, tables, strict=True):
        if reading.few_labels and not len(rows):
            nowhere = np.zeros(len(sequence), np.bool_)
            empty = BoxTable.empty(len(sequence))
            sequence = replace(sequence, labels=empty, labelled=nowhere, ignored=None)
        else:
            sequence = with_labels(sequence, rows, in_world, options, reading.notes)
            if not options.allow_slips:
                _check_frame(sequence, rows.origin.name, in_world)
        reading.sequences.append(sequence)
    reading.checked = False
