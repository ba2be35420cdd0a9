"""The main job: from a recording and some trackers to a scored run with its report."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.api.finishing import finish_run
from tracker_eval_ros.api.inputs import Data, named_files, read_for, reading_options
from tracker_eval_ros.board.sampler import sampling
from tracker_eval_ros.data.progress import Progress, silent
from tracker_eval_ros.data.recording import Recording
from tracker_eval_ros.jobs.workers import Workers
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.replay.stages import RosOptions
from tracker_eval_ros.replay.supervisor import (
    check_bag_topics,
    check_can_run_over_ros,
    run_over_ros,
)
from tracker_eval_ros.run_folder.folder import Run, check_destination
from tracker_eval_ros.runners.choices import TrackerChoice, TrackerNames, parse_choices
from tracker_eval_ros.runners.in_process import run_in_process
from tracker_eval_ros.runners.outside_node import OUTSIDE_NODE


@dataclass
class Evaluation:
    """One run, from its folder's creation to its report."""

    out: Path
    choices: list[TrackerChoice] = field(default_factory=list)
    settings: ProtocolSettings = field(default_factory=ProtocolSettings)
    ros: RosOptions | None = None  # None: in this process
    jobs: int | None = None
    scheduler: str = ""  # a Dask cluster's address
    overwrite: bool = False
    scoring: bool = True  # False: only record, and leave the scores to `pedeval report`
    report: bool = True
    reset: bool = True  # each tracker, before each sequence
    min_score: float | None = None  # of the run, if the recording holds lower scores too
    inputs: list[str] = field(default_factory=list)  # paths that the run must not replace
    _reading: dict[str, Any] | None = field(default=None, init=False)
    _workers: Workers | None = field(default=None, init=False)

    def read(
        self,
        data: Data,
        options: Mapping[str, Any],
        trackers: TrackerNames | None = None,
        overrides: Iterable[str] = (),
    ) -> Recording:
        """Choose the trackers, by default all built-ins, and read `data` as they need it.

        `options` are those for reading that the user gave. Raises InputError for bad input.
        """
        self.choices = parse_choices(trackers, overrides)
        self.inputs += named_files(data, options, self.choices)
        check_destination(self.out, self.overwrite, *self.inputs)
        recording, self.min_score = read_for(data, options, self.choices, self.settings.match)
        if not isinstance(data, Recording):
            self._reading = reading_options(data, options, self.choices).values()
        for choice in self.choices:
            choice.at_rate(recording.fps).entry()  # some values suit only some rates
        if not recording.has_labels:
            assisted = [each for each in self.choices if each.entry().uses_labels]
            if assisted and trackers is not None:
                raise InputError(f"{assisted[0].label} needs labels, and this recording has none")
            self.choices = [each for each in self.choices if each not in assisted]
        return recording

    def check(self) -> None:
        """Raises InputError if these trackers cannot run this way."""
        spread = bool(self.scheduler) or (self.jobs or 1) > 1
        for choice in self.choices:
            if choice.kind and (self.ros or spread):
                raise InputError(
                    f"{choice.label} is a class of this process, so it cannot run in another; "
                    "save it in a file, and give that as 'file.py:Class'"
                )
            if choice.source == OUTSIDE_NODE and self.ros is None:
                raise InputError(f"{choice.label} is a ROS node, so it needs --ros")
        if self.ros is not None:
            if (self.jobs or 1) > 1:
                raise InputError("--ros times one tracker at a time, so it takes no --jobs")
            check_can_run_over_ros(self.choices, self.ros)
        elif spread and not self.reset:
            raise InputError("--no-reset plays the sequences in a row, so it cannot be spread")

    @contextmanager
    def workers_ahead(self) -> Iterator[None]:
        """Within the block, processes for `jobs` are already starting, while DATA is still read."""
        with Workers(self.jobs, self.scheduler) as self._workers:
            self._workers.start_early(__name__)
            yield

    @contextmanager
    def started(self, recording: Recording) -> Iterator[tuple[Run, Workers]]:
        """The new run, which nobody else can write to within the block."""
        creation = (self.settings, self.overwrite, self.inputs, self.min_score)
        with (
            self._workers or Workers(self.jobs, self.scheduler) as workers,
            Run.create(self.out, recording, "in-process", *creation) as run,
        ):
            run.manifest.resets = self.reset
            run.manifest.reading = self._reading
            yield run, workers

    @contextmanager
    def tracking(self, recording: Recording, progress: Progress = silent) -> Iterator[Run]:
        """For a caller that has the tracks made. After the block, they are scored and reported."""
        self.check()
        check_bag_topics(self.choices, recording, self._reading, self.reset)
        with self.started(recording) as (run, workers):
            self._workers = workers
            core = -1 if self.ros is None else self.ros.core
            # Ctrl-C ends the tracking early, and what is done is still scored.
            with suppress(KeyboardInterrupt), sampling(run.telemetry_path(), core):
                yield run
            if self.scoring:
                finish_run(run, workers, self.report, progress)

    def carry_out(self, recording: Recording, progress: Progress = silent) -> Run:
        """Track, score and report."""
        with self.tracking(recording, progress) as run:
            if self.ros is None:
                run_in_process(run, self.choices, self._workers, progress)
            else:
                run_over_ros(run, self.choices, self.ros, progress)
        return run
