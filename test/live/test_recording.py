import numpy as np
import pytest
from msgspec.structs import astuple
from scipy.spatial.transform import Rotation

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.interface.tracker import Tracks
from scenes import pedeval
from tracker_eval_ros.data.recording import Recording
from tracker_eval_ros.data.writing import write_json
from tracker_eval_ros.live import recording as module
from tracker_eval_ros.live.incidents import read_incidents
from tracker_eval_ros.live.parts import FrameInput, LiveFrame
from tracker_eval_ros.live.recording import Destination, DiskLimits, LiveRecording
from tracker_eval_ros.live.status import ERROR, OK, WARN, Status
from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.load import load_recording
from tracker_eval_ros.run_folder.columns import read_columns
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.run_folder.layout import REPORT_SIGNATURE
from tracker_eval_ros.run_folder.manifest import TrackerEntry
from tracker_eval_ros.runners.pairing import Pairing, Reply
from tracker_eval_ros.runners.tracking import world_views

PERIOD = 10**8
TRACKERS = {"t": TrackerEntry("cbmot")}


def people(number):
    boxes = np.tile([0.0, 0.0, 0.9, 0.6, 0.5, 1.7, 0.2, 0.9], (20, 1))
    boxes[:, 0], boxes[:, 1] = np.arange(20), number / 100
    return boxes


def frames(numbers, world="odom", period=PERIOD, **more):
    tilted = Rotation.from_euler("ZY", [1.0, 0.4]).as_quat()
    return [
        LiveFrame(
            number * period,
            FrameInput(world, np.array([number / 50, 2.0, 1.0, *tilted]), people(number), **more),
            {"t": (Tracks.of(range(20), people(number)), Reply(1, 2_000_001, 7, 6, None))},
        )
        for number in numbers
    ]


def start(path, min_score=0.5, **limits):
    destination = Destination(path, Recording("live", [], 5, 5, min_score), ProtocolSettings())
    return LiveRecording(destination, DiskLimits(min_free_mb=0, **limits))


