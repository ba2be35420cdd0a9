"""HoldTrack's parameters, constants and state."""

from dataclasses import dataclass

import numpy as np

from ped_tracker_ros.parameters import parameter
from ped_tracker_ros.trackers.base import TrackerParameters


def _p(default: float, low: float, high: float) -> float:
    return parameter(default, "", "", minimum=-1e9, tune=(low, high))


@dataclass(frozen=True)
class HoldTrackParameters(TrackerParameters):
    publish_above: float = _p(0.4, 0.1, 0.8)
    tolerance_m: float = _p(0.35, 0.15, 0.8)
    memory_s: float = _p(5.0, 2.0, 10.0)
    q_stand: float = _p(0.03, 0.005, 0.15)
    q_walk: float = _p(0.15, 0.03, 0.5)
    q_turn: float = _p(0.6, 0.2, 2.0)
    turn_tau: float = _p(3.0, 0.5, 30.0)
    stand_s: float = _p(10.0, 2.0, 60.0)
    walk_s: float = _p(6.0, 1.0, 40.0)
    turn_s: float = _p(1.5, 0.3, 6.0)
    stop_share: float = _p(0.3, 0.05, 0.7)
    born_standing: float = _p(0.3, 0.05, 0.7)
    born_speed: float = _p(0.8, 0.4, 1.5)
    drift_ratio: float = _p(1.0, 0.1, 5.0)
    drift_s: float = _p(0.4, 0.1, 1.5)
    noise_gain: float = _p(1.0, 0.4, 2.5)
    noise_power: float = _p(0.35, 0.05, 0.8)
    ego_noise: float = _p(0.01, 0.001, 0.05)
    birth_density: float = _p(0.003, 0.0002, 0.05)
    size_weight: float = _p(0.5, 0.05, 2.0)
    q_size: float = _p(0.01, 0.002, 0.1)
    q_bottom: float = _p(0.03, 0.005, 0.2)
    q_yaw: float = _p(0.3, 0.05, 1.5)
    heading_weight: float = _p(3.0, 0.3, 30.0)
    size_prior: float = _p(0.1, 0.03, 0.4)
    stander_weight: float = _p(0.2, 0.05, 1.0)
    birth_rank: float = _p(0.15, 0.02, 0.5)
    birth_gain: float = _p(1.5, 0.4, 4.0)
    hit_rank: float = _p(0.04, 0.005, 0.3)
    hit_gain: float = _p(6.0, 1.0, 25.0)
    evidence_s: float = _p(1.5, 0.3, 8.0)
    walk_gain: float = _p(6.0, 0.5, 40.0)
    miss_gain: float = _p(1.0, 0.05, 10.0)
    leave_rate: float = _p(0.1, 0.01, 0.6)
    hidden_leave: float = _p(0.1, 0.01, 0.6)
    ghost_leave: float = _p(2.0, 0.2, 20.0)
    body_m: float = _p(0.25, 0.15, 0.45)
    prior_frames: float = _p(50.0, 5.0, 500.0)
    forget_below: float = _p(0.005, 0.0002, 0.05)
    companion_m: float = _p(1.2, 0.7, 2.0)
    companion_gain: float = _p(1.0, 0.1, 8.0)
    companion_dv: float = _p(0.3, 0.1, 0.7)
    overlap_m: float = _p(0.3, 0.1, 0.6)
    overlap_rate: float = _p(2.0, 0.1, 20.0)


STANDING, WALKING, TURNING = range(3)
MODES = 3
# Of one mode: position, velocity and the detector's drifting error, then their covariance, which
# both axes share.
PX, PY, VX, VY, EX, EY, PP, PV, VV, PE, VE, EE = range(12)
MODE_SIZE = 12

GAP_EDGES_S = (0.0, 0.15, 0.5, 1.2)
GAP_CLASSES = len(GAP_EDGES_S) + 1
IN_VIEW, PARTLY_HIDDEN, HIDDEN, VIEW_UNKNOWN = range(4)
VIEWS = 4
SCORE_BINS = 128
# What is measured of a box besides its place.
LENGTH, WIDTH, HEIGHT, BOTTOM = range(4)
YAW_NOISE, PLACE_NOISE = 4, 5

TRACK = np.dtype(
    [
        ("id", np.int64),
        *[(name, np.float64) for name in ("x", "y", "vx", "vy", "variance")],
        ("weights", np.float64, (MODES,)),
        ("modes", np.float64, (MODES, MODE_SIZE)),
        ("shape", np.float64, (4,)),
        ("shape_variance", np.float64, (4,)),
        ("last_shape", np.float64, (4,)),
        *[(name, np.float64) for name in ("axis_cos", "axis_sin", "axis_variance", "last_yaw")],
        *[(name, np.float64) for name in ("last_x", "last_y", "last_vx", "last_vy", "last_dt")],
        *[(name, np.float64) for name in ("evidence", "present", "existence", "gap", "seen_s")],
        *[(name, np.float64) for name in ("born_x", "born_y", "walked", "chance", "rank")],
        ("misses", np.float64, (GAP_CLASSES, VIEWS)),
        ("streak", np.int64),
        ("sight", np.int64),
        ("gap_class", np.int64),
        ("companion", np.int64),
        ("matched", np.bool_),
    ],
    align=True,
)

SCENE = np.dtype(
    [
        ("tracks", np.int64),
        ("born", np.int64),
        ("scores", np.float64, (SCORE_BINS,)),
        ("hits", np.float64, (GAP_CLASSES, VIEWS)),
        ("misses", np.float64, (GAP_CLASSES, VIEWS)),
        ("noise", np.float64, (6,)),
        ("noise_count", np.float64, (6,)),
        ("mean_shape", np.float64, (4,)),
        *[(name, np.float64) for name in ("shape_count", "alignment", "alignment_count")],
        *[(name, np.float64) for name in ("sensor_x", "sensor_y", "sensor_speed")],
    ],
    align=True,
)
