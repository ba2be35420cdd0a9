"""The rules that set each baseline apart, as short stories at 15 Hz."""

import numpy as np
import pytest

from ped_tracker_ros import create


def person(x=0.0, y=0.0, score=0.9, yaw=0.0, size=0.6):
    return [x, y, 0.9, size, size, 1.7, yaw, score]


def run(name, frames, **parameters):
    tracker = create(name, **parameters)
    return [tracker.step(None, boxes) for boxes in frames]


def counts(name, frames, **parameters):
    return [len(tracks) for tracks in run(name, frames, **parameters)]


@pytest.mark.parametrize(
    ("name", "misses_published", "longest_gap"),
    [
        ("ab3dmot", 14, 14),
        ("simpletrack", 26, 26),
        ("cbmot", 7, 30),
        ("fastpoly", 5, 39),
        ("gnnpmb", 4, 16),
        ("elptnet", 8, 15),
    ],
)
def test_coasting_and_memory(name, misses_published, longest_gap):
    def through(gap):
        bystander = person(x=50.0)
        both = [[person(), bystander]] * 20
        # With hardly any birth weight, GNN-PMB prefers even a faded track to a new one.
        unlikely_births = (
            {"birth_weight": 1e-5, "clutter_density": 1e-7} if name == "gnnpmb" else {}
        )
        seen = run(name, both + [[bystander]] * gap + both, **unlikely_births)
        return [tracks.ids[tracks.boxes[:, 0] < 25].tolist() for tracks in seen]

    bridged, lost = through(longest_gap), through(longest_gap + 1)
    assert sum(map(len, bridged[20:-20])) == misses_published
    assert bridged[-1] == bridged[19]
    assert lost[-1] != lost[19]


@pytest.mark.parametrize("name", ["ab3dmot", "simpletrack"])
def test_three_hits_confirm_even_if_not_in_a_row(name):
    assert counts(name, [[]] * 3 + [[person()], [], [person()], [person()]]) == [0] * 6 + [1]


def test_an_early_track_is_published_at_once_and_only_simpletrack_keeps_it():
    assert counts("ab3dmot", [[person()], [], [], []]) == [1, 1, 1, 0]
    assert counts("simpletrack", [[person()], [], [], []]) == [1, 1, 1, 1]


@pytest.mark.parametrize("name", ["ab3dmot", "simpletrack"])
def test_a_flipped_box_does_not_drag_the_yaw(name):
    flipped = run(name, [[person(yaw=0.3)]] * 5 + [[person(yaw=0.3 - np.pi)]])[-1]
    assert flipped.boxes[0, 6] == pytest.approx(0.3 - np.pi)


def test_a_distant_detection_changes_ab3dmots_match_but_not_simpletracks():
    tracks, between = [person(x=0.0), person(x=1.0)], person(x=0.499)
    for name, nearest_or_not in (("ab3dmot", 1), ("simpletrack", 0)):
        last = run(name, [tracks, [between, person(x=-5.0)]])[-1]
        assert last.coasting[:2].tolist().index(False) == nearest_or_not


@pytest.mark.parametrize("name", ["simpletrack", "elptnet"])
def test_low_scores_are_ignored(name):
    assert run(name, [[person()], [person(score=0.49)]])[-1].coasting.tolist() == [True]
    assert not run(name, [[person()], [person(score=0.5)]])[-1].coasting.any()


def test_cbmot_confidence_decays_and_rises():
    seen = run("cbmot", [[person(score=0.9)], [], [person(score=0.5)]])
    decay = 0.4 / 15
    expected = [0.9, 0.9 - decay, 1 - (0.1 + 2 * decay) * 0.5]
    assert [tracks.scores[0] for tracks in seen] == pytest.approx(expected)


def test_cbmot_hides_a_weak_birth_unless_it_has_no_track():
    assert counts("cbmot", [[person(score=0.1)]]) == [1]
    assert counts("cbmot", [[person()], [person(), person(x=5.0, score=0.1)]]) == [1, 1]


def test_fastpoly_averages_the_last_three_sizes():
    seen = run("fastpoly", [[person(size=size)] for size in (0.5, 0.6, 0.7, 0.8)])
    assert [tracks.boxes[0, 3] for tracks in seen] == pytest.approx([0.5, 0.55, 0.6, 0.7])


@pytest.mark.parametrize(("distance", "ids"), [(2.0, [0]), (3.5, [0, 1])])
def test_fastpolys_second_pass_joins_large_boxes_within_three_metres(distance, ids):
    last = run("fastpoly", [[person(size=5.0)], [person(x=distance, size=5.0)]])[-1]
    assert last.ids.tolist() == ids


def test_fastpoly_ends_a_track_of_low_mean_confidence():
    assert counts("fastpoly", [[person(score=0.05)]]) == [0]
    assert counts("fastpoly", [[person(score=0.082)], [], []]) == [1, 1, 0]


def test_elptnet_publishes_a_lone_detection_for_three_frames():
    assert counts("elptnet", [[person()], [], [], []]) == [1, 1, 1, 0]


def test_elptnet_hides_a_track_until_a_better_score():
    assert counts("elptnet", [[person(score=score)] for score in (0.9, 0.55, 0.6)]) == [1, 0, 1]


def test_elptnet_serves_detections_in_input_order():
    last = run("elptnet", [[person()], [person(x=0.3), person(x=0.0)]])[-1]
    assert last.boxes[:, 0].tolist() == [0.3, 0.0]


def test_gnnpmb_publishes_a_first_detection_by_chance_of_its_seed():
    apart = [[person(x=20.0 * index) for index in range(500)]]
    first, again, other = (run("gnnpmb", apart, seed=seed)[0].ids.tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) / 500 == pytest.approx(0.7, abs=0.1)


def test_gnnpmb_leaves_the_global_generator_alone():
    np.random.seed(7)
    run("gnnpmb", [[person()]] * 3)
    assert np.random.random() == np.random.RandomState(7).random_sample()


@pytest.mark.parametrize("sides", [(-0.3, 0.15), (0.15, -0.3)])
def test_in_an_empty_frame_gnnpmb_keeps_the_version_with_the_earlier_detection(sides):
    _, split, merged = run("gnnpmb", [[person()], [person(x=x) for x in sides], []])
    assert split.ids[0] == merged.ids[0] == 1
    assert split.boxes[0, 0] > 0
    assert np.sign(merged.boxes[0, 0]) == np.sign(sides[0])
