"""Scoring a run from its folder alone, after the trackers have stopped."""

from pathlib import Path

import numpy as np

from tracker_eval_ros.protocol.runtime import summarise_runtime
from tracker_eval_ros.protocol.scoring import Summary, combine, paired_deficit, score_sequence
from tracker_eval_ros.runs.folder import Run, write_json
from tracker_eval_ros.runs.jobs import run_jobs, usable_cores
from tracker_eval_ros.runs.progress import Progress, silent
from tracker_eval_ros.tables import STEP

BOUND = "pedreftrack-gt"
# Below this much track data, starting worker processes takes longer than they save.
PARALLEL_FROM_BYTES = 300 * 2**20


def _score_sequence(path: Path, name: str, trackers: list[str]) -> dict[str, Summary]:
    run = Run.open(path)
    sequence = run.sequence(name)
    truth, summaries = sequence.truth(run.manifest.label_fps, run.settings), {}
    for tracker in trackers:
        score = score_sequence(truth, sequence.scored(run.tracks(tracker, sequence)))
        outcomes = score.outcomes.copy()
        for column in ("first_frame", "last_frame", "failed_frame"):
            outcomes[column] = np.append(sequence.scored_frames, -1)[outcomes[column]]
        run.write_records("events", tracker, name, outcomes)
        summaries[tracker] = score.summary
    return summaries


def _score_sequences(
    run: Run, trackers: list[str], workers: int | None, progress: Progress
) -> dict[str, dict[str, Summary]]:
    """Summaries by tracker, then by sequence."""
    names = run.sequence_names
    if workers is None:
        size = sum(path.stat().st_size for path in run.path.glob("tracks/*/*"))
        workers = usable_cores() if size > PARALLEL_FROM_BYTES else 1
    results: dict[int, dict[str, Summary]] = {}
    progress("scoring", 0, len(names))
    jobs = [(run.path, name, trackers) for name in names]
    for index, summaries in run_jobs(_score_sequence, jobs, workers):
        results[index] = summaries
        progress("scoring", len(results), len(names))
    return {
        tracker: {name: results[index][tracker] for index, name in enumerate(names)}
        for tracker in trackers
    }


def _runtime(run: Run, tracker: str) -> Summary | None:
    steps = np.concatenate(
        [np.empty(0, STEP), *(run.steps(tracker, n) for n in run.sequence_names)]
    )
    timed = len(steps) and run.manifest.trackers[tracker].timed_alone
    return summarise_runtime(steps) if timed else None


def score_run(run: Run, workers: int | None = None, progress: Progress = silent) -> None:
    """Write every tracker's metrics file. Only one that ran to the end gets accuracy figures."""
    info = run.manifest
    settings = {**run.settings.describe(info.label_fps), "score_min": info.min_score}
    metrics: dict[str, Summary] = {
        label: {"tracker": label, "status": entry.status, "settings": settings}
        for label, entry in info.trackers.items()
    }
    whole = [label for label, entry in info.trackers.items() if entry.status == "complete"]
    if whole and run.has_labels:
        for label, sequences in _score_sequences(run, whole, workers, progress).items():
            metrics[label] |= {"sequences": sequences, "combined": combine(sequences, label)}
        bounds = [label for label in whole if info.trackers[label].source == BOUND]
        for label in whole if bounds else ():
            deficit = paired_deficit(metrics[label], metrics[bounds[0]])
            metrics[label]["paired_deficit"] = {"against": bounds[0], **deficit}
    for label, summary in metrics.items():
        write_json(run.metrics_path(label), {**summary, "runtime": _runtime(run, label)})
    info.complete = len(whole) == len(info.trackers)
    run.save()
