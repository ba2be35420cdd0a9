"""Which runs and measures can be set against each other, and the differences between them."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec.structs import replace

from ped_tracker_ros.core.boxes import YAW
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.protocol.measures import Measure
from tracker_eval_ros.protocol.settings import DISTANCE
from tracker_eval_ros.protocol.verdicts import Difference, judge_difference
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.scores.opening import RunInMemory
from tracker_eval_ros.scores.results import Result
from tracker_eval_ros.scores.scoring import score_run

SAME_LABEL_M = 0.002


def _first_unequal(first: Mapping[str, object], second: Mapping[str, object]) -> str | None:
    for name, value in first.items():
        if value != second[name]:
            return f"{name} is {value!r} in one and {second[name]!r} in the other"
    return None


def _lone_sequence(first: Run, second: Run) -> str | None:
    if lone := sorted({*first.sequence_names} ^ {*second.sequence_names}):
        owner = first if lone[0] in first.sequence_names else second
        return f"only {owner.path} has the sequence {lone[0]}"
    return None


def _protocol_mismatch(first: Run, second: Run) -> str | None:
    a, b = (run.settings.values() for run in (first, second))
    if not first.settings.by_distance:
        del a["match_m"]
    return _first_unequal(a, b)


def input_mismatch(first: Run, second: Run) -> str | None:
    """How the detections, labels or settings of two runs differ, or None if they do not."""
    if cause := _lone_sequence(first, second) or _protocol_mismatch(first, second):
        return cause
    infos = (first.manifest, second.manifest)
    if cause := _first_unequal(*({"min_score": e.min_score, "fps": e.fps} for e in infos)):
        return cause
    a, b = ({each.name: (each.digest, each.ignored) for each in info.sequences} for info in infos)
    # A live run has no digests, and is like no other.
    changed = [name for name in a if a[name] != b[name] or not a[name][0]]
    if changed and first.path.resolve() != second.path.resolve():
        return f"the detections, labels, poses or stamps of {changed[0]} differ"
    return None


def _world_labels(run: Run, name: str) -> BoxTable:
    sequence = run.input(name)
    assert sequence.labels is not None
    return sequence.scored(sequence.labels.transformed(sequence.poses))


def _label_mismatch(first: Run, second: Run) -> str | None:
    """In the world frame, as another detector may sit elsewhere on the robot.

    Another detector's bags often have other names, so sequences pair in the order of their names.
    """
    if len(first.sequence_names) != len(second.sequence_names):
        return _lone_sequence(first, second)
    infos = (first.manifest, second.manifest)
    if cause := _first_unequal(*({"the labels' rate": info.label_fps} for info in infos)):
        return cause
    areas = [{each.name: each.ignored for each in info.sequences} for info in infos]
    for name, other in zip(*(sorted(each) for each in areas), strict=True):
        a = _world_labels(first, name)
        b = _world_labels(second, other)
        if not (
            np.array_equal(a.offsets, b.offsets)
            and np.array_equal(a.ids, b.ids)
            and np.allclose(a.boxes[:, :YAW], b.boxes[:, :YAW], rtol=0, atol=SAME_LABEL_M)
            and areas[0][name] == areas[1][other]
        ):
            both = name if name == other else f"{name} and {other}"
            return f"the labels of {both} differ, or their frames, poses or ignored areas"
    return None


def _by_distance(run: Run, match_m: float) -> Run:
    settings = run.manifest.settings | {"match": DISTANCE, "match_m": match_m}
    scored = RunInMemory(run.path, replace(run.manifest, settings=settings))
    score_run(scored)
    return scored


def comparable(first: Run, second: Run) -> tuple[Run, Run]:
    """The two runs, which must have the same input, or the same labels and other detections.

    If only one was matched by distance, the other is scored so too, in memory.
    Raises InputError if they cannot be compared.
    """
    labelled = all(run.has_true_labels for run in (first, second)) or all(
        run.manifest.model_labelled and run.manifest.few_labels for run in (first, second)
    )
    if labelled and first.settings.by_distance and not second.settings.by_distance:
        second = _by_distance(second, first.settings.match_m)
    elif labelled and second.settings.by_distance and not first.settings.by_distance:
        first = _by_distance(first, second.settings.match_m)
    cause = input_mismatch(first, second)
    if cause and labelled:
        cause = _protocol_mismatch(first, second) or _label_mismatch(first, second)
    if cause and (unranked := [run for run in (first, second) if run.manifest.not_ranked]):
        cause += f"; {unranked[0].path} has no scores, as {unranked[0].manifest.not_ranked}"
    elif cause and not labelled and any(run.manifest.model_labelled for run in (first, second)):
        cause += (
            "; model labels follow their own detector, so give both runs the same true labels, "
            "such as 30 frames from `pedeval label`"
        )
    if cause:
        raise InputError(f"{first.path} and {second.path} ran on different inputs: {cause}")
    return first, second


def why_unpaired(first: Result, second: Result, measure: Measure) -> str | None:
    """Why a measure does not mean the same in two results, or None if it does."""
    if measure.name in ("p50", "p99", "max_load") and first.end_to_end != second.end_to_end:
        return "only one of the runs went through ROS; step_p99 and fps still compare"
    is_relative = measure.is_relative(first.metrics) or measure.is_relative(second.metrics)
    if first.run is second.run or not (measure.counts_events or is_relative):
        return None
    if not input_mismatch(first.run, second.run):
        return None
    if is_relative:
        return "each run has model labels of its own, which confirmed frames do not correct here"
    return "the runs have other detections, and so other events"


def difference(first: Result, second: Result, measure: Measure) -> Difference | None:
    """The verdict on `second` against `first`. None unless both have the measure, and it pairs."""
    if why_unpaired(first, second, measure):
        return None
    return judge_difference(measure, first.metrics, second.metrics)


def compare(first: Result, second: Result, measures: Iterable[Measure]) -> list[Difference]:
    """Those of the measures that both have, and that pair."""
    return [found for each in measures if (found := difference(first, second, each))]
