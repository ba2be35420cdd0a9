"""Track a recording, score it and write a report.

pedeval run DATA --out results/all
pedeval run DATA --trackers pedreftrack,wide=pedreftrack --set wide.dist_gate_m=0.6 --out RUN
pedeval run DATA --trackers pedreftrack --ros --rate 1 --out RUN
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude, progress_bar
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.options import ReadOptions

if TYPE_CHECKING:
    from tracker_eval_ros.recordings.model import Recording


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_data(parser)
    shared.add_output(parser)
    shared.add_trackers(parser)
    parser.add_argument("--no-report", action="store_true", help="write the metrics alone")
    parser.add_argument(
        "--jobs", type=shared.positive_integer, help="trackers at once; over 1 gives up the timings"
    )
    shared.add_protocol(parser)


def main(arguments: Namespace) -> int:
    from tracker_eval_ros.recordings.load import load_recording
    from tracker_eval_ros.runs.finishing import finish_run
    from tracker_eval_ros.runs.folder import Run, check_destination
    from tracker_eval_ros.runs.in_process import run_in_process

    settings = shared.declared(arguments, ProtocolSettings)
    check_destination(arguments.out, arguments.overwrite, str(arguments.data))
    with progress_bar(timing=True) as progress:
        progress("reading", 0, 0)
        recording: Recording = load_recording(
            arguments.data, shared.declared(arguments, ReadOptions)
        )
        choices = shared.chosen_trackers(arguments, recording.has_labels)
        with Run.create(
            arguments.out, recording, "in-process", settings, arguments.overwrite
        ) as run:
            run_in_process(run, choices, arguments.jobs or 1, progress)
            report = finish_run(run, arguments.jobs, not arguments.no_report, progress)
    return conclude(run, report)
