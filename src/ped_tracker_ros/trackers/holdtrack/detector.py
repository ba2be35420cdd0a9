"""What HoldTrack learns about the detector while it runs, from its own tracks."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Record, Records
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, W, X, Y, Z, wrap_angle
from ped_tracker_ros.core.jit import leaf, subkernel
from ped_tracker_ros.trackers.holdtrack.state import (
    AXIS,
    DETECTOR,
    GAP_CLASSES,
    PLACE,
    SCORE_BINS,
    SHAPE_SIZE,
    SIGHTS,
)

MEAN, WEIGHT = range(2)
MEMORY = 2000.0  # samples in a running mean
COUNT_MEMORY = 20_000.0  # counts in a table
MIN_DEVIATION = 0.003
MAX_DEVIATIONS = 5.0
ABSOLUTE_TO_SIGMA = math.sqrt(math.pi / 2.0)
LOWEST_LOGIT, HIGHEST_LOGIT = -4.0, 8.0
MIN_RANK = 0.005
WALKING_M_S = 0.5
USUAL_BIRTH_SHARE, MIN_BIRTH_SHARE = 0.05, 0.005
MAX_CLUTTER = 3.0  # or hours in an empty hall would count against the first person to come
ANY_SCORE_WEIGHT, STANDER_WEIGHT, STEADY_STREAK_S = 0.03, 0.2, 0.45  # in learning the scores
TRUSTED_EVIDENCE = 0.7
WHITE_RATIO = 0.25  # variance of white noise over that of jitter, the rest of which is drift
NOISE_PER_WEAKNESS = 0.5
# Until learnt, in plain view and hidden: the chance of a first miss, and returns per second, which
# halve after RETURNS_HALVE_S. They weigh as much as this many detections and returns.
MISS_IN_VIEW, MISS_HIDDEN = 0.07, 0.5
RETURNS_IN_VIEW, RETURNS_HIDDEN, RETURNS_HALVE_S = 6.3, 1.4, 0.7
PRIOR_HITS, PRIOR_RETURNS = 1000.0, 11.0
SURE = 0.999  # no miss is impossible
GAP_CLASS_MIDDLES_S = (0.0, 0.1, 0.3, 0.8, 1.8)
# How far each sight is from plain view towards hidden.
HIDDEN_SHARES = (0.0, 0.55, 1.0, 0.45)


def new_detector() -> Records:
    """The detector that is assumed until tracks show otherwise."""
    detector = np.zeros(1, DETECTOR)
    detector["jitter"][..., MEAN] = 0.05, 0.03, 0.07, 0.03, 0.15, 0.035
    detector["jitter"][..., WEIGHT] = 10.0
    detector["spread"] = 0.08, 10.0
    detector["variety"] = 0.04, 30.0
    detector["alignment"] = 0.5, 10.0
    detector["birth_share"] = USUAL_BIRTH_SHARE, 200.0
    return detector


@leaf
def learn_mean(running: Floats, sample: float, memory: float) -> None:
    running[WEIGHT] = min(running[WEIGHT] + 1.0, memory)
    running[MEAN] += (sample - running[MEAN]) / running[WEIGHT]


@leaf
def _learn_deviation(running: Floats, error: float) -> None:
    """From absolute errors, cut off, so that a wrong match does little harm."""
    learn_mean(running, min(ABSOLUTE_TO_SIGMA * abs(error), MAX_DEVIATIONS * running[MEAN]), MEMORY)
    running[MEAN] = max(running[MEAN], MIN_DEVIATION)


@leaf
def _score_bin(score: float) -> int:
    score = min(max(score, 1e-6), 1.0 - 1e-6)
    share = (math.log(score / (1.0 - score)) - LOWEST_LOGIT) / (HIGHEST_LOGIT - LOWEST_LOGIT)
    return min(max(int(share * SCORE_BINS), 0), SCORE_BINS - 1)


@subkernel
def rate_scores(detector: Record, detections: Floats) -> Floats:
    """Each score's strength: the log of its rank among people's scores, 0 at their median.

    Detectors scale their scores differently, but ranks mean much the same. Equal scores are 0.
    """
    for row in range(len(detections)):
        detector.scores[_score_bin(detections[row, SCORE])] += ANY_SCORE_WEIGHT
    below, total = np.empty(SCORE_BINS), 0.0
    for index in range(SCORE_BINS):
        below[index] = total + detector.scores[index] / 2.0
        total += detector.scores[index]
    strengths = np.empty(len(detections))
    for row in range(len(detections)):
        rank = below[_score_bin(detections[row, SCORE])] / total
        strengths[row] = math.log(2.0 * max(rank, MIN_RANK))
    if total > COUNT_MEMORY:
        for index in range(SCORE_BINS):
            detector.scores[index] *= 0.9
    return strengths


@leaf
def position_noise(detector: Record, strength: float) -> float:
    """The variance of a detection's white noise; a weak detection has more."""
    variance: float = WHITE_RATIO * detector.jitter[PLACE, MEAN] ** 2
    return variance * math.exp(-NOISE_PER_WEAKNESS * strength)


@leaf
def position_drift(detector: Record, settings: Record) -> float:
    """The variance of the detector's drifting error."""
    return float(settings.drift_ratio * detector.jitter[PLACE, MEAN] ** 2)


