"""Three interacting motion models, measured by a detector whose error drifts."""

import math

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.trackers.holdtrack.state import (
    EE,
    EX,
    EY,
    MODE_SIZE,
    MODES,
    PE,
    PP,
    PV,
    PX,
    PY,
    STANDING,
    TURNING,
    VE,
    VV,
    VX,
    VY,
    WALKING,
)

import numpy as np

TAIL = 4.0  # degrees of freedom of Student's t


@subkernel
def summarise(track: Record) -> None:
    """The mean and the variance per axis of the mixture."""
    x = y = vx = vy = variance = 0.0
    modes, weights = track.modes, track.weights
    for m in range(MODES):
        x, y = x + weights[m] * modes[m, PX], y + weights[m] * modes[m, PY]
        vx, vy = vx + weights[m] * modes[m, VX], vy + weights[m] * modes[m, VY]
    for m in range(MODES):
        spread = (modes[m, PX] - x) ** 2 + (modes[m, PY] - y) ** 2
        variance += weights[m] * (modes[m, PP] + spread / 2.0)
    track.x, track.y, track.vx, track.vy, track.variance = x, y, vx, vy, variance


@subkernel
def start_motion(
    track: Record, x: float, y: float, noise: float, drift: float, settings: Record
) -> None:
    modes = track.modes
    for m in range(MODES):
        for entry in range(MODE_SIZE):
            modes[m, entry] = 0.0
        modes[m, PX], modes[m, PY] = x, y
        modes[m, PP], modes[m, PE], modes[m, EE] = noise + drift, -drift, drift
        modes[m, VV] = 0.0 if m == STANDING else settings.born_speed**2
        track.weights[m] = (1.0 - settings.born_standing) * (0.7 if m == WALKING else 0.3)
    track.weights[STANDING] = settings.born_standing
    summarise(track)


@subkernel
def switching(dt: float, settings: Record) -> Floats:
    """The chance of going from one mode (row) to another within `dt`."""
    chances = np.zeros((MODES, MODES))
    start, turn = -math.expm1(-dt / settings.stand_s), -math.expm1(-dt / settings.walk_s)
    settle = -math.expm1(-dt / settings.turn_s)
    chances[STANDING, STANDING], chances[STANDING, TURNING] = 1.0 - start, start
    chances[WALKING, WALKING], chances[WALKING, TURNING] = 1.0 - turn, turn
    chances[TURNING, TURNING] = 1.0 - settle
    chances[TURNING, STANDING] = settle * settings.stop_share
    chances[TURNING, WALKING] = settle * (1.0 - settings.stop_share)
    return chances


@subkernel
def mix(track: Record, chances: Floats, before: Floats) -> None:
    modes = track.modes
    for m in range(MODES):
        before[m, MODE_SIZE] = track.weights[m]
        for entry in range(MODE_SIZE):
            before[m, entry] = modes[m, entry]
    for m in range(MODES):
        a = chances[0, m] * before[0, MODE_SIZE]
        b = chances[1, m] * before[1, MODE_SIZE]
        c = chances[2, m] * before[2, MODE_SIZE]
        track.weights[m] = total = a + b + c
        a, b, c = a / total, b / total, c / total
        for entry in range(MODE_SIZE):
            modes[m, entry] = a * before[0, entry] + b * before[1, entry] + c * before[2, entry]
        for source, share in enumerate((a, b, c)):
            for axis in range(2):
                p = before[source, PX + axis] - modes[m, PX + axis]
                v = before[source, VX + axis] - modes[m, VX + axis]
                e = before[source, EX + axis] - modes[m, EX + axis]
                half = share / 2.0
                modes[m, PP] += half * p * p
                modes[m, PV] += half * p * v
                modes[m, VV] += half * v * v
                modes[m, PE] += half * p * e
                modes[m, VE] += half * v * e
                modes[m, EE] += half * e * e


@subkernel
def advance(
    track: Record, dt: float, fade: float, slow: float, drift: float, ego: float, settings: Record
) -> None:
    modes = track.modes
    for m in range(MODES):
        kept, q, walk = 1.0, settings.q_walk**2 * dt, ego
        if m == STANDING:
            kept, q, walk = 0.0, 0.0, ego + settings.q_stand**2 * dt
        elif m == TURNING:
            kept, q = slow, settings.q_turn**2 * dt
        step = dt * kept
        for axis in range(2):
            modes[m, PX + axis] += step * modes[m, VX + axis]
            modes[m, VX + axis] *= kept
            modes[m, EX + axis] *= fade
        pv, vv, ve = modes[m, PV], modes[m, VV], modes[m, VE]
        modes[m, PP] += step * (2.0 * pv + step * vv) + q * dt * dt / 3.0 + walk
        modes[m, PV] = kept * (pv + step * vv) + q * dt / 2.0
        modes[m, VV] = kept * kept * vv + q
        modes[m, PE] = fade * (modes[m, PE] + step * ve)
        modes[m, VE] = fade * kept * ve
        modes[m, EE] = fade * fade * modes[m, EE] + (1.0 - fade * fade) * drift
    summarise(track)


@subkernel
def _innovation(
    track: Record, m: int, x: float, y: float, noise: float
) -> tuple[float, float, float]:
    modes = track.modes
    variance = modes[m, PP] + 2.0 * modes[m, PE] + modes[m, EE] + noise
    return x - modes[m, PX] - modes[m, EX], y - modes[m, PY] - modes[m, EY], variance


@subkernel
def _density(dx: float, dy: float, variance: float) -> float:
    base = 1.0 + (dx * dx + dy * dy) / (TAIL * variance)
    return 1.0 / (2.0 * math.pi * variance * base * base * base)


@subkernel
def likelihood(track: Record, x: float, y: float, noise: float) -> float:
    total = 0.0
    for m in range(MODES):
        dx, dy, variance = _innovation(track, m, x, y, noise)
        total += track.weights[m] * _density(dx, dy, variance)
    return total


@subkernel
def correct(track: Record, x: float, y: float, noise: float) -> None:
    modes, total = track.modes, likelihood(track, x, y, noise)
    for m in range(MODES):
        dx, dy, variance = _innovation(track, m, x, y, noise)
        track.weights[m] = max(track.weights[m] * _density(dx, dy, variance) / total, 1e-9)
        variance += noise * max(0.0, (TAIL + (dx * dx + dy * dy) / variance) / (TAIL + 2.0) - 1.0)
        p, v = modes[m, PP] + modes[m, PE], modes[m, PV] + modes[m, VE]
        e = modes[m, PE] + modes[m, EE]
        for axis, miss in enumerate((dx / variance, dy / variance)):
            modes[m, PX + axis] += p * miss
            modes[m, VX + axis] += v * miss
            modes[m, EX + axis] += e * miss
        modes[m, PP] -= p * p / variance
        modes[m, PV] -= p * v / variance
        modes[m, VV] -= v * v / variance
        modes[m, PE] -= p * e / variance
        modes[m, VE] -= v * e / variance
        modes[m, EE] -= e * e / variance
    total = track.weights[0] + track.weights[1] + track.weights[2]
    for m in range(MODES):
        track.weights[m] /= total
    summarise(track)


@subkernel
def chance_within(track: Record, radius: float) -> float:
    total = 0.0
    for m in range(MODES):
        off = (track.modes[m, PX] - track.x) ** 2 + (track.modes[m, PY] - track.y) ** 2
        total -= track.weights[m] * math.expm1(-radius * radius / (2.0 * track.modes[m, PP] + off))
    return total
