"""The nominal frame rate of some stamps, the same for a recording and for a node."""

import numpy as np

from ped_tracker_ros.core.arrays import Ints

SNAP_TO_WHOLE_RATE = 0.035  # JRDB's 14.5 to 14.8 Hz is 15, but a laser's 12.5 Hz stays


def rate_of(intervals_ns: Ints) -> float:
    """One over the median interval, snapped to a whole number if close."""
    rate = 1e9 / float(np.median(intervals_ns))
    return float(round(rate)) if abs(round(rate) - rate) <= SNAP_TO_WHOLE_RATE * rate else rate
