"""List the trackers with method, citation and parameters.

pedeval trackers
pedeval trackers cbmot --yaml > my-cbmot.yaml
"""

import json
from argparse import ArgumentParser, Namespace

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.parameters import Parameters
from ped_tracker_ros.trackers.registry import available, tracker_type_guarded
from tracker_eval_ros.cli.main import DONE
from tracker_eval_ros.runs.outside_node import OUTSIDE_NODE, OutsideNode


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: all")
    meaning = "print one tracker's defaults as a file that `pedeval run` and tracker_node load"
    parser.add_argument("--yaml", action="store_true", help=meaning)


def _about(name: str) -> tuple[list[str], type[Parameters]]:
    if name == OUTSIDE_NODE:
        return ["any ROS 2 node that takes and gives Detection3DArray"], OutsideNode
    kind = tracker_type_guarded(name, {})
    return [line for line in (kind.method, kind.citation) if line], kind.parameter_type


def _parameter_lines(kind: type[Parameters], skip: str = "") -> list[str]:
    declared = {name: each for name, each in kind.declarations().items() if name != skip}
    settings = [f"{name}: {json.dumps(each.default)}" for name, each in declared.items()]
    width = max(map(len, settings))
    return [
        f"{setting:<{width}}  # {each.unit + ': ' if each.unit else ''}{each.meaning}"
        for setting, each in zip(settings, declared.values(), strict=True)
    ]


def parameter_file(name: str) -> str:
    """`fps` is left out: a run takes it from the data, and a live node from its own parameter."""
    about, kind = _about(name)
    values = [f"tracker: {json.dumps(name)}", *_parameter_lines(kind, skip="fps")]
    lines = [*(f"# {line}" for line in about), "/**:", "  ros__parameters:"]
    return "\n".join([*lines, *(f"    {line}" for line in values), ""])


def main(arguments: Namespace) -> int:
    if arguments.yaml:
        if len(arguments.names) != 1:
            raise InputError("--yaml takes one tracker's name")
        print(parameter_file(arguments.names[0]), end="")
        return DONE
    for name in arguments.names or [*available(), OUTSIDE_NODE]:
        about, kind = _about(name)
        indented = [*(f"  {line}" for line in about), *(f"    {x}" for x in _parameter_lines(kind))]
        print(name, *indented, "", sep="\n")
    return DONE
