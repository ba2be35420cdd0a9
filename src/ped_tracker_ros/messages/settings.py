"""The parameters of the input, which are the same in the command, the nodes and YAML."""

import math
from dataclasses import dataclass
from functools import cached_property

from ped_tracker_ros.errors import InputError, unknown
from ped_tracker_ros.limits import MAX_BOX_SIZE_M, MAX_COORDINATE_M
from ped_tracker_ros.messages.detector_config import DetectorConfig, check_score_scale, read_config
from ped_tracker_ros.messages.transforms import Transform
from ped_tracker_ros.parameters import Parameters, parameter

DEFAULT_CLASSES = "pedestrian,person"
POSE_SOURCES = ("auto", "odom", "tf", "none")


def class_set(names: str) -> frozenset[str]:
    """The classes in a comma-separated setting, in lower case."""
    return frozenset(filter(None, (name.strip().lower() for name in names.split(","))))


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return []


def _mount(text: str) -> Transform:
    *frames, values = (part.strip().lstrip("/") for part in text.split(":"))
    numbers = _numbers(values)
    usable = len(numbers) in (3, 6) and all(abs(each) <= MAX_COORDINATE_M for each in numbers)
    if len(frames) != 2 or not all(frames) or frames[0] == frames[1] or not usable:
        raise InputError(f"mount must be PARENT:CHILD:x,y,z[,roll,pitch,yaw], not {text!r}")
    halves = [angle / 2.0 for angle in numbers[3:] or [0.0] * 3]
    cr, cp, cy = map(math.cos, halves)
    sr, sp, sy = map(math.sin, halves)
    quaternion = (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )
    return Transform(0, frames[0], frames[1], (*numbers[:3], *quaternion))


@dataclass(frozen=True)
class InputSettings(Parameters):
    """How messages become frames of people in the world. Raises InputError for a bad value."""

    detection_topic: str = parameter("", "", "the detections; for several sensors, A,B")
    detector_config: str = parameter(
        "", "", "YAML file with your own message types, and each sensor's classes, scores and view"
    )
    classes: str = parameter(
        "", "", "the classes of people, or all; unset: the usual names, or the detector's number"
    )
    min_score: float = parameter(0.5, "", "least score of a detection", maximum=1.0)
    score_scale: str = parameter(
        "probability", "", "detection scores: probability, logit or percent"
    )
    default_size: str = parameter("0.6,0.6,1.7", "m", "l,w,h of detections without a size")
    z_offset: float = parameter(0.0, "m", "added to each detection's height", minimum=-1e3)
    pose_source: str = parameter(
        "", "", "auto (TF, else odometry), odom, tf or none; unset: odom if its topic is named"
    )
    odometry_topic: str = parameter("", "", "the Odometry or PoseStamped to use in place of TF")
    tf_topic: str = parameter("", "", "the TF to use; unset: that of the detections' namespace")
    world_frame: str = parameter("", "", "the frame to track in; unset: odometry's, else odom")
    base_frame: str = parameter("", "", "the robot's frame; unset: odometry's, else base_link")
    mount: str = parameter(
        "", "", "a link that TF lacks, as PARENT:CHILD:x,y,z[,roll,pitch,yaw]; several with ;"
    )
    sensor_frame: bool = parameter(False, "", "track in the sensor frame, without any pose")
    allow_pose_jumps: bool = parameter(False, "", "take odometry as it is, even if it jumps")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_score_scale(self.score_scale)
        if self.pose_source not in ("", *POSE_SOURCES):
            raise unknown("pose_source", self.pose_source, POSE_SOURCES)
        if len(self.size) != 3 or not all(0.0 < side <= MAX_BOX_SIZE_M for side in self.size):
            raise InputError(
                f"--default-size must be length,width,height in metres, not {self.default_size!r}"
            )
        _ = self.mounts

    @property
    def detection_topics(self) -> list[str]:
        """The topics that are named, each once."""
        return list(dict.fromkeys(filter(None, map(str.strip, self.detection_topic.split(",")))))

    @property
    def size(self) -> tuple[float, ...]:
        """`default_size` as numbers."""
        return tuple(_numbers(self.default_size))

    @property
    def mounts(self) -> list[Transform]:
        """`mount` as static links."""
        return [_mount(text) for text in self.mount.split(";") if text.strip()]

    @property
    def prefers_odometry(self) -> bool:
        """Whether the odometry topic comes before TF."""
        return self.pose_source == "odom" or (not self.pose_source and bool(self.odometry_topic))

    @property
    def without_pose(self) -> bool:
        """Whether tracking is relative to the sensor."""
        return self.sensor_frame or self.pose_source == "none"

    @cached_property
    def config(self) -> DetectorConfig:
        """What `detector_config` holds. Raises InputError."""
        return read_config(self.detector_config, self.declarations())


@dataclass(frozen=True)
class LiveSettings(InputSettings):
    """Adds how long a frame may wait."""

    pose_wait_s: float = parameter(0.5, "s", "how long a frame may wait for its pose", maximum=60.0)
    sensor_wait_s: float = parameter(
        0.2, "s", "how long a frame may wait for another sensor", maximum=60.0
    )
