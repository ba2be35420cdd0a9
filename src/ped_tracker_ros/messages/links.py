"""The history of one frame's place in its parent."""

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.poses import distance_and_angle, interpolate
from ped_tracker_ros.messages.jumps import SPIKE, find_spikes, is_leap

CACHE_NS = 10 * 10**9  # tf2's, within which it interpolates
SLOW_NS = 200 * 10**6
# A conflict is this many contradictions within CACHE_NS. One jump gives two.
MIN_CONTRADICTIONS = 10
MAX_CLASHES = 1000
_POSE = struct.Struct("7d")  # four times as quick as extending an array


class NoPoseError(LookupError):
    """There is no pose for that frame at that time, at least not yet. The text says why."""


class Link:
    """Samples by rising stamp. A static one holds until the next, and the first also before it."""

    def __init__(self, child: str) -> None:
        self.child = child
        self.stamps = array("q")
        self.parents: list[str] = []
        self.static = bytearray()
        self._poses = array("d")
        self._has_other_parents = False
        self._clashes: deque[int] = deque(maxlen=MAX_CLASHES)

    def _pose(self, index: int) -> Floats:
        return np.frombuffer(self._poses[7 * index : 7 * index + 7])

    def ends_with(self, parent: str, pose: Sequence[float]) -> bool:
        """Whether that is what the newest sample says."""
        return self.parents[-1] == parent and self._poses[-7:] == array("d", pose)

    def add(self, stamp: int, parent: str, pose: Sequence[float], static: bool) -> None:
        """A sample replaces one with the same stamp."""
        clash = bool(self.parents) and parent != self.parents[-1]
        self._has_other_parents |= clash
        if self.stamps and stamp <= self.stamps[-1]:
            start = bisect_left(self.stamps, stamp)
            end = start + (self.stamps[start] == stamp)
            if end > start and not static:
                clash |= max(distance_and_angle(self._pose(start), np.array(pose))) > SPIKE
            self.stamps[start:end] = array("q", [stamp])
            self.parents[start:end] = [parent]
            self.static[start:end] = [static]
            self._poses[7 * start : 7 * end] = array("d", pose)
        else:
            self.stamps.append(stamp)
            self.parents.append(parent)
            self.static.append(static)
            self._poses.frombytes(_POSE.pack(*pose))
        if clash:
            self._clashes.append(stamp)

    def forget(self, start: int, end: int) -> None:
        """Remove a range of samples."""
        del self.stamps[start:end], self.parents[start:end], self.static[start:end]
        del self._poses[7 * start : 7 * end]

    def _index(self, stamp: int) -> int:
        return (bisect_right(self.stamps, stamp) or 1) - 1

    def parent_at(self, stamp: int) -> str:
        """The parent that was sent last before that time."""
        return self.parents[self._index(stamp) if self._has_other_parents else 0]

    def _is_repeated_mount(self) -> bool:
        """A slow link that does not move. Waiting for its next sample would only delay frames."""
        slow = len(self.stamps) > 1 and self.stamps[-1] - self.stamps[-2] >= SLOW_NS
        return slow and self._poses[-7:] == self._poses[-14:-7]

    def at(self, stamp: int) -> Floats:
        """The pose in `parent_at`. Raises NoPoseError."""
        index = self._index(stamp)
        since = stamp - self.stamps[index]
        if since == 0 or self.static[index]:
            return self._pose(index)
        if index + 1 == len(self.stamps):
            if 0 < since <= CACHE_NS and self._is_repeated_mount():
                return self._pose(index)
        elif 0 < since < (interval := self.stamps[index + 1] - self.stamps[index]) <= CACHE_NS:
            before = self._pose(index)
            if self.static[index + 1] or self.parents[index + 1] != self.parents[index]:
                return before
            after = self._pose(index + 1)
            if not is_leap(before, after, interval / 1e9):
                return interpolate(before, after, since / interval)
            if interval <= SLOW_NS:  # the robot never was between the two
                return before if 2 * since < interval else after
        raise NoPoseError(
            f"no pose from {self.parents[index]!r} to {self.child!r} at {stamp / 1e9:.3f} s; there "
            f"are some from {self.stamps[0] / 1e9:.3f} to {self.stamps[-1] / 1e9:.3f} s"
            + (", but with a gap there" if self.stamps[0] < stamp < self.stamps[-1] else "")
        )

    def conflict(self) -> str:
        """A sentence if two sources disagree about this link, and otherwise nothing."""
        if len(self.stamps) < MIN_CONTRADICTIONS:
            return ""
        spikes = find_spikes(np.array(self.stamps), np.array(self._poses).reshape(-1, 7))
        clashes = [each for each in self._clashes if self.stamps[0] <= each <= self.stamps[-1]]
        times = np.union1d(spikes, np.array(clashes, np.int64))
        lasts = times[MIN_CONTRADICTIONS - 1 :]
        dense = lasts - times[: len(lasts)] <= CACHE_NS
        if not dense.any():
            return ""
        return (
            f"the link {' or '.join(sorted(set(self.parents)))} -> {self.child} goes back and "
            f"forth from {times[dense.argmax()] / 1e9:.3f} s on, so two sources disagree about it; "
            "stop one of the publishers, or name the right odometry with --odometry-topic"
        )
