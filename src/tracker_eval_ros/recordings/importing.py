"""Tracks that were made elsewhere, read and checked against a recording."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.boxes import Z
from ped_tracker_ros.errors import InputError, unknown
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.parameters import Parameters, parameter
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Recording, Sequence
from tracker_eval_ros.protocol.choosing import matches_by_distance
from tracker_eval_ros.protocol.ignoring import relabel
from tracker_eval_ros.recordings import benchmark_text, box_rows
from tracker_eval_ros.recordings.bags.finding import Bag, bag_named, find_bags
from tracker_eval_ros.recordings.bags.tracks import read_bag_tracks
from tracker_eval_ros.recordings.box_rows import TRACK_COLUMNS, BoxRows
from tracker_eval_ros.recordings.folders import file_of, files_by_stem
from tracker_eval_ros.recordings.hindsight.labelling import infer_labels
from tracker_eval_ros.recordings.jrdb_index import index_name
from tracker_eval_ros.recordings.memory_tables import is_table, memory_part
from tracker_eval_ros.recordings.slips.checks import Suspect, check_slips
from tracker_eval_ros.recordings.slips.place import check_height
from tracker_eval_ros.recordings.slips.shape import wrong_unit
from tracker_eval_ros.recordings.tables import Part, parts_for
from tracker_eval_ros.recordings.text_tables import CSV_ENDINGS, TEXT_ENDINGS, read_csv

SIZE_ORDERS = ("whl", "lhw")
TEXT_FORMATS = ("jrdb", "kitti")
_CLASS_OPTION = "--track-classes"

# One sequence's tracks, yet to be read: a bag and its topic, a table, or a benchmark's text.
_Source: TypeAlias = tuple[Bag, str] | Part | Path


@dataclass(frozen=True)
class ImportOptions(Parameters):
    """How to read tracks. Each field is an option of `pedeval score`."""

    first_frame: int = parameter(0, "", "the number of the first frame in the track files")
    track_format: str = parameter("", "", "of .txt files: jrdb or kitti; unset: as DATA, checked")
    size_order: str = parameter("", "", "sizes in JRDB text: whl or lhw; unset: whl, and checked")
    track_z_offset: float = parameter(0.0, "m", "added to each track's height", minimum=-1e3)
    track_world_frame: str = parameter("", "", "in a bag: the frame that is DATA's world")
    track_classes: str = parameter("", "", "the classes of people, or all")
    allow_track_slips: bool = parameter(
        False, "", "score tracks that seem to be in another frame, unit or time than the labels"
    )


def _files(folder: Path, names: list[str]) -> list[Path]:
    """Each sequence's file: by its name, by JRDB's index, or else by its place in name order."""
    files = files_by_stem(folder, CSV_ENDINGS + TEXT_ENDINGS)
    by_place = {name: f"{place:04d}" for place, name in enumerate(names)}
    if set(by_place.values()) != set(files) or any(map(index_name, names)):
        by_place = {}
    found = []
    for name in names:
        number = index_name(name) or by_place.get(name, "")
        if (file := file_of(files, name) or files.get(number)) is None:
            raise InputError(
                f"{folder}: no {name}.csv or .txt; add it, empty if nobody was tracked, "
                "or leave the sequence out with --sequences"
            )
        found.append(file)
    return found


def _bags(path: Path, names: list[str]) -> list[Bag]:
    """Each sequence's bag. None at all if `path` holds no bags, or holds track files as well."""
    bags = find_bags(path)
    if not bags or (path.is_dir() and files_by_stem(path, CSV_ENDINGS) and bags[0].path != path):
        return []
    if len(bags) == len(names) == 1:
        return bags
    found = []
    for name in names:
        if (bag := bag_named(bags, name)) is None:
            raise InputError(
                f"{path}: no bag named {name}; give a folder with one bag for each "
                "sequence, or choose one sequence with --sequences"
            )
        found.append(bag)
    return found


def _path_sources(path: Path, names: list[str]) -> list[_Source]:
    place, _, topic = (str(path), "", "") if path.exists() else str(path).partition(":/")
    if not Path(place).exists():
        raise InputError(f"{path}: no such file or folder")
    if bags := _bags(Path(place), names):
        return [(bag, topic) for bag in bags]
    if path.is_dir():
        files = zip(_files(path, names), names, strict=True)
        return [_path_sources(file, [name])[0] for file, name in files]
    if not path.name.lower().endswith(TEXT_ENDINGS):
        return [*parts_for(read_csv(path, TRACK_COLUMNS), names)]
    if len(names) > 1:
        raise InputError(f"{path}: one file for {len(names)} sequences; see --sequences")
    return [path]


def _sources(given: Any, names: list[str]) -> list[_Source]:
    if isinstance(given, str | PathLike):
        return _path_sources(Path(given), names)
    if is_table(given):
        title = f"the table of {names[0]}" if len(names) == 1 else "the table of tracks"
        return [*parts_for(memory_part(given, title, TRACK_COLUMNS), names)]
    if not isinstance(given, Mapping):
        if len(given) != len(names):
            raise InputError(f"{len(given)} tables of tracks for {len(names)} sequences")
        given = dict(zip(names, given, strict=True))
    if missing := [name for name in names if name not in given]:
        raise InputError(
            f"no tracks for sequence {missing[0]}, only for {', '.join(map(str, given))[:200]}; "
            "give an empty table if nobody was tracked. A dict of columns needs x and y"
        )
    return [_sources(given[name], [name])[0] for name in names]


