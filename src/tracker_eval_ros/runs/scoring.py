"""Scoring a run from its folder alone, after the trackers have stopped."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker_eval_ros.protocol.delivery import (
    answered_frames,
    count_deliveries,
    held_frames,
    truth_on,
)
from tracker_eval_ros.protocol.hota import combine_hota
from tracker_eval_ros.protocol.profiles import (
    PROFILE_SETTINGS,
    add_up,
    describe_scene,
    score_profiles,
)
from tracker_eval_ros.protocol.ranks import rank_trackers
from tracker_eval_ros.protocol.runtime import summarise_runtime
from tracker_eval_ros.protocol.scoring import (
    SequenceScore,
    Summary,
    combine,
    paired_deficit,
    score_sequence,
)
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.model import Sequence
from tracker_eval_ros.runs.folder import Run, write_json
from tracker_eval_ros.runs.jobs import run_jobs, usable_cores
from tracker_eval_ros.runs.progress import Progress, silent
from tracker_eval_ros.tables import STEP, BoxTable

BOUND = "pedreftrack-gt"
# Below this much track data, starting worker processes takes longer than they save.
PARALLEL_FROM_BYTES = 300 * 2**20


class SequenceScorer:
    """Every measure of accuracy on one labelled sequence, for any number of trackers."""

    def __init__(self, sequence: Sequence, label_fps: float, settings: ProtocolSettings) -> None:
        self.sequence, self.truth = sequence, sequence.truth(label_fps, settings)
        frames = sequence.scored_frames
        self._scene = describe_scene(self.truth, sequence.stamps[frames], sequence.poses[frames])

    def score(self, tracks: BoxTable) -> SequenceScore:
        """`tracks` are in the world frame, on all the sequence's frames."""
        score = score_sequence(self.truth, self.sequence.scored(tracks))
        score.summary["profiles"] = score_profiles(self._scene, score)
        return score


def describe_settings(settings: ProtocolSettings, label_fps: float, min_score: float) -> Summary:
    """The `settings` of a metrics file."""
    return {**settings.describe(label_fps), "score_min": min_score, **PROFILE_SETTINGS}


def with_totals(sequences: Mapping[str, Summary], band_seed: str | None = None) -> Summary:
    """The `sequences` and `combined` of a metrics file. With `settings`, measures can read it."""
    combined, parts = combine(sequences, band_seed), list(sequences.values())
    for name in ("profiles", "delivery"):
        if name in parts[0]:
            combined[name] = add_up([part[name] for part in parts])
    return {"sequences": sequences, "combined": combined}


class _Summaries(NamedTuple):
    published: Summary
    delivered: Summary | None = None
    ideal: Summary | None = None


def _score_delivery(
    run: Run, tracker: str, scorer: SequenceScorer, tracks: BoxTable, published: Summary
) -> _Summaries:
    sequence, info = scorer.sequence, run.manifest
    steps = run.steps(tracker, sequence.name)
    held = held_frames(sequence.stamps, steps, info.rate or 1.0, info.fps)
    counts = count_deliveries(sequence.stamps, held)
    delivered = ideal = published
    if counts["on_time"] < len(sequence):
        delivered = scorer.score(tracks.at_frames(held)).summary
    if not (answered := answered_frames(steps, len(sequence))[sequence.scored_frames]).all():
        ideal = score_sequence(truth_on(scorer.truth, answered), sequence.scored(tracks)).summary
    return _Summaries(published, {**delivered, "delivery": counts}, {"hota": ideal["hota"]})


def _score_sequence(path: Path, name: str, trackers: list[str]) -> dict[str, _Summaries]:
    run = Run.open(path)
    sequence = run.sequence(name)
    scorer, summaries = SequenceScorer(sequence, run.manifest.label_fps, run.settings), {}
    for tracker in trackers:
        tracks = run.tracks(tracker, sequence)
        score = scorer.score(tracks)
        outcomes = score.outcomes.copy()
        for column in ("first_frame", "last_frame", "failed_frame"):
            outcomes[column] = np.append(sequence.scored_frames, -1)[outcomes[column]]
        run.write_records("events", tracker, name, outcomes)
        summaries[tracker] = (
            _score_delivery(run, tracker, scorer, tracks, score.summary)
            if run.manifest.mode == "paced"
            else _Summaries(score.summary)
        )
    return summaries


def _accuracy(label: str, by_sequence: dict[str, _Summaries]) -> Summary:
    entries = with_totals({name: each.published for name, each in by_sequence.items()}, label)
    delivered = {name: each.delivered for name, each in by_sequence.items() if each.delivered}
    ideal = {name: each.ideal for name, each in by_sequence.items() if each.ideal}
    if delivered:
        best = {"hota": combine_hota([each["hota"] for each in ideal.values()])}
        entries["as_delivered"] = with_totals(delivered, label)
        entries["as_delivered"]["ideal"] = {"sequences": ideal, "combined": best}
    return entries


def _score_sequences(
    run: Run, trackers: list[str], workers: int | None, progress: Progress
) -> dict[str, dict[str, _Summaries]]:
    """Summaries by tracker, then by sequence."""
    names = run.sequence_names
    if workers is None:
        size = sum(path.stat().st_size for path in run.path.glob("tracks/*/*"))
        workers = usable_cores() if size > PARALLEL_FROM_BYTES else 1
    results: dict[int, dict[str, _Summaries]] = {}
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
    return summarise_runtime(steps, run.settings.latency_budget_ms) if timed else None


def score_run(run: Run, workers: int | None = None, progress: Progress = silent) -> None:
    """Write every tracker's metrics file. Only one that ran to the end gets accuracy figures."""
    info = run.manifest
    settings = describe_settings(run.settings, info.label_fps, info.min_score)
    metrics: dict[str, Summary] = {
        label: {"tracker": label, "status": entry.status, "settings": settings}
        for label, entry in info.trackers.items()
    }
    whole = [label for label, entry in info.trackers.items() if entry.status == "complete"]
    if whole and run.has_labels:
        for label, sequences in _score_sequences(run, whole, workers, progress).items():
            metrics[label] |= _accuracy(label, sequences)
        for label, ranks in rank_trackers({label: metrics[label] for label in whole}).items():
            metrics[label]["ranks"] = ranks
        bounds = [label for label in whole if info.trackers[label].source == BOUND]
        for label in whole if bounds else ():
            deficit = paired_deficit(metrics[label], metrics[bounds[0]])
            metrics[label]["paired_deficit"] = {"against": bounds[0], **deficit}
    for label, summary in metrics.items():
        write_json(run.metrics_path(label), {**summary, "runtime": _runtime(run, label)})
    info.complete = len(whole) == len(info.trackers)
    run.save()
