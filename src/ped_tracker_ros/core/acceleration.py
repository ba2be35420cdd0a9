"""Kalman equations for one axis with position, velocity and acceleration; position is measured."""

from typing import TypeAlias

from ped_tracker_ros.core.filters import correct_covariance
from ped_tracker_ros.core.jit import subkernel

# pp, pv, vv as in `filters.Covariance`, then pa, va, aa.
Covariance3: TypeAlias = tuple[float, float, float, float, float, float]


@subkernel
def predict_accelerating(p: Covariance3, dt: float, reach: float, noise: float) -> Covariance3:
    """F P Fᵀ + noise·I with F = [[1, dt, reach], [0, 1, dt], [0, 0, 1]]."""
    pp, pv, vv, pa, va, aa = p
    with_p, with_v = pp + dt * pv + reach * pa, pv + dt * vv + reach * va
    with_a, new_va = pa + dt * va + reach * aa, va + dt * aa
    return (
        with_p + dt * with_v + reach * with_a + noise,
        with_v + dt * with_a,
        vv + dt * (va + new_va) + noise,
        with_a,
        new_va,
        aa + noise,
    )


@subkernel
def correct_accelerating(p: Covariance3, noise: float) -> tuple[float, float, float, Covariance3]:
    """The three gains, and (I − KH) P, for a measurement of variance `noise`."""
    pp, pv, vv, pa, va, aa = p
    acceleration_gain = pa / (pp + noise)
    position_gain, velocity_gain, (pp, pv, vv) = correct_covariance((pp, pv, vv), noise)
    corrected = (
        pp,
        pv,
        vv,
        (1.0 - position_gain) * pa,
        va - velocity_gain * pa,
        aa - acceleration_gain * pa,
    )
    return position_gain, velocity_gain, acceleration_gain, corrected
