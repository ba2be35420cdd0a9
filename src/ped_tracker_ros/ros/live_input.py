"""From a robot's topics to frames, the same for tracker_node and the monitor."""

import re
import time
from collections import Counter, defaultdict, deque
from itertools import zip_longest
from typing import NamedTuple

from ped_tracker_ros.messages import topics
from ped_tracker_ros.messages.joiner import MIN_JUDGED_BOXES, FrameJoiner
from ped_tracker_ros.messages.rules import is_unreadable
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.side_messages import ERROR, OK, WARN
from ped_tracker_ros.messages.wire import MalformedMessageError
from ped_tracker_ros.ros.discovery import ObjectSubscription
from ped_tracker_ros.ros.node_process import Every, NodeProcess
from ped_tracker_ros.ros.poses import PoseListener

CHOOSE_S = 2.0
DISCOVERY_NS = 3 * 10**9
WINDOW_NS = 5 * 10**9  # how far back the checks look


class Check(NamedTuple):
    """The state of one side of the input, at a level of diagnostic_msgs/DiagnosticStatus."""

    name: str
    level: int
    message: str


class _Totals(NamedTuple):
    at_ns: int
    jumps: int
    counts: list[Counter[str]]  # of each sensor


def _check(name: str, faults: list[str], otherwise: str) -> Check:
    """The rules name their remedies as options, which are parameters here."""
    text = "; ".join(filter(None, faults))
    message = re.sub(r"--([a-z-]+)", lambda option: option[1].replace("-", "_"), text or otherwise)
    return Check(name, ERROR if text else OK, message)


class LiveInput:
    """Detections go from `subscriptions` through `add` to `joiner`, which makes the frames."""

    def __init__(self, process: NodeProcess, settings: LiveSettings) -> None:
        self._settings = settings
        names = settings.detection_topics or [topics.DETECTIONS]
        self.subscriptions = [ObjectSubscription(process.node, name, settings) for name in names]
        self.topics = [each.topic for each in self.subscriptions]
        self.poses = PoseListener(process, settings, self.topics[0])
        self._choices = Every(CHOOSE_S)
        self.last_arrival_ns = 0
        self.is_blind = False  # as of the last `checks`: no sensor's boxes can be read
        self._newest_stamp_ns = 0
        self._start_joining()

    def _start_joining(self) -> None:
        self.joiner = FrameJoiner(self._settings, self.poses.tree, self.topics)
        self._totals = deque([_Totals(time.monotonic_ns(), 0, [])])
        self._started_ns = time.monotonic_ns()

    def review(self, urgent: bool) -> None:
        """Call now and then, to follow the graph. It is `urgent` while no frames come out."""
        for subscription in self.subscriptions:
            subscription.match_publishers()
        if self._choices.due() or urgent:
            tree = self.poses.tree
            self.poses.choose_topics()
            if self.poses.tree is not tree:
                self._start_joining()
        self.poses.match_publishers()

    def arrivals(self) -> list[tuple[int, bytes, ObjectSubscription]]:
        """The messages that have come, oldest first, each with its time and its subscription."""
        arrived = [(at_ns, data, each) for each in self.subscriptions for data, at_ns in each]
        if len(self.subscriptions) > 1:
            arrived.sort(key=lambda arrival: arrival[0])
        return arrived

    def add(self, at_ns: int, data: bytes, source: ObjectSubscription) -> None:
        """Give the joiner one of the `arrivals`. Raises MalformedMessageError."""
        self.last_arrival_ns = at_ns
        try:
            objects = source.decode(data)
        except MalformedMessageError as error:
            raise MalformedMessageError(f"{source.topic}: {error}") from None
        self.joiner.add(source.topic, objects, at_ns)
        self._newest_stamp_ns = objects.stamp_ns

    def needs_newer_pose(self, ahead_ns: int = 0) -> bool:
        """Whether no pose was read yet for the newest detections, or for so long after them."""
        return self._newest_stamp_ns + ahead_ns > self.poses.tree.newest_stamp_ns

    def why_silent(self) -> str:
        """The likely cause if no detections come."""
        return "; ".join(each.why_silent() for each in self.subscriptions)

    def checks(self, now_ns: int) -> list[Check]:
        """The boxes, the sensors and the pose sources, over the last few seconds."""
        sensors = self.joiner.sensors
        totals = _Totals(now_ns, self.joiner.jumps, [sensor.counts for sensor in sensors])
        self._totals.append(totals)
        while self._totals[1].at_ns < now_ns - WINDOW_NS:
            self._totals.popleft()
        before = self._totals[0]
        pairs = zip_longest(totals.counts, before.counts, fillvalue=Counter[str]())
        recent = [now - then for now, then in pairs]
        self.is_blind = all(e["boxes"] >= MIN_JUDGED_BOXES and is_unreadable(e) for e in recent)
        said: defaultdict[str, list[str]] = defaultdict(list)
        for problem in self.joiner.problems(recent, now_ns):
            said[problem.name].append(problem.text)
        # If all are silent, so is the input as a whole, which has its own check.
        if len(said["silent"]) == len(sensors) or now_ns - self._started_ns < DISCOVERY_NS:
            said["silent"].clear()
        refusals = [each.refusal for each in self.subscriptions]
        tf = _check("tf", [self.poses.refusal, *said["poses"]], "no conflict")
        if tf.level == OK and totals.jumps > before.jumps:
            tf = Check("tf", WARN, "the robot's pose jumped, and the tracks were moved with it")
        return [
            _check("boxes", said["detections"], "; ".join(said["dropped"]) or "none is dropped"),
            _check("sensors", refusals + said["silent"], ", ".join(each.name for each in sensors)),
            tf,
        ]
