"""Scoring a run from its folder alone, after the trackers have stopped."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ped_tracker_ros.core.arrays import Records
from tracker_eval_ros.data.boxes import STEP, BoxTable
from tracker_eval_ros.data.progress import Progress, silent
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.jobs.shared_input import Shared
from tracker_eval_ros.jobs.workers import Workers
from tracker_eval_ros.protocol.choosing import has_one_size
from tracker_eval_ros.protocol.delivery import (
    answered_frames,
    count_deliveries,
    held_frames,
    truth_on,
)
from tracker_eval_ros.protocol.hota import combine_hota
from tracker_eval_ros.protocol.measures import named_values
from tracker_eval_ros.protocol.metrics import (
    VERSION,
    AsDelivered,
    Ideal,
    Metrics,
    Scores,
    Summary,
    without_groups,
)
from tracker_eval_ros.protocol.ranks import rank_trackers
from tracker_eval_ros.protocol.runtime import Runtime, summarise_runtime
from tracker_eval_ros.protocol.scoring import combine, paired_deficit, score_sequence
from tracker_eval_ros.protocol.settings import AUTO, DISTANCE, IOU, ProtocolSettings
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.scores.model_labels import add_model_labels, correct
from tracker_eval_ros.scores.sequence_scorer import SequenceScorer

BOUND = "pedreftrack-gt"


@lru_cache(maxsize=1)
def shared_scorer(
    sequence: Shared[Sequence], label_fps: float, settings: ProtocolSettings
) -> SequenceScorer:
    """Jobs come sequence by sequence, so that a worker finds the events of each only once."""
    return SequenceScorer(sequence.value, label_fps, settings)


class _Summaries(NamedTuple):
    published: Summary
    delivered: Summary | None = None
    ideal: Ideal | None = None


class _Pace(NamedTuple):
    steps: Records
    rate: float
    fps: float


def _score_delivery(
    pace: _Pace, scorer: SequenceScorer, tracks: BoxTable, published: Summary
) -> _Summaries:
    sequence, steps = scorer.sequence, pace.steps
    held = held_frames(sequence.stamps, *pace)
    counts = count_deliveries(sequence.stamps, held)
    delivered = ideal = published
    if counts.on_time < len(sequence):
        delivered = scorer.score(tracks.at_frames(held)).summary
    if not (answered := answered_frames(steps, len(sequence))[sequence.scored_frames]).all():
        ideal = score_sequence(truth_on(scorer.truth, answered), scorer.counted(tracks)).summary
    return _Summaries(published, replace(delivered, delivery=counts, groups={}), Ideal(ideal.hota))


def _score_tracks(
    sequence: Shared[Sequence],
    label_fps: float,
    settings: ProtocolSettings,
    tracks: BoxTable,
    pace: _Pace | None,
) -> tuple[_Summaries, Records]:
    """One job. Returns the summaries, and the outcomes of the events."""
    scorer = shared_scorer(sequence, label_fps, settings)
    score = scorer.score(tracks)
    outcomes = score.outcomes.copy()
    for column in ("first_frame", "last_frame", "failed_frame"):
        outcomes[column] = np.append(sequence.value.scored_frames, -1)[outcomes[column]]
    if pace is None:
        return _Summaries(score.summary), outcomes
    return _score_delivery(pace, scorer, tracks, score.summary), outcomes


def _note_sizeless(run: Run, tracker: str, tracks: BoxTable, sequence: Sequence) -> None:
    """`--match auto` is decided before there are tracks, so it cannot know of these."""
    note = (
        f"{tracker} gives every track one size, which lowers its scores by IoU; "
        "if it does not measure sizes, run again with --match distance"
    )
    if run.settings.by_distance or note in run.manifest.notes:
        return
    if has_one_size([tracks]) and not has_one_size([sequence.labels]):
        run.manifest.notes.append(note)


def _jobs(run: Run, trackers: list[str]) -> Iterator[tuple[tuple[str, str], tuple[Any, ...]]]:
    info, settings = run.manifest, run.settings
    for name in run.sequence_names:
        sequence = Shared(run.sequence(name))
        for tracker in trackers:
            tracks, pace = run.tracks(tracker, sequence.value, covariances=False), None
            _note_sizeless(run, tracker, tracks, sequence.value)
            if info.mode == "paced":
                pace = _Pace(run.steps(tracker, name), info.rate or 1.0, info.fps)
            yield (tracker, name), (sequence, info.label_fps, settings, tracks, pace)


def _add_accuracy(metrics: Metrics, by_sequence: dict[str, _Summaries]) -> None:
    for each in by_sequence.values() if metrics.model_labelled else ():
        each.published.detector = None  # labels that were made from its detections flatter it
    published = {name: each.published for name, each in by_sequence.items()}
    metrics.sequences = without_groups(published)
    metrics.combined = combine(published, metrics.tracker)
    delivered = {name: each.delivered for name, each in by_sequence.items() if each.delivered}
    ideal = {name: each.ideal for name, each in by_sequence.items() if each.ideal}
    if delivered:
        best = Scores(ideal, Ideal(combine_hota([each.hota for each in ideal.values()])))
        metrics.as_delivered = AsDelivered(delivered, combine(delivered, metrics.tracker), best)


def _score_sequences(
    run: Run, trackers: list[str], workers: Workers, progress: Progress
) -> dict[str, dict[str, _Summaries]]:
    """Summaries by tracker, then by sequence."""
    names, results = run.sequence_names, {}
    progress("scoring", 0, len(names) * len(trackers))
    # However many there are: handing tracks to another process takes longer than scoring them.
    for job, (summaries, outcomes) in workers.run(_score_tracks, _jobs(run, trackers), large=False):
        results[job] = summaries
        run.write_records("events", *job, outcomes)
        progress("scoring", len(results), len(names) * len(trackers))
    shared_scorer.cache_clear()  # the report needs the memory
    return {tracker: {name: results[tracker, name] for name in names} for tracker in trackers}


def _runtime(run: Run, tracker: str) -> Runtime | None:
    steps = np.concatenate(
        [np.empty(0, STEP), *(run.steps(tracker, n) for n in run.sequence_names)]
    )
    timed = len(steps) and run.manifest.trackers[tracker].timed_alone
    return summarise_runtime(steps, run.settings.latency_budget_ms) if timed else None


def _decide_matching(run: Run) -> None:
    """A live run begins before there are boxes, so `auto` is still open when it is first scored."""
    settings = run.manifest.settings
    if run.sequence_names and not run.has_true_labels and settings.get("match", AUTO) == AUTO:
        sizeless = has_one_size(run.input(name).detections for name in run.sequence_names)
        run.manifest.settings = settings | {"match": DISTANCE if sizeless else IOU}


def find_metrics(
    run: Run, workers: Workers | None = None, progress: Progress = silent
) -> list[Metrics]:
    """Score every tracker, and write its events. Only one that ran to the end gets accuracy."""
    info = run.manifest
    _decide_matching(run)
    settings = run.settings.describe(info.label_fps, info.min_score)
    metrics = {
        label: Metrics(version=VERSION, tracker=label, status=entry.status, settings=settings)
        for label, entry in info.trackers.items()
    }
    whole = {label: each for label, each in metrics.items() if each.status == "complete"}
    if whole and info.sequences and not run.has_true_labels:
        add_model_labels(run, progress)
    if whole and run.has_labels:
        with workers or Workers() as pool:
            for label, sequences in _score_sequences(run, list(whole), pool, progress).items():
                whole[label].model_labelled = info.model_labelled
                _add_accuracy(whole[label], sequences)
        correct(run, whole)
        bound = next(
            (whole[label] for label in whole if info.trackers[label].source == BOUND), None
        )
        for label, ranks in rank_trackers(whole).items():
            whole[label].ranks = ranks
            whole[label].paired_deficit = paired_deficit(whole[label], bound) if bound else None
    for label, each in metrics.items():
        each.runtime = _runtime(run, label)
        each.measures = named_values(each)
    return list(metrics.values())


def score_run(run: Run, workers: Workers | None = None, progress: Progress = silent) -> None:
    """Write every tracker's events and metrics."""
    for metrics in find_metrics(run, workers, progress):
        run.write_metrics(metrics)
    run.manifest.complete = all(e.status == "complete" for e in run.manifest.trackers.values())
    run.save()
