"""The monitor among real nodes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ped_tracker_ros.children import Child
from tracker_eval_ros.cli.main import main
from tracker_eval_ros.live.status import ERROR, OK, WARN
from tracker_eval_ros.run_folder.folder import Run

pytestmark = pytest.mark.ros
# Wide, so that a busy machine is not taken for a slow tracker.
LENIENT = {"window_s": 2.0, "latency_budget_ms": 400.0, "max_age_ms": 1000.0}


class Diagnostics:
    def __init__(self, bench):
        from diagnostic_msgs.msg import DiagnosticArray

        self.bench, self.heard = bench, bench.listen(DiagnosticArray, "/diagnostics")

    def latest(self):
        statuses = self.heard[-1].status if self.heard else []
        return {each.name.partition(": ")[2]: each for each in statuses}

    def until(self, name, level, words=""):
        """Wait for a new message in which the check is at this level."""

        def reached():
            status = self.latest().get(name)
            return status is not None and status.level[0] == level and words in status.message

        self.heard.clear()
        self.bench.until(reached, 60)

    def until_healthy(self):
        def healthy():
            latest = self.latest()
            answered = latest and "p99" in latest["pedreftrack: latency"].message
            return answered and all(each.level[0] == OK for each in latest.values())

        self.heard.clear()
        self.bench.until(healthy, 60)


def start_robot(bench):
    command = [sys.executable, str(Path(__file__).with_name("robot.py"))]
    bench.children.append(Child(command, bench.domain.environment(), bench.folder / "robot.log"))
    return bench.children[-1]


def send(child, number):
    os.killpg(child.process.pid, number)


def pedeval(bench, *words):
    command = [sys.executable, "-m", "tracker_eval_ros", *map(str, words)]
    environment = {**bench.domain.environment(), "COLUMNS": "120"}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_a_stall_and_a_restart_of_each_node(bench, tmp_path, jetson):
    from live.robot import PEOPLE, person_at

    out, diagnostics = tmp_path / "live", Diagnostics(bench)
    robot, tracker = start_robot(bench), bench.start("tracker_node")
    watch = {"out": out, "trackers": "pedreftrack,theirs=pedreftrack/tracks", **LENIENT}
    monitor = bench.start("evaluator_node", **watch)
    diagnostics.until_healthy()
    viewer = pedeval(bench, "monitor", "--seconds", 1)
    assert diagnostics.latest()["theirs: output"].message == f"{PEOPLE} tracks"
    assert diagnostics.latest()["board: state"].message == "61 °C, 1510 MHz, 7.5 W"
    shown = viewer.communicate(timeout=60)[0]
    assert "from /evaluator_node" in shown
    assert "p95" in shown

    send(tracker, signal.SIGSTOP)
    diagnostics.until("pedreftrack: output", ERROR, "no answer")
    assert diagnostics.latest()["input: freshness"].level[0] == OK
    diagnostics.until("theirs: deadline", ERROR)
    send(tracker, signal.SIGCONT)
    diagnostics.until("pedreftrack: output", OK)
    assert diagnostics.latest()["pedreftrack: deadline"].level[0] >= WARN
    diagnostics.until_healthy()

    send(tracker, signal.SIGKILL)
    diagnostics.until("pedreftrack: output", ERROR)
    tracker = bench.start("tracker_node")
    diagnostics.until("pedreftrack: output", OK)

    send(robot, signal.SIGKILL)
    diagnostics.until("input: freshness", ERROR, "no frame")
    start_robot(bench)
    diagnostics.until("pedreftrack: output", OK)

    bench.until(lambda: Run.open(out).steps("pedreftrack", "part-000001")["dropped"].any())
    send(monitor, signal.SIGKILL)
    monitor.process.wait()
    before = len(Run.open(out).sequence("part-000001"))
    monitor = bench.start("evaluator_node", **watch)
    bench.wait(0.3)
    diagnostics.until_healthy()
    bench.until(lambda: len(Run.open(out).sequence_names) == 2)
    monitor.stop(60)
    assert tracker.process.poll() is None

    run = Run.open(out)
    first = run.sequence("part-000001")
    assert run.manifest.sequences[0].frames == len(first) == before > 30
    assert (run.manifest.mode, run.manifest.complete) == ("live", True)
    assert run.manifest.fps == pytest.approx(15, rel=0.15)
    assert run.manifest.trackers["pedreftrack"].parameters["fps"] == 15
    world = first.detections.transformed(first.poses).boxes[:, :3]
    truth = [person_at(index, t / 1e9) for t in first.stamps for index in range(PEOPLE)]
    np.testing.assert_allclose(world, truth, atol=1e-5)
    tracks = run.tracks("pedreftrack", first)
    frame = int(np.flatnonzero(tracks.counts == PEOPLE)[5])
    apart = tracks.boxes[tracks.rows(frame), None, :2] - world[first.detections.rows(frame), :2]
    assert np.linalg.norm(apart, axis=2).min(axis=1).max() < 0.3
    ours, theirs = (run.metrics(label).runtime for label in ("pedreftrack", "theirs"))
    assert ours.dropped_frames > 0
    assert (ours.budget.top_load, theirs.step_ms) == (PEOPLE, None)
    steps = run.steps("pedreftrack", "part-000001")
    timed = steps[~steps["dropped"] & (steps["wall_ns"] > 0)]
    assert len(timed) > 30
    assert (timed["wall_ns"] < timed["latency_ns"]).all()
    assert "Energy per frame" in (out / "report.html").read_text()
    again = ["run", str(out), "--trackers", "cbmot", "--no-report", "--out", str(tmp_path / "b")]
    assert main(again) == 0


def test_it_says_why_topics_are_silent_and_outlives_a_full_disk(bench, tmp_path):
    from rclpy.qos import qos_profile_sensor_data
    from vision_msgs.msg import Detection3DArray

    diagnostics = Diagnostics(bench)
    boxes = bench.node.create_publisher(Detection3DArray, "boxes", qos_profile_sensor_data)
    bench.listen(Detection3DArray, "boxes")  # reliable, so it hears nothing
    options = ["--trackers", "absent", "--detection-topic", "boxes"]
    monitor = pedeval(bench, "monitor", *options, "--out", tmp_path / "o", "--min-free-mb", 1e9)
    try:
        diagnostics.until("input: qos", WARN, "bench cannot hear /boxes")
        diagnostics.until("input: freshness", ERROR, "/boxes has a publisher, but is silent")
        message = Detection3DArray()
        message.header.frame_id = "lidar"

        def publish():
            message.header.stamp = bench.node.get_clock().now().to_msg()
            boxes.publish(message)

        bench.node.create_timer(0.05, publish)
        diagnostics.until("absent: output", ERROR, "nothing publishes /absent/tracks")
        diagnostics.until("input: pose", ERROR, "no odometry or TF links 'lidar'")
        assert diagnostics.latest()["recording: disk"].message.startswith("stopped: under")
    finally:
        monitor.terminate()
        shown = monitor.communicate(timeout=60)[0]
    assert monitor.returncode == 1
    assert "nothing publishes /absent/tracks; there are boxes on /boxes" in shown
    assert not (tmp_path / "o").exists()


def test_a_track_of_another_node_coasts_with_no_detection_near():
    from tracker_eval_ros.ros.live.tracker_watch import count_undetected

    tracks = np.array([[0.0, 0.0], [0.3, 0.0], [5.0, 5.0], [np.nan, np.inf]])
    assert count_undetected(tracks, np.array([[0.0, 0.3], [5.0, 5.6]])) == 2
    assert count_undetected(tracks, np.empty((0, 8))) == 4


def test_a_tilde_in_out_is_the_home_folder_in_a_replay_too(bench, data, tmp_path):
    (tmp_path / "taken").touch()
    out = f"~/{os.path.relpath(tmp_path / 'taken', os.path.expanduser('~'))}"
    assert "taken: is a file" in bench.run("evaluator_node", data=data, out=out).stderr
