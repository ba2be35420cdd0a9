"""Three interacting motion models, measured by a detector whose error drifts.

A detection is position + drifting error + white noise. Without the drifting error, a filter takes
the slow wander of a detector's box for velocity, and carries it through the next gap.
"""

import math
from typing import NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.filters import predict_covariance
from ped_tracker_ros.core.jit import leaf, subkernel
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

TAIL = 4.0  # degrees of freedom of Student's t; `_density` has its power written out
MIN_WEIGHT, MIN_SPEED_VARIANCE = 1e-9, 1e-6
BORN_WEIGHTS, BORN_SPEED_M_S = (0.22, 0.55, 0.23), 0.5
STANDING_S, WALKING_S, TURNING_S = 7.8, 22.0, 0.5  # mean time in each mode
STOP_SHARE = 0.16  # of manoeuvres, those that end in standing
SLOWING_S = 2.0
DRIFT_S = 0.36  # how long the detector's error lasts


class Transition(NamedTuple):
    """What one interval does to every track."""

    dt: float
    switches: Floats  # the chance of going from a mode (row) to another
    speed_kept: float  # in a manoeuvre
    error_kept: float
    error_variance: float
    odometry_variance: float


@subkernel
def transition(dt: float, drift: float, odometry: float) -> Transition:
    """People start, stop and change course by way of the turning mode."""
    start, turn = -math.expm1(-dt / STANDING_S), -math.expm1(-dt / WALKING_S)
    settle = -math.expm1(-dt / TURNING_S)
    switches = np.zeros((MODES, MODES))
    switches[STANDING, STANDING], switches[STANDING, TURNING] = 1.0 - start, start
    switches[WALKING, WALKING], switches[WALKING, TURNING] = 1.0 - turn, turn
    switches[TURNING, TURNING] = 1.0 - settle
    switches[TURNING, STANDING] = settle * STOP_SHARE
    switches[TURNING, WALKING] = settle * (1.0 - STOP_SHARE)
    kept = math.exp(-dt / DRIFT_S)
    return Transition(
        dt, switches, math.exp(-dt / SLOWING_S), kept, (1.0 - kept * kept) * drift, odometry
    )


@leaf
def _summarise(track: Record) -> None:
    modes, weights = track.modes, track.weights
    x = y = vx = vy = variance = 0.0
    for m in range(MODES):
        x, y = x + weights[m] * modes[m, PX], y + weights[m] * modes[m, PY]
        vx, vy = vx + weights[m] * modes[m, VX], vy + weights[m] * modes[m, VY]
    for m in range(MODES):
        spread = (modes[m, PX] - x) ** 2 + (modes[m, PY] - y) ** 2
        variance += weights[m] * (modes[m, PP] + spread / 2.0)
    track.x, track.y, track.vx, track.vy, track.variance = x, y, vx, vy, variance


@leaf
def start_motion(track: Record, x: float, y: float, noise: float, drift: float) -> None:
    modes = track.modes
    for m in range(MODES):
        for entry in range(MODE_SIZE):
            modes[m, entry] = 0.0
        modes[m, PX], modes[m, PY] = x, y
        modes[m, PP], modes[m, PE], modes[m, EE] = noise + drift, -drift, drift
        modes[m, VV] = 0.0 if m == STANDING else BORN_SPEED_M_S**2
        track.weights[m] = BORN_WEIGHTS[m]
    _summarise(track)


@leaf
def _mix(track: Record, switches: Floats, before: Floats) -> None:
    """Each mode starts from a blend of the modes that may have led to it."""
    modes, weights = track.modes, track.weights
    old = (weights[STANDING], weights[WALKING], weights[TURNING])
    for m in range(MODES):
        for entry in range(MODE_SIZE):
            before[m, entry] = modes[m, entry]
    for m in range(MODES):
        a, b, c = switches[0, m] * old[0], switches[1, m] * old[1], switches[2, m] * old[2]
        weights[m] = total = a + b + c
        a, b, c = a / total, b / total, c / total
        for entry in range(MODE_SIZE):
            modes[m, entry] = a * before[0, entry] + b * before[1, entry] + c * before[2, entry]
        for source, half in enumerate((a / 2.0, b / 2.0, c / 2.0)):
            for axis in range(2):
                p = before[source, PX + axis] - modes[m, PX + axis]
                v = before[source, VX + axis] - modes[m, VX + axis]
                e = before[source, EX + axis] - modes[m, EX + axis]
                _add_outer_product(track, m, p, v, e, half)


@leaf
def _add_outer_product(track: Record, m: int, p: float, v: float, e: float, scale: float) -> None:
    modes = track.modes
    modes[m, PP] += scale * p * p
    modes[m, PV] += scale * p * v
    modes[m, VV] += scale * v * v
    modes[m, PE] += scale * p * e
    modes[m, VE] += scale * v * e
    modes[m, EE] += scale * e * e


