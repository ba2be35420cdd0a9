"""Messages and bags of each detector's type, from the positions of simulated people."""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ped_tracker_ros.messages.definitions import TIME
from ped_tracker_ros.messages.message_types import DETECTION_3D, TYPES
from ped_tracker_ros.messages.topic_choice import ODOMETRY
from ped_tracker_ros.messages.transforms import Transform, encode_odometry
from tracker_eval_ros.recordings.bags.known_definitions import known_types, message_texts
from tracker_eval_ros.recordings.bags.writer import message_types

ROOT = Path(__file__).parents[1]
ZED = "zed_msgs/msg/ObjectsStamped"
# These are built for the nodes. OAK-D's own type is not: it needs the headers of vision_msgs.
BUILT = (
    ZED,
    "yolo_msgs/msg/DetectionArray",
    "autoware_perception_msgs/msg/DetectedObjects",
    "spencer_tracking_msgs/msg/DetectedPersons",
    "people_msgs/msg/PositionMeasurementArray",
)
LIVE = (DETECTION_3D, "geometry_msgs/msg/PoseArray", "visualization_msgs/msg/MarkerArray", *BUILT)
IN_BAGS = (*LIVE, "depthai_ros_msgs/msg/SpatialDetectionArray")
_STAMP = struct.Struct("<iI")
_MARK = (0x12345678, 0x1ABCDEF0)  # a stamp that can be found among the bytes


@cache
def known_store():
    """rosbags' types for the built-in definitions."""
    store = get_typestore(Stores.EMPTY)
    for name in (TIME, "builtin_interfaces/msg/Duration"):
        store.register(get_types_from_msg("int32 sec\nuint32 nanosec", name))
    for package in {name.partition("/")[0] for name in known_types()}:
        for name, text in message_texts(package).items():
            store.register(get_types_from_msg(text, name))
    return store


def filled(store, node, name=""):
    """A value with ones in every number and one entry in every list."""
    kind, detail = node
    if kind == Nodetype.NAME:
        if detail == TIME:
            return store.types[TIME](*_MARK)
        fields = store.fielddefs[detail][1]
        return store.types[detail](*(filled(store, each, name) for name, each in fields))
    if kind == Nodetype.BASE:
        text = "base_link" if name == "frame_id" else "person"
        return text if detail[0] == "string" else 1
    entry, length = detail
    values = [filled(store, entry)] * max(length, 1)
    if entry[0] == Nodetype.NAME or entry[1][0] == "string":
        return values
    return np.array(values, entry[1][0].replace("byte", "uint8"))


def _owner_and_field(entry, path):
    *outer, last = path.partition("|")[0].split(".")
    for name in outer:
        entry = getattr(entry, name.removesuffix("[]"))
        entry = entry[0] if name.endswith("[]") else entry
    return entry, last


def _person(store, name, place):
    row = TYPES[name]
    person = getattr(filled(store, (Nodetype.NAME, name)), row.objects)[0]
    position = getattr(*_owner_and_field(person, row.position))
    if isinstance(position, np.ndarray):
        position[:] = place
    else:
        position.x, position.y, position.z = place
    if row.score:
        setattr(*_owner_and_field(person, row.score), 90 if row.score_scale == "percent" else 0.9)
    if row.label and getattr(*(label := _owner_and_field(person, row.label))) == 1:
        setattr(*label, int(row.people[0]))
    return person


class Template:
    """A message with `count` people. Only its stamps and positions change, which is quick."""

    def __init__(self, name, count):
        store = known_store()
        marks = 1000.1 + np.arange(3 * count).reshape(-1, 3)
        message = filled(store, (Nodetype.NAME, name))
        setattr(message, TYPES[name].objects, [_person(store, name, each) for each in marks])
        data = bytes(store.serialize_cdr(message, name))
        self._type = np.float64 if marks[0].tobytes() in data else np.float32
        starts = [0]
        for place in marks.astype(self._type):
            starts.append(data.index(place.tobytes(), starts[-1]))
        stamps = [each.start() for each in re.finditer(re.escape(_STAMP.pack(*_MARK)), data)]
        self._places = np.add.outer(starts[1:], np.arange(3 * self._type().nbytes)).ravel()
        self._stamps = np.add.outer(stamps, np.arange(_STAMP.size))
        self._data = np.frombuffer(data, np.uint8).copy()

    def encode(self, stamp_ns, boxes):
        self._data[self._stamps] = np.frombuffer(_STAMP.pack(*divmod(stamp_ns, 10**9)), np.uint8)
        self._data[self._places] = boxes[:, :3].astype(self._type).ravel().view(np.uint8)
        return self._data.tobytes()


def at_load(boxes, load):
    """Exactly `load` boxes: these, then copies of them set 100 m aside."""
    copies = range(load // max(len(boxes), 1) + 1)
    return np.vstack([boxes + np.eye(8)[1] * 100 * copy for copy in copies])[:load]


def odometry(sequence, frame):
    stamp = int(sequence.stamps[frame])
    return encode_odometry(Transform(stamp, "odom", "base_link", sequence.poses[frame].tolist()))


def write_bag(path, sequence, topics, load):
    """Each of the `topics`, which map to their types, sees all the people. It has no labels."""
    templates = {topic: Template(name, load) for topic, name in topics.items()}
    with Writer(path, version=8) as bag:
        poses = bag.add_connection("/odom", ODOMETRY, typestore=message_types())
        connections = {
            topic: bag.add_connection(topic, name, typestore=known_store())
            for topic, name in topics.items()
        }
        for frame, stamp in enumerate(sequence.stamps.tolist()):
            bag.write(poses, stamp, odometry(sequence, frame))
            boxes = at_load(sequence.detections.boxes[sequence.detections.rows(frame)], load)
            for topic, template in templates.items():
                bag.write(connections[topic], stamp, template.encode(stamp, boxes))


def _own_texts(name):
    """Of a type, and of those of its package that it holds."""
    package = name.partition("/")[0]
    texts = {name: message_texts(package)[name]}
    for field in known_types()[name]:
        if field.kind.startswith(package):
            texts |= _own_texts(field.kind)
    return texts


def restart_with_built_types():
    """Build the detectors' packages once, and run this script again where ROS finds them."""
    request = json.dumps({name: text for each in BUILT for name, text in _own_texts(each).items()})
    folder = Path(sys.prefix, f"messages-{hashlib.sha256(request.encode()).hexdigest()[:12]}")
    if str(folder) in sys.path:
        return
    if not folder.exists():
        print("Building the detectors' message packages ...", flush=True)
        command = [sys.executable, ROOT / "scripts/build_messages.py", folder]
        subprocess.run(command, input=request.encode(), check=True)
    paths = {"PYTHONPATH": folder, "LD_LIBRARY_PATH": folder / "ros_pedeval_interfaces.libs"}
    for variable, path in paths.items():
        os.environ[variable] = ":".join(filter(None, [str(path), os.getenv(variable)]))
    os.execv(sys.executable, [sys.executable, *sys.argv])
