"""Tracks as files: CSV in the world frame, and the JRDB toolkit's text in the sensor frame."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import COLUMNS, L, W
from ped_tracker_ros.core.ids import id_number
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.protocol.scoring import find_fault
from tracker_eval_ros.recordings.files import TextTable, read_table, read_text, split_table
from tracker_eval_ros.recordings.jrdb_json import PEDESTRIAN_CLASSES
from tracker_eval_ros.recordings.model import Sequence
from tracker_eval_ros.tables import BoxTable

CSV_ENDINGS = (".csv", ".csv.gz", ".tsv")
JRDB_ENDINGS = (".txt", ".txt.gz")
SIZE_ORDERS = ("whl", "lhw")

_JRDB_CONSTANTS = "pedestrian 0 0 -1 -1 -1 -1 -1"
_JRDB_BOX = ("X", "Y", "Z", "w", "h", "l", "ry")
_JRDB_COLUMNS = ("frame", "id", "class", *(f"unused{index}" for index in range(7)), *_JRDB_BOX)
_JRDB_ROW = re.compile(r"^[ \t]*[-+\d.]+([ \t,;])[^\n]*", re.M)


def _ids(table: TextTable) -> Ints:
    encoded = table.columns["id"].dictionary_encode()
    names, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    for index, name in enumerate(names):
        if not name or name.lower() == "nan":
            raise table.error(int((indices == index).argmax()), "the id is missing")
        if re.fullmatch(r"\d[.,]\d{1,8}E\+\d\d", name):
            raise table.error(int((indices == index).argmax()), f"a spreadsheet rounded id {name}")
    ids: Ints = np.array([id_number(name) for name in names], np.int64)[indices]
    return ids


def _pedestrians(table: TextTable) -> TextTable:
    name = next((each for each in ("class", "class_id", "type") if each in table.columns), None)
    if name is None or not len(table):
        return table
    classes = pc.utf8_lower(table.columns[name])
    keep = pc.is_in(classes, pa.array([*PEDESTRIAN_CLASSES, ""])).to_numpy(zero_copy_only=False)
    if not keep.any() and len(classes.unique()) > 1:
        raise table.error(0, f"no {name} is 'pedestrian', but there are several; keep only people")
    return table.where(keep) if keep.any() else table


def _scores(table: TextTable) -> Floats:
    """Scores play no part in scoring, so a missing one is 1."""
    scores = np.ones(len(table))
    if "score" in table.columns:
        given = pc.not_equal(table.columns["score"], "").to_numpy(zero_copy_only=False)
        scores[given] = table.where(given).floats("score")
    return np.where(np.isfinite(scores), scores, 1.0)


def _assemble(
    table: TextTable, boxes: Floats, sequence: Sequence, first_frame: int, **optional: Any
) -> BoxTable:
    frames, ids = table.integers("frame") - first_frame, _ids(table)
    if (outside := (frames < 0) | (frames >= len(sequence))).any():
        row, last = int(outside.argmax()), len(sequence) - 1 + first_frame
        from_one = frames.min() >= 1 and frames.max() == len(sequence)
        raise table.error(
            row,
            f"frame {frames[row] + first_frame} is not in {sequence.name}: {first_frame} to {last}"
            + ("; if frames count from 1, pass --first-frame 1" if from_one else ""),
        )
    tracks = BoxTable.from_rows(len(sequence), frames, ids, boxes, **optional)
    rows = np.argsort(frames, kind="stable")[tracks.ids >= 0]
    tracks = tracks.where(tracks.ids >= 0)
    if fault := find_fault(tracks):
        raise table.error(rows[fault[0]], fault[1])
    return tracks


def read_csv_tracks(path: Path, sequence: Sequence, first_frame: int = 0) -> BoxTable:
    table = _pedestrians(read_table(path, ("frame", "id", *COLUMNS[:7])))
    boxes = np.column_stack([*map(table.floats, COLUMNS[:7]), _scores(table)])
    optional: dict[str, Any] = {}
    if {"vx", "vy"} <= set(table.columns):
        optional["velocities"] = np.column_stack([table.floats("vx"), table.floats("vy")])
    if "coasting" in table.columns:
        flags = pc.is_in(pc.utf8_lower(table.columns["coasting"]), pa.array(["1", "1.0", "true"]))
        optional["coasting"] = flags.to_numpy(zero_copy_only=False)
    return _assemble(table, boxes, sequence, first_frame, **optional)


def _check_size_order(path: Path, boxes: Floats, sequence: Sequence) -> None:
    """Length and width that are the wrong way round would only lower every score."""
    if sequence.labels is None or min(len(sequence.labels), len(boxes)) < 10:
        return
    ours, labels = (np.median(each[:, [L, W]], axis=0) for each in (boxes, sequence.labels.boxes))
    if not (ours > 0).all():
        return
    shape, label_shape = np.log(ours[0] / ours[1]), np.log(labels[0] / labels[1])
    if shape * label_shape < 0 and min(abs(shape), abs(label_shape)) > 0.12:
        raise InputError(
            f"{path}: the sizes seem to be in the order l h w, not w h l: the median box is "
            f"{ours[0]:.2f} m long and {ours[1]:.2f} m wide, the labels' {labels[0]:.2f} and "
            f"{labels[1]:.2f}; pass --size-order lhw, or whl to read them as they are"
        )


def read_jrdb_tracks(
    path: Path, sequence: Sequence, first_frame: int = 0, size_order: str = ""
) -> BoxTable:
    """The exact inverse of `write_jrdb_tracks`. Without `size_order`, a suspect one is refused."""
    text = read_text(path)
    first = _JRDB_ROW.search(text)
    if first is None and text.strip().count("\n"):
        raise InputError(f"{path}: no row of the form 'frame id class … X Y Z w h l ry score'")
    separator = first[1] if first and first[1] in ",;" else " "
    width = len(first[0].split(None if separator == " " else separator)) if first else 0
    names = [*_JRDB_COLUMNS, *(["score"] if width > len(_JRDB_COLUMNS) else [])]
    skip = text.count("\n", 0, first.start()) if first else text.count("\n") + 1
    table = _pedestrians(split_table(path, text, names, separator, skip))
    right, bottom, ahead, w, h, l, ry = map(table.floats, _JRDB_BOX)
    if size_order == "lhw":
        l, w = w, l
    boxes = np.column_stack([ahead, -right, h / 2 - bottom, l, w, h, ry, _scores(table)])
    if not size_order:
        _check_size_order(path, boxes, sequence)
    return _assemble(table, boxes, sequence, first_frame).transformed(sequence.poses)


def write_csv_tracks(path: Path, tracks: BoxTable) -> None:
    """Every digit is kept, so reading gives the same scores."""
    columns: dict[str, Any] = {"frame": tracks.frames, "id": tracks.ids}
    columns |= zip(COLUMNS, tracks.boxes.T, strict=True)
    if tracks.velocities is not None:
        columns |= zip(("vx", "vy"), tracks.velocities.T.astype(np.float32), strict=True)
    if tracks.coasting is not None:
        columns["coasting"] = tracks.coasting.astype(np.int8)
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        pyarrow.csv.write_csv(
            pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False)
        )


def write_jrdb_tracks(path: Path, tracks: BoxTable, sequence: Sequence) -> None:
    x, y, z, l, w, h, yaw, score = tracks.transformed(sequence.poses, inverse=True).boxes.T
    frames = tracks.frames
    order = np.lexsort((tracks.ids, frames))
    values = (frames, tracks.ids, -y, h / 2 - z, x, w, h, l, yaw % (2 * np.pi), score)
    row = f"%d %d {_JRDB_CONSTANTS}{' %.6f' * 8}\n"
    with path.open("w") as file:
        file.writelines(
            row % each for each in zip(*(v[order].tolist() for v in values), strict=True)
        )
