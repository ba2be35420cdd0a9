"""Stepping a tracker on header stamps, with timing. The node and in-process runs share this."""

from time import perf_counter_ns, thread_time_ns
from typing import Any

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.interface.tracker import Labels, Position, Tracker, Tracks


class StampedTracker:
    """Gives `tracker` the seconds since the first stamp, so that no precision is lost."""

    def __init__(
        self, tracker: Tracker[Any], first_stamp_ns: int | None = None, timed: bool = True
    ) -> None:
        """Unless `timed`, the times are 0. Reading the clocks costs as much as a short step."""
        self._timed = timed
        self.tracker = tracker
        self._first_stamp = first_stamp_ns

    def reset(self, sequence: str = "") -> None:
        """Start the sequence of that name."""
        self.tracker.reset(sequence)
        self._first_stamp = None

    def step(
        self,
        stamp_ns: int,
        detections: Floats,
        sensor: Position | None = None,
        labels: Labels | None = None,
        heading: float | None = None,
        views: Floats | None = None,
    ) -> tuple[Tracks, int, int]:
        """As `Tracker.step`. Returns the tracks, and the step's wall and CPU nanoseconds."""
        if self._first_stamp is None:
            self._first_stamp = stamp_ns
        t = (stamp_ns - self._first_stamp) / 1e9
        if not self._timed:
            return self.tracker.step(t, detections, sensor, labels, heading, views), 0, 0
        cpu_start = thread_time_ns()
        wall_start = perf_counter_ns()
        tracks = self.tracker.step(t, detections, sensor, labels, heading, views)
        wall = perf_counter_ns() - wall_start
        cpu = thread_time_ns() - cpu_start
        wall, cpu = self.tracker.own_step_time() or (wall, cpu)
        return tracks, wall, cpu