def numbers(path):
    run = Run.open(path)
    return [(run.sequence(name).stamps // PERIOD).tolist() for name in run.sequence_names]


def test_boxes_are_stored_level_and_come_back_in_the_world(tmp_path):
    recording = start(tmp_path)
    recording.write(frames(range(5)), TRACKERS, [])
    recording.write(frames(range(5, 9)), TRACKERS, [])
    (sequence,) = (loaded := load_recording(tmp_path)).sequences  # while it is being written
    expected = np.concatenate([people(number) for number in range(9)])
    world = sequence.detections.transformed(sequence.poses).boxes
    np.testing.assert_allclose(world, expected, atol=1e-12)
    np.testing.assert_allclose(sequence.poses[0, 3:], [0, 0, np.sin(0.5), np.cos(0.5)])
    np.testing.assert_allclose(sequence.detections.boxes[:, 2], -0.1)
    with recording.close() as run:
        assert loaded.fps == run.manifest.fps == 10
        np.testing.assert_array_equal(run.tracks("t", sequence).boxes, expected)
        assert run.steps("t", sequence.name)[8].tolist() == (8, 20, 7, 6, 2_000_000, False)


@pytest.mark.parametrize(("growth", "match"), [(0.0, "distance"), (0.01, "iou")])
def test_boxes_without_a_measured_size_are_matched_by_distance(tmp_path, growth, match):
    recording = start(tmp_path)
    for frame in (written := frames(range(5))):
        frame.given.detections[:, 3] += growth * np.arange(20)
    recording.write(written, TRACKERS, [])
    recording.close().close()
    assert pedeval("report", tmp_path) == 0
    assert Run.open(tmp_path).settings.match == match


@pytest.mark.parametrize("unknown_first", [False, True])
def test_a_node_that_has_not_said_who_it_is_changes_nothing_known(tmp_path, unknown_first):
    known, unknown = TrackerEntry("cbmot", {"fps": 15}, "built-in"), TrackerEntry("t")
    for number, entry in enumerate([unknown, known] if unknown_first else [known, unknown]):
        recording = start(tmp_path)
        recording.write(frames([2 * number, 2 * number + 1]), {"t": entry}, [])
        recording.close().close()
    manifest = Run.open(tmp_path).manifest
    assert manifest.trackers["t"].parameters == {"fps": 15}
    assert not [note for note in manifest.notes if "its parameters changed" in note]


def test_the_oldest_parts_go_and_the_size_stays_bounded(tmp_path):
    recording, sizes = start(tmp_path, max_size_mb=1), []
    (mine := tmp_path / "recording/frames/part-000001.txt").parent.mkdir(parents=True)
    mine.write_text("mine")
    for first in range(0, 600, 5):
        recording.write(frames(range(first, first + 5)), TRACKERS, [])
        sizes.append(sum(path.stat().st_size for path in tmp_path.rglob("*.*")))
    recording.close().close()
    kept = [number for part in numbers(tmp_path) for number in part]
    assert kept == list(range(kept[0], 600))
    assert 0.8e6 < min(sizes[-20:]) <= max(sizes) <= 1e6
    assert len(list(tmp_path.glob("tracks/t/*"))) == len(numbers(tmp_path)) > 8
    run = Run.open(tmp_path)
    assert run.manifest.notes == [
        f"the oldest frames were deleted, all before {run.sequence_names[0]}, "
        "to stay within max_size_mb, which is 1"
    ]
    assert recording.status().message.endswith("the oldest frames were deleted")
    assert mine.read_text() == "mine"


def test_a_restart_with_a_smaller_bound_deletes_nothing(tmp_path):
    recording = start(tmp_path)
    recording.write(frames(range(400)), TRACKERS, [])
    recording.close().close()
    with pytest.raises(InputError, match="max_size_mb of 1 would delete the oldest at once"):
        start(tmp_path, max_size_mb=1)
    assert numbers(tmp_path) == [list(range(400))]


def test_a_killed_run_counts_the_frames_on_disk_and_has_no_old_report(tmp_path):
    ended = start(tmp_path)
    ended.write(frames(range(3)), TRACKERS, [])
    ended.close().close()
    (tmp_path / "report.html").write_text(REPORT_SIGNATURE)
    killed = start(tmp_path)
    for first in (10, 13, 16):
        killed.write(frames(range(first, first + 3), period=2 * PERIOD), TRACKERS, [])
    manifest = Run.open(tmp_path).manifest
    assert [entry.frames for entry in manifest.sequences] == [3, 9]
    assert manifest.fps == 5
    assert not (tmp_path / "report.html").exists()
    killed.close().close()


def test_a_restart_forgets_the_scores_and_does_not_count_their_size(tmp_path):
    ended = start(tmp_path, max_size_mb=1)
    for first in range(0, 240, 10):
        ended.write(frames(range(first, first + 10)), TRACKERS, [])
    with ended.close() as run:
        run.manifest.model_labelled = True
        for name in run.sequence_names:
            run.write_model_labels(name, run.input(name).detections)
        write_json(run.estimates_path("t"), {})
        run.save()
    kept = numbers(tmp_path)
    with start(tmp_path, max_size_mb=1).close() as run:
        assert not run.has_labels
    assert numbers(tmp_path) == kept
    assert not [*tmp_path.glob("estimates"), *tmp_path.glob("recording/model_labels")]


def test_a_restart_at_another_rate_can_be_run(tmp_path):
    for period in (PERIOD, 2 * PERIOD):
        recording = start(tmp_path / "live")
        recording.write(frames(range(20), period=period), TRACKERS, [])
        recording.close().close()
    newest = load_recording(tmp_path / "live")
    assert (newest.fps, [each.name for each in newest.sequences]) == (5, ["part-000002"])
    assert "--sequences part-000001" in newest.notes[0]
    options = ["--sequences", "part-000001", "--trackers", "cbmot", "--no-report"]
    assert pedeval("run", tmp_path / "live", *options, "--out", tmp_path / "r") == 0


def test_views_and_what_the_filters_dropped_are_kept(tmp_path):
    weak, car = people(500)[:2] * [1, 1, 1, 1, 1, 1, 1, 0.5], people(900)[:1]
    views = np.array([[1.0, 2.0, 1.0, 1.0, 2.0, np.nan], [0.5, 2.0, 1.0, -2.0, np.nan, 9.0]])
    recording = start(tmp_path)
    recording.write(frames([0, 1], views=views[:1], weak=weak), TRACKERS, [])
    recording.write(frames([2], views=views, dropped=car, dropped_classes=["car"]), TRACKERS, [])
    recording.close().close()
    run = Run.open(tmp_path)
    sequence = run.sequence("part-000001")
    assert sequence.detections.counts.tolist() == [20, 20, 20]
    assert run.steps("t", sequence.name)["load"].tolist() == [20, 20, 20]
    assert run.sequence(sequence.name, 0.4).detections.counts.tolist() == [22, 22, 20]
    seen = list(world_views(sequence))
    np.testing.assert_allclose(seen[1], views[:1], atol=1e-12)
    np.testing.assert_allclose(seen[2], views, atol=1e-12)
    dropped = read_columns(run.table_path("recording", "dropped", sequence.name))
    assert (dropped["frame"].tolist(), dropped["class"].tolist()) == ([2], ["car"])
    start(tmp_path, min_score=0.3).close().close()
    assert Run.open(tmp_path).sequence(sequence.name).detections.counts.tolist() == [22, 22, 20]


def test_each_time_a_check_leaves_ok_is_an_incident_at_its_frame(tmp_path):
    def say(recording, seconds, newest, level, message=""):
        statuses = [Status("t", "output", level, message), Status("input", "rate", OK, "")]
        recording.incidents.update(statuses, seconds * 10**9, newest * PERIOD)

    recording = start(tmp_path)
    say(recording, 1, 0, WARN, "waiting for its first answer")
    say(recording, 2, 0, ERROR, "before any frame")
    say(recording, 3, 1, OK)
    recording.write(frames([1, 2, 3]), TRACKERS, [])
    say(recording, 6, 7, WARN, "slow")
    say(recording, 7, 8, ERROR, "silent")
    say(recording, 8, 9, WARN, "slow again")
    say(recording, 9, 9, OK)
    recording.write(frames([4, 5]), TRACKERS, [])
    recording.write(frames([6, 7, 8, 9]), TRACKERS, [])
    say(recording, 10, 9, ERROR, "no frames")
    recording.write([], TRACKERS, [])
    recording.run.close()  # killed
    again = start(tmp_path)
    again.write(frames([20]), TRACKERS, [])
    say(again, 15, 20, OK)
    say(again, 20, 20, WARN, "a lasting warning")
    again.write(frames([21]), TRACKERS, [])
    say(again, 30, 21, ERROR, "hides no error")
    with again.close() as run:
        assert [astuple(each)[2:] for each in read_incidents(run)] == [
            (ERROR, "before any frame", 2 * 10**9, 3 * 10**9, "part-000001", 0, PERIOD),
            (ERROR, "silent", 6 * 10**9, 8 * 10**9, "part-000001", 6, 7 * PERIOD),
            (ERROR, "no frames", 10 * 10**9, None, "part-000001", 8, 9 * PERIOD),
            (WARN, "a lasting warning", 20 * 10**9, 30 * 10**9, "part-000002", 0, 20 * PERIOD),
            (ERROR, "hides no error", 30 * 10**9, None, "part-000002", 1, 21 * PERIOD),
        ]


def test_a_jump_back_or_another_world_frame_starts_a_part(tmp_path):
    recording = start(tmp_path)
    recording.write(frames([50, 51, 1, 2]), TRACKERS, [])
    recording.write(frames([3]) + frames([4], "map"), TRACKERS, [])
    recording.write(frames([0], "map"), TRACKERS, [])
    recording.close().close()
    assert numbers(tmp_path) == [[50, 51], [1, 2, 3], [4], [0]]


def test_a_restart_after_a_crash_adds_to_the_run(tmp_path):
    crashed = start(tmp_path)
    for first in (0, 3, 6):
        crashed.write(frames(range(first, first + 3)), TRACKERS, [])
    with pytest.raises(InputError, match="another run is writing"):
        start(tmp_path)
    crashed.run.close()
    cut = crashed.run.table_path("recording", "frames", "part-000001")
    cut.write_bytes(cut.read_bytes()[:-20])
    again = start(tmp_path)
    again.write(frames([20, 21]), {"t": TrackerEntry("ab3dmot")}, [])
    with again.close(["t", "mute"]) as run:
        assert [each.status for each in run.manifest.trackers.values()] == ["complete", "failed"]
        assert [entry.frames for entry in run.manifest.sequences] == [6, 2]
        assert "t or its parameters changed" in run.manifest.notes[0]
    assert numbers(tmp_path) == [[0, 1, 2, 3, 4, 5], [20, 21]]
    pedeval("report", tmp_path)
    assert Run.open(tmp_path).metrics("t").runtime.latency_ms.p50 == 2.0


def test_other_folders_are_left_alone(tmp_path, data):
    assert pedeval("run", data, "--trackers", "cbmot", "--no-report", "--out", tmp_path / "r") == 0
    for path, words in ((tmp_path / "r", "an earlier run"), (data, "other files")):
        with pytest.raises(InputError, match=words):
            start(path)


def test_a_full_disk_pauses_it_and_loses_nothing_written(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "RETRY_S", 0.0)
    recording = start(tmp_path)
    recording.write(frames([30, 31]), TRACKERS, [])
    full = recording.run.table_path("recording", "detections", "part-000002")
    full.symlink_to("/dev/full")
    for number in (0, 1):
        recording.write(frames([number]), TRACKERS, [])
        assert recording.status().level == ERROR
        assert "No space left" in recording.status().message
    full.unlink()
    recording.write(frames([2, 3]), TRACKERS, [])
    assert recording.status().level == OK
    with recording.close() as run:
        assert run.manifest.notes == ["the recording has a gap: No space left on device"]
    assert numbers(tmp_path) == [[30, 31], [2, 3]]


def test_a_frame_that_was_given_up_takes_no_answer():
    pairing = Pairing({100: 0, 200: 1}, has_extras=False)
    pairing.sent(0, 10)
    assert pairing.retire() == (None, Reply(10, -1, -1, -1, None))
    assert pairing.pair(100, 20) is None
    pairing.sent(1, 30)
    assert (pairing.pair(999, 25), pairing.pair(999, 35)) == (None, 1)
