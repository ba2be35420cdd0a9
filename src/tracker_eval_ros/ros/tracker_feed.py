"""The topics of one tracker, as an evaluator hears them."""

import os
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray

from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.settings import InputSettings
from ped_tracker_ros.messages.side_messages import TrackerInfo, decode_json
from ped_tracker_ros.messages.topics import tracker_topic
from ped_tracker_ros.ros.discovery import ObjectSubscription
from ped_tracker_ros.ros.node_process import NodeProcess
from ped_tracker_ros.ros.subscriptions import Subscription
from tracker_eval_ros.run_folder.manifest import TrackerEntry
from tracker_eval_ros.runners.choices import check_labels
from tracker_eval_ros.runners.outside_node import OUTSIDE_NODE

# An outside node is subscribed to once its type is known. It then needs time to learn of that.
MATCHING_S = 0.3


def parse_watched(trackers: str) -> dict[str, str]:
    """From `LABEL` for a tracker_node and `LABEL=TOPIC` for any other, to topics by label."""
    items = (item.strip().partition("=") for item in trackers.split(",") if item.strip())
    pairs = [(label.strip(), topic.strip()) for label, _, topic in items]
    check_labels(label for label, _ in pairs)
    if not pairs:
        raise InputError("`trackers` names no tracker")
    return dict(pairs)


class TrackerFeed:
    """Without a `topic`, the tracker is a tracker_node, which also gives motion and step times."""

    def __init__(
        self,
        process: NodeProcess,
        label: str,
        topic: str = "",
        settings: InputSettings | None = None,
    ) -> None:
        self.label = label
        self.is_ours = not topic
        name = topic or tracker_topic(label, "tracks")
        settings = settings or InputSettings()
        self.tracks = ObjectSubscription(process.node, name, settings, of_tracks=True)
        self._found_at: float | None = None
        self.motion: Subscription | tuple[()] = ()
        self.steps: Subscription | tuple[()] = ()
        self._infos: Subscription | tuple[()] = ()
        self._info: TrackerInfo | None = None
        if self.is_ours:
            self.tracks.expect(Detection3DArray)
            self.motion = Subscription(process.node, PointCloud2, tracker_topic(label, "motion"))
            self.steps = Subscription(process.node, DiagnosticArray, tracker_topic(label, "step"))
            # Last: once this arrives, the node has discovered the subscriptions above too.
            self._infos = Subscription(
                process.node, String, tracker_topic(label, "info"), 1, latched=True
            )

    def info(self) -> TrackerInfo | None:
        """What a tracker_node has last said of itself. Raises MalformedMessageError."""
        for data, _ in self._infos:
            self._info = decode_json(data, TrackerInfo)
        return self._info

    def is_up(self) -> bool:
        """Whether its answers would be heard by now. Call this often while it starts."""
        if self.is_ours:
            return self.info() is not None
        if not self.tracks.match_publishers() or self.tracks.refusal:
            return False
        self._found_at = self._found_at or time.monotonic()
        return time.monotonic() - self._found_at > MATCHING_S

    def why_absent(self) -> str:
        """The likely cause if it is not up."""
        if self.is_ours:
            return f"no tracker_node has started as {self.label}; it may still be compiling"
        domain = os.getenv("ROS_DOMAIN_ID", "0")
        return (
            f"nothing publishes {self.tracks.topic}; check that name, and that the node runs with "
            f"ROS_DOMAIN_ID={domain} on {get_rmw_implementation_identifier()}"
        )


def outside_entry(topic: str) -> TrackerEntry:
    """All that is known of a node that someone else started."""
    return TrackerEntry(OUTSIDE_NODE, {"output_topic": topic}, "outside node")
