"""A ROS 1 bag shaped like JRDB's, joined with the JSON."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bag_writing import (
    assert_same_sequence,
    jrdb_tape,
    small_crowd,
    some_frames,
    write_jrdb_download,
)
from ped_tracker_ros.errors import InputError
from scenes import metrics, pedeval
from tracker_eval_ros.data.digest import sequence_digest
from tracker_eval_ros.recordings.importing import ImportOptions, import_tracks
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.recordings.options import ReadOptions


@pytest.fixture
def recording():
    """With unevenly spaced frames."""
    (walk,) = small_crowd().sequences
    jitter = np.random.default_rng(0).integers(-15_000, 15_000, len(walk)) * 1000
    return replace(small_crowd(), sequences=[replace(walk, stamps=walk.stamps + jitter)])


@pytest.mark.parametrize("data", [".", "rosbags", "rosbags/walk.bag"])
@pytest.mark.parametrize("static", [True, False])
def test_the_join_gives_the_label_frames_poses(tmp_path, recording, data, static):
    joined = load_recording(write_jrdb_download(recording, tmp_path, static=static) / data)
    assert_same_sequence(*joined.sequences, *recording.sequences)
    assert sequence_digest(*joined.sequences) == sequence_digest(*recording.sequences)
    assert any("no TF for base_chassis_link" in note for note in joined.notes) != static


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's I/O counters")
def test_the_lidar_is_not_read(tmp_path, recording):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    write_jrdb_download(recording, tmp_path, scan_bytes=500_000)
    load_recording(tmp_path)
    before = bytes_read()
    load_recording(tmp_path)
    assert bytes_read() - before < 0.1 * (tmp_path / "rosbags/walk.bag").stat().st_size


def test_the_bags_may_lie_elsewhere(tmp_path, recording):
    root = write_jrdb_download(recording, tmp_path / "train")
    bags = (root / "rosbags").rename(tmp_path / "bags")
    with pytest.raises(InputError, match=r"nor rosbags/walk\.bag"):
        load_recording(root)
    with pytest.raises(InputError, match="for a JRDB bag give the folder"):
        load_recording(bags)
    for data, options in (
        (root, {"odometry": bags}),
        (bags, {"detections": root / "detections_3d"}),
    ):
        joined = load_recording(data, ReadOptions(**options))
        assert sequence_digest(*joined.sequences) == sequence_digest(*recording.sequences)


def test_scans_are_never_counted_in_place_of_the_frame_times(tmp_path, recording):
    shutil.rmtree(write_jrdb_download(recording, tmp_path) / "timestamps")
    with pytest.raises(InputError, match=r"no timestamps/walk/frames_pc\.json"):
        load_recording(tmp_path)


def test_first_frames_without_a_pose_cannot_shift_a_track_file(tmp_path, recording):
    root, (walk,) = write_jrdb_download(recording, tmp_path), recording.sequences
    tape = jrdb_tape(walk)
    late = walk.stamps[2]
    tape.entries = [each for each in tape.entries if each[0] != "tf" or each[1] > late]
    (root / "rosbags/walk.bag").unlink()
    tape.write(root / "rosbags/walk.bag")
    joined = load_recording(root)
    assert_same_sequence(*joined.sequences, some_frames(walk, range(2, 40)))
    (tmp_path / "walk.csv").write_text("frame,id,x,y\n")
    with pytest.raises(InputError, match="frame numbers would not match"):
        import_tracks(tmp_path / "walk.csv", joined, ImportOptions())

    run, text = tmp_path / "run", tmp_path / "out/cbmot/walk.txt"
    assert pedeval("run", root, "--trackers", "cbmot", "--out", run) == 0
    assert pedeval("export", run, "--format", "jrdb", "--out", tmp_path / "out") == 0
    lines = text.read_text().splitlines()
    assert {int(line.split()[0]) for line in lines} == set(range(2, 40))
    text.write_text("\n".join([f"0 {lines[0].partition(' ')[2]}", *lines]))
    for data in (root, run):
        assert pedeval("score", data, "--tracks", f"cbmot={text}", "--out", tmp_path / "s") == 0
        scored = metrics(tmp_path / "s", "cbmot")["combined"]
        assert scored["counts"] == metrics(run, "cbmot")["combined"]["counts"]
        assert scored["clear"] == pytest.approx(metrics(run, "cbmot")["combined"]["clear"], 1e-4)
        shutil.rmtree(tmp_path / "s")


def test_labels_without_detections_say_why_those_are_needed(tmp_path, recording):
    shutil.rmtree(write_jrdb_download(recording, tmp_path) / "detections_3d")
    with pytest.raises(InputError, match="they are needed even to score tracks"):
        load_recording(tmp_path)
