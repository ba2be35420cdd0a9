"""The messages of one topic of boxes: decoded, and in the order of their stamps."""

from collections import Counter

import numpy as np

from ped_tracker_ros.core.arrays import Ints
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.limits import MAX_FRAMES
from ped_tracker_ros.messages.decode_kernels import BOX_WIDTH
from ped_tracker_ros.messages.decoder import Objects
from ped_tracker_ros.messages.settings import InputSettings
from tracker_eval_ros.recordings.bags.container import OpenBag
from tracker_eval_ros.recordings.bags.decoding import TopicDecoder
from tracker_eval_ros.recordings.bags.stamps import choose_pass, passes, period
from tracker_eval_ros.recordings.bags.storage import Span

MAX_CONFLICT_SHARE = 0.2
_UNSET_BEFORE_NS = 60 * 10**9
_OFFLINE_PERIOD_NS = 5 * 10**6  # no detector is this fast: a script wrote the bag


def stamps_of(messages: list[Objects]) -> Ints:
    """Their header stamps."""
    return np.array([each.stamp_ns for each in messages], np.int64)


class Stream:
    """Takes a topic's messages as the bag yields them. `finish` then puts them in order."""

    def __init__(
        self,
        bag: OpenBag,
        topic: str,
        settings: InputSettings,
        with_ids: bool = False,
        width: int = BOX_WIDTH,
    ) -> None:
        """`width` is the number of decoded columns to keep. Raises InputError."""
        self.topic = topic
        self.what = f"{bag.path}: {topic}"
        self.row = settings.config.message_type(bag.topics[topic])
        with bag.named_in_errors():
            self._decoder = TopicDecoder(bag.channels[topic], self.row)
        self._with_ids = with_ids
        self._width = width
        self._times: list[int] = []
        self.messages: list[Objects] = []
        self.span: Span = (0, 0)  # of the pass that is read
        self._clock = (np.empty(0, np.int64),) * 2  # its stamps, and their record times

    def add(self, time: int, data: bytes) -> None:
        """Raises MalformedMessageError, or InputError past the limit of frames."""
        if len(self.messages) >= MAX_FRAMES:
            raise InputError(f"{self.what}: over the limit of {MAX_FRAMES} frames")
        objects = self._decoder.decode(data, self._width)
        objects.drop_bytes(self._with_ids)
        self.messages.append(objects)
        self._times.append(min(time, 2**62))

    def main_frame(self) -> str:
        """The frame of most messages. That of an empty message is often blank."""
        frames = Counter(each.frame_id for each in self.messages if len(each))
        return (frames or Counter(each.frame_id for each in self.messages)).most_common(1)[0][0]

    def fill_unset_stamps(self, fps: float, notes: list[str]) -> None:
        """Only where nothing has to be matched to the stamps. Raises InputError without a rate."""
        if len(self.messages) < 2 or len({each.stamp_ns for each in self.messages}) > 1:
            return
        unset = f"{self.what}: the header stamps are not set"
        stamps = self._times
        if period(np.array(self._times)) > _OFFLINE_PERIOD_NS:
            notes.append(f"{unset}, so the times of recording are used")
        elif fps:
            stamps = [stamps[0] + round(n * 1e9 / fps) for n in range(len(stamps))]
            notes.append(f"{unset}, so frames are spaced evenly at {fps:g} Hz")
        else:
            raise InputError(f"{unset}, nor was it recorded in real time; give its rate with --fps")
        for objects, stamp in zip(self.messages, stamps, strict=True):
            objects.stamp_ns = stamp

    def _with_stamps(self, times: Ints, notes: list[str]) -> Ints:
        """The messages that have a stamp, or can get one, in the order of recording.

        An empty MarkerArray has none. It gets one from its record time, as it would live.
        """
        order = np.argsort(times, kind="stable")
        stamps = stamps_of(self.messages)[order]
        if stamps.all() or not stamps.any():
            return order
        stamped = stamps != 0
        first = stamps[stamped][0]
        elapsed = times[order] - times[order][stamped][0]
        lags = np.interp(elapsed, elapsed[stamped], (stamps - first - elapsed)[stamped])
        guesses = first + elapsed + lags.round().astype(np.int64)
        known = np.unique(stamps[stamped])
        least = min(period(known), _UNSET_BEFORE_NS) / 2
        for at in np.flatnonzero(~stamped).tolist():
            objects = self.messages[order[at]]
            near = known[max(0, np.searchsorted(known, guesses[at]) - 1) :][:2]
            if not len(objects) and not objects.frame_id:
                objects.stamp_ns = int(guesses[at]) * bool(np.abs(near - guesses[at]).min() > least)
            # In simulated time, the first stamp may well be 0.
            stamped[at] = objects.stamp_ns or (objects.frame_id and known[0] <= _UNSET_BEFORE_NS)
        if not stamped.all():
            notes.append(f"{self.what}: left out {np.sum(~stamped)} messages without a stamp")
        kept: Ints = order[stamped]
        return kept

    def finish(self, notes: list[str], span: Span | None = None) -> None:
        """Of a looped bag, keep the pass that was recorded within `span`, or else the longest.

        Raises InputError if the stamps cannot serve.
        """
        if not self.messages:
            raise InputError(f"{self.what}: cut off before its first whole message")
        times = np.array(self._times)
        order = self._with_stamps(times, notes)
        stamps = stamps_of(self.messages)[order]
        if len(stamps) > 1 and (stamps == stamps[0]).all():
            raise InputError(
                f"{self.what}: every message has the same header stamp, so no pose or label can be "
                "matched to it; unlabelled detections can still be tracked with --sensor-frame"
            )
        every_pass = passes(stamps)
        chosen = order[choose_pass(every_pass, times[order], span)]
        if len(every_pass) > 1 and span is None:
            notes.append(
                f"{self.what}: time starts over {len(every_pass) - 1} times, as in a looped bag; "
                f"only the longest pass is used: {len(chosen)} of {len(stamps)} messages"
            )
        self.span = (int(times[chosen[0]]), int(times[chosen[-1]]))
        self.messages = [self.messages[index] for index in chosen.tolist()]
        self._clock = (stamps_of(self.messages), times[chosen])
        if not (np.diff(stamps_of(self.messages)) > 0).all():
            self._sort(notes)

    def record_times(self, stamps: Ints) -> Ints:
        """After `finish`: when a message with each of these stamps was, or would be, recorded."""
        own, times = self._clock
        order = np.argsort(own, kind="stable")
        nearest = order[np.searchsorted(own[order], stamps).clip(max=len(own) - 1)]
        found: Ints = times[nearest] + (stamps - own[nearest])
        return found

    def _sort(self, notes: list[str]) -> None:
        """By stamp, each stamp once for each sensor."""
        firsts: dict[tuple[int, str], Objects] = {}
        latest: dict[str, int] = {}
        late = conflicts = 0
        for objects in self.messages:
            sensor = "" if self._with_ids else objects.frame_id
            late += objects.stamp_ns < latest.get(sensor, objects.stamp_ns)
            latest[sensor] = objects.stamp_ns
            first = firsts.setdefault((objects.stamp_ns, sensor), objects)
            if first is not objects:
                conflicts += not np.array_equal(first.rows, objects.rows, equal_nan=True)
        if conflicts > MAX_CONFLICT_SHARE * len(self.messages):
            raise InputError(
                f"{self.what}: {conflicts} messages repeat a stamp with other boxes; several "
                "sensors need a topic or a frame each"
            )
        if late:
            notes.append(f"{self.what}: {late} messages were out of order, and are sorted by stamp")
        if repeats := len(self.messages) - len(firsts):
            notes.append(
                f"{self.what}: left out {repeats} messages that repeat a stamp"
                + (f", {conflicts} of them with other boxes" if conflicts else "")
            )
        self.messages = sorted(firsts.values(), key=lambda each: each.stamp_ns)
