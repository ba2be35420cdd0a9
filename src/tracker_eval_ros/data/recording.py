"""A recording, whatever format it came in."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.poses import IDENTITY
from ped_tracker_ros.core.rates import rate_of
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.ignored import Ignored

# In the column `source` of a label file: inferred by us, or checked by a person.
MODEL_LABELLED, CONFIRMED = "model-labelled", "confirmed"
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
HOLE_PERIODS = 1.5


@dataclass(frozen=True)
class Sequence:
    """One unbroken drive or walk: the detections, poses and labels of each frame."""

    name: str
    stamps: Ints  # nanoseconds, rising
    poses: Floats  # frames×7: world from sensor, with unit quaternions
    detections: BoxTable  # sensor frame
    labels: BoxTable | None = None  # sensor frame; only those that count
    labelled: Bools | None = None  # the frames that were labelled, if not all were
    # frames×sensors×6, in the sensor frame: x, y, z, yaw, field of view and range of each sensor.
    # A row is all NaN in a frame where that sensor did not look. None: nothing is known of views.
    views: Floats | None = None
    ignored: Ignored | None = None  # None: everything in a labelled frame counts
    numbers: Ints | None = None  # of the frames in the source's files, if some were left out

    def __len__(self) -> int:
        return len(self.stamps)

    def at_frames(self, frames: Ints) -> "Sequence":
        """These frames alone, in rising order, with everything that belongs to them."""
        return Sequence(
            self.name,
            self.stamps[frames],
            self.poses[frames],
            self.detections.at_frames(frames),
            None if self.labels is None else self.labels.at_frames(frames),
            None if self.labelled is None else self.labelled[frames],
            None if self.views is None else self.views[frames],
            None if self.ignored is None else self.ignored.at_frames(frames),
            self.numbers if len(frames) == len(self) else self.source_numbers(frames),
        )

    def source_numbers(self, frames: Ints) -> Ints:
        """What these frames are called in the source's files, and so by its benchmark."""
        return frames if self.numbers is None else self.numbers[frames]

    def without_labels(self) -> "Sequence":
        """The same detections and poses, with no labels and nothing to ignore."""
        return replace(self, labels=None, labelled=None, ignored=None)

    @cached_property
    def scored_frames(self) -> Ints:
        """The numbers of the frames that were labelled."""
        return np.arange(len(self)) if self.labelled is None else np.flatnonzero(self.labelled)

    def labelled_mask(self) -> Bools:
        """Which frames were labelled. None was, in a sequence without labels."""
        mask = np.zeros(len(self), np.bool_)
        mask[self.scored_frames] = self.labels is not None
        return mask

    def scored(self, table: BoxTable) -> BoxTable:
        """`table` on the labelled frames alone, which is what the protocol sees."""
        return table if self.labelled is None else table.at_frames(self.scored_frames)

    def after_hole(self, label_fps: float) -> Bools:
        """Which scored frames follow a span of time that the labels miss."""
        stamps = self.stamps[self.scored_frames]
        holes: Bools = np.diff(stamps, prepend=stamps[:1]) > HOLE_PERIODS * 1e9 / label_fps
        return holes


@dataclass(frozen=True)
class Recording:
    """Sequences at one frame rate, filtered and checked."""

    source: str
    sequences: list[Sequence]
    fps: float  # nominal
    label_fps: float  # lower than `fps` where only every n-th frame is labelled
    min_score: float = 0.5  # detections below it have been removed
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256 of each file read
    simulated: bool = False
    notes: list[str] = field(default_factory=list)  # what the user should know about this input
    format: str = ""  # the name of its row in the table of formats, if it was read from DATA
    few_labels: bool = False  # only some single frames are labelled, to correct model labels with

    @property
    def has_labels(self) -> bool:
        """Whether every sequence has labels that it can be scored on."""
        return not self.few_labels and all(each.labels is not None for each in self.sequences)


@dataclass
class Reading:
    """What a format's reader found, before filtering and checks."""

    sequences: list[Sequence] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fps: float | None = None  # if the format states it
    simulated: bool = False
    few_labels: bool = False
    filtered: bool = False  # the reader has applied the rules for scores, height and pose jumps
    checked: bool = False  # an earlier run has looked for slips and pose jumps in just this
    stored: bool = False  # from a run folder, which knows when it is cut off
    score_scale: str = ""  # if the format tells it


def fixed_poses(frame_count: int) -> Floats:
    """For tracking in the sensor frame."""
    return np.tile(IDENTITY, (frame_count, 1))


def regular_stamps(frame_count: int, fps: float) -> Ints:
    """For a format without times."""
    return np.round(np.arange(frame_count) * 1e9 / fps).astype(np.int64)


def nominal_rate(stamps: list[Ints]) -> float | None:
    """One over the median interval, snapped to a whole number if close. None without intervals."""
    intervals = np.concatenate([np.diff(each) for each in stamps])
    return rate_of(intervals) if len(intervals) else None
