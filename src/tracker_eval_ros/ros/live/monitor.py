"""The evaluator on a live robot. It sleeps, and a few times a second reads all that has come."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ped_tracker_ros.messages.joiner import warm_up
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.topics import DETECTIONS
from ped_tracker_ros.messages.tracks import TrackReader
from ped_tracker_ros.ros.middleware import gives_arrival_times
from ped_tracker_ros.ros.node_process import Every, NodeProcess
from ped_tracker_ros.ros.subscriptions import Subscription, Waiter
from tracker_eval_ros.api.finishing import finish_run
from tracker_eval_ros.board.sampler import Sampler
from tracker_eval_ros.board.samples import Sample
from tracker_eval_ros.data.recording import Recording
from tracker_eval_ros.live.input_health import INPUT, InputHealth
from tracker_eval_ros.live.parts import LiveFrame, warm_up_parts
from tracker_eval_ros.live.recording import Destination, DiskLimits, LiveRecording
from tracker_eval_ros.live.status import ERROR, OK, SECOND_NS, WARN, Limits, Status
from tracker_eval_ros.live.tracker_health import GIVE_UP_NS, TrackerHealth
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.ros.graph import qos_mismatch
from tracker_eval_ros.ros.live.diagnostics import DiagnosticsPublisher
from tracker_eval_ros.ros.live.frames import LiveFrames
from tracker_eval_ros.ros.live.tracker_watch import LiveWatch, count_undetected
from tracker_eval_ros.ros.tracker_feed import TrackerFeed
from tracker_eval_ros.run_folder.folder import Run

TICK_S = 0.2
SAMPLE_S = 1.0
REVIEW_S = 2.0
WRITE_S = 0.7
# Tracks can overtake their detections on the way here, so the newest wait for the next tick.
OVERTAKING_NS = 20_000_000


@dataclass(frozen=True)
class MonitorSetup:
    """What to watch and where to record it. `watched` is as `parse_watched` gives it."""

    watched: dict[str, str]
    inputs: LiveSettings
    limits: Limits
    disk: DiskLimits
    out: Path | None = None
    overwrite: bool = False


def board_status(sample: Sample) -> Status:
    """The board's readings, at WARN while it is throttled."""
    readings = (
        ("temperature_c", sample.hottest_c, "{:.0f} °C"),
        ("cpu_mhz", sample.fastest_mhz, "{:.0f} MHz"),
        ("power_w", sample.total_w, "{:.1f} W"),
    )
    known = [(key, value, text) for key, value, text in readings if value is not None]
    words = [text.format(value) for _, value, text in known]
    words += [f"throttled by {cause}" for cause in sample.throttling]
    values = tuple((key, value) for key, value, _ in known)
    return Status("board", "state", WARN if sample.throttling else OK, ", ".join(words), values)


def _open_recording(setup: MonitorSetup, topics: list[str]) -> LiveRecording | None:
    if setup.out is None:
        return None
    rate = setup.limits.min_rate_hz  # until the frames show their own
    empty = Recording(f"live: {', '.join(topics)}", [], rate, rate, setup.inputs.min_score)
    if setup.inputs.without_pose:
        empty.notes.append("recorded in the sensor frame, without any pose")
    settings = ProtocolSettings(latency_budget_ms=setup.limits.latency_budget_ms)
    warm_up_parts()
    return LiveRecording(Destination(setup.out, empty, settings, setup.overwrite), setup.disk)


