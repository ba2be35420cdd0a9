"""The trackers that a user chose for a run, each with its label and parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from ped_tracker_ros.errors import InputError, TrackerError, unknown
from ped_tracker_ros.trackers.registry import BUILT_IN, default_label, tracker_type_guarded
from tracker_eval_ros.recordings.files import read_text
from tracker_eval_ros.runs.folder import Run
from tracker_eval_ros.runs.manifest import Failure, TrackerEntry
from tracker_eval_ros.runs.outside_node import OUTSIDE_NODE, OutsideNode

MAX_LABEL_BYTES = 80
MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 100_000


@dataclass(frozen=True)
class TrackerChoice:
    label: str
    source: str  # a name that `ped_tracker_ros.create` takes
    parameters: dict[str, Any] = field(default_factory=dict)

    def at_rate(self, fps: float) -> "TrackerChoice":
        """With the recording's frame rate, unless the user gave this tracker another."""
        return replace(self, parameters={"fps": fps, **self.parameters})

    def entry(self) -> TrackerEntry:
        """Raises InputError for an unknown tracker or parameter, or a bad value."""
        try:
            if self.source == OUTSIDE_NODE:
                values = OutsideNode.parse(self.parameters).values()
                return TrackerEntry(self.source, values, "outside node")
            kind = tracker_type_guarded(self.source, self.parameters)
            values = kind.parameter_type.parse(self.parameters).values()
        except TrackerError as error:
            failure = Failure(str(error))
            return TrackerEntry(self.source, self.parameters, status="failed", failure=failure)
        except InputError as error:
            named = self.label in str(error)
            raise InputError(str(error) if named else f"{self.label}: {error}") from None
        return TrackerEntry(self.source, values, kind.implementation, kind.uses_labels)


def startable(choices: Iterable[TrackerChoice]) -> list[TrackerChoice]:
    """Without the plugins that have already failed, as they were imported."""
    return [choice for choice in choices if choice.entry().failure is None]


def enter_trackers(run: Run, choices: Iterable[TrackerChoice]) -> list[TrackerChoice]:
    """Add them to the run, at its frame rate. Returns those that can be started."""
    choices = [choice.at_rate(run.manifest.fps) for choice in choices]
    run.manifest.trackers |= {choice.label: choice.entry() for choice in choices}
    run.save()
    return startable(choices)


def _check_yaml(path: Path, root: yaml.Node | None) -> None:
    """PyYAML keeps the last of two equal keys, and lets aliases multiply a file without bound."""
    nodes = [root]
    for node in nodes:  # which grows
        if len(nodes) > MAX_YAML_VALUES:
            raise InputError(f"{path}: over the limit of {MAX_YAML_VALUES:,} values, with aliases")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        line = key.start_mark.line + 1
                        raise InputError(f"{path}: line {line}: {key.value} appears twice")
                    seen.add(key.value)
                nodes += key, value


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML file whose top level is a mapping."""
    text = read_text(path, MAX_YAML_BYTES + 1)
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{path}: over the limit of 1 MB for a YAML file")
    try:
        _check_yaml(path, yaml.compose(text, yaml.SafeLoader))
        document = yaml.safe_load(text)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}: line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected lines of the form 'name: value'")
    return document


def _named(source: str) -> str:
    """The paper spells the built-ins with capitals."""
    return source.lower() if source.lower() in (*BUILT_IN, OUTSIDE_NODE) else source


def _from_file(label: str, path: Path) -> TrackerChoice:
    """A ROS parameter file for tracker_node, or just the mapping inside one."""
    values = read_yaml(path)
    nodes = [
        each for each in values.values() if isinstance(each, dict) and "ros__parameters" in each
    ]
    if len(nodes) > 1:
        raise InputError(f"{path}: has parameters for several nodes; keep the tracker's alone")
    values = nodes[0]["ros__parameters"] if nodes else values
    if not isinstance(values, dict) or not isinstance(values.get("tracker"), str):
        raise InputError(f"{path}: no line 'tracker: NAME'")
    choice = TrackerChoice(label or path.stem, _named(values.pop("tracker")), values)
    try:
        choice.entry()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return choice


def check_labels(labels: Iterable[str]) -> None:
    seen = set()
    for label in labels:
        if not label.strip() or not label.isprintable() or len(label.encode()) > MAX_LABEL_BYTES:
            raise InputError(
                f"a tracker's label must be 1 to {MAX_LABEL_BYTES} printable bytes: {label!r}"
            )
        if label in seen:
            raise InputError(f"two trackers are called {label!r}; name one, as in other={label}")
        seen.add(label)


def parse_choices(trackers: Iterable[str], overrides: Iterable[str] = ()) -> list[TrackerChoice]:
    """From items `[LABEL=]NAME` or `[LABEL=]FILE.yaml`, and overrides `LABEL.parameter=value`."""
    choices = []
    for item in filter(None, map(str.strip, trackers)):
        label, source = item.split("=", 1) if "=" in item.split("@")[0] else ("", item)
        source = _named(source)
        if source.lower().endswith((".yaml", ".yml")):
            choices.append(_from_file(label, Path(source)))
        else:
            choices.append(TrackerChoice(label or default_label(source), source))
    check_labels(choice.label for choice in choices)
    by_label = {choice.label: choice for choice in choices}
    for override in overrides:
        target, equals, value = override.partition("=")
        label, _, name = target.rpartition(".")
        if not equals or (not label and len(choices) != 1):
            raise InputError(f"--set takes TRACKER.parameter=value, not {override!r}")
        if label and label not in by_label:
            raise unknown("tracker in --set", label, by_label)
        by_label[label or choices[0].label].parameters[name.strip()] = value.strip()
    for choice in choices:
        choice.entry()
    return choices
