"""Which detection is whose."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import FORBIDDEN, assign, chosen_columns
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.trackers.holdtrack.detector import clutter, position_noise
from ped_tracker_ros.trackers.holdtrack.motion import likelihood
from ped_tracker_ros.trackers.holdtrack.shape import shape_mismatch
from ped_tracker_ros.trackers.storage import centres_of

GATE_M, GATE_M_S, MAX_GATE_M = 1.5, 2.0, 4.0
MIN_ODDS = 0.15  # a likely shape makes up for no less


@subkernel
def associate(
    tracks: Records,
    detections: Floats,
    strengths: Floats,
    dt: float,
    detector: Record,
    settings: Record,
) -> Ints:
    """Each track's detection, or UNMATCHED.

    A pair's odds are against the track being missed and the detection being something new.
    """
    gate = min(GATE_M + GATE_M_S * dt, MAX_GATE_M)
    starts, columns, costs = near_pairs(centres_of(tracks), detections, gate)
    noises = np.empty(len(detections))
    for column, strength in enumerate(strengths):
        noises[column] = position_noise(detector, strength)
    births = settings.birth_density * clutter(detector)
    for row in range(len(tracks)):
        track = tracks[row]
        detected = track.present * track.chance
        prior = detected / (1.0 - detected) / births
        for pair in range(starts[row], starts[row + 1]):
            column = columns[pair]
            odds = prior * likelihood(
                track, detections[column, X], detections[column, Y], noises[column]
            )
            costs[pair] = FORBIDDEN
            if odds > MIN_ODDS:
                mismatch = shape_mismatch(track, detections[column], detector)
                costs[pair] = settings.shape_weight * mismatch - math.log(odds)
    return chosen_columns(assign(starts, columns, costs, len(detections), 0.0), columns)
