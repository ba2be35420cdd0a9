"""The wrappers against the authors' code. Collected only if PEDEVAL_CHECKOUTS is set.

It names the folder that holds the checkouts; PEDEVAL_CHECKOUTS_PYTHON may name their interpreter.
"""

import os
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ped_tracker_ros import create
from ped_tracker_ros.wrappers.catalogue import UPSTREAMS
from shared_data import assert_reproduces_reference, world_frames

CHECKOUTS = Path(os.environ["PEDEVAL_CHECKOUTS"])
PYTHON = os.environ.get("PEDEVAL_CHECKOUTS_PYTHON", "")
VELOCITY = np.array([1.0, -0.5])
# Values far enough from the defaults to show, where built-in and upstream should agree exactly.
RETUNED = {
    "fastpoly": {
        "first_cost_limit": 0.9,
        "gate_m": 0.6,
        "second_cost_limit": 0.95,
        "confidence_decay": 0.6,
        "min_mean_confidence": 0.4,
        "max_misses": 4,
        "coast_frames": 2,
    },
    "elptnet": {
        "min_score": 0.6,
        "publish_score": 0.7,
        "max_cost": 0.15,
        "max_misses": 4,
        "max_misses_new": 3,
        "coast_s": 0.3,
        "measurement_noise": 0.5,
        "process_noise": 2.0,
    },
}


def wrap(method, **parameters):
    folder = CHECKOUTS / UPSTREAMS[method].title
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return closing(create(f"{method}@{folder}", python=PYTHON, fps=10, **parameters))


def walker(frame):
    return [*(VELOCITY * frame / 10 + (3.0, 2.0)), 0.9, 0.7, 0.4, 1.8, 0.3, 0.9]


def walk(tracker, frames=40):
    """Two people, of whom the walker is missed in the last frame."""
    for frame in range(frames + 1):
        other = [-4.0 - 0.01 * frame, 1.0 + 0.013 * frame, 0.8, 0.6, 0.5, 1.6, -1.0, 0.9]
        yield tracker.step(frame / 10, [other] if frame == frames else [walker(frame), other])


@pytest.mark.parametrize("method", UPSTREAMS)
def test_boxes_velocities_and_flags_come_back_in_our_conventions(method):
    folder = CHECKOUTS / UPSTREAMS[method].title
    files = set(folder.rglob("*"))
    with wrap(method) as tracker:
        tracker.warm_up()
        *_, seen, missed = walk(tracker)
        row = seen.boxes[:, 0].argmax()
        np.testing.assert_allclose(seen.boxes[row], walker(39)[:7], atol=0.05)
        assert len(seen) == 2
        assert not seen.coasting.any()
        if method != "pedreftrack":
            np.testing.assert_allclose(seen.velocities[row], VELOCITY, atol=0.2)
            assert missed.ids[missed.coasting].tolist() == [seen.ids[row]]
        assert min(tracker.own_step_time()) > 0
        assert UPSTREAMS[method].commit in tracker.implementation
        tracker.reset()
        assert len(tracker.step(0.0, [])) == 0
        tracker.reset()
        *_, again = walk(tracker)
        np.testing.assert_array_equal(again.ids, missed.ids)
        np.testing.assert_array_equal(again.boxes, missed.boxes)
    assert set(folder.rglob("*")) == files


@pytest.mark.parametrize("method", ["fastpoly", "elptnet", "pedreftrack"])
def test_code_that_the_paper_left_alone_gives_the_reference_tracks(shared, method):
    with wrap(method) as tracker:
        assert_reproduces_reference(tracker, method, "kitti-0013")


@pytest.mark.parametrize("method", RETUNED)
def test_parameters_mean_what_they_mean_to_the_built_in(shared, method):
    ours = create(method, fps=10, **RETUNED[method])
    with wrap(method, **RETUNED[method]) as theirs:
        for rows in world_frames("kitti-0016", "detections")[:100]:
            expected, found = ours.step(None, rows[:, 1:]), theirs.step(None, rows[:, 1:])
            order = found.ids.argsort()
            np.testing.assert_array_equal(found.ids[order], expected.ids)
            np.testing.assert_array_equal(found.coasting[order], expected.coasting)
            np.testing.assert_allclose(found.boxes[order, :6], expected.boxes[:, :6], atol=1e-6)
