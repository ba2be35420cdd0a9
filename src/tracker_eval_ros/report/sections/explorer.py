"""The failure explorer: every failed event in a list, and the worst as clips."""

from typing import Any

import numpy as np

from ped_tracker_ros.core.arrays import Ints
from tracker_eval_ros.protocol.outcomes import CAUSES, TESTS
from tracker_eval_ros.report.clips import VIEW_M, make_clips
from tracker_eval_ros.report.events import Failures, choose_clips, find_failures
from tracker_eval_ros.report.model import Report, Section, Widget, plural
from tracker_eval_ros.report.packing import pack, stamp_columns
from tracker_eval_ros.report.sections.tests import WORDINGS

MAX_LISTED = 100_000
BYTES_PER_CLIP = 30_000  # on average; in a dense crowd, fewer clips fit


def _clips(report: Report, failures: Failures) -> dict[int, Any]:
    chosen = choose_clips(failures, report.clips)
    clips = dict(make_clips(report, failures, chosen))
    sizes = np.cumsum([len(clips[index]["data"]) for index in chosen.tolist()])
    fitting = np.count_nonzero(sizes <= report.clips * BYTES_PER_CLIP)
    return {index: clips[index] for index in chosen[: max(fitting, 1)].tolist()}


def _packed_events(failures: Failures, rows: Ints) -> dict[str, Any]:
    events = failures.events[rows]
    delays = np.maximum(failures.failed_frames[rows] - events["first_frame"][:, None], -1)
    return pack(
        {
            **{n: events[n].astype(np.int32) for n in ("sequence", "first_frame", "last_frame")},
            **{n: events[n].astype(np.float32) for n in ("difficulty", "range", "seconds")},
            **stamp_columns(events["stamp"]),
            "test": events["test"].astype(np.uint8),
            "person": events["person"],
            "causes": failures.causes[rows].astype(np.uint8),
            "delays": delays.astype(np.int16 if delays.max() < 2**15 else np.int32),
        }
    )


def build(report: Report) -> Section | None:
    if not report.scored:
        return None
    failures = find_failures(report)
    total = len(failures.events)
    if not total:
        return Section("failures", "Failures", "No tracker failed any event.")
    clips = _clips(report, failures)
    rows = np.union1d(np.arange(min(total, MAX_LISTED)), np.array(list(clips), np.int64))
    data = {
        "tests": [{"key": test, "title": WORDINGS[test].title} for test in TESTS],
        "causes": CAUSES,
        "sequences": report.run.sequence_names,
        "trackers": [{"name": r.name, "colour": report.style(r).colour} for r in report.scored],
        "fps": report.run.manifest.label_fps,
        "view": VIEW_M,
        "events": _packed_events(failures, rows),
        "clips": {int(np.searchsorted(rows, index)): clip for index, clip in clips.items()},
    }
    listed = f" The worst {len(rows):,} are listed and counted here." if len(rows) < total else ""
    lead = (
        f"At least one tracker failed in {plural(total, 'event')}.{listed} "
        "The worst come first: those that are long and near the robot."
    )
    if len(clips) < total:
        lead += (
            f" To keep this file small, it has {plural(len(clips), 'clip')}: the worst for each "
            "test, tracker, cause and sequence. “pedeval report --clips N” embeds more."
        )
    return Section("failures", "Failures", lead, [Widget("explorer.html", {"data": data})])
