"""Per-frame pairing of labels with detections and with tracks."""

import math
from typing import Any, NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.assignment import FORBIDDEN, UNMATCHED, assign, assign_most
from ped_tracker_ros.core.boxes import L, W
from ped_tracker_ros.core.jit import kernel, long_kernel, subkernel
from ped_tracker_ros.core.overlap import pair_ious
from ped_tracker_ros.limits import MAX_BOXES_PER_FRAME
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.protocol.neighbours import near_in_frame
from tracker_eval_ros.protocol.settings import ProtocolSettings

ROUNDING = float(np.finfo(np.float64).eps)


class Overlaps(NamedTuple):
    """Every label and track with a similarity above 0.

    That is their IoU, or by distance 1 − d / (2 × match_m).
    Label row i has the pairs `starts[i]:starts[i + 1]`.
    """

    label_offsets: Ints
    track_offsets: Ints
    starts: Ints
    columns: Ints  # the track's place within its frame
    label_rows: Ints
    track_rows: Ints
    similarities: Floats
    costs: Floats  # for `assign_frame`; each measure writes its own over the last one's


@long_kernel
def fill_numbers(ids: Ints, numbers: Ints) -> Ints:
    """`number_ids` into `numbers`, which may be `ids` itself. Returns the id of each number."""
    table, count = {0: 0}, 0
    table.clear()
    # Ids recur frame after frame, so a small direct-mapped cache answers nearly every look-up.
    recent_id, recent_number = np.empty(4096, np.int64), np.empty(4096, np.int64)
    recent_number[:] = UNMATCHED
    for row, key in enumerate(ids):
        slot = (key ^ (key >> 12)) & 4095
        if recent_number[slot] == UNMATCHED or recent_id[slot] != key:
            if key not in table:
                table[key] = count
                count += 1
            recent_id[slot], recent_number[slot] = key, table[key]
        numbers[row] = recent_number[slot]
    distinct = np.empty(count, np.int64)
    for key, number in table.items():
        distinct[number] = key
    return distinct


def number_ids(ids: Ints) -> tuple[Ints, int]:
    """Each id's number in order of first appearance, and how many there are. Faster than a sort."""
    numbers = np.empty(len(ids), np.int64)
    return numbers, len(fill_numbers(ids, numbers))


@kernel
def first_repeated_row(offsets: Ints, numbers: Ints, count: int) -> int:
    """The first row whose id is already in its frame, or UNMATCHED."""
    last_frame = np.empty(count, np.int64)
    last_frame[:] = UNMATCHED
    for frame in range(len(offsets) - 1):
        for row in range(offsets[frame], offsets[frame + 1]):
            if last_frame[numbers[row]] == frame:
                return row
            last_frame[numbers[row]] = frame
    return UNMATCHED


@long_kernel
def match_centres(a_offsets: Ints, a: Floats, b_offsets: Ints, b: Floats, gate: float) -> Ints:
    """Each row of `a`'s partner in `b`, or UNMATCHED: most pairs, then least ground distance."""
    partners = np.empty(len(a), np.int64)
    for frame in range(len(a_offsets) - 1):
        first, others = a_offsets[frame], b[b_offsets[frame] : b_offsets[frame + 1]]
        starts, columns, distances = near_in_frame(a[first : a_offsets[frame + 1]], others, gate)
        for row, pair in enumerate(assign_most(starts, columns, distances, len(others), gate)):
            partners[first + row] = pair if pair == UNMATCHED else b_offsets[frame] + columns[pair]
    return partners


def support(labels: BoxTable, detections: BoxTable, settings: ProtocolSettings) -> Ints:
    """Each label's row in `detections`, or UNMATCHED."""
    tables = (labels.offsets, labels.boxes, detections.offsets, detections.boxes)
    return match_centres(*tables, settings.support_m)


@kernel
def _fill_distances(a: Floats, b: Floats, partners: Ints, distances: Floats) -> None:
    for row, other in enumerate(partners):
        if other != UNMATCHED:
            distances[row] = math.sqrt(
                (a[row, 0] - b[other, 0]) ** 2 + (a[row, 1] - b[other, 1]) ** 2
            )


def pair_distances(a: BoxTable, b: BoxTable, partners: Ints) -> Floats:
    """The ground distance from each row of `a` to its partner in `b`, or 0 where it has none."""
    distances = np.zeros(len(a))
    _fill_distances(a.boxes, b.boxes, partners, distances)
    return distances


