"""Score tracks that were made elsewhere.

PATH is a folder with one <sequence>.csv (frame,id,x,y,z,l,w,h,yaw,score; world frame) or
<sequence>.txt (JRDB or KITTI text) for each sequence, one such file, or a bag (BAG:/topic). With
--match distance, a CSV file needs only frame,id,x,y.

  pedeval score DATA --tracks mine=out/mine theirs=out/theirs --out RUN
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tracker_eval_ros.api.functions import score
from tracker_eval_ros.cli import arguments as shared
from tracker_eval_ros.cli.display import conclude, progress_bar
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.importing import ImportOptions
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.runners.choices import check_labels


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    meaning = "each tracker's label, and where its tracks are"
    parser.add_argument(
        "--tracks", metavar="NAME=PATH", nargs="+", action="extend", required=True, help=meaning
    )
    shared.add_declared(parser, ImportOptions, "reading the tracks")
    shared.add_data(parser)
    shared.add_workers(parser)
    shared.add_protocol(parser)
    shared.add_no_report(parser)


def _named(item: str) -> tuple[str, Path]:
    name, equals, path = item.partition("=")
    return (name, Path(path).expanduser()) if equals else (Path(item).resolve().stem, Path(item))


def main(arguments: Namespace) -> int:
    sources = [_named(item) for item in arguments.tracks]
    check_labels(name for name, _ in sources)
    with progress_bar() as progress:
        run = score(
            arguments.data,
            dict(sources),
            out=arguments.out,
            overwrite=arguments.overwrite,
            report=not arguments.no_report,
            jobs=arguments.jobs,
            scheduler=arguments.scheduler,
            progress=progress,
            **shared.given(arguments, ReadOptions, ProtocolSettings, ImportOptions),
        )
    return conclude(run.folder)
