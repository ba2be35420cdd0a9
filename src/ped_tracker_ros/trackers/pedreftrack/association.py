"""PedRefTrack's association: candidates by distance, then one pass on IoU and one on distance."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import FORBIDDEN, UNMATCHED, assign
from ped_tracker_ros.core.boxes import X, Y, Z
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.core.overlap import footprint_iou, footprint_of
from ped_tracker_ros.trackers.pedreftrack.state import (
    GATE_CHI_SQUARED,
    MAX_CANDIDATES,
    MEASUREMENT_VARIANCE,
    STALENESS_CAP_S,
    STALENESS_PER_S,
    UNMATCHED_COST,
)


@subkernel
def write_box(track: Record, boxes: Floats, row: int) -> None:
    boxes[row, 0], boxes[row, 1], boxes[row, 2] = track.x, track.y, track.bottom + track.h / 2.0
    boxes[row, 3], boxes[row, 4], boxes[row, 5] = track.l, track.w, track.h
    boxes[row, 6] = track.yaw


@subkernel
def boxes_of(tracks: Records) -> Floats:
    boxes = np.empty((len(tracks), 7))
    for row in range(len(tracks)):
        write_box(tracks[row], boxes, row)
    return boxes


@subkernel
def staleness(track: Record, t: float) -> float:
    return float(STALENESS_PER_S * min(t - track.last_match, STALENESS_CAP_S))


@subkernel
def keep_nearest(distances: Floats, first: int, end: int) -> None:
    """Forbid all but the nearest of one track's candidates."""
    if end - first <= MAX_CANDIDATES:
        return
    for pair in range(first, end):
        nearer = 0
        for other in range(first, end):
            nearer += (distances[other], other) < (distances[pair], pair)
            if nearer == MAX_CANDIDATES:
                distances[pair] = FORBIDDEN
                break


@subkernel
def fails_z_gate(track_z: float, detection_z: float, settings: Record) -> bool:
    return bool(0.0 < settings.z_gate_m < abs(track_z - detection_z))


@subkernel
def two_pass_assignment(
    boxes: Floats,
    penalties: Floats,
    detections: Floats,
    starts: Ints,
    columns: Ints,
    gated: Floats,
    taken: Bools,
    settings: Record,
) -> Ints:
    """Each box's detection or UNMATCHED, among the pairs that `gated` does not forbid."""
    costs = np.empty(len(columns))
    for row in range(len(boxes)):
        for pair in range(starts[row], starts[row + 1]):
            costs[pair] = FORBIDDEN
            if gated[pair] != FORBIDDEN:
                iou = footprint_iou(
                    footprint_of(boxes, row), footprint_of(detections, columns[pair])
                )
                if iou >= settings.assoc_iou_first_pass_thr:
                    costs[pair] = 1.0 - iou + penalties[row]
    chosen = assign(starts, columns, costs, len(detections), UNMATCHED_COST)
    for pair in chosen:
        if pair != UNMATCHED:
            taken[columns[pair]] = True

    for row in range(len(boxes)):
        for pair in range(starts[row], starts[row + 1]):
            column = columns[pair]
            costs[pair] = FORBIDDEN
            if chosen[row] == UNMATCHED and gated[pair] != FORBIDDEN and not taken[column]:
                dx, dy = (
                    boxes[row, X] - detections[column, X],
                    boxes[row, Y] - detections[column, Y],
                )
                costs[pair] = math.hypot(dx, dy) + penalties[row]
    second = assign(starts, columns, costs, len(detections), UNMATCHED_COST)
    for row in range(len(boxes)):
        pair = max(chosen[row], second[row])
        if pair != UNMATCHED:
            chosen[row] = columns[pair]
            taken[columns[pair]] = True
    return chosen


@subkernel
def associate(
    tracks: Records, detections: Floats, taken: Bools, t: float, settings: Record
) -> Ints:
    """Each track's detection or UNMATCHED. Confirmed tracks choose before tentative ones."""
    boxes = boxes_of(tracks)
    starts, columns, distances = near_pairs(boxes, detections, settings.kf_max_gate_m)
    gated, penalties = np.empty(len(columns)), np.empty(len(tracks))
    matches = np.empty(len(tracks), np.int64)
    for confirmed in (True, False):
        for row in range(len(tracks)):
            track = tracks[row]
            penalties[row] = 0.0 if track.confirmed else staleness(track, t)
            spread = math.sqrt(GATE_CHI_SQUARED * (track.pp + MEASUREMENT_VARIANCE))
            gate = max(settings.dist_gate_m, spread)
            for pair in range(starts[row], starts[row + 1]):
                allowed = (
                    track.confirmed == confirmed
                    and distances[pair] <= gate
                    and not taken[columns[pair]]
                    and not fails_z_gate(boxes[row, Z], detections[columns[pair], Z], settings)
                )
                gated[pair] = distances[pair] if allowed else FORBIDDEN
            keep_nearest(gated, starts[row], starts[row + 1])
        chosen = two_pass_assignment(
            boxes, penalties, detections, starts, columns, gated, taken, settings
        )
        for row in range(len(tracks)):
            if tracks[row].confirmed == confirmed:
                matches[row] = chosen[row]
    return matches
