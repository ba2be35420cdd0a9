"""Write a run's tracks for other programs.

csv: DIR/<tracker>/<sequence>.csv, in the world frame. jrdb: DIR/<tracker>/<sequence>.txt, the JRDB
toolkit's text, in the sensor frame. jrdb-submission: DIR/<tracker>.zip, for JRDB's leaderboard.
mcap: DIR/<sequence>.mcap, with markers that Foxglove or rviz plays beside the run's bag.

  pedeval export RUN --format csv --out DIR
  pedeval export RUN --format mcap --around SEQUENCE:FRAME --out DIR
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ped_tracker_ros.errors import InputError, unknown
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.main import DONE, NOT_PASSED
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.outputs import OutputFolder
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.data.writing import file_name
from tracker_eval_ros.recordings.exporting import (
    write_csv_tracks,
    write_jrdb_submission,
    write_jrdb_tracks,
)
from tracker_eval_ros.recordings.jrdb_index import TEST_FRAMES, check_one_split, index_name
from tracker_eval_ros.run_folder.folder import Run

DEFAULT_MARGIN_S = 3.0
LONGEST_MARGIN_S = 3600.0
# Each file by its name in DIR, with the function that writes it to a path.
Files: TypeAlias = dict[str, Callable[[Path], None]]


def _unfinished(run: Run) -> str:
    trackers = run.manifest.trackers
    return ", ".join(name for name, entry in trackers.items() if entry.status != "complete")


def _track_files(
    ending: str, write: Callable[[Path, BoxTable, Sequence], None], run: Run, arguments: Namespace
) -> Files:
    by_index = arguments.jrdb_index

    def write_one(tracker: str, name: str, path: Path) -> None:
        sequence = run.sequence(name)
        write(path, run.tracks(tracker, sequence), sequence)

    if by_index:
        check_one_split(run.sequence_names, whole=False)
    files: Files = {}
    for name in run.sequence_names:
        stem = index_name(name) if by_index else file_name(name)
        for tracker in run.manifest.trackers:
            files[f"{file_name(tracker)}/{stem}{ending}"] = partial(write_one, tracker, name)
    return files


def _submissions(run: Run, _: Namespace) -> Files:
    def write_one(tracker: str, path: Path) -> None:
        sequences = map(run.sequence, run.sequence_names)
        write_jrdb_submission(path, ((run.tracks(tracker, each), each) for each in sequences))

    check_one_split(run.sequence_names, whole=True)
    if unfinished := _unfinished(run):
        raise InputError(f"{run.path}: {unfinished} did not run to the end, so tracks are missing")
    for entry in run.manifest.sequences:
        if entry.frames != (frames := TEST_FRAMES.get(entry.name, entry.frames)):
            kept = "; the last are left out" if entry.frames > frames else "; the rest are empty"
            print(f"Note: {entry.name} has {entry.frames} frames, the benchmark {frames}{kept}")
    return {f"{file_name(each)}.zip": partial(write_one, each) for each in run.manifest.trackers}


def _place(run: Run, text: str) -> tuple[str, int]:
    """The sequence and the frame that `--around` names."""
    name, _, frame = text.rpartition(":")
    if not (name and frame.isdecimal() and len(frame) < 10):
        raise InputError(f"--around takes SEQUENCE:FRAME, as the report's player shows it: {text}")
    counts = {entry.name: entry.frames for entry in run.manifest.sequences}
    if name not in counts:
        raise unknown("sequence", name, counts)
    if int(frame) >= counts[name]:
        raise InputError(f"{name} has {counts[name]} frames, so it has no frame {frame}")
    return name, int(frame)


def _mcap_files(run: Run, arguments: Namespace) -> Files:
    # The other formats need neither the report nor rosbags, which are slow to load.
    from tracker_eval_ros.report.mcap_export.writing import Cut, write_mcap

    def write_one(name: str, cut: Cut | None, path: Path) -> None:
        for note in write_mcap(path, run, name, cut, arguments.bag):
            print(f"Note: {note}")

    if arguments.around is None:
        shared.refuse(arguments, ["margin_s", "topics"], "needs --around")
        names = (entry.name for entry in run.manifest.sequences if entry.frames)
        return {f"{file_name(name)}.mcap": partial(write_one, name, None) for name in names}
    name, frame = _place(run, arguments.around)
    margin_s = DEFAULT_MARGIN_S if arguments.margin_s is None else arguments.margin_s
    if not 0 < margin_s <= LONGEST_MARGIN_S:
        raise InputError(f"--margin-s must be above 0 and at most {LONGEST_MARGIN_S:g}: {margin_s}")
    topics = [each.strip() for each in (arguments.topics or "").split(",") if each.strip()]
    cut = Cut(frame, margin_s, topics)
    return {f"{file_name(name)}-{frame}.mcap": partial(write_one, name, cut)}


def _scored_files(run: Run) -> list[Path]:
    """The track files that the run was made from, which hold more than it kept of them."""
    if run.manifest.mode != "scored":
        return []
    sources = [Path(entry.source) for entry in run.manifest.trackers.values()]
    return [*sources, *(each for source in sources for each in source.glob("*"))]


FORMATS: dict[str, Callable[[Run, Namespace], Files]] = {
    "csv": partial(_track_files, ".csv", write_csv_tracks),
    "jrdb": partial(_track_files, ".txt", write_jrdb_tracks),
    "jrdb-submission": _submissions,
    "mcap": _mcap_files,
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("run", metavar="RUN", type=Path)
    parser.add_argument("--format", choices=FORMATS, default="csv", help="default: csv")
    meaning = "name JRDB's sequences 0000, 0001, … as its benchmark does"
    parser.add_argument("--jrdb-index", action="store_true", help=meaning)
    meaning = "mcap: write only the time around this frame, with the bag's own topics"
    parser.add_argument("--around", metavar="SEQUENCE:FRAME", help=meaning)
    meaning = f"mcap: seconds before and after that frame (default: {DEFAULT_MARGIN_S:g})"
    parser.add_argument("--margin-s", metavar="N", type=float, help=meaning)
    meaning = "mcap: the bag's topics to cut, beside its TF, separated by commas (default: all)"
    parser.add_argument("--topics", metavar="A,B", help=meaning)
    meaning = "mcap: the bag or folder of bags, if it is not where the run read it"
    parser.add_argument("--bag", metavar="PATH", type=Path, help=meaning)
    shared.add_output(parser, "DIR")


def main(arguments: Namespace) -> int:
    """Raises InputError, before it writes anything, if the run or DIR is unfit."""
    run = Run.open(arguments.run)
    if arguments.format != "mcap":
        shared.refuse(arguments, ["around", "margin_s", "topics", "bag"], "needs --format mcap")
    files = FORMATS[arguments.format](run, arguments)
    folder = OutputFolder(arguments.out)
    folder.check([arguments.out / name for name in files], arguments.overwrite, _scored_files(run))
    for name, write in files.items():
        with folder.writing(arguments.out / name) as path:
            write(path)
    print(f"Wrote {len(files)} file{'s' * (len(files) != 1)} to {arguments.out}")
    if unfinished := _unfinished(run):
        print(f"These did not run to the end, so their tracks are partial: {unfinished}")
    return NOT_PASSED if unfinished else DONE
