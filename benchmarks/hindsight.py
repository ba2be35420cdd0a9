"""How well model labels rank and tune trackers, what 30 true frames add, and what labelling costs.

python benchmarks/hindsight.py FOLDER [--only PART] [--sets A,B] [--seed N]

FOLDER holds the labelled sets named in SETS. The parts are ranking, tuning, detectors and speed.
The exit status is 1 if a target is missed.
"""

import argparse
import shutil
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from scipy.stats import spearmanr

import tracker_eval_ros as pedeval
from harness import Targets, command_seconds_and_bytes, fresh_seed, print_table, steady_crowd
from ped_tracker_ros.trackers.registry import BUILT_IN, tracker_type
from tracker_eval_ros.api.evaluation import Evaluation
from tracker_eval_ros.data.ignored import Ignored
from tracker_eval_ros.jobs.workers import Workers
from tracker_eval_ros.protocol import verdicts
from tracker_eval_ros.protocol.intervals import estimate
from tracker_eval_ros.protocol.measures import MEASURES
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.hindsight.files import frames_to_review
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder
from tracker_eval_ros.runners.choices import TrackerChoice
from tracker_eval_ros.scores.model_labels import CORRECTED
from tracker_eval_ros.scores.scoring import score_run
from tracker_eval_ros.studies.search_space import find_ranges
from tracker_eval_ros.studies.trials import Goal
from tracker_eval_ros.studies.tuning import TuneOptions, Tuning

ANGLES = np.arange(32) * np.pi / 16
WITHIN_25_M = " ".join(f"{25 * np.cos(a):.2f},{25 * np.sin(a):.2f}" for a in ANGLES)
# The label region and the protocol of each set.
SETS = {
    "kitti": (WITHIN_25_M, ProtocolSettings()),
    "kitti-pvrcnn": (WITHIN_25_M, ProtocolSettings()),
    "mot": ("", ProtocolSettings()),
    "pets": ("", ProtocolSettings(match="distance", match_m=1.0)),
    "crowd": ("", ProtocolSettings()),
}
TRACKERS = [name for name in BUILT_IN if not tracker_type(name).uses_labels]
VARIANTS, CHANGED = 25, 3
TRUE_FRAMES, PHASES = 30, (0.15, 0.5, 0.85)
TUNED, TRIALS = ("cbmot", "pedreftrack"), 65
HOTA = MEASURES["hota"]
CALLED = (verdicts.BETTER, verdicts.BETTER_HERE, verdicts.WORSE, verdicts.WORSE_HERE)


def candidates(seed, fps):
    """The built-ins, and variants with three parameters drawn from their declared ranges."""
    random = np.random.default_rng(seed)
    chosen = [TrackerChoice(name, name).at_rate(fps) for name in TRACKERS]
    while len(chosen) < len(TRACKERS) + VARIANTS:
        start = chosen[len(chosen) % len(TRACKERS)]
        values = {}
        ranges = find_ranges(start)
        for name in random.permutation(list(ranges))[:CHANGED].tolist():
            span = ranges[name]
            ends = np.log(span) if span.logarithmic else span
            drawn = random.uniform(*ends)
            values[name] = span.tidy(np.exp(drawn) if span.logarithmic else drawn)
        variant = replace(start.with_values(values), label=f"{start.label}-{len(chosen)}")
        try:
            variant.entry()
            variant.create()
        except pedeval.InputError:
            continue
        chosen.append(variant)
    return chosen


def hidden(recording):
    """Without its labels, but with the same label region."""
    sequences = [
        replace(
            each.without_labels(),
            ignored=each.ignored and replace(Ignored.nothing(len(each)), areas=each.ignored.areas),
        )
        for each in recording.sequences
    ]
    return replace(recording, sequences=sequences)


def with_few_labels(recording, frames):
    """As a user who makes no mistakes would confirm these frames."""
    sequences = []
    for sequence, chosen in zip(recording.sequences, frames, strict=True):
        mask = np.isin(np.arange(len(sequence)), chosen)
        labels = sequence.labels.where(mask[sequence.labels.frames])
        sequences.append(replace(sequence, labels=labels, labelled=mask))
    return replace(recording, sequences=sequences, few_labels=True)


def scored_again(run, recording, scratch):
    """The metrics of the same tracks on other labels."""
    evaluation = Evaluation(Path(mkdtemp(dir=scratch)), settings=run.settings)
    with evaluation.started(recording) as (again, _):
        again.manifest.trackers = run.manifest.trackers
        for sequence in recording.sequences:
            for label in run.manifest.trackers:
                again.write_tracks(label, sequence.name, run.tracks(label, sequence))
        score_run(again)
        return [again.metrics(label) for label in run.manifest.trackers]


def points(measure, results):
    return 100 * np.array([measure.value(each) for each in results], float)


