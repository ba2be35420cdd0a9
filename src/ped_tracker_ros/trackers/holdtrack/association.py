"""Tracks among their neighbours: which detection is whose, and who walks with whom."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import FORBIDDEN, UNMATCHED, assign
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.trackers.holdtrack.detector import clutter, position_noise
from ped_tracker_ros.trackers.holdtrack.existence import existence
from ped_tracker_ros.trackers.holdtrack.motion import likelihood
from ped_tracker_ros.trackers.holdtrack.shape import shape_mismatch
from ped_tracker_ros.trackers.holdtrack.state import MODES, STANDING, VX, VY, WALKING

GATE_M, GATE_M_S, MAX_GATE_M = 1.5, 2.0, 4.0
MIN_ODDS = 0.3  # a likely shape makes up for no less
COMPANION_M, COMPANION_M_S = 0.8, 0.3  # how near in place and in velocity
COMPANION_EXISTENCE = 0.5


@subkernel
def _centres(tracks: Records) -> Floats:
    centres = np.empty((len(tracks), 2))
    for row in range(len(tracks)):
        centres[row, X], centres[row, Y] = tracks[row].x, tracks[row].y
    return centres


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
    starts, columns, costs = near_pairs(_centres(tracks), detections, gate)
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
    matches = assign(starts, columns, costs, len(detections), 0.0)
    for row, pair in enumerate(matches):
        if pair != UNMATCHED:
            matches[row] = columns[pair]
    return matches


@subkernel
def follow_companions(tracks: Records, dt: float, settings: Record) -> None:
    """Draw an unseen person's velocity towards that of people seen walking alongside."""
    places, rows = np.empty((2, len(tracks), 2)), np.empty((2, len(tracks)), np.int64)
    counts = np.zeros(2, np.int64)
    for row in range(len(tracks)):
        track = tracks[row]
        seen = int(track.streak > 0)
        if not seen or existence(track) > COMPANION_EXISTENCE:
            slot = counts[seen]
            places[seen, slot, X], places[seen, slot, Y], rows[seen, slot] = track.x, track.y, row
            counts[seen] += 1
    starts, columns, _ = near_pairs(places[0][: counts[0]], places[1][: counts[1]], COMPANION_M)
    share = -math.expm1(-dt * settings.companion_rate)
    for slot in range(counts[0]):
        track = tracks[rows[0, slot]]
        total = pull_x = pull_y = 0.0
        for pair in range(starts[slot], starts[slot + 1]):
            other = tracks[rows[1, columns[pair]]]
            vx, vy = other.vx - track.vx, other.vy - track.vy
            alike = math.exp(-(vx * vx + vy * vy) / (2.0 * COMPANION_M_S**2))
            weight = alike * (1.0 - other.weights[STANDING])
            total, pull_x, pull_y = total + weight, pull_x + weight * vx, pull_y + weight * vy
        for m in range(WALKING, MODES):
            track.modes[m, VX] += share * pull_x / max(total, 1.0)
            track.modes[m, VY] += share * pull_y / max(total, 1.0)
