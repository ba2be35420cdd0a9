"""What happens to one PedRefTrack track: prediction, update, confirmation and coasting."""

import math

from ped_tracker_ros.core.arrays import Floats, Record, Records
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, W, X, Y, Z
from ped_tracker_ros.core.filters import acceleration_noise, correct_covariance, predict_covariance
from ped_tracker_ros.core.jit import leaf
from ped_tracker_ros.trackers.pedreftrack.state import (
    ACCELERATION_SIGMA,
    BOTTOM_HALF_LIFE_S,
    CENTRES_KEPT,
    EPSILON,
    FOOTPRINT_HALF_LIFE_S,
    HEIGHT_HALF_LIFE_S,
    INITIAL_POSITION_VARIANCE,
    INITIAL_VELOCITY_VARIANCE,
    MEASUREMENT_VARIANCE,
    MIN_SIZE_M,
    MIN_VARIANCE,
    NO_ENTRY,
    STATIC_MIN_CENTRES,
    STATIC_SPEED_M_S,
    STATIC_SPREAD_M,
    YAW_WINDOW_S,
)

_SUPPORT_KNOTS = (0.0, 4 / 15, 8 / 15, 12 / 15, 1.0)
_STRICTNESS_AT_KNOT = (1.0, 38 / 45, 28 / 45, 6 / 45, 0.0)


@leaf
def restart(track: Record, x: float, y: float, t: float) -> None:
    """A fresh filter at rest at (x, y): tentative, with no history."""
    track.x, track.y, track.vx, track.vy = x, y, 0.0, 0.0
    track.pp, track.pv, track.vv = INITIAL_POSITION_VARIANCE, 0.0, INITIAL_VELOCITY_VARIANCE
    track.support = track.weight = track.score_integral = track.missed = 0.0
    track.born = track.predicted = track.last_match = t
    track.horizon, track.last_entry, track.matches = math.nan, NO_ENTRY, 0
    track.confirmed = track.matched = False


@leaf
def predict(track: Record, t: float, dt: float) -> None:
    track.matched = False
    if t > track.predicted + EPSILON:
        track.predicted = t
        track.x += track.vx * dt
        track.y += track.vy * dt
        track.pp, track.pv, track.vv = predict_covariance(
            (track.pp, track.pv, track.vv), dt, acceleration_noise(ACCELERATION_SIGMA, dt)
        )


@leaf
def correct(track: Record, x: float, y: float) -> float:
    """Kalman update on a detected centre. Returns how far off the prediction was."""
    dx, dy = x - track.x, y - track.y
    position_gain, velocity_gain, (pp, pv, vv) = correct_covariance(
        (track.pp, track.pv, track.vv), MEASUREMENT_VARIANCE
    )
    track.x += position_gain * dx
    track.y += position_gain * dy
    track.vx += velocity_gain * dx
    track.vy += velocity_gain * dy
    track.pp, track.pv, track.vv = max(pp, MIN_VARIANCE), pv, max(vv, MIN_VARIANCE)
    return math.sqrt(dx * dx + dy * dy)


@leaf
def _filter_size(track: Record, z: float, l: float, w: float, h: float, elapsed: float) -> None:
    if track.matches == 0:
        track.z, track.l, track.w, track.h = z, l, w, h
    else:
        halvings, bottom = -math.log(2.0) * elapsed, track.z - track.h / 2.0
        bottom += (1.0 - math.exp(halvings / BOTTOM_HALF_LIFE_S)) * (z - h / 2.0 - bottom)
        track.h += (1.0 - math.exp(halvings / HEIGHT_HALF_LIFE_S)) * (h - track.h)
        track.z = bottom + track.h / 2.0
        fraction = 1.0 - math.exp(halvings / FOOTPRINT_HALF_LIFE_S)
        track.l += fraction * (l - track.l)
        track.w += fraction * (w - track.w)


@leaf
def _mean_yaw(track: Record, log: Records, oldest: int, t: float) -> float:
    """The mean axis of the recent matches; a box is the same after half a turn."""
    wrap = len(log) - 1
    index, sin, cos, count = track.last_entry, 0.0, 0.0, 0
    while index >= oldest and log[index & wrap].t >= t - YAW_WINDOW_S - EPSILON:
        entry = log[index & wrap]
        index, sin, cos, count = entry.previous, sin + entry.sin, cos + entry.cos, count + 1
    if math.sqrt(sin * sin + cos * cos) <= EPSILON * count:
        sin, cos = log[track.last_entry & wrap].sin, log[track.last_entry & wrap].cos
    return 0.5 * math.atan2(sin, cos)


@leaf
def _required_score(support: float, settings: Record) -> float:
    share = support / settings.confirmation_target_s
    knot = 1
    while knot < len(_SUPPORT_KNOTS) - 1 and share > _SUPPORT_KNOTS[knot]:
        knot += 1
    along = (share - _SUPPORT_KNOTS[knot - 1]) / (_SUPPORT_KNOTS[knot] - _SUPPORT_KNOTS[knot - 1])
    strictness = _STRICTNESS_AT_KNOT[knot - 1] * (1.0 - along) + _STRICTNESS_AT_KNOT[knot] * along
    lowest: float = settings.confirmation_min_score
    return float(lowest + (settings.confirmation_one_hit_score - lowest) * strictness)


