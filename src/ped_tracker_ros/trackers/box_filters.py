"""The baselines' Kalman filters, as steps on one row of `box_tracks.TRACK`."""

import math

from ped_tracker_ros.core.acceleration import correct_accelerating, predict_accelerating
from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.boxes import YAW, H, L, W, X, Y, Z, wrap_angle
from ped_tracker_ros.core.filters import correct_covariance, predict_covariance
from ped_tracker_ros.core.jit import subkernel


@subkernel
def predict_velocity(track: Record, dt: float) -> None:
    """Move at constant velocity. The process noise is `add_noise`'s."""
    track.x += dt * track.vx
    track.y += dt * track.vy
    track.z += dt * track.vz
    covariance = (track.pp, track.pv, track.vv)
    track.pp, track.pv, track.vv = predict_covariance(covariance, dt, (0.0, 0.0, 0.0))


@subkernel
def add_noise(track: Record, position: float, velocity: float, shape: float) -> None:
    track.pp += position
    track.vv += velocity
    track.shape_variance += shape


@subkernel
def _move(track: Record, dx: float, dy: float, dz: float, gain: float, rate_gain: float) -> None:
    track.x += gain * dx
    track.y += gain * dy
    track.z += gain * dz
    track.vx += rate_gain * dx
    track.vy += rate_gain * dy
    track.vz += rate_gain * dz


@subkernel
def correct_velocity(track: Record, dx: float, dy: float, dz: float, noise: float) -> None:
    """Update a constant-velocity filter with the residual of its position."""
    position_gain, velocity_gain, (track.pp, track.pv, track.vv) = correct_covariance(
        (track.pp, track.pv, track.vv), noise
    )
    _move(track, dx, dy, dz, position_gain, velocity_gain)


@subkernel
def predict_acceleration(track: Record, dt: float, reach: float, noise: float) -> None:
    """Move at constant acceleration, of which a unit adds `reach` to the position."""
    track.x += dt * track.vx + reach * track.ax
    track.y += dt * track.vy + reach * track.ay
    track.z += dt * track.vz + reach * track.az
    track.vx += dt * track.ax
    track.vy += dt * track.ay
    track.vz += dt * track.az
    track.pp, track.pv, track.vv, track.pa, track.va, track.aa = predict_accelerating(
        (track.pp, track.pv, track.vv, track.pa, track.va, track.aa), dt, reach, noise
    )


@subkernel
def correct_acceleration(track: Record, dx: float, dy: float, dz: float, noise: float) -> None:
    """Update a constant-acceleration filter with the residual of its position."""
    position_gain, velocity_gain, acceleration_gain, covariance = correct_accelerating(
        (track.pp, track.pv, track.vv, track.pa, track.va, track.aa), noise
    )
    track.pp, track.pv, track.vv, track.pa, track.va, track.aa = covariance
    _move(track, dx, dy, dz, position_gain, velocity_gain)
    track.ax += acceleration_gain * dx
    track.ay += acceleration_gain * dy
    track.az += acceleration_gain * dz


@subkernel
def correct_shape_variance(track: Record, noise: float) -> float:
    """Returns the gain of the entries that have no velocity."""
    gain = track.shape_variance / (track.shape_variance + noise)
    track.shape_variance *= 1.0 - gain
    return float(gain)


@subkernel
def correct_size(track: Record, detections: Floats, row: int, gain: float) -> None:
    track.l += gain * (detections[row, L] - track.l)
    track.w += gain * (detections[row, W] - track.w)
    track.h += gain * (detections[row, H] - track.h)


@subkernel
def correct_yaw(track: Record, yaw: float, gain: float) -> None:
    track.yaw = wrap_angle(track.yaw + gain * wrap_angle(yaw - track.yaw))


@subkernel
def correct_box(track: Record, detections: Floats, row: int, noise: float, anchor: float) -> None:
    """Update a constant-velocity filter on all seven box values.

    The filtered z is `anchor` heights below the centre: 0 for the centre, ½ for the bottom.
    """
    dx, dy = detections[row, X] - track.x, detections[row, Y] - track.y
    track.z -= anchor * track.h
    dz = detections[row, Z] - anchor * detections[row, H] - track.z
    correct_velocity(track, dx, dy, dz, noise)
    gain = correct_shape_variance(track, noise)
    correct_size(track, detections, row, gain)
    track.z += anchor * track.h
    # A box is the same after half a turn, so a detector may give either.
    if abs(wrap_angle(detections[row, YAW] - track.yaw)) > math.pi / 2.0:
        track.yaw += math.pi
    correct_yaw(track, detections[row, YAW], gain)
