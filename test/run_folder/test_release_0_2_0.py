"""Every kind of run and bag that release 0.2.0 wrote opens, whole. Never write these files anew.

The archive holds what its commands made of two simulated crowds, less the nodes' logs.
"""

import json
import shutil
from pathlib import Path

import pytest

import tracker_eval_ros as library
from scenes import metrics, pedeval
from tracker_eval_ros.data.digest import sequence_digest
from tracker_eval_ros.run_folder.folder import Run

ARCHIVE = Path(__file__).parent / "format_1/release_0_2_0.tar.xz"
# Each run, and a section that its report must have.
SECTIONS = {
    "labelled": "tests",
    "unlabelled": "accuracy",
    "paced": "delivered",
    "live": "runtime",
    "stress": "stress",
    "ramp": "summary",
    "tuned": "tuning",
}
WITH_TRACKS = [name for name in SECTIONS if name != "ramp"]


@pytest.fixture
def written(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, tmp_path / "written")
    monkeypatch.chdir(tmp_path / "written")  # from where the runs name their data
    return tmp_path / "written"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "report.html")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def lost(before, after, place=""):
    """The stored values that are gone or changed. One that was unknown may be filled in."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [each for k in before for each in lost(before[k], after.get(k), f"{place}.{k}")]
    if isinstance(before, list) and isinstance(after, list) and len(before) <= len(after):
        return [each for pair in zip(before, after, strict=False) for each in lost(*pair, place)]
    return [] if before is None or before == after else [place]


@pytest.mark.parametrize("name", SECTIONS)
def test_a_run_gets_a_report_and_loses_nothing(written, name):
    folder = written / name
    before = contents(folder)
    assert pedeval("report", folder, "--figures") == 0
    assert f'id="{SECTIONS[name]}"' in (folder / "report.html").read_text()
    after = contents(folder)
    for path, content in before.items():
        if path.suffix == ".json":
            assert not lost(json.loads(content), json.loads(after[path])), path
        else:
            assert after[path] == content, path


@pytest.mark.parametrize("name", WITH_TRACKS)
def test_its_tracks_and_its_input_can_be_used(written, name, tmp_path):
    run = library.open_run(written / name)
    manifest = Run.open(written / name).manifest
    assert manifest.versions["tracker_eval_ros"] == "0.2.0"
    for tracker in manifest.trackers:
        assert run.tracks(tracker).num_rows > 50
    for form in ("csv", "jrdb", "mcap"):
        assert pedeval("export", run.path, "--format", form, "--out", tmp_path / form) == 0
    again = library.evaluate(run.path, ["cbmot"])
    frames = [entry.frames for entry in Run.open(again.path).manifest.sequences]
    assert frames == [entry.frames for entry in manifest.sequences]


@pytest.mark.parametrize("name", ["labelled", "paced", "stress", "tuned"])
def test_scoring_it_anew_gives_its_stored_figures(written, name):
    folder = written / name
    stored = {each.stem: metrics(folder, each.stem) for each in folder.glob("metrics/*")}
    assert pedeval("report", folder, "--rescore") == 0
    for tracker, before in stored.items():
        measures = {key: value for key, value in before["measures"].items() if value is not None}
        after = metrics(folder, tracker)["measures"]
        assert {key: after[key] for key in measures} == pytest.approx(measures, abs=1e-9)


@pytest.mark.parametrize("name", ["bags", "mcap_bags"])
def test_its_bags_give_the_input_of_its_run(written, name):
    digests = [entry.digest for entry in Run.open(written / "labelled").manifest.sequences]
    assert list(map(sequence_digest, library.load(written / name).sequences)) == digests


def test_an_old_run_is_the_baseline_of_a_new_one_with_its_tuned_file(written, tmp_path):
    trackers = f"pedreftrack,tuned={written / 'tuned/tuned.yaml'}"
    assert pedeval("run", written / "bags", "--trackers", trackers, "--out", tmp_path / "new") == 0
    limits = tmp_path / "limits.yaml"
    limits.write_text("{trackers: [pedreftrack], limits: {hota: {max_regression: 0%}}}")
    baseline = ("--baseline", written / "labelled")
    assert pedeval("check", tmp_path / "new", "--require", limits, *baseline) == 0
    assert pedeval("compare", written / "labelled", tmp_path / "new") == 0
