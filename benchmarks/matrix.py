"""Every feature through every interface, at 5, 80 and 800 detections a frame, on fresh seeds.

python benchmarks/matrix.py [--no-hour] [--huge]

Short recordings last 30 s, and the hour-long ones have 5 and 80 detections a frame. `--huge` adds
an hour at 800 in ten sequences, which takes 15 minutes, 15 GB of memory and 65 GB of disk. The
exit status is 1 if a target is missed.
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import tracker_eval_ros as pedeval
from harness import Targets, command_seconds, fresh_seed, print_table, seconds, steady_crowd
from ped_tracker_ros import create
from ped_tracker_ros.trackers.registry import BUILT_IN
from peers import norfair_step_seconds
from round_trip import round_trips, tracker_node
from tracker_eval_ros.data.recording import Recording, Sequence
from tracker_eval_ros.protocol.measures import MEASURES
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.protocol.verdicts import judge_difference
from tracker_eval_ros.recordings.hindsight.labelling import infer_labels
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder
from tracker_eval_ros.report.mcap_export.writing import write_mcap
from tracker_eval_ros.review.page import ReviewOptions, review_page
from tracker_eval_ros.runners.tracking import track_sequence
from tracker_eval_ros.scores.sequence_scorer import SequenceScorer

LOADS, HOUR_LOADS = (5, 80, 800), (5, 80)
SHORT, HOUR = 450, 54_000
HUGE = (800, HOUR // 10, 10)
# These would take 40 GB of bags, or twenty more runs.
NOT_WHEN_HUGE = ("convert", "run, from bags", "run, without labels", "label", "stress")
WARM_UP = 90  # frames, until births and deaths balance
SCALED = ("pedreftrack", "holdtrack")
REPEATS = 5


def steps_us(name, sequence):
    """Median and p99 at a steady load, of the pass with the middle p99."""
    tracker = create(name)
    tracker.warm_up()
    passes = [
        track_sequence(tracker, sequence).steps["wall_ns"][WARM_UP:] / 1e3 for _ in range(REPEATS)
    ]
    return sorted((np.percentile(each, [50, 99]) for each in passes), key=lambda pair: pair[1])[
        REPEATS // 2
    ]


def scoring_seconds(sequence, match="iou"):
    """Events, the whole protocol and the further profiles."""
    tracks = track_sequence(create("pedreftrack"), sequence).tracks
    return seconds(
        lambda: SequenceScorer(sequence, 15.0, ProtocolSettings(match)).score(tracks), REPEATS
    )


def feature_seconds(sequence):
    """Each further feature, as a program calls it."""
    recording = Recording("simulated", [sequence], 15.0, 15.0)
    unlabelled = replace(recording, sequences=[sequence.without_labels()])
    run = pedeval.evaluate(recording, SCALED)
    both = list(map(run.folder.metrics, SCALED))
    labels = [infer_labels(sequence, 15.0).labels]
    calls = {
        "verdicts on all measures": lambda: [judge_difference(m, *both) for m in MEASURES.values()],
        "model labels": lambda: infer_labels(sequence, 15.0),
        "review page": lambda: review_page(unlabelled, labels, ReviewOptions(), []),
        "mcap export": lambda: write_mcap(run.path / "m", run.folder, sequence.name, None, None),
        "evaluate()": lambda: pedeval.evaluate(recording, SCALED[:1]),
        "tracks(), events(), measures()": lambda: (
            run.tracks(SCALED[0]),
            run.events(),
            run.measures(),
        ),
    }
    took = {name: seconds(call, 3) for name, call in calls.items()}
    return {"scoring by distance": scoring_seconds(sequence, "distance"), **took}


def library(sequences, targets):
    steps = {name: [steps_us(name, each) for each in sequences] for name in BUILT_IN}
    peer = []
    for sequence in sequences:
        world = sequence.detections.transformed(sequence.poses)
        times = norfair_step_seconds([world.boxes[world.rows(f)] for f in range(len(sequence))])
        peer.append(np.percentile(1e6 * times[WARM_UP:], [50, 99]))
    rows = [
        (name, *(f"{a:,.1f} / {b:,.1f}" for a, b in pairs))
        for name, pairs in {**steps, "norfair-rs": peer}.items()
    ]
    print_table(("step, µs: median / p99", *LOADS), rows)
    scoring = list(map(scoring_seconds, sequences))
    columns = list(map(feature_seconds, sequences))
    rows = [("scoring", *scoring), *((name, *(e[name] for e in columns)) for name in columns[0])]
    print_table(("library, ms", *LOADS), [(name, *(1e3 * e for e in row)) for name, *row in rows])
    for name in SCALED:
        targets.at_most(f"{name}: ten times the people", steps[name][2][0] / steps[name][1][0], 15)
    targets.at_most("scoring: ten times the people", scoring[2] / scoring[1], 15)
    worst = max(
        (p99 / median, name, load)
        for name in steps
        for (median, p99), load in zip(steps[name], LOADS, strict=True)
    )
    targets.at_most(f"worst p99 over median ({worst[1]} at {worst[2]})", worst[0], 3)


def growth(seed, targets):
    """A long recording against its tenths, so that both hold the same people."""
    whole = steady_crowd(80, 15_000, seed).sequences[0]
    tenths = [
        Sequence(
            "tenth",
            whole.stamps[f],
            whole.poses[f],
            whole.detections.at_frames(f),
            whole.labels.at_frames(f),
        )
        for f in np.split(np.arange(len(whole)), 10)
    ]
    timers = {name: partial(tracking_seconds, name) for name in SCALED}
    for name, timer in {**timers, "scoring": scoring_seconds}.items():
        ratio = timer(whole) / np.mean(list(map(timer, tenths)))
        targets.at_most(f"{name}: ten times the frames", ratio, 11)


def tracking_seconds(name, sequence):
    return seconds(partial(track_sequence, create(name), sequence), REPEATS)


def nodes(sequences, targets):
    nodes = [tracker_node(tracker=name) for name in SCALED]
    columns = [round_trips(nodes, *each) for each in zip(sequences, LOADS, strict=True)]
    slowest = max(timing.ready_s for column in columns for timing in column)
    rows = []
    for name, *timings in zip(SCALED, *columns, strict=True):
        figures = (np.percentile(1e3 * each.seconds, [50, 99]) for each in timings)
        rows.append((name, *(f"{a:.2f} / {b:.2f}" for a, b in figures)))
    print_table(("tracker_node round trip, ms: median / p99", *LOADS), rows)
    targets.at_most("seconds until tracker_node is ready", slowest, 2)


def commands(size, seed, folder):
    """Seconds for each whole command, with `pedreftrack` alone."""
    data, run, one = folder / "data", folder / "run", ("--trackers", "pedreftrack")
    load, frames, sequences = size
    write_jrdb_folder(steady_crowd(load, frames, seed, sequences), data)
    (folder / "limits.yaml").write_text("limits: {hota: {min: 1%}}")
    unlabelled = (folder / "bags", "--label-topic", "none")
    words = {
        "run": ("run", data, *one, "--out", run),
        "run --match distance": ("run", run, *one, "--match", "distance", "--out", folder / "near"),
        "run --ros": ("run", run, *one, "--ros", "--out", folder / "ros"),
        "report": ("report", run),
        "compare": ("compare", run, folder / "ros"),
        "check": ("check", run, "--require", folder / "limits.yaml"),
        "export": ("export", run, "--out", folder / "csv"),
        "export --format mcap": ("export", run, "--format", "mcap", "--out", folder / "mcap"),
        "score": ("score", run, "--tracks", folder / "csv/pedreftrack", "--out", folder / "scored"),
        "convert": ("convert", run, folder / "bags"),
        "run, from bags": ("run", folder / "bags", *one, "--out", folder / "from bags"),
        "run, without labels": ("run", *unlabelled, *one, "--out", folder / "unlabelled"),
        "label": ("label", *unlabelled, "--out", folder / "labelling"),
        "stress": ("stress", run, *one, "--out", folder / "stress"),
        "tune, 4 trials": (
            "tune",
            run,
            "--tracker",
            "pedreftrack",
            "--trials",
            4,
            "--out",
            folder / "tuned",
        ),
    }
    took = {}
    for name, each in words.items():
        left_out = size == HUGE and name in NOT_WHEN_HUGE
        took[name] = "–" if left_out else command_seconds(*each)
    shutil.rmtree(folder)
    return took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-hour", action="store_true")
    parser.add_argument("--huge", action="store_true")
    options, sizes = parser.parse_args(), [(load, SHORT, 1) for load in LOADS]
    sizes += [] if options.no_hour else [(load, HOUR, 1) for load in HOUR_LOADS]
    sizes += [HUGE] if options.huge else []
    seed, targets = fresh_seed(), Targets()
    sequences = [steady_crowd(load, SHORT, seed).sequences[0] for load in LOADS]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command_seconds("demo", "--out", folder / "compiled")
        commands(sizes[0], seed, folder / "case")  # compiles
        library(sequences, targets)
        growth(seed, targets)
        nodes(sequences, targets)
        columns = [commands(size, seed, folder / "case") for size in sizes]
        header = (f"{load}, {'30 s' if frames == SHORT else '1 h'}" for load, frames, _ in sizes)
        print_table(
            ("pedeval, s", *header),
            [(name, *(each[name] for each in columns)) for name in columns[0]],
        )
        targets.at_most("seconds for pedeval --help", command_seconds("--help", repeats=5), 0.3)
        targets.at_most(
            "seconds for the demo", command_seconds("demo", "--out", folder / "demo"), 20
        )
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
