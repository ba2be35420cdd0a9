"""Several sensors joined into frames, and what is said when little of their input is left."""

import numpy as np
import pytest

from messages.feeding import END, feed, frames_of, people, pose, ready, stamp, standing_robot
from ped_tracker_ros.messages.box_kernels import merge_boxes
from ped_tracker_ros.messages.joiner import GivenUp

MOUNTS = "base_link:front:0,0,0;base_link:rear:0,0,0,0,0,3.141592653589793;base_link:side:0,0,0"
SEEN_FROM = {"rear": pose(yaw=np.pi)}
PLACES = {"front": (3, 0), "rear": (-3, 0), "side": (0, 3)}
MS = 10**6


def sensor(frame, seconds, latency=0.0, topic=None, places=None, **more):
    return [
        (
            stamp(each + latency),
            topic or f"/{frame}",
            people(each, frame, places or [PLACES[frame]], SEEN_FROM.get(frame), **more),
        )
        for each in seconds
    ]


def every(hertz, start=0.0, end=4.0):
    return np.arange(start, end - 1e-6, 1 / hertz)


def joined(*sensors, **options):
    arrivals = [entry for each in sensors for entry in each]
    joiner = standing_robot(
        dict.fromkeys(topic for _, topic, _ in arrivals), mount=MOUNTS, **options
    )
    return feed(joiner, arrivals), joiner


def counts(frames):
    return [len(frame.boxes) for _, frame in frames]


@pytest.mark.parametrize("topic", [None, "/both"])
@pytest.mark.parametrize("offset", [0.0, 0.021, 0.05, 0.08])
def test_sensors_are_joined_at_their_own_rate(topic, offset):
    jitter = np.random.default_rng(0).uniform(0, 0.004, 40) * bool(offset)
    frames, _ = joined(
        sensor("front", every(10), topic=topic),
        sensor("rear", every(10) + offset + jitter, topic=topic),
        sensor("side", every(10) + 0.033, topic=topic),
    )
    assert [frame.stamp_ns for _, frame in frames[:40]] == [stamp(each) for each in every(10)]
    assert counts(frames)[1:40] == [3] * 39
    views = frames[5][1].views
    assert sorted(np.abs(views[:, 3]).round(2)) == [0, 0, 3.14]
    assert frames[5][1].sensor_frame == "base_link"


@pytest.mark.parametrize("latencies", [(0.12, 0.0), (0.0, 0.15)])
def test_the_frames_do_not_depend_on_when_the_messages_arrive(latencies):
    def stamps(front, rear):
        frames, _ = joined(sensor("front", every(10), front), sensor("rear", every(10, 0.02), rear))
        return [frame.stamps for _, frame in frames]

    assert stamps(*latencies) == stamps(0.0, 0.0)


def test_the_slower_sensor_sets_the_rate_unless_it_is_too_slow():
    frames, _ = joined(sensor("front", every(30)), sensor("rear", every(10, 0.01)))
    assert np.diff([frame.stamp_ns for _, frame in frames[12:-1]]) == pytest.approx(100 * MS)
    assert set(counts(frames)[12:-1]) == {2}

    frames, joiner = joined(sensor("rear", every(1, 0, 9)), sensor("front", every(10, 0.01, 9)))
    assert np.median(np.diff([frame.stamp_ns for _, frame in frames])) == pytest.approx(100 * MS)
    assert len(frames) >= 88
    assert [len(frame.views) for _, frame in frames] == counts(frames)
    assert joiner.sensors[0].counts["kept"] == 9


@pytest.mark.parametrize("silent", ["front", "rear"])
def test_a_silent_sensor_stalls_nothing_and_is_reported(silent):
    times = {"front": every(10, 0, 8), "rear": every(10, 0.02, 8)}
    times[silent] = times[silent][(times[silent] < 2) | (times[silent] > 5.95)]
    frames, _ = joined(*(sensor(frame, seconds) for frame, seconds in times.items()))
    assert counts(frames)[:60] == [2] * 20 + [1] * 40
    assert counts(frames)[62:] == [2] * 18
    assert {len(frame.views) for _, frame in frames[20:60]} == {1}
    delays = [at - frame.stamp_ns for at, frame in frames]
    assert max(delays[:70]) <= 400 * MS
    assert max(delays[25:60]) == 0

    _, joiner = joined(*(sensor(frame, each[each < 5]) for frame, each in times.items()))
    problems = joiner.problems([{}, {}], stamp(5))
    assert [problem.text for problem in problems] == [f"/{silent} is silent"]


def test_one_lost_message_costs_no_frame():
    frames, _ = joined(sensor("front", np.delete(every(10), 7)), sensor("rear", every(10, 0.02)))
    assert counts(frames) == [2] * 7 + [1] + [2] * 32


def test_a_person_seen_twice_keeps_the_true_size_and_the_higher_score():
    camera = sensor("front", every(10), places=[(8.7, 0.1), (8, 3)], size=(0, 0, 0), score=0.95)
    frames, _ = joined(camera, sensor("side", every(10), places=[(8, 0), (8, 0.7)], score=0.6))
    boxes = frames[3][1].boxes[:, [0, 1, 5, 7]]
    assert boxes == pytest.approx(
        np.array([[8, 0, 1.8, 0.95], [8, 0.7, 1.8, 0.6], [8, 3, 1.7, 0.95]])
    )


