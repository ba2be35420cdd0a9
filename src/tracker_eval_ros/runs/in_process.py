"""Filling a run by stepping its trackers directly, without ROS."""

from contextlib import closing
from functools import partial
from pathlib import Path

from ped_tracker_ros.errors import describe_error
from ped_tracker_ros.trackers.registry import create_guarded
from tracker_eval_ros.runs.choices import TrackerChoice
from tracker_eval_ros.runs.folder import Run
from tracker_eval_ros.runs.jobs import run_jobs
from tracker_eval_ros.runs.manifest import Failure
from tracker_eval_ros.runs.progress import Progress, silent
from tracker_eval_ros.runs.tracking import track_sequence


def _run_tracker(
    path: Path, choice: TrackerChoice, progress: Progress
) -> tuple[str, Failure | None]:
    """Track every sequence. Returns whose code ran, and the failure that stopped it, if any."""
    run, done = Run.open(path), 0
    total = sum(entry.frames for entry in run.manifest.sequences)
    progress(f"{choice.label}: compiling", 0, 0)
    try:
        tracker = create_guarded(choice.source, **choice.parameters)
    except Exception as error:
        return "", Failure(describe_error(error))
    with closing(tracker):
        try:
            tracker.warm_up()
        except Exception as error:
            return tracker.implementation, Failure(f"while starting: {describe_error(error)}")
        for name in run.sequence_names:
            sequence = run.sequence(name)
            report = partial(_report, progress, choice.label, done, total)
            result = track_sequence(tracker, sequence, report)
            run.write_tracks(choice.label, name, result.tracks)
            run.write_records("steps", choice.label, name, result.steps)
            if result.failure:
                return tracker.implementation, result.failure
            done += len(sequence)
            report(len(sequence))
        return tracker.implementation, None


def _report(progress: Progress, label: str, before: int, total: int, frames: int) -> None:
    progress(label, before + frames, total)


def run_in_process(
    run: Run, choices: list[TrackerChoice], workers: int = 1, progress: Progress = silent
) -> None:
    """Run each tracker to its end or its failure. With several workers, step times do not count."""
    choices = [choice.at_rate(run.manifest.fps) for choice in choices]
    alone = min(workers, len(choices)) <= 1
    run.manifest.trackers |= {choice.label: choice.entry() for choice in choices}
    run.save()
    jobs = [(run.path, choice, progress if alone else silent) for choice in choices]
    for done, (index, (implementation, failure)) in enumerate(
        run_jobs(_run_tracker, jobs, workers)
    ):
        entry = run.manifest.trackers[choices[index].label]
        entry.implementation, entry.failure, entry.timed_alone = implementation, failure, alone
        entry.status = "failed" if failure else "complete"
        run.save()
        if not alone:
            progress("tracking", done + 1, len(jobs))
