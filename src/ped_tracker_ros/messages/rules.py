"""The input rules for class, score, size and height, with counts of what they drop and why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.boxes import YAW, L, Z
from ped_tracker_ros.messages import box_kernels as k
from ped_tracker_ros.messages.classes import PeopleClasses
from ped_tracker_ros.messages.decode_kernels import ROW_SCORE
from ped_tracker_ros.messages.decoder import Objects
from ped_tracker_ros.messages.message_types import MessageType
from ped_tracker_ros.messages.settings import InputSettings

# The keys of the counts, in the order of `judge_boxes`. "boxes" is their total; "kind" counts
# objects that cannot be read.
COUNT_NAMES = ("kept", "class", "score", "no_position", "unusable", "odd_score", "not_metres")
# A good detector may send many other classes and many low scores, but never only those.
NEARLY_ALL = 0.99
MOST = 0.5
_SCALES = {"probability": k.AS_IT_IS, "percent": k.PERCENT, "logit": k.LOGIT}


class Reason(IntEnum):
    """Why a box that has a place in the world was dropped."""

    CLASS = k.OTHER_CLASS
    SCORE = k.LOW_SCORE


def named_counts(counts: Ints) -> Counter[str]:
    """The counts of `judge_boxes` under their names."""
    named = Counter(dict(zip(COUNT_NAMES, counts.tolist(), strict=True)))
    named["boxes"] = int(counts[: k.ODD_SCORE].sum())
    return named


def filter_boxes(boxes: Floats, settings: InputSettings) -> tuple[Floats, Bools, Counter[str]]:
    """The rules for boxes from a file, in the sensor frame: the boxes, which stay, and counts."""
    scale = _SCALES[settings.score_scale]
    if settings.z_offset or scale != k.AS_IT_IS:
        boxes = boxes.copy()
        boxes[:, Z] += settings.z_offset
    fates = np.zeros(len(boxes), np.int64)
    counts = np.zeros(k.COUNTS, np.int64)
    k.judge_boxes(boxes, fates, scale, settings.min_score, 0.0, 0.0, counts)
    return boxes, fates == k.KEPT, named_counts(counts)


def dropping(counts: Mapping[str, int], settings: InputSettings, others: Sequence[str] = ()) -> str:
    """What was dropped and why, or nothing. `others` are the classes that are not people."""
    reasons = {
        "class": f"of other classes: {', '.join(others[:20])}",
        "score": f"with a score under {settings.min_score:g}",
        "no_position": "without a position in metres",
        "unusable": "that are NaN, infinite, negative or over 100 m in size",
        "kind": "that are lists of points or meshes",
    }
    parts = [f"{counts[key]} boxes {text}" for key, text in reasons.items() if counts.get(key)]
    return f"left out {'; '.join(parts)}" if parts else ""


def _has_no_scale(count: Counter[str]) -> bool:
    return count["not_metres"] > MOST * (count["kept"] + count["score"])


def _has_no_place(count: Counter[str]) -> bool:
    return count["no_position"] + count["unusable"] + count["kind"] > MOST * count["boxes"]


def is_unreadable(counts: Mapping[str, int]) -> bool:
    """Whether the boxes cannot show people. Low scores and other classes may mean an empty room."""
    count = Counter(counts)
    return _has_no_scale(count) or (not count["kept"] and _has_no_place(count))


def blindness(
    counts: Mapping[str, int], settings: InputSettings, classes: PeopleClasses | None = None
) -> str:
    """Why nearly nobody, or only nonsense, is left, with the remedy; or nothing."""
    count = Counter(counts)
    people = count["kept"] + count["score"]
    if count["odd_score"]:
        return (
            f"{count['odd_score']} scores are not a {settings.score_scale}; say what they are with "
            "--score-scale logit or percent"
        )
    if _has_no_scale(count):
        return (
            "most boxes have not the size or the distance of a person; they must be in metres, "
            "in a world where z is up"
        )
    if not count["boxes"] or count["kept"] > (1.0 - NEARLY_ALL) * count["boxes"]:
        return ""
    if count["class"] and not people and classes is not None:
        return classes.advice("--classes")
    if count["score"] and count["kept"] <= (1.0 - NEARLY_ALL) * people:
        return (
            f"{count['score']} of {people} people have a score under {settings.min_score:g}; "
            "lower --min-score, or check --score-scale"
        )
    if _has_no_place(count):
        remedy = "use the detector's topic with 3D positions, and boxes, spheres or cylinders"
        return f"nearly every box is unfit: {dropping(count, settings)}; {remedy}"
    return ""


def detector_numbers(row: MessageType, settings: InputSettings, z_offset: float) -> Floats:
    """What `place_boxes` must know of a detector."""
    return np.array([*settings.size, row.min_height_m, row.heights, z_offset])


class InputRules:
    """The rules for one detector, which remember what it has sent."""

    def __init__(self, settings: InputSettings, row: MessageType) -> None:
        self.settings = settings
        self.classes = PeopleClasses(settings.classes)
        self._numbers = detector_numbers(row, settings, settings.z_offset)
        self._scale = _SCALES[settings.score_scale] if row.score else k.AS_IT_IS
        self._min_height = row.min_height_m
        self.has_scores = False  # a detector that leaves the field at zero has none
        self.has_sizes = False
        self.totals = np.zeros(k.COUNTS, np.int64)

    def observe(self, objects: Objects) -> None:
        """Learn what the detector fills in."""
        self.has_scores = self.has_scores or bool(objects.rows[:, ROW_SCORE].any())
        if not self.has_sizes and objects.decoder.row.size and not objects.in_pixels:
            sides = np.sort(objects.rows[:, L:YAW], axis=1)
            self.has_sizes = bool(((sides[:, 0] > 0.0) & (sides[:, 2] > self._min_height)).any())

    def apply(
        self, objects: Objects, poses: Floats, ground_z: float, x: float, y: float
    ) -> tuple[Floats, Ints, bool]:
        """Every box in the world, its fate, and whether all are KEPT.

        `poses` has a row for each of the message's frames. The sensor is at x, y; NaN if unknown.
        """
        self.observe(objects)
        wanted = self.classes.mask(objects)
        boxes = np.empty((len(objects.rows), 8))
        fates = np.empty(len(boxes), np.int64)
        k.place_boxes(objects.rows, poses, wanted, self._numbers, ground_z, boxes, fates)
        scale = self._scale if self.has_scores else k.ALWAYS_ONE
        min_score = self.settings.min_score
        return boxes, fates, k.judge_boxes(boxes, fates, scale, min_score, x, y, self.totals)
