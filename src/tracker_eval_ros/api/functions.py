"""What `import tracker_eval_ros as pedeval` offers. The command calls the same functions."""

from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any
from weakref import finalize

from ped_tracker_ros.errors import InputError, unknown
from ped_tracker_ros.parameters import Parameters
from tracker_eval_ros.api.evaluation import Evaluation
from tracker_eval_ros.api.finishing import finish_run
from tracker_eval_ros.api.inputs import Data, named_files, read_for
from tracker_eval_ros.api.scored_run import ScoredRun
from tracker_eval_ros.data.progress import Progress, silent
from tracker_eval_ros.data.recording import Recording
from tracker_eval_ros.protocol.settings import AUTO, ProtocolSettings
from tracker_eval_ros.recordings.importing import ImportOptions, import_tracks
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.replay.stages import RosOptions
from tracker_eval_ros.run_folder.folder import check_destination
from tracker_eval_ros.run_folder.manifest import TrackerEntry
from tracker_eval_ros.runners.choices import TrackerNames, check_labels
from tracker_eval_ros.scores.opening import open_scored

__all__ = ["InputError", "Recording", "ScoredRun", "evaluate", "load", "open_run", "score"]


def _sorted(options: Mapping[str, Any], *kinds: type[Parameters]) -> list[dict[str, Any]]:
    """The options of each kind. A list stands for the command's comma-separated text."""
    known = [name for kind in kinds for name in kind.declarations()]
    values = {}
    for name, value in options.items():
        if name not in known:
            raise unknown("option", name, known)
        values[name] = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
    given = {name: value for name, value in values.items() if value is not None}
    return [{name: given[name] for name in given if name in kind.declarations()} for kind in kinds]


class _Destination:
    """The run's folder. Unless the user names one, it is deleted with this object."""

    def __init__(self, out: Path | str | None) -> None:
        self.path = Path(mkdtemp(prefix="pedeval-") if out is None else out).expanduser()
        if out is None:
            finalize(self, rmtree, self.path, ignore_errors=True)


def load(data: Path | str, *, match: str = AUTO, **options: Any) -> Recording:
    """Read a bag, a folder or an earlier run. `options` are those of `pedeval run` for reading.

    With `match="distance"`, boxes need no true sizes.
    Raises InputError, which names the file and the place, for what cannot be used.
    """
    (reading,) = _sorted(options, ReadOptions)
    return read_for(data, reading, [], ProtocolSettings(match=match).match)[0]


def evaluate(
    data: Data,
    trackers: TrackerNames | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    report: bool | None = None,
    ros: bool = False,
    reset: bool = True,
    jobs: int | None = None,
    scheduler: str = "",
    progress: Progress = silent,
    **options: Any,
) -> ScoredRun:
    """Track a recording and score the tracks, as `pedeval run` does.

    `trackers` are names, parameter files or classes, or a mapping from labels to those; by default
    all built-ins. `parameters` maps "LABEL.NAME" to a value. `out` keeps the run folder, which then
    gets its report. `options` are the command's, such as `min_score=0.3`.

    Raises InputError for bad input. A tracker that fails is recorded in the run's `failures`.
    """
    reading, protocol, over_ros = _sorted(options, ReadOptions, ProtocolSettings, RosOptions)
    if over_ros and not ros:
        raise InputError(f"--{next(iter(over_ros)).replace('_', '-')} needs --ros")
    destination = _Destination(out)
    evaluation = Evaluation(
        destination.path,
        settings=ProtocolSettings.parse(protocol),
        ros=RosOptions.parse(over_ros) if ros else None,
        jobs=jobs,
        scheduler=scheduler,
        overwrite=overwrite,
        report=out is not None if report is None else report,
        reset=reset,
    )
    overrides = [f"{name}={value}" for name, value in (parameters or {}).items()]
    progress("reading", 0, 0)
    with evaluation.workers_ahead():
        recording = evaluation.read(data, reading, trackers, overrides)
        return ScoredRun(evaluation.carry_out(recording, progress), keep_alive=destination)


def score(
    data: Data,
    tracks: Mapping[str, Any],
    *,
    out: Path | str | None = None,
    overwrite: bool = False,
    report: bool | None = None,
    jobs: int | None = None,
    scheduler: str = "",
    progress: Progress = silent,
    **options: Any,
) -> ScoredRun:
    """Score tracks that were made elsewhere, as `pedeval score` does.

    `tracks` maps each label to a path, or to an array or data frame for each sequence. The other
    arguments are those of `evaluate`. Raises InputError if the tracks do not fit the recording.
    """
    if not isinstance(tracks, Mapping) or not tracks:
        raise InputError('give the tracks by label, as in {"mine": tracks}')
    check_labels(tracks)
    reading, protocol, importing = _sorted(options, ReadOptions, ProtocolSettings, ImportOptions)
    paths = {
        label: Path(each).expanduser()
        for label, each in tracks.items()
        if isinstance(each, str | Path)
    }
    destination = _Destination(out)
    evaluation = Evaluation(
        destination.path,
        settings=ProtocolSettings.parse(protocol),
        jobs=jobs,
        scheduler=scheduler,
        overwrite=overwrite,
        inputs=[*named_files(data, reading), *map(str, paths.values())],
    )
    check_destination(evaluation.out, overwrite, *evaluation.inputs)
    progress("reading", 0, 0)
    recording, _ = read_for(data, reading, [], evaluation.settings.match)
    # All are read first, so that bad input leaves an earlier run in place.
    imported = {
        label: import_tracks(
            source,
            recording,
            ImportOptions.parse(importing),
            evaluation.settings.match,
            ReadOptions.parse(reading),
        )
        for label, source in {**tracks, **paths}.items()
    }
    with evaluation.started(recording) as (run, workers):
        run.manifest.mode = "scored"
        for label, tables in imported.items():
            entry = TrackerEntry(str(paths.get(label, "a table")), implementation="made elsewhere")
            run.manifest.trackers[label] = entry
            run.save()
            for name, table in zip(run.sequence_names, tables, strict=True):
                run.write_tracks(label, name, table)
            entry.status = "complete"
        run.save()
        finish_run(run, workers, out is not None if report is None else report, progress)
    return ScoredRun(run, keep_alive=destination)


def open_run(path: Path | str) -> ScoredRun:
    """Open a run folder of this or an earlier release. Raises InputError if it is none."""
    return ScoredRun(open_scored(Path(path).expanduser()))
