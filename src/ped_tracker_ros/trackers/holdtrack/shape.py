"""A track's size, height above ground and yaw: filtered, and used to tell people apart."""

import math

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.boxes import YAW, H, L, W, X, Y, Z, wrap_angle
from ped_tracker_ros.core.jit import leaf
from ped_tracker_ros.limits import MAX_BOX_SIZE_M
from ped_tracker_ros.trackers.holdtrack.detector import MEAN, WEIGHT, shape_of
from ped_tracker_ros.trackers.holdtrack.motion import revise_velocity
from ped_tracker_ros.trackers.holdtrack.state import (
    AXIS,
    BOTTOM,
    HEIGHT,
    LENGTH,
    MODES,
    VV,
    VX,
    VY,
    WALKING,
    WIDTH,
)

UNKNOWN_VARIANCE = 1e12
MAX_SPREAD_TO_JITTER = 2.0  # or a filter that lags would take its lag for noise, and lag more
AXIS_ERROR_TO_JITTER = 1.9
MIN_SHAPE_VARIANCE = 0.02**2
MAX_SHAPE_SURPRISE = 9.0
SPREAD_MARGIN = 1.45
SHAPE_BIAS = 0.3  # for each part, as one person's sizes vary less than everyone's
MAX_GROWTH = 0.25
BOTTOM_NOISE, YAW_NOISE = 0.015, 0.49  # m and rad per √s
BOX_FOLLOWS_PATH = 8.5
# How far the path turns to the box: per second while detected, and once when a gap opens.
STEERING_RATE, STEERING_INTO_GAP = 3.6, 2.6
# How far a walker's box and path differ: by a sway in m/s, and by an angle in radians.
SWAY_VARIANCE, ANGLE_VARIANCE = 0.013, 0.04


@leaf
def _surprise(detector: Record, part: int, error: float, variance: float) -> float:
    """The squared error of a detection's shape, in deviations, from a shape known to `variance`."""
    noise: float = SPREAD_MARGIN * detector.spread[part, MEAN] ** 2 + MIN_SHAPE_VARIANCE
    return min(error * error / (noise + variance), MAX_SHAPE_SURPRISE)


@leaf
def _usual(detector: Record, part: int) -> tuple[float, float]:
    """The mean and the variance over people."""
    known = detector.usual[part, WEIGHT] > 0.0
    return detector.usual[part, MEAN], detector.variety[part, MEAN] if known else UNKNOWN_VARIANCE


@leaf
def start_shape(track: Record, box: Floats, detector: Record) -> None:
    """From the usual shape, unless the box is far from it: a child, or someone a floor up."""
    for part, value in enumerate(shape_of(box)):
        mean, variance = _usual(detector, part)
        unusual = _surprise(detector, part, value - mean, variance) == MAX_SHAPE_SURPRISE
        track.shape[part] = mean
        track.shape_variance[part] = UNKNOWN_VARIANCE if unusual else variance
    track.axis_cos, track.axis_sin, track.axis_variance = 0.0, 0.0, UNKNOWN_VARIANCE
    correct_shape(track, box, detector)


@leaf
def predict_shape(track: Record, dt: float, odometry_variance: float, settings: Record) -> None:
    for part in (LENGTH, WIDTH, HEIGHT):
        track.shape_variance[part] += settings.size_noise**2 * dt
    track.shape_variance[BOTTOM] += BOTTOM_NOISE**2 * dt + odometry_variance
    track.axis_variance += YAW_NOISE**2 * dt


@leaf
def _gain(variance: float, noise: float) -> tuple[float, float]:
    """A scalar Kalman gain, and the variance after it."""
    gain = variance / (variance + noise)
    return gain, gain * noise


@leaf
def _lasting_noise(detector: Record, part: int) -> float:
    """The variance of white noise that tells as little as this detector's lasting errors do.

    That is spread² (1 + r) / (1 − r), where 1 − r = jitter² / spread² gives their correlation.
    """
    jitter: float = detector.jitter[part, MEAN]
    ratio: float = min(max(detector.spread[part, MEAN] / jitter, 1.0), MAX_SPREAD_TO_JITTER) ** 2
    return jitter * jitter * ratio * (2.0 * ratio - 1.0)


