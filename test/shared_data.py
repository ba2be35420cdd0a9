"""Plain readers for ../shared that use none of the product's own parsing."""

from functools import cache
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Sequence: data set, frame rate, frames.
SEQUENCES = {
    "kitti-0013": ("kitti", 10, 340),
    "kitti-0016": ("kitti", 10, 209),
    "kitti-0019": ("kitti", 10, 600),
    "cafe-a": ("crowd", 15, 840),
    "campus-a": ("crowd", 15, 900),
    "dense-a": ("crowd", 15, 450),
    "street-a": ("crowd", 15, 900),
}


def read_frames(path, frames):
    """Per frame, the rows (id, x, y, z, l, w, h, yaw, score) of a CSV file."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    edges = np.searchsorted(rows[:, 0], np.arange(frames + 1))
    return [rows[edges[frame] : edges[frame + 1], 1:] for frame in range(frames)]


@cache
def world_frames(sequence, kind):
    """`kind` is "detections" or "labels"."""
    dataset, _, frames = SEQUENCES[sequence]
    return read_frames(SHARED / f"data/{dataset}/world/{kind}/{sequence}.csv.gz", frames)


def assert_reproduces_reference(tracker, name, sequence, frames=None):
    """The same rows as the authors' code gave, ids up to renaming, values within 1e-3."""
    dataset, fps, length = SEQUENCES[sequence]
    path = SHARED / f"reference/tracks/{name}/{dataset}/{sequence}.csv.gz"
    renamed = {}
    for frame, expected in enumerate(read_frames(path, frames or length)):
        labels = world_frames(sequence, "labels")[frame] if tracker.uses_labels else None
        tracks = tracker.step(
            frame / fps,
            world_frames(sequence, "detections")[frame][:, 1:],
            labels=None if labels is None else (labels[:, 0], labels[:, 1:8]),
        )
        assert len(tracks) == len(expected), f"frame {frame}"
        if not len(expected):
            continue
        errors = np.column_stack([tracks.boxes, tracks.scores])[:, None] - expected[None, :, 1:]
        errors[..., 6] = (errors[..., 6] + np.pi) % (2 * np.pi) - np.pi
        errors = np.abs(errors).max(axis=2)
        partners = errors.argmin(axis=1)
        assert errors.min(axis=1).max() < 1e-3, f"frame {frame}"
        assert len(set(partners)) == len(expected), f"frame {frame}"
        for ours, theirs in zip(tracks.ids.tolist(), expected[partners, 0].tolist(), strict=True):
            assert renamed.setdefault(ours, theirs) == theirs, f"frame {frame}"
    assert len(set(renamed.values())) == len(renamed)
