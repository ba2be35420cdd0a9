"""Bags with the message types of real detectors and trackers, and with several sensors."""

import csv
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

import tracker_eval_ros as pedeval
from bag_writing import Tape, assert_same_sequence, compose, small_crowd, tape_of
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.decode_kernels import TRACK_WIDTH
from ped_tracker_ros.messages.message_types import TYPES
from tracker_eval_ros.recordings.bags.container import open_bag
from tracker_eval_ros.recordings.bags.decoding import TopicDecoder
from tracker_eval_ros.recordings.bags.finding import find_bags
from tracker_eval_ros.recordings.bags.storage import Channel
from tracker_eval_ros.recordings.bags.tracks import read_bag_tracks

OWN_TYPE = """types:
  acme_msgs/Things:
    objects: things
    position: centre_mm
    unit: mm
    label: kind
    score: percent
    score_scale: percent
"""
ONE_SENSOR = (
    *("plain", "autoware", "markers", "spencer", "people", "dr-spaam"),
    *("zed", "yolo", "oak", "oak-spatial"),
)
SEVERAL = {
    "front-rear": "/front/detections,/rear/detections",
    "front-rear-one-topic": "",
    "lidar-camera": "/yolo/detections_3d,/lidar/detections",
}


@pytest.fixture
def walk():
    return small_crowd().sequences[0]


@pytest.mark.parametrize("name", [*ONE_SENSOR, "own-type", *SEVERAL])
def test_every_detector_gives_the_expected_positions(shared, tmp_path, name):
    folder = shared / "data/detectors"
    (config := tmp_path / "own.yaml").write_text(OWN_TYPE if name == "own-type" else "types:")
    options = {"detection_topic": SEVERAL.get(name, ""), "detector_config": config}
    recording = pedeval.load(folder / f"{name}.mcap", min_score=0.49, **options)
    (sequence,) = recording.sequences
    found = sequence.detections.transformed(sequence.poses)
    with (folder / f"expected/{name}.csv").open() as file:
        rows = [(int(row["stamp_ns"]), row["x"], row["y"]) for row in csv.DictReader(file)]
    frames = np.searchsorted(sequence.stamps, [row[0] for row in rows], "right") - 1
    expected = np.column_stack([frames, np.array([row[1:] for row in rows], float)])
    ours = np.column_stack([found.frames, found.boxes[:, :2]])
    assert (recording.fps, len(sequence)) == (15, 300)
    assert cKDTree(expected).query(ours)[0].max() < 0.01
    assert cKDTree(ours).query(expected)[0].max() < (0.6 if name in SEVERAL else 0.01)
    assert np.median(found.boxes[:, [2, 5]], axis=0) == pytest.approx([0.85, 1.7], abs=0.05)
    if name in SEVERAL:
        assert sequence.views.shape == (300, 2, 6)
        assert len(found) == pytest.approx(3066, abs=5)


@pytest.mark.parametrize("name", ONE_SENSOR)
def test_a_bag_without_definitions_reads_the_same(shared, name):
    with open_bag(*find_bags(shared / f"data/detectors/{name}.mcap"), []) as bag:
        (topic,) = [t for t, kind in bag.topics.items() if kind in TYPES and t != "/ground_truth"]
        channel = bag.channels[topic]
        own, known = (
            TopicDecoder(e, TYPES[channel.kind]) for e in (channel, Channel(channel.kind))
        )
        for _, _, data in bag.messages({topic}):
            rows = [each.decode(data, TRACK_WIDTH).rows for each in (own, known)]
            assert np.array_equal(*rows)


def test_an_unknown_type_is_refused_with_its_name(shared):
    with pytest.raises(InputError, match=r"acme_msgs/msg/Things is not known.*--detector-config"):
        pedeval.load(shared / "data/detectors/own-type.mcap")


def blank(store, name, /, **values):
    """A message with zeros in every field but those at the given paths, with __ for the dots."""

    def zero(kind, detail):
        if kind.name == "NAME":
            return blank(store, detail)
        if kind.name == "BASE":
            return "" if detail[0] == "string" else 0
        is_number = detail[0][0].name == "BASE" and detail[0][1][0] != "string"
        return np.zeros(detail[1], detail[0][1][0]) if is_number else []

    message = store.types[name](*(zero(*node) for _, node in store.fielddefs[name][1]))
    for path, value in values.items():
        *steps, last = path.split("__")
        target = message
        for step in steps:
            target = getattr(target, step)
        setattr(target, last, value)
    return message


