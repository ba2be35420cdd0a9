"""Pairing a tracker's messages with the frames of one sequence, and writing them as they settle."""

from dataclasses import replace

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats
from ped_tracker_ros.trackers.base import Tracks
from tracker_eval_ros.recordings.model import Sequence
from tracker_eval_ros.runs.columns import ColumnWriter, box_columns, record_columns
from tracker_eval_ros.runs.folder import Run
from tracker_eval_ros.runs.manifest import Failure
from tracker_eval_ros.runs.tracking import find_failure
from tracker_eval_ros.tables import STEP, UNKNOWN, BoxTable

# How long an answer's velocities and step time may take to follow it.
SETTLE_NS = 400_000_000
_NO_TRACKS = Tracks.of([], [])


class Ledger:
    def __init__(
        self, run: Run, label: str, sequence: Sequence, shift_ns: int, has_extras: bool
    ) -> None:
        self.sequence, self._has_extras = sequence, has_extras
        self.stamps: list[int] = (sequence.stamps + shift_ns).tolist()
        self._frame_of = {stamp: frame for frame, stamp in enumerate(self.stamps)}
        self._loads = sequence.detections.counts
        self._sent_ns = np.full(len(sequence), UNKNOWN)
        self._answers: dict[int, tuple[Tracks, int]] = {}
        self._motions: dict[int, tuple[Floats, Bools]] = {}
        self._times: dict[int, tuple[int, int]] = {}
        self.last_sent = self.last_answered = UNKNOWN
        self._written = 0
        self._tracks = ColumnWriter(run.table_path("tracks", label, sequence.name))
        self._steps = ColumnWriter(run.table_path("steps", label, sequence.name))

    def sent(self, frame: int, at_ns: int) -> None:
        self._sent_ns[frame], self.last_sent = at_ns, max(frame, self.last_sent)

    def sent_at(self, frame: int) -> int:
        return int(self._sent_ns[frame])

    def frame_of(self, stamp_ns: int) -> int | None:
        return self._frame_of.get(stamp_ns)

    def pair(self, stamp_ns: int, at_ns: int) -> int | None:
        """The frame that a track message answers, or None if it adds nothing.

        That is the unanswered frame with its stamp. Failing that it was restamped, and answers
        the last frame sent before it arrived, unless that has its answer.
        """
        frame = self._frame_of.get(stamp_ns)
        if frame is not None and frame > self.last_answered:
            return frame
        if self._has_extras:  # our own node, which never restamps
            return None
        frame = self.last_sent
        while frame > self.last_answered and self._sent_ns[frame] > at_ns:
            frame -= 1
        return frame if frame > self.last_answered else None

    def answer(self, frame: int, tracks: Tracks, at_ns: int) -> None:
        self._answers[frame], self.last_answered = (tracks, at_ns), frame

    def motion(self, stamp_ns: int, velocities: Floats, coasting: Bools) -> None:
        if (frame := self._frame_of.get(stamp_ns, UNKNOWN)) >= self._written:
            self._motions[frame] = (velocities, coasting)

    def step_time(self, stamp_ns: int, wall_ns: int, cpu_ns: int) -> None:
        if (frame := self._frame_of.get(stamp_ns, UNKNOWN)) >= self._written:
            self._times[frame] = (wall_ns, cpu_ns)

    def _is_settled(self, frame: int, now_ns: int) -> bool:
        extras_came = frame in self._motions and frame in self._times
        whole = self._sent_ns[frame] != UNKNOWN and (extras_came or not self._has_extras)
        return bool(whole or now_ns - self._answers[frame][1] > SETTLE_NS)

    def all_settled(self, now_ns: int) -> bool:
        return all(self._is_settled(frame, now_ns) for frame in self._answers)

    def flush(self, now_ns: int) -> Failure | None:
        """Write the frames up to the last settled answer."""
        end = self._written
        for frame in self._answers:
            if not self._is_settled(frame, now_ns):
                break
            end = frame + 1
        return self._write(end)

    def close(self, whole: bool) -> Failure | None:
        """Write the rest: every frame if the sequence was played `whole`, else those answered."""
        failure = self._write(len(self.stamps) if whole else self.last_answered + 1)
        self._tracks.close()
        self._steps.close()
        return failure

    def _write(self, end: int) -> Failure | None:
        frames = np.arange(self._written, end)
        if not len(frames):
            return None
        outputs, steps = [], np.empty(len(frames), STEP)
        for row, frame in enumerate(frames.tolist()):
            tracks, at_ns = self._answers.pop(frame, (_NO_TRACKS, UNKNOWN))
            velocities, coasting = self._motions.pop(frame, (tracks.velocities, tracks.coasting))
            if len(coasting) == len(tracks):
                tracks = replace(tracks, velocities=velocities, coasting=coasting)
            outputs.append(tracks)
            sent_ns, times = self._sent_ns[frame], self._times.pop(frame, (UNKNOWN, UNKNOWN))
            latency = UNKNOWN if UNKNOWN in (at_ns, sent_ns) else max(0, at_ns - sent_ns)
            steps[row] = (frame, self._loads[frame], *times, latency, at_ns == UNKNOWN)
        table = BoxTable.from_tracks(outputs)
        columns = dict(box_columns(table, frames, every_column=True))
        if not self._has_extras:
            del columns["coasting"]
        self._tracks.append(columns)
        self._steps.append(record_columns(steps))
        self._written = end
        failure = find_failure(table, self.sequence.name)
        if failure is not None and failure.frame is not None:
            failure.frame += int(frames[0])
        return failure