class LiveMonitor:
    """Raises InputError or OSError if the settings or the folder are unfit."""

    def __init__(self, process: NodeProcess, setup: MonitorSetup) -> None:
        warm_up()
        if any(setup.watched.values()):
            count_undetected(np.empty((0, 2)), np.empty((0, 2)))  # compiles before the clocks run
        self._process = process
        self._setup = setup
        names = setup.inputs.detection_topics or [DETECTIONS]
        self._recording = _open_recording(setup, list(map(process.node.resolve_topic_name, names)))
        now_ns = time.monotonic_ns()
        self._health = InputHealth(setup.limits, now_ns)
        self._frames = LiveFrames(process, setup.inputs, self._health)
        self._input = self._frames.input
        self._watches = [
            LiveWatch(
                TrackerFeed(process, label, topic, setup.inputs),
                self._frames,
                TrackReader(setup.inputs),
                TrackerHealth(label, setup.limits, now_ns),
            )
            for label, topic in setup.watched.items()
        ]
        self._subscriptions: list[Subscription] = [
            *self._input.subscriptions,
            *(watch.feed.tracks for watch in self._watches),
        ]
        # If the middleware does not say when a message arrived, each is taken as it comes.
        self._waiter = None if gives_arrival_times() else Waiter(process.node, self._subscriptions)
        self._diagnostics = DiagnosticsPublisher(process.node)
        self._mismatch = ""
        self._input_checks: list[Status] = []
        self._input_checks_due = Every(SAMPLE_S)
        self._board: Status | None = None
        self._samples: list[Sample] = []
        self._logged: dict[tuple[str, str], int] = {}

    def _collect(self) -> None:
        for watch in self._watches:
            watch.collect()
        self._frames.collect()

    def _wait_for_tick(self) -> None:
        if self._waiter is None:
            time.sleep(TICK_S)
            return
        until = time.monotonic() + TICK_S
        while (left := until - time.monotonic()) > 0:
            self._waiter.wait(left)
            self._collect()

    def _take(self, now_ns: int) -> int:
        """Read all that has come. Returns the time up to which everything is known."""
        clock = self._process.node.get_clock()
        if clock.ros_time_is_active:
            self._process.serve()  # for the newest /clock
        offset_ns = clock.now().nanoseconds - time.monotonic_ns()
        self._collect()
        for heard in self._frames.take(now_ns, offset_ns):
            for watch in self._watches:
                watch.sent(heard)
        until_ns = self._frames.known_until(now_ns)
        for watch in self._watches:
            watch.take(until_ns, offset_ns)
        return until_ns

    def _review(self, urgent: bool) -> None:
        self._input.review(urgent)
        for watch in self._watches:
            watch.feed.tracks.match_publishers()
        mismatches = (qos_mismatch(self._process.node, each.topic) for each in self._subscriptions)
        self._mismatch = next(filter(None, mismatches), "")

    def _write(self, now_ns: int, give_up_ns: int) -> None:
        """The frames that every tracker has answered, or has had `give_up_ns` for."""
        held = self._frames.held
        settled = min(watch.pairing.settled_end(now_ns) for watch in self._watches)
        frames = []
        while held and (held[0].number < settled or now_ns - held[0].at_ns >= give_up_ns):
            heard = held.popleft()
            answers = {}
            for watch in self._watches:
                if (answer := watch.retire(heard, now_ns)) is not None:
                    answers[watch.feed.label] = answer
            if heard.joined is not None and self._recording is not None:
                given = self._frames.to_record(heard.joined)
                frames.append(LiveFrame(heard.stamp_ns, given, answers))
        if self._recording is not None:
            entries = {watch.feed.label: watch.entry() for watch in self._watches}
            known = {label: entry for label, entry in entries.items() if entry is not None}
            self._recording.write(frames, known, self._samples)
            for note in self._input.joiner.notes:
                self._recording.note(note)
        self._samples = []

    def _statuses(self, now_ns: int) -> list[Status]:
        statuses = self._health.statuses(now_ns, self._frames.why_silent)
        if self._input_checks_due.due():  # they look back over seconds, so this is often enough
            self._input_checks = [Status(INPUT, *check) for check in self._input.checks(now_ns)]
        statuses += self._input_checks
        level = WARN if self._mismatch else OK
        statuses.append(Status(INPUT, "qos", level, self._mismatch or "matches"))
        has_input = not self._health.is_silent(now_ns)
        for watch in self._watches:
            statuses += watch.health.statuses(now_ns, has_input, watch.feed.tracks.why_silent)
        if self._recording is not None:
            statuses.append(self._recording.status())
        return statuses if self._board is None else [*statuses, self._board]

    def _sample(self, sampler: Sampler) -> None:
        if (sample := sampler.read()) is not None:
            self._samples.append(sample)
            self._board = board_status(sample)

    def _log_changes(self, statuses: list[Status]) -> None:
        for subject, check, level, message, _ in statuses:
            before = self._logged.get((subject, check), OK)
            self._logged[subject, check] = level
            if before < level == ERROR:
                self._process.log.error(f"{subject} {check}: {message}")
            elif level < before == ERROR:
                self._process.log.info(f"{subject} {check} is no error now: {message}")

    def watch(self, show: Callable[[list[Status]], None] | None = None) -> None:
        """Until the node is stopped. `show` is given all that goes to /diagnostics."""
        self._process.ready(f"watching {', '.join(each.topic for each in self._subscriptions)}")
        samples = Every(SAMPLE_S)
        reviews = Every(REVIEW_S)
        writes = Every(WRITE_S)
        with closing(Sampler(SAMPLE_S)) as sampler:
            while self._process.running:
                self._wait_for_tick()
                now_ns = self._take(time.monotonic_ns() - OVERTAKING_NS)
                silent = self._health.is_silent(now_ns)
                unheard = any(each.subscription is None for each in self._subscriptions)
                if reviews.due() or silent or unheard:
                    self._review(urgent=silent)
                statuses = self._statuses(now_ns)
                if self._diagnostics.offer(statuses):
                    (show or self._log_changes)(statuses)
                if self._recording is not None:
                    newest_ns = self._frames.newest_stamp_ns
                    self._recording.incidents.update(statuses, time.time_ns(), newest_ns)
                if samples.due():
                    self._process.serve()
                    self._sample(sampler)
                if writes.due():
                    self._write(now_ns, GIVE_UP_NS)
            self._sample(sampler)

    def finish(self, report: bool = True) -> Run | None:
        """Write what is held, then score it. None if nothing was recorded."""
        now_ns = self._take(time.monotonic_ns())
        # A frame whose answer is still on the way is left out: it was not dropped.
        self._write(now_ns, round(self._setup.limits.stall_s * SECOND_NS))
        if self._recording is None or (run := self._recording.close(self._setup.watched)) is None:
            return None
        with run:
            if not run.manifest.sequences:
                return None
            if report:
                finish_run(run)
        return run
