"""Each sequence as the page's player needs it: stored once, seen from above, within a size."""

import math
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.boxes import YAW, L, W
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.jobs.workers import usable_cores
from tracker_eval_ros.protocol.matching import accept_boxes, number_ids, support
from tracker_eval_ros.protocol.truth import counted_tracks
from tracker_eval_ros.report.model import Report
from tracker_eval_ros.report.packing import pack

MARGIN_S = 0.8  # shown before and after an event
INCIDENT_MARGIN_S = 3.0
MAX_THREADS = 2  # each holds a sequence in memory
TOLERATED_SHARE = 0.8  # by the estimate; if this much may fit, everything is tried


class Detail(NamedTuple):
    """The steps to which boxes are rounded."""

    position_m: float
    size_m: float
    yaw_rad: float
    mean_sizes: bool  # each id keeps its mean size
    bytes_per_box: float  # in the page, for a noisy crowd


FINE = Detail(0.01, 0.02, math.pi / 64, False, 4.0)
COARSE = Detail(0.04, 0.02, math.pi / 8, True, 2.0)


class Scenes(NamedTuple):
    """What the page holds of one input."""

    contents: dict[str, Any]
    sequences: list[dict[str, Any]]


def _layer(
    table: BoxTable, people: Ints, origin: Floats, detail: Detail, outlines: bool = True
) -> dict[str, Any]:
    """Each id's boxes follow each other, so that their differences are small."""
    numbers, count = number_ids(table.ids)
    order = np.argsort(numbers.astype(np.min_scalar_type(count)), kind="stable")
    ids = np.empty(count, np.int64)
    ids[numbers] = table.ids
    x, y = np.rint((table.boxes[:, :2] - origin) / detail.position_m).T
    columns: dict[str, NDArray[Any]] = {
        "number": numbers,
        "step": table.frames,
        "person": people,
        "x": x,
        "y": y,
    }
    if outlines:
        sizes = table.boxes[:, [L, W]].T
        if detail.mean_sizes:
            sums = np.stack([np.bincount(numbers, each) for each in sizes])
            sizes = (sums / np.bincount(numbers))[:, numbers]
        length, width = np.maximum(np.rint(sizes / detail.size_m), 1)
        yaw = np.rint(table.boxes[:, YAW] / detail.yaw_rad) % round(math.pi / detail.yaw_rad)
        columns |= {"l": length, "w": width, "yaw": yaw}
    if table.coasting is not None:
        columns["coasting"] = table.coasting
    ordered = {name: values.astype(np.int32)[order] for name, values in columns.items()}
    return pack(ordered, {"ids": ids})


def _people_of(table: BoxTable, partners: Ints, people: Ints) -> Ints:
    """The person whom each row stands for, given each label's row."""
    found = np.full(len(table) + 1, UNMATCHED)  # the extra place takes UNMATCHED
    found[partners] = people
    return found[:-1]


def _scene(report: Report, sequence: Sequence, frames: Ints, detail: Detail) -> dict[str, Any]:
    """The layers are the labels, the detections, and each tracker's tracks."""
    settings = report.run.settings
    poses = sequence.poses[frames]
    origin = poses[0, :2] if len(poses) else np.zeros(2)
    labelled = bool(report.scored) and sequence.labels is not None
    labels = sequence.labels if labelled else None
    seen = BoxTable.empty(len(frames)) if labels is None else labels.at_frames(frames)
    people, _ = number_ids(seen.ids)
    world = seen.transformed(poses)
    world = replace(world, boxes=np.round(world.boxes, 6))  # as they were scored
    detections = sequence.detections.at_frames(frames)
    detected = _people_of(detections, support(seen, detections, settings), people)
    detections = replace(detections.transformed(poses), ids=detected)
    layers = [
        _layer(world, people, origin, detail),
        _layer(detections, detected, origin, detail, outlines=False),
    ]
    for result in report.played:
        tracks = result.run.tracks(result.label, sequence, covariances=False)
        tracks = counted_tracks(sequence, tracks, settings).at_frames(frames)
        matched = _people_of(tracks, accept_boxes(world, tracks, settings), people)
        layers.append(_layer(tracks, matched, origin, detail))
    x, y = np.rint((poses[:, :2] - origin) / FINE.position_m).T
    qx, qy, qz, qw = poses[:, 3:].T
    yaw = np.arctan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz))
    robot = {"frame": frames, "x_cm": x, "y_cm": y, "yaw_deg": np.rint(np.degrees(yaw))}
    return {"robot": pack(robot), "layers": layers}


