"""What must hold on every middleware: times of arrival, and large messages."""

import os
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from ped_tracker_ros.ros import middleware
from ped_tracker_ros.ros.middleware import FAST_DDS_SETTINGS, SenderClock

MS = 1_000_000
START = 1_700_000_000_000 * MS


def errors_ms(offsets_ms, delays_ms):
    """Of messages at 10 Hz, read after these delays, from a clock that lags by these offsets."""
    clock = SenderClock(START)
    errors = []
    for index, (offset, delay) in enumerate(zip(offsets_ms, delays_ms, strict=True)):
        sent = START + index * 100 * MS
        seen = sent + round(delay * MS)
        (local,) = clock.local_times([sent - offset * MS], [seen], seen)
        errors.append((local - sent) / MS)
    return errors


def test_on_one_host_a_message_counts_from_its_sending_however_late_it_is_read():
    assert errors_ms([0] * 4, [90, 0.3, 50, 0.4]) == [0] * 4


@pytest.mark.parametrize("offset_ms", [-3_600_000, -40, 40, 3_600_000])
def test_another_hosts_clock_adds_no_error_beyond_the_least_delay(offset_ms):
    errors = errors_ms([offset_ms] * 5, [0.5, 0.3, 90, 20, 0.4])
    assert errors[1:] == [0.3] * 4


@pytest.mark.parametrize("step_ms", [-5000, 5000])
def test_a_clock_that_is_set_moves_no_message_beyond_its_reading(step_ms):
    errors = errors_ms([0] * 3 + [step_ms] * 40, [0.5] * 42 + [60])
    assert 0 <= np.min(errors) <= np.max(errors) <= 0.5


@pytest.mark.ros
@pytest.mark.parametrize("has_arrival_times", [True, False])
def test_a_message_that_is_read_late_did_not_arrive_late(bench, monkeypatch, has_arrival_times):
    from std_msgs.msg import String

    from ped_tracker_ros.ros import subscriptions

    if not has_arrival_times:
        monkeypatch.setattr(subscriptions, "gives_arrival_times", lambda: False)
    subscription = subscriptions.Subscription(bench.node, String, "late")
    publisher = bench.node.create_publisher(String, "late", 1)
    bench.until(publisher.get_subscription_count)
    before_ns = time.monotonic_ns()
    publisher.publish(String())
    subscriptions.Waiter(bench.node, [subscription]).wait(60)
    arrived_by_ns = time.monotonic_ns()
    time.sleep(0.3)
    (arrival,) = subscription
    assert before_ns - MS <= arrival.at_ns <= arrived_by_ns + MS


@pytest.fixture
def no_profile(monkeypatch, tmp_path):
    for name in FAST_DDS_SETTINGS:
        monkeypatch.setenv(name, "")  # so that what the test sets is undone too
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("own", [*FAST_DDS_SETTINGS, "DEFAULT_FASTRTPS_PROFILES.xml"])
def test_a_users_own_profile_is_left_alone(no_profile, monkeypatch, tmp_path, own):
    if own.endswith(".xml"):
        (tmp_path / own).touch()
    else:
        monkeypatch.setenv(own, "theirs")
    before = dict(os.environ)
    middleware.allow_large_messages()
    assert dict(os.environ) == before


SENDER = """
from std_msgs.msg import String
from ped_tracker_ros.ros.node_process import run_node

def send(process):
    publisher = process.node.create_publisher(String, "large", 1)
    while not publisher.get_subscription_count():
        process.serve(0.01)
    print(flush=True)
    for line in iter(input, "end"):
        publisher.publish(String(data="x" * int(line)))
        print(flush=True)

run_node("sender", send)
"""
RECEIVER = """
import rclpy
from std_msgs.msg import String

rclpy.init()
node = rclpy.create_node("receiver")
profile = rclpy.qos.qos_profile_sensor_data
node.create_subscription(String, "large", lambda m: print(len(m.data), flush=True), profile)
rclpy.spin(node)
"""


@pytest.mark.ros
@pytest.mark.timeout(100)
def test_a_node_with_no_set_up_gets_a_large_message_to_a_busy_reader(bench, no_profile):
    """The reader is best effort and is paused, so what does not fit in transit is lost."""
    if not middleware.gives_arrival_times():
        pytest.skip("this limit is Fast DDS's")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    sender = subprocess.Popen([sys.executable, "-c", SENDER], **options)
    receiver = subprocess.Popen([sys.executable, "-c", RECEIVER], **options)

    def send(size):
        sender.stdin.write(b"%d\n" % size)
        sender.stdout.readline()

    try:
        sender.stdout.readline()
        while not select.select([receiver.stdout], [], [], 0.1)[0]:
            send(1)
        receiver.send_signal(signal.SIGSTOP)
        os.waitpid(receiver.pid, os.WUNTRACED)
        send(1_500_000)  # 3,000 boxes
        receiver.send_signal(signal.SIGCONT)
        send(2)
        assert 1_500_000 in map(int, iter(receiver.stdout.readline, b"2\n"))
    finally:
        for process in (sender, receiver):
            process.kill()
            process.communicate()


HANGS_AT_SHUTDOWN = """
import ctypes
from ped_tracker_ros.ros import node_process

def spoil(process):
    process.node.destroy_node = lambda: ctypes.PyDLL(None).sleep(100)  # keeps Python's lock

node_process.SHUTDOWN_S = 0.2
node_process.run_node("stuck", spoil)
"""


@pytest.mark.ros
def test_a_node_exits_although_the_middleware_hangs_at_shutdown(bench):
    command = [sys.executable, "-c", HANGS_AT_SHUTDOWN]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    assert "Timeout" in done.stderr


@pytest.mark.ros
def test_a_reader_that_no_node_claims_is_no_qos_mismatch(bench, monkeypatch):
    import rclpy
    from std_msgs.msg import String

    from tracker_eval_ros.ros.graph import qos_mismatch

    deaf = rclpy.create_node("deaf", context=bench.node.context)
    deaf.create_subscription(String, "/words", lambda _: None, 10)
    bench.node.create_publisher(String, "/words", rclpy.qos.qos_profile_sensor_data)
    bench.until(lambda: qos_mismatch(bench.node, "/words").startswith("deaf cannot hear"), 30)
    # A race in discovery leaves such an entry behind, and cannot be brought about at will.
    (reader,) = bench.node.get_subscriptions_info_by_topic("/words")
    deaf.destroy_node()
    reader.node_name = "_NODE_NAME_UNKNOWN_"
    monkeypatch.setattr(bench.node, "get_subscriptions_info_by_topic", lambda _: [reader])
    assert qos_mismatch(bench.node, "/words") == ""