def called(measure, model, true):
    """For each difference that is called on model labels, whether its sign is the true one."""
    for a, b in combinations(range(len(model)), 2):
        found = verdicts.judge_difference(measure, model[a], model[b])
        truths = (measure.value(true[a]), measure.value(true[b]))
        if found and found.verdict in CALLED and None not in truths:
            yield (truths[1] - truths[0]) * found.change.value > 0


def covered(measure, corrected, true):
    """Whether each interval holds the truth: those of the values, and of their differences."""
    truths = [measure.value(each) for each in true]
    found = [(estimate(measure, each), t) for each, t in zip(corrected, truths, strict=True)]
    pairs = [
        (estimate(measure, corrected[a], corrected[b]), truths[b] - truths[a])
        for a, b in combinations(range(len(true)), 2)
    ]
    return [
        [
            each.low - 1e-9 <= truth <= each.high + 1e-9
            for each, truth in part
            if each.low is not None
        ]
        for part in (found, pairs)
    ]


def pair_errors(errors):
    return [abs(a - b) for a, b in combinations(errors, 2)]


def check_ranking(name, recording, settings, seed, scratch, targets, signs, covers):
    choices = candidates(seed, recording.fps)
    evaluation = Evaluation(Path(mkdtemp(dir=scratch)), choices, settings, report=False)
    run = evaluation.carry_out(hidden(recording))
    model = [run.metrics(each.label) for each in choices]
    true = scored_again(run, recording, scratch)
    guessed, truth = points(HOTA, model), points(HOTA, true)
    targets.at_most(f"{name}: regret, HOTA", truth.max() - truth[guessed.argmax()], 1.5)
    targets.at_least(f"{name}: Spearman", spearmanr(guessed, truth)[0], 0.9)
    for measure in (each for each in MEASURES.values() if each.tally):
        signs.setdefault(measure.name, {})[name] = list(called(measure, model, true))
    right = [each for by_set in signs.values() for each in by_set[name]]
    targets.at_least(f"{name}: called differences with the right sign, %", 100 * np.mean(right), 95)
    print(f"{name}: model-labelled HOTA is {np.mean(guessed - truth):+.1f} from the true one.")

    counts = [run.model_labels(each.name, len(each)) for each in recording.sequences]
    errors = []
    for phase in PHASES:
        few = with_few_labels(recording, frames_to_review(counts, TRUE_FRAMES, phase))
        corrected = scored_again(run, few, scratch)
        errors.append(points(HOTA, corrected) - truth)
        for measure in CORRECTED:
            for kind, part in zip(
                ("values", "differences"), covered(measure, corrected, true), strict=True
            ):
                covers.setdefault(f"{measure.name} {kind}", {}).setdefault(name, []).extend(part)
    error = np.mean([pair_errors(each) for each in errors])
    targets.at_most(f"{name}, 30 true frames: error of a difference", error, 1)
    targets.at_most(f"{name}, 30 true frames: bias", abs(np.mean(errors)), 1)
    inside = [*covers["hota values"][name], *covers["hota differences"][name]]
    targets.at_least(
        f"{name}, 30 true frames: HOTA intervals that cover, %", 100 * np.mean(inside), 90
    )


def check_detectors(folder, scratch, targets):
    """Two real detectors on the same frames, compared by the same 30 true ones."""
    recordings = [
        pedeval.load(folder / name, label_region=WITHIN_25_M) for name in ("kitti", "kitti-pvrcnn")
    ]
    runs = [pedeval.evaluate(hidden(each), TRACKERS) for each in recordings]
    sides = [(run.folder, each) for run, each in zip(runs, recordings, strict=True)]
    old, new = (points(HOTA, scored_again(*side, scratch)) for side in sides)
    counts = [runs[0].folder.model_labels(each.name, len(each)) for each in recordings[0].sequences]
    errors, inside = [], []
    for phase in np.arange(0.05, 1, 0.1):
        frames = frames_to_review(counts, TRUE_FRAMES, phase)
        both = (scored_again(run, with_few_labels(each, frames), scratch) for run, each in sides)
        for truth, *pair in zip((new - old) / 100, *both, strict=True):
            found = estimate(HOTA, *pair)
            errors.append(100 * abs(found.value - truth))
            inside.append(found.low <= truth <= found.high)
    print(f"Two detectors: the mean error of their difference in HOTA is {np.mean(errors):.2f}.")
    targets.at_least("two detectors: intervals that cover, %", 100 * np.mean(inside), 90)


def print_shares(title, table):
    names = list(next(iter(table.values())))
    rows = [
        [
            row,
            *(
                f"{100 * np.mean(each):.0f}% of {len(each)}" if each else "–"
                for each in by_set.values()
            ),
        ]
        for row, by_set in table.items()
    ]
    print_table([title, *names], rows)


