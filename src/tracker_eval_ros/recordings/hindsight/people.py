"""Which tracks are people, and their boxes in every frame."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.boxes import SCORE, YAW, H, X, Y, Z
from ped_tracker_ros.core.jit import kernel
from tracker_eval_ros.recordings.hindsight import kalman
from tracker_eval_ros.recordings.hindsight.tracklets import Detections, Tracks

SCORE_BINS = 12
LEAST_SEEN_S = 0.4
AGE_WEIGHT = 0.5
LEAST_EVIDENCE = 1.0
# The log odds of every score where there is no clutter to learn from. It keeps a second's track.
USUAL_ODDS = 1.35
LEAST_WALKER_ODDS = 1.0  # on average; it keeps a track of 2 s
SMOOTH_Q = 0.2  # m²/s³
# Of height, size and yaw. With one size for each person, trackers that average sizes rank too high.
BLUR_S = 0.4
SHADOW_S = 2.0
BODY_RADIUS_M = 0.3


def are_people(detections: Detections, tracks: Tracks, ranks: Floats, fps: float) -> Bools:
    """By age, and by what a score means: walkers are people, and the briefest tracks clutter."""
    lengths = tracks.lengths
    positions = detections.positions[tracks.rows]
    extents = np.maximum.reduceat(positions, tracks.starts[:-1])
    extents -= np.minimum.reduceat(positions, tracks.starts[:-1])
    bins = (ranks * SCORE_BINS).astype(np.int64).clip(max=SCORE_BINS - 1)

    def histogram(chosen: Bools) -> Ints:
        return np.bincount(bins[tracks.rows[np.repeat(chosen, lengths)]], minlength=SCORE_BINS) + 1

    walkers = histogram((lengths >= 2 * fps) & (np.hypot(*extents.T) > 2.0))
    clutter = histogram(lengths < 0.5 * fps)
    odds = np.maximum.accumulate(np.log(walkers / walkers.sum() * clutter.sum() / clutter))
    learnt = min(clutter.sum(), walkers.sum()) - SCORE_BINS >= 0.005 * len(ranks)
    if not learnt or np.ptp(ranks) == 0:
        odds[:] = USUAL_ODDS
    # Where clutter is rare or has people's scores, the odds say little, and must not drop everyone.
    odds += max(0.0, LEAST_WALKER_ODDS - np.average(odds, weights=walkers))
    evidence = tracks.sums(odds[bins]) / lengths + AGE_WEIGHT * np.log(lengths / fps / 2)
    people: Bools = (lengths >= max(3, LEAST_SEEN_S * fps)) & (evidence > LEAST_EVIDENCE)
    return people


def _blur(seen: Ints, values: Floats, sigma_frames: float) -> Floats:
    """Interpolated through the gaps, then smoothed with a Gaussian."""
    reach = math.ceil(3 * sigma_frames)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_frames) ** 2)
    padded = np.interp(np.arange(-reach, seen[-1] + 1 + reach), seen, values)
    return np.convolve(padded, weights / weights.sum(), "valid")


def draw(detections: Detections, boxes: Floats, rows: Ints, fps: float) -> tuple[Floats, Floats]:
    """One person's box in each frame from the first detection to the last, and the velocities."""
    first = detections.frames[rows[0]]
    seen = detections.frames[rows] - first
    times = detections.frame_times[first : first + seen[-1] + 1]
    positions = detections.positions[rows]
    noises = detections.noises[rows]
    states = kalman.smooth(times, seen, positions, noises, SMOOTH_Q)
    # Once more, with less trust in outliers, as a Student's t would have it.
    x, y = (positions - states[seen, :2]).T
    xx, xy, yy = noises.T
    distances = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    noises *= ((distances + 4) / 6).clip(1.0)[:, None]
    states = kalman.smooth(times, seen, positions, noises, SMOOTH_Q)

    own = boxes[rows]
    drawn = np.empty((len(times), 8))
    drawn[:, X : Y + 1] = states[:, :2]
    for column in range(Z, H + 1):
        drawn[:, column] = _blur(seen, own[:, column], BLUR_S * fps)
    # A box looks the same when it is turned by half a circle, so twice its yaw is smoothed.
    sines, cosines = (_blur(seen, f(2 * own[:, YAW]), BLUR_S * fps) for f in (np.sin, np.cos))
    drawn[:, YAW] = np.arctan2(sines, cosines) / 2
    drawn[:, SCORE] = 1.0
    return drawn, states[:, 2:]


@kernel
def _hidden_steps(offsets: Ints, boxes: Floats, sensors: Floats, frames: Ints, path: Floats) -> int:
    """For how many of its first steps others mostly hide a path from the sensor."""
    best = merit = steps = 0
    for step, frame in enumerate(frames):
        x = path[step, X] - sensors[frame, X]
        y = path[step, Y] - sensors[frame, Y]
        distance = math.hypot(x, y)
        hidden = False
        for row in range(offsets[frame], offsets[frame + 1]):
            other_x = boxes[row, X] - sensors[frame, X]
            other_y = boxes[row, Y] - sensors[frame, Y]
            along = (other_x * x + other_y * y) / distance
            across = (other_y * x - other_x * y) / distance
            hidden |= 0 < along < distance - BODY_RADIUS_M and abs(across) < BODY_RADIUS_M
        merit += 1 if hidden else -2
        if merit > best:
            best = merit
            steps = step + 1
    return steps


def into_shadow(
    offsets: Ints,
    boxes: Floats,
    sensors: Floats,
    frame: int,
    box: Floats,
    velocity: Floats,
    way: int,
    fps: float,
) -> tuple[Ints, Floats]:
    """The frames and boxes of a person who goes straight on from one end, behind other people."""
    frames = frame + way * np.arange(1, round(SHADOW_S * fps) + 1)
    frames = frames[(frames >= 0) & (frames < len(sensors))]
    path = np.tile(box, (len(frames), 1))
    path[:, X : Y + 1] += (frames - frame)[:, None] / fps * velocity
    steps = _hidden_steps(offsets, boxes, sensors, frames, path)
    return frames[:steps], path[:steps]
