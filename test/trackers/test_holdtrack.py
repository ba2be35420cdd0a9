"""Short stories with hand-made people."""

import numpy as np
import pytest

from ped_tracker_ros import create
from tracker_eval_ros.recordings.simulator import Crowd, simulate_sequence

ORIGIN = (0.0, 0.0, 0.8)


def person(x, y, score=0.9, height=1.7, yaw=0.0):
    return [x, y, height / 2, 0.7, 0.5, height, yaw, score]


def play(people_at, seconds, fps=15, sensor=ORIGIN, **parameters):
    """The tracks of each frame, with 2 cm of noise on the boxes that `people_at(t)` gives."""
    tracker, rng, frames = create("holdtrack", fps=fps, **parameters), np.random.default_rng(0), []
    for frame in range(round(seconds * fps) + 1):
        boxes = np.array(people_at(frame / fps), float).reshape(-1, 8)
        boxes[:, :2] += rng.normal(0, 0.02, (len(boxes), 2))
        frames.append(tracker.step(frame / fps, boxes, sensor))
    return frames


def row_at(tracks, x, y, within=0.3):
    (rows,) = np.nonzero(np.hypot(tracks.boxes[:, 0] - x, tracks.boxes[:, 1] - y) < within)
    return rows[0] if len(rows) else None


def id_at(tracks, x, y, within=0.3):
    return tracks.ids[row_at(tracks, x, y, within)].item()


def crowd_frames(frames=150, people=25):
    sequence = simulate_sequence("crowd", Crowd(people=people, frames=frames), 3)
    table = sequence.detections.transformed(sequence.poses)
    return [(table.boxes[table.rows(i)], sequence.poses[i, :3]) for i in range(frames)]


def track_all(tracker, frames, shift=(0.0, 0.0, 0.0)):
    return [
        tracker.step(index / 15, boxes + np.pad(shift, (0, 5)), tuple(sensor + shift))
        for index, (boxes, sensor) in enumerate(frames)
    ]


@pytest.mark.parametrize("fps", [5, 15, 60])
def test_a_walker_is_held_behind_someone_and_found_again(fps):
    def people_at(t):
        walker = [] if 3.3 < t < 4.7 else [person(8.0, t - 4.0, yaw=np.pi / 2)]
        return [person(2.0, 0.0), *walker]

    frames = play(people_at, 6, fps)
    walker = id_at(frames[3 * fps], 8.0, -1.0)
    for frame in range(3 * fps, len(frames)):
        assert id_at(frames[frame], 8.0, frame / fps - 4.0) == walker
    hidden = frames[4 * fps]
    row = row_at(hidden, 8.0, 0.0)
    assert hidden.coasting[row]
    assert hidden.velocities[row] == pytest.approx([0.0, 1.0], abs=0.15)


def test_a_miss_in_plain_view_costs_more_existence_than_one_in_a_shadow():
    def people_at(t):
        return [person(2.0, 0.0), *([person(6.0, 0.0), person(0.0, 6.0)] if t < 3 else [])]

    frames = play(people_at, 5)
    early, late = frames[52], frames[-1]
    assert early.scores[row_at(early, 6.0, 0.0)] > early.scores[row_at(early, 0.0, 6.0)]
    assert row_at(late, 6.0, 0.0) is not None
    assert row_at(late, 0.0, 6.0) is None


@pytest.mark.parametrize("sensor", [ORIGIN, None, (np.nan, 0.0, 0.0)])
def test_uncertainty_grows_in_a_gap_and_the_person_keeps_their_id(sensor):
    frames = play(lambda t: [] if 3 < t < 4.5 else [person(t, 3.0)], 5, sensor=sensor)
    areas = [np.linalg.det(tracks.covariances[0]) for tracks in frames[45:53]]
    assert (np.diff(areas) > 0).all()
    assert (np.diff([tracks.scores[0] for tracks in frames[45:53]]) < 0).all()
    assert id_at(frames[-1], 5.0, 3.0) == id_at(frames[45], 3.0, 3.0)


def test_someone_who_is_gone_is_forgotten():
    frames = play(lambda t: [] if 2 < t < 9 else [person(3.0, 0.0)], 10)
    assert not len(frames[6 * 15])
    assert id_at(frames[-1], 3.0, 0.0) != id_at(frames[15], 3.0, 0.0)