@leaf
def _add_evidence(track: Record, score: float, dt: float, settings: Record) -> None:
    target = settings.confirmation_target_s
    kept = max(0.0, 1.0 - track.missed / settings.tentative_max_gap_s)
    track.support = min(target, kept * track.support + dt) if track.weight > 0.0 else 0.0
    track.weight = kept * track.weight + dt
    track.score_integral = kept * track.score_integral + min(max(score, 0.0), 1.0) * dt
    track.missed = 0.0
    if track.weight > target:
        track.score_integral *= target / track.weight
        track.weight = target
    mean_score = track.score_integral / track.weight
    track.confirmed = mean_score + EPSILON >= _required_score(track.support, settings)


@leaf
def absorb(
    track: Record,
    box: Floats,
    residual: float,
    t: float,
    dt: float,
    log: Records,
    counters: Record,
    settings: Record,
) -> None:
    """All that a match or a birth does besides the Kalman update."""
    l, w, h = max(box[L], MIN_SIZE_M), max(box[W], MIN_SIZE_M), max(box[H], MIN_SIZE_M)
    l, w, yaw = max(l, w), min(l, w), box[YAW] + (w > l) * math.pi / 2.0
    _filter_size(track, box[Z], l, w, h, max(1.0 / settings.fps, t - track.last_match))

    entry = log[counters.logged & (len(log) - 1)]
    entry.t, entry.residual, entry.previous = t, residual, track.last_entry
    entry.sin, entry.cos = math.sin(2.0 * yaw), math.cos(2.0 * yaw)
    track.last_entry = counters.logged
    counters.logged += 1
    track.yaw = _mean_yaw(track, log, counters.oldest_entry, t)

    if not track.confirmed:
        _add_evidence(track, box[SCORE], dt, settings)
    if track.matches == 0:
        track.born = t
    track.centre_x[track.matches % CENTRES_KEPT] = track.x
    track.centre_y[track.matches % CENTRES_KEPT] = track.y
    track.matches += 1
    track.last_match, track.horizon, track.matched = t, math.nan, True


@leaf
def match(
    track: Record,
    box: Floats,
    t: float,
    dt: float,
    log: Records,
    counters: Record,
    settings: Record,
) -> None:
    absorb(track, box, correct(track, box[X], box[Y]), t, dt, log, counters, settings)


@leaf
def miss(track: Record, dt: float, settings: Record) -> None:
    if (not track.confirmed) & (track.matches > 0):
        track.missed += dt
        if track.missed + EPSILON >= settings.tentative_max_gap_s:
            track.support = track.weight = track.score_integral = track.missed = 0.0


@leaf
def _mean_residual(track: Record, log: Records, oldest: int, since: float) -> float:
    """-1 if the window is empty."""
    index, total, count = track.last_entry, 0.0, 0
    while index >= oldest and log[index & (len(log) - 1)].t >= since - EPSILON:
        entry = log[index & (len(log) - 1)]
        if not math.isnan(entry.residual):
            total, count = total + entry.residual, count + 1
        index = entry.previous
    return total / count if count else -1.0


@leaf
def coasting_horizon(track: Record, log: Records, oldest: int, t: float, settings: Record) -> float:
    """How long to publish without a detection: longer for a track that has predicted well."""
    shortest: float = settings.T_out_min_s
    window = settings.motion_robustness_history_s
    error = _mean_residual(track, log, oldest, t - window)
    if error < 0.0 or t - track.born + EPSILON < window:
        return shortest
    recent = _mean_residual(track, log, oldest, t - settings.motion_robustness_immediate_history_s)
    excess = max(0.0, max(error, recent) - settings.motion_error_free_m)
    trust = 2.0 ** (-excess / settings.motion_error_half_decay_m)
    return shortest + float((settings.T_out_max_s - shortest) * trust)


@leaf
def _is_static(track: Record) -> bool:
    count = min(track.matches, CENTRES_KEPT)
    if count < STATIC_MIN_CENTRES or track.vx**2 + track.vy**2 >= STATIC_SPEED_M_S**2:
        return False
    x = y = 0.0
    for slot in range(count):
        x, y = x + track.centre_x[slot], y + track.centre_y[slot]
    for slot in range(count):
        dx, dy = track.centre_x[slot] - x / count, track.centre_y[slot] - y / count
        if dx * dx + dy * dy >= STATIC_SPREAD_M**2:
            return False
    return True


@leaf
def outlived_retention(track: Record, t: float, settings: Record) -> bool:
    gap = t - track.last_match
    if gap <= min(settings.T_reid_base_s, settings.T_reid_static_s):
        return False
    return bool(gap > (settings.T_reid_static_s if _is_static(track) else settings.T_reid_base_s))