@pytest.mark.parametrize("sensor_x", [0.0, np.nan], ids=["along the sight", "sensor unknown"])
def test_a_whole_crowd_that_is_seen_twice_is_counted_once(sensor_x):
    rng = np.random.default_rng(0)
    boxes = np.ones((400, 8))
    boxes[:, :2] = np.mgrid[-120:120:12, -120:120:12].reshape(2, -1).T + 6.0
    others = rng.permutation(boxes)
    if np.isnan(sensor_x):
        others[:, :2] += rng.uniform(-0.3, 0.3, (400, 2))
    else:
        others[:, :2] *= rng.uniform(0.97, 1.03, (400, 1))
    newcomer = [[0.0, 1.0, *np.ones(6)]]
    merged = merge_boxes(boxes, np.vstack([others, newcomer]), sensor_x, 0.0)
    assert merged.tolist() == [*boxes.tolist(), *newcomer]


def test_each_sensor_has_its_own_rules_and_view(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "sensors:\n  rear: {min_score: 0.2, score_scale: percent, field_of_view_deg: 180}\n"
        "  /both: {range_m: 12}"
    )
    frames, _ = joined(
        sensor("front", every(10), topic="/both", score=0.3),
        sensor("rear", every(10), topic="/both", score=30),
        detector_config=tmp_path / "a.yaml",
    )
    frame = frames[3][1]
    assert frame.boxes[:, [0, 7]] == pytest.approx(np.array([[-3, 0.3]]))
    assert frame.dropped[:, [0, 7]] == pytest.approx(np.array([[3, 0.3]]))
    np.testing.assert_allclose(frame.views[:, 4:], [[np.nan, 12], [np.pi, 12]])


def errors(joiner):
    problems = joiner.problems([each.counts for each in joiner.sensors], stamp(4))
    return " ".join(problem.text for problem in problems if problem.is_error)


def test_a_sensor_without_a_mount_does_not_blind_the_others():
    frames, joiner = joined(sensor("front", every(10)), sensor("lost", every(10), places=[(1, 1)]))
    assert counts(frames) == [1] * 40
    assert "/lost: most messages have no pose: no odometry or TF links 'lost'" in errors(joiner)


def test_a_sensor_that_is_always_too_late_is_an_error():
    frames, joiner = joined(sensor("front", every(10)), sensor("rear", every(10), latency=0.9))
    assert counts(frames)[:40] == [1] * 40
    assert "/rear: most messages fit no frame" in errors(joiner)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({}, ""),
        ({"size": (0.6, 0.6, 0.0)}, ""),
        ({"score": 0.0}, ""),
        ({"score": 0.45}, "40 of 40 people have a score under 0.5"),
        ({"score": 87.0}, "--score-scale"),
        ({"size": (60, 60, 90)}, "must be in metres"),
        ({"size": (0.5, 1.8, 0.5)}, "z is up"),
        ({"places": [(320, 240)], "size": (0, 0, 0)}, "must be in metres"),
        ({"size": (np.nan, 1, 1)}, "40 boxes that are NaN"),
    ],
)
def test_input_that_leaves_nobody_is_an_error(more, cause):
    frames, joiner = joined(sensor("front", every(10), **more))
    assert cause in errors(joiner)
    if not cause:
        assert (errors(joiner), counts(frames)) == ("", [1] * 40)


def test_one_ghost_in_an_empty_room_is_no_error():
    _, joiner = joined(sensor("front", [0.0], score=0.2))
    assert not errors(joiner)


def test_a_frame_waits_for_its_pose_and_is_then_given_up():
    joiner = standing_robot()
    joiner.add("/d", people(40, "base_link", [(1, 1)]), 0)
    assert (joiner.pop(400 * MS), len(joiner), joiner.waiting_since_ns) == (None, 1, 0)
    (given_up,) = ready(joiner, 600 * MS)
    assert isinstance(given_up, GivenUp)
    assert "no pose from 'odom' to 'base_link'" in given_up.reason


def test_repeated_stamps_are_dropped_and_a_loop_starts_afresh():
    joiner = standing_robot()
    for at, seconds in enumerate([5.0, 5.1, 5.1, 5.05, 0.0, 0.1]):
        joiner.add("/d", people(seconds, "base_link", [(1, 1)]), at)
        assert [frame.stamp_ns for frame in ready(joiner, END)] == [stamp(seconds)] * (at // 2 != 1)
    assert joiner.sensors[0].counts["repeated"] == 2


@pytest.mark.parametrize(("offset", "z"), [(0.0, 0.85), (0.5, 0.75)])
def test_a_lasers_people_stand_on_the_ground_unless_they_are_raised_by_hand(offset, z):
    message = people(0, "laser", [(2, 1)], pose(z=0.9), size=(0, 0, 0))
    (frame,) = frames_of([message], mount="base_link:laser:0,0,0.25", z_offset=offset)
    assert frame.boxes[0, :6] == pytest.approx([2, 1, z, 0.6, 0.6, 1.7])
