"""The review page: each chosen frame with its model labels, as one HTML file that opens offline."""

import base64
import hashlib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from ped_tracker_ros.collector import collector_paused
from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, Z
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.parameters import Parameters, parameter
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Recording, Sequence
from tracker_eval_ros.protocol.ignoring import relabel
from tracker_eval_ros.recordings.bags.container import open_bag
from tracker_eval_ros.recordings.bags.finding import find_bags
from tracker_eval_ros.recordings.bags.placement import BagSequence
from tracker_eval_ros.recordings.box_rows import DEFAULT_SIZE_M, person_heights
from tracker_eval_ros.recordings.hindsight.files import frames_to_review
from tracker_eval_ros.review.snapshots import Snapshot, choose_topics, read_snapshots

MAX_PAGE_BYTES = 30 * 10**6
MOTION_S, MOTION_STEPS = 1.0, 7  # each way
GRID_M = 0.03
MOST_POINTS = 15_000  # in one frame
MOST_RANGE_M = 100.0  # so that centimetres fit in 16 bits
CLEAR_OF_GROUND_M = 0.25


@dataclass(frozen=True)
class ReviewOptions(Parameters):
    """What the page shows."""

    frames: int = parameter(30, "", "how many frames to check", minimum=1, maximum=100)
    sensor_topics: str = parameter(
        "", "", "in a bag: the scans, clouds and picture to show, or none; unset: found by type"
    )


def _packed_points(snapshot: Snapshot, origin: Floats, z: float) -> str:
    """Centimetres from the sensor. Of a cloud, only what lies at the height of people."""
    parts = [np.empty((0, 2))]
    for points, flat in zip(snapshot.points, snapshot.flat, strict=True):
        level = np.abs(points[:, Z] - z) < DEFAULT_SIZE_M[2] / 2 - CLEAR_OF_GROUND_M
        parts.append(points[level | flat, :Z] - origin[:Z])
    near = np.concatenate(parts)
    near = near[np.abs(near).max(axis=1, initial=0.0) < MOST_RANGE_M]
    cells = np.unique((np.round(near / GRID_M) * GRID_M * 100).round().astype("<i2").view("<i4"))
    return base64.b64encode(cells[:: len(cells) // MOST_POINTS + 1].tobytes()).decode()


def _seconds_text(stamp_ns: int) -> str:
    """Confirmed frames are saved by time, which holds for another detector's frames too."""
    return f"{stamp_ns / 1e9:.5f}"


def _describe_frame(
    sequence: Sequence, labels: BoxTable, frame: int, snapshot: Snapshot
) -> dict[str, Any]:
    """What the page needs of one frame. `labels` are in the sensor frame."""
    seconds = (sequence.stamps - sequence.stamps[frame]) / 1e9
    moments = np.searchsorted(seconds, np.linspace(-MOTION_S, MOTION_S, 2 * MOTION_STEPS + 1))
    shown = np.union1d(moments.clip(max=len(sequence) - 1), [frame])
    shown = shown[np.abs(seconds[shown]) <= 1.5 * MOTION_S]
    clip = relabel(sequence.at_frames(shown), labels.at_frames(shown))
    assert clip.labels is not None
    people, detections = (each.transformed(clip.poses) for each in (clip.labels, clip.detections))
    now = int(np.searchsorted(shown, frame))
    origin = clip.poses[now]
    ahead = BoxTable(np.arange(2), np.zeros(1, np.int64), np.zeros((1, 8))).transformed(
        origin[None]
    )
    size = np.median(detections.boxes[:, L : H + 1], axis=0) if len(detections) else DEFAULT_SIZE_M
    z = float(person_heights(clip, in_world=True)[now])

    def rows(table: BoxTable, step: int, width: int, digits: int) -> list[list[float]]:
        boxes = table.boxes[table.rows(step), :width].round(digits).tolist()
        ids = table.ids[table.rows(step)].tolist()
        return [[id_, *box] for id_, box in zip(ids, boxes, strict=True)]

    return {
        "sequence": sequence.name,
        "frame": frame,
        "time": _seconds_text(sequence.stamps[frame]),
        "seconds": round((sequence.stamps[frame] - sequence.stamps[0]) / 1e9, 1),
        "sensor": [*origin[:2].tolist(), float(ahead.boxes[0, YAW])],
        "usual": np.round([z, *size], 4).tolist(),  # of a person who is added
        "nextId": int(labels.ids.max(initial=-1)) + 1,
        "people": rows(people, now, SCORE, 4),
        "now": now,
        "motion": [
            {
                "seconds": round(float(seconds[number]), 2),
                "people": rows(people, step, 2, 2),
                "detections": detections.boxes[detections.rows(step), :2].round(2).tolist(),
            }
            for step, number in enumerate(shown)
        ],
        "points": _packed_points(snapshot, origin, z),
        "picture": base64.b64encode(snapshot.picture).decode(),
    }


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _snapshots(
    recording: Recording, sequence: Sequence, frames: Ints, topics: str, notes: list[str]
) -> list[Snapshot]:
    from_bag = recording.format == "bag" and isinstance(sequence, BagSequence)
    if not from_bag or topics.strip().lower() == "none":
        return [Snapshot() for _ in frames]
    assert isinstance(sequence, BagSequence)
    (found,) = (bag for bag in find_bags(Path(recording.source)) if bag.name == sequence.name)
    with open_bag(found, []) as bag:
        named = [each.strip() for each in topics.split(",") if each.strip()]
        return read_snapshots(bag, sequence, frames, choose_topics(bag, named), notes)


@collector_paused()
def review_page(
    recording: Recording, labels: list[BoxTable], options: ReviewOptions, notes: list[str]
) -> str:
    """The page for each sequence's model labels. What it cannot show is added to `notes`.

    Raises InputError for an unknown topic, or if the page would be too large.
    """
    frames = []
    chosen = frames_to_review(labels, options.frames)
    for sequence, table, numbers in zip(recording.sequences, labels, chosen, strict=True):
        snapshots = _snapshots(recording, sequence, numbers, options.sensor_topics, notes)
        for number, snapshot in zip(numbers.tolist(), snapshots, strict=True):
            frames.append(_describe_frame(sequence, table, number, snapshot))
    if not any(each["points"] or each["picture"] for each in frames):
        notes.append(
            "there is no scan or picture to show, so people whom the detector never saw can only "
            "be added from what you know of the scene"
        )
    title = Path(recording.source).resolve().name
    sequences = [each.name for each in recording.sequences]
    starts = [_seconds_text(each.stamps[0]) for each in recording.sequences]
    labelled = [[each[key] for key in ("sequence", "frame", "sensor", "people")] for each in frames]
    # The browser keeps the work under this key, which no other recording's page has.
    key = hashlib.sha256(repr([title, labelled]).encode()).hexdigest()
    page: str = jinja2.Template(_asset("review.html"), autoescape=True).render(
        title=title,
        notes=notes,
        data={"key": key, "sequences": sequences, "starts": starts, "frames": frames},
        asset=lambda name: Markup(_asset(name)),
    )
    if len(page) > MAX_PAGE_BYTES:
        raise InputError(f"{title}: its review page would be over 30 MB; ask for fewer --frames")
    return page
