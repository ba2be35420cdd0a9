"""A tracker as a job that can be sent to a worker."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from inspect import getfile
from pathlib import Path

from ped_tracker_ros.errors import describe_error
from ped_tracker_ros.trackers.registry import BUILT_IN
from ped_tracker_ros.wrappers.plugins import load, locate
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.run_folder.manifest import Failure
from tracker_eval_ros.runners.choices import TrackerChoice
from tracker_eval_ros.runners.tracking import track_sequence

# Below this many detections in all, built-in trackers are done before other processes start.
LARGE_FROM_BOXES = 1_500_000


def _plugin_digest(choice: TrackerChoice) -> str:
    """Of the one file that defines a plugin. A worker on another host has a copy of its own."""
    if choice.kind or choice.source in BUILT_IN:
        return ""
    if (plugin := locate(choice.source)) is None:
        return ""
    return hashlib.sha256(Path(getfile(load(plugin))).read_bytes()).hexdigest()


@dataclass(frozen=True)
class TrackerJob:
    choice: TrackerChoice
    plugin_digest: str

    @classmethod
    def of(cls, choice: TrackerChoice, fps: float, min_score: float) -> "TrackerJob":
        """At the recording's rate and threshold, unless the choice has its own."""
        own = min_score if choice.min_score is None else choice.min_score
        return cls(replace(choice.at_rate(fps), min_score=own), _plugin_digest(choice))

    def track(self, sequence: Sequence) -> BoxTable | Failure:
        """World-frame tracks from a fresh tracker, without step times."""
        try:
            with closing(self.choice.create()) as tracker:
                if _plugin_digest(self.choice) != self.plugin_digest:
                    return Failure(f"its file on {platform.node()} differs from this command's")
                if self.choice.source not in BUILT_IN:  # it may load its model there
                    tracker.warm_up()
                tracked = track_sequence(tracker, self.choice.sees(sequence), timed=False)
        except Exception as error:
            return Failure(f"while starting on {platform.node()}: {describe_error(error)}")
        return tracked.failure or tracked.tracks


def tracker_jobs(run: Run, choices: Iterable[TrackerChoice]) -> dict[str, TrackerJob]:
    """By label."""
    info = run.manifest
    return {each.label: TrackerJob.of(each, info.fps, info.min_score) for each in choices}


def is_large(jobs: Iterable[TrackerJob], boxes: int) -> bool:
    """Whether it pays to spread the work of giving each tracker this many detections."""
    choices = [job.choice for job in jobs]
    if any(choice.kind for choice in choices):
        return False  # a class from a notebook exists in this process alone
    sources = [choice.source for choice in choices]
    return len(sources) * boxes >= LARGE_FROM_BOXES or not BUILT_IN.keys() >= set(sources)
