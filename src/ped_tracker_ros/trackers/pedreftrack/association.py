"""PedRefTrack's association: candidates by distance, then one pass on IoU and one on distance."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import FORBIDDEN, UNMATCHED, assign
from ped_tracker_ros.core.boxes import X, Y, Z
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import leaf, subkernel
from ped_tracker_ros.core.overlap import footprint_iou, footprint_of
from ped_tracker_ros.trackers.pedreftrack.state import (
    GATE_CHI_SQUARED,
    MAX_CANDIDATES,
    MEASUREMENT_VARIANCE,
    STALENESS_CAP_S,
    STALENESS_PER_S,
    UNMATCHED_COST,
)
from ped_tracker_ros.trackers.storage import boxes_of


@subkernel
def staleness(track: Record, t: float) -> float:
    return float(STALENESS_PER_S * min(t - track.last_match, STALENESS_CAP_S))


@subkernel
def rows_of_pairs(starts: Ints) -> Ints:
    """Flat loops over pairs are several times faster here than loops over each row's few."""
    rows = np.zeros(starts[-1] + 1, np.int64)
    for row in range(1, len(starts) - 1):
        rows[starts[row]] += 1
    for pair in range(1, len(rows)):
        rows[pair] += rows[pair - 1]
    return rows


@leaf
def keep_nearest(starts: Ints, distances: Floats, allowed: Bools) -> None:
    """Allow only the nearest of each track's candidates."""
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        if end - first <= MAX_CANDIDATES:
            continue
        for pair in range(first, end):
            nearer, other = 0, first
            while allowed[pair] and other < end:
                nearer += allowed[other] and (distances[other], other) < (distances[pair], pair)
                allowed[pair], other = nearer < MAX_CANDIDATES, other + 1


@subkernel
def passes_z_gate(track_z: float, detection_z: float, settings: Record) -> bool:
    return bool((settings.z_gate_m <= 0.0) | (abs(track_z - detection_z) <= settings.z_gate_m))


@subkernel
def two_pass_assignment(
    boxes: Floats,
    penalties: Floats,
    detections: Floats,
    rows: Ints,
    columns: Ints,
    allowed: Bools,
    matches: Ints,
    taken: Bools,
    settings: Record,
) -> None:
    """Enter in `matches` and `taken` the allowed pairs that win on IoU, then on distance."""
    lists, costs = np.empty((3, len(columns) + 1), np.int64), np.empty(len(columns))
    starts, open_rows, open_columns = lists[0], lists[1], lists[2]
    for by_iou in (True, False):
        count = 0
        for pair in range(len(columns)):
            open_rows[count], open_columns[count] = row, column = rows[pair], columns[pair]
            count += allowed[pair] & (matches[row] == UNMATCHED) & (not taken[column])
        if count == 0:
            return
        height, previous = 0, UNMATCHED
        for pair in range(count):
            row, column = open_rows[pair], open_columns[pair]
            starts[height] = pair
            height, previous = height + (row != previous), row
            if by_iou:
                iou = footprint_iou(footprint_of(boxes, row), footprint_of(detections, column))
                cost = 1.0 - iou if iou >= settings.assoc_iou_first_pass_thr else FORBIDDEN
            else:
                dx, dy = (
                    boxes[row, X] - detections[column, X],
                    boxes[row, Y] - detections[column, Y],
                )
                cost = math.sqrt(dx * dx + dy * dy)
            costs[pair] = cost + penalties[row]
        starts[height] = count
        for pair in assign(starts[: height + 1], open_columns, costs, len(taken), UNMATCHED_COST):
            if pair != UNMATCHED:
                matches[open_rows[pair]], taken[open_columns[pair]] = open_columns[pair], True


@subkernel
def associate(
    tracks: Records, detections: Floats, taken: Bools, t: float, settings: Record
) -> Ints:
    """Each track's detection or UNMATCHED. Confirmed tracks choose before tentative ones."""
    matches = np.empty(len(tracks), np.int64)
    if len(tracks) == 0:
        return matches
    boxes, penalties = boxes_of(tracks), np.empty(len(tracks))
    for row in range(len(tracks)):
        penalties[row] = staleness(tracks[row], t) * (not tracks[row].confirmed)
        matches[row] = UNMATCHED
    starts, columns, distances = near_pairs(boxes, detections, settings.kf_max_gate_m)
    rows, allowed = rows_of_pairs(starts), np.empty(len(columns), np.bool_)
    for confirmed in (True, False):
        for pair in range(len(columns)):
            track, column = tracks[rows[pair]], columns[pair]
            spread = math.sqrt(GATE_CHI_SQUARED * (track.pp + MEASUREMENT_VARIANCE))
            allowed[pair] = (
                (track.confirmed == confirmed)
                & (not taken[column])
                & (distances[pair] <= max(settings.dist_gate_m, spread))
                & passes_z_gate(boxes[rows[pair], Z], detections[column, Z], settings)
            )
        keep_nearest(starts, distances, allowed)
        two_pass_assignment(
            boxes, penalties, detections, rows, columns, allowed, matches, taken, settings
        )
    return matches
