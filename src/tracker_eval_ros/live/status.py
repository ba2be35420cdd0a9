"""What the monitor says, and the limits and recent values that it judges by."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

from ped_tracker_ros.messages import side_messages
from ped_tracker_ros.parameters import Parameters, parameter
from tracker_eval_ros.protocol.runtime import DEFAULT_BUDGET_MS

# ERROR is about now; WARN also about the window.
OK = side_messages.OK
WARN = side_messages.WARN
ERROR = side_messages.ERROR
LEVEL_NAMES = ("OK", "WARN", "ERROR")
SECOND_NS = 10**9
STARTUP_NS = 3 * SECOND_NS  # for discovery
RATE_TOLERANCE = 0.1


class Status(NamedTuple):
    """What one check says."""

    subject: str  # a tracker's label, or input, recording or board
    check: str
    level: int
    message: str
    values: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Limits(Parameters):
    """Beyond these a check leaves OK."""

    latency_budget_ms: float = parameter(
        DEFAULT_BUDGET_MS, "ms", "deadline, from detections to tracks", minimum=0.001, maximum=4000
    )
    min_rate_hz: float = parameter(10.0, "Hz", "least rate of detections and tracks", minimum=0.1)
    max_age_ms: float = parameter(300.0, "ms", "oldest a track may be, by its sensor stamp")
    stall_s: float = parameter(
        0.5, "s", "a topic this long overdue is silent", minimum=0.01, maximum=60.0
    )
    max_churn: float = parameter(0.5, "1/s", "most new ids per track and second")
    max_coasting: float = parameter(0.5, "", "largest share of tracks with no detection", maximum=1)
    window_s: float = parameter(10.0, "s", "how far back figures go", minimum=2.0, maximum=60.0)


def level_of(warn: bool, error: bool) -> int:
    """The worst level that applies."""
    return ERROR if error else WARN if warn else OK


def percentile(ordered: list[float], percent: int) -> float:
    """By nearest rank, so it is a value that occurred."""
    return ordered[max(0, -(-len(ordered) * percent // 100) - 1)]


class Window:
    """Values with their times on the monotonic clock, which must not fall."""

    def __init__(self, seconds: float) -> None:
        self._span_ns = round(seconds * SECOND_NS)
        self._times: list[int] = []
        self._values: list[float] = []

    def add(self, at_ns: int, value: float) -> None:
        """Add a value. Those that have left the window are forgotten now and then."""
        self._times.append(at_ns)
        self._values.append(value)
        if self._times[0] < at_ns - 2 * self._span_ns:
            first = bisect_left(self._times, at_ns - self._span_ns)
            del self._times[:first], self._values[:first]

    def since(self, start_ns: int) -> list[float]:
        """The values from that time on, as far back as the window reaches."""
        oldest_ns = self._times[-1] - self._span_ns if self._times else 0
        return self._values[bisect_left(self._times, max(start_ns, oldest_ns)) :]

    def values(self, now_ns: int) -> list[float]:
        """The values of the window that ends now."""
        return self.since(now_ns - self._span_ns)


class RateMeter:
    """The rate of a topic, which falls while its next message is overdue."""

    def __init__(self, limits: Limits) -> None:
        self._least = limits.min_rate_hz
        self._times = Window(max(2.0, 5.0 / self._least))

    def add(self, at_ns: int) -> None:
        """A message has come."""
        self._times.add(at_ns, at_ns)

    def status(self, subject: str, now_ns: int, judged: bool) -> Status:
        """It stays at OK unless it is `judged`."""
        times = self._times.values(now_ns)
        rate = 0.0
        if len(times) > 1:
            period = (times[-1] - times[0]) / (len(times) - 1)
            overdue = max(0.0, now_ns - times[-1] - period)
            rate = SECOND_NS * (len(times) - 1) / max(1.0, times[-1] - times[0] + overdue)
        slow = judged and rate < (1.0 - RATE_TOLERANCE) * self._least
        message = f"{rate:.1f} Hz" + (f", below {self._least:g}" if slow else "")
        level = level_of(slow, slow and rate < self._least / 2)
        return Status(subject, "rate", level, message, (("rate_hz", rate),))
