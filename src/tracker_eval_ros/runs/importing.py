"""Tracks that were made elsewhere, read and checked against a recording."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ped_tracker_ros.core.boxes import Z
from ped_tracker_ros.errors import InputError, unknown
from ped_tracker_ros.parameters import Parameters, parameter
from tracker_eval_ros.recordings.alignment import check_alignment, check_height, check_units
from tracker_eval_ros.recordings.folders import files_by_stem
from tracker_eval_ros.recordings.jrdb_index import index_name
from tracker_eval_ros.recordings.model import Recording, Sequence
from tracker_eval_ros.recordings.track_files import (
    CSV_ENDINGS,
    JRDB_ENDINGS,
    SIZE_ORDERS,
    read_csv_tracks,
    read_jrdb_tracks,
)
from tracker_eval_ros.tables import BoxTable


@dataclass(frozen=True)
class ImportOptions(Parameters):
    first_frame: int = parameter(0, "", "the number of the first frame in the track files")
    size_order: str = parameter("", "", "sizes in JRDB text: whl or lhw; unset: whl, and checked")
    track_z_offset: float = parameter(0.0, "m", "added to each track's height", minimum=-1e3)


def _files(path: Path, recording: Recording) -> list[Path]:
    """Each sequence's file: by its name, by JRDB's index, or else by its place in name order."""
    names = [sequence.name for sequence in recording.sequences]
    if path.is_file():
        if len(names) > 1:
            raise InputError(f"{path}: one file for {len(names)} sequences; see --sequences")
        return [path]
    files = files_by_stem(path, CSV_ENDINGS + JRDB_ENDINGS)
    by_place = {name: f"{place:04d}" for place, name in enumerate(names)}
    if set(by_place.values()) != set(files) or any(map(index_name, names)):
        by_place = {}
    found = []
    for name in names:
        stems = [stem for stem in (name, index_name(name), by_place.get(name)) if stem in files]
        if not stems:
            raise InputError(
                f"{path}: no {name}.csv or .txt; add it, empty if nobody was tracked, "
                "or leave the sequence out with --sequences"
            )
        found.append(files[str(stems[0])])
    return found


def _read_file(path: Path, sequence: Sequence, options: ImportOptions) -> BoxTable:
    if path.name.lower().endswith(JRDB_ENDINGS):
        return read_jrdb_tracks(path, sequence, options.first_frame, options.size_order)
    return read_csv_tracks(path, sequence, options.first_frame)


def import_tracks(path: Path, recording: Recording, options: ImportOptions) -> list[BoxTable]:
    """World-frame tracks for each sequence. Raises InputError if they do not fit it."""
    if options.size_order not in ("", *SIZE_ORDERS):
        raise unknown("size order", options.size_order, SIZE_ORDERS)
    tables, height_errors = [], []
    for sequence, file in zip(recording.sequences, _files(path, recording), strict=True):
        tracks = _read_file(file, sequence, options)
        if options.track_z_offset:
            tracks = replace(tracks, boxes=tracks.boxes + np.eye(8)[Z] * options.track_z_offset)
        check_units(tracks, str(file))
        height_errors.append(check_alignment(sequence, tracks, True, f"{file}: of these tracks"))
        tables.append(tracks)
    check_height(height_errors, f"{path}: the tracks", "--track-z-offset", options.track_z_offset)
    return tables
