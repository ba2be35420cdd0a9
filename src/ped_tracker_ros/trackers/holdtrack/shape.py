"""A track's size, height above ground and yaw: filtered, and used to tell people apart."""

import math

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.boxes import YAW, H, L, W, X, Y, Z, wrap_angle
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.limits import MAX_BOX_SIZE_M
from ped_tracker_ros.trackers.holdtrack.detector import MEAN, shape_of
from ped_tracker_ros.trackers.holdtrack.state import (
    AXIS,
    BOTTOM,
    HEIGHT,
    LENGTH,
    MODES,
    SHAPE_SIZE,
    VV,
    VX,
    VY,
    WALKING,
    WIDTH,
)

UNKNOWN_VARIANCE = 1e12
# Errors of shape last for several frames, so a detection tells less than its jitter suggests.
ERROR_TO_JITTER = 2.0
MIN_SHAPE_VARIANCE = 0.02**2
MAX_SHAPE_SURPRISE = 9.0
SPREAD_MARGIN = 1.4
MAX_GROWTH = 0.25
BOTTOM_NOISE, YAW_NOISE = 0.015, 0.35  # m and rad per √s
BOX_FOLLOWS_PATH, PATH_FOLLOWS_BOX = 7.7, 2.4
# How far a walker's box and path differ: by a sway in m/s, and by an angle in radians.
SWAY_VARIANCE, ANGLE_VARIANCE = 0.015, 0.04


@subkernel
def forget_shape(track: Record) -> None:
    for part in range(SHAPE_SIZE):
        track.shape[part], track.shape_variance[part] = 0.0, UNKNOWN_VARIANCE
    track.axis_cos, track.axis_sin, track.axis_variance = 0.0, 0.0, UNKNOWN_VARIANCE


@subkernel
def predict_shape(track: Record, dt: float, odometry_variance: float, settings: Record) -> None:
    for part in (LENGTH, WIDTH, HEIGHT):
        track.shape_variance[part] += settings.size_noise**2 * dt
    track.shape_variance[BOTTOM] += BOTTOM_NOISE**2 * dt + odometry_variance
    track.axis_variance += YAW_NOISE**2 * dt


@subkernel
def _gain(variance: float, jitter: float) -> tuple[float, float]:
    """A scalar Kalman gain, and the variance after it."""
    noise = (ERROR_TO_JITTER * jitter) ** 2
    gain = variance / (variance + noise)
    return gain, gain * noise


@subkernel
def correct_shape(track: Record, box: Floats, detector: Record) -> None:
    for part, value in enumerate(shape_of(box)):
        gain, variance = _gain(track.shape_variance[part], detector.jitter[part, MEAN])
        track.shape[part] += gain * (value - track.shape[part])
        track.shape_variance[part] = variance
    gain, track.axis_variance = _gain(track.axis_variance, detector.jitter[AXIS, MEAN])
    yaw = wrap_angle(box[YAW])
    track.axis_cos += gain * (math.cos(2.0 * yaw) - track.axis_cos)
    track.axis_sin += gain * (math.sin(2.0 * yaw) - track.axis_sin)


@subkernel
def shape_mismatch(track: Record, box: Floats, detector: Record) -> float:
    """Minus the log likelihood of the box's shape; 0 for a usual match."""
    total = 0.0
    for part, value in enumerate(shape_of(box)):
        variance = SPREAD_MARGIN * detector.spread[part, MEAN] ** 2 + MIN_SHAPE_VARIANCE
        surprise = (value - track.shape[part]) ** 2 / (variance + track.shape_variance[part])
        total += min(surprise, MAX_SHAPE_SURPRISE) - 1.0
    return total / 2.0


@subkernel
def _heading_trust(detector: Record, settings: Record) -> float:
    """0 for a detector whose boxes do not point the way that people walk."""
    return float(settings.heading_weight * max(detector.alignment[MEAN], 0.0))


@subkernel
def steer_along_box(track: Record, detector: Record, settings: Record) -> None:
    """Turn an uncertain velocity towards the box's axis."""
    yaw, modes = 0.5 * math.atan2(track.axis_sin, track.axis_cos), track.modes
    left_x, left_y = -math.sin(yaw), math.cos(yaw)
    for m in range(WALKING, MODES):
        vx, vy = modes[m, VX], modes[m, VY]
        doubt = PATH_FOLLOWS_BOX * _heading_trust(detector, settings) * modes[m, VV]
        slack = SWAY_VARIANCE + (ANGLE_VARIANCE + track.axis_variance) * (vx * vx + vy * vy)
        sideways = (vx * left_x + vy * left_y) * doubt / (doubt + slack)
        modes[m, VX] -= sideways * left_x
        modes[m, VY] -= sideways * left_y


@subkernel
def write_box(track: Record, box: Floats, detector: Record, settings: Record) -> None:
    """Yaw blends the detected axis with the walking direction, each by how well it is known."""
    vx, vy, shape = track.vx, track.vy, track.shape
    slack = SWAY_VARIANCE + track.modes[WALKING, VV] + ANGLE_VARIANCE * (vx * vx + vy * vy)
    weight = BOX_FOLLOWS_PATH * _heading_trust(detector, settings) * track.axis_variance / slack
    cos, sin = track.axis_cos + weight * (vx * vx - vy * vy), track.axis_sin + weight * 2 * vx * vy
    box[X], box[Y], box[Z] = track.x, track.y, shape[BOTTOM] + shape[HEIGHT] / 2.0
    # The footprint covers what is in doubt: squarer for an unsure yaw, larger for an unsure place.
    squaring = (1.0 - min(1.0, math.hypot(cos, sin))) * (shape[LENGTH] - shape[WIDTH]) / 2.0
    growth = 1.0 + min(settings.box_growth * math.sqrt(track.variance), MAX_GROWTH)
    box[L] = min(growth * (shape[LENGTH] - squaring), MAX_BOX_SIZE_M)
    box[W] = min(growth * (shape[WIDTH] + squaring), MAX_BOX_SIZE_M)
    box[H] = shape[HEIGHT]
    box[YAW] = 0.5 * math.atan2(sin, cos)
