"""Real recordings against what the paper's programs give for them."""

import json
from functools import cache

import numpy as np
import pytest

from scenes import metrics, pedeval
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


def assert_matches(ours, reference, place):
    if isinstance(reference, dict):
        for key in reference.keys() - {"tracks_sha256", "support_frame"}:
            assert_matches(ours[key], reference[key], f"{place}.{key}")
    elif np.asarray(reference).dtype.kind == "i":
        assert ours == reference, place
    else:
        np.testing.assert_allclose(ours, reference, rtol=0, atol=1e-6, err_msg=place)


@pytest.mark.parametrize(("dataset", "count"), [("kitti", 8), ("crowd", 7)])
def test_score_reproduces_every_reference_metric(shared, tmp_path, dataset, count):
    references = {
        path.parent.name: path for path in shared.glob(f"reference/metrics/*/{dataset}.json")
    }
    assert len(references) == count
    tracks = [f"{name}={shared}/reference/tracks/{name}/{dataset}" for name in references]
    folder = shared / "data" / dataset
    assert pedeval("score", folder, "--tracks", *tracks, "--out", tmp_path, "--no-report") == 0
    for name, path in references.items():
        assert_matches(metrics(tmp_path, name), json.loads(path.read_text()), name)
