"""The page and its files, for every kind of run."""

import csv
import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from scenes import metrics, pedeval, small_recording
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.protocol.measures import MEASURES
from tracker_eval_ros.recordings.simulator import Crowd, simulate
from tracker_eval_ros.report.events import LATE
from tracker_eval_ros.report.page import build_parts
from tracker_eval_ros.report.tables import as_csv
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.run_folder.manifest import Failure
from tracker_eval_ros.runners.choices import parse_choices
from tracker_eval_ros.runners.in_process import run_in_process


def words(path):
    page = re.sub(r"<(script|style)\b.*?</\1>", "", path.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"</?b>", "", page)).split())


def report(run, status=0):
    run.save()
    assert pedeval("report", run.path, "--clips", 3) == status
    return words(run.path / "report.html")


def sections(*runs):
    return {section.key: section for section in build_parts(list(runs), 0)[0].sections}


def tracked(path, recording, trackers=("pedreftrack", "cbmot")):
    with Run.create(path, recording, "in-process") as run:
        run_in_process(run, parse_choices(trackers))
    return run


def test_the_first_screen_shows_the_metrics_files_figures(finished):
    table, text = sections(finished)["summary"].tables[0], words(finished.path / "report.html")
    row = next(row for row in table.rows if row.cells[0].text == "pedreftrack")
    cells = {column.title: cell for column, cell in zip(table.columns, row.cells, strict=True)}
    saved = metrics(finished.path)
    gaps = saved["combined"]["gap_continuation"]
    assert cells["HOTA"].value == pytest.approx(100 * saved["combined"]["hota"]["HOTA"])
    assert cells["HOTA"].interval[0] < cells["HOTA"].value < cells["HOTA"].interval[1]
    assert cells["Continuation at 1.0 s"].value == 100 * (
        gaps["success"][14] / gaps["eligible"][14]
    )
    assert cells["Continuation at 1.0 s"].thin == (gaps["eligible"][14] < 100)
    assert cells["p99 latency"].value == saved["runtime"]["step_ms"]["p99"]
    assert "<h1>pedreftrack has the best overall" in text  # and not the one that reads the labels
    assert table.rows[-1].cells[0].note == "built-in, a reference: reads the labels"
    assert "Simulated data" in text
    assert "a verdict needs 6 sequences or more" in text


def test_measures_agree_with_the_protocols_own_figures(finished):
    saved = metrics(finished.path)
    combined = saved["combined"]
    known = {**combined["hota"], **combined["clear"], **combined["identity"]}
    for name in ("HOTA", "DetA", "AssA", "DetRe", "DetPr", "MOTA", "IDF1"):
        assert saved["measures"][name.lower()] == pytest.approx(known[name])


def test_the_papers_figures_and_the_tables_are_written_as_files(finished, tmp_path):
    assert pedeval("report", finished.path, "--figures", "--clips", 0, "--out", tmp_path) == 0
    figures = sorted((tmp_path / "figures").glob("*.pdf"))
    numbers = {path.name.split("_")[0] for path in figures}
    assert numbers >= {f"fig{n}" for n in ("1", "3b", "4a", "4b", "5a", "5b", "5c", "5d", "6")}
    for path in figures:
        assert path.read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(path.with_suffix(".svg")).getroot().tag.endswith("svg")
    with (tmp_path / "tables/summary.csv").open() as file:
        rows = {row["Tracker"]: row for row in csv.DictReader(file)}
    assert set(rows) == {"pedreftrack", "<script>", "'=_a&$x^$\\</script>"}
    hota = metrics(finished.path)["combined"]["hota"]["HOTA"]
    assert float(rows["pedreftrack"]["HOTA (%)"]) == pytest.approx(100 * hota)
    latex = (tmp_path / "tables/summary.tex").read_text()
    assert r"=\_a\&\$x\textasciicircum{}\$\textbackslash{}\textless{}/script" in latex
    assert f"\\textbf{{{100 * hota:.1f}}}" in latex
    for name in ("summary", "aggregates", "hota_by_sequence", "planner", "success"):
        for ending in ("csv", "tex"):
            assert "matched by 3D IoU" in (tmp_path / f"tables/{name}.{ending}").read_text()