def true_gains(recording, settings, tracker, seed, scratch):
    """The true held-out gain in HOTA of a search with the labels, and of one without."""
    start = TrackerChoice(tracker, tracker)
    gains = []
    held_out = None
    for given in (recording, hidden(recording)):
        out = Path(mkdtemp(dir=scratch))
        options = TuneOptions(trials=TRIALS)
        tuning = Tuning(out, start, find_ranges(start), Goal(HOTA, []), options, settings, seed)
        run = tuning.carry_out(given, given.min_score, Workers(1))
        held_out = held_out or run.recording()
        before, after = points(HOTA, scored_again(run, held_out, scratch))
        gains.append(after - before)
    return gains


def check_large_bag(scratch, seed, targets):
    """The page for 3 GB of clouds and pictures of random values, which compress least."""
    sys.path.append(str(Path(__file__).parents[1] / "test"))
    from bag_writing import tape_of

    random = np.random.default_rng(seed)
    sequence = steady_crowd(20, 900, seed).sequences[0]
    tape = tape_of(sequence, labels=False)
    make = tape.build.make
    fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("xyz")]
    points = (
        (random.uniform(-1, 1, (120_000, 3)) * [30, 30, 2]).astype("<f4").view(np.uint8).ravel()
    )
    pixels = random.integers(0, 256, 600 * 1000 * 3, np.uint8)
    for stamp in sequence.stamps.tolist():
        header = tape.build.header(stamp, "base_link")
        layout = (1, 120_000, fields, False, 12, len(points), points, True)
        tape.add("/points", stamp, make("sensor_msgs/PointCloud2", header, *layout))
        tape.add(
            "/image", stamp, make("sensor_msgs/Image", header, 600, 1000, "rgb8", 0, 3000, pixels)
        )
    for storage in ("mcap", "sqlite3"):
        bag = tape.write(scratch / storage, storage)
        size = sum(path.stat().st_size for path in bag.iterdir())
        out = scratch / f"{storage}-review"
        bare, _ = command_seconds_and_bytes("label", bag, "--sensor-topics", "none", "--out", out)
        took, _ = command_seconds_and_bytes("label", bag, "--out", out, "--overwrite")
        print(
            f"A {size / 1e9:.1f} GB {storage} bag: {took:.1f} s, and {bare:.1f} s without sensors."
        )
        targets.at_most(f"its page, {storage}, MB", (out / "review.html").stat().st_size / 1e6, 30)
        shutil.rmtree(bag)


def check_speed(scratch, targets):
    seed = fresh_seed()
    times = []
    for frames in (5400, 54000):
        data = scratch / f"crowd-{frames}"
        write_jrdb_folder(hidden(steady_crowd(80, frames, seed)), data)
        for attempt in range(1 + (not times)):  # the first may compile
            took, peak = command_seconds_and_bytes("label", data, "--out", f"{data}-{attempt}")
        times.append(took)
    labelled = scratch / "labelled"
    write_jrdb_folder(steady_crowd(80, 54000, seed), labelled)
    words = ("run", labelled, "--trackers", "pedreftrack", "--out", scratch / "run")
    running, _ = command_seconds_and_bytes(*words)
    print(f"An hour at 80 detections: label {times[1]:.1f} s, run with its labels {running:.1f} s.")
    targets.at_most("labelling an hour, over one tracker's run", times[1] / running, 3)
    targets.at_most("labelling an hour, GB", peak / 1e9, 3)
    targets.at_most("ten times the length", times[1] / times[0], 12)
    check_large_bag(scratch, seed, targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=("ranking", "tuning", "detectors", "speed"))
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--seed", type=int, default=3, help="of the variants and the searches")
    arguments = parser.parse_args()
    targets = Targets()
    signs, covers, gains = {}, {}, []
    with TemporaryDirectory() as scratch:
        for name in (
            arguments.sets.split(",") if arguments.only in (None, "ranking", "tuning") else ()
        ):
            region, settings = SETS[name]
            recording = pedeval.load(arguments.folder / name, label_region=region)
            if arguments.only != "tuning":
                check_ranking(
                    name, recording, settings, arguments.seed, scratch, targets, signs, covers
                )
            for tracker in TUNED if arguments.only != "ranking" else ():
                gains.append(
                    (
                        name,
                        tracker,
                        *true_gains(recording, settings, tracker, arguments.seed, scratch),
                    )
                )
        if arguments.only in (None, "detectors"):
            check_detectors(arguments.folder, Path(scratch), targets)
        if arguments.only in (None, "speed"):
            check_speed(Path(scratch), targets)
    if signs:
        print_shares("called with the right sign", signs)
        print_shares("95% intervals that cover", covers)
    if gains:
        print_table(("set", "tracker", "true gain with labels", "without"), gains)
        with_labels, without = np.array([row[2:] for row in gains]).T
        targets.at_least(
            "tuning without labels: share of the gain, %",
            100 * without.sum() / with_labels.sum(),
            60,
        )
        targets.at_least("tuning without labels: worst change in HOTA", without.min(), -0.5)
    return targets.conclude()


if __name__ == "__main__":
    sys.exit(main())
