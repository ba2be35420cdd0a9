"""tracker_node: any tracker, from a robot's detections to tracks on a topic."""

import os
import sys
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

from std_srvs.srv import Trigger

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.piles import PileError
from ped_tracker_ros.core.poses import IDENTITY
from ped_tracker_ros.errors import InputError, TrackerError, describe_error
from ped_tracker_ros.interface.stamped import StampedTracker
from ped_tracker_ros.interface.tracker import Tracker
from ped_tracker_ros.messages.joiner import JoinedFrame, warm_up
from ped_tracker_ros.messages.pose_tree import NoPoseError
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.side_messages import ERROR, OK, WARN, StepReport, TrackerInfo
from ped_tracker_ros.messages.topics import tracker_topic
from ped_tracker_ros.parameters import Parameters, parameter
from ped_tracker_ros.ros.frame_queue import FrameQueue, ReadyFrame
from ped_tracker_ros.ros.live_input import Check
from ped_tracker_ros.ros.node_process import Every, NodeProcess, run_node
from ped_tracker_ros.ros.publishers import OutputSettings, TrackPublishers
from ped_tracker_ros.ros.subscriptions import Subscription, Waiter
from ped_tracker_ros.trackers.registry import create, default_label, tracker_type

IDLE_S = 0.05
POLL_S = 0.001  # while a frame waits for its pose or for another sensor
REVIEW_S = 0.25
SILENCE_S = 5.0  # longer than discovery takes
RATE_TOLERANCE = 0.1


@dataclass(frozen=True)
class NodeSettings(Parameters):
    """Which tracker the node runs, and how."""

    tracker: str = parameter("pedreftrack", "", "a built-in, NAME@CHECKOUT or a plugin")
    label: str = parameter("", "", "the first part of this node's topics; unset: from `tracker`")
    core: int = parameter(-1, "", "pin the node to this CPU core; -1: no", minimum=-1)
    replayed: bool = parameter(False, "", "the frames come from replay_node, already prepared")


