"""Whether a track is a person rather than a ghost, and whether that person is still there."""

import math

from ped_tracker_ros.core.arrays import Floats, Record
from ped_tracker_ros.core.jit import leaf
from ped_tracker_ros.trackers.holdtrack.state import GAP_CLASSES, GAP_EDGES_S, IN_VIEW, SIGHTS

# Log odds of being a person at the median score and the usual clutter: for one detection, and
# for a lasting track. Each falls by its factor times the log of the clutter.
BORN_EVIDENCE, LASTING_EVIDENCE = -1.6, 3.3
BORN_PER_CLUTTER, LASTING_PER_CLUTTER = 0.57, 2.5
BORN_SCORE_SHARE = 0.57  # one score says less than many
EVIDENCE_S = 0.23
MIN_EVIDENCE = -30.0


@leaf
def _genuine(track: Record) -> float:
    return 1.0 / (1.0 + math.exp(-max(track.evidence, MIN_EVIDENCE)))


@leaf
def existence(track: Record) -> float:
    return float(track.present * _genuine(track))


@leaf
def _close_gap(track: Record) -> None:
    if track.streak == 0:
        for gap in range(GAP_CLASSES):
            for sight in range(SIGHTS):
                track.misses[gap, sight] = 0.0
    track.streak += 1
    track.present, track.gap_s = 1.0, 0.0


@leaf
def start_existence(
    track: Record, strength: float, clutter: float, doubt: float, settings: Record
) -> None:
    from_score = BORN_SCORE_SHARE * settings.score_weight * strength
    track.evidence = BORN_EVIDENCE + from_score - BORN_PER_CLUTTER * math.log(clutter) - doubt
    track.streak = 0
    _close_gap(track)


@leaf
def predict_existence(track: Record, dt: float, chances: Floats, settings: Record) -> None:
    track.gap_class = 0
    for edge in GAP_EDGES_S:
        track.gap_class += track.gap_s > edge
    track.chance = chances[track.gap_class, track.sight]
    track.gap_s += dt
    leave_rate = settings.leave_rate + settings.ghost_leave_rate * (1.0 - _genuine(track))
    track.present *= math.exp(-dt * leave_rate)


@leaf
def count_hit(
    track: Record, strength: float, clutter: float, doubt: float, dt: float, settings: Record
) -> None:
    """Evidence moves towards a level rather than adding up: a ghost that lasts is still a ghost."""
    level = LASTING_EVIDENCE + settings.score_weight * strength - doubt
    level -= LASTING_PER_CLUTTER * math.log(clutter)
    track.evidence -= math.expm1(-dt / EVIDENCE_S) * (level - track.evidence)
    _close_gap(track)


@leaf
def count_miss(track: Record, dt: float, settings: Record) -> None:
    """Bayes' rule: a miss says little about someone who was unlikely to be detected."""
    track.streak = 0
    track.misses[track.gap_class, track.sight] += 1.0
    track.present *= (1.0 - track.chance) / (1.0 - track.present * track.chance)
    if track.sight == IN_VIEW:
        track.evidence -= settings.miss_penalty * dt
