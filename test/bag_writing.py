"""Bags as other programs write them: serialised by rosbags, with none of the product's codec."""

import json
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from tracker_eval_ros.recordings.jrdb_writer import write_jrdb_folder
from tracker_eval_ros.recordings.simulator import Crowd, simulate

BOXES = "vision_msgs/msg/Detection3DArray"
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# "converted" is a ROS 1 bag after rosbags-convert: Noetic's fields, as CDR.
LAYOUTS = ("current", "foxy", "noetic", "converted")

_POSE = "geometry_msgs/PoseWithCovariance pose"
_DETECTION = "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\n"
_CLOUD = "sensor_msgs/PointCloud2 source_cloud"
_NOETIC = (f"int64 id\nfloat64 score\n{_POSE}", _CLOUD)
_RESULT_AND_TAIL = {
    "current": (f"ObjectHypothesis hypothesis\n{_POSE}", "string id"),
    "foxy": (
        f"string id\nfloat64 score\n{_POSE}",
        f"{_CLOUD}\nbool is_tracking\nstring tracking_id",
    ),
    "noetic": _NOETIC,
    "converted": _NOETIC,
}


def compose(a, b):
    turn = Rotation.from_quat(a[3:])
    return np.r_[a[:3] + turn.apply(np.array(b[:3])), (turn * Rotation.from_quat(b[3:])).as_quat()]


def invert(a):
    back = Rotation.from_quat(a[3:]).inv()
    return np.r_[-back.apply(np.array(a[:3])), back.as_quat()]


@cache
def type_store(layout):
    store = get_typestore(Stores.ROS1_NOETIC if layout == "noetic" else Stores.ROS2_HUMBLE)
    result, tail = _RESULT_AND_TAIL[layout]
    definitions = {
        "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
        "vision_msgs/msg/ObjectHypothesisWithPose": result,
        "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
        "vision_msgs/msg/Detection3D": _DETECTION + tail,
        BOXES: "std_msgs/Header header\nDetection3D[] detections",
        "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    }
    for name, fields in definitions.items():
        store.register(get_types_from_msg(fields, name))
    return store


class Messages:
    """Builds rosbags' message objects in one layout."""

    def __init__(self, layout="current"):
        self.layout, self.store = layout, type_store(layout)
        self.ros1 = layout == "noetic"

    def make(self, name, *fields):
        return self.store.types[name.replace("/", "/msg/")](*fields)

    def serialise(self, message):
        write = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        return bytes(write(message, message.__msgtype__))

    def header(self, stamp, frame):
        time = self.make("builtin_interfaces/Time", *divmod(int(stamp), 10**9))
        return self.make("std_msgs/Header", *[7] * self.ros1, time, frame)

    def pose(self, pose):
        point = self.make("geometry_msgs/Point", *pose[:3])
        return self.make(
            "geometry_msgs/Pose", point, self.make("geometry_msgs/Quaternion", *pose[3:])
        )

    def vector(self, values=(0.0, 0.0, 0.0)):
        return self.make("geometry_msgs/Vector3", *values)

    def cloud(self, stamp=0, frame="", size=0, fields=()):
        fields = [self.make("sensor_msgs/PointField", name, 0, 7, 1) for name in fields]
        layout = (1, size, fields, False, 1, size, np.zeros(size, np.uint8), True)
        return self.make("sensor_msgs/PointCloud2", self.header(stamp, frame), *layout)

    def result(self, name, score, covariance=None):
        covariance = np.zeros(36) if covariance is None else covariance
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(IDENTITY), covariance)
        if self.layout == "current":
            fields = [self.make("vision_msgs/ObjectHypothesis", name, score)]
        else:
            fields = [name if self.layout == "foxy" else int(name), score]
        return self.make("vision_msgs/ObjectHypothesisWithPose", *fields, pose)

    def detection(self, header, pose, size, results, name="", cloud=None):
        box = self.make("vision_msgs/BoundingBox3D", self.pose(pose), self.vector(size))
        tail = [name] if self.layout == "current" else [cloud or self.cloud()]
        tail += [bool(name), name] * (self.layout == "foxy")
        return self.make("vision_msgs/Detection3D", header, results, box, *tail)

    def boxes(self, stamp, frame, boxes, ids=None, classes=None, seen_from=IDENTITY):
        """Upright N×8 `boxes`, as they look from a frame whose pose among them is `seen_from`."""
        header, detections = self.header(stamp, frame), []
        usual = "pedestrian" if self.layout in ("current", "foxy") else "0"
        poses = np.column_stack(
            [boxes[:, :3], 0 * boxes[:, :2], np.sin(boxes[:, 6] / 2), np.cos(boxes[:, 6] / 2)]
        )
        if seen_from is not IDENTITY and len(boxes):
            back = Rotation.from_quat(seen_from[3:]).inv()
            turned = (back * Rotation.from_quat(poses[:, 3:])).as_quat()
            poses = np.hstack([back.apply(poses[:, :3] - seen_from[:3]), turned])
        for row, box in enumerate(boxes):
            results = [self.result(usual if classes is None else classes[row], box[7])]
            name = "" if ids is None else str(ids[row])
            detections.append(self.detection(header, poses[row], box[3:6], results, name))
        return self.make("vision_msgs/Detection3DArray", header, detections)

    def poses(self, stamp, frame, points):
        poses = [self.pose([*point, 0.0, 0.0, 0.0, 0.0]) for point in points]
        return self.make("geometry_msgs/PoseArray", self.header(stamp, frame), poses)

    def odometry(self, stamp, parent, child, pose):
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(pose), np.zeros(36))
        twist = self.make("geometry_msgs/Twist", self.vector(), self.vector())
        twist = self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        return self.make("nav_msgs/Odometry", self.header(stamp, parent), child, pose, twist)

    def tf(self, stamp, *links):
        """Each link is (parent, child, pose)."""
        stamped = []
        for parent, child, pose in links:
            turn = self.make("geometry_msgs/Quaternion", *pose[3:])
            transform = self.make("geometry_msgs/Transform", self.vector(pose[:3]), turn)
            header = self.header(stamp, parent)
            stamped.append(self.make("geometry_msgs/TransformStamped", header, child, transform))
        return self.make("tf2_msgs/TFMessage", stamped)


