"""Search a tracker's parameters on part of DATA, and report on the rest.

  pedeval tune DATA --tracker cbmot --out results/cbmot
  pedeval tune DATA --tracker holdtrack --range min_score=0.2:0.7 --out DIR
  pedeval tune DATA --tracker pedreftrack --measure continuation --require limits.yaml --out DIR

It writes DIR/tuned.yaml, which `pedeval run --trackers` and tracker_node load. After an
interruption, or with more --trials, the same command goes on with a built-in tracker's search.
"""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.trackers.registry import BUILT_IN
from tracker_eval_ros.api.inputs import named_files, read_for, reading_options
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude, plain_console, progress_bar
from tracker_eval_ros.cli.main import NOT_PASSED
from tracker_eval_ros.jobs.workers import Workers
from tracker_eval_ros.protocol.measures import find_measure
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.report.page import write_report
from tracker_eval_ros.run_folder.folder import check_destination
from tracker_eval_ros.run_folder.layout import TUNED_FILE
from tracker_eval_ros.runners.choices import READING, THRESHOLD, parse_choices
from tracker_eval_ros.runners.outside_node import OUTSIDE_NODE
from tracker_eval_ros.scores.limits import read_requirements
from tracker_eval_ros.studies.search_space import find_ranges
from tracker_eval_ros.studies.trials import Goal
from tracker_eval_ros.studies.tuning import STUDY, TuneOptions, Tuning, can_resume


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser, "DIR")
    meaning = "any that `pedeval run` takes; a file.yaml gives the values to start from"
    parser.add_argument("--tracker", metavar="NAME", required=True, help=meaning)
    for option, form, meaning in (
        ("--set", "NAME=VALUE", "fix a parameter; may be repeated"),
        ("--range", "NAME=LOW:HIGH", "search this range, not the declared one; may be repeated"),
    ):
        parser.add_argument(option, metavar=form, action="append", default=[], help=meaning)
    meaning = "limits to keep, as `pedeval check` reads them"
    parser.add_argument("--require", metavar="FILE", type=Path, help=meaning)
    shared.add_declared(parser, TuneOptions, "the search")
    shared.add_data(parser)
    shared.add_workers(parser)
    shared.add_protocol(parser)


def _plan(arguments: Namespace) -> Tuning:
    options = shared.declared(arguments, TuneOptions)
    choices = parse_choices([arguments.tracker], arguments.set)
    if choices[0].source == OUTSIDE_NODE:
        raise InputError("--tracker takes a tracker that runs in process, with declared parameters")
    fixed = [each.partition("=")[0].rpartition(".")[2].strip() for each in arguments.set]
    limits = read_requirements(arguments.require).limits if arguments.require else []
    given = shared.given(arguments, ReadOptions)
    reading = reading_options(arguments.data, given, choices).values()
    defaults = ReadOptions().values()
    changed = {name: reading[name] for name in READING if reading[name] != defaults[name]}
    if changed.get("detector_config"):  # a node is seldom started in this folder
        changed["detector_config"] = os.path.abspath(os.path.expanduser(changed["detector_config"]))
    start = replace(choices[0], reading=changed)
    return Tuning(
        arguments.out,
        start,
        find_ranges(start, fixed, arguments.range),
        Goal(find_measure(options.measure), limits),
        options,
        shared.declared(arguments, ProtocolSettings),
        shared.declared(arguments, ReadOptions).seed,
        arguments.overwrite,
        named_files(arguments.data, given, choices),
    )


def main(arguments: Namespace) -> int:
    tuning, out = _plan(arguments), arguments.out
    check_destination(out, arguments.overwrite or can_resume(out), *tuning.inputs)
    try:
        with (
            Workers(arguments.jobs, arguments.scheduler) as workers,
            progress_bar(timing=True) as progress,
        ):
            progress("reading", 0, 0)
            given = shared.given(arguments, ReadOptions)
            lowest = tuning.ranges[THRESHOLD].low if THRESHOLD in tuning.ranges else 1.0
            recording, min_score = read_for(
                arguments.data, given, [tuning.start], tuning.settings.match, lowest
            )
            run = tuning.carry_out(recording, min_score, workers, progress)
            progress("report", 0, 0)
            write_report([run], run.report_path)
    except KeyboardInterrupt:
        if can_resume(out) and tuning.start.source in BUILT_IN:
            plain_console(True).print("The trials are kept: to go on, repeat without --overwrite.")
        raise
    status = conclude(run)
    if not (out / TUNED_FILE).exists():
        return NOT_PASSED
    plain_console().print(f"Parameters: {out / TUNED_FILE}")
    kept = all(each["passed"] for each in (run.study(STUDY) or {})["held_out_limits"])
    return status if kept else NOT_PASSED
