"""The command in surroundings that are not the developer's."""

import os
import subprocess

from scenes import PEDEVAL, pedeval, small_recording
from tracker_eval_ros.data.writing import PARTIAL
from tracker_eval_ros.run_folder.folder import Run


def test_the_first_screen_of_the_help_has_what_most_runs_need():
    text = subprocess.check_output([*PEDEVAL, "run", "--help"], text=True)
    assert text.startswith("usage: pedeval run DATA --out RUN [options]\n")
    first = text.partition("reading DATA:")[0]
    assert len(first.splitlines()) < 35
    assert all(f"\n  --{name}" in first for name in ("trackers", "detection-topic", "ros"))


def test_a_terminal_without_unicode_still_gets_its_text():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"m\\xb2" in subprocess.check_output([*PEDEVAL, "trackers"], env=environment)


def test_a_folder_name_that_is_not_utf8_is_one_line(data, tmp_path, capsys):
    latin = data.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    assert pedeval("run", latin, "--trackers", "cbmot", "--out", tmp_path / "run") == 2
    assert "caf\\udce9' is not UTF-8" in capsys.readouterr().err
    assert pedeval("run", latin.rename(data), "--trackers", "cbmot", "--out", tmp_path / "run") == 0


def test_a_run_that_ended_before_its_first_tracker_never_counts_as_complete(tmp_path, capsys):
    with Run.create(tmp_path, small_recording(), "in-process"):
        pass
    assert pedeval("report", tmp_path) == 2
    assert "incomplete" in capsys.readouterr().err
    assert not Run.open(tmp_path).manifest.complete


def test_a_folder_where_even_the_first_write_failed_can_be_used_again(data, tmp_path):
    (out := tmp_path / "run").mkdir()
    (out / f"{PARTIAL}run.json").touch()  # as a full disk leaves it
    assert pedeval("run", data, "--trackers", "cbmot", "--no-report", "--out", out) == 0