class TrackerNode:
    """Steps the tracker on each frame, and says what goes wrong in its step reports and log."""

    def __init__(
        self,
        process: NodeProcess,
        settings: NodeSettings,
        parameters: dict[str, Any],
        inputs: LiveSettings,
        outputs: OutputSettings,
    ) -> None:
        """`parameters` are those of the tracker that the user gave."""
        label = settings.label or default_label(settings.tracker)
        self._process = process
        self._source = settings.tracker
        self._parameters = parameters
        self._finds_rate = "fps" not in parameters and not settings.replayed
        self._tracker = tracker = self._start_tracker(parameters)
        self._stepper = StampedTracker(tracker)
        self._replayed = settings.replayed
        self._queue = FrameQueue(process, inputs, tracker.uses_labels, settings.replayed)
        self._input = self._queue.input
        self._publishers = TrackPublishers(process.node, label, outputs)
        process.node.create_service(Trigger, tracker_topic(label, "reset"), self._reset)
        self._sequence = ""
        self._load = 0.0  # the share of a frame period that the last frame took
        self._last_frame_at: float | None = None
        self._unusable = 0  # boxes that never reached the tracker, as of the last review
        self._trouble = Check("", OK, "")
        self._notes_logged: set[str] = set()
        self._queue.review(urgent=True)
        sources = ", ".join(self._input.topics)
        process.ready(f"{label}, {sources} to {self._publishers.tracks.topic_name}")
        self._announce()

    def close(self) -> None:
        """Release the tracker."""
        self._tracker.close()

    def _start_tracker(self, parameters: dict[str, Any]) -> Tracker[Any]:
        with ExitStack() as unless_ready:
            tracker = unless_ready.enter_context(closing(create(self._source, **parameters)))
            tracker.warm_up()
            unless_ready.pop_all()
        return tracker

    def _announce(self) -> None:
        tracker = self._tracker
        values = tracker.parameters.values()
        self._process.log.info(", ".join(f"{name}={value}" for name, value in values.items()))
        info = TrackerInfo(self._source, values, tracker.implementation, tracker.uses_labels)
        self._publishers.announce(info)

    def _change_rate(self, fps: float) -> None:
        """The tracks start anew, as a tracker's filters are set up for its rate."""
        tracker = self._start_tracker({**self._parameters, "fps": fps})
        tracker.take_over_from(self._tracker)
        self._tracker.close()
        self._tracker = tracker
        self._stepper = StampedTracker(tracker)
        self._process.log.info(f"detections come at {fps:.4g} Hz, so the tracker starts anew")
        self._announce()

    def _reset(self, _: Any, response: Any) -> Any:
        self._begin("")
        self._queue.clear()
        response.success = True
        return response

    def _begin(self, sequence: str) -> None:
        self._sequence = sequence
        self._stepper.reset(sequence)
        self._publishers.clear_trails()

    def _report(self, stamp_ns: int, level: int, message: str, **values: int) -> None:
        totals = {
            **self._queue.counts,
            "dropped_boxes": self._tracker.dropped_boxes + self._unusable,
            "clock_resets": self._tracker.clock_resets,
        }
        self._publishers.report(StepReport(stamp_ns, level, message, {**values, **totals}))

    def _report_dropped(self, kind: str, stamp_ns: int, reason: str) -> None:
        self._process.warn(kind, f"frame dropped: {reason}")
        self._report(stamp_ns, WARN, f"frame dropped: {reason}")

    def _robot(self, frame: JoinedFrame) -> tuple[str, Floats]:
        """The robot's frame, else the sensor's, and its pose in the frame of the tracks."""
        tree = self._input.poses.tree
        for name in filter(None, (tree.base_of(frame.sensor_frame), frame.sensor_frame)):
            with suppress(NoPoseError):
                return name, tree.lookup(frame.frame_id, name, frame.stamp_ns)
        return frame.frame_id, IDENTITY

    def _track(self, ready: ReadyFrame) -> None:
        start = time.monotonic()
        frame, views, labels, sequence = ready
        stamp = frame.stamp_ns
        try:
            if sequence != self._sequence:
                self._begin(sequence)
            tracks, wall, cpu = self._stepper.step(
                stamp, frame.boxes, frame.sensor, labels, frame.heading, views
            )
        except PileError as error:
            self._queue.counts["malformed"] += 1
            self._report_dropped("pile", stamp, str(error))
            return
        except Exception as error:
            self._report(stamp, ERROR, describe_error(error))
            time.sleep(0.2)  # for that to be delivered
            raise TrackerError(describe_error(error)) from error
        tracks = frame.published(tracks)
        self._publishers.publish(stamp, frame.frame_id, tracks)
        # A planner would take an empty message for a free way, but it notices silence.
        if not self._input.is_blind:
            self._publishers.publish_people(stamp, frame.frame_id, tracks)
            if self._publishers.wants_obstacles():
                self._publishers.publish_obstacles(stamp, *self._robot(frame), tracks)
        _, level, message = self._trouble
        self._report(stamp, level, message, load=len(frame.boxes), wall_ns=wall, cpu_ns=cpu)
        self._publishers.draw(stamp, frame.frame_id, tracks)
        self._last_frame_at = time.monotonic()
        self._load = (self._last_frame_at - start) * self._tracker.parameters.fps

    def _work_off_backlog(self) -> None:
        """Until no frame is ready, or for as long as the chores can wait."""
        queue = self._queue
        until = time.monotonic() + IDLE_S
        queue.take()
        while (frame := queue.next_frame(self._load)) is not None:
            self._track(frame)
            if not len(queue) or time.monotonic() > until:
                break
            queue.take()
        if queue.given_up is not None:
            self._report_dropped("pose", queue.given_up.stamp_ns, queue.given_up.reason)
            queue.given_up = None

    def _rate_check(self) -> Check:
        """Without a given `fps`, the first seconds decide it. A later change is only reported."""
        measured = self._queue.measured_fps()
        nominal = self._tracker.parameters.fps
        may_change = self._finds_rate
        self._finds_rate &= not self._queue.is_rate_settled()
        if not measured or abs(measured / nominal - 1.0) <= RATE_TOLERANCE:
            return Check("rate", OK, "")
        if may_change:
            with suppress(InputError):  # a parameter that was given does not suit that rate
                self._change_rate(measured)
                return Check("rate", OK, "")
        return Check("rate", WARN, f"detections come at {measured:.1f} Hz, but fps is {nominal:g}")

    def _review(self, idle: bool) -> None:
        self._queue.review(urgent=idle)
        counts = [sensor.counts for sensor in self._input.joiner.sensors]
        self._unusable = sum(each["unusable"] + each["no_position"] for each in counts)
        checks = [self._rate_check()]
        if not self._replayed:
            checks += self._input.checks(time.monotonic_ns())
        self._trouble = max(checks, key=lambda check: check.level)
        for name, level, message in checks:
            if level > OK:
                self._process.warn(name, message)
        if idle and self._trouble.level == ERROR:  # there is no frame to say it with
            self._report(0, ERROR, self._trouble.message)
        for note in self._input.joiner.notes:
            if note not in self._notes_logged:
                self._notes_logged.add(note)
                self._process.log.info(note)

    def spin(self) -> None:
        """Until the node is stopped. Raises TrackerError if the tracker fails."""
        process = self._process
        awaited: list[Subscription] = []
        waiter = Waiter(process.node, awaited)
        chores = Every(IDLE_S)
        reviews = Every(REVIEW_S)
        heard_at = time.monotonic()
        while process.running:
            # The next frame's pose is read as it comes, so that the frame need not wait for that.
            reads_ahead = self._input.needs_newer_pose(round(1e9 / self._tracker.parameters.fps))
            awaited[:] = self._input.subscriptions
            if reads_ahead:
                awaited += self._input.poses.moving()
            waiter.wait(POLL_S if len(self._queue) else IDLE_S)
            self._work_off_backlog()
            if reads_ahead:
                self._input.poses.take(moving_only=True)
            if not chores.due():
                continue
            process.serve()
            self._input.poses.take()
            now = time.monotonic()
            if self._last_frame_at is None:  # subscribe as soon as the detector appears
                self._queue.review(urgent=False)
            if reviews.due():
                self._review(idle=now - (self._last_frame_at or 0.0) > 1.0)
            heard_at = max(heard_at, self._input.last_arrival_ns / 1e9)
            if now - heard_at > SILENCE_S and not self._replayed:
                heard_at = now
                process.warn("silence", f"waiting for detections: {self._input.why_silent()}")


def _pin(core: int) -> None:
    """Every thread, as the middleware has started its own by now."""
    if core not in os.sched_getaffinity(0):
        raise InputError(f"core must be one of {sorted(os.sched_getaffinity(0))}, not {core}")
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), {core})


def _run(process: NodeProcess) -> int:
    settings = process.settings(NodeSettings)
    inputs = process.settings(LiveSettings)
    outputs = process.settings(OutputSettings)
    parameters = process.settings(tracker_type(settings.tracker).parameter_type)
    process.refuse_unknown_parameters()
    if settings.core >= 0:
        _pin(settings.core)
    process.log.info(f"loading {settings.tracker}; the first start compiles it")
    given = {name: value for name, value in parameters.values().items() if name in process.given}
    warm_up()
    with closing(TrackerNode(process, settings, given, inputs, outputs)) as node:
        node.spin()
    return 0


def main() -> int:
    """The node's entry point. Returns its exit status."""
    return run_node("tracker_node", _run)


if __name__ == "__main__":
    sys.exit(main())
