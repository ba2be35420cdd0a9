"""Launch arguments, and the node parameters that those of track and monitor come to."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.cli.main import BAD_INPUT


class Argument(NamedTuple):
    """One argument of a launch file."""

    description: str
    default: str = ""  # empty leaves it to the parameter file, or to the node


_INPUT = {
    "detection_topic": Argument("of any known type; A,B for several sensors; unset: detections"),
    "detector_config": Argument("YAML file with your own message types and each sensor's settings"),
    "classes": Argument("the classes of people, or all; unset: the usual names"),
    "min_score": Argument("least score of a detection; unset: 0.5"),
    "pose_source": Argument("auto, odom, tf, or none to stay in the input's frame"),
    "odometry_topic": Argument("the Odometry or PoseStamped to use in place of TF"),
    "tf_topic": Argument("unset: the TF of the detections' namespace"),
    "world_frame": Argument("the frame to track in; unset: odometry's, else odom"),
    "base_frame": Argument("the robot's frame; unset: odometry's, else base_link"),
    "mount": Argument("a link that TF lacks, as PARENT:CHILD:x,y,z[,roll,pitch,yaw]"),
}
_NODE = {
    "params_file": Argument("a ROS parameter file; the other arguments override it"),
    "set": Argument("any other parameters of the node, as 'NAME=VALUE NAME=VALUE'"),
    "namespace": Argument("of the node and its relative topics"),
    "node_name": Argument("unset: the executable's"),
    "remap": Argument("topics to rename, as '/tf:=tf /tf_static:=tf_static'"),
    "use_sim_time": Argument("true to go by /clock, as when a bag is played"),
    "respawn": Argument("start the node again if it dies, unless of bad input", "true"),
}
LIVE_ARGUMENTS = {
    "tracker_node": {
        "tracker": Argument("a built-in, NAME@CHECKOUT or a plugin; unset: pedreftrack"),
        "label": Argument("the first part of its topics; unset: from the tracker"),
        "fps": Argument("the detector's frame rate in Hz; measured if it is not given"),
        "core": Argument("pin the node to this CPU core"),
        **_INPUT,
        **_NODE,
    },
    "evaluator_node": {
        "trackers": Argument("LABEL or LABEL=TOPIC; else that of params_file, or pedreftrack"),
        "out": Argument("record to this folder; a live run there is added to"),
        "latency_budget_ms": Argument("the deadline; unset: 100"),
        "max_size_mb": Argument("bound of the recording; unset: 1000"),
        **_INPUT,
        **_NODE,
    },
}


def truth(name: str, text: str) -> bool:
    """The value of a yes-or-no argument. Raises InputError for any other text."""
    if text.lower() not in ("true", "false"):
        raise InputError(f"{name} must be true or false, not {text!r}")
    return text.lower() == "true"


def split_settings(text: str, name: str = "set", sign: str = "=") -> list[str]:
    """The items of a `set` or `remap` argument. Quotes keep a value with spaces together."""
    try:
        items = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if bad := [item for item in items if sign not in item]:
        raise InputError(f"{name} takes NAME{sign}VALUE, not {bad[0]!r}")
    return items


def likely_typos(given: Iterable[str], known: Mapping[str, Argument]) -> list[str]:
    """`ros2 launch` takes any name in silence, and an including launch file has its own."""
    return [
        f"{name}:= is not an argument of this launch file; did you mean {close[0]}:=?"
        for name in given
        if name not in known and (close := get_close_matches(name, known, 1, 0.8))
    ]


@dataclass(frozen=True)
class LiveNode:
    """How to start a node on the robot."""

    name: str
    namespace: str | None
    files: list[Path]
    parameters: dict[str, Any]  # text, which the node parses
    remappings: list[tuple[str, ...]]
    respawn: bool

    @classmethod
    def of(cls, executable: str, values: Mapping[str, str]) -> "LiveNode":
        """From the text of each of its launch arguments. Raises InputError for a bad one."""
        own = (name for name in LIVE_ARGUMENTS[executable] if name not in _NODE)
        parameters: dict[str, Any] = {name: values[name] for name in own if values[name]}
        parameters |= dict(item.split("=", 1) for item in split_settings(values["set"]))
        if simulated := parameters.get("use_sim_time", values["use_sim_time"]):
            parameters["use_sim_time"] = truth("use_sim_time", simulated)
        files = [Path(values["params_file"]).expanduser()] if values["params_file"] else []
        if files and not files[0].is_file():  # launch would go on with the defaults
            raise InputError(f"params_file: no such file: {files[0]}")
        rules = split_settings(values["remap"], "remap", ":=")
        return cls(
            values["node_name"] or executable,
            values["namespace"] or None,
            files,
            parameters,
            [tuple(rule.split(":=", 1)) for rule in rules],
            truth("respawn", values["respawn"]),
        )

    def restarts_after(self, status: int) -> bool:
        """Whether to start the node again after it has ended with this status."""
        return self.respawn and status not in (0, BAD_INPUT)
