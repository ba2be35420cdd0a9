"""HoldTrack's parameters and state."""

from dataclasses import dataclass

import numpy as np

from ped_tracker_ros.parameters import parameter
from ped_tracker_ros.trackers.base import TrackerParameters


def _p(default: float, low: float, high: float) -> float:
    return parameter(default, "", "", minimum=-1e9, tune=(low, high))


@dataclass(frozen=True)
class HoldTrackParameters(TrackerParameters):
    min_existence: float = _p(0.25, 0.08, 0.6)
    min_on_target: float = _p(0.39, 0.15, 0.7)
    target_radius_m: float = _p(0.28, 0.15, 0.6)
    always_publish_after_s: float = parameter(0.5, "", "")
    memory_s: float = _p(6.0, 3.0, 10.0)
    standing_noise: float = _p(0.05, 0.02, 0.15)
    walking_noise: float = _p(0.125, 0.05, 0.4)
    turning_noise: float = _p(0.42, 0.4, 1.5)
    standing_s: float = _p(7.0, 2.0, 60.0)
    walking_s: float = _p(25.0, 4.0, 60.0)
    turning_s: float = _p(1.5, 0.3, 6.0)
    stop_share: float = _p(0.2, 0.05, 0.7)
    born_standing: float = _p(0.3, 0.05, 0.7)
    born_speed: float = _p(0.8, 0.4, 1.5)
    drift_ratio: float = _p(1.7, 0.5, 5.0)
    drift_s: float = _p(0.24, 0.1, 1.0)
    white_ratio: float = _p(0.35, 0.15, 1.5)
    noise_power: float = _p(0.3, 0.05, 0.8)
    odometry_noise: float = _p(0.01, 0.002, 0.05)
    birth_density: float = _p(0.1, 0.01, 0.5)
    shape_weight: float = _p(0.8, 0.2, 2.0)
    spread_gain: float = _p(1.5, 0.5, 3.0)
    size_noise: float = _p(0.008, 0.007, 0.05)
    bottom_noise: float = _p(0.015, 0.012, 0.1)
    yaw_noise: float = _p(0.2, 0.15, 1.0)
    heading_weight: float = _p(10.0, 1.0, 30.0)
    axis_weight: float = _p(1.0, 0.1, 5.0)
    companion_rate: float = _p(3.0, 0.5, 10.0)
    companion_m: float = _p(1.0, 0.7, 2.0)
    companion_m_s: float = _p(0.25, 0.1, 0.7)
    body_radius_m: float = _p(0.25, 0.15, 0.45)
    blind_sector_deg: float = parameter(90.0, "", "")
    learn_detector: bool = parameter(True, "", "")
    any_weight: float = _p(0.02, 0.003, 0.3)
    streak_s: float = _p(0.56, 0.1, 3.0)
    stander_weight: float = _p(0.37, 0.1, 1.0)
    birth_odds: float = _p(2.0, 0.3, 10.0)
    birth_gain: float = _p(1.0, 0.3, 3.0)
    shade_gain: float = _p(1.0, 0.1, 4.0)
    hit_odds: float = _p(40.0, 4.0, 1000.0)
    hit_gain: float = _p(1.3, 0.4, 4.0)
    walk_gain: float = _p(0.7, 0.05, 4.0)
    evidence_s: float = _p(0.5, 0.15, 3.0)
    miss_gain: float = _p(3.0, 0.5, 15.0)
    weak_gain: float = _p(0.7, 0.1, 3.0)
    weak_hit_gain: float = _p(0.7, 0.1, 3.0)
    clutter_gain: float = _p(0.7, 0.05, 3.0)
    clutter_hit_gain: float = _p(0.7, 0.05, 3.0)
    proven: float = _p(2.5, 0.5, 5.0)
    trusted: float = _p(0.7, 0.1, 3.0)
    leave_rate: float = _p(0.05, 0.01, 0.4)
    hidden_leave_rate: float = _p(0.025, 0.005, 0.3)
    ghost_leave_rate: float = _p(0.4, 0.05, 5.0)
    prior_hits: float = _p(400.0, 30.0, 2000.0)
    prior_returns: float = _p(40.0, 2.0, 200.0)
    miss_view: float = _p(0.05, 0.02, 0.2)
    miss_hidden: float = _p(0.5, 0.15, 0.8)
    return_view: float = _p(10.0, 2.0, 25.0)
    return_hidden: float = _p(2.2, 0.5, 8.0)
    return_s: float = _p(0.3, 0.08, 1.5)
    forget_below: float = _p(0.012, 0.001, 0.05)


