"""Degrade the detections, or grow the crowd, until trackers fail.

With DATA, the paper's study: detections are made from its labels, clean and with dropouts and
unstable boxes. Without DATA, the load ramp: how large a crowd does each tracker follow within the
latency budget on this machine?

  pedeval stress DATA --out results/stress
  pedeval stress --latency-budget-ms 20 --ros --out results/ramp
"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.api.evaluation import Evaluation
from tracker_eval_ros.api.finishing import finish_run
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude, progress_bar
from tracker_eval_ros.data.progress import Progress
from tracker_eval_ros.data.recording import Recording
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.recordings.perturbation import load_conditions
from tracker_eval_ros.recordings.simulator import Crowd
from tracker_eval_ros.replay.stages import RosOptions
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.runners.choices import parse_choices, startable
from tracker_eval_ros.runners.in_process import run_untimed
from tracker_eval_ros.runners.outside_node import OUTSIDE_NODE
from tracker_eval_ros.studies.ramp import Ramp, RampOptions
from tracker_eval_ros.studies.stress import run_stress, with_bound


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    shared.add_trackers(parser)
    shared.add_data(parser, optional=True)
    shared.add_workers(parser)
    shared.add_declared(parser, RampOptions, "the load ramp")
    parser.add_argument("--ros", action="store_true", help="ramp through the three ROS 2 nodes")
    shared.add_declared(parser, RosOptions, "with --ros")
    shared.add_protocol(parser)
    shared.add_no_report(parser)


def _study(arguments: Namespace, evaluation: Evaluation, progress: Progress) -> Run:
    ramp_only = ["ros", *RampOptions.declarations(), *RosOptions.declarations()]
    shared.refuse(arguments, ramp_only, "belongs to the load ramp, which takes no DATA")
    options = shared.declared(arguments, ReadOptions)
    conditions = load_conditions(Path(options.levels) if options.levels else None)
    # The run's own tracks are those of one condition, which the report then shows in full.
    shown = {"condition": list(conditions)[-1], **shared.given(arguments, ReadOptions)}
    progress("reading", 0, 0)
    names = shared.tracker_names(arguments)
    recording = evaluation.read(arguments.data, shown, names, arguments.set)
    choices = with_bound(evaluation.choices)
    if nodes := [each.label for each in choices if each.source == OUTSIDE_NODE]:
        raise InputError(f"{nodes[0]} is a ROS node; use `pedeval run --ros --condition NAME`")
    with evaluation.started(recording) as (run, workers):
        run_untimed(run, choices, workers, progress)
        run_stress(run, startable(choices), conditions, options.seed, workers, progress)
        finish_run(run, workers, evaluation.report, progress)
    return run


def _ramp(arguments: Namespace, evaluation: Evaluation, progress: Progress) -> Run:
    shared.refuse(
        arguments, ["jobs", "scheduler"], "needs DATA: the load ramp times one tracker alone"
    )
    reading = [name for name in ReadOptions.declarations() if name not in ("fps", "seed")]
    shared.refuse(arguments, reading, "needs DATA")
    options = shared.declared(arguments, ReadOptions)
    sizes = shared.declared(arguments, RampOptions)
    names = shared.tracker_names(arguments)
    # A tracker that reads the labels runs on no robot, so it takes part only if it is named.
    choices = parse_choices(names, arguments.set)
    evaluation.choices = [each for each in choices if names or not each.entry().uses_labels]
    evaluation.inputs = [text for each in choices for text in each.named_files()]
    evaluation.ros = shared.ros_options(arguments)
    evaluation.check()
    fps = Crowd(fps=options.fps or Crowd.fps).fps
    with evaluation.started(Recording("load ramp", [], fps, fps, simulated=True)) as (run, _):
        with suppress(KeyboardInterrupt):
            Ramp(run, sizes, evaluation.ros, options.seed, progress).carry_out(evaluation.choices)
        finish_run(run, report=evaluation.report, progress=progress)
    return run


def main(arguments: Namespace) -> int:
    evaluation = Evaluation(
        arguments.out,
        settings=shared.declared(arguments, ProtocolSettings),
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        overwrite=arguments.overwrite,
        report=not arguments.no_report,
    )
    ramp = arguments.data is None
    with progress_bar(timing=ramp) as progress:
        run = (_ramp if ramp else _study)(arguments, evaluation, progress)
    return conclude(run)