@dataclass(frozen=True)
class _Importer:
    recording: Recording
    options: ImportOptions
    by_iou: bool
    settings: InputSettings | None

    def _text_rows(self, path: Path) -> tuple[BoxRows, str]:
        """The rows of people in the sensor frame, and the format that they were in."""
        rows = benchmark_text.read_tracking_text(path)
        classes = self.options.track_classes
        notes = self.recording.notes
        is_kitti = (self.options.track_format or self.recording.format) == "kitti"
        if is_kitti and not classes:  # its results hold all classes, so maybe no person at all
            people = rows.of_class(["pedestrian"])
            rows = box_rows.count_left_out(rows, people, "of other classes", notes)
        rows = box_rows.people_only(rows, classes, _CLASS_OPTION, notes)
        form = self.options.track_format or benchmark_text.column_order(rows)
        if form == "kitti" and not is_kitti:
            raise InputError(
                f"{path}: its columns are in KITTI's order, h w l X Y Z, not in JRDB's, but DATA "
                "is not KITTI's; if the camera is at the origin of DATA's sensor frame, pass "
                "--track-format kitti"
            )
        if is_kitti and form != "jrdb":
            benchmark_text.from_kitti(rows["box"])
            return rows, "kitti"
        benchmark_text.from_jrdb(rows["box"], self.options.size_order)
        return rows, "jrdb"

    def _read(self, source: _Source, sequence: Sequence) -> Suspect:
        options = self.options
        notes = self.recording.notes
        if isinstance(source, Part):
            rows = box_rows.read_rows(source)
            rows = box_rows.people_only(rows, options.track_classes, _CLASS_OPTION, notes)
            form = "csv"
        elif isinstance(source, Path):
            rows, form = self._text_rows(source)
        else:
            bag, topic = source
            world = options.track_world_frame
            tracks = read_bag_tracks(
                bag, sequence, topic, world, options.track_classes, notes, self.settings
            )
            return Suspect(f"{bag.path}: the tracks", tracks, in_world=True)
        in_world = form == "csv"
        first_frame = options.first_frame if "frame" in rows.arrays else None
        rows = box_rows.identified(rows, notes)
        if form in TEXT_FORMATS and sequence.numbers is not None:
            rows = benchmark_text.on_kept_frames(rows, sequence.numbers, options.first_frame, notes)
        else:
            rows = box_rows.on_frames(rows, sequence, notes, first_frame)
        if self.by_iou and (lacking := box_rows.lacking_for_boxes(rows)):
            raise InputError(
                f"{rows.origin.name}: has no {', '.join(lacking)}, without which boxes cannot "
                "overlap; give them, or pass --match distance"
            )
        box_rows.complete(rows, box_rows.person_heights(sequence, in_world))
        advice: str | None = ""
        if form == "jrdb":
            advice = "; pass --size-order lhw, or whl to read them as they are"
            advice = None if options.size_order else advice
        tracks = rows.checked_table(len(sequence))
        return Suspect(f"{rows.origin.name}: the tracks", tracks, in_world, first_frame, advice)

    def tracks(self, source: _Source, sequence: Sequence) -> tuple[BoxTable, Floats]:
        """One sequence's tracks in the world frame, and their errors in height."""
        read = self._read(source, sequence)
        if offset := self.options.track_z_offset:
            raised = replace(read.boxes, boxes=read.boxes.boxes + np.eye(8)[Z] * offset)
            read = replace(read, boxes=raised)
        if self.by_iou and (cause := wrong_unit(read.boxes.boxes)):
            raise InputError(f"{read.what}: {cause}")
        errors = np.empty(0)
        if not self.options.allow_track_slips:
            if not self.recording.has_labels:  # the tracks will be scored on model labels
                sequence = relabel(sequence, infer_labels(sequence, self.recording.fps).labels)
            errors = check_slips(sequence, read, are_tracks=True, by_iou=self.by_iou)
        return read.boxes if read.in_world else read.boxes.transformed(sequence.poses), errors


def import_tracks(
    source: Any,
    recording: Recording,
    options: ImportOptions,
    match: str = "auto",
    settings: InputSettings | None = None,
) -> list[BoxTable]:
    """World-frame tracks for each sequence. Raises InputError if they do not fit the recording.

    `source` is a path, a table, or a mapping or list with one of those for each sequence. A path
    is a folder, a file, or a bag that may end in `:/topic`. A table is an array with the columns of
    our CSV, a structured array, a data frame, an Arrow table or a dict of columns. Rows that are
    left out are counted in the recording's notes. `match` is the protocol's setting, and
    `settings` may declare the message types of a bag.
    """
    if options.size_order not in ("", *SIZE_ORDERS):
        raise unknown("size order", options.size_order, SIZE_ORDERS)
    if options.track_format not in ("", *TEXT_FORMATS):
        raise unknown("track format", options.track_format, TEXT_FORMATS)
    sequences = recording.sequences
    importer = _Importer(recording, options, not matches_by_distance(sequences, match), settings)
    sources = _sources(source, [sequence.name for sequence in sequences])
    found = list(map(importer.tracks, sources, sequences))
    recording.notes[:] = dict.fromkeys(recording.notes)
    what = f"{source}: the tracks" if isinstance(source, str | PathLike) else "the tracks"
    check_height([errors for _, errors in found], what, "--track-z-offset", options.track_z_offset)
    return [tracks for tracks, _ in found]
