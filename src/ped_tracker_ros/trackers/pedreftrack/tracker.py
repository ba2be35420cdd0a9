"""One step of PedRefTrack over all its tracks."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.trackers.base import Frame, Tracker, Tracks
from ped_tracker_ros.trackers.pedreftrack.association import associate, write_box
from ped_tracker_ros.trackers.pedreftrack.state import (
    COUNTERS,
    ENCOUNTER_DISTANCE_M,
    EPSILON,
    FIRST_ID,
    LOG_ENTRY,
    MIN_STEP_S,
    TRACK,
    YAW_WINDOW_S,
    PedRefTrackParameters,
)
from ped_tracker_ros.trackers.pedreftrack.track import (
    absorb,
    coasting_horizon,
    match,
    miss,
    outlived_retention,
    predict,
    restart,
)
from ped_tracker_ros.trackers.storage import OutputWithCovariances, new_output, with_room

MAX_LOG_ENTRIES = 2**20  # only a source whose stamps stand still can fill this


@subkernel
def _time_to_encounter(track: Record, other: Record) -> float:
    x, y = other.x - track.x, other.y - track.y
    vx, vy = other.vx - track.vx, other.vy - track.vy
    closing, speed_squared, range_squared = x * vx + y * vy, vx * vx + vy * vy, x * x + y * y
    discriminant = closing**2 - speed_squared * (range_squared - ENCOUNTER_DISTANCE_M**2)
    if (discriminant < 0.0) | (closing >= -EPSILON) | (speed_squared <= EPSILON):
        return math.inf
    if math.sqrt(range_squared) <= ENCOUNTER_DISTANCE_M + EPSILON:
        return math.inf
    return float((-closing - math.sqrt(discriminant)) / speed_squared)


@subkernel
def _stop_before_encounter(track: Record, tracks: Records, t: float, period: float) -> None:
    """Shorten the horizon so that a coasting box does not walk into someone who is seen."""
    gap = t - track.last_match
    remaining = track.horizon - gap
    if not track.confirmed or remaining <= EPSILON:
        return
    earliest = math.inf
    for row in range(len(tracks)):
        other = tracks[row]
        time = _time_to_encounter(track, other)
        if time < earliest and other.confirmed and t - other.last_match <= 1.5 * period + EPSILON:
            earliest = time
    if earliest <= remaining + EPSILON:
        track.horizon = min(track.horizon, gap + max(0.0, earliest - period))


@subkernel
def _has_expired(track: Record, t: float, settings: Record) -> bool:
    if outlived_retention(track, t, settings) and track.confirmed:
        return True
    too_long = t - track.last_match + EPSILON >= settings.tentative_max_gap_s
    return bool(too_long & (not track.confirmed))


@subkernel
def _is_published(track: Record, t: float) -> bool:
    gap = t - track.last_match
    return bool(track.confirmed & ((gap <= MIN_STEP_S) | (gap <= track.horizon)))


@subkernel
def publish(tracks: Records, first_born: int, born_from: Floats, t: float) -> OutputWithCovariances:
    """The visible tracks. Those from `first_born` on are new, and show their raw detection."""
    rows, count = np.empty(len(tracks), np.int64), 0
    for row in range(len(tracks)):
        rows[count] = row
        count += _is_published(tracks[row], t)
    ids, boxes, scores, velocities, coasting = new_output(count)
    covariances = np.empty((count, 2, 2))
    for slot, row in enumerate(rows[:count]):
        track = tracks[row]
        write_box(track, boxes, slot)
        if row >= first_born:
            for column in range(7):
                boxes[slot, column] = born_from[row - first_born, column]
        ids[slot], scores[slot], coasting[slot] = track.id, 1.0, not track.matched
        velocities[slot, 0], velocities[slot, 1] = track.vx, track.vy
        covariances[slot, 0, 0] = covariances[slot, 1, 1] = track.pp
        covariances[slot, 0, 1] = covariances[slot, 1, 0] = 0.0
    return ids, boxes, scores, velocities, coasting, covariances


@subkernel
def _start_tracks(
    tracks: Records,
    detections: Floats,
    taken: Bools,
    t: float,
    dt: float,
    log: Records,
    counters: Record,
    settings: Record,
) -> Floats:
    """Start a track from each detection left, and return those detections."""
    born_from = np.empty((len(detections), 7))
    first = counters.tracks
    for row in range(len(detections)):
        if not taken[row]:
            track, box = tracks[counters.tracks], detections[row]
            restart(track, box[X], box[Y], t)
            absorb(track, box, math.nan, t, dt, log, counters, settings)
            track.id = FIRST_ID + counters.born
            for column in range(7):
                born_from[counters.tracks - first, column] = box[column]
            counters.born += 1
            counters.tracks += 1
    return born_from


@subkernel
def _rows_where(matches: Ints, matched: bool) -> Ints:
    rows, count = np.empty(len(matches), np.int64), 0
    for row in range(len(matches)):
        rows[count] = row
        count += (matches[row] != UNMATCHED) == matched
    return rows[:count]


@subkernel
def _trim_log(log: Records, counters: Record, t: float, settings: Record) -> None:
    """Forget the matches that no window reaches any more."""
    windows = (settings.motion_robustness_history_s, settings.motion_robustness_immediate_history_s)
    since = t - max(YAW_WINDOW_S, windows[0], windows[1]) - MIN_STEP_S
    oldest = max(counters.oldest_entry, counters.logged - MAX_LOG_ENTRIES)
    while oldest < counters.logged and log[oldest & (len(log) - 1)].t < since:
        oldest += 1
    counters.oldest_entry = oldest


@kernel
def _step(
    tracks: Records,
    log: Records,
    counter_row: Records,
    settings_row: Records,
    detections: Floats,
    t: float,
    dt: float,
    avoid_encounters: bool,
) -> OutputWithCovariances:
    counters, settings = counter_row[0], settings_row[0]
    alive = tracks[: counters.tracks]
    for row in range(len(alive)):
        predict(alive[row], t, dt)

    taken = np.zeros(len(detections), np.bool_)
    matches = associate(alive, detections, taken, t, settings)
    for row in _rows_where(matches, True):
        match(alive[row], detections[matches[row]], t, dt, log, counters, settings)
    for row in _rows_where(matches, False):
        track = alive[row]
        miss(track, dt, settings)
        if math.isnan(track.horizon):
            track.horizon = coasting_horizon(track, log, counters.oldest_entry, t, settings)
            if avoid_encounters:
                _stop_before_encounter(track, alive, t, 1.0 / settings.fps)

    survivors = 0
    for row in range(len(alive)):
        if not _has_expired(alive[row], t, settings):
            if survivors != row:
                alive[survivors] = alive[row]
            survivors += 1
    counters.tracks = survivors

    born_from = _start_tracks(tracks, detections, taken, t, dt, log, counters, settings)
    _trim_log(log, counters, t, settings)
    return publish(tracks[: counters.tracks], survivors, born_from, t)


class PedRefTrack(Tracker[PedRefTrackParameters]):
    parameter_type = PedRefTrackParameters
    method = "constant velocity, two-pass association, coasting as long as predictions were good"
    citation = "Wojcikiewicz and Paez-Granados, arXiv 2610.01682"

    def clear(self) -> None:
        self._settings = self.parameters.as_record()
        self._tracks = np.zeros(256, TRACK)
        self._log = np.zeros(4096, LOG_ENTRY)
        self._counters = np.zeros(1, COUNTERS)

    def update(self, frame: Frame) -> Tracks:
        self._make_room(frame)
        return self._track(frame, frame.detections, avoid_encounters=True)

    def _make_room(self, frame: Frame) -> None:
        count, (tracks, _, logged, oldest_entry) = len(frame.detections), self._counters.item()
        self._tracks = with_room(self._tracks, tracks + count)
        while len(self._log) < logged - oldest_entry + count:
            # Entry i is at i mod length, which two copies end to end keep true.
            self._log = np.concatenate([self._log, self._log])

    def _track(self, frame: Frame, detections: Floats, avoid_encounters: bool) -> Tracks:
        state = (self._tracks, self._log, self._counters, self._settings)
        dt = max(MIN_STEP_S, frame.dt)
        return Tracks(*_step(*state, detections, frame.t, dt, avoid_encounters))