@leaf
def predict(track: Record, step: Transition, scratch: Floats, settings: Record) -> None:
    """`scratch` has the shape of `track.modes`."""
    _mix(track, step.switches, scratch)
    modes, dt, kept = track.modes, step.dt, step.error_kept
    for entry in (VX, VY, PV, VV, VE):
        modes[STANDING, entry] = 0.0
    for entry in (VX, VY, PV, VE):
        modes[TURNING, entry] *= step.speed_kept
    modes[TURNING, VV] *= step.speed_kept**2
    modes[STANDING, PP] += settings.standing_noise**2 * dt
    for m, acceleration in enumerate((0.0, settings.walking_noise, settings.turning_noise)):
        for axis in range(2):
            modes[m, PX + axis] += dt * modes[m, VX + axis]
            modes[m, EX + axis] *= kept
        # White acceleration in continuous time, so that the frame rate does not matter.
        q = acceleration * acceleration * dt
        noise = (q * dt * dt / 3.0 + step.odometry_variance, q * dt / 2.0, q)
        modes[m, PP], modes[m, PV], modes[m, VV] = predict_covariance(
            (modes[m, PP], modes[m, PV], modes[m, VV]), dt, noise
        )
        modes[m, PE] = kept * (modes[m, PE] + dt * modes[m, VE])
        modes[m, VE] *= kept
        modes[m, EE] = kept * kept * modes[m, EE] + step.error_variance
    _summarise(track)


@leaf
def _innovation(
    track: Record, m: int, x: float, y: float, noise: float
) -> tuple[float, float, float]:
    modes = track.modes
    variance = modes[m, PP] + 2.0 * modes[m, PE] + modes[m, EE] + noise
    return x - modes[m, PX] - modes[m, EX], y - modes[m, PY] - modes[m, EY], variance


@leaf
def _density(dx: float, dy: float, variance: float) -> float:
    base = 1.0 + (dx * dx + dy * dy) / (TAIL * variance)
    return 1.0 / (2.0 * math.pi * variance * base * base * base)


@leaf
def likelihood(track: Record, x: float, y: float, noise: float) -> float:
    """The density, per m², of this track's detection at (x, y)."""
    total = 0.0
    for m in range(MODES):
        dx, dy, variance = _innovation(track, m, x, y, noise)
        total += track.weights[m] * _density(dx, dy, variance)
    return total


@leaf
def correct(track: Record, x: float, y: float, noise: float) -> None:
    modes, weights, total = track.modes, track.weights, 0.0
    for m in range(MODES):
        dx, dy, variance = _innovation(track, m, x, y, noise)
        weights[m] *= _density(dx, dy, variance)
        total += weights[m]
        # An outlier counts as a noisier detection.
        variance += noise * max(0.0, (dx * dx + dy * dy) / variance - 2.0) / (TAIL + 2.0)
        p, v = modes[m, PP] + modes[m, PE], modes[m, PV] + modes[m, VE]
        e = modes[m, PE] + modes[m, EE]
        for axis, surprise in enumerate((dx / variance, dy / variance)):
            modes[m, PX + axis] += p * surprise
            modes[m, VX + axis] += v * surprise
            modes[m, EX + axis] += e * surprise
        _add_outer_product(track, m, p, v, e, -1.0 / variance)
    # The weights must sum to 1 exactly enough to average UTM coordinates.
    for m in range(MODES):
        weights[m] = MIN_WEIGHT + (1.0 - MODES * MIN_WEIGHT) * weights[m] / total
    _summarise(track)


@leaf
def revise_velocity(track: Record, m: int, dvx: float, dvy: float) -> None:
    """Change a mode's velocity, and its position by as much as an error in one implies."""
    modes = track.modes
    lever_s = modes[m, PV] / max(modes[m, VV], MIN_SPEED_VARIANCE)
    for axis, change in enumerate((dvx, dvy)):
        modes[m, VX + axis] += change
        modes[m, PX + axis] += lever_s * change


@leaf
def lean(track: Record, slope_x: float, slope_y: float) -> None:
    """Bayes' rule for evidence whose log likelihood rises by these slopes, per metre."""
    modes = track.modes
    for m in range(MODES):
        for axis, slope in enumerate((slope_x, slope_y)):
            modes[m, PX + axis] += modes[m, PP] * slope
            modes[m, VX + axis] += modes[m, PV] * slope
    _summarise(track)


@leaf
def chance_within(track: Record, radius: float) -> float:
    """Roughly, the chance that the person is within `radius` of the track's position."""
    modes, total = track.modes, 0.0
    for m in range(MODES):
        offset = (modes[m, PX] - track.x) ** 2 + (modes[m, PY] - track.y) ** 2
        total -= track.weights[m] * math.expm1(-radius * radius / (2.0 * modes[m, PP] + offset))
    return total


@leaf
def position_covariance(track: Record) -> tuple[float, float, float]:
    """xx, xy and yy. Doubt between walking on and stopping stretches it along the path."""
    modes = track.modes
    xx = xy = yy = 0.0
    for m in range(MODES):
        x, y, weight = modes[m, PX] - track.x, modes[m, PY] - track.y, track.weights[m]
        xx += weight * (modes[m, PP] + x * x)
        xy += weight * x * y
        yy += weight * (modes[m, PP] + y * y)
    return xx, xy, yy
