"""The launch files' logic. Where `launch` would start processes, the tests do."""

import subprocess
import sys
import time
from operator import attrgetter
from pathlib import Path

import pytest
import yaml

from ped_tracker_ros.children import Child
from ped_tracker_ros.errors import InputError
from scenes import pedeval
from tracker_eval_ros.board.samples import read_samples
from tracker_eval_ros.launching.arguments import LIVE_ARGUMENTS, LiveNode, likely_typos
from tracker_eval_ros.launching.interpreter import library_paths
from tracker_eval_ros.launching.replay import ARGUMENTS, LaunchedReplay
from tracker_eval_ros.replay.domain import is_sealed
from tracker_eval_ros.replay.stages import NODE_MODULES
from tracker_eval_ros.run_folder.folder import Run

ROOT = Path(__file__).parents[2]


def given(arguments, **values):
    return {name: str(values.get(name, each.default)) for name, each in arguments.items()}


def tracker_node(**values):
    return LiveNode.of("tracker_node", given(LIVE_ARGUMENTS["tracker_node"], **values))


def test_only_given_arguments_override_the_parameter_file():
    assert tracker_node() == LiveNode("tracker_node", None, [], {}, [], respawn=True)
    node = tracker_node(
        fps=10, set="classes='a, b' x=y=z", use_sim_time="True", params_file=__file__
    )
    assert node.parameters == {"fps": "10", "classes": "a, b", "x": "y=z", "use_sim_time": True}
    assert node.files == [Path(__file__)]
    assert [node.restarts_after(status) for status in (0, 1, 2, -9)] == [False, True, False, True]


def test_tf_can_be_remapped_into_a_namespace():
    node = tracker_node(namespace="robot1", remap="/tf:=tf  /tf_static:=tf_static")
    assert node.remappings == [("/tf", "tf"), ("/tf_static", "tf_static")]


@pytest.mark.parametrize(
    "values",
    [
        {"set": "fps"},
        {"remap": "/tf=tf"},
        {"set": "a='b"},
        {"respawn": "yes"},
        {"params_file": "absent.yaml"},
    ],
)
def test_bad_arguments_are_named(values):
    with pytest.raises(InputError, match=next(iter(values))):
        tracker_node(**values)


def test_a_typo_is_told_from_another_launch_files_argument():
    (warning,) = likely_typos(["data", "tracker", "map_file"], ARGUMENTS)
    assert warning.endswith("did you mean trackers:=?")


def test_the_systems_python_needs_none_of_our_dependencies(tmp_path):
    modules = "tracker_eval_ros.launching.arguments, tracker_eval_ros.launching.interpreter"
    subprocess.run([sys.executable, "-S", "-c", f"import {modules}"], cwd=ROOT / "src", check=True)
    (tmp_path / "pedeval").write_text(f"#!{sys.executable}\n")
    assert str(Path(yaml.__file__).parents[1]) in library_paths(tmp_path / "pedeval")


@pytest.mark.ros
def test_the_arguments_are_the_nodes_parameters_and_are_documented():
    from ped_tracker_ros.interface.tracker import TrackerParameters
    from ped_tracker_ros.messages.settings import LiveSettings
    from ped_tracker_ros.ros.tracker_node import NodeSettings
    from tracker_eval_ros.live.recording import DiskLimits
    from tracker_eval_ros.live.status import Limits
    from tracker_eval_ros.ros.evaluator_node import EvaluatorSettings

    kinds = {
        "tracker_node": (LiveSettings, NodeSettings, TrackerParameters),
        "evaluator_node": (LiveSettings, EvaluatorSettings, Limits, DiskLimits),
    }
    page = (ROOT / "docs/reference.md").read_text()
    for executable, arguments in LIVE_ARGUMENTS.items():
        declared = {n: d for kind in kinds[executable] for n, d in kind.declarations().items()}
        passed = {name: each.default or "a=true" for name, each in arguments.items()}
        passed |= {"set": "", "remap": "", "params_file": "", "use_sim_time": ""}
        for name in LiveNode.of(executable, passed).parameters:
            default = declared[name].default
            stated = arguments[name].description.split("unset: ")
            if default and len(stated) > 1:
                assert stated[1] == str(default).removesuffix(".0")
        assert all(f"`{name}`" in page for name in arguments)


def drive(replay, logs):
    """As launch does: start each stage's processes, and report each end."""
    supervisor = replay.supervisor
    while processes := supervisor.next_stage():
        children = {}
        try:
            for name, words, environment in processes:
                assert is_sealed(environment)
                command = [sys.executable, "-m", NODE_MODULES[name]] if name in NODE_MODULES else []
                children[name] = Child([*command, *words], environment, logs / f"{name}.log")
            while supervisor.running:
                time.sleep(0.02)
                for name in list(supervisor.running):
                    if (status := children[name].process.poll()) is not None:
                        for other in supervisor.ended(name, status):
                            children[other].stop(30)
        finally:
            for child in children.values():
                child.stop(0)
    return replay.finish()


@pytest.mark.ros
def test_a_launched_replay_of_bags_scores_as_the_folder_does(tmp_path, data, jetson):
    assert pedeval("convert", data, tmp_path / "bags") == 0
    assert pedeval("run", data, "--trackers", "cbmot", "--no-report", "--out", tmp_path / "a") == 0
    values = {"data": tmp_path / "bags", "out": tmp_path / "b", "trackers": "dies=node,cbmot"}
    values["set"] = "dies.output_topic=tracks dies.command='sh -c \"exit 3\"'"
    assert drive(LaunchedReplay(given(ARGUMENTS, **values)), tmp_path) == 1
    folder, launched = Run.open(tmp_path / "a"), Run.open(tmp_path / "b")
    expected, scores = (run.metrics("cbmot").combined for run in (folder, launched))
    for read in map(attrgetter, ("hota.hota", "clear.mota", "identity.idf1")):
        assert read(scores) == pytest.approx(read(expected))
    assert launched.manifest.trackers["dies"].failure.cause == "the node exited with status 3"
    samples, times = (
        read_samples(launched.path / "telemetry"),
        launched.timed_steps("cbmot", "yard"),
    )
    assert samples[0].time_ns < times[1][0] < times[1][-1] < samples[-1].time_ns
    assert (launched.path / "report.html").exists()


def test_bad_input_leaves_no_folder(tmp_path, data):
    with pytest.raises(InputError, match="did you mean 'cbmot'"):
        LaunchedReplay(given(ARGUMENTS, data=data, out=tmp_path / "run", trackers="cbmt"))
    assert not (tmp_path / "run").exists()
