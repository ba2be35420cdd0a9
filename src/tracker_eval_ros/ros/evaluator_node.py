"""evaluator_node: records trackers during a replay and scores them, or watches a live robot."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from ped_tracker_ros.errors import InputError, unknown
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.parameters import Parameters, parameter
from ped_tracker_ros.ros.node_process import NodeProcess, run_node
from ped_tracker_ros.ros.publishers import OutputSettings
from ped_tracker_ros.ros.tracker_node import NodeSettings
from ped_tracker_ros.trackers.registry import default_label, tracker_type
from tracker_eval_ros.api.evaluation import Evaluation
from tracker_eval_ros.api.inputs import named_files
from tracker_eval_ros.live.recording import DiskLimits
from tracker_eval_ros.live.status import Limits
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.ros.live.monitor import LiveMonitor, MonitorSetup
from tracker_eval_ros.ros.replay.recorder import Patience, ReplayRecorder
from tracker_eval_ros.ros.tracker_feed import parse_watched
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.runners.outside_node import OUTSIDE_NODE


@dataclass(frozen=True)
class EvaluatorSettings(Parameters):
    out: str = parameter("", "", "the run folder to write; a live run there is added to")
    overwrite: bool = parameter(False, "", "replace an earlier run there")
    trackers: str = parameter(
        "pedreftrack", "", "LABEL for a tracker_node, LABEL=TOPIC for any other; comma-separated"
    )
    data: str = parameter("", "", "the recording that is replayed; unset: watch a live robot")
    join: str = parameter("", "", "record this tracker of a run that was prepared in `out`")
    score: bool = parameter(True, "", "score and write the report at the end")


def _join(process: NodeProcess, run: Run, label: str, patience: Patience) -> int:
    """Only record. Whoever prepared the run samples the board, scores, and judges the outcome."""
    if label not in run.manifest.trackers:
        raise unknown("tracker to join", label, run.manifest.trackers)
    entry = run.manifest.trackers[label]
    topic = ""
    if entry.source == OUTSIDE_NODE:
        topic = entry.parameters["output_topic"]
        patience = replace(patience, timeout_s=entry.parameters["timeout_s"])
    ReplayRecorder(process, run, {label: topic}, patience).record()
    return 0


def _evaluate_replay(
    process: NodeProcess, settings: EvaluatorSettings, watched: dict[str, str]
) -> int:
    patience, options = process.settings(Patience), process.settings(ReadOptions)
    protocol = process.settings(ProtocolSettings)
    process.refuse_unknown_parameters()
    if not settings.out:
        raise InputError("set out:=FOLDER")
    out = Path(settings.out).expanduser()
    if settings.join:
        return _join(process, Run.open(out), settings.join, patience)
    evaluation = Evaluation(out, settings=protocol, overwrite=settings.overwrite)
    evaluation.inputs = named_files(settings.data, options.values())
    evaluation.report = evaluation.scoring = settings.score
    with evaluation.tracking(load_recording(settings.data, options, protocol.match)) as run:
        ReplayRecorder(process, run, watched, patience).record()
        if settings.score:
            process.log.info(f"scoring; then the report is {run.report_path}")
    return 0 if run.manifest.complete else 1


def _label_of_given_tracker(process: NodeProcess) -> str:
    """The monitor may be given the tracker's own parameter file, so that both read alike."""
    node = process.settings(NodeSettings)
    process.settings(OutputSettings)
    process.settings(tracker_type(node.tracker).parameter_type)
    return node.label or default_label(node.tracker)


def _watch_live(process: NodeProcess, settings: EvaluatorSettings, watched: dict[str, str]) -> int:
    if "tracker" in process.given:
        label = _label_of_given_tracker(process)
        watched = watched if "trackers" in process.given else {label: ""}
    declared = (
        process.settings(LiveSettings),
        process.settings(Limits),
        process.settings(DiskLimits),
    )
    process.refuse_unknown_parameters()
    out = Path(settings.out).expanduser() if settings.out else None
    monitor = LiveMonitor(process, MonitorSetup(watched, *declared, out, settings.overwrite))
    monitor.watch()
    if (run := monitor.finish(settings.score)) is not None and settings.score:
        process.log.info(f"the report is {run.path / 'report.html'}")
    return 0


def _run(process: NodeProcess) -> int:
    settings = process.settings(EvaluatorSettings)
    watched = parse_watched(settings.trackers)
    evaluate = _evaluate_replay if settings.data or settings.join else _watch_live
    return evaluate(process, settings, watched)


def main() -> int:
    return run_node("evaluator_node", _run)


if __name__ == "__main__":
    sys.exit(main())
