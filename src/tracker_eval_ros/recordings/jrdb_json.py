"""JRDB's label and detection files."""

from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import SCORE, YAW
from ped_tracker_ros.core.ids import id_number
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.recordings.files import read_json
from tracker_eval_ros.recordings.odometry import frame_number
from tracker_eval_ros.tables import UNKNOWN, BoxTable

PEDESTRIAN_CLASSES = ("pedestrian", "person")


class _Box(msgspec.Struct, gc=False):
    cx: float | None
    cy: float | None
    cz: float | None
    l: float | None
    w: float | None
    h: float | None
    rot_z: float | None


class _Object(msgspec.Struct, gc=False):
    box: _Box
    label_id: str = "pedestrian"
    score: float | msgspec.UnsetType | None = msgspec.UNSET


class _File(msgspec.Struct):
    labels: dict[str, msgspec.Raw] | None = None
    detections: dict[str, msgspec.Raw] | None = None


_FRAME = msgspec.json.Decoder(list[_Object], strict=False)


@dataclass(frozen=True)
class BoxFile:
    """The pedestrians of one file, in the sensor frame."""

    path: Path
    listed_frames: Ints  # sorted, empty ones included
    frames: Ints
    ids: Ints
    boxes: Floats
    other_classes: list[str]  # of the objects that were left out

    @property
    def frame_count(self) -> int:
        return int(self.listed_frames.max(initial=-1)) + 1

    def table(self, frame_count: int) -> BoxTable:
        return BoxTable.from_rows(frame_count, self.frames, self.ids, self.boxes)


def _scores(objects: list[_Object], frames: Ints, path: Path) -> Floats | float:
    scores = [each.score for each in objects]
    missing = scores.count(msgspec.UNSET)
    if missing == len(scores):
        return 1.0
    if missing:
        frame = frames[scores.index(msgspec.UNSET)]
        raise InputError(f"{path}: frame {frame}: a detection has no score, though others do")
    return np.array(scores, np.float64)


def _objects(frame: str, raw: msgspec.Raw, path: Path) -> list[_Object]:
    try:
        return _FRAME.decode(raw)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: frame {frame}: {error}") from None


def read_boxes(path: Path, are_labels: bool) -> BoxFile:
    document = read_json(path, _File)
    # Labels may serve as detections, to try a tracker on a perfect detector.
    per_frame = (
        document.labels if are_labels or document.detections is None else document.detections
    )
    if per_frame is None:
        raise InputError(f"{path}: no top-level key '{'labels' if are_labels else 'detections'}'")
    listed = np.array([frame_number(key, path) for key in per_frame], np.int64)
    unique, counts = np.unique(listed, return_counts=True)
    if len(unique) < len(listed):
        raise InputError(f"{path}: frame {unique[counts.argmax()]} is listed twice")
    lists = [_objects(key, raw, path) for key, raw in per_frame.items()]
    frames = np.repeat(listed, np.array([len(each) for each in lists], np.int64))
    objects = list(chain.from_iterable(lists))

    names = list(map(attrgetter("label_id"), objects))
    parts = {name: name.partition(":") for name in set(names)}
    people = {name for name in parts if parts[name][0].strip().lower() in PEDESTRIAN_CLASSES}
    if parts and not people:
        raise InputError(f"{path}: no label_id is 'pedestrian:<id>'; the first is {names[0]!r}")
    others = sorted({parts[name][0] for name in parts.keys() - people})
    if others:
        keep = np.array([name in people for name in names])
        frames, objects = frames[keep], [each for each in objects if each.label_id in people]
        names = [name for name in names if name in people]

    boxes = np.ones((len(objects), 8))
    values = chain.from_iterable(map(msgspec.structs.astuple, map(attrgetter("box"), objects)))
    boxes[:, :7] = np.fromiter(values, np.float64, 7 * len(objects)).reshape(-1, 7)
    boxes[:, YAW] *= -1.0  # JRDB's rot_z turns clockwise
    if not are_labels:
        boxes[:, SCORE] = _scores(objects, frames, path)
        return BoxFile(path, unique, frames, np.full(len(objects), UNKNOWN), boxes, others)
    if nameless := [name for name in people if not parts[name][2].strip()]:
        frame = frames[names.index(nameless[0])]
        raise InputError(f"{path}: frame {frame}: a label_id has no id, as in 'pedestrian:7'")
    numbers = {name: id_number(parts[name][2]) for name in people}
    ids = np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))
    return BoxFile(path, unique, frames, ids, boxes, others)
