"""Stories on a made-up clock: 10 frames a second, each with 10 people."""

import pytest

from tracker_eval_ros.live.input_health import InputHealth
from tracker_eval_ros.live.status import ERROR, OK, WARN, Limits, Status
from tracker_eval_ros.live.tracker_health import TrackerHealth
from tracker_eval_ros.live.view import status_table

MS = 10**6


class Story:
    def __init__(self):
        self.now, self.frame = 1000 * MS, 0
        self.health = TrackerHealth("t", Limits(), self.now)

    def play(self, seconds, latency_ms=5, every=1, age_ms=50, ids=None, coasting=0, wanted=True):
        for _ in range(round(seconds * 10)):
            self.frame, sent = self.frame + 1, self.now
            self.health.sent(self.frame, sent, wanted)
            if every and self.frame % every == 0:
                people = set(range(10)) if ids is None else ids(self.frame)
                self.health.answered(self.frame, sent, sent + latency_ms * MS, age_ms * MS, people)
                self.health.coasted(sent, coasting, len(people))
            self.now += 100 * MS
        return self

    def statuses(self):
        return {each.check: each for each in self.health.statuses(self.now, True, lambda: "why")}

    def troubles(self):
        return {check: each.level for check, each in self.statuses().items() if each.level}


def test_percentiles_are_of_the_window():
    story = Story().play(20, 90).play(9.4, 5).play(0.5, 20).play(0.1, 70)
    assert story.troubles() == {}
    assert story.statuses()["latency"].message == "p50 5.0, p95 20.0, p99 20.0 ms"


def test_the_ids_of_a_tracker_that_has_just_started_are_no_churn():
    story = Story().play(2.2, ids=lambda frame: set(range(10 if frame > 3 else 0)))
    assert story.troubles() == {}


def test_a_stall_is_an_error_at_once_and_a_warning_for_the_window():
    story = Story().play(10).play(0.5, every=0)
    assert "output" not in story.troubles()
    assert story.play(0.1, every=0).statuses()["output"][2:4] == (ERROR, "no answer for 0.6 s: why")
    assert story.play(2.4, every=0).troubles() == dict.fromkeys(
        ("output", "rate", "deadline"), ERROR
    )
    assert story.play(1).troubles() == {"deadline": WARN, "drops": WARN}
    assert story.statuses()["drops"].message == "30 of 100 frames had no answer"
    assert story.play(9).troubles() == {}


@pytest.mark.parametrize(
    ("behaviour", "troubles"),
    [
        ({"latency_ms": 150}, {"latency": ERROR, "deadline": ERROR}),
        ({"every": 3}, {"rate": ERROR, "deadline": ERROR, "drops": ERROR}),
        ({"age_ms": 400}, {"age": ERROR}),
        ({"age_ms": 10**12}, {"age": WARN}),
        ({"ids": lambda frame: set(range(frame * 7 // 10, frame * 7 // 10 + 10))}, {"churn": WARN}),
        ({"ids": lambda frame: set(range(10 * frame, 10 * frame + 10))}, {"churn": ERROR}),
        ({"ids": lambda frame: set(range(frame % 2 * 10, frame % 2 * 10 + 10))}, {}),
        ({"ids": lambda frame: {frame}, "coasting": 1}, {}),
        ({"coasting": 6}, {"coasting": WARN}),
        ({"coasting": 9}, {"coasting": ERROR}),
        ({"every": 0, "wanted": False}, {}),
    ],
)
def test_each_fault_shows_in_its_own_checks(behaviour, troubles):
    assert Story().play(5).play(12, **behaviour).troubles() == troubles


def test_two_slow_frames_in_a_hundred_are_a_warning():
    story = Story().play(5).play(0.2, latency_ms=101).play(5)
    assert story.troubles() == {"latency": WARN, "deadline": WARN}


def test_frames_before_the_first_answer_are_not_drops():
    story = Story().play(1, every=0)
    assert story.troubles() == {"output": WARN}
    assert story.play(9, every=0).troubles() == {"output": ERROR}
    assert story.play(2).troubles() == {}


def test_stale_input():
    health = InputHealth(Limits(), 0)

    def freshness(now_ms):
        return health.statuses(now_ms * MS, lambda: "why")[0][2:4]

    assert freshness(1000)[0] == WARN
    assert freshness(4000) == (ERROR, "no frame for 4.0 s: why")
    health.frame(5000 * MS, 30 * MS, 4)
    assert freshness(5100) == (OK, "30 ms old on arrival, 4 boxes a frame")
    health.refused(5600 * MS, "the stamps do not advance")
    assert freshness(5600) == (ERROR, "no frame for 0.6 s: the stamps do not advance")
    health.frame(9000 * MS, 900 * MS, 4)
    assert freshness(9000)[0] == WARN


def test_the_table_fits_a_small_terminal_and_keeps_text_as_text():
    from rich.console import Console

    statuses = [Status(f"[red]t{n}", "rate", OK, "fine") for n in range(40)]
    statuses[30] = Status("[red]t30", "drops", WARN, "\x1b[2J[bold]lost")
    console = Console(width=80)
    with console.capture() as capture:
        console.print(status_table("now", statuses, height=24))
    assert [line.split() for line in capture.get().splitlines()] == [
        ["WARN", "now"],
        ["[red]t30", "drops", "WARN", "[2J[bold]lost"],
    ]