def test_the_failures_are_those_of_the_runs_files_and_the_late_starts(finished):
    part = build_parts([finished])[0].report
    for column, result in enumerate(part.scored):
        rows = np.concatenate([finished.outcomes(result.label, n) for n in finished.sequence_names])
        rows["cause"][(rows["test"] == 3) & (rows["frames"] > 6)] = LATE
        own = zip(part.failures.events["test"], part.failures.causes[:, column], strict=True)
        failed = sorted(each for each in own if each[1])
        assert failed == sorted(map(tuple, rows[rows["cause"] > 0][["test", "cause"]].tolist()))
    events = part.failures.events[part.failures.worst_first]
    assert (np.diff((events["last_frame"] - events["first_frame"]) / events["range"]) <= 0).all()


def test_an_error_rests_on_the_labels_that_were_tracked(finished):
    chart = next(c for c in sections(finished)["planner"].charts if c.key == "drift_by_range")
    for series in chart.series:
        tracked = finished.metrics(series.name).combined.profile.by_range.success
        assert list(chart.samples(series).values()) == tracked
        assert all(0 < n <= own for n, own in zip(chart.counts.n, tracked, strict=True) if own)


def test_model_labelled_scores_say_so_and_do_not_judge_the_detector(copied):
    for entry in copied.manifest.sequences:
        entry.has_labels = False
    text = report(copied)
    assert "ranks first on model labels" in text
    assert "The detector found" not in text
    found = sections(Run.open(copied.path))
    for key in ("summary", "tests", "accuracy", "planner", "success", "data"):
        assert all(chart.model_labelled for chart in found[key].charts)
        assert all("model-labelled" in as_csv(table) for table in found[key].tables)
    for table in found["accuracy"].tables:
        assert max(cell.value for row in table.rows for cell in row.cells[1:]) == 0


def test_a_stress_page_opens_with_the_fall_in_seconds_and_metres(tmp_path):
    Run.create(tmp_path / "data", small_recording(), "in-process").close()
    options = ["--sequences", "hall", "--trackers", "cbmot", "--no-report"]
    assert pedeval("stress", tmp_path / "data", *options, "--out", tmp_path / "run") == 0
    run = Run.open(tmp_path / "run")
    found = sections(run)
    conditions = run.study("stress")["conditions"]
    names = ["clean", *(f"combined-{level}" for level in (1, 2, 3))]
    saved = [100 * conditions[n]["trackers"]["cbmot"]["combined"]["hota"]["HOTA"] for n in names]
    headline = found["summary"].lead
    assert headline.startswith("With dropouts of up to 2 s and position errors of about 0.1 m")
    assert headline.endswith(f"from {saved[0]:.1f}% to {saved[-1]:.1f}%")
    chart = next(each for each in found["stress"].charts if each.title == "HOTA under both")
    assert chart.series[0].y == pytest.approx(saved)


def test_a_tuning_page_gives_the_cost_beside_the_gain(tmp_path):
    recording = simulate({"hall": Crowd(people=40, frames=400)})
    run = tracked(tmp_path / "run", recording, ["cbmot", "tuned=pedreftrack"])
    trials = [{"value": 0.5, "broken": [], "failure": "", "parameters": {}}]
    study = {"measure": "continuation", "start": "cbmot", "best": 0, "trials": trials}
    run.write_study("tuning", study | {"held_out_limits": [], "ranges": {}, "tuned_on": ["x"]})
    text = report(run)
    assert re.search(r"<h1>Tuning helped cbmot: [^<]*; it costs in [^<]*ghosts at a time", text)
    before, after = (MEASURES["ghost_load"].value(run.metrics(n)) for n in ("cbmot", "tuned"))
    assert f"ghosts at a time goes from {before:.2f} to {after:.2f}" in text


def test_a_killed_run_is_scored_first_and_unfinished_trackers_are_not_ranked(copied):
    first, second, _ = copied.manifest.trackers.values()
    first.status, first.failure = "failed", Failure("<b>oops", "hall", 7)
    second.status = "incomplete"
    copied.table_path("steps", "<script>", "yard").unlink()
    text = report(copied, status=1)
    assert "Failed, and not ranked: hall, frame 7: <b>oops" in text
    assert "Incomplete, and not ranked: it was interrupted" in text
    assert {series.name for series in sections(copied)["tests"].charts[0].series} == {
        list(copied.manifest.trackers)[2]
    }


def test_a_run_in_which_nothing_finished_still_has_a_page(copied):
    for entry in copied.manifest.trackers.values():
        entry.status = "incomplete"
    assert "No tracker ran to the end" in report(copied, status=1)


