"""Running one tracker over one sequence, in this process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Records
from ped_tracker_ros.errors import InputError, describe_error
from ped_tracker_ros.trackers.base import Tracker, Tracks
from ped_tracker_ros.trackers.stamped import StampedTracker
from tracker_eval_ros.protocol.scoring import find_fault
from tracker_eval_ros.recordings.model import Sequence
from tracker_eval_ros.runs.manifest import Failure
from tracker_eval_ros.tables import STEP, UNKNOWN, BoxTable

REPORT_EVERY = 256


@dataclass(frozen=True)
class Tracked:
    tracks: BoxTable  # world frame; empty from a failure on
    steps: Records  # STEP rows
    failure: Failure | None


def find_failure(tracks: BoxTable, sequence: str) -> Failure | None:
    """The first breach of the contract: a repeated id, or a box that is not one."""
    tracks = tracks.where(tracks.ids >= 0)
    fault = find_fault(tracks)
    return None if fault is None else Failure(fault[1], sequence, int(tracks.frames[fault[0]]))


def track_sequence(
    tracker: Tracker[Any], sequence: Sequence, on_frames: Callable[[int], None] | None = None
) -> Tracked:
    """Reset the tracker and step it through `sequence`. Its errors become a `Failure`."""
    detections, labels = sequence.detections.transformed(sequence.poses), None
    if tracker.uses_labels:
        if sequence.labels is None:
            raise InputError(f"this tracker needs labels, and {sequence.name} has none")
        labels = sequence.labels.transformed(sequence.poses)
    edges, sensors = detections.offsets.tolist(), sequence.poses[:, :3].tolist()
    stepper, failure = StampedTracker(tracker), None
    outputs: list[Tracks] = []
    times = []
    try:
        stepper.reset()
        for frame, stamp in enumerate(sequence.stamps.tolist()):
            truth = None
            if labels is not None:
                rows = labels.rows(frame)
                truth = (labels.ids[rows], labels.boxes[rows])
            boxes = detections.boxes[edges[frame] : edges[frame + 1]]
            tracks, wall, cpu = stepper.step(stamp, boxes, tuple(sensors[frame]), truth)
            outputs.append(tracks)
            times.append((frame, len(boxes), wall, cpu, UNKNOWN, False))
            if on_frames is not None and frame % REPORT_EVERY == 0:
                on_frames(frame)
    except Exception as error:
        failure = Failure(describe_error(error), sequence.name, len(outputs))
    table = BoxTable.from_tracks(outputs)
    if len(outputs) < len(sequence):
        frames = np.arange(len(sequence))
        table = table.at_frames(np.where(frames < len(outputs), frames, UNKNOWN))
    return Tracked(table, np.array(times, STEP), find_failure(table, sequence.name) or failure)