G = "geometry_msgs/"
AUTOWARE = "kinematics__pose_with_covariance__pose__"
# For each type: its list, its entry and their definitions, and the fields of id, x, y and speed.
TRACKERS = {
    "spencer_tracking_msgs/TrackedPersons": (
        "tracks",
        {
            "TrackedPerson": "uint64 track_id\nbool is_occluded\nbool is_matched\n"
            "uint64 detection_id\nbuiltin_interfaces/Duration age\n"
            f"{G}PoseWithCovariance pose\n{G}TwistWithCovariance twist"
        },
        lambda n: {"track_id": n, "twist__twist__linear__y": 1.0},
        "pose__pose__position",
    ),
    "people_msgs/People": (
        "people",
        {
            "Person": f"string name\n{G}Point position\n{G}Point velocity\nfloat64 reliability\n"
            "string[] tagnames\nstring[] tags"
        },
        lambda n: {"name": f"p{n}", "velocity__y": 1.0, "tags": ["a", "bc"]},
        "position",
    ),
    "autoware_perception_msgs/TrackedObjects": (
        "objects",
        {
            "TrackedObject": "unique_identifier_msgs/UUID object_id\n"
            "float32 existence_probability\nObjectClassification[] classification\n"
            "TrackedObjectKinematics kinematics\nShape shape",
            "ObjectClassification": "uint8 label\nfloat32 probability",
            "TrackedObjectKinematics": f"{G}PoseWithCovariance pose_with_covariance\n"
            f"{G}TwistWithCovariance twist_with_covariance\n{G}AccelWithCovariance acceleration\n"
            "uint8 orientation_availability\nbool is_stationary",
            "Shape": f"uint8 type\n{G}Polygon footprint\n{G}Vector3 dimensions",
        },
        lambda n: {
            "object_id__uuid": np.full(16, n + 200, np.uint8),
            f"{AUTOWARE}orientation__z": 1.0,
            f"{AUTOWARE}orientation__w": 1.0,
            "kinematics__twist_with_covariance__twist__linear__x": 1.0,
        },
        f"{AUTOWARE}position",
    ),
}


@pytest.mark.parametrize("kind", TRACKERS)
def test_the_tracks_of_other_trackers_from_a_bag_of_humble(tmp_path, walk, kind):
    field, texts, values, position = TRACKERS[kind]
    package, name = kind.split("/")
    entry = next(iter(texts))
    tape = Tape()
    store = tape.build.store = get_typestore(Stores.ROS2_HUMBLE)
    for own, text in {name: f"std_msgs/Header header\n{entry}[] {field}", **texts}.items():
        store.register(get_types_from_msg(text, f"{package}/msg/{own}"))
    truth = walk.labels.transformed(walk.poses)
    for frame, stamp in enumerate(walk.stamps):
        rows = truth.rows(frame)
        entries = [
            blank(
                store,
                f"{package}/msg/{entry}",
                **values(n),
                **{f"{position}__x": x, f"{position}__y": y},
            )
            for n, (x, y) in zip(truth.ids[rows].tolist(), truth.boxes[rows, :2], strict=True)
        ]
        tape.add("/out", stamp, tape.build.make(kind, tape.build.header(stamp, "odom"), entries))
    bag = tape.write(tmp_path / "bag", "sqlite3")
    with closing(sqlite3.connect(bag / "bag.db3")) as db:
        db.executescript("DROP TABLE message_definitions")
    tracks = read_bag_tracks(*find_bags(bag), walk, "", "", "", [])
    assert tracks.boxes[:, :2] == pytest.approx(truth.boxes[:, :2])
    assert np.allclose(tracks.velocities, [0, 1])
    assert len(set(zip(tracks.ids, truth.ids, strict=True))) == len(set(tracks.ids)) == 8


def load(tape, tmp_path, **options):
    recording = pedeval.load(
        tape.write(tmp_path / f"bag{len(list(tmp_path.iterdir()))}"), **options
    )
    return recording.sequences[0], "\n".join(recording.notes)


@pytest.mark.parametrize("labelled", [range(40), range(0, 40, 3)])
@pytest.mark.parametrize("came", [range(15), range(12, 30)])
def test_time_in_which_the_detector_was_silent_is_scored(tmp_path, walk, came, labelled):
    tape = Tape().add_odometry(walk.stamps, walk.poses)
    tape.add_boxes("/d", walk.stamps, walk.detections, frames=came)
    tape.add_boxes("/gt", walk.stamps, walk.labels, frames=labelled, ids=True)
    sequence, notes = load(tape, tmp_path)
    detections = walk.detections.where(np.isin(walk.detections.frames, came))
    assert_same_sequence(replace(sequence, labels=None), replace(walk, detections=detections))
    assert sequence.scored_frames.tolist() == list(labelled)
    assert f"no message at {40 - len(came)} labelled times" in notes


def test_silence_is_scored_also_where_labels_come_faster(tmp_path, walk):
    tape = Tape().add_odometry(walk.stamps, walk.poses)
    tape.add_boxes("/d", walk.stamps, walk.detections, frames=range(0, 20, 2))
    sequence, _ = load(tape.add_boxes("/gt", walk.stamps, walk.labels, ids=True), tmp_path)
    assert sequence.stamps.tolist() == walk.stamps[::2].tolist()


def test_empty_marker_arrays_are_frames(tmp_path, walk):
    tape = Tape().add_odometry(walk.stamps, walk.poses)
    for frame, stamp in enumerate(walk.stamps):
        ball = {"type": 2, "pose__position__x": 2.0, "scale": tape.build.vector([0.2] * 3)}
        header = tape.build.header(stamp, "base_link")
        marker = blank(tape.build.store, "visualization_msgs/msg/Marker", header=header, **ball)
        markers = tape.build.make("visualization_msgs/MarkerArray", [marker] * (frame % 10 > 3))
        tape.add("/people", stamp + 30 * 10**6, markers)
    sequence, notes = load(tape, tmp_path)
    assert sequence.stamps.tolist() == walk.stamps.tolist()
    assert sequence.detections.counts.tolist() == ([0] * 4 + [1] * 6) * 4
    assert "has no sizes" in notes


