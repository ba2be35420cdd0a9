"""GT-assisted PedRefTrack: an upper bound in which labels guide prediction and association."""

import math
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import YAW, H, L, W, X, Y, Z
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.trackers.base import Frame, Tracks
from ped_tracker_ros.trackers.pedreftrack.association import (
    boxes_of,
    keep_nearest,
    passes_z_gate,
    rows_of_pairs,
    staleness,
    two_pass_assignment,
)
from ped_tracker_ros.trackers.pedreftrack.state import EPOCH_STRIDE, MIN_STEP_S, TRACK
from ped_tracker_ros.trackers.pedreftrack.track import (
    coasting_horizon,
    match,
    miss,
    outlived_retention,
    predict,
    restart,
)
from ped_tracker_ros.trackers.pedreftrack.tracker import PedRefTrack, publish
from ped_tracker_ros.trackers.storage import OutputWithCovariances, with_room

# The method never deletes an anchored track. Forgetting one whose label has been gone this long
# keeps memory and step time flat, and is longer than any JRDB sequence.
FORGET_ANCHOR_S = 120.0

ANCHOR = np.dtype(
    [
        ("label", np.int64),
        ("row", np.int64),  # in this step's labels, or UNMATCHED
        *[(name, np.float64) for name in ("x", "y", "z", "seen")],  # of the label, when last seen
    ]
)


@subkernel
def _follow_label(track: Record, anchor: Record, label: Floats, t: float, dt: float) -> None:
    """Predict with the label's own displacement."""
    x, y, moves = track.x, track.y, t > track.predicted
    predict(track, t, dt)
    if moves:
        dx, dy = label[X] - anchor.x, label[Y] - anchor.y
        track.x, track.y, track.vx, track.vy = x + dx, y + dy, dx / dt, dy / dt
        track.bottom += label[Z] - anchor.z


@subkernel
def _anchor_and_predict(
    tracks: Records,
    anchors: Records,
    count: int,
    ids: Ints,
    order: Ints,
    labels: Floats,
    t: float,
    dt: float,
) -> int:
    """Predict the anchored tracks, forget old ones and add one per new id. Returns their number."""
    known, kept = np.zeros(len(ids), np.bool_), 0
    for slot in range(count):
        track, anchor = tracks[slot], anchors[slot]
        low, high = 0, len(ids)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[order[middle]] < anchor.label else (low, middle)
        row = order[low] if low < len(ids) and ids[order[low]] == anchor.label else UNMATCHED
        if row != UNMATCHED and anchor.row != UNMATCHED:
            _follow_label(track, anchor, labels[row], t, dt)
        else:
            predict(track, t, dt)
        anchor.row = row
        if row != UNMATCHED:
            known[row] = True
        elif t - max(anchor.seen, track.last_match) > FORGET_ANCHOR_S:
            continue
        if kept != slot:
            tracks[kept], anchors[kept] = track, anchor
        kept += 1
    for row in range(len(ids)):
        if not known[row]:
            track, label = tracks[kept], labels[row]
            restart(track, label[X], label[Y], t)
            track.bottom, track.yaw = label[Z] - label[H] / 2.0, label[YAW]
            track.l, track.w, track.h = label[L], label[W], label[H]
            track.id, anchors[kept].label, anchors[kept].row = ids[row], ids[row], row
            kept += 1
    for slot in range(kept):
        anchor = anchors[slot]
        if anchor.row != UNMATCHED:
            label = labels[anchor.row]
            anchor.x, anchor.y, anchor.z, anchor.seen = label[X], label[Y], label[Z], t
    return kept


@subkernel
def _associate_anchored(
    tracks: Records,
    anchors: Records,
    labels: Floats,
    detections: Floats,
    taken: Bools,
    t: float,
    settings: Record,
) -> Ints:
    """Candidates come from the predicted box, costs from the label."""
    boxes, penalties = boxes_of(tracks), np.empty(len(tracks))
    starts, columns, distances = near_pairs(boxes, detections, settings.dist_gate_m)
    rows, allowed = rows_of_pairs(starts), np.ones(len(columns), np.bool_)
    keep_nearest(starts, distances, allowed)
    for pair in range(len(columns)):
        allowed[pair] &= passes_z_gate(boxes[rows[pair], Z], detections[columns[pair], Z], settings)
    matches = np.empty(len(tracks), np.int64)
    for row in range(len(tracks)):
        penalties[row], matches[row] = staleness(tracks[row], t), UNMATCHED
        if anchors[row].row != UNMATCHED:
            for column in range(7):
                boxes[row, column] = labels[anchors[row].row, column]
    two_pass_assignment(
        boxes, penalties, detections, rows, columns, allowed, matches, taken, settings
    )
    return matches


@kernel
def _step_anchored(
    tracks: Records,
    anchors: Records,
    count: int,
    log: Records,
    counter_row: Records,
    settings_row: Records,
    ids: Ints,
    order: Ints,
    labels: Floats,
    detections: Floats,
    t: float,
    dt: float,
) -> tuple[int, Bools, OutputWithCovariances]:
    counters, settings = counter_row[0], settings_row[0]
    count = _anchor_and_predict(tracks, anchors, count, ids, order, labels, t, dt)
    alive, taken = tracks[:count], np.zeros(len(detections), np.bool_)
    matches = _associate_anchored(alive, anchors, labels, detections, taken, t, settings)
    for row in range(count):
        track = alive[row]
        if matches[row] != UNMATCHED:
            box = detections[matches[row]]
            if outlived_retention(track, t, settings):
                track.id += EPOCH_STRIDE
                restart(track, box[X], box[Y], t)
            match(track, box, t, dt, log, counters, settings)
        else:
            miss(track, dt, settings)
            if math.isnan(track.horizon):
                track.horizon = coasting_horizon(track, log, counters.oldest_entry, t, settings)
    return count, taken, publish(alive, count, labels, t)


class AssistedPedRefTrack(PedRefTrack):
    method = "PedRefTrack with motion and identity taken from the labels; a bound, not deployable"
    uses_labels = True

    def clear(self) -> None:
        super().clear()
        self._anchored = np.zeros(256, TRACK)
        self._anchors = np.zeros(256, ANCHOR)
        self._anchor_count = 0

    def update(self, frame: Frame) -> Tracks:
        assert frame.labels is not None
        ids, labels = frame.labels
        self._make_room(frame)
        self._anchored = with_room(self._anchored, self._anchor_count + len(ids))
        self._anchors = with_room(self._anchors, self._anchor_count + len(ids))
        state = (self._anchored, self._anchors, self._anchor_count, self._log, self._counters)
        truth, dt = (ids, ids.argsort(), labels), max(MIN_STEP_S, frame.dt)
        self._anchor_count, taken, anchored = _step_anchored(
            *state, self._settings, *truth, frame.detections, frame.t, dt
        )
        rest = self._track(frame, frame.detections[~taken], avoid_encounters=False)
        free = (rest.ids, rest.boxes, rest.scores, rest.velocities, rest.coasting, rest.covariances)
        both: list[Any] = list(zip(anchored, free, strict=True))
        return Tracks(*[np.concatenate(parts) for parts in both])
