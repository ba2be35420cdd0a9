"""One sensor among a robot's detectors: its messages, its rate, its view and its health."""

import math
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ped_tracker_ros.messages.decoder import Objects
from ped_tracker_ros.messages.detector_config import SENSOR_RULES
from ped_tracker_ros.messages.rules import MOST, InputRules, blindness, dropping, named_counts
from ped_tracker_ros.messages.settings import InputSettings

RATE_SAMPLES = 9
MIN_SILENCE_NS = 10**9
SILENT_PERIODS = 5
MIN_JUDGED_MESSAGES = 5


class Arrived(NamedTuple):
    """A message, and when it came."""

    objects: Objects
    at_ns: int


class Sensor:
    """The messages of one topic in one frame. Until the first comes, it stands for the topic."""

    def __init__(self, topic: str, index: int) -> None:
        self.topic = topic
        self.index = index
        self.name = topic
        self.frame = ""
        self.rules: InputRules | None = None
        self.view = (math.nan, math.nan)  # the field of view in radians, and the range
        self.has_view = False
        self.waiting: deque[Arrived] = deque()
        self.last: Arrived | None = None
        self.is_awaited = True  # false once a frame has waited for it in vain
        self.pose_problem = ""  # why its last message had no pose
        self.events: Counter[str] = Counter()
        self._used_stamp: int | None = None
        self.intervals: deque[int] = deque(maxlen=RATE_SAMPLES)

    def configure(self, settings: InputSettings, objects: Objects) -> None:
        """Take the frame of a message, and the values that the user gave for it."""
        self.frame = objects.frame_id
        row = objects.decoder.row
        values = settings.config.sensor(self.topic, self.frame)
        own = {name: values[name] for name in SENSOR_RULES if name in values}
        own.setdefault("score_scale", row.score_scale or settings.score_scale)
        self.rules = InputRules(replace(settings, **own), row)
        angle = math.radians(values.get("field_of_view_deg", 0.0))
        self.view = (angle or math.nan, values.get("range_m") or math.nan)
        self.has_view = not all(map(math.isnan, self.view))

    @property
    def period_ns(self) -> int:
        """The median interval of the messages that have left the queue; 0 if not known yet."""
        return sorted(self.intervals)[(len(self.intervals) - 1) // 2] if self.intervals else 0

    @property
    def rank(self) -> tuple[bool, str]:
        """Sorts a sensor with true sizes before one without."""
        return self.rules is None or not self.rules.has_sizes, self.name

    def take(self) -> Arrived:
        """The oldest waiting message."""
        message = self.waiting.popleft()
        if self._used_stamp is not None:
            self.intervals.append(message.objects.stamp_ns - self._used_stamp)
        self._used_stamp = message.objects.stamp_ns
        return message

    def clear(self) -> None:
        """Forget the stamps, as time starts over."""
        self.waiting.clear()
        self._used_stamp = None
        self.last = None

    def silent(self, now_ns: int) -> bool:
        """Whether its messages have stopped, or never began."""
        patience = max(MIN_SILENCE_NS, SILENT_PERIODS * self.period_ns)
        return self.last is None or now_ns - self.last.at_ns > patience

    @property
    def counts(self) -> Counter[str]:
        """The totals of its boxes by `rules.COUNT_NAMES`, and of its messages."""
        counts = Counter() if self.rules is None else named_counts(self.rules.totals)
        counts.update(self.events)
        counts["boxes"] += counts["kind"]
        return counts

    def dropping(self, counts: Mapping[str, int]) -> str:
        """What was dropped and why, or nothing."""
        if self.rules is None:
            return ""
        boxes = dropping(counts, self.rules.settings, self.rules.classes.others)
        reasons = {
            "late": "that fit no frame in time",
            "repeated": "that repeat a stamp",
            "no_pose": "without a pose",
        }
        parts = [
            f"left out {counts[key]} messages {text}"
            for key, text in reasons.items()
            if counts.get(key)
        ]
        return "; ".join(filter(None, [boxes, *parts]))

    def blindness(self, counts: Mapping[str, int], min_boxes: int = 0) -> str:
        """Why nearly nothing of this sensor reaches the tracker, with the remedy; or nothing."""
        if self.rules is None:
            return ""
        most = MOST * max(counts.get("messages", 0), MIN_JUDGED_MESSAGES)
        if counts.get("no_pose", 0) > most:
            return f"most messages have no pose: {self.pose_problem or 'it came too late'}"
        if counts.get("repeated", 0) > most:
            return "the stamps do not advance; each message must carry the stamp of its sensor data"
        if counts.get("late", 0) > most:
            return (
                "most messages fit no frame of the other sensors; check that all have one clock, "
                "or raise sensor_wait_s"
            )
        if counts.get("boxes", 0) < min_boxes:
            return ""
        return blindness(counts, self.rules.settings, self.rules.classes)
