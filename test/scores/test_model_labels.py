"""Every command on a recording without labels, and with a few confirmed frames."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tracker_eval_ros as library
from ped_tracker_ros.trackers.registry import tracker_type
from scenes import metrics, pedeval, small_recording
from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder
from tracker_eval_ros.run_folder.folder import Run

RECORDING = small_recording(150)
TRACKERS = ("--trackers", "pedreftrack,narrow=cbmot", "--set", "narrow.gate_m=0.08")
OTHERS = {
    name: each.default
    for name, each in tracker_type("cbmot").parameter_type.declarations().items()
    if each.tune and name != "gate_m"
}


def write_unlabelled(recording, folder):
    sequences = [each.without_labels() for each in recording.sequences]
    write_jrdb_folder(replace(recording, sequences=sequences), folder)
    return folder


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return write_unlabelled(RECORDING, tmp_path_factory.mktemp("unlabelled"))


@pytest.fixture(scope="module")
def run(unlabelled, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert pedeval("run", unlabelled, *TRACKERS, "--out", out) == 0
    return out


def estimates(folder, tracker="pedreftrack"):
    return json.loads((folder / f"estimates/{tracker}.json").read_text())


def check(run, tmp_path, limits, *words):
    (tmp_path / "limits.yaml").write_text(f"trackers: [pedreftrack]\nlimits: {limits}")
    return pedeval("check", run, "--require", tmp_path / "limits.yaml", *words)


def write_confirmed(path, frames, source="confirmed"):
    lines = ["sequence,frame,id,x,y,z,l,w,h,yaw,source"]
    for sequence in RECORDING.sequences:
        labels = sequence.labels.transformed(sequence.poses)
        for row in np.flatnonzero(np.isin(labels.frames, frames)):
            values = [sequence.name, labels.frames[row], labels.ids[row], *labels.boxes[row, :7]]
            lines.append(",".join(map(str, [*values, source])))
    path.write_text("\n".join(lines))
    return path


def test_estimates_rank_the_trackers_and_stay_out_of_the_metrics(run):
    assert estimates(run)["measures"]["hota"] > estimates(run, "narrow")["measures"]["hota"] + 0.1
    assert estimates(run)["model_labelled"]
    assert list(estimates(run)["measures"]) == list(metrics(run)["measures"])
    assert estimates(run)["measures"]["detector_recall"] is None
    assert metrics(run)["measures"]["hota"] is None
    assert metrics(run)["measures"]["p99"] > 0
    assert "combined" not in metrics(run)
    assert not library.load(run).has_labels


def test_every_output_says_model_labelled_and_shows_no_absolute_score(run, capsys):
    hota = f"{100 * estimates(run)['measures']['hota']:.1f}"
    assert pedeval("report", run) == 0
    summary = capsys.readouterr().out
    assert "pedreftrack ranks first on model labels." in summary
    assert pedeval("compare", run, "--measures", "hota,continuity") == 0
    for text in (summary, capsys.readouterr().out, repr(library.open_run(run))):
        assert "model-labelled" in text
        assert hota not in text
    page = (run / "report.html").read_text()
    assert "Model-labelled" in page
    assert 'id="explorer"' in page or 'id="failures"' in page
    table = library.open_run(run).measures("hota", "p99").to_pydict()
    assert table["model_labelled"] == [True, False] * 2


def test_no_absolute_limit_passes_on_model_labels(run, tmp_path, capsys):
    assert check(run, tmp_path, "{hota: {min: 1%}}") == 1
    assert "model labels give no true value" in capsys.readouterr().out
    assert check(run, tmp_path, "{hota: {max_regression: 1%}}", "--baseline", run) == 0
    assert check(run, tmp_path, "{p99: {max: 100000}}") == 0


def test_two_detectors_are_not_compared_on_their_own_labels(unlabelled, run, tmp_path, capsys):
    words = ("--min-score", 0.7, "--no-report", "--out", tmp_path / "other")
    assert pedeval("run", unlabelled, *TRACKERS, *words) == 0
    assert pedeval("compare", run, tmp_path / "other") == 2
    assert "the same true labels" in capsys.readouterr().err


def test_tracks_from_elsewhere_get_the_same_estimates(unlabelled, run):
    tracks = library.open_run(run).tracks("pedreftrack")
    scored = library.score(unlabelled, {"mine": tracks})
    assert scored.model_labelled
    assert scored.measure("mine", "hota") == pytest.approx(estimates(run)["measures"]["hota"])


def test_a_label_region_confines_model_labels_too(unlabelled, run):
    ahead = library.evaluate(unlabelled, "pedreftrack", label_region="0,-50 50,-50 50,50 0,50")
    counts = [
        each["combined"]["counts"]["gt_boxes"] for each in (estimates(ahead.path), estimates(run))
    ]
    assert 0 < counts[0] < counts[1]


def test_a_recording_that_is_too_short_is_not_ranked(tmp_path, capsys):
    short = write_unlabelled(small_recording(30), tmp_path / "short")
    assert pedeval("run", short, *TRACKERS, "--out", tmp_path / "run") == 0
    assert "cannot rank trackers: it is too short" in " ".join(capsys.readouterr().out.split())
    assert not (tmp_path / "run/estimates").exists()


def test_tuning_needs_no_labels_but_takes_no_absolute_limit(unlabelled, tmp_path, capsys):
    words = ("--tracker", "cbmot", "--trials", 9, "--jobs", 1, "--out", tmp_path / "out")
    (tmp_path / "limits.yaml").write_text("limits: {hota: {min: 1%}}")
    assert pedeval("tune", unlabelled, *words, "--require", tmp_path / "limits.yaml") == 2
    assert "no true value" in capsys.readouterr().err
    for span, kept in (("gate_m=0.55:0.65", True), ("gate_m=0.05:1", False)):
        start = "0.6" if kept else "0.08"
        (tmp_path / "start.yaml").write_text(f"tracker: cbmot\ngate_m: {start}")
        fixed = [f"--set={name}={value}" for name, value in OTHERS.items()]
        more = ("--tracker", tmp_path / "start.yaml", "--range", span, *fixed, "--overwrite")
        assert pedeval("tune", unlabelled, *words, *more) == 0
        assert "model labels" in capsys.readouterr().out
        text = (tmp_path / "out/tuned.yaml").read_text()
        assert "against model-labelled boxes" in text
        assert (f"gate_m: {start} " in text) == kept


def test_our_own_label_files_never_pass_as_true(unlabelled, run, tmp_path):
    assert pedeval("label", unlabelled, "--out", tmp_path / "labels") == 0
    lines = (tmp_path / "labels/labels/hall.csv").read_text().splitlines()
    assert len(lines) - 1 == len(Run.open(run).sequence("hall").labels)
    assert all(line.endswith(",model-labelled") for line in lines[1:])
    assert not library.load(unlabelled, labels=tmp_path / "labels").has_labels
    lines[1] = lines[1].replace("model-labelled", "confirmed")
    (tmp_path / "labels/labels/hall.csv").write_text("\n".join(lines))
    with pytest.raises(library.InputError, match=r"hall\.csv: line 3: .*confirm all or none"):
        library.load(unlabelled, labels=tmp_path / "labels")
    assert pedeval("label", unlabelled, "--out", tmp_path / "labels", "--overwrite") == 2


@pytest.mark.parametrize("source", ["confirmed", "another tool"])
def test_thirty_true_frames_give_true_scores(unlabelled, tmp_path, source):
    path = write_confirmed(tmp_path / "confirmed.csv", np.arange(5, 150, 10), source)
    run = library.evaluate(unlabelled, "pedreftrack", labels=path)
    truth = library.evaluate(RECORDING, "pedreftrack").measure("pedreftrack", "hota")
    hota, recovery = run.measures("hota", "initialisation").to_pylist()
    assert hota["low"] < truth < hota["high"] < hota["low"] + 0.15
    uncorrected = estimates(run.path)["corrected"]["hota"]["uncorrected"]
    assert abs(hota["value"] - truth) < abs(uncorrected - truth) / 2
    assert (hota["model_labelled"], recovery["model_labelled"]) == (False, True)
    assert check(run.path, tmp_path, f"{{hota: {{min: {hota['low'] - 0.001}}}}}") == 0
    assert check(run.path, tmp_path, f"{{hota: {{min: {hota['low'] + 0.001}}}}}") == 1


def test_a_few_confirmed_frames_are_too_few_to_correct(unlabelled, tmp_path):
    run = library.evaluate(unlabelled, "cbmot", labels=write_confirmed(tmp_path / "a.csv", [3, 90]))
    assert "4 confirmed frames are too few" in run.notes[1]
    assert "corrected" not in estimates(run.path, "cbmot")


def test_confirmed_frames_compare_two_detectors_on_what_they_correct(unlabelled, tmp_path, capsys):
    confirmed = write_confirmed(tmp_path / "confirmed.csv", np.arange(5, 150, 10))
    for name, least in (("old", 0.5), ("new", 0.75)):
        options = ("--trackers", "pedreftrack", "--min-score", least, "--out", tmp_path / name)
        assert pedeval("run", unlabelled, "--labels", confirmed, *options) == 0
    capsys.readouterr()
    assert pedeval("compare", tmp_path / "old", tmp_path / "new", "--json") == 0
    found = json.loads(capsys.readouterr().out)[0]["measures"]
    assert found.keys() == {"hota", "success", "fps", "p99", "max_load"}
    assert found["success"]["verdict"].startswith("worse")
    limits = "{success: {max_regression: 1%}}"
    assert check(tmp_path / "new", tmp_path, limits, "--baseline", tmp_path / "old") == 1
    assert check(tmp_path / "old", tmp_path, limits, "--baseline", tmp_path / "new") == 0
    limits = "{idf1: {max_regression: 50%}}"
    assert check(tmp_path / "old", tmp_path, limits, "--baseline", tmp_path / "new") == 1
    assert "not comparable" in capsys.readouterr().out


def test_a_run_with_the_withholding_study_of_0_2_0_opens_and_keeps_it(tmp_path):
    written = Path(__file__).parents[1] / "run_folder/format_1/unlabelled"
    shutil.copytree(written, tmp_path / "run")
    run = library.open_run(tmp_path / "run")
    assert run.measure("cbmot", "hota") > 0.5
    assert run.measure("cbmot", "p99") == metrics(written, "cbmot")["measures"]["p99"]
    study = "studies/label_free.json"
    assert (run.path / study).read_bytes() == (written / study).read_bytes()