@pytest.mark.parametrize(
    "path",
    [
        lambda t: 4.0 * t,
        lambda t: 1.5 * min(t, 3),
        lambda t: 1.3 * abs(t - 3),
        lambda t: 1.5 * max(t, 3),
    ],
    ids=["runs", "stops dead", "turns back", "sets off"],
)
@pytest.mark.parametrize("fps", [5, 15])
def test_abrupt_motion_keeps_one_id(path, fps):
    frames = play(lambda t: [person(path(t), 3.0)], 6, fps)
    assert len({id_at(frames[i], path(i / fps), 3.0) for i in range(fps, len(frames))}) == 1
    assert len(frames[-1]) == 1


def test_height_tells_apart_two_people_who_come_back_close_together():
    def people_at(t):
        if t < 3:
            return [person(5.0, 0.25, height=1.9), person(5.0, -0.25, height=1.5)]
        return [] if t < 4 else [person(5.3, -0.02, height=1.9), person(4.7, 0.02, height=1.5)]

    frames = play(people_at, 5, sensor=None)
    assert id_at(frames[-1], 5.3, 0.0) == id_at(frames[40], 5.0, 0.25)


def test_a_hidden_person_turns_with_their_companion():
    def people_at(t):
        y = 0.15 * max(0.0, t - 3.0) ** 2
        return [person(t, 3.0 + y), *([person(t, 3.6 + y)] if t < 3 else [])]

    def sideways_speed(**parameters):
        tracks = play(people_at, 4, sensor=None, min_on_target=0.0, **parameters)[-1]
        return tracks.velocities[tracks.coasting][0, 1]

    assert sideways_speed() > sideways_speed(companion_rate=0.0) + 0.05


def test_someone_who_stays_unseen_is_drawn_into_the_shadow():
    def people_at(t):
        return [person(3.0, 0.0), *([person(6.0, 0.45)] if t < 2 else [])]

    def y_after_a_second(**parameters):
        last = play(people_at, 3, min_on_target=0, **parameters)[-1]
        return last.boxes[row_at(last, 6.0, 0.3, 1.0), 1]

    assert 0.0 < y_after_a_second() < y_after_a_second(shadow_pull=0) - 0.01


def newcomers_first_box(box):
    """After ten seconds with adults on level ground."""

    def people_at(t):
        return [*(person(3.0, y) for y in (-2.0, 0.0, 2.0)), *([box] if t >= 10 else [])]

    last = play(people_at, 10, min_existence=0)[-1]
    return last.boxes[row_at(last, box[0], box[1])]


def test_a_newcomers_size_starts_from_the_usual_one():
    assert 1.7 < newcomers_first_box(person(-3.0, 0.0, height=1.76))[5] < 1.76


@pytest.mark.parametrize(("z", "height"), [(0.55, 1.1), (4.85, 1.7)], ids=["child", "upstairs"])
def test_an_unusual_newcomer_is_taken_as_detected(z, height):
    box = newcomers_first_box([-3.0, 0.0, z, 0.7, 0.5, height, 0.0, 0.9])
    assert box[[2, 5]] == pytest.approx([z, height], abs=0.01)


def test_a_flickering_ghost_scores_far_below_a_person():
    def people_at(t):
        ghost = [person(0.0, 5.0, score=0.55)] if round(t * 15) % 4 == 0 else []
        return [person(t, -3.0), *ghost]

    for tracks in play(people_at, 6)[30:]:
        ghost = row_at(tracks, 0.0, 5.0)
        assert ghost is None or tracks.scores[ghost] < 0.3
        assert tracks.scores.max() > 0.9


def test_a_steadily_detected_person_is_published_however_low_their_score():
    def people_at(t):
        return [person(t, -3.0, score=0.99), *([person(0.0, 5.0, score=0.05)] if t >= 10 else [])]

    assert all(row_at(tracks, 0.0, 5.0) is not None for tracks in play(people_at, 14)[155:])


def test_people_who_leave_a_narrow_field_of_view_are_not_held():
    def people_at(t):
        places = [(4.0 + index % 5, 1.2 * (t - index) - 9.0) for index in range(40)]
        return [person(x, y, yaw=np.pi / 2) for x, y in places if abs(y) < x]

    def boxes_outside(**parameters):
        boxes = np.vstack(
            [each.boxes for each in play(people_at, 40, exit_weight=0.0, **parameters)[375:]]
        )
        return np.count_nonzero(boxes[:, 1] > 1.2 * boxes[:, 0])

    assert boxes_outside() < boxes_outside(blind_sector_deg=360) / 3


