"""Track a recording, score it and write a report.

  pedeval run DATA --out RUN
  pedeval run DATA --trackers cbmot,wide=cbmot --set wide.gate_m=1 --out RUN
  pedeval run DATA --trackers pedreftrack --ros --rate 1 --out RUN

DATA needs no labels. Most runs need only the first group of options.
"""

from argparse import ArgumentParser, Namespace

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.api.functions import evaluate
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude, progress_bar
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.replay.stages import RosOptions


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    shared.add_trackers(parser)
    shared.add_data(parser)
    parser.add_argument("--ros", action="store_true", help="go through the three ROS 2 nodes")
    shared.add_declared(parser, RosOptions, "with --ros")
    shared.add_workers(parser, "processes to use; over 1, or a cluster, gives up the timings")
    shared.add_protocol(parser)
    meaning = "play the sequences in a row, as one long day on a robot, and never reset a tracker"
    shared.add_no_report(parser).add_argument("--no-reset", action="store_true", help=meaning)


def _assignments(items: list[str]) -> dict[str, str]:
    for item in items:
        if "=" not in item:
            raise InputError(f"--set takes TRACKER.parameter=value, not {item!r}")
    return dict(item.split("=", 1) for item in items)


def main(arguments: Namespace) -> int:
    with progress_bar(timing=True) as progress:
        run = evaluate(
            arguments.data,
            shared.tracker_names(arguments),
            parameters=_assignments(arguments.set),
            out=arguments.out,
            overwrite=arguments.overwrite,
            report=not arguments.no_report,
            ros=arguments.ros,
            reset=not arguments.no_reset,
            jobs=arguments.jobs,
            scheduler=arguments.scheduler,
            progress=progress,
            **shared.given(arguments, ReadOptions, ProtocolSettings, RosOptions),
        )
    return conclude(run.folder)
