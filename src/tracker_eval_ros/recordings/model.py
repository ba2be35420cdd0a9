"""A recording, whatever format it came in."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.poses import IDENTITY
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.protocol.events import Truth, find_support, find_truth
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.tables import BoxTable

POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
SNAP_TO_WHOLE_RATE = 0.04
HOLE_PERIODS = 1.5


@dataclass(frozen=True)
class Sequence:
    name: str
    stamps: Ints  # nanoseconds, rising
    poses: Floats  # frames×7: world from sensor, with unit quaternions
    detections: BoxTable  # sensor frame
    labels: BoxTable | None = None  # sensor frame
    labelled: Bools | None = None  # the frames that were labelled, if not all were

    def __len__(self) -> int:
        return len(self.stamps)

    @cached_property
    def scored_frames(self) -> Ints:
        return np.arange(len(self)) if self.labelled is None else np.flatnonzero(self.labelled)

    def labelled_mask(self) -> Bools:
        mask = np.zeros(len(self), np.bool_)
        mask[self.scored_frames] = self.labels is not None
        return mask

    def scored(self, table: BoxTable) -> BoxTable:
        """`table` on the labelled frames alone, which is what the protocol sees."""
        return table if self.labelled is None else table.at_frames(self.scored_frames)

    def after_hole(self, label_fps: float) -> Bools:
        """Which scored frames follow a stretch of time that the labels miss."""
        stamps = self.stamps[self.scored_frames]
        holes: Bools = np.diff(stamps, prepend=stamps[:1]) > HOLE_PERIODS * 1e9 / label_fps
        return holes

    def truth(self, label_fps: float, settings: ProtocolSettings) -> Truth:
        """The events on the scored frames."""
        if self.labels is None:
            raise InputError(f"sequence {self.name} has no labels")
        detections = self.scored(self.detections)
        supported = find_support(self.scored(self.labels), detections, settings)
        labels = self.scored(self.labels.transformed(self.poses))
        # To the micrometre, as the reference scores have them. An IoU that lands on a threshold
        # then falls the same way whichever format the labels came in.
        np.round(labels.boxes, 6, out=labels.boxes)
        holes = self.after_hole(label_fps)
        return find_truth(labels, supported, len(detections), label_fps, settings, holes)


@dataclass(frozen=True)
class Recording:
    source: str
    sequences: list[Sequence]
    fps: float  # nominal
    label_fps: float  # lower than `fps` where only every n-th frame is labelled
    min_score: float = 0.5  # detections below it have been removed
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256 of each file read
    simulated: bool = False
    notes: list[str] = field(default_factory=list)  # what the user should know about this input

    @property
    def has_labels(self) -> bool:
        return all(sequence.labels is not None for sequence in self.sequences)


@dataclass
class Reading:
    """What a format's reader found, before filtering and checks."""

    sequences: list[Sequence] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fps: float | None = None  # if the format states it
    simulated: bool = False


def fixed_poses(frame_count: int) -> Floats:
    """For tracking in the sensor frame."""
    return np.tile(IDENTITY, (frame_count, 1))


def nominal_rate(stamps: list[Ints]) -> float | None:
    """One over the median interval, snapped to a whole number if close. None without intervals."""
    intervals = np.concatenate([np.diff(each) for each in stamps])
    if not len(intervals):
        return None
    rate = 1e9 / float(np.median(intervals))
    return float(round(rate)) if abs(round(rate) - rate) <= SNAP_TO_WHOLE_RATE * rate else rate
