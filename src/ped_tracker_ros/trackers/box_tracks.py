"""What the baselines with one Kalman filter per track share: their state and its life cycle."""

from typing import TypeAlias

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, W, X, Y, Z
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.parameters import parameter
from ped_tracker_ros.trackers.base import Frame, Settings, Tracker
from ped_tracker_ros.trackers.storage import OutputWithCovariances, new_output, with_room

MAX_FRAME_COUNT = 1000  # the most that a parameter in frames may be
MIN_VARIANCE = 1e-9

TRACK = np.dtype(
    [
        ("id", np.int64),
        *[(name, np.float64) for name in ("x", "y", "z", "l", "w", "h", "yaw", "score")],
        *[(name, np.float64) for name in ("vx", "vy", "vz", "ax", "ay", "az")],
        # All noise is diagonal and alike on each axis, so the axes share one covariance,
        *[(name, np.float64) for name in ("pp", "pv", "vv", "pa", "va", "aa")],
        ("shape_variance", np.float64),  # and the entries without a velocity share one variance.
        ("weight", np.float64),  # of its association costs
        ("hits", np.int64),  # birth included
        ("misses", np.int64),  # in a row
        ("shown", np.bool_),
        ("ended", np.bool_),
    ],
    align=True,
)
COUNTERS = np.dtype([("tracks", np.int64), ("born", np.int64), ("frames", np.int64)])

# The tracks, the one row of counters and the one row of settings.
State: TypeAlias = tuple[Records, Records, Records]


def miss_limit(default: int, tune: tuple[int, int]) -> int:
    """Declare a baseline's `max_misses`."""
    meaning = "misses in a row that end a track"
    return parameter(default, "frames", meaning, minimum=1, maximum=MAX_FRAME_COUNT, tune=tune)


@subkernel
def boxes_of(tracks: Records) -> Floats:
    boxes = np.empty((len(tracks), 7))
    for row in range(len(tracks)):
        write_box(tracks[row], boxes, row)
    return boxes


@subkernel
def write_box(track: Record, boxes: Floats, row: int) -> None:
    boxes[row, X], boxes[row, Y], boxes[row, Z] = track.x, track.y, track.z
    boxes[row, L], boxes[row, W], boxes[row, H] = track.l, track.w, track.h
    boxes[row, YAW] = track.yaw


@subkernel
def take_shape(track: Record, detections: Floats, row: int) -> None:
    """Copy all of a detection's box but its x and y."""
    track.z, track.yaw = detections[row, Z], detections[row, YAW]
    track.l, track.w, track.h = detections[row, L], detections[row, W], detections[row, H]


@subkernel
def scoring_at_least(detections: Floats, least: float) -> Floats:
    kept, count = np.empty((len(detections), 8)), 0
    for row in range(len(detections)):
        for column in range(8):
            kept[count, column] = detections[row, column]
        count += detections[row, SCORE] >= least
    return kept[:count]


@subkernel
def chosen_columns(chosen: Ints, columns: Ints) -> Ints:
    """The result of `assign`, turned in place from pairs into columns."""
    for row in range(len(chosen)):
        if chosen[row] != UNMATCHED:
            chosen[row] = columns[chosen[row]]
    return chosen


@subkernel
def unclaimed(matches: Ints, count: int) -> Ints:
    """Which of `count` detections no track has matched, in input order."""
    rows, kept = np.empty(count, np.int64), 0
    for row in range(count):
        rows[row] = row
    for row in matches:
        if row != UNMATCHED:
            rows[row] = UNMATCHED
    for row in range(count):
        if rows[row] != UNMATCHED:
            rows[kept] = row
            kept += 1
    return rows[:kept]


@subkernel
def count_outcome(track: Record, matched: bool) -> None:
    track.hits += matched
    track.misses = 0 if matched else track.misses + 1


@subkernel
def reinforced(confidence: float, score: float) -> float:
    """The chance that either the track or its detection is real. Scores count within [0, 1]."""
    return 1.0 - (1.0 - confidence) * (1.0 - min(max(score, 0.0), 1.0))


@subkernel
def start_track(
    tracks: Records, counters: Record, detections: Floats, row: int, variance: float
) -> Record:
    """Append a track at rest on a detection, with covariance `variance`·I and the next id."""
    track = tracks[counters.tracks]
    track.id, track.hits, track.misses = counters.born, 1, 0
    track.x, track.y, track.score = detections[row, X], detections[row, Y], detections[row, SCORE]
    take_shape(track, detections, row)
    track.vx = track.vy = track.vz = track.ax = track.ay = track.az = 0.0
    track.pp = track.vv = track.aa = track.shape_variance = variance
    track.pv = track.pa = track.va = 0.0
    track.weight, track.shown, track.ended = 1.0, True, False
    counters.tracks += 1
    counters.born += 1
    return track


@subkernel
def drop_ended(tracks: Records, counters: Record) -> None:
    kept = 0
    for row in range(counters.tracks):
        if not tracks[row].ended:
            if kept != row:
                tracks[kept] = tracks[row]
            kept += 1
    counters.tracks = kept


@subkernel
def publish(tracks: Records, counters: Record, to_metres_per_s: float) -> OutputWithCovariances:
    """The tracks that are shown, oldest first."""
    count = 0
    for row in range(counters.tracks):
        count += tracks[row].shown
    ids, boxes, scores, velocities, coasting = new_output(count)
    covariances, slot = np.empty((count, 2, 2)), 0
    for row in range(counters.tracks):
        track = tracks[row]
        if track.shown:
            write_box(track, boxes, slot)
            ids[slot], scores[slot], coasting[slot] = track.id, track.score, track.misses > 0
            velocities[slot, 0] = track.vx * to_metres_per_s
            velocities[slot, 1] = track.vy * to_metres_per_s
            covariances[slot, 0, 0] = covariances[slot, 1, 1] = track.pp
            covariances[slot, 0, 1] = covariances[slot, 1, 0] = 0.0
            slot += 1
    return ids, boxes, scores, velocities, coasting, covariances


class BoxTracker(Tracker[Settings]):
    """Holds the arrays that a baseline's step kernel works on."""

    counts_frames = True

    def clear(self) -> None:
        self._tracks = np.zeros(256, TRACK)
        self._counters = np.zeros(1, COUNTERS)
        self._alive = self._counters["tracks"]
        self._settings = self.parameters.as_record()

    def _state_for(self, frame: Frame) -> State:
        """The state, with room for every detection to start a track."""
        self._tracks = with_room(self._tracks, self._alive.item() + len(frame.detections))
        return self._tracks, self._counters, self._settings
