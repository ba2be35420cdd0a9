"""The report: one HTML file that opens offline."""

import io
from pathlib import Path

from rich.console import Console

from tracker_eval_ros.report.terminal import print_summary
from tracker_eval_ros.runs.folder import Run


def write_report(runs: list[Run], path: Path) -> None:
    console = Console(file=io.StringIO(), record=True, markup=False, width=120)
    for run in runs:
        print_summary(run, console)
    path.write_text(console.export_html(), encoding="utf-8")