def unpaired(table: BoxTable, partners: Ints) -> BoxTable:
    """The rows of `table` that are nobody's partner."""
    spare = np.ones(len(table) + 1, np.bool_)  # the extra place takes UNMATCHED
    spare[partners] = False
    return table.where(spare[:-1])


@subkernel
def _largest_reach(boxes: Floats) -> float:
    squared = 0.0
    for row in range(len(boxes)):
        squared = max(squared, boxes[row, L] ** 2 + boxes[row, W] ** 2)
    return 0.5 * math.sqrt(squared)


@subkernel
def _closeness(distances: Floats, reach: float) -> Floats:
    """In place. To the nanometre, so that a track exactly `match_m` off is always within it."""
    for pair, distance in enumerate(distances):
        distances[pair] = 1.0 - np.rint(distance * 1e9) / 1e9 / reach
    return distances


@long_kernel
def _fill_overlaps(found: Overlaps, labels: Floats, tracks: Floats, reach: float) -> int:
    """The number of pairs, or -1 if `found` has no room for them.

    With a `reach`, the similarity falls from 1 to 0 over that distance. With 0, it is the IoU.
    """
    label_offsets, track_offsets, all_starts, all_columns, label_rows, track_rows = found[:6]
    count = 0
    for frame in range(len(label_offsets) - 1):
        first_label = label_offsets[frame]
        first_track = track_offsets[frame]
        a = labels[first_label : label_offsets[frame + 1]]
        b = tracks[first_track : track_offsets[frame + 1]]
        radius = reach if reach else _largest_reach(a) + _largest_reach(b)
        starts, columns, distances = near_in_frame(a, b, radius)
        if count + len(columns) > len(all_columns):
            return -1
        similarities = _closeness(distances, reach) if reach else pair_ious(a, b, starts, columns)
        for i in range(len(a)):
            all_starts[first_label + i] = count
            for pair in range(starts[i], starts[i + 1]):
                j = columns[pair]
                similarity = similarities[pair]
                all_columns[count] = j
                label_rows[count] = first_label + i
                track_rows[count] = first_track + j
                found.similarities[count] = similarity
                count += similarity > 0.0
    all_starts[len(labels)] = count
    return count


def find_overlaps(labels: BoxTable, tracks: BoxTable, settings: ProtocolSettings) -> Overlaps:
    """Both tables are in the same frame of reference, and have the same frames."""
    rows = (labels.offsets, tracks.offsets, np.empty(len(labels) + 1, np.int64))
    reach = 2 * settings.match_m if settings.by_distance else 0.0
    room = 3 * len(labels) + 1024
    while True:
        pairs: list[Any] = [np.empty(room, kind) for kind in (np.int64,) * 3 + (float,) * 2]
        count = _fill_overlaps(Overlaps(*rows, *pairs), labels.boxes, tracks.boxes, reach)
        if count >= 0:
            return Overlaps(*rows, *(each[:count] for each in pairs))
        room *= 4


@subkernel
def assign_frame(overlaps: Overlaps, frame: int, unmatched_cost: float) -> Ints:
    """The chosen pair of each label of one frame."""
    labels, tracks = overlaps.label_offsets, overlaps.track_offsets
    starts = overlaps.starts[labels[frame] : labels[frame + 1] + 1]
    width = tracks[frame + 1] - tracks[frame]
    return assign(starts, overlaps.columns, overlaps.costs, width, unmatched_cost)


@long_kernel
def _fill_accepted(overlaps: Overlaps, threshold: float, accepted: Ints) -> None:
    for pair, similarity in enumerate(overlaps.similarities):
        overlaps.costs[pair] = 1.0 - similarity if similarity >= threshold else FORBIDDEN
    for frame in range(len(overlaps.label_offsets) - 1):
        first = overlaps.label_offsets[frame]
        for row, pair in enumerate(assign_frame(overlaps, frame, MAX_BOXES_PER_FRAME + 1.0)):
            accepted[first + row] = pair if pair == UNMATCHED else overlaps.track_rows[pair]


def accept(overlaps: Overlaps, threshold: float) -> Ints:
    """Each label's track row or UNMATCHED: most pairs at `threshold`, then most similar."""
    accepted = np.empty(len(overlaps.starts) - 1, np.int64)
    _fill_accepted(overlaps, threshold, accepted)
    return accepted


def accept_boxes(labels: BoxTable, boxes: BoxTable, settings: ProtocolSettings) -> Ints:
    """Each label's row in `boxes`, or UNMATCHED, as the four tests match them."""
    return accept(find_overlaps(labels, boxes, settings), settings.thresholds.accept)
