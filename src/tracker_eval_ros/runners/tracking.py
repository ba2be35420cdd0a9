"""Running one tracker over one sequence, in this process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints, Records
from ped_tracker_ros.core.boxes import YAW, L, W, X, Y, Z
from ped_tracker_ros.core.growing import GrowingArray
from ped_tracker_ros.core.poses import transform_frames
from ped_tracker_ros.errors import InputError, describe_error
from ped_tracker_ros.interface.stamped import StampedTracker
from ped_tracker_ros.interface.tracker import Labels, Tracker, Tracks
from tracker_eval_ros.data.boxes import STEP, UNKNOWN, BoxTable, offsets_from_counts
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.protocol.scoring import find_fault
from tracker_eval_ros.run_folder.manifest import Failure

# Frames. A long list of small arrays would cost memory, and the garbage collector's time in steps.
PACK_EVERY = 128
# A view moves as a box does. Its field of view and range ride along as the box's length and width.
_VIEW_AS_BOX = [X, Y, Z, YAW, L, W]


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


class _Packer:
    """Gathers a sequence's tracks, a block of frames at a time."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._counts = GrowingArray(np.int64)
        self._columns = {
            "ids": GrowingArray(np.int64, room=room),
            "boxes": GrowingArray(np.float64, 8, room=room),
        }

    def _fill_covariances(self) -> None:
        """A tracker may give them in some frames only."""
        if (column := self._columns.get("covariances")) is not None:
            column.add(np.full((len(self._columns["ids"]) - len(column), 2, 2), np.nan))

    def add(self, outputs: list[Tracks]) -> None:
        part = BoxTable.from_tracks(outputs)
        self._counts.add(part.counts)
        for name in ("covariances", "ids", "boxes", "velocities", "coasting"):
            if (values := getattr(part, name)) is None:
                continue
            if name not in self._columns:
                self._columns[name] = GrowingArray(values.dtype, *values.shape[1:], room=self._room)
            if name == "covariances":
                self._fill_covariances()
            self._columns[name].add(values)

    def table(self, frame_count: int) -> BoxTable:
        self._fill_covariances()
        self._counts.add(np.zeros(frame_count - len(self._counts)))
        columns = {name: column.take() for name, column in self._columns.items()}
        return BoxTable(offsets_from_counts(self._counts.take()), **columns)


def _in_world(table: BoxTable, poses: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Each frame's ids and boxes, moved a block at a time so that they are never all held twice."""
    for first in range(0, len(poses), PACK_EVERY):
        frames = slice(first, first + PACK_EVERY)
        block = table.span(frames).transformed(poses[frames])
        for start, end in pairwise(block.offsets.tolist()):
            yield block.ids[start:end], block.boxes[start:end]


def _headings(poses: Floats) -> list[float]:
    """The sensor's heading in each frame: the yaw that a box with none has in the world."""
    boxes = transform_frames(np.zeros((len(poses), 8)), np.arange(len(poses) + 1), poses, False)
    headings: list[float] = boxes[:, YAW].tolist()
    return headings


def world_views(sequence: Sequence) -> Iterator[Floats | None]:
    """For each frame, the world-frame views of the sensors that looked."""
    if sequence.views is None:
        return repeat(None)
    frames, sensors = np.nonzero(~np.isnan(sequence.views[:, :, 0]))
    boxes = np.zeros((len(frames), 8))
    boxes[:, _VIEW_AS_BOX] = sequence.views[frames, sensors]
    table = BoxTable.from_rows(len(sequence), frames, sensors, boxes)
    views = np.ascontiguousarray(table.transformed(sequence.poses).boxes[:, _VIEW_AS_BOX])
    return (views[start:end] for start, end in pairwise(table.offsets.tolist()))


def track_sequence(
    tracker: Tracker[Any],
    sequence: Sequence,
    on_frames: Callable[[int], None] | None = None,
    start_ns: int = 0,
    timed: bool = True,
) -> Tracked:
    """Step a tracker through `sequence`. Its errors become a `Failure`.

    It is reset first, unless `start_ns` says how long it has run already.
    """
    labels: Iterator[Labels | None] = repeat(None)
    if tracker.uses_labels:
        if sequence.labels is None:
            raise InputError(f"this tracker needs labels, and {sequence.name} has none")
        labels = _in_world(sequence.labels, sequence.poses)
    stamps = (sequence.stamps - sequence.stamps[:1] + start_ns).tolist()
    sensors = zip(*sequence.poses[:, :3].T.tolist(), strict=True)
    headings = _headings(sequence.poses)
    views = world_views(sequence)
    stepper = StampedTracker(tracker, first_stamp_ns=0, timed=timed)
    failure = None
    outputs: list[Tracks] = []
    packer = _Packer(2 * len(sequence.detections))
    steps, done = np.empty(len(sequence), STEP), 0
    try:
        if not start_ns:
            stepper.reset(sequence.name)
        for frame, (_, boxes) in enumerate(_in_world(sequence.detections, sequence.poses)):
            tracks, wall, cpu = stepper.step(
                stamps[frame], boxes, next(sensors), next(labels), headings[frame], next(views)
            )
            outputs.append(tracks)
            steps[frame], done = (frame, len(boxes), wall, cpu, UNKNOWN, False), frame + 1
            if len(outputs) == PACK_EVERY:
                packer.add(outputs)
                outputs.clear()
                if on_frames is not None:
                    on_frames(done)
    except Exception as error:
        failure = Failure(describe_error(error), sequence.name, done)
    if outputs:
        packer.add(outputs)
    table = packer.table(len(sequence))
    return Tracked(table, steps[:done], find_failure(table, sequence.name) or failure)
