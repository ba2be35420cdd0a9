"""The entry point. Only the chosen command's module is imported, so `--help` is instant."""

import argparse
import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from ped_tracker_ros.collector import collector_paused
from ped_tracker_ros.errors import InputError, TrackerError, unknown

DONE, NOT_PASSED, BAD_INPUT = 0, 1, 2

# Each is a module of this package with `add_arguments(parser)` and `main(arguments) -> int`.
COMMANDS = {
    "demo": "run the main job on a simulated crowd",
    "run": "track a recording, score it and write a report",
    "score": "score tracks that were made elsewhere",
    "label": "infer labels, and check some frames by eye for true scores",
    "report": "rebuild the report of one or more runs",
    "compare": "paired differences between two trackers or runs",
    "check": "test a run against limits, for CI",
    "stress": "degrade the detections, or grow the crowd, until trackers fail",
    "tune": "search a tracker's parameters",
    "monitor": "watch the trackers of a live robot",
    "export": "write a run's tracks as CSV, for JRDB's leaderboard, or for a viewer",
    "convert": "write a recording as ROS 2 bags, or the reverse",
    "trackers": "list the trackers and their parameters",
    "doctor": "say whether this machine is fit to measure on",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


class _Help(argparse.RawDescriptionHelpFormatter):
    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: str | None = None) -> None:
        """Only what must be given. With every option, the usage would fill the screen."""
        words = [
            f"[{each.metavar}]"
            if each.nargs in ("?", "*")
            else " ".join([*each.option_strings, each.metavar])
            for each in sorted(actions, key=lambda each: bool(each.option_strings))
            if each.required or not each.option_strings
        ]
        super().add_usage(" ".join(["%(prog)s", *words, "[options]"]), [], [], prefix)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: pedeval COMMAND [options]\n\n"
        f"Choose, tune and watch a 3D pedestrian tracker.\n\n{commands}\n\n"
        "Start with: pedeval demo --out results/demo\n"
        "Exit status: 0 done, 1 a check failed or a run is incomplete, 2 bad input."
    )


def _load(name: str) -> ModuleType:
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    return import_module(f"tracker_eval_ros.cli.{name}")


def _preload(name: str) -> None:
    """The libraries will never be garbage, so no collection need walk them, nor the one at exit."""
    with collector_paused():
        _load(name)
        gc.freeze()


def parse(words: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    command = _load(words[0])
    parser = _Parser(
        f"pedeval {words[0]}",
        description=command.__doc__,
        formatter_class=_Help,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    return command, parser.parse_args(words[1:])


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(_overview())
        return DONE
    if words[0] == "--version":
        print(import_module("importlib.metadata").version("tracker_eval_ros"))
        return DONE
    command, arguments = parse(words)
    return int(command.main(arguments))


def main(words: Sequence[str] | None = None) -> int:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack our signs
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if words is None:  # the process is ours
            words = sys.argv[1:]
            if words and words[0] in COMMANDS:
                _preload(words[0])
        return _dispatch(words)
    except UnicodeEncodeError as error:
        print(f"pedeval: the name {error.object!a} is not UTF-8; rename it", file=sys.stderr)
        return BAD_INPUT
    except (InputError, TrackerError, OSError) as error:
        print(f"pedeval: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | PermissionError) else NOT_PASSED
    except KeyboardInterrupt:
        print("pedeval: interrupted", file=sys.stderr)
        return NOT_PASSED
    finally:
        signal.signal(signal.SIGTERM, previous)
