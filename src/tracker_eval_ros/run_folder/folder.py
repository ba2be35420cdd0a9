"""The run folder. It holds the recording as used, so it can be scored and replayed on its own."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ped_tracker_ros.core.arrays import Ints, Records
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.board.machine import describe_machine
from tracker_eval_ros.data.boxes import STEP, UNKNOWN, BoxTable
from tracker_eval_ros.data.digest import sequence_digest
from tracker_eval_ros.data.files import read_json
from tracker_eval_ros.data.ignored import Ignored
from tracker_eval_ros.data.outputs import check_inputs_are_kept, not_ours, remove_files
from tracker_eval_ros.data.recording import POSE_COLUMNS, Recording, Sequence
from tracker_eval_ros.data.writing import PARTIAL, write_json
from tracker_eval_ros.protocol.choosing import choose_matching
from tracker_eval_ros.protocol.ignoring import relabel
from tracker_eval_ros.protocol.measures import without_accuracy
from tracker_eval_ros.protocol.metrics import Metrics
from tracker_eval_ros.protocol.outcomes import OUTCOME
from tracker_eval_ros.protocol.settings import IOU, ProtocolSettings
from tracker_eval_ros.run_folder.columns import (
    Columns,
    box_columns,
    box_table,
    is_closed,
    read_columns,
    record_columns,
    records_from,
    view_array,
    view_columns,
    write_columns,
)
from tracker_eval_ros.run_folder.layout import IGNORED_TABLES, MANIFEST_FILE, RESERVED, Layout
from tracker_eval_ros.run_folder.manifest import (
    FORMAT_VERSION,
    Failure,
    Manifest,
    Mode,
    SequenceEntry,
    describe_versions,
)

# A column of the steps: when each began, on the wall clock. It joins them with the telemetry.
STEP_TIME = "time_ns"


class _Version(msgspec.Struct):
    format_version: int


def is_run_folder(path: Path) -> bool:
    """Whether `path` has a manifest of ours. Other programs write a run.json too."""
    try:
        read_json(path / MANIFEST_FILE, _Version)
    except InputError:
        return False
    return True


def frame_columns(sequence: Sequence) -> Columns:
    poses = dict(zip(POSE_COLUMNS, np.ascontiguousarray(sequence.poses.T), strict=True))
    numbers = {} if sequence.numbers is None else {"number": sequence.numbers}
    return {"stamp_ns": sequence.stamps, **poses, "labelled": sequence.labelled_mask(), **numbers}


def _sequence_from(name: str, frames: Columns, detections: BoxTable, **parts: Any) -> Sequence:
    """The inverse of `frame_columns`."""
    poses = np.column_stack([frames[column] for column in POSE_COLUMNS])
    if parts["labels"] is not None and not frames["labelled"].all():
        parts["labelled"] = frames["labelled"].copy()
    if "number" in frames:
        parts["numbers"] = frames["number"].copy()
    return Sequence(name, frames["stamp_ns"].copy(), poses, detections, **parts)


class Run(Layout):
    """A run folder, to read or to write."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        super().__init__(path, manifest)
        self._lock: int | None = None
        # Whoever creates a run holds its input, so reading that back would hold it twice.
        self._added: dict[str, Sequence] = {}

    @classmethod
    def open(cls, path: Path | str) -> "Run":
        """Raises InputError if `path` is no run folder, or is in a later format."""
        path = Path(path)
        if not (path / MANIFEST_FILE).is_file():
            raise InputError(f"{path}: not a run folder, as it has no run.json")
        version = read_json(path / MANIFEST_FILE, _Version).format_version
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: written in format {version} by a later release; upgrade")
        run = cls(path, read_json(path / MANIFEST_FILE, Manifest))
        if run.manifest.mode == "live" and not run.manifest.complete:
            for entry in run.manifest.sequences[-1:]:  # a monitor saves its count only now and then
                frames = read_columns(run.table_path("recording", "frames", entry.name))
                entry.frames = len(frames.get("stamp_ns", ()))
        return run

    @classmethod
    def create(
        cls,
        path: Path,
        recording: Recording,
        mode: Mode,
        settings: ProtocolSettings | None = None,
        overwrite: bool = False,
        inputs: Iterable[str] = (),
        min_score: float | None = None,
    ) -> "Run":
        """Start a run, and keep others out of its folder until `close`.

        A `min_score` above the recording's is the run's own; the rest is kept for trackers that
        ask for it. Raises InputError as `check_destination` does.
        """
        min_score = max(recording.min_score, min_score or 0.0)
        settings, notes = choose_matching(settings or ProtocolSettings(), recording.sequences)
        manifest = Manifest(
            created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            mode=mode,
            data=recording.source,
            simulated=recording.simulated,
            few_labels=recording.few_labels,
            fps=recording.fps,
            label_fps=recording.label_fps,
            min_score=min_score,
            stored_min_score=recording.min_score if recording.min_score < min_score else None,
            settings=settings.values(),
            sequences=[],
            checksums=recording.checksums,
            versions=describe_versions(),
            machine=describe_machine(),
            notes=list(dict.fromkeys([*recording.notes, *notes])),
        )
        run = cls(path, manifest)
        manifest.sequences = [run._entry(sequence) for sequence in recording.sequences]
        inputs = [recording.source, *inputs]
        check_destination(path, overwrite, *inputs)
        path.mkdir(parents=True, exist_ok=True)
        run.lock()
        with ExitStack() as unless_created:
            unless_created.enter_context(run)
            # Checked again, as another run may have ended there before we had the lock.
            remove_files(check_destination(path, overwrite, *inputs), path)
            run.save()  # first, as the manifest is what says that the tables are ours
            for sequence in recording.sequences:
                run._write_sequence(sequence)
            unless_created.pop_all()
        return run

    def lock(self) -> None:
        """The system releases this lock however the process ends."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise InputError(f"{self.path}: another run is writing to this folder") from None
        self._lock = descriptor

    def close(self) -> None:
        self._added.clear()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save(self) -> None:
        write_json(self.path / MANIFEST_FILE, self.manifest)

    def reload(self) -> None:
        """Take up what a node of this run has saved."""
        self.manifest = Run.open(self.path).manifest

    @property
    def settings(self) -> ProtocolSettings:
        # Runs from before there was a choice were matched by IoU.
        return ProtocolSettings.parse({"match": IOU} | self.manifest.settings)

    @property
    def has_true_labels(self) -> bool:
        """Whether the input came with labels that it can be scored on."""
        entries = self.manifest.sequences
        return bool(entries) and not self.manifest.few_labels and all(e.has_labels for e in entries)

    @property
    def has_labels(self) -> bool:
        """Whether it is scored for accuracy, on true labels or on model labels."""
        return self.manifest.model_labelled or self.has_true_labels

    def _from_score(self, sequence: Sequence, min_score: float | None) -> Sequence:
        info = self.manifest
        if min_score is None and info.stored_min_score is None:
            return sequence
        threshold = info.min_score if min_score is None else min_score
        return replace(sequence, detections=sequence.detections.from_score(threshold))

    def _entry(self, sequence: Sequence) -> SequenceEntry:
        digest = sequence_digest(self._from_score(sequence, None))
        sensors = 0 if sequence.views is None else sequence.views.shape[1]
        has_labels = sequence.labels is not None
        areas = sequence.ignored.areas if sequence.ignored else None
        return SequenceEntry(sequence.name, len(sequence), has_labels, digest, sensors, areas)

    def _write_sequence(self, sequence: Sequence) -> None:
        name = sequence.name
        frames = frame_columns(sequence)
        write_columns(self.table_path("recording", "frames", name), frames)
        tables = {"detections": sequence.detections, "labels": sequence.labels}
        if ignored := sequence.ignored:
            tables |= zip(IGNORED_TABLES, (ignored.labels, ignored.image_zones), strict=True)
        for group, table in tables.items():
            if table is not None:
                write_columns(self.table_path("recording", group, name), box_columns(table))
        if sequence.views is not None:
            write_columns(self.table_path("recording", "views", name), view_columns(sequence.views))
        parts = {"labels": sequence.labels, "views": sequence.views, "ignored": ignored}
        self._added[name] = _sequence_from(name, frames, sequence.detections, **parts)

    def _read(self, path: Path, finished: bool = True) -> Columns:
        """Raises InputError if a table that was `finished` is not whole any more."""
        if finished and self.manifest.mode != "live" and not is_closed(path):
            raise InputError(f"{path}: missing or cut off")
        return read_columns(path)

    def _read_sequence(self, name: str) -> Sequence:
        def table(group: str) -> Columns:
            return self._read(self.table_path("recording", group, name))

        entry = self.manifest.sequences[self.sequence_names.index(name)]
        frames = table("frames")
        if not (count := len(frames.get("stamp_ns", ()))):
            return Sequence(name, np.empty(0, np.int64), np.empty((0, 7)), BoxTable.empty(0))
        labels = box_table(table("labels"), count) if entry.has_labels else None
        views = view_array(table("views"), count, entry.sensors) if entry.sensors else None
        ignored = None
        if entry.ignored is not None:
            people, zones = (box_table(table(group), count) for group in IGNORED_TABLES)
            ignored = Ignored(people, zones, entry.ignored)
        detections = box_table(table("detections"), count)
        return _sequence_from(name, frames, detections, labels=labels, views=views, ignored=ignored)

    def input(self, name: str, min_score: float | None = None) -> Sequence:
        """A sequence as it was given, with the frames that are on disk. A live run may add more.

        It has the stored detections from `min_score` up, by default from the run's threshold.
        """
        sequence = self._added[name] if name in self._added else self._read_sequence(name)
        return self._from_score(sequence, min_score)

    def sequence(self, name: str, min_score: float | None = None) -> Sequence:
        """As `input`, but with the labels that it is scored on, which may be model labels."""
        sequence = self.input(name, min_score)
        if not self.manifest.model_labelled:
            return sequence
        return relabel(sequence, self.model_labels(name, len(sequence)))

    def model_labels(self, name: str, frame_count: int) -> BoxTable:
        """In the sensor frame."""
        return box_table(
            self._read(self.table_path("recording", "model_labels", name)), frame_count
        )

    def write_model_labels(self, name: str, labels: BoxTable) -> None:
        write_columns(self.table_path("recording", "model_labels", name), box_columns(labels))

    def count_detections(self) -> int:
        return sum(len(self.input(name).detections) for name in self.sequence_names)

    def recording(self, min_score: float | None = None) -> Recording:
        """The input exactly as this run used it, or as a tracker with its own `min_score` did."""
        info = self.manifest
        return Recording(
            info.data,
            [self.input(name, min_score) for name in self.sequence_names],
            info.fps,
            info.label_fps,
            info.min_score if min_score is None else min_score,
            info.checksums,
            info.simulated,
            info.notes,
            few_labels=info.few_labels,
        )

    def write_tracks(self, tracker: str, sequence: str, tracks: BoxTable) -> None:
        write_columns(self.table_path("tracks", tracker, sequence), box_columns(tracks))

    def write_records(self, kind: str, tracker: str, sequence: str, rows: Records) -> None:
        write_columns(self.table_path(kind, tracker, sequence), record_columns(rows))

    def write_steps(self, tracker: str, sequence: str, steps: Records, times_ns: Ints) -> None:
        columns = {**record_columns(steps), STEP_TIME: times_ns}
        write_columns(self.table_path("steps", tracker, sequence), columns)

    def tracks(self, tracker: str, sequence: Sequence, covariances: bool = True) -> BoxTable:
        """World frame, on all the sequence's frames. It is quicker without `covariances`."""
        path = self.table_path("tracks", tracker, sequence.name)
        finished = self.manifest.trackers[tracker].status == "complete"
        columns = dict(self._read(path, finished))
        if not covariances:
            columns.pop("cov_xx", None)
        return box_table(columns, len(sequence))

    def _records(self, kind: str, tracker: str, sequence: str) -> Columns:
        """Empty where a run has no such table, as one without timings has no steps."""
        path = self.table_path(kind, tracker, sequence)
        finished = self.manifest.trackers[tracker].status == "complete"
        return self._read(path, finished and path.exists())

    def steps(self, tracker: str, sequence: str) -> Records:
        """STEP rows."""
        return records_from(self._records("steps", tracker, sequence), STEP)

    def timed_steps(self, tracker: str, sequence: str) -> tuple[Records, Ints]:
        """The steps whose time on the wall clock is known, and those times."""
        columns = self._records("steps", tracker, sequence)
        steps = records_from(columns, STEP)
        times = columns.get(STEP_TIME, np.full(len(steps), UNKNOWN))
        return steps[times != UNKNOWN], times[times != UNKNOWN]

    def outcomes(self, tracker: str, sequence: str) -> Records:
        """OUTCOME rows. Their frames count all the sequence's frames, labelled or not."""
        try:
            return records_from(self._records("events", tracker, sequence), OUTCOME)
        except InputError as error:
            raise InputError(f"{error}; `pedeval report --rescore` writes it again") from None

    def metrics(self, tracker: str) -> Metrics:
        """As stored. A tracker that has not been scored yet has the settings and nothing else."""
        if (path := self.scores_path(tracker)).exists():
            return read_json(path, Metrics)
        return Metrics(settings=self.settings.describe(self.manifest.label_fps))

    def write_metrics(self, metrics: Metrics) -> None:
        """What rests on model labels goes to `estimates/`, so that no script takes it as true."""
        if metrics.model_labelled:
            write_json(self.estimates_path(metrics.tracker), metrics)
            metrics = without_accuracy(metrics)
        else:
            self.estimates_path(metrics.tracker).unlink(missing_ok=True)
        write_json(self.metrics_path(metrics.tracker), metrics)

    def study(self, name: str) -> dict[str, Any] | None:
        path = self.study_path(name)
        return read_json(path, dict[str, Any]) if path.exists() else None

    def write_study(self, name: str, results: dict[str, Any]) -> None:
        write_json(self.study_path(name), results)

    def fail(self, tracker: str, failure: Failure, when: str = "") -> None:
        """Take a tracker out of the ranking. Its first failure is the one that is kept."""
        entry, cause = self.manifest.trackers[tracker], failure.cause
        failure = msgspec.structs.replace(failure, cause=f"{cause} ({when})" if when else cause)
        entry.status, entry.failure = "failed", entry.failure or failure
        self.save()


def check_destination(path: Path, overwrite: bool, *inputs: str) -> list[Path]:
    """The files of an earlier run that a new run in `path` replaces.

    Raises InputError if the new run would cost an input, a file that we did not write, or an
    earlier run that is not to be overwritten.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; a run needs a folder")
    if not path.exists() or all(each.name.startswith(PARTIAL) for each in path.iterdir()):
        return []
    if not is_run_folder(path):
        raise InputError(f"{path}: holds other files; choose an empty or new folder")
    if not overwrite:
        raise InputError(f"{path}: holds an earlier run; choose another folder or pass --overwrite")
    own = Run.open(path).own_files()
    check_inputs_are_kept({path, *own, *(each.parent for each in own)}, inputs)
    if others := {each for pattern in RESERVED for each in path.glob(pattern)} - set(own):
        raise not_ours(min(others))
    return own
