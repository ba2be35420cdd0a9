"""Writing tracks for other programs. The caller gives a path that it then moves into place."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ped_tracker_ros.core.boxes import COLUMNS
from tracker_eval_ros.data.blocks import row_blocks
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.recordings.benchmark_text import jrdb_text
from tracker_eval_ros.recordings.jrdb_index import TEST_FRAMES, index_name

# The evaluator wants <tracker>/data/, and public submission scripts use the toolkit's example name.
SUBMISSION_FOLDER = "CIWT/data"


def write_csv_tracks(path: Path, tracks: BoxTable, sequence: Sequence) -> None:
    """In the world frame. Every digit is kept, so reading gives the same scores."""
    frames = tracks.frames
    columns: dict[str, Any] = {"frame": frames, "id": tracks.ids}
    columns |= zip(COLUMNS, tracks.boxes.T, strict=True)
    if tracks.velocities is not None:
        columns |= zip(("vx", "vy"), tracks.velocities.T.astype(np.float32), strict=True)
    if tracks.coasting is not None:
        columns["coasting"] = tracks.coasting.astype(np.int8)
    columns["stamp_ns"] = sequence.stamps[frames]
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False)  # Arrow would quote the names
        for rows in row_blocks(len(tracks)):
            block = pa.table({name: values[rows] for name, values in columns.items()})
            pyarrow.csv.write_csv(block, file, options)


def write_jrdb_tracks(path: Path, tracks: BoxTable, sequence: Sequence) -> None:
    """As the JRDB toolkit's text, in the sensor frame."""
    with path.open("w") as file:
        file.writelines(jrdb_text(tracks, sequence))


def write_jrdb_submission(path: Path, sequences: Iterable[tuple[BoxTable, Sequence]]) -> None:
    """The zip for the leaderboard, less the frames past a sequence's end, which it rejects."""
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for tracks, sequence in sequences:
            end = TEST_FRAMES.get(sequence.name, np.inf)
            tracks = tracks.where(sequence.source_numbers(tracks.frames) < end)
            name = f"{SUBMISSION_FOLDER}/{index_name(sequence.name)}.txt"
            archive.writestr(name, "".join(jrdb_text(tracks, sequence)))