@dataclass
class Tape:
    """Messages in the order of recording, as (topic, record time, message)."""

    layout: str = "current"
    entries: list = field(default_factory=list)

    def __post_init__(self):
        self.build = Messages(self.layout)

    def add(self, topic, time, message):
        self.entries.append((topic, int(time), message))
        return self

    def add_boxes(self, topic, stamps, table, frame="base_link", frames=None, ids=False, **more):
        for index in range(len(stamps)) if frames is None else frames:
            rows = table.rows(index)
            names = table.ids[rows] if ids else None
            message = self.build.boxes(stamps[index], frame, table.boxes[rows], names, **more)
            self.add(topic, stamps[index] + 2, message)
        return self

    def add_odometry(self, stamps, poses, topic="/odom", parent="odom", child="base_link"):
        for stamp, pose in zip(stamps, poses, strict=True):
            self.add(topic, stamp + 1, self.build.odometry(stamp, parent, child, pose))
        return self

    def add_tf(self, stamps, poses, topic="/tf", parent="odom", child="base_link"):
        for stamp, pose in zip(stamps, poses, strict=True):
            self.add(topic, stamp + 1, self.build.tf(stamp, (parent, child, pose)))
        return self

    def add_static(self, parent, child, pose, topic="/tf_static"):
        start = min((time for _, time, _ in self.entries), default=0)
        return self.add(topic, start, self.build.tf(0, (parent, child, pose)))

    def write(self, path, storage="mcap", compression=None):
        """`compression` is BZ2 or LZ4 for ROS 1, and FILE, MESSAGE or STORAGE for ROS 2."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.build.ros1:
            writer = rosbag1.Writer(path)
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections, store = {}, self.build.store
        with writer:
            for topic, time, message in sorted(self.entries, key=lambda entry: entry[1]):
                if topic not in connections:
                    kind = message.__msgtype__
                    connections[topic] = writer.add_connection(topic, kind, typestore=store)
                data = self.build.serialise(message)
                writer.write(connections[topic], time, data)
        return path


def tape_of(sequence, layout="current", labels=True):
    """Odometry, detections and, where the layout has ids, labels."""
    tape = Tape(layout).add_odometry(sequence.stamps, sequence.poses)
    tape.add_boxes("/detections", sequence.stamps, sequence.detections)
    if labels and layout in ("current", "foxy"):
        tape.add_boxes("/ground_truth", sequence.stamps, sequence.labels, ids=True)
    return tape


CHASSIS_IN_BASE = np.array([0.05, 0.0, 0.22, 0.0, 0.0, 0.0, 1.0])  # made up
CAMERA_IN_CHASSIS = np.array([-0.019685, 0.0, 0.742092, 0.0, 0.0, 0.0, 1.0])


def jrdb_tape(sequence, static=True, scan_bytes=2000):
    """JRDB's topics and frames, such that its label frame has the sequence's poses.

    As in JRDB, there are more scans than frames, and record times are not the stamps.
    """
    mount = compose(CHASSIS_IN_BASE, CAMERA_IN_CHASSIS) if static else CAMERA_IN_CHASSIS
    poses = [compose(pose, invert(mount)) for pose in sequence.poses]
    before, after = sequence.stamps[0] - np.array([2, 1]) * 10**8, sequence.stamps[-1] + 10**8
    stamps, poses = np.r_[before, sequence.stamps, after], [poses[0]] * 2 + poses + poses[-1:]
    tape = Tape("noetic").add_tf(stamps, poses, "tf")
    tape.add_odometry(stamps, poses, "segway/odometry/local_filtered")
    tape.add_odometry(stamps, [IDENTITY] * len(stamps), "segway/feedback/wheel_odometry")
    if static:
        tape.add_static("base_link", "base_chassis_link", CHASSIS_IN_BASE, "tf_static")
    for stamp in stamps:
        scan = tape.build.cloud(stamp, "upper_velodyne_frame", scan_bytes, "xyz")
        tape.add("upper_velodyne/velodyne_points", stamp, scan)
    tape.entries = [(topic, time + 42 * 10**6, message) for topic, time, message in tape.entries]
    return tape


def write_jrdb_download(recording, root, **options):
    """A folder like JRDB's download: JSON boxes, frame times and ROS 1 bags, but no odometry."""
    write_jrdb_folder(recording, root, with_poses=False)
    (root / "recording.json").unlink()
    for sequence in recording.sequences:
        rows = [
            {
                "timestamp": stamp / 10**9,
                "pointclouds": [
                    {
                        "name": name,
                        "url": f"pointclouds/{name}/{sequence.name}/{frame:06d}.pcd",
                        "timestamp": stamp / 10**9,
                    }
                    for name in ("upper_velodyne", "lower_velodyne")
                ],
            }
            for frame, stamp in enumerate(sequence.stamps.tolist())
        ]
        (root / f"timestamps/{sequence.name}/frames_pc.json").write_text(json.dumps({"data": rows}))
        jrdb_tape(sequence, **options).write(root / f"rosbags/{sequence.name}.bag")
    return root


def assert_same_boxes(ours, expected, ids=True):
    """Yaw is compared as an axis."""
    assert np.array_equal(ours.offsets, expected.offsets)
    assert not ids or np.array_equal(ours.ids, expected.ids)
    errors = ours.boxes - expected.boxes
    errors[:, 6] = np.sin(errors[:, 6])
    assert np.abs(errors).max(initial=0) < 1e-8


def assert_same_sequence(ours, expected):
    """The same frames and the same boxes in the world, whichever frame is the sensor's."""
    assert np.array_equal(ours.stamps, expected.stamps)
    for kind in ("detections", "labels"):
        if getattr(ours, kind) is not None:
            tables = (getattr(each, kind).transformed(each.poses) for each in (ours, expected))
            assert_same_boxes(*tables)


def some_frames(sequence, frames):
    tables = (
        table.at_frames(np.asarray(frames)) for table in (sequence.detections, sequence.labels)
    )
    return type(sequence)(sequence.name, sequence.stamps[frames], sequence.poses[frames], *tables)


@cache
def small_crowd(frames=40):
    """A simulated recording with one sequence, `walk`, at 10 Hz."""
    return simulate({"walk": Crowd(people=4, frames=frames, fps=10.0)}, seed=1)