def test_people_who_always_vanish_at_one_door_are_let_go_there():
    def people_at(t):
        return [person(x, 3.0) for x in 1.2 * t - 2.0 * np.arange(40) if 0.0 < x < 8.0]

    def boxes_beyond(**parameters):
        frames = play(people_at, 60, sensor=None, **parameters)[600:]
        return sum(np.count_nonzero(tracks.boxes[:, 0] > 8.0) for tracks in frames)

    assert boxes_beyond() < boxes_beyond(exit_weight=0.0)


def test_someone_far_beyond_the_usual_range_is_doubted_but_published():
    def people_at(t):
        return [person(3.0, 0.0), person(0.0, 4.0), *([person(-40.0, 0.0)] if t > 30 else [])]

    tracks = play(people_at, 31)[-1]
    assert (
        tracks.scores[row_at(tracks, -40.0, 0.0)] < tracks.scores[row_at(tracks, 3.0, 0.0)] - 0.05
    )


def test_a_sideways_box_is_not_turned_towards_the_path():
    tracks = play(lambda t: [person(t, 3.0, yaw=1.5)], 5)[-1]
    assert tracks.boxes[0, 6] == pytest.approx(1.5, abs=0.02)


def test_a_reset_forgets_what_was_learnt_and_runs_repeat_exactly():
    tracker, frames = create("holdtrack", fps=15), crowd_frames()
    first = track_all(tracker, frames)
    tracker.reset()
    for a, b in zip(first, track_all(tracker, frames), strict=True):
        for field in ("ids", "boxes", "scores", "velocities", "coasting", "covariances"):
            assert np.array_equal(getattr(a, field), getattr(b, field))
        assert (np.linalg.eigvalsh(a.covariances) > 0).all()
        assert ((a.scores >= 0) & (a.scores <= 1)).all()


def test_utm_coordinates_give_the_same_tracks():
    frames, shift = crowd_frames(), np.array([690_000.0, 5_330_000.0, 400.0])
    near, far = (
        track_all(create("holdtrack", fps=15), frames, each) for each in (0 * shift, shift)
    )
    for a, b in zip(near, far, strict=True):
        assert np.array_equal(a.ids, b.ids)
        assert np.allclose(a.boxes[:, :3], b.boxes[:, :3] - shift, atol=1e-5, rtol=0)


def test_repeated_stamps_keep_the_track():
    tracker = create("holdtrack", fps=15)
    for step in range(120):
        t = (step // 2) / 15
        tracks = tracker.step(t, [person(t, 3.0)], ORIGIN)
        assert tracks.ids.tolist() == [1]
    assert tracks.velocities[0] == pytest.approx([1.0, 0.0], abs=0.02)


@pytest.mark.parametrize("period", [0.0, 1 / 15])
def test_endless_clutter_does_not_grow_the_state_even_if_stamps_stand_still(period):
    tracker, rng, sizes = create("holdtrack", fps=15), np.random.default_rng(0), []
    for step in range(4000):
        tracker.step(step * period, [person(*rng.uniform(-500, 500, 2)) for _ in range(3)], ORIGIN)
        sizes.append(tracker._tracks.nbytes)
    assert sizes[-1] == sizes[1000]


@pytest.mark.parametrize("end", ["minimum", "maximum"])
def test_the_ends_of_every_parameters_range_give_finite_tracks(end):
    frames = crowd_frames(frames=60, people=10)
    frames[30][0][0, 6:] = 1e308, -7.0  # yaw and score
    for name, declared in create("holdtrack").parameter_type.declarations().items():
        if type(declared.default) is float:
            for tracks in track_all(create("holdtrack", **{name: getattr(declared, end)}), frames):
                numbers = (tracks.boxes, tracks.scores, tracks.velocities, tracks.covariances)
                assert all(np.isfinite(each).all() for each in numbers), name


def test_a_long_time_with_nothing_but_clutter_does_not_count_against_a_person():
    rng = np.random.default_rng(1)

    def people_at(t):
        clutter = person(*rng.uniform(10, 60, 2), score=rng.uniform(0.5, 0.7))
        return [clutter, *([person(t - 200, -3.0)] if t > 200 else [])]

    tracks = play(people_at, 202)[-1]
    assert tracks.scores[row_at(tracks, 2.0, -3.0)] > 0.5
