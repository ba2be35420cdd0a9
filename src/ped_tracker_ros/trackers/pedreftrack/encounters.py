"""Ending a track's coasting before its box would walk into someone who is seen."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Record, Records
from ped_tracker_ros.core.jit import leaf, subkernel
from ped_tracker_ros.trackers.pedreftrack.state import ENCOUNTER_DISTANCE_M, EPSILON


@subkernel
def seen_motions(tracks: Records, t: float, period: float) -> Floats:
    """N×4: x, y, vx, vy of those who are seen. Packed, as each new gap goes through them all."""
    motions, count = np.empty((len(tracks), 4)), 0
    for row in range(len(tracks)):
        track = tracks[row]
        motions[count, 0], motions[count, 1] = track.x, track.y
        motions[count, 2], motions[count, 3] = track.vx, track.vy
        count += track.confirmed & (t - track.last_match <= 1.5 * period + EPSILON)
    return motions[:count]


@leaf
def _time_to_encounter(x: float, y: float, vx: float, vy: float) -> float:
    """For someone at this place and velocity, relative to the track."""
    closing, speed_squared, range_squared = x * vx + y * vy, vx * vx + vy * vy, x * x + y * y
    discriminant = closing**2 - speed_squared * (range_squared - ENCOUNTER_DISTANCE_M**2)
    if discriminant < 0.0:  # nearly always, so it is tested alone
        return math.inf
    already_there = math.sqrt(range_squared) <= ENCOUNTER_DISTANCE_M + EPSILON
    if already_there or closing >= -EPSILON or speed_squared <= EPSILON:
        return math.inf
    return (-closing - math.sqrt(discriminant)) / speed_squared


@leaf
def stop_before_encounter(track: Record, seen: Floats, t: float, period: float) -> None:
    gap = t - track.last_match
    remaining = track.horizon - gap
    if not track.confirmed or remaining <= EPSILON:
        return
    earliest = math.inf
    for row in range(len(seen)):
        x, y = seen[row, 0] - track.x, seen[row, 1] - track.y
        vx, vy = seen[row, 2] - track.vx, seen[row, 3] - track.vy
        earliest = min(earliest, _time_to_encounter(x, y, vx, vy))
    if earliest <= remaining + EPSILON:
        track.horizon = min(track.horizon, gap + max(0.0, earliest - period))