def _moments(report: Report) -> Ints:
    """Sequence, first and last frame of what is worth playing, the most wanted first."""
    fps = report.run.manifest.fps
    names = report.run.sequence_names
    reach = round(INCIDENT_MARGIN_S * fps)
    spans = [
        (names.index(each.sequence), each.frame - reach, each.frame + reach)
        for each in sorted(report.incidents, key=lambda each: -each.level)
        if each.sequence is not None and each.frame is not None
    ]
    moments = np.array(spans, np.int64).reshape(-1, 3)
    if not report.scored:
        return moments
    events = report.failures.events[report.failures.worst_first[: report.clips]]
    margin = round(MARGIN_S * fps)
    failures = (events["sequence"], events["first_frame"] - margin, events["last_frame"] + margin)
    return np.vstack([moments, np.column_stack(failures)])


def _frames_around(spans: Ints, count: int, most: float) -> Ints:
    """The frames of the spans in turn, for as long as they are no more than `most`."""
    kept = np.zeros(count, np.bool_)
    total = 0
    for first, last in spans.tolist():
        window = kept[max(first, 0) : last + 1]
        total += len(window) - int(np.count_nonzero(window))
        if total > most:
            break
        window[:] = True
    return np.flatnonzero(kept)


def _scenes(report: Report, detail: Detail, share: float) -> Scenes:
    """With at most this share of each sequence's frames."""
    run = report.run
    whole = share >= 1 and report.clips is None
    moments = np.empty((0, 3), np.int64) if whole else _moments(report)
    names = run.sequence_names

    def one(number: int) -> tuple[dict[str, Any], Ints, int, int]:
        sequence = run.sequence(names[number])
        playable = sequence.scored_frames if report.scored else np.arange(len(sequence))
        frames = playable
        if not whole:
            spans = moments[moments[:, 0] == number, 1:]
            wanted = _frames_around(spans, len(sequence), share * len(sequence))
            frames = np.intersect1d(playable, wanted)
        return _scene(report, sequence, frames, detail), sequence.stamps, len(frames), len(playable)

    with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as pool:
        scenes, stamps, stored, playable = zip(*pool.map(one, range(len(names))), strict=True)
    index = {
        "sequences": [
            {"name": name, "quoted": shlex.quote(name), "frames": len(each)}
            for name, each in zip(run.sequence_names, stamps, strict=True)
        ],
        "stamps": pack({}, {"stamps": np.concatenate(stamps)}),
        "trackers": [
            {
                "name": each.name,
                "colour": report.style(each).colour,
                "reference": each.entry.uses_labels,
                "run": shlex.quote(str(each.run.path)),
            }
            for each in report.played
        ],
        "run": shlex.quote(str(run.path)),
        "label": "model label" if run.manifest.model_labelled else "label",
        "detail": detail._asdict(),
        "margins": {"event": MARGIN_S, "incident": INCIDENT_MARGIN_S},
        "stored": sum(stored),
        "playable": sum(playable),
    }
    return Scenes(index, list(scenes))


def _size(scenes: Scenes) -> int:
    return len(str(scenes))


def pack_scenes(report: Report, most_bytes: float) -> Scenes:
    """Every frame if that fits, more coarsely if need be, and else the worst moments alone."""
    boxes = report.run.count_detections() * (len(report.played) + 2)
    if boxes * FINE.bytes_per_box <= most_bytes or report.clips is not None:
        scenes = _scenes(report, FINE, 1.0)
        if _size(scenes) <= most_bytes:
            return scenes
    share = most_bytes / max(boxes * COARSE.bytes_per_box, 1)
    share = 1.0 if share >= TOLERATED_SHARE else share
    while True:
        scenes = _scenes(report, COARSE, share)
        if _size(scenes) <= most_bytes or not scenes.contents["stored"]:
            return scenes
        share = (
            0.9
            * scenes.contents["stored"]
            / scenes.contents["playable"]
            * most_bytes
            / _size(scenes)
        )
