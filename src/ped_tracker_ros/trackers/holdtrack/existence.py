"""Whether a track is a person rather than a ghost, and whether that person is still there."""

import math

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.trackers.holdtrack.detector import (
    MEAN,
    USUAL_BIRTH_SHARE,
    USUAL_WEAK_SHARE,
    WALKING_M_S,
)
from ped_tracker_ros.trackers.holdtrack.state import (
    GAP_CLASSES,
    GAP_EDGES_S,
    IN_VIEW,
    SIGHTS,
    STANDING,
)

VELOCITY_SETTLES_S = 0.5


@subkernel
def _genuine(track: Record) -> float:
    return 1.0 / (1.0 + math.exp(-track.evidence))


@subkernel
def existence(track: Record) -> float:
    return float(track.present * _genuine(track))


@subkernel
def walking(track: Record) -> float:
    """From 0 to 1: how surely the track moves, which ghosts seldom do."""
    pace = min(1.0, (track.vx**2 + track.vy**2) / WALKING_M_S**2)
    settled = min(1.0, track.seen_s / VELOCITY_SETTLES_S)
    return float((1.0 - track.weights[STANDING]) * pace * settled)


@subkernel
def detector_credit(detector: Record, settings: Record) -> tuple[float, float]:
    """Log odds for a new and an old track. Clutter lowers them; low scores on people raise them."""
    weak = math.log((detector.weak_share[MEAN] + 0.02) / (USUAL_WEAK_SHARE + 0.02))
    clutter = math.log((detector.birth_share[MEAN] + 0.005) / (USUAL_BIRTH_SHARE + 0.005))
    return (
        math.log(settings.birth_odds) + settings.weak_gain * weak - settings.clutter_gain * clutter,
        math.log(settings.hit_odds)
        + settings.weak_hit_gain * weak
        - settings.clutter_hit_gain * clutter,
    )


@subkernel
def _close_gap(track: Record) -> None:
    if track.streak == 0:
        for gap in range(GAP_CLASSES):
            for sight in range(SIGHTS):
                track.misses[gap, sight] = 0.0
    track.streak += 1
    track.present, track.gap_s = 1.0, 0.0


@subkernel
def start_existence(
    track: Record, strength: float, shade: float, credit: float, settings: Record
) -> None:
    """A low score counts for less against someone who is partly hidden."""
    track.evidence = credit + settings.birth_gain * strength + settings.shade_gain * shade
    track.streak, track.seen_s, track.proven, track.out_of_view = 0, 0.0, False, False
    _close_gap(track)


@subkernel
def predict_existence(track: Record, dt: float, chances: Floats, settings: Record) -> None:
    track.gap_class = 0
    for edge in GAP_EDGES_S:
        track.gap_class += track.gap_s > edge
    track.chance = chances[track.gap_class, track.sight]
    track.gap_s += dt
    leave_rate = settings.hidden_leave_rate if track.gap_class else settings.leave_rate
    leave_rate += settings.ghost_leave_rate * (1.0 - _genuine(track))
    track.present *= math.exp(-dt * leave_rate)


@subkernel
def count_hit(track: Record, strength: float, dt: float, credit: float, settings: Record) -> None:
    """Evidence moves towards a level rather than adding up: a ghost that lasts is still a ghost."""
    track.seen_s += dt
    level = credit + settings.hit_gain * strength + settings.walk_gain * walking(track)
    track.evidence -= math.expm1(-dt / settings.evidence_s) * (level - track.evidence)
    track.proven |= track.evidence > settings.proven
    _close_gap(track)


@subkernel
def count_miss(track: Record, dt: float, settings: Record) -> None:
    """Bayes' rule: a miss says little about someone who was unlikely to be detected."""
    track.streak = 0
    track.misses[track.gap_class, track.sight] += 1.0
    track.present *= (1.0 - track.chance) / (1.0 - track.present * track.chance)
    if track.sight == IN_VIEW:
        track.evidence -= settings.miss_gain * dt