def test_lost_events_are_not_taken_for_successes(copied, capsys):
    report(copied)
    for label in copied.manifest.trackers:
        copied.table_path("events", label, "yard").write_bytes(b"")
    assert pedeval("report", copied.path) == 2
    assert "--rescore" in capsys.readouterr().err
    assert pedeval("report", copied.path, "--rescore", "--clips", 0) == 0


def test_a_run_that_is_being_written_is_left_alone(copied, capsys):
    with copied:
        copied.lock()
        assert pedeval("report", copied.path) == 2
    assert "another run is writing" in capsys.readouterr().err


def test_timings_taken_under_load_are_not_shown(copied):
    for entry in copied.manifest.trackers.values():
        entry.timed_alone = False
    copied.manifest.notes = ["a note", "b", "the third note"]
    text = report(copied)
    assert "have no timings" in text
    assert "the third note" in text
    assert "p99" not in text


def test_an_outside_node_is_timed_end_to_end_and_told_apart(copied, retime):
    copied.manifest.trackers["<script>"].implementation = "outside node"
    retime(copied, "<script>", wall_ns=-1, cpu_ns=-1, latency_ns=150e6)
    text = report(copied)
    assert "outside node, end to end" in text
    assert "built-in, step alone" in text
    assert "<script> misses the 100 ms budget" in text


def test_a_run_too_short_for_model_labels_gets_a_runtime_report(tmp_path):
    recording = small_recording(45)
    unlabelled = [replace(sequence, labels=None) for sequence in recording.sequences]
    run = tracked(tmp_path / "run", replace(recording, sequences=unlabelled))
    run.manifest.mode = "live"
    text = report(run)
    assert "without labels" in text
    assert "Rate against load" in text
    assert "Gap continuation" not in text
    (table,) = sections(Run.open(run.path))["summary"].tables
    assert not any(cell.best for row in table.rows for cell in row.cells)


def test_labels_on_every_third_frame_keep_the_recordings_frame_numbers(tmp_path):
    recording, labelled = small_recording(150), np.arange(150) % 3 == 0
    sequences = [
        replace(each, labels=each.labels.where(labelled[each.labels.frames]), labelled=labelled)
        for each in recording.sequences
    ]
    run = tracked(tmp_path / "run", replace(recording, sequences=sequences, label_fps=5.0))
    report(run)
    failures = build_parts([run])[0].report.failures
    assert not (failures.events["first_frame"] % 3).any()
    assert not (failures.failed_frames[failures.causes > 0] % 3).any()
    assert MEASURES["velocity_error"].value(run.metrics("pedreftrack")) < 0.5


def test_one_sequence_gives_intervals_for_itself(tmp_path):
    run = tracked(tmp_path / "run", simulate({"hall": Crowd(people=20, frames=150)}))
    assert "for this one recording" in report(run)
    found = sections(run).values()
    rows = [row for section in found for table in section.tables for row in table.rows]
    assert any(cell.interval for row in rows for cell in row.cells)
    assert 'class="band"' not in (run.path / "report.html").read_text()


@pytest.mark.parametrize("empty", [False, True])
def test_a_recording_without_events_says_so(tmp_path, empty):
    recording = small_recording(frames=3)
    if empty:
        nothing = {"labels": BoxTable.empty(3), "detections": BoxTable.empty(3)}
        recording = replace(
            recording, sequences=[replace(s, **nothing) for s in recording.sequences]
        )
    text = report(tracked(tmp_path / "run", recording))
    assert "This recording has no such events" in text
    assert not re.search(r"\b(nan|None|inf)\b", text)


def test_runs_on_one_input_share_a_table_and_others_stand_apart(finished, copied, tmp_path, capsys):
    other = tracked(tmp_path / "other", small_recording())
    assert pedeval("report", finished.path, copied.path) == 2
    assert "add --out" in capsys.readouterr().err
    out = tmp_path / "all.html"
    assert (
        pedeval("report", finished.path, other.path, copied.path, "--clips", 2, "--out", out) == 0
    )
    assert "Runs on different inputs are not ranked together" in words(out)
    both = sections(finished, copied)
    names = [row.cells[0].text for row in both["summary"].tables[0].rows]
    assert {"pedreftrack (laptop)", "pedreftrack (jetson)"} < set(names)
    assert len(both["runtime"].charts[0].series) == 6
    assert len(both["tests"].charts[0].series) == 3  # the same tracks are drawn once
