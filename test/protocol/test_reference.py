"""Real recordings against what the paper's programs give for them."""

from functools import cache

import numpy as np
import pytest

from shared_data import SEQUENCES, SHARED, world_frames
from tracker_eval_ros.recordings.load import load_recording


@cache
def recording(dataset):
    return load_recording(SHARED / "data" / dataset)


@pytest.mark.parametrize("name", SEQUENCES)
def test_the_reader_gives_the_reference_world_boxes(shared, name):
    dataset, fps, frames = SEQUENCES[name]
    sequence = next(each for each in recording(dataset).sequences if each.name == name)
    assert (recording(dataset).fps, len(sequence)) == (fps, frames)
    for kind in ("detections", "labels"):
        table, expected = (
            getattr(sequence, kind).transformed(sequence.poses),
            world_frames(name, kind),
        )
        assert table.counts.tolist() == [len(rows) for rows in expected]
        np.testing.assert_allclose(table.boxes, np.vstack(expected)[:, 1:], atol=2e-6)
        assert table.ids.tolist() == np.vstack(expected)[:, 0].tolist()
