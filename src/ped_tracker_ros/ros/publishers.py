"""A tracker node's publishers."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.interface.tracker import Tracks
from ped_tracker_ros.messages.definitions import installed_class
from ped_tracker_ros.messages.detections import encode_detections
from ped_tracker_ros.messages.markers import MarkerPainter
from ped_tracker_ros.messages.planner import (
    PERSON_FIELDS,
    PlannerSettings,
    encode_clearing,
    encode_obstacles,
    encode_pedestrians,
    encode_people,
)
from ped_tracker_ros.messages.side_messages import (
    StepReport,
    TrackerInfo,
    encode_json,
    encode_motion,
    encode_step,
)
from ped_tracker_ros.messages.topics import tracker_topic
from ped_tracker_ros.parameters import parameter
from ped_tracker_ros.ros.subscriptions import qos

PEDESTRIANS = "pedestrian_tracking_msgs/msg/TrackedPedestrianArray"


@dataclass(frozen=True)
class OutputSettings(PlannerSettings):
    """Where the tracks go."""

    tracks_topic: str = parameter("", "", "vision_msgs/Detection3DArray; unset: <label>/tracks")
    pedestrians_topic: str = parameter(
        "", "", f"{PEDESTRIANS}, if installed; unset: <label>/pedestrians"
    )


def _has_listeners(publisher: Any) -> bool:
    return publisher is not None and publisher.get_subscription_count() > 0


class TrackPublishers:
    """Markers and the planner's messages are made only while someone listens."""

    def __init__(self, node: Any, label: str, settings: OutputSettings) -> None:
        def publisher(kind: Any, name: str, topic: str = "", **profile: Any) -> Any:
            return node.create_publisher(kind, topic or tracker_topic(label, name), qos(**profile))

        self._label = label
        self._settings = settings
        self._painter = MarkerPainter()
        self.tracks = publisher(Detection3DArray, "tracks", settings.tracks_topic, depth=32)
        self._motion = publisher(PointCloud2, "motion")
        self._step = publisher(DiagnosticArray, "step")
        self._markers = publisher(MarkerArray, "markers", depth=1)
        self._obstacles = publisher(PointCloud2, "obstacles", depth=1)
        self._clearing = publisher(PointCloud2, "clearing", depth=1)
        self._pedestrians: Any = None
        self._people: Any = None
        with suppress(InputError):  # that the package is not installed
            kind = installed_class(PEDESTRIANS)
            self._pedestrians = publisher(kind, "pedestrians", settings.pedestrians_topic, depth=10)
        with suppress(InputError):
            fields = installed_class("people_msgs/msg/Person").get_fields_and_field_types()
            if list(fields) == PERSON_FIELDS:
                self._people = publisher(
                    installed_class("people_msgs/msg/People"), "people", depth=1
                )
            else:
                node.get_logger().warning("no people topic, as people_msgs/Person has been changed")
        # Last: whoever receives this has discovered the publishers before it too.
        self._info = publisher(String, "info", depth=1, latched=True)

    def announce(self, info: TrackerInfo) -> None:
        """Say who this node is, also to those who come later."""
        self._info.publish(encode_json(info))

    def report(self, report: StepReport) -> None:
        """Say how a frame went."""
        self._step.publish(encode_step(self._label, report))

    def publish(self, stamp_ns: int, frame_id: str, tracks: Tracks) -> None:
        """The tracks themselves."""
        header = (stamp_ns, frame_id)
        self.tracks.publish(
            encode_detections(*header, tracks.boxes, tracks.scores, tracks.ids, tracks.covariances)
        )
        if self._pedestrians is not None:
            self._pedestrians.publish(encode_pedestrians(*header, tracks, self._settings.radius_m))
        self._motion.publish(encode_motion(*header, tracks))

    def publish_people(self, stamp_ns: int, frame_id: str, tracks: Tracks) -> None:
        """For a social layer."""
        if _has_listeners(self._people):
            self._people.publish(encode_people(stamp_ns, frame_id, tracks, self._settings))

    def wants_obstacles(self) -> bool:
        """Whether a planner listens."""
        return _has_listeners(self._obstacles) or _has_listeners(self._clearing)

    def publish_obstacles(
        self, stamp_ns: int, frame_id: str, robot: Floats, tracks: Tracks
    ) -> None:
        """In the frame whose pose among the tracks is `robot`."""
        self._obstacles.publish(encode_obstacles(stamp_ns, frame_id, robot, tracks, self._settings))
        if _has_listeners(self._clearing):
            self._clearing.publish(encode_clearing(stamp_ns, frame_id))

    def draw(self, stamp_ns: int, frame_id: str, tracks: Tracks) -> None:
        """For rviz."""
        if _has_listeners(self._markers):
            self._markers.publish(self._painter.paint(stamp_ns, frame_id, tracks))
        else:
            self._painter.clear()

    def clear_trails(self) -> None:
        """For a new sequence."""
        self._painter.clear()