STANDING, WALKING, TURNING = range(3)
MODES = 3
# Of one motion mode: position, velocity and the detector's drifting error, then their covariance,
# which both axes share.
PX, PY, VX, VY, EX, EY, PP, PV, VV, PE, VE, EE = range(12)
MODE_SIZE = 12

# A box's shape, and then the other things whose noise is learnt.
LENGTH, WIDTH, HEIGHT, BOTTOM, AXIS, PLACE = range(6)
SHAPE_SIZE = 4

IN_VIEW, PARTLY_HIDDEN, HIDDEN, NO_SENSOR = range(4)
SIGHTS = 4
GAP_EDGES_S = (0.0, 0.15, 0.5, 1.2)  # class 0 is no gap; class i begins above edge i - 1
GAP_CLASSES = len(GAP_EDGES_S) + 1
SCORE_BINS = 128
SECTORS = 72

TRACK = np.dtype(
    [
        ("id", np.int64),
        *[(name, np.float64) for name in ("x", "y", "vx", "vy", "variance")],  # over all modes
        ("weights", np.float64, (MODES,)),
        ("modes", np.float64, (MODES, MODE_SIZE)),
        ("shape", np.float64, (SHAPE_SIZE,)),
        ("shape_variance", np.float64, (SHAPE_SIZE,)),
        # Of twice the yaw, as a box is the same after half a turn.
        *[(name, np.float64) for name in ("axis_cos", "axis_sin", "axis_variance")],
        # The last detection, and the move that led to it.
        ("last_shape", np.float64, (SHAPE_SIZE,)),
        *[(f"last_{name}", np.float64) for name in ("yaw", "x", "y", "vx", "vy", "dt")],
        ("evidence", np.float64),  # log odds that this is a person, not a ghost
        ("present", np.float64),  # chance that it has not left
        ("chance", np.float64),  # of a detection in this step, if present
        ("gap_s", np.float64),  # since the last detection
        ("seen_s", np.float64),
        ("streak", np.int64),  # detections in a row
        ("gap_class", np.int64),
        ("sight", np.int64),
        ("misses", np.float64, (GAP_CLASSES, SIGHTS)),  # of the present gap
        ("out_of_view", np.bool_),
        ("proven", np.bool_),
    ],
    align=True,
)

# What has been learnt about the detector.
DETECTOR = np.dtype(
    [
        ("scores", np.float64, (SCORE_BINS,)),
        ("hits", np.float64, (GAP_CLASSES, SIGHTS)),
        ("misses", np.float64, (GAP_CLASSES, SIGHTS)),
        # Running means, each with the weight of what it has averaged.
        ("jitter", np.float64, (PLACE + 1, 2)),  # deviation from frame to frame
        ("spread", np.float64, (SHAPE_SIZE, 2)),  # deviation from a track's shape
        ("alignment", np.float64, (2,)),  # of boxes with the walking direction, from -1 to 1
        ("birth_share", np.float64, (2,)),  # of all detections
        ("weak_share", np.float64, (2,)),  # of low scores, those that are of proven tracks
    ],
    align=True,
)

SCENE = np.dtype(
    [
        ("tracks", np.int64),
        ("born", np.int64),
        # Of the sensor; its heading is the direction in which it moved from the waypoint before.
        *[(name, np.float64) for name in ("x", "y", "speed", "heading", "way_x", "way_y")],
        ("in_view_until", np.int64, (SECTORS,)),  # counted in births
    ],
    align=True,
)
