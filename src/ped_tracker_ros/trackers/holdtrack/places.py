"""Where people are found: the ground that they walk on, and their range from the sensor."""

import math

from ped_tracker_ros.core.arrays import Record, Records
from ped_tracker_ros.core.jit import leaf
from ped_tracker_ros.trackers.holdtrack.detector import MEAN, TRUSTED_EVIDENCE, WEIGHT, learn_mean
from ped_tracker_ros.trackers.holdtrack.state import GROUND_CELLS

CELL_M = 0.75
MOVES_MEMORY, RANGE_MEMORY = 330.0, 5000.0
EXIT_CHANCE = 0.1  # of leaving at the edge of ground that is fully explored
MIN_EXPLORING = 0.01
STEADY_STREAK, MIN_RANGE_SAMPLES = 3, 30
MIN_RANGE_DEVIATION_M = 2.0
FAR_DEVIATIONS, FULLY_FAR_AFTER = 3.15, 1.5


@leaf
def _cell(track: Record, scene: Record) -> int:
    """The grid wraps around, so its size is fixed; after a long drive it all counts as trodden."""
    x = math.floor((track.x - scene.origin_x) / CELL_M + 0.5)
    y = math.floor((track.y - scene.origin_y) / CELL_M + 0.5)
    return int((x % GROUND_CELLS) * GROUND_CELLS + y % GROUND_CELLS)


@leaf
def _step_off_trodden_ground(track: Record, trodden_share: float, settings: Record) -> None:
    """Someone unseen has probably left, unless those who are seen often break new ground too."""
    stays = track.present * (1.0 - EXIT_CHANCE * trodden_share)
    explores = stays * (1.0 - trodden_share + MIN_EXPLORING) ** settings.exit_weight
    track.present = explores / (explores + 1.0 - stays)


@leaf
def visit_places(tracks: Records, scene: Record, settings: Record) -> None:
    """Learn from the people who are seen, and doubt unseen ones who go where nobody has been."""
    for row in range(len(tracks)):
        track = tracks[row]
        steady = track.streak >= STEADY_STREAK and track.evidence > TRUSTED_EVIDENCE
        if steady and not math.isnan(scene.x):
            squared = (track.x - scene.x) ** 2 + (track.y - scene.y) ** 2
            learn_mean(scene.range, math.sqrt(squared), RANGE_MEMORY)
            learn_mean(scene.squared_range, squared, RANGE_MEMORY)
        cell = _cell(track, scene)
        if cell != track.cell:
            track.cell = cell
            if track.streak > 0:
                learn_mean(scene.trodden_share, float(scene.trodden[cell]), MOVES_MEMORY)
                scene.trodden[cell] = 1
            elif not scene.trodden[cell] and settings.exit_weight > 0.0:
                _step_off_trodden_ground(track, scene.trodden_share[MEAN], settings)


@leaf
def range_doubt(scene: Record, x: float, y: float, settings: Record) -> float:
    """Log odds against a detection far beyond the range at which people are steadily detected."""
    if math.isnan(scene.x) or scene.range[WEIGHT] < MIN_RANGE_SAMPLES:
        return 0.0
    variance = scene.squared_range[MEAN] - scene.range[MEAN] ** 2 + MIN_RANGE_DEVIATION_M**2
    beyond = math.sqrt((x - scene.x) ** 2 + (y - scene.y) ** 2) - scene.range[MEAN]
    excess = beyond / math.sqrt(max(variance, MIN_RANGE_DEVIATION_M**2)) - FAR_DEVIATIONS
    return float(settings.range_weight * min(max(excess, 0.0), FULLY_FAR_AFTER))
