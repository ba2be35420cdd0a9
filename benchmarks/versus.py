"""A tracker's step, scoring and tracker_node beside their peers, in one run.

python benchmarks/versus.py [DATA --sequence NAME]

Without DATA it takes a simulated crowd. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import time

import numpy as np

from harness import Targets, fresh_seed, print_table, seconds, steady_crowd
from ped_tracker_ros import create
from peers import motrics_hota, norfair_step_seconds
from round_trip import object_node, round_trips, tracker_node
from tracker_eval_ros.protocol.events import find_support, find_truth
from tracker_eval_ros.protocol.headlines import HEADLINES
from tracker_eval_ros.protocol.intervals import estimate
from tracker_eval_ros.protocol.measures import MEASURES
from tracker_eval_ros.protocol.metrics import Metrics
from tracker_eval_ros.protocol.scoring import combine, score_sequence
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.runners.tracking import track_sequence

PASSES = 7
NODE_LOAD = 80


def step_seconds(tracker, frames, sensors):
    tracker.reset()
    times = []
    for index, (boxes, sensor) in enumerate(zip(frames, sensors, strict=True)):
        t, start = index / tracker.parameters.fps, time.perf_counter()
        tracker.step(t, boxes, sensor)
        times.append(time.perf_counter() - start)
    return times


def compare_steps(sequence, fps):
    """Median steps, in passes that take turns so that all meet the same machine."""
    world = sequence.detections.transformed(sequence.poses)
    frames = [world.boxes[world.rows(frame)] for frame in range(len(sequence))]
    sensors = list(map(tuple, sequence.poses[:, :3].tolist()))
    trackers = {name: create(name, fps=fps) for name in ("pedreftrack", "holdtrack")}
    medians = {name: [] for name in ("norfair-rs", *trackers)}
    for _ in range(PASSES):
        medians["norfair-rs"].append(np.median(norfair_step_seconds(frames)))
        for name, tracker in trackers.items():
            tracker.warm_up()
            medians[name].append(np.median(step_seconds(tracker, frames, sensors)))
    return {name: float(np.median(each)) for name, each in medians.items()}


def compare_scoring(sequence, fps):
    tracks = track_sequence(create("pedreftrack", fps=fps), sequence).tracks
    labels = sequence.labels.transformed(sequence.poses)
    settings = ProtocolSettings()

    def score():
        supported = find_support(sequence.labels, sequence.detections, settings)
        truth = find_truth(labels, supported, 0, fps, settings)
        parts = {sequence.name: score_sequence(truth, tracks).summary}
        metrics = Metrics(settings=settings.describe(fps), sequences=parts, combined=combine(parts))
        return [estimate(MEASURES[name], metrics) for name in ("hota", *HEADLINES)]

    hota = score()[0].value
    turns = [(seconds(score, PASSES), motrics_hota(labels, tracks)) for _ in range(5)]
    ours, peers = zip(*turns, strict=True)
    if abs(hota - peers[0]["hota"]) > 1e-6:
        raise SystemExit(f"HOTA is {hota}, but motrics gives {peers[0]['hota']}")
    theirs = (float(np.median([each[key] for each in peers])) for key in ("seconds", "seconds_2d"))
    return float(np.median(ours)), *theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--sequence", default="dense-a")
    arguments = parser.parse_args()
    if arguments.data:
        recording = load_recording(arguments.data, ReadOptions(sequences=arguments.sequence))
    else:
        recording = steady_crowd(NODE_LOAD, 450, fresh_seed())
    sequence, fps = recording.sequences[0], recording.fps
    steps = compare_steps(sequence, fps)
    scoring, motrics, motrics_2d = compare_scoring(sequence, fps)
    timings = round_trips([tracker_node(), object_node()], sequence, NODE_LOAD)
    node, objects = (np.median(each.seconds) for each in timings)
    comparisons = [
        ("pedreftrack step", steps["pedreftrack"], "norfair-rs", steps["norfair-rs"], 5),
        ("holdtrack step", steps["holdtrack"], "norfair-rs", steps["norfair-rs"], 2),
        ("scores with intervals", scoring, "motrics, HOTA alone", motrics, 50),
        ("scores with intervals", scoring, "motrics, HOTA on 2D rectangles", motrics_2d, 2),
        (f"tracker_node, {NODE_LOAD} detections", node, "message objects", objects, 8),
    ]
    targets = Targets()
    for what, ours, peer, theirs, least in comparisons:
        targets.at_least(f"{what}: times faster than {peer}", theirs / ours, least)
    rows = [(what, 1e3 * ours, peer, 1e3 * theirs) for what, ours, peer, theirs, _ in comparisons]
    print_table(("", "ours, ms", "peer", "peer, ms"), rows)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
