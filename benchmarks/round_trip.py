"""Detections in to tracks out through nodes, as a raw client in a private domain sees it."""

import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import rclpy
from nav_msgs.msg import Odometry

from detector_messages import Template, at_load, odometry
from ped_tracker_ros.children import Child
from ped_tracker_ros.messages.definitions import installed_class
from ped_tracker_ros.messages.detections import encode_detections
from ped_tracker_ros.messages.message_types import DETECTION_3D
from ped_tracker_ros.ros.subscriptions import Subscription, Waiter, qos
from tracker_eval_ros.replay.domain import PrivateDomain
from tracker_eval_ros.replay.stages import NODE_MODULES

HERE = Path(__file__).parent
# Between a pose and its frame, so that each frame finds the node asleep, as on a robot.
PAUSE_S = 0.01
WARM_UP = 30  # frames
TIME_LIMIT_S = 300


class Node(NamedTuple):
    """A command, the type of each topic that it takes, and the type that it gives."""

    command: list
    takes: tuple = (DETECTION_3D,)
    gives: str = DETECTION_3D


class Timing(NamedTuple):
    ready_s: float
    seconds: np.ndarray  # of each frame
    resident_bytes: int


def topics(count):
    return ["detections", *(f"detections_{index}" for index in range(1, count))]


def tracker_node(*takes, tracker="pedreftrack", python=sys.executable):
    takes = takes or (DETECTION_3D,)
    values = [f"tracker:={tracker}", "label:=tracker"]
    values += [f"detection_topic:={','.join(topics(len(takes)))}"] * (len(takes) > 1)
    options = [word for value in values for word in ("-p", value)]
    return Node([python, "-m", NODE_MODULES["tracker_node"], "--ros-args", *options], takes)


def object_node():
    return Node([sys.executable, str(HERE / "object_node.py")])


def echo_node(kind, manner="spin"):
    package, _, name = kind.split("/")
    return Node([sys.executable, str(HERE / "echo_node.py"), package, name, manner], (kind,), kind)


class _Client:
    """Of one node, which has a namespace to itself."""

    def __init__(self, stack, client, domain, node, space, load):
        self._odometry = client.create_publisher(Odometry, f"{space}/odom", qos())
        self._inputs = [
            (
                client.create_publisher(installed_class(kind), f"{space}/{topic}", qos()),
                None if kind == DETECTION_3D else Template(kind, load),
            )
            for topic, kind in zip(topics(len(node.takes)), node.takes, strict=True)
        ]
        self._tracks = Subscription(client, installed_class(node.gives), f"{space}/tracker/tracks")
        self._waiter = Waiter(client, [self._tracks])
        self._log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "log")
        self._started = time.monotonic()
        command = [*node.command, "--ros-args", "-r", f"__ns:={space}"]
        self._child = Child(command, domain.environment(), self._log)
        stack.callback(self._child.stop)
        self._ready_s = self._wait_until(lambda: "ready" in self._log.read_text())
        self._wait_until(lambda: all(each.get_subscription_count() for each, _ in self._inputs))
        self._wait_until(self._tracks.publishers)
        self._seconds = []

    def _check_time(self):
        if time.monotonic() > self._started + TIME_LIMIT_S:
            raise SystemExit(self._log.read_text())

    def _wait_until(self, condition):
        while not condition():
            self._check_time()
            time.sleep(0.005)
        return time.monotonic() - self._started

    def play(self, stamp, pose, boxes):
        whole = encode_detections(stamp, "base_link", boxes, boxes[:, 7])
        messages = [each.encode(stamp, boxes) if each else whole for _, each in self._inputs]
        self._odometry.publish(pose)
        time.sleep(PAUSE_S)
        start = time.perf_counter()
        for (publisher, _), message in zip(self._inputs, messages, strict=True):
            publisher.publish(message)
        while not list(self._tracks):
            self._check_time()
            self._waiter.wait(1.0)
        self._seconds.append(time.perf_counter() - start)
        time.sleep(PAUSE_S / 5)  # for what the node does after the tracks

    def timing(self):
        resident = psutil.Process(self._child.process.pid).memory_info().rss
        return Timing(self._ready_s, np.array(self._seconds[WARM_UP:]), resident)


def round_trips(nodes, sequence, load):
    """The timing of each node. They take turns frame by frame, so all meet the same machine."""
    with ExitStack() as stack:
        domain = stack.enter_context(closing(PrivateDomain()))
        os.environ.update(domain.variables())
        context = rclpy.Context()
        context.init(args=[], domain_id=domain.number)
        stack.callback(context.shutdown)
        client = rclpy.create_node("client", context=context)
        stack.callback(client.destroy_node)
        clients = [
            _Client(stack, client, domain, node, f"/robot_{index}", load)
            for index, node in enumerate(nodes)
        ]
        time.sleep(1.0)
        for frame, stamp in enumerate(sequence.stamps.tolist()):
            boxes = at_load(sequence.detections.boxes[sequence.detections.rows(frame)], load)
            for each in random.sample(clients, len(clients)):  # each follows every other
                each.play(stamp, odometry(sequence, frame), boxes)
        return [each.timing() for each in clients]
