"""Hand-made scenes whose true labels are plain."""

from dataclasses import replace

import numpy as np
import pytest

from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence, fixed_poses
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.hindsight import kalman
from tracker_eval_ros.recordings.hindsight.files import frames_to_review
from tracker_eval_ros.recordings.hindsight.labelling import infer_labels
from tracker_eval_ros.recordings.hindsight.recording import Labeller

FPS, FRAMES = 10, 120


def walker(x, y, vx, vy, frames=range(FRAMES), score=0.9):
    return [(frame, x + vx * frame / FPS, y + vy * frame / FPS, score) for frame in frames]


def scene(*parts, noise_m=0.02, frames=FRAMES):
    rows = np.array([row for part in parts for row in part]).reshape(-1, 4)
    boxes = np.tile([0.0, 0.0, 0.9, 0.6, 0.5, 1.7, 0.0, 0.0], (len(rows), 1))
    boxes[:, [0, 1, 7]] = rows[:, 1:]
    boxes[:, :2] += np.random.default_rng(0).normal(0.0, noise_m, (len(rows), 2))
    table = BoxTable.from_rows(frames, rows[:, 0].astype(int), np.full(len(rows), -1), boxes)
    return Sequence("scene", np.arange(frames) * 10**8, fixed_poses(frames), table)


def test_two_who_cross_unseen_keep_their_ids_and_their_ways():
    seen = [*range(50), *range(70, FRAMES)]
    labels = infer_labels(
        scene(walker(2, -6, 0.5, 1, seen), walker(2, 6, 0.5, -1, seen)), FPS
    ).labels
    assert labels.counts.tolist() == [2] * FRAMES
    first = labels.boxes[labels.ids == 0]
    np.testing.assert_allclose(first[:, 1], -6 + np.arange(FRAMES) / FPS, atol=0.1)


def test_clutter_is_left_out_but_a_steady_post_is_taken_for_a_person():
    random = np.random.default_rng(1)
    clutter = [(frame, *random.uniform(10, 40, 2), 0.55) for frame in range(FRAMES)]
    labels = infer_labels(scene(walker(2, -6, 0, 1), walker(-5, 0, 0, 0), clutter), FPS).labels
    assert labels.counts.tolist() == [2] * FRAMES


def test_somebody_who_walks_into_a_shadow_goes_on_there():
    post = walker(1, 0, 0, 0)
    hidden, open_air = (walker(6, y, 0, 0.3, range(60)) for y in (-1.9, 4))
    labels = infer_labels(scene(post, hidden, open_air), FPS).labels
    assert sorted(np.bincount(labels.ids).tolist()) == [60, 80, FRAMES]


def test_the_labels_are_the_same_wherever_the_world_lies():
    near = scene(walker(2, -6, 0.5, 1), walker(3, 6, 0, -1))
    far = replace(near, poses=near.poses + np.array([5e5, 5e6, 0, 0, 0, 0, 0]))
    labels = [infer_labels(each, FPS).labels.boxes for each in (near, far)]
    np.testing.assert_allclose(*labels, atol=1e-5)


def test_the_smoother_gives_the_least_squares_path():
    random = np.random.default_rng(2)
    times, seen = np.cumsum(random.uniform(0.05, 0.2, 12)), np.array([0, 1, 2, 6, 7, 11])
    positions, noise = random.normal(size=(6, 2)), np.array([[0.04, 0.01], [0.01, 0.02]])
    information, pull = np.zeros((48, 48)), np.zeros(48)
    information[2:4, 2:4] = np.eye(2) / kalman.START_SPEED_VARIANCE
    for step, position in zip(4 * seen, positions, strict=True):
        information[step : step + 2, step : step + 2] += np.linalg.inv(noise)
        pull[step : step + 2] += np.linalg.solve(noise, position)
    for step, dt in enumerate(np.diff(times)):
        link = np.hstack([-np.kron([[1, dt], [0, 1]], np.eye(2)), np.eye(4)])
        motion = 0.3 * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))
        both = slice(4 * step, 4 * step + 8)
        information[both, both] += link.T @ np.linalg.solve(motion, link)
    states = kalman.smooth(times, seen, positions, np.tile([0.04, 0.01, 0.02], (6, 1)), 0.3)
    np.testing.assert_allclose(states.ravel(), np.linalg.solve(information, pull), atol=1e-7)


THREE = [walker(3, y, 1, 0) for y in (-6, 0, 6)]


def test_a_little_clutter_with_the_scores_of_people_drops_nobody():
    ghosts = [(frame, 20 + frame, -20, 0.9) for frame in range(5, FRAMES, 40)]
    rows = np.array([*(row for each in THREE for row in each[:50]), *ghosts])
    rows[:, 3] = np.random.default_rng(1).uniform(0.6, 1.0, len(rows))
    labels = infer_labels(scene(rows), FPS).labels
    assert np.bincount(labels.ids).tolist() == [50] * 3


@pytest.mark.parametrize(
    ("sequence", "objection"),
    [
        (scene(*THREE), ""),
        (scene(), "too empty"),
        (scene([(0, 1, 1, 0.9)]), "too empty"),
        (scene(THREE[0]), "too empty"),
        (scene(*(each[:30] for each in THREE), frames=30), "too short"),
        (scene([(0, 1, 1, 0.9)], frames=1), "too short"),
        (scene(*THREE, noise_m=0.25), "too noisy"),
    ],
)
def test_a_recording_that_cannot_rank_trackers_says_why(sequence, objection):
    labeller = Labeller(FPS)
    labeller.label(sequence)
    found = labeller.objection(ProtocolSettings())
    assert objection in found
    assert bool(found) == bool(objection)


def test_the_frames_to_review_cover_every_sequence_and_favour_the_busy_one():
    busy, quiet = scene(*THREE).detections, scene().detections
    assert list(map(len, frames_to_review([busy, quiet], 30))) == [20, 10]
    assert frames_to_review([BoxTable.empty(4)], 30)[0].tolist() == [0, 1, 2, 3]
