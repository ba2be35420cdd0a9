"""One tracker on a live robot: its messages, paired with the frames and judged."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.boxes import SCORE
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.poses import IDENTITY, rotation_matrix
from ped_tracker_ros.errors import TrackerError
from ped_tracker_ros.interface.tracker import Tracks
from ped_tracker_ros.messages.decoder import Objects
from ped_tracker_ros.messages.pose_tree import NoPoseError
from ped_tracker_ros.messages.side_messages import decode_motion, decode_step
from ped_tracker_ros.messages.tracks import TrackReader
from ped_tracker_ros.messages.wire import MalformedMessageError
from ped_tracker_ros.ros.subscriptions import Arrival
from tracker_eval_ros.live.status import ERROR, WARN
from tracker_eval_ros.live.tracker_health import TrackerHealth
from tracker_eval_ros.ros.live.frames import Heard, LiveFrames
from tracker_eval_ros.ros.tracker_feed import TrackerFeed, outside_entry
from tracker_eval_ros.run_folder.manifest import TrackerEntry
from tracker_eval_ros.runners.pairing import Pairing, Reply

# An outside node does not say which tracks coast: those with no detection this near count.
COASTING_DISTANCE_M = 0.5


def count_undetected(tracks: Floats, detections: Floats) -> int:
    """How many of the tracks have no detection near them."""
    starts, _, _ = near_pairs(tracks[:, :2].copy(), detections[:, :2].copy(), COASTING_DISTANCE_M)
    return int(np.count_nonzero(np.diff(starts) == 0))


class LiveWatch:
    """Frames are `sent`, their answers taken, and both retired, all in the frames' order."""

    def __init__(
        self, feed: TrackerFeed, frames: LiveFrames, reader: TrackReader, health: TrackerHealth
    ) -> None:
        self.feed = feed
        self.health = health
        self.pairing: Pairing[Objects] = Pairing(frames.by_stamp, feed.is_ours)
        self._input = frames.input
        self._reader = reader
        self._queues: list[tuple[Iterable[Arrival], deque[Arrival], Callable[[bytes, int], None]]]
        self._queues = [
            (feed.tracks, deque(), self._tracks),
            (feed.motion, deque(), self._motion),
            (feed.steps, deque(), self._step),
        ]
        self._stamps: dict[int, int] = {}
        self._clock_offset_ns = 0
        self._first_answered: int | None = None

    def entry(self) -> TrackerEntry | None:
        """None until a tracker_node has said who it is."""
        if not self.feed.is_ours:
            return outside_entry(self.feed.tracks.topic)
        try:
            info = self.feed.info()
        except MalformedMessageError:
            info = None
        if info is None:
            return None if self._first_answered is None else TrackerEntry(self.feed.label)
        return TrackerEntry(info.source, info.parameters, info.implementation, info.uses_labels)

    def sent(self, heard: Heard) -> None:
        """The tracker has been given this frame."""
        self._stamps[heard.number] = heard.stamp_ns
        self.pairing.sent(heard.number, heard.at_ns)
        # Some nodes say nothing while they see nobody.
        wants_answer = self.feed.is_ours or heard.load > 0 or heard.joined is None
        self.health.sent(heard.number, heard.at_ns, wants_answer)

    def collect(self) -> None:
        """Empty the subscriptions, which is all that cannot wait."""
        for subscription, queue, _ in self._queues:
            queue.extend(subscription)

    def take(self, until_ns: int, clock_offset_ns: int) -> None:
        """What had arrived by then. The offset leads from the monotonic clock to ROS time."""
        self._clock_offset_ns = clock_offset_ns
        for _, queue, handle in self._queues:
            while queue and queue[0].at_ns <= until_ns:
                data, at_ns = queue.popleft()
                try:
                    handle(data, at_ns)
                except (MalformedMessageError, TrackerError) as error:
                    self.health.complain(at_ns, ERROR, str(error))

    def _tracks(self, data: bytes, at_ns: int) -> None:
        objects = self.feed.tracks.decode(data)
        frame = self.pairing.pair(objects.stamp_ns, at_ns)
        # An answer to a frame that was given up must not pass for a quick one to a later frame.
        if frame is None or self.pairing.frame_of(objects.stamp_ns) not in (None, frame):
            return
        numbers, boxes, _ = self._reader.boxes(objects, [IDENTITY] * len(objects.frames), np.nan)
        ids = set(numbers.tolist())
        if len(ids) < len(numbers):
            self.health.complain(at_ns, ERROR, "an id appears twice in one frame")
        if not np.isfinite(boxes[:, :SCORE]).all():
            self.health.complain(at_ns, ERROR, "a box is NaN or infinite")
        self.pairing.answer(frame, objects, at_ns)
        age_ns = at_ns + self._clock_offset_ns - self._stamps[frame]
        self.health.answered(frame, self.pairing.sent_at(frame), at_ns, age_ns, ids)
        if self._first_answered is None:
            self._first_answered = frame

    def _motion(self, data: bytes, at_ns: int) -> None:
        stamp_ns, velocities, coasting = decode_motion(data)
        self.pairing.motion(stamp_ns, velocities, coasting)
        self.health.coasted(at_ns, int(np.count_nonzero(coasting)), len(coasting))

    def _step(self, data: bytes, at_ns: int) -> None:
        stamp_ns, level, message, values = decode_step(data)
        if level:
            self.health.complain(at_ns, min(level, ERROR), message)
        if "wall_ns" in values and "cpu_ns" in values:
            self.pairing.step_time(stamp_ns, values["wall_ns"], values["cpu_ns"])
            self.health.stepped(at_ns, values["wall_ns"])

    def retire(self, heard: Heard, now_ns: int) -> tuple[Tracks | None, Reply] | None:
        """The oldest frame's answer, in the world frame. None if there is nothing to record."""
        objects, reply = self.pairing.retire()
        del self._stamps[heard.number]
        frame = heard.joined
        if frame is None or self._first_answered is None or heard.number < self._first_answered:
            return None
        if objects is None:
            return None, reply
        objects.stamp_ns = heard.stamp_ns  # it may have been restamped
        try:
            tracks = self._input.joiner.read_tracks(self._reader, objects)
        except NoPoseError as error:
            self.health.complain(now_ns, WARN, f"its tracks cannot be recorded: {error}")
            return None
        if reply.motion is not None:
            velocities, coasts = reply.motion
            if objects.frame_id != frame.frame_id:  # in a moving frame, they are not the world's
                velocities = np.full_like(velocities, np.nan)
            elif frame.origin is not IDENTITY:
                velocities = velocities @ rotation_matrix(frame.origin)[:2, :2].T
            reply = reply._replace(motion=(velocities, coasts))
        if not self.feed.is_ours:
            coasting = count_undetected(tracks.boxes, frame.boxes)
            self.health.coasted(reply.sent_ns, coasting, len(tracks))
        return tracks, reply
