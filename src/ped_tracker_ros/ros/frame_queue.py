"""A tracker node's input: frames wait here for their labels, and give way under overload."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.rates import rate_of
from ped_tracker_ros.errors import TrackerError
from ped_tracker_ros.interface.tracker import Labels
from ped_tracker_ros.messages import topics
from ped_tracker_ros.messages.joiner import GivenUp, JoinedFrame
from ped_tracker_ros.messages.settings import InputSettings, LiveSettings
from ped_tracker_ros.messages.side_messages import ReplayedFrame, decode_json
from ped_tracker_ros.messages.tracks import TrackReader
from ped_tracker_ros.messages.wire import MalformedMessageError
from ped_tracker_ros.ros.discovery import ObjectSubscription
from ped_tracker_ros.ros.live_input import LiveInput
from ped_tracker_ros.ros.node_process import NodeProcess
from ped_tracker_ros.ros.subscriptions import DEPTH, Subscription

MIN_RATE_SAMPLES = 10
MAX_RATE_SAMPLES = 60


class ReadyFrame(NamedTuple):
    """A frame, with what other topics say of it."""

    joined: JoinedFrame
    views: Floats | None
    labels: Labels | None
    sequence: str


class _ByStamp:
    """The latest messages of a topic that accompanies the detections."""

    def __init__(self, subscription: Subscription, decode: Callable[[bytes], Any]) -> None:
        self.subscription = subscription
        self._decode = decode
        self._messages: dict[int, Any] = {}

    def find(self, stamp_ns: int) -> Any:
        """Raises LookupError. A malformed message counts as one that never came."""
        for data, _ in self.subscription:
            with suppress(MalformedMessageError):
                message = self._decode(data)
                self._messages[message.stamp_ns] = message
        while len(self._messages) > DEPTH:
            del self._messages[next(iter(self._messages))]
        if stamp_ns not in self._messages:
            raise LookupError(f"nothing with its stamp came on {self.subscription.topic}")
        return self._messages[stamp_ns]


class FrameQueue:
    """With `replayed`, frames are taken as they are, and wait for what the replay says of them."""

    def __init__(
        self, process: NodeProcess, settings: LiveSettings, wants_labels: bool, replayed: bool
    ) -> None:
        self._process = process
        self._patience_ns = round(settings.pose_wait_s * 1e9)
        if replayed:
            settings = replace(settings, classes="all", allow_pose_jumps=True)
        self.input = LiveInput(process, settings)
        self._labels: _ByStamp | None = None
        self._label_reader = TrackReader(InputSettings(), classes="all")
        if wants_labels:
            truth = ObjectSubscription(process.node, topics.GROUND_TRUTH, settings)
            truth.expect(Detection3DArray)
            self._labels = _ByStamp(truth, truth.decode)
        self._replay: _ByStamp | None = None
        if replayed:
            subscription = Subscription(process.node, String, topics.REPLAYED_FRAME)
            self._replay = _ByStamp(subscription, lambda data: decode_json(data, ReplayedFrame))
        self._joined: deque[JoinedFrame] = deque()
        self._stamps: deque[int] = deque(maxlen=MAX_RATE_SAMPLES)
        self.counts = Counter({"skipped": 0, "without_pose": 0, "malformed": 0})
        self.given_up: GivenUp | None = None  # the last; the node reports and clears it

    def __len__(self) -> int:
        return len(self._joined) + len(self.input.joiner)

    def review(self, urgent: bool) -> None:
        """As `LiveInput.review`."""
        self.input.review(urgent)
        if self._labels is not None:
            self._labels.subscription.match_publishers()

    def clear(self) -> None:
        """Forget what waits, for a new sequence."""
        self.counts["skipped"] += len(self)
        self.input.joiner.clear()
        self._joined.clear()
        self._stamps.clear()

    def measured_fps(self) -> float | None:
        """By the latest stamps. None while there are too few."""
        intervals = np.array([b - a for a, b in pairwise(self._stamps) if b > a], np.int64)
        return rate_of(intervals) if len(intervals) + 1 >= MIN_RATE_SAMPLES else None

    def is_rate_settled(self) -> bool:
        """Whether `measured_fps` rests on all the stamps that it can."""
        return len(self._stamps) == MAX_RATE_SAMPLES

    def take(self) -> None:
        """Read the detections that have come, and make all the frames that can be made."""
        for arrival in self.input.arrivals():
            try:
                self.input.add(*arrival)
            except MalformedMessageError as error:
                self.counts["malformed"] += 1
                self._process.warn("malformed", str(error))
        joiner = self.input.joiner
        # Reading TF is slow beside a step, so it is read only when, and as far as, it is needed.
        if self.input.needs_newer_pose():
            self.input.poses.take(moving_only=True)
        while (since_ns := joiner.waiting_since_ns) is not None:
            if (frame := joiner.pop(since_ns)) is None:
                self.input.poses.take()
                if (frame := joiner.pop(time.monotonic_ns())) is None:
                    break
            if isinstance(frame, GivenUp):
                self._give_up(frame)
            else:
                self._joined.append(frame)
                self._stamps.append(frame.stamp_ns)
        self._skip(len(self._joined) - DEPTH)

    def _give_up(self, frame: GivenUp) -> None:
        self.counts["without_pose"] += 1
        self.given_up = frame

    def _skip(self, count: int) -> None:
        for _ in range(count):
            self._joined.popleft()
            self.counts["skipped"] += 1

    def next_frame(self, load: float) -> ReadyFrame | None:
        """The oldest frame or, if a frame period is too short to catch up in, the newest.

        `load` is the share of a period that a frame takes.
        """
        count = len(self._joined)
        for index in reversed(range(count if count * load > 1.0 else min(count, 1))):
            joined = self._joined[index]
            try:
                frame = self._complete(joined)
            except (LookupError, TrackerError) as error:
                if index == 0 and time.monotonic_ns() - joined.arrival_ns > self._patience_ns:
                    self._joined.popleft()
                    self._give_up(GivenUp(joined.stamp_ns, str(error), joined.arrival_ns, []))
                continue
            self._skip(index)
            self._joined.popleft()
            return frame
        return None

    def _complete(self, joined: JoinedFrame) -> ReadyFrame:
        labels = None
        if self._labels is not None:
            objects = self._labels.find(joined.stamp_ns)
            people = self.input.joiner.read_tracks(self._label_reader, objects)
            labels = (people.ids, people.boxes)
        if self._replay is None:
            return ReadyFrame(joined, joined.views, labels, "")
        told = self._replay.find(joined.stamp_ns)
        views = None if told.views is None else np.array(told.views, np.float64)
        return ReadyFrame(joined, views, labels, told.sequence)