@subkernel
def detection_chances(detector: Record, settings: Record) -> Floats:
    """The chance of detecting a person who is present, by gap class and sight."""
    chances = np.empty((GAP_CLASSES, SIGHTS))
    for sight, hidden in enumerate(HIDDEN_SHARES):
        first_miss = MISS_IN_VIEW * (MISS_HIDDEN / MISS_IN_VIEW) ** hidden
        returns = RETURNS_IN_VIEW * (RETURNS_HIDDEN / RETURNS_IN_VIEW) ** hidden
        for gap, age in enumerate(GAP_CLASS_MIDDLES_S):
            prior, weight = 1.0 - first_miss, PRIOR_HITS
            if gap > 0:
                prior = -math.expm1(-returns / (1.0 + age / RETURNS_HALVE_S) / settings.fps)
                weight = PRIOR_RETURNS / prior
            hits, misses = detector.hits[gap, sight], detector.misses[gap, sight]
            chances[gap, sight] = min((hits + weight * prior) / (hits + misses + weight), SURE)
            if hits + misses > COUNT_MEMORY:
                detector.hits[gap, sight], detector.misses[gap, sight] = 0.9 * hits, 0.9 * misses
    return chances


@leaf
def _learn_misses(detector: Record, track: Record) -> None:
    """A person who is found again was there all along, so each miss in the gap was a true one."""
    detector.hits[track.gap_class, track.sight] += 1.0
    if track.gap_class > 0:
        for gap in range(GAP_CLASSES):
            for sight in range(SIGHTS):
                detector.misses[gap, sight] += track.misses[gap, sight]


@leaf
def shape_of(box: Floats) -> tuple[float, float, float, float]:
    return box[L], box[W], box[H], box[Z] - box[H] / 2.0


@leaf
def _learn_noise(detector: Record, track: Record, box: Floats, strength: float) -> None:
    """From differences between raw detections, which no setting of the filters can bias."""
    for part, value in enumerate(shape_of(box)):
        _learn_deviation(detector.spread[part], value - track.shape[part])
        if track.streak > 0:
            _learn_deviation(detector.jitter[part], (value - track.last_shape[part]) / math.sqrt(2))
    yaw = wrap_angle(box[YAW])
    if track.streak > 0:
        turn = wrap_angle(2.0 * (yaw - track.last_yaw)) / 2.0
        _learn_deviation(detector.jitter[AXIS], turn / math.sqrt(2.0))
    if track.streak > 1:
        # Steady motion cancels in a change of velocity, which leaves the noise of three detections.
        a, b = 1.0 / track.gap_s, 1.0 / track.last_dt
        scale = math.sqrt((a * a + b * b + (a + b) ** 2) * math.exp(-NOISE_PER_WEAKNESS * strength))
        _learn_deviation(
            detector.jitter[PLACE], (a * (box[X] - track.last_x) - track.last_vx) / scale
        )
        _learn_deviation(
            detector.jitter[PLACE], (a * (box[Y] - track.last_y) - track.last_vy) / scale
        )
    if track.vx**2 + track.vy**2 > WALKING_M_S**2:
        learn_mean(
            detector.alignment, math.cos(2.0 * (yaw - math.atan2(track.vy, track.vx))), MEMORY
        )


@leaf
def _learn_usual_shape(detector: Record, track: Record) -> None:
    for part in range(SHAPE_SIZE):
        learn_mean(detector.usual[part], track.shape[part], MEMORY)
        squared = (track.shape[part] - detector.usual[part, MEAN]) ** 2
        learn_mean(detector.variety[part], squared + track.shape_variance[part], MEMORY)


@leaf
def learn_from_match(
    detector: Record, track: Record, box: Floats, strength: float, settings: Record
) -> None:
    """Ghosts flicker and stand still, so the scores of steady walkers stand for people's."""
    moving = min(1.0, (track.vx**2 + track.vy**2) / WALKING_M_S**2)
    steady = min(1.0, track.streak / settings.fps / STEADY_STREAK_S)
    detector.scores[_score_bin(box[SCORE])] += steady * steady * (STANDER_WEIGHT + moving)
    if track.evidence > TRUSTED_EVIDENCE:
        if settings.learn_detector:
            _learn_misses(detector, track)
            _learn_noise(detector, track, box, strength)
        if steady == 1.0:
            _learn_usual_shape(detector, track)


@leaf
def learn_births(detector: Record, taken: Bools) -> None:
    for matched in taken:
        learn_mean(detector.birth_share, 0.0 if matched else 1.0, MEMORY)


@leaf
def clutter(detector: Record) -> float:
    """How often a detection starts a track, relative to the usual."""
    share = detector.birth_share[MEAN] + MIN_BIRTH_SHARE
    return float(min(share / (USUAL_BIRTH_SHARE + MIN_BIRTH_SHARE), MAX_CLUTTER))


@leaf
def remember(track: Record, box: Floats) -> None:
    """Keep what `_learn_noise` compares the next detection with."""
    if track.gap_s > 0.0:
        track.last_dt = track.gap_s
        track.last_vx = (box[X] - track.last_x) / track.gap_s
        track.last_vy = (box[Y] - track.last_y) / track.gap_s
    track.last_x, track.last_y, track.last_yaw = box[X], box[Y], wrap_angle(box[YAW])
    for part, value in enumerate(shape_of(box)):
        track.last_shape[part] = value
