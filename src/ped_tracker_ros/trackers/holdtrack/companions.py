"""People who walk together. One who is unseen goes on as the others do."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Record, Records
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import leaf, subkernel
from ped_tracker_ros.trackers.holdtrack.existence import existence
from ped_tracker_ros.trackers.holdtrack.motion import revise_velocity
from ped_tracker_ros.trackers.holdtrack.state import MODES, WALKING
from ped_tracker_ros.trackers.storage import centres_of

# Companions are told by their mean velocity over this long, since the latest may be what is wrong.
PACE_S = 1.45
COMPANION_M, COMPANION_M_S = 1.0, 0.15  # how near in place and in pace
COMPANION_EXISTENCE = 0.5
UNSEEN_COMPANION_WEIGHT = 0.4


@leaf
def update_pace(track: Record, dt: float) -> None:
    track.age_s += dt
    share = dt / min(track.age_s, max(PACE_S, dt))
    track.pace_x += share * (track.vx - track.pace_x)
    track.pace_y += share * (track.vy - track.pace_y)


@leaf
def _companionship(track: Record, other: Record) -> float:
    """From 0 to 1. Someone unseen for longer knows nothing more."""
    if other.id == track.id or other.gap_s > track.gap_s or existence(other) < COMPANION_EXISTENCE:
        return 0.0
    apart = (other.pace_x - track.pace_x) ** 2 + (other.pace_y - track.pace_y) ** 2
    alike = math.exp(-apart / (2.0 * COMPANION_M_S**2))
    return alike if other.streak > 0 else UNSEEN_COMPANION_WEIGHT * alike


@subkernel
def follow_companions(tracks: Records, dt: float, settings: Record) -> None:
    """Draw each unseen person's velocity towards that of the people alongside."""
    places, rows, unseen = np.empty((len(tracks), 2)), np.empty(len(tracks), np.int64), 0
    for row in range(len(tracks)):
        places[unseen, X], places[unseen, Y] = tracks[row].x, tracks[row].y
        rows[unseen] = row
        unseen += tracks[row].streak == 0
    if unseen == 0:
        return
    starts, columns, _ = near_pairs(places[:unseen], centres_of(tracks), COMPANION_M)
    rate = -math.expm1(-dt * settings.companion_rate)
    for slot in range(unseen):
        track = tracks[rows[slot]]
        total = pull_x = pull_y = 0.0
        for pair in range(starts[slot], starts[slot + 1]):
            other = tracks[columns[pair]]
            weight = _companionship(track, other)
            total += weight
            pull_x += weight * (other.vx - track.vx)
            pull_y += weight * (other.vy - track.vy)
        share = rate / max(total, 1.0)
        for m in range(WALKING, MODES):
            revise_velocity(track, m, share * pull_x, share * pull_y)