@leaf
def correct_shape(track: Record, box: Floats, detector: Record) -> None:
    for part, value in enumerate(shape_of(box)):
        gain, variance = _gain(track.shape_variance[part], _lasting_noise(detector, part))
        track.shape[part] += gain * (value - track.shape[part])
        track.shape_variance[part] = variance
    noise = (AXIS_ERROR_TO_JITTER * detector.jitter[AXIS, MEAN]) ** 2
    gain, track.axis_variance = _gain(track.axis_variance, noise)
    yaw = wrap_angle(box[YAW])
    track.axis_cos += gain * (math.cos(2.0 * yaw) - track.axis_cos)
    track.axis_sin += gain * (math.sin(2.0 * yaw) - track.axis_sin)


@leaf
def shape_mismatch(track: Record, box: Floats, detector: Record) -> float:
    """Minus the log odds that the box has this person's shape, rather than just anyone's."""
    total = 0.0
    for part, value in enumerate(shape_of(box)):
        mean, variance = _usual(detector, part)
        total += _surprise(detector, part, value - track.shape[part], track.shape_variance[part])
        total -= _surprise(detector, part, value - mean, variance) + SHAPE_BIAS
    return total / 2.0


@leaf
def _heading_trust(detector: Record, settings: Record) -> float:
    """0 for a detector whose boxes do not point the way that people walk."""
    return float(settings.heading_weight * max(detector.alignment[MEAN], 0.0))


@leaf
def _steer(track: Record, yaw: float, trust: float) -> None:
    """Turn an uncertain velocity towards an axis."""
    left_x, left_y, modes = -math.sin(yaw), math.cos(yaw), track.modes
    for m in range(WALKING, MODES):
        vx, vy, doubt = modes[m, VX], modes[m, VY], trust * modes[m, VV]
        slack = SWAY_VARIANCE + (ANGLE_VARIANCE + track.axis_variance) * (vx * vx + vy * vy)
        sideways = (vx * left_x + vy * left_y) * doubt / (doubt + slack)
        revise_velocity(track, m, -sideways * left_x, -sideways * left_y)


@leaf
def steer_along_box(
    track: Record, box: Floats, dt: float, detector: Record, settings: Record
) -> None:
    _steer(track, wrap_angle(box[YAW]), STEERING_RATE * dt * _heading_trust(detector, settings))


@leaf
def steer_into_gap(track: Record, detector: Record, settings: Record) -> None:
    yaw = 0.5 * math.atan2(track.axis_sin, track.axis_cos)
    _steer(track, yaw, STEERING_INTO_GAP * _heading_trust(detector, settings))


@leaf
def write_box(track: Record, box: Floats, detector: Record, settings: Record) -> None:
    """Yaw blends the detected axis with the walking direction, each by how well it is known."""
    vx, vy, shape = track.vx, track.vy, track.shape
    slack = SWAY_VARIANCE + track.modes[WALKING, VV] + ANGLE_VARIANCE * (vx * vx + vy * vy)
    weight = BOX_FOLLOWS_PATH * _heading_trust(detector, settings) * track.axis_variance / slack
    cos, sin = track.axis_cos + weight * (vx * vx - vy * vy), track.axis_sin + weight * 2 * vx * vy
    box[X], box[Y], box[Z] = track.x, track.y, shape[BOTTOM] + shape[HEIGHT] / 2.0
    # The footprint covers what is in doubt: squarer for an unsure yaw, larger for an unsure place.
    sureness = math.sqrt(min(1.0, cos * cos + sin * sin))
    squaring = (1.0 - sureness) * (shape[LENGTH] - shape[WIDTH]) / 2.0
    growth = 1.0 + min(settings.box_growth * math.sqrt(track.variance), MAX_GROWTH)
    box[L] = min(growth * (shape[LENGTH] - squaring), MAX_BOX_SIZE_M)
    box[W] = min(growth * (shape[WIDTH] + squaring), MAX_BOX_SIZE_M)
    box[H] = shape[HEIGHT]
    box[YAW] = 0.5 * math.atan2(sin, cos)
