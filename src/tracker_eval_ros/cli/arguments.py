"""Options that several commands share."""

from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.parameters import Declared, Parameters
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.options import ReadOptions

if TYPE_CHECKING:
    from argparse import _ArgumentGroup

    from tracker_eval_ros.replay.stages import RosOptions


# Options that may be given several times, and what separates their values.
_REPEATED = {"detection_topic": ",", "mount": ";"}
# The help shows these first, beside the command's own options. The rest follow under their titles.
_MOST_USED = ("detection_topic", "min_score", "labels", "measure", "trials", "frames")


class _Joined(Action):
    def __call__(self, _: Any, namespace: Namespace, value: Any, option: Any = None) -> None:
        values = filter(None, (getattr(namespace, self.dest), value))
        setattr(namespace, self.dest, _REPEATED[self.dest].join(values))


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def add_declared(parser: ArgumentParser, kind: type[Parameters], title: str) -> None:
    """One option for each declared parameter; `declared` reads them back."""
    group = parser.add_argument_group(title)
    for name, declaration in kind.declarations().items():
        default, meaning = declaration.default, declaration.meaning.replace("%", "%%")
        options: dict[str, Any] = {"metavar": "TEXT" if isinstance(default, str) else "N"}
        if isinstance(default, bool):
            options = {"action": BooleanOptionalAction if default else "store_true"}
        elif name in _REPEATED:
            options["action"] = _Joined
        if default and default != -1 and not isinstance(default, bool):
            meaning += f" (default: {f'{default} {declaration.unit}'.strip()})"
        place = parser if name in _MOST_USED else group
        place.add_argument(f"--{name.replace('_', '-')}", default=None, help=meaning, **options)


def given(arguments: Namespace, *kinds: type[Parameters]) -> dict[str, Any]:
    """The options of these kinds that the user gave."""
    values = {name: getattr(arguments, name) for kind in kinds for name in kind.declarations()}
    return {name: value for name, value in values.items() if value is not None}


def declared(arguments: Namespace, kind: type[Declared]) -> Declared:
    return kind.parse(given(arguments, kind))


def refuse(arguments: Namespace, names: Iterable[str], why: str) -> None:
    """Raises InputError for an option that was given, but would have no effect."""
    for name in names:
        if getattr(arguments, name) not in (None, False, ""):
            raise InputError(f"--{name.replace('_', '-')} {why}")


def add_data(parser: ArgumentParser, optional: bool = False) -> None:
    meaning = "a bag or folder of bags, JRDB, KITTI tracking, CSV of detections, or an earlier run"
    parser.add_argument(
        "data", metavar="DATA", type=Path, nargs="?" if optional else None, help=meaning
    )
    add_declared(parser, ReadOptions, "reading DATA")


def add_protocol(parser: ArgumentParser) -> None:
    add_declared(parser, ProtocolSettings, "the protocol")


def add_output(parser: ArgumentParser, metavar: str = "RUN") -> None:
    parser.add_argument("--out", metavar=metavar, type=Path, required=True, help="a new folder")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")


def add_no_report(parser: ArgumentParser) -> "_ArgumentGroup":
    """Returns the group of the rarely used options that it is in."""
    group = parser.add_argument_group("rarely needed")
    group.add_argument("--no-report", action="store_true", help="write the results, but no page")
    return group


def add_workers(parser: ArgumentParser, jobs: str = "processes to use (default: all)") -> None:
    group = parser.add_argument_group("spreading the work")
    group.add_argument("--jobs", metavar="N", type=positive_integer, help=jobs)
    group.add_argument(
        "--scheduler", metavar="ADDRESS", default="", help="use this Dask cluster instead"
    )


def ros_options(arguments: Namespace) -> "RosOptions | None":
    """None without --ros."""
    from tracker_eval_ros.replay.stages import RosOptions

    if arguments.ros:
        return declared(arguments, RosOptions)
    refuse(arguments, RosOptions.declarations(), "needs --ros")
    return None


def add_trackers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trackers",
        metavar="A,B",
        action="append",
        default=[],
        help="each is [LABEL=]NAME: a built-in, NAME@CHECKOUT, module:Class, file.py:Class or "
        "a parameter file.yaml (default: all built-ins)",
    )
    parser.add_argument(
        "--set",
        metavar="LABEL.NAME=VALUE",
        action="append",
        default=[],
        help="a tracker's parameter; may be repeated",
    )


def tracker_names(arguments: Namespace) -> str | None:
    """The values of --trackers. None stands for all built-ins."""
    return ",".join(arguments.trackers) if arguments.trackers else None
