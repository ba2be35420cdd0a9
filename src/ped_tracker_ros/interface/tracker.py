"""The interface of every tracker, and the handling of bad stamps and bad boxes that all share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.boxes import count_unusable, usable
from ped_tracker_ros.core.piles import refuse_piles, warm_up_piles
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.interface.checks import as_ids, as_numbers
from ped_tracker_ros.limits import MAX_BOXES_PER_FRAME, MAX_PILED_BOXES
from ped_tracker_ros.parameters import Parameters, parameter

Labels: TypeAlias = tuple[Ints, Floats]
Position: TypeAlias = tuple[float, float, float]

NO_DETECTIONS = np.empty((0, 8))
MIN_STALL_FRAMES = 3  # a shorter pause never clears the tracks
# The columns of `Frame.views` after x, y and z.
VIEW_YAW, VIEW_ANGLE, VIEW_RANGE = range(3, 6)


@dataclass(slots=True)
class Tracks:
    """What a tracker publishes in one step, in the world frame. An array may be strided."""

    ids: Ints  # M
    boxes: Floats  # M×7: x, y, z, l, w, h, yaw
    scores: Floats  # M
    velocities: Floats  # M×2, m/s; NaN where unknown
    coasting: Bools  # M: published without a detection in this step
    covariances: Floats | None = None  # M×2×2, of x and y

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(
        cls,
        ids: ArrayLike,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        coasting: ArrayLike | None = None,
        covariances: ArrayLike | None = None,
    ) -> "Tracks":
        """Checked copies of lists or arrays. Raises TrackerError for what cannot be tracks.

        `boxes` is M×7, or M×8 with the score last. What is left out is filled in: score 1,
        unknown velocity, not coasting.
        """
        numbers = as_ids(ids)
        count = len(numbers)
        rows = as_numbers("boxes", boxes, (count, 7), (count, 8))
        if scores is None:
            scores = rows[:, 7] if rows.shape[1] == 8 else np.ones(count)
        if velocities is None:
            velocities = np.full((count, 2), np.nan)
        if coasting is None:
            coasting = np.zeros(count)
        return cls(
            numbers,
            np.ascontiguousarray(rows[:, :7]),
            as_numbers("scores", scores, (count,)),
            as_numbers("velocities", velocities, (count, 2), allow_nan=True),
            as_numbers("coasting", coasting, (count,)) != 0.0,
            None if covariances is None else as_numbers("covariances", covariances, (count, 2, 2)),
        )


@dataclass(slots=True)
class Frame:
    """One step's input, after cleaning: usable boxes only, and a time that never falls.

    `views` has a row for each sensor that looked in this frame: its x, y, z and yaw in the world
    frame, its field of view in radians (2π is all round) and its range in metres. The last two are
    NaN where they are not declared.
    """

    t: float
    dt: float  # since the previous step; 1/fps on the first, 0 for a repeated or late stamp
    detections: Floats  # N×8, C-contiguous; must not be changed
    sensor: Position | None = None
    labels: Labels | None = None  # ids and N×7 boxes, only where `uses_labels`
    heading: float | None = None  # the sensor's yaw in the world frame, in radians
    views: Floats | None = None  # K×6, C-contiguous; None if nothing is known
    sequence: str = ""  # the name that `reset` was given
    number: int = 0  # how many calls of `step` came before this one since `reset`


@dataclass(frozen=True)
class TrackerParameters(Parameters):
    """The parameters of every tracker. Subclass it to declare more."""

    fps: float = parameter(15.0, "Hz", "nominal frame rate", minimum=0.1, maximum=1000.0)
    reset_after_stall_s: float = parameter(
        10.0, "s", "a longer pause between stamps clears all tracks", minimum=0.1, maximum=600.0
    )
    reset_after_jump_s: float = parameter(
        1.0, "s", "a stamp further back than this clears all tracks"
    )

    def check_rate(self) -> None:
        """Raises InputError for a value that does not suit `fps`. A tracker's constructor asks.

        The other checks run on creation, which may come before the real frame rate is known.
        """
        shortest = MIN_STALL_FRAMES / self.fps
        if self.is_changed("reset_after_stall_s") and self.reset_after_stall_s < shortest:
            raise InputError(
                f"reset_after_stall_s={self.reset_after_stall_s:g} must be at least "
                f"{MIN_STALL_FRAMES} frames, which is {shortest:g} s at fps={self.fps:g}"
            )

    def is_changed(self, name: str) -> bool:
        """Whether a parameter differs from its default."""
        return bool(getattr(self, name) != self.declarations()[name].default)

    def require_at_most(self, name: str, limit: float, limit_name: str) -> None:
        """Raises InputError if the parameter `name` is above `limit`."""
        if (value := getattr(self, name)) > limit:
            raise InputError(
                f"{name}={value:g} must not be above {limit_name}, which is {limit:g}; "
                "change one of them"
            )


Settings = TypeVar("Settings", bound=TrackerParameters)


class Tracker(ABC, Generic[Settings]):
    """An online tracker. A subclass declares its parameters and gives `clear` and `update`."""

    parameter_type: ClassVar[type[TrackerParameters]] = TrackerParameters
    method: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    uses_labels: ClassVar[bool] = False
    # A tracker that counts frames, not seconds, gets an empty step for each frame it skipped.
    counts_frames: bool = False
    # Whose code a step time measures.
    implementation: str = "built-in"

    def __init__(self, parameters: Settings) -> None:
        parameters.check_rate()
        self.parameters = parameters
        self._period_s = 1.0 / parameters.fps
        self._earliest_s = -parameters.reset_after_jump_s
        self._latest_s = max(parameters.reset_after_stall_s, MIN_STALL_FRAMES * self._period_s)
        self.dropped_boxes = 0
        self.clock_resets = 0
        self.reset()

    @abstractmethod
    def clear(self) -> None:
        """Forget every track."""

    @abstractmethod
    def update(self, frame: Frame) -> Tracks:
        """Track one frame. The result must not share memory with the tracker's state."""

    def close(self) -> None:
        """Release what the tracker holds outside this process."""

    def own_step_time(self) -> tuple[int, int] | None:
        """Wall and CPU nanoseconds of the last step, if it ran and was timed in another process."""
        return None

    def reset(self, sequence: str = "") -> None:
        """Start the sequence of that name: no tracks, and ids and frames from the beginning."""
        # Two underscores, as a subclass may well have names like these for its own use.
        self.__sequence = str(sequence)
        self.__number = -1
        self._time: float | None = None
        self._id_shift = 0
        self._highest_id = -1
        self.clear()

    def take_over_from(self, earlier: "Tracker[Any]") -> None:
        """Take the place of another tracker: go on with its counts, and use none of its ids."""
        self._highest_id = earlier._highest_id
        self._id_shift = earlier._highest_id + 1
        self.dropped_boxes = earlier.dropped_boxes
        self.clock_resets = earlier.clock_resets

    def warm_up(self) -> None:
        """Compile or load everything that a step needs, then reset."""
        person = np.array([[1.0, 0.0, 0.0, 0.6, 0.5, 1.7, 0.0, 1.0]])
        labels = (np.zeros(1, np.int64), person[:, :7])
        views = np.array([[0.0, 0.0, 0.0, 0.0, np.nan, np.nan]])
        for index, detections in enumerate([person] * 4 + [NO_DETECTIONS]):
            self.step(index / self.parameters.fps, detections, (0.0, 0.0, 0.0), labels, 0.0, views)
        usable(person)
        warm_up_piles()
        self.reset()

    def step(
        self,
        t: float | None,
        detections: ArrayLike,
        sensor: Position | None = None,
        labels: tuple[ArrayLike, ArrayLike] | None = None,
        heading: float | None = None,
        views: ArrayLike | None = None,
    ) -> Tracks:
        """Track the N×8 world-frame `detections` of time `t`, in seconds (None: one period on).

        `Frame` says what the other arguments mean.

        A stamp that is repeated or slightly late keeps the tracks. A jump back or a long stall
        clears them, and no id is used again afterwards. Unusable boxes are dropped and counted.
        A frame over a limit raises InputError, and leaves the tracks as they were.
        """
        self.__number += 1
        boxes = self._clean(detections)
        truth = self._clean_labels(labels) if self.uses_labels else None
        if views is not None:
            views = _clean_views(views)
        t, dt = self._advance_clock(t, sensor, heading)
        tracks = self.update(
            Frame(t, dt, boxes, sensor, truth, heading, views, self.__sequence, self.__number)
        )
        if len(ids := tracks.ids):
            if self._id_shift:
                ids = tracks.ids = ids + self._id_shift
            if (highest := ids.item(ids.argmax())) > self._highest_id:
                self._highest_id = highest
        return tracks

    def _clean(self, detections: ArrayLike) -> Floats:
        boxes = np.ascontiguousarray(detections, np.float64)
        if boxes.size == 0:
            return NO_DETECTIONS
        if boxes.ndim != 2 or boxes.shape[1] != 8:
            raise InputError(f"detections must be N×8 (x y z l w h yaw score), not {boxes.shape}")
        if len(boxes) > MAX_BOXES_PER_FRAME:
            raise InputError(f"{len(boxes)} boxes in a frame; the limit is {MAX_BOXES_PER_FRAME}")
        if not boxes.flags.writeable:
            boxes = boxes.copy()  # numba would compile every kernel again for a read-only array
        if unusable := count_unusable(boxes):
            self.dropped_boxes += unusable
            boxes = boxes[usable(boxes)]
        if len(boxes) > MAX_PILED_BOXES:
            refuse_piles(boxes)
        return boxes

    def _clean_labels(self, labels: tuple[ArrayLike, ArrayLike] | None) -> Labels:
        if labels is None:
            raise InputError("this tracker needs labels=(ids, boxes) in every step")
        ids = np.array(labels[0], np.int64)
        boxes = np.asarray(labels[1], np.float64)
        wide_enough = boxes.ndim == 2 and boxes.shape[1] >= 7
        if ids.ndim != 1 or len(ids) != len(boxes) or (len(ids) and not wide_enough):
            raise InputError(f"labels must be N ids and N×7 boxes, not {ids.shape}, {boxes.shape}")
        boxes = boxes[:, :7].copy() if len(ids) else np.empty((0, 7))
        if not count_unusable(boxes):
            return ids, boxes
        keep = usable(boxes)
        return ids[keep], boxes[keep]

    def _advance_clock(
        self, t: float | None, sensor: Position | None, heading: float | None
    ) -> tuple[float, float]:
        previous = self._time
        period = self._period_s
        if t is None:
            t = 0.0 if previous is None else previous + period
        t = float(t)
        if not math.isfinite(t):
            raise InputError(f"the time of a step must be finite, not {t}")
        if previous is not None and not self._earliest_s <= t - previous <= self._latest_s:
            self.clock_resets += 1
            self._id_shift = self._highest_id + 1
            self.clear()
            previous = None
        if previous is None:
            self._time = t
            return t, period
        self._time = t = t if t > previous else previous
        if self.counts_frames and t - previous > 1.4 * period:
            for _ in range(round((t - previous) / period) - 1):
                previous += period
                skipped = Frame(previous, period, NO_DETECTIONS, sensor, None, heading)
                skipped.sequence = self.__sequence
                skipped.number = self.__number
                self.update(skipped)
        return t, t - previous


def _clean_views(given: ArrayLike) -> Floats:
    views = np.array(given, np.float64, order="C")
    if views.size == 0:
        return views.reshape(0, 6)
    if views.ndim != 2 or views.shape[1] != 6:
        raise InputError(f"views must be K×6 (x y z yaw field-of-view range), not {views.shape}")
    return views
