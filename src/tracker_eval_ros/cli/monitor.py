"""Watch the trackers of a live robot.

pedeval monitor
pedeval monitor --trackers pedreftrack,theirs=/tracked_boxes --out results/live

With no options it shows what a running evaluator_node sees. Otherwise, or if there is none, it
watches by itself. Ctrl-C ends it. The exit status is 1 if a check is at ERROR then.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.settings import LiveSettings
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude
from tracker_eval_ros.cli.main import DONE, NOT_PASSED
from tracker_eval_ros.live.recording import DiskLimits
from tracker_eval_ros.live.status import ERROR, Limits
from tracker_eval_ros.replay.supervisor import missing_ros_packages


def add_arguments(parser: ArgumentParser) -> None:
    """Raises InputError without ROS."""
    if missing := missing_ros_packages():
        raise InputError(f"monitor needs {', '.join(missing)}; see `pedeval doctor`")
    parser.add_argument(
        "--trackers",
        metavar="A,B",
        help="LABEL for a tracker_node, LABEL=TOPIC for any other node (default: pedreftrack)",
    )
    parser.add_argument("--out", metavar="RUN", type=Path, help="record to this live run, or add")
    parser.add_argument("--seconds", type=shared.positive_integer, help="end after this long")
    shared.add_declared(parser, LiveSettings, "the trackers' input")
    shared.add_declared(parser, Limits, "limits")
    shared.add_declared(parser, DiskLimits, "with --out")


def main(arguments: Namespace) -> int:
    """Returns the exit status."""
    from tracker_eval_ros.ros.live.monitor import MonitorSetup
    from tracker_eval_ros.ros.live.terminal_monitor import TerminalMonitor
    from tracker_eval_ros.ros.tracker_feed import parse_watched

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    setup = MonitorSetup(
        parse_watched("pedreftrack" if arguments.trackers is None else arguments.trackers),
        shared.declared(arguments, LiveSettings),
        shared.declared(arguments, Limits),
        shared.declared(arguments, DiskLimits),
        arguments.out,
    )
    plain = given.keys() <= {"seconds"}
    monitor = TerminalMonitor(setup, arguments.seconds, may_follow=plain)
    if status := monitor.main():
        return status
    if monitor.run is not None:
        conclude(monitor.run)
    return NOT_PASSED if monitor.level == ERROR else DONE
