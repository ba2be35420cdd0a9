"""Infer labels from a recording's detections, and write a page for checking some frames by eye.

  pedeval label DATA --out labelling
  pedeval run DATA --labels confirmed.csv --out RUN

It writes DIR/labels/<sequence>.csv, which are model-labelled, and DIR/review.html. Correct and
confirm the frames on that page, and save them as confirmed.csv. With that file, a run gives true
scores with their intervals.
"""

from argparse import ArgumentParser, Namespace

from tracker_eval_ros.api.inputs import named_files, read_for
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import plain_console, progress_bar
from tracker_eval_ros.cli.main import DONE
from tracker_eval_ros.data.outputs import OutputFolder
from tracker_eval_ros.data.writing import file_name
from tracker_eval_ros.protocol.settings import DISTANCE, ProtocolSettings
from tracker_eval_ros.recordings.hindsight.files import write_labels
from tracker_eval_ros.recordings.hindsight.recording import Labeller
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.review.page import ReviewOptions, review_page


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser, "DIR")
    shared.add_declared(parser, ReviewOptions, "the review page")
    shared.add_data(parser)


def main(arguments: Namespace) -> int:
    given = shared.given(arguments, ReadOptions)
    options = shared.declared(arguments, ReviewOptions)
    folder = OutputFolder(arguments.out)
    page = arguments.out / "review.html"
    folder.check([page], arguments.overwrite)
    with progress_bar() as progress:
        progress("reading", 0, 0)
        recording, _ = read_for(arguments.data, given, [], DISTANCE)
        sequences = recording.sequences
        paths = [arguments.out / "labels" / f"{file_name(each.name)}.csv" for each in sequences]
        folder.check(paths, arguments.overwrite, named_files(arguments.data, given))
        labeller = Labeller(recording.fps)
        labels = []
        for done, sequence in enumerate(sequences):
            progress("inferring labels", done, len(sequences))
            labels.append(labeller.label(sequence))
        notes = list(recording.notes)
        if objection := labeller.objection(ProtocolSettings()):
            notes.append(f"these labels cannot rank trackers: {objection}")
        progress("writing", 0, 0)
        text = review_page(recording, labels, options, notes)
        for sequence, table, path in zip(sequences, labels, paths, strict=True):
            with folder.writing(path) as partial:
                write_labels(partial, table.transformed(sequence.poses))
        folder.write(page, text)
    console = plain_console()
    for note in notes:
        console.print(f"note: {note}")
    console.print(f"Model-labelled boxes: {arguments.out / 'labels'}")
    console.print(f"For true scores, open this page and confirm its frames: {page}")
    return DONE
