"""The health of one tracker, from its answers alone."""

import math
from collections import deque
from collections.abc import Callable

from tracker_eval_ros.live.input_health import clock_mismatch
from tracker_eval_ros.live.status import (
    ERROR,
    OK,
    SECOND_NS,
    STARTUP_NS,
    WARN,
    Limits,
    RateMeter,
    Status,
    Window,
    level_of,
    percentile,
)
from tracker_eval_ros.protocol.runtime import LATE_SHARE

# A frame that has no answer after this long is dropped.
GIVE_UP_NS = 5 * SECOND_NS
# With fewer tracks, one passer-by would decide the churn and the coasting share.
MIN_MEAN_TRACKS = 3.0
PERCENTILES = (50, 95, 99)


class TrackerHealth:
    """Whether a tracker answers, in time, and plausibly. Times are on the monotonic clock."""

    def __init__(self, label: str, limits: Limits, now_ns: int) -> None:
        self._label = label
        self._limits = limits
        self._started_ns = now_ns
        self._rate = RateMeter(limits)
        # By when the frame was sent; in milliseconds, and infinite for a dropped frame.
        self._latencies = Window(limits.window_s)
        self._ages = Window(limits.window_s)
        self._steps = Window(limits.window_s)
        self._tracks = Window(limits.window_s)
        self._births = Window(limits.window_s)
        self._coasting = Window(limits.window_s)
        self._coasting_of = Window(limits.window_s)
        self._owed: deque[tuple[int, int]] = deque()  # frames that want an answer, and since when
        self._waiting_since_ns: int | None = None
        self._first_answer_ns: int | None = None
        self._excused_ns = 0  # when a frame last wanted no answer
        self._ids: set[int] = set()
        self._earlier_ids: set[int] = set()
        self._ids_since_ns = now_ns
        self._complaints: dict[int, tuple[int, str]] = {}

    def sent(self, frame: int, at_ns: int, wants_answer: bool) -> None:
        """The tracker has been given a frame."""
        if not wants_answer:
            self._excused_ns = at_ns
            return
        self._owed.append((frame, at_ns))
        self._waiting_since_ns = self._waiting_since_ns or at_ns
        while self._owed[0][1] < at_ns - GIVE_UP_NS:
            self._drop()

    def _drop(self) -> None:
        _, sent_ns = self._owed.popleft()
        if self._first_answer_ns is not None:  # before that, it may not have been discovered
            self._latencies.add(sent_ns, math.inf)

    def answered(self, frame: int, sent_ns: int, at_ns: int, age_ns: int, ids: set[int]) -> None:
        """Its tracks for a frame have come. Earlier frames with no answer count as dropped."""
        while self._owed and self._owed[0][0] < frame:
            self._drop()
        if self._owed and self._owed[0][0] == frame:
            self._owed.popleft()
        self._waiting_since_ns = max(at_ns, self._owed[0][1]) if self._owed else None
        self._rate.add(at_ns)
        self._latencies.add(sent_ns, max(0, at_ns - sent_ns) / 1e6)
        self._ages.add(sent_ns, age_ns / 1e6)
        self._count_ids(at_ns, ids)
        self._first_answer_ns = self._first_answer_ns or at_ns

    def _count_ids(self, at_ns: int, ids: set[int]) -> None:
        """An id that returns within the window is not new."""
        if at_ns - self._ids_since_ns > self._limits.window_s * SECOND_NS:
            self._earlier_ids = self._ids
            self._ids = set()
            self._ids_since_ns = at_ns
        # A tracker that has just started gives every person a new id, once it is sure of them.
        is_starting = at_ns - (self._first_answer_ns or at_ns) < SECOND_NS
        born = 0 if is_starting else len(ids - self._ids - self._earlier_ids)
        self._ids |= ids
        self._births.add(at_ns, born)
        self._tracks.add(at_ns, len(ids))

    def stepped(self, at_ns: int, wall_ns: int) -> None:
        """It says how long a step took."""
        self._steps.add(at_ns, wall_ns / 1e6)

    def coasted(self, at_ns: int, coasting: int, tracks: int) -> None:
        """So many of a frame's tracks had no detection."""
        self._coasting.add(at_ns, coasting)
        self._coasting_of.add(at_ns, tracks)

    def complain(self, at_ns: int, level: int, message: str) -> None:
        """What the tracker reports of itself, or what is wrong with its messages."""
        self._complaints[level] = (at_ns, message)

    def _complaint(self, level: int, since_ns: int) -> str:
        at_ns, message = self._complaints.get(level, (0, ""))
        return message if at_ns >= since_ns else ""

    def _output(self, now_ns: int, has_input: bool, why: Callable[[], str]) -> tuple[int, str]:
        waiting_since = self._waiting_since_ns or now_ns
        lately = min(now_ns, waiting_since) - SECOND_NS
        fault = self._complaint(ERROR, lately)
        warning = self._complaint(WARN, now_ns - SECOND_NS)
        if not has_input:
            return WARN, "it has no input"
        if self._first_answer_ns is None and now_ns - self._started_ns < STARTUP_NS:
            return WARN, "waiting for its first answer"
        if (seconds := (now_ns - waiting_since) / SECOND_NS) > self._limits.stall_s:
            return ERROR, f"no answer for {seconds:.1f} s: {fault or warning or why()}"
        if fault or warning:
            return level_of(True, bool(fault)), fault or warning
        tracks = self._tracks.values(now_ns)
        return OK, f"{tracks[-1] if tracks else 0:g} tracks"

    def _spread(self, check: str, window: Window, limit_ms: float, now_ns: int) -> Status:
        """WARN if p99 is over the limit, ERROR if the median of the last second is."""
        ordered = sorted(value for value in window.values(now_ns) if value < math.inf)
        if not ordered:
            return Status(self._label, check, OK, "no answers")
        if check == "age" and (mismatch := clock_mismatch(percentile(ordered, 50))):
            return Status(self._label, check, WARN, mismatch)
        start_ns = now_ns - SECOND_NS - round(limit_ms * 1e6)
        recent = sorted(value for value in window.since(start_ns) if value < math.inf)
        values = tuple((f"p{each}_ms", percentile(ordered, each)) for each in PERCENTILES)
        now_over = percentile(recent or ordered, 50) > limit_ms
        level = level_of(values[-1][1] > limit_ms, now_over)
        message = ", ".join(f"{name[:3]} {value:.1f}" for name, value in values) + " ms"
        if check == "latency" and (steps := sorted(self._steps.values(now_ns))):
            values += (("step_p99_ms", percentile(steps, 99)),)
            message += f"; step p99 {values[-1][1]:.2f} ms"
        return Status(self._label, check, level, message, values)

    def _share(self, check: str, what: str, over_ms: float, now_ns: int) -> Status:
        """Of the frames that took longer than `over_ms`, or are taking longer."""

        def count(start_ns: int) -> tuple[int, int]:
            latencies = self._latencies.since(start_ns)
            owed = self._owed if self._first_answer_ns else ()
            overdue = sum(start_ns <= at_ns < now_ns - over_ms * 1e6 for _, at_ns in owed)
            return sum(each > over_ms for each in latencies) + overdue, len(latencies) + overdue

        bad, frames = count(now_ns - round(self._limits.window_s * SECOND_NS))
        budget_ns = round(self._limits.latency_budget_ms * 1e6)
        bad_now, frames_now = count(now_ns - SECOND_NS - budget_ns) if bad else (0, 0)
        level = level_of(bad > LATE_SHARE * frames, 2 * bad_now > frames_now)
        values = (("count", bad), ("frames", frames))
        return Status(self._label, check, level, f"{bad} of {frames} frames {what}", values)

    def _churn(self, now_ns: int) -> Status:
        tracks = self._tracks.values(now_ns)
        born = sum(self._births.values(now_ns))
        seconds = min(self._limits.window_s, (now_ns - (self._first_answer_ns or 0)) / SECOND_NS)
        mean = sum(tracks) / max(1, len(tracks))
        churn = born / (mean * seconds) if mean * seconds > 0 else 0.0
        limit = self._limits.max_churn if mean >= MIN_MEAN_TRACKS and seconds >= 2.0 else math.inf
        level = level_of(churn > limit, churn > 2 * limit)
        message = f"{churn:.2f} new ids per track and second"
        values = (("new_ids", born), ("per_track_s", churn))
        return Status(self._label, "churn", level, message, values)

    def _coasting_share(self, now_ns: int) -> Status:
        tracks = self._coasting_of.values(now_ns)
        limit = self._limits.max_coasting
        share = sum(self._coasting.values(now_ns)) / max(1, sum(tracks))
        judged = sum(tracks) >= MIN_MEAN_TRACKS * len(tracks)
        level = level_of(judged and share > limit, judged and share > (1.0 + limit) / 2)
        return Status(self._label, "coasting", level, f"{share:.0%} of tracks", (("share", share),))

    def statuses(self, now_ns: int, has_input: bool, why_silent: Callable[[], str]) -> list[Status]:
        """All of the tracker's checks."""
        budget_ms = self._limits.latency_budget_ms
        steady_since = max(self._first_answer_ns or now_ns, self._excused_ns + SECOND_NS)
        return [
            Status(self._label, "output", *self._output(now_ns, has_input, why_silent)),
            self._rate.status(self._label, now_ns, has_input and now_ns - steady_since > SECOND_NS),
            self._spread("latency", self._latencies, budget_ms, now_ns),
            self._spread("age", self._ages, self._limits.max_age_ms, now_ns),
            self._share("deadline", f"missed {budget_ms:g} ms", budget_ms, now_ns),
            self._share("drops", "had no answer", GIVE_UP_NS / 1e6, now_ns),
            self._churn(now_ns),
            self._coasting_share(now_ns),
        ]
