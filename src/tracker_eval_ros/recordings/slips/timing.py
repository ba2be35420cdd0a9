"""Boxes that are whole frames off, or that cover only a part of the time."""

from functools import cache

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import Z
from tracker_eval_ros.data.boxes import UNKNOWN, BoxTable
from tracker_eval_ros.protocol.matching import match_centres
from tracker_eval_ros.recordings.slips.place import MIN_BOXES, enough_frames

SHIFTS = (-2, -1, 0, 1, 2)
WINDOW_FRAMES = 300
GATE_M = 1.0
MIN_JITTER_M = 1e-3
MIN_SILENT_FRAMES = 10


def _positions(boxes: BoxTable, frames: Ints, others: BoxTable, shift: int) -> Floats:
    """For each box of `frames`, where its partner among `others` was `shift` frames earlier."""
    earlier = frames - shift
    others = others.at_frames(
        np.where((earlier >= 0) & (earlier < others.frame_count), earlier, UNKNOWN)
    )
    partners = match_centres(boxes.offsets, boxes.boxes, others.offsets, others.boxes, GATE_M)
    positions = np.full((len(boxes), Z), np.nan)
    positions[partners != UNMATCHED] = others.boxes[partners[partners != UNMATCHED], :Z]
    return positions


def _answered_shift(tracks: BoxTable, frames: Ints, detections: BoxTable) -> int | None:
    """After how many frames the tracks answer the detections' jitter. None if they do not.

    However much a filter lags behind a walker, it is first moved by a detection in that very frame.
    Jitter is the second difference of positions along a track.
    """
    order = np.lexsort((tracks.frames, tracks.ids))
    triples = np.stack([order[:-2], order[1:-1], order[2:]])
    same_track = tracks.ids[triples[0]] == tracks.ids[triples[2]]
    triples = triples[:, same_track & (np.ptp(tracks.frames[triples], axis=0) == 2)]
    own = np.diff(tracks.boxes[triples, :Z], 2, axis=0)[0]
    correlations = {}
    for shift in SHIFTS:
        seen = np.diff(_positions(tracks, frames, detections, shift)[triples], 2, axis=0)[0]
        lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(seen, axis=1)
        known = np.nan_to_num(lengths) > MIN_JITTER_M**2 / 10
        if np.count_nonzero(known) < 3 * MIN_BOXES:
            return None
        # Of directions alone, so that a few wrong pairs weigh little.
        correlations[shift] = np.mean((own * seen).sum(axis=1)[known] / lengths[known])
    # Jitter at one shift makes its neighbours negative, whereas smooth motion fits at all shifts.
    best = max(SHIFTS, key=lambda shift: correlations[shift] - 0.1 * bool(shift))
    neighbours = max(correlations.get(best + step, -1.0) for step in (-1, 1))
    return best if correlations[best] > 0.3 and neighbours < correlations[best] / 2 else None


def _fits_labels(boxes: BoxTable, frames: Ints, labels: BoxTable, first_frames: int) -> int:
    """The shift at which the boxes clearly lie best on the labels.

    A lag or a bias can look the same. So the fit must be all but exact, or the boxes must also
    begin that many frames after the labels, which `first_frames` says.
    """

    @cache
    def errors(shift: int) -> Floats:
        offsets = _positions(boxes, frames, labels, shift) - boxes.boxes[:, :Z]
        squares: Floats = (offsets**2).sum(axis=1)
        return squares

    for shift in filter(None, SHIFTS):
        nearer = errors(int(np.sign(shift)))
        if np.count_nonzero(nearer > errors(0)) > 2 * np.count_nonzero(nearer < errors(0)):
            continue  # most boxes fit worse at the first step that way
        compared = np.stack([errors(each) for each in (shift - 1, shift, shift + 1, 0)])
        compared = compared[:, ~np.isnan(compared).any(axis=0)]
        if compared.shape[1] < MIN_BOXES:
            continue
        before, at, after, unshifted = np.minimum(compared, np.quantile(compared, 0.9)).mean(axis=1)
        # The lowest point of the parabola through the three is within a quarter of a frame.
        centred = abs(before - after) < (before - 2 * at + after) / 2
        if centred and at < unshifted * (0.8 if first_frames == shift else 0.01):
            return shift
    return 0


def frame_shift(labels: BoxTable, boxes: BoxTable, detections: BoxTable | None) -> int:
    """By how many frames `boxes` are late. For tracks, give the `detections`; all in one frame."""
    both = (labels.counts > 0) & (boxes.counts > 0)
    if not both.any():
        return 0
    counted = np.concatenate([[0], np.cumsum(boxes.counts * both)])
    length = min(enough_frames(boxes, WINDOW_FRAMES), len(both))
    frames = np.arange(length) + np.argmax(counted[length:] - counted[:-length])
    window = boxes.at_frames(frames)
    answered = None if detections is None else _answered_shift(window, frames, detections)
    if answered is not None:
        return answered
    first_frames = int((boxes.counts > 0).argmax() - (labels.counts > 0).argmax())
    return _fits_labels(window, frames, labels, first_frames)


def missing_part(counts: Ints, due: Ints) -> str:
    """The cause, if boxes were steadily about as many as `due`, but end or start midway."""
    frames = np.flatnonzero(due)
    filled = np.flatnonzero(counts)
    if not len(filled):
        return ""
    inside = (counts >= due / 2)[frames[(frames >= filled[0]) & (frames <= filled[-1])]]
    if len(inside) < MIN_SILENT_FRAMES or inside.mean() < 0.8:
        return ""
    longest_pause = np.diff(np.flatnonzero(counts[frames])).max() - 1
    least = max(MIN_SILENT_FRAMES, 3 * longest_pause)
    if np.count_nonzero(frames > filled[-1]) > max(least, 0.05 * len(frames)):
        return f"they end at frame {filled[-1]}, but people are there until frame {frames[-1]}"
    # A tracker may take its time to confirm the first person.
    if np.count_nonzero(frames < filled[0]) > max(3 * least, 0.2 * len(frames)):
        return f"they start at frame {filled[0]}, but people are there from frame {frames[0]}"
    return ""
