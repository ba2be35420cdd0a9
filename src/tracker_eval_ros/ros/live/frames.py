"""The frames of a live robot, as the monitor hears them: numbered, and placed in the world."""

from collections import deque
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from ped_tracker_ros.core.boxes import SCORE
from ped_tracker_ros.messages.joiner import GivenUp, JoinedFrame
from ped_tracker_ros.messages.rules import Reason
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.wire import MalformedMessageError
from ped_tracker_ros.ros.discovery import ObjectSubscription
from ped_tracker_ros.ros.live_input import LiveInput
from ped_tracker_ros.ros.node_process import NodeProcess
from tracker_eval_ros.live.input_health import InputHealth
from tracker_eval_ros.live.parts import FrameInput
from tracker_eval_ros.live.status import SECOND_NS

# So that a very late answer is known for what it is.
REMEMBERED_STAMPS = 4096


class Heard(NamedTuple):
    """One frame. `joined` is None if it never got its pose."""

    number: int
    at_ns: int
    stamp_ns: int
    load: int
    joined: JoinedFrame | None


class LiveFrames:
    """Makes the frames that a tracker_node with the same settings makes."""

    def __init__(self, process: NodeProcess, settings: LiveSettings, health: InputHealth) -> None:
        self._min_score = settings.min_score
        self._health = health
        self.input = LiveInput(process, settings)
        # A quick tracker may have answered before the same detections arrive here.
        for subscription in self.input.subscriptions:
            subscription.from_sending = True
        self.by_stamp: dict[int, int] = {}  # the number of the frame that each message is in
        self.held: deque[Heard] = deque()  # until every tracker has had its time with them
        self.newest_stamp_ns = 0
        self._arrivals: list[tuple[int, bytes, ObjectSubscription]] = []
        self._count = 0
        self._out_of_order = 0

    def collect(self) -> None:
        """Empty the subscriptions, which is all that cannot wait."""
        self._arrivals += self.input.arrivals()

    def take(self, now_ns: int, clock_offset_ns: int) -> Iterator[Heard]:
        """The frames that are new. The offset leads from the monotonic clock to ROS time."""
        self.input.poses.take()
        arrivals = self._arrivals
        self._arrivals = []
        for at_ns, data, source in arrivals:
            yield from self._pop(at_ns, clock_offset_ns)
            try:
                self.input.add(at_ns, data, source)
            except MalformedMessageError as error:
                self._health.refused(at_ns, str(error))
        yield from self._pop(now_ns, clock_offset_ns)
        sensors = self.input.joiner.sensors
        out_of_order = sum(each.events["late"] + each.events["repeated"] for each in sensors)
        if out_of_order > self._out_of_order:
            topics = ", ".join(self.input.topics)
            self._health.refused(now_ns, f"the stamps on {topics} do not advance")
        self._out_of_order = out_of_order

    def _pop(self, now_ns: int, clock_offset_ns: int) -> Iterator[Heard]:
        while (frame := self.input.joiner.pop(now_ns)) is not None:
            at_ns = frame.arrival_ns
            if isinstance(frame, GivenUp):
                heard = Heard(self._count, at_ns, frame.stamp_ns, 0, None)
                self._health.posed(at_ns, frame.reason)
            else:
                heard = Heard(self._count, at_ns, frame.stamp_ns, len(frame.boxes), frame)
                self._health.posed(at_ns, "")
            self._health.frame(at_ns, at_ns + clock_offset_ns - frame.stamp_ns, heard.load)
            self._count += 1
            self.newest_stamp_ns = frame.stamp_ns
            self.held.append(heard)
            for stamp_ns in (*frame.stamps, frame.stamp_ns):
                self.by_stamp.pop(stamp_ns, None)  # a looped bag: keep the oldest first
                self.by_stamp[stamp_ns] = heard.number
            while len(self.by_stamp) > REMEMBERED_STAMPS + len(self.held):
                del self.by_stamp[next(iter(self.by_stamp))]
            yield heard

    def known_until(self, now_ns: int) -> int:
        """All frames that had come by then are out. One that waits for long is not waited for."""
        since_ns = self.input.joiner.waiting_since_ns or now_ns
        return max(min(since_ns, now_ns), now_ns - SECOND_NS)

    def why_silent(self) -> str:
        """The likely cause if no frame comes out."""
        if len(self.input.joiner):
            return "the detections wait for their pose"
        return self.input.why_silent()

    def to_record(self, frame: JoinedFrame) -> FrameInput:
        """A frame, with what the filters dropped from it."""
        dropped = frame.dropped
        weak = (frame.reasons == Reason.SCORE) & (dropped[:, SCORE] < self._min_score)
        classes = [] if weak.all() else list(compress(frame.dropped_classes, ~weak))
        kept = (frame.frame_id, frame.pose, frame.boxes, frame.views)
        return FrameInput(*kept, dropped[weak], dropped[~weak], classes)