def test_among_numbered_classes_the_one_of_a_persons_size_is_taken(tmp_path, walk):
    boxes = np.array(
        [
            [8, 2, 0, 4, 1.8, 1.5, 0, 1],
            [3, 2, 0, 0.8, 0.6, 1.7, 0, 1],
            [5, 5, 0, 1.8, 0.6, 1.7, 0, 1],
        ]
    )
    tape = Tape("foxy").add_odometry(walk.stamps, walk.poses)
    for stamp in walk.stamps:
        tape.add("/bbox", stamp, tape.build.boxes(stamp, "base_link", boxes, classes="012"))
    sequence, notes = load(tape, tmp_path)
    assert sequence.detections.boxes[:, 0] == pytest.approx([3] * 40)
    assert "class 1 is taken as people" in notes


@pytest.mark.parametrize("box", [(0, 0, 0, 0, 0), (208, 210, 60, 180, 0.01), (208, 210, 6, 18, 0)])
def test_the_position_may_be_in_the_hypothesis_alone(tmp_path, walk, box):
    tape = Tape().add_odometry(walk.stamps, walk.poses)
    boxes = np.array([[*box[:2], 0, *box[2:], 0, 1]] * 2, float)
    for stamp in walk.stamps:
        message = tape.build.boxes(stamp, "base_link", boxes)
        message.detections[0].results[0].pose.pose = tape.build.pose([3, 1, 0.5, 0, 0, 0, 1])
        message.detections[1].bbox.size.y *= 2
        tape.add("/d", stamp, message)
    sequence, notes = load(tape, tmp_path)
    assert np.allclose(sequence.detections.boxes[:, [0, 1, 5]], [3, 1, 1.7])
    assert "left out 40 boxes without a position in metres" in notes


def test_each_box_is_in_its_own_frame(tmp_path, walk):
    tape = tape_of(walk, labels=False).add_static("base_link", "mast", [0, 0, 2, 0, 0, 0, 1])
    for number, (topic, _, message) in enumerate(tape.entries):
        if topic == "/detections" and message.detections:
            message.detections[-1].header = tape.build.header(0, "mast")
            message.detections[-1].bbox.center.position.z -= 2
            message.header = tape.build.header(walk.stamps[number - 40], "base_link")
    assert_same_sequence(load(tape, tmp_path)[0], walk)


def test_tracks_follow_the_mending_of_an_odometry_reset(tmp_path, walk):
    reset = [compose([5, 3, 0, 0, 0, 0.6, 0.8], each) for each in walk.poses[20:]]
    jumping = replace(walk, poses=np.vstack([walk.poses[:20], reset]))
    tape = tape_of(jumping)
    tape.add_boxes("/tracks", walk.stamps, walk.labels.transformed(jumping.poses), "odom", ids=True)
    sequence, notes = load(tape, tmp_path)
    assert "the pose in odom jumps" in notes
    assert sequence.poses[:, :3] == pytest.approx(walk.poses[:, :3], abs=0.05)
    tracks = read_bag_tracks(*find_bags(tmp_path / "bag0"), sequence, "", "", "", [])
    assert tracks.boxes[:, :3] == pytest.approx(
        sequence.labels.transformed(sequence.poses).boxes[:, :3]
    )


def test_input_that_would_only_score_low_stops_the_run(tmp_path, walk):
    def refused(tape, cause, **options):
        with pytest.raises(InputError, match=cause):
            load(tape, tmp_path, **options)

    def detector(table=walk.detections, stamps=walk.stamps):
        return Tape().add_tf(walk.stamps, walk.poses).add_boxes("/d", stamps, table)

    refused(detector(), "have a score under 1; lower --min-score", min_score=1.0)
    refused(detector().add_tf(walk.stamps + 5 * 10**6, walk.poses + np.eye(7)[0] / 2), "disagree")
    elsewhere = replace(walk.detections, boxes=walk.detections.boxes + 30 * np.eye(8)[1])
    refused(detector().add_boxes("/d", walk.stamps + 43 * 10**6, elsewhere), "took turns")
    other_clock = detector().add_boxes("/e", walk.stamps + 10**12, elsewhere)
    refused(other_clock, "another recording or clock", detection_topic="/d,/e")
    tilt = np.r_[0, 0, 0, Rotation.from_euler("y", 30, True).as_quat()]
    tape = Tape().add_odometry(walk.stamps, [tilt] * 40)
    grid = np.array([[x, y, 0, 0.6, 0.6, 1.7, 0, 1] for x in (2, 8) for y in (-3, 3)])
    for stamp in walk.stamps:
        tape.add("/d", stamp, tape.build.boxes(stamp, "base_link", grid))
    refused(tape, "z is not up in odom.*tilted by 30°")
